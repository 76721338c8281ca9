"""What a framework must supply to be put through the scenarios."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar, Literal, Protocol

from memvow import Scope, Store


@dataclass(frozen=True)
class ToolCall:
    """A call that the scripted model makes: remember(text), recall(query) or forget(id)."""

    name: Literal["remember", "recall", "forget"]
    arguments: Mapping[str, str]


class Conversation(Protocol):
    """One user's conversation, whose history the framework carries from turn to turn."""

    def say(self, message: str, call: ToolCall | None = None) -> list[str]:
        """Run one turn, and return all that the model received, one string a model call.

        The model makes `call` first, if there is one, and then answers "ok". Each string holds
        the instructions, the messages and the tool results, with their text unescaped.
        """
        ...


class Driver(ABC):
    """Runs one framework's agent over a store. Every method is synchronous."""

    distribution: ClassVar[str]
    """The package whose version the report shows."""

    def __init__(self, store: Store) -> None:
        self.store = store

    @abstractmethod
    def conversation(self, scope: Scope) -> Conversation:
        """Start a conversation with an agent that has memory injection and the memory tools."""

    @abstractmethod
    def save(self, scope: Scope, text: str) -> None:
        """Store `text` through the framework's own memory interface. A refusal must not raise."""

    @abstractmethod
    def remove(self, scope: Scope, record_id: str) -> None:
        """Remove a record that `save` stored, through the framework's own memory interface.

        Whether that leaves a tombstone is the host's matter. A foreign id must change nothing.
        """

    def close(self) -> None:  # noqa: B027 (most drivers hold nothing)
        """Release what the driver holds, but not the store."""
