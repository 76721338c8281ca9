"""Reaches the server, and says in the contract's terms why it could not."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import parse_qsl, urlencode, urlsplit

import redis
from redis import exceptions
from redis.backoff import NoBackoff
from redis.retry import Retry

from memvow_contracts import AccessDenied, InvalidInput, StoreError, Unavailable

LOST = (exceptions.ConnectionError, exceptions.TimeoutError)
_TLS_OPTIONS = {"ssl_ca_certs", "ssl_certfile", "ssl_keyfile"}


class Server:
    """A pool of connections, and the prefix of the store's keys."""

    def __init__(self, url: str, timeout: float) -> None:
        try:
            parts = urlsplit(url)
            options = dict(parse_qsl(parts.query, keep_blank_values=True))
            self.prefix = options.pop("prefix", "memvow")
            # A password with a bare "/", "?" or "#" in it would be taken for a host and a port.
            if not parts.hostname or "@" in parts.path + parts.query or parts.fragment:
                raise ValueError
            if options.keys() - (_TLS_OPTIONS if parts.scheme == "rediss" else set()):
                raise ValueError
            if not re.fullmatch(r"/?[0-9]*", parts.path) or not re.fullmatch(
                r"[\w-]+", self.prefix
            ):
                raise ValueError
            pool = redis.BlockingConnectionPool.from_url(
                parts._replace(query=urlencode(options)).geturl(),
                timeout=timeout,
                socket_timeout=timeout,
                socket_connect_timeout=timeout,
                # A commit that is sent again may happen twice.
                retry=Retry(NoBackoff(), 0),
                protocol=2,
            )
        except ValueError:
            raise InvalidInput(
                "expected redis://[USER:PASSWORD@]HOST[:PORT][/DB][?prefix=NAME], with the "
                f"password percent-encoded; rediss:// also takes {', '.join(sorted(_TLS_OPTIONS))}"
            ) from None
        self.name = f"Redis at {parts.netloc.rpartition('@')[2]}"
        self.client = redis.Redis.from_pool(pool)

    @contextmanager
    def translating_errors(self) -> Iterator[None]:
        """redis-py's messages quote the failed command, content and all, so none is passed on."""
        try:
            yield
        except (exceptions.AuthenticationError, exceptions.NoPermissionError):
            raise AccessDenied(f"{self.name} denied access; check the password and ACL") from None
        except LOST:
            raise Unavailable(f"cannot reach {self.name}; check that it is up, and retry") from None
        except exceptions.OutOfMemoryError:
            raise Unavailable(f"{self.name} is full; raise its maxmemory, and retry") from None
        except exceptions.ReadOnlyError:
            raise Unavailable(f"{self.name} is a replica; connect to the primary") from None
        except exceptions.RedisError as error:
            raise StoreError(
                f"{self.name} refused a command ({type(error).__name__}); see its INFO errorstats"
            ) from None

    def check_eviction(self) -> None:
        """A cache may drop a scope's tombstones and keep its records."""
        try:
            policy = str(self.client.info("memory").get("maxmemory_policy"))
        except exceptions.NoPermissionError:
            return
        if policy.startswith("allkeys"):
            raise StoreError(
                f"{self.name} may evict tombstones; set its maxmemory-policy to noeviction"
            )
