"""Access tokens for the server. The store keeps only their hashes."""

from __future__ import annotations

import hashlib
import hmac
import json
import re
import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Final, Literal, cast, get_args

from memvow_contracts import (
    MAX_NAME_LENGTH,
    AccessDenied,
    Capability,
    InvalidInput,
    NotFound,
    Scope,
    Settings,
    Unsupported,
    from_json,
    to_json,
)

if TYPE_CHECKING:
    from memvow import Store

__all__ = ["Grant", "Rights", "Tokens"]

Rights = Literal["read", "write", "admin"]
"""What a token may do. Each includes those before it."""

SETTING_PREFIX: Final = "token:"

_RIGHTS: Final[tuple[Rights, ...]] = get_args(Rights)
_ID = re.compile(r"[0-9a-f]{16}")
_SECRET = re.compile(rf"memvow_({_ID.pattern})_[0-9a-f]{{64}}")


@dataclass(frozen=True, kw_only=True)
class Grant:
    """What one token allows. It holds no secret."""

    id: str
    """Names the token in lists and logs. It is also the middle part of the secret."""
    tenant: str | None
    """None for an operator's token, which covers every tenant."""
    user: str | None
    """None for a token that covers every user of its tenant."""
    rights: Rights
    created_at: datetime
    expires_at: datetime | None = None
    label: str = ""

    @property
    def expired(self) -> bool:
        """Whether the token's time is up."""
        return self.expires_at is not None and self.expires_at <= datetime.now(UTC)

    def covers(self, scope: Scope, right: Rights = "read") -> bool:
        """Whether the token has `right` in `scope`."""
        return (
            self.tenant in (None, scope.tenant)
            and self.user in (None, scope.user)
            and _RIGHTS.index(right) <= _RIGHTS.index(self.rights)
        )

    def require(self, scope: Scope, right: Rights = "read") -> None:
        """Raise `AccessDenied` unless the token has `right` in `scope`."""
        if not self.covers(scope):
            raise AccessDenied("the token is for another tenant or user; use one for this scope")
        if not self.covers(scope, right):
            raise AccessDenied(
                f"this call needs {right} rights, and the token has {self.rights} rights; "
                "create another with `memvow tokens create`"
            )


class Tokens:
    """The tokens of one store. Every server on that store sees a change at its next request."""

    def __init__(self, store: Store) -> None:
        if Capability.SETTINGS not in store.provider.capabilities:
            raise Unsupported(
                "tokens need a provider with the settings capability; if this store is a server's "
                "URL, open the server's database instead"
            )
        self._settings = cast(Settings, store.provider)

    def create(
        self,
        *,
        tenant: str | None = None,
        user: str | None = None,
        rights: Rights = "write",
        expires_at: datetime | None = None,
        label: str = "",
        all_tenants: bool = False,
    ) -> str:
        """Make a token for a tenant, or for one of its users, and return its secret.

        The secret cannot be shown again. `all_tenants=True`, in place of a tenant, makes an
        operator's token.
        """
        _check_reach(tenant, user, all_tenants)
        if rights not in _RIGHTS:
            raise InvalidInput(f"rights must be one of {', '.join(_RIGHTS)}")
        if not isinstance(label, str) or len(label) > MAX_NAME_LENGTH or not label.isprintable():
            raise InvalidInput(f"label must be one line of at most {MAX_NAME_LENGTH} characters")
        now = datetime.now(UTC)
        if expires_at is not None:
            if not isinstance(expires_at, datetime):
                raise InvalidInput("expires_at must be a datetime with a time zone")
            expires_at = from_json(datetime, expires_at.isoformat())
            if expires_at <= now:
                raise InvalidInput("expires_at is in the past; give a later time, or none")
        grant = Grant(
            id=secrets.token_hex(8),
            tenant=tenant,
            user=user,
            rights=rights,
            created_at=now,
            expires_at=expires_at,
            label=label,
        )
        secret = f"memvow_{grant.id}_{secrets.token_hex(32)}"
        entry = json.dumps({"sha256": _digest(secret), "grant": to_json(grant)})
        self._settings.set_setting(SETTING_PREFIX + grant.id, entry)
        return secret

    def list(self) -> Sequence[Grant]:
        """Every token that has not been revoked, expired ones included, oldest first."""
        entries = self._settings.settings(SETTING_PREFIX).values()
        return sorted((_parse(entry)[1] for entry in entries), key=lambda grant: grant.created_at)

    def revoke(self, id: str) -> Grant:
        """End the token with this id, or this secret. Raises `NotFound` if there is none."""
        if isinstance(id, str) and (match := _SECRET.fullmatch(id)):
            id = match[1]
        found = self._find(id) if isinstance(id, str) and _ID.fullmatch(id) else None
        if found is None:
            raise NotFound("no token has that id; `memvow tokens list` shows the ids")
        self._settings.set_setting(SETTING_PREFIX + id, None)
        return found[1]

    def authenticate(self, secret: str) -> Grant:
        """What the secret allows. Raises `AccessDenied` if it is unknown, revoked or expired."""
        match = _SECRET.fullmatch(secret) if isinstance(secret, str) else None
        found = self._find(match[1]) if match else None
        if found is None or not hmac.compare_digest(found[0], _digest(secret)):
            raise AccessDenied(
                "the token is unknown or was revoked; create one with `memvow tokens create`"
            )
        if found[1].expired:
            raise AccessDenied("the token has expired; create another with `memvow tokens create`")
        return found[1]

    def _find(self, id: str) -> tuple[str, Grant] | None:
        name = SETTING_PREFIX + id
        entry = self._settings.settings(name).get(name)
        return None if entry is None else _parse(entry)


def _check_reach(tenant: str | None, user: str | None, all_tenants: bool) -> None:
    if all_tenants is True:
        if tenant is not None or user is not None:
            raise InvalidInput("a token for all tenants takes no tenant and no user")
    elif tenant is None:
        raise InvalidInput("name the token's tenant, or ask for all tenants explicitly")
    else:
        Scope(tenant, "any" if user is None else user)


def _digest(secret: str) -> str:
    # 256 random bits cannot be guessed, so a slow password hash would add nothing.
    return hashlib.sha256(secret.encode()).hexdigest()


def _parse(entry: str) -> tuple[str, Grant]:
    fields = json.loads(entry)
    return fields["sha256"], from_json(Grant, fields["grant"])
