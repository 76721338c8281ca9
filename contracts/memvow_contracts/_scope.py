"""Whose memory a call is about."""

from __future__ import annotations

from dataclasses import dataclass

from ._checks import as_name
from ._errors import InvalidInput, InvalidScope


@dataclass(frozen=True, slots=True)
class Scope:
    """A tenant and a user: two non-blank strings, compared exactly.

    No character is special. `user` may name a person, a team or an agent.
    """

    tenant: str
    user: str

    def __post_init__(self) -> None:
        for what, name in (("tenant", self.tenant), ("user", self.user)):
            try:
                object.__setattr__(self, what, as_name(what, name))
                if name.isspace():
                    raise InvalidInput(f"{what} must not be blank")
            except InvalidInput as error:
                raise InvalidScope(f"{error}: every call names a tenant and a user") from None
