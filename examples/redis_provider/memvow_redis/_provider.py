"""The provider: the kit's rules, retried until no other client has got in between."""

from __future__ import annotations

import random
import re
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, TypeVar

from redis.exceptions import WatchError

from memvow import kit
from memvow_contracts import (
    Capability,
    InvalidInput,
    MemvowError,
    OutcomeUnknown,
    Page,
    Scope,
    Unavailable,
)

from ._identity import identify
from ._server import LOST, Server
from ._transaction import RedisTransaction, listing

T = TypeVar("T")


class RedisProvider(kit.PlannedProvider):
    """Memories in one Redis server.

    Args:
        url: `redis://[USER:PASSWORD@]HOST[:PORT][/DB][?prefix=NAME]`, or `rediss://` for TLS.
        key: The secret behind the tombstones; by default `MEMVOW_KEY`. With neither, the first
            client makes one and keeps it in Redis.
        timeout: The seconds to wait for a reply, and to go on retrying a busy scope.
    """

    out_of_reach = ("Redis's snapshots, append-only file and replicas",)

    def __init__(
        self, url: str, *, key: str | bytes | None = None, timeout: float = 10, **unknown: object
    ) -> None:
        if unknown:
            raise InvalidInput(f"a Redis store has no option {', '.join(sorted(unknown))}")
        if not isinstance(timeout, int | float) or not 0 < timeout <= 86_400:
            raise InvalidInput("timeout must be a positive number of seconds, up to a day")
        self._timeout = timeout
        self._server = Server(url, timeout)
        try:
            with self._server.translating_errors():
                self._server.check_eviction()
                self._identity = identify(self._server, key)
        except BaseException:
            self._server.client.close()
            raise
        super().__init__(self._identity.key)

    @property
    def capabilities(self) -> frozenset[Capability]:
        """All but byte erasure: removed text stays in Redis's files until it rewrites them."""
        return super().capabilities | {Capability.SCOPE_LISTING, Capability.SETTINGS}

    def transact(self, scope: Scope, work: Callable[[kit.Transaction], T]) -> T:
        """Run `work` against the scope's revision, and again if that has moved."""
        deadline, pause = time.monotonic() + self._timeout, 0.002
        while True:
            transaction = None
            with self._connected() as client:
                try:
                    with client.pipeline() as pipeline:
                        transaction = RedisTransaction(
                            self._server, pipeline, self._identity, scope
                        )
                        return _attempt(transaction, work)
                except (WatchError, *LOST) as error:
                    # redis-py reports a connection that was lost under WATCH as a WatchError too.
                    cause = error.__context__ if isinstance(error, WatchError) else error
                    if isinstance(cause, LOST):
                        if transaction and transaction.sent:
                            raise OutcomeUnknown(
                                f"lost {self._server.name} during a commit; retry with the same "
                                "operation id"
                            ) from None
                        raise cause from None
            if time.monotonic() > deadline:
                raise Unavailable("other clients keep changing this scope; retry, or raise timeout")
            time.sleep(random.uniform(0, pause))
            pause = min(pause * 2, 0.1)

    def scopes(
        self, tenant: str | None = None, *, limit: int = 100, cursor: str | None = None
    ) -> Page[Scope]:
        """See `ScopeListing.scopes`."""
        kit.check_limit(limit)
        if cursor is not None and not re.fullmatch("[0-9a-f]+:[0-9a-f]+", str(cursor)):
            raise InvalidInput("the cursor is not one that this store gave; start again without it")
        stem = "" if tenant is None else listing(Scope(tenant, "anyone")).partition(":")[0] + ":"
        with self._connected() as client:
            name, start = f"{self._server.prefix}:scopes", max(stem, cursor or "")
            members = client.zrangebylex(name, f"({start}", f"({stem}~", 0, limit + 1)
        found = [
            Scope(*(bytes.fromhex(part).decode() for part in member.decode().split(":")))
            for member in members[:limit]
        ]
        return Page(tuple(found), listing(found[-1]) if len(members) > limit else None)

    def settings(self, prefix: str = "") -> Mapping[str, str]:
        """See `Settings.settings`."""
        with self._connected() as client:
            stored = client.hgetall(f"{self._server.prefix}:settings")
        found = {name.decode(): value.decode() for name, value in stored.items()}
        return {name: value for name, value in found.items() if name.startswith(prefix)}

    def set_setting(self, name: str, value: str | None) -> None:
        """See `Settings.set_setting`."""
        with self._connected() as client:
            if value is None:
                client.hdel(f"{self._server.prefix}:settings", name)
            else:
                client.hset(f"{self._server.prefix}:settings", name, value)

    def close(self) -> None:
        """Close the connections."""
        super().close()
        self._server.client.close()

    @contextmanager
    def _connected(self) -> Iterator[Any]:
        self.check_open()
        with self._server.translating_errors():
            yield self._server.client


def _attempt(transaction: RedisTransaction, work: Callable[[kit.Transaction], T]) -> T:
    try:
        result = work(transaction)
    except MemvowError:
        # A conflict that was found in half-changed data is no answer either.
        transaction.validate()
        raise
    transaction.validate()
    return result
