"""Sends one request to a server until it is answered, and says what is known if it never is."""

from __future__ import annotations

import ipaddress
import logging
import os
import random
import ssl
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

import httpx

from memvow_contracts import (
    AccessDenied,
    InvalidInput,
    LimitExceeded,
    MemvowError,
    NotAStore,
    OutcomeUnknown,
    StoreClosed,
    StoreError,
    Unavailable,
)

from ._messages import Failure
from ._wire import PREFIX, decode, from_failure

T = TypeVar("T")

logger = logging.getLogger("memvow.client")

_NEVER_SENT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout, httpx.ProxyError)
_FIRST_PAUSE = 0.1
_LONGEST_PAUSE = 10.0
_CONNECT_TIMEOUT = 5.0


@dataclass(frozen=True)
class _Miss:
    error: MemvowError
    retry_after: float = 0


class Connection:
    def __init__(
        self,
        url: str,
        token: str,
        *,
        timeout: float,
        retries: int,
        verify: ssl.SSLContext | str | os.PathLike[str] | None,
    ) -> None:
        parsed = _parse(url)
        self.url = str(parsed).rstrip("/")
        self._local = _is_loopback(parsed.host)
        if parsed.scheme == "http" and not self._local:
            logger.warning("%s is not encrypted: use https, unless the network is", self.url)
        self._tls = _tls_context(parsed.scheme, verify)
        self._headers = httpx.Headers(
            {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
        )
        self._timeout = httpx.Timeout(timeout, connect=min(timeout, _CONNECT_TIMEOUT))
        self._retries = retries
        self._closed = False
        self._pool = os.getpid(), self._new_client()

    def call(
        self,
        method: str,
        reply: type[T],
        body: Callable[[float], bytes] | None = None,
        *,
        changes: bool = False,
    ) -> T:
        """Call a route. One that `changes` the store must be safe to send twice.

        `body` gets the seconds since an attempt that may have been applied, or else 0.
        """
        in_doubt_since: float | None = None
        attempt = 0
        while True:
            sent_at = time.monotonic()
            waited = 0.0 if in_doubt_since is None else sent_at - in_doubt_since
            answer = self._attempt(method, reply, body(waited) if body else None)
            if not isinstance(answer, _Miss):
                return answer
            error = answer.error
            if changes and in_doubt_since is None and isinstance(error, OutcomeUnknown):
                in_doubt_since = sent_at
            if attempt == self._retries or not isinstance(error, Unavailable | OutcomeUnknown):
                raise _verdict(error, in_doubt=in_doubt_since is not None)
            logger.info("retrying %s: %s", method, error)
            backoff = _FIRST_PAUSE * 2 ** min(attempt, 10) * random.uniform(0.5, 1)
            time.sleep(min(answer.retry_after + backoff, _LONGEST_PAUSE))
            attempt += 1

    def close(self) -> None:
        self._closed = True
        pid, client = self._pool
        if pid == os.getpid():
            client.close()

    def _attempt(self, method: str, reply: type[T], body: bytes | None) -> T | _Miss:
        if self._closed:
            return _Miss(StoreClosed("the store is closed; open it again"))
        try:
            response = self._client().request(
                "GET" if body is None else "POST", f"{self.url}{PREFIX}/{method}", content=body
            )
        except _NEVER_SENT as error:
            if "CERTIFICATE_VERIFY_FAILED" in str(error):
                remedy = "give its authority's file as `verify`, or in SSL_CERT_FILE"
                return _Miss(StoreError(f"{self.url} has an untrusted certificate; {remedy}"))
            return _Miss(Unavailable(f"cannot reach {self.url} ({error}); is the server running?"))
        except (httpx.RequestError, RuntimeError) as error:
            # httpx raises RuntimeError when another thread has just closed it.
            return _Miss(OutcomeUnknown(f"no reply from {self.url} ({type(error).__name__})"))
        wait = response.headers.get("retry-after", "")
        try:
            if response.status_code == 200:
                return decode(reply, response.content)
            failure = from_failure(decode(Failure, response.content))
        except InvalidInput:
            failure = self._foreign(response.status_code)
        return _Miss(failure, float(wait) if wait.isdecimal() else 0)

    def _foreign(self, status: int) -> MemvowError:
        """The meaning of a reply that memvow did not write: a proxy's, or another service's."""
        said = f"{self.url} answered with HTTP {status}"
        if status in (401, 403):
            return AccessDenied(f"{said}; check what stands in front of the server")
        if status == 413:
            return LimitExceeded(f"{said}; send smaller batches, or raise the proxy's body limit")
        if status in (408, 429):
            return Unavailable(said)
        if status >= 500:
            return OutcomeUnknown(said)
        return NotAStore(f"{said}, and not as a memvow server of this version does; check the URL")

    def _client(self) -> httpx.Client:
        # A child that shared its parent's sockets would read its parent's replies.
        if self._pool[0] != os.getpid():
            self._pool = os.getpid(), self._new_client()
        return self._pool[1]

    def _new_client(self) -> httpx.Client:
        return httpx.Client(
            headers=self._headers,
            timeout=self._timeout,
            verify=self._tls,
            limits=httpx.Limits(max_connections=None, max_keepalive_connections=64),
            # A proxy from the environment has no business with a token for this machine.
            trust_env=not self._local,
        )


def _verdict(error: MemvowError, *, in_doubt: bool) -> MemvowError:
    # Any other error came from the provider, which would have replayed an applied operation.
    if in_doubt and isinstance(error, StoreError | AccessDenied):
        return OutcomeUnknown(
            f"the change may or may not have been made: {error}. Read to find out, or, if you "
            "gave the call an operation id, repeat it with the same one"
        )
    if isinstance(error, OutcomeUnknown):
        return Unavailable(f"{error}; nothing changed, so try again")
    return error


def _parse(url: str) -> httpx.URL:
    # The messages leave the URL out, since a mistaken one may hold a secret.
    try:
        parsed = httpx.URL(url)
        valid = parsed.scheme in ("http", "https") and parsed.host and (parsed.port or 0) < 65536
    except (httpx.InvalidURL, TypeError, ValueError):
        valid = False
    if not valid:
        raise InvalidInput("a server's URL looks like https://HOST:PORT")
    if parsed.userinfo or parsed.query or parsed.fragment:
        raise InvalidInput(
            "a server's URL takes no user, password or query; give the token as `token`, or in "
            "MEMVOW_TOKEN"
        )
    return parsed


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _tls_context(
    scheme: str, verify: ssl.SSLContext | str | os.PathLike[str] | None
) -> ssl.SSLContext:
    if isinstance(verify, ssl.SSLContext):
        return verify
    if verify is not None:
        try:
            return ssl.create_default_context(cafile=os.fspath(verify))
        except (OSError, TypeError):
            raise InvalidInput("verify must be an SSLContext, or a file of certificates") from None
    # Loading the authorities takes longer than all the rest of connecting.
    return (
        httpx.create_ssl_context() if scheme == "https" else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    )
