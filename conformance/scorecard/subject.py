"""What the scorecard needs to know about a store, and the parts that the wrappers share."""

from __future__ import annotations

import math
import re
import zlib
from abc import ABC, abstractmethod
from collections.abc import Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, cast

from memvow import Scope
from memvow_conformance.drivers import Driver, ToolCall
from memvow_conformance.scenarios import NotOffered

WIDTH = 256
NO_FORGET = "it cannot refuse a fact that was removed"


@dataclass(frozen=True)
class Finding:
    """Why a check does not pass, once that has been reproduced without the wrapper."""

    evidence: str
    """A pattern that what the check did and saw must match, or the finding does not apply."""
    seen: str
    promise: str = ""
    """Where the store promises otherwise. Without one, the cell is "not offered"."""


class Subject(ABC):
    """A column of the table, on fresh data. It is the `Backend` of its own drivers."""

    title: ClassVar[str]
    distributions: ClassVar[tuple[str, ...]]
    findings: ClassVar[Mapping[str, Finding]] = {}
    lacks: ClassVar[frozenset[str]] = frozenset()
    """The checks that would test the wrapper alone, because the store has no such interface."""
    remarks: ClassVar[Mapping[str, str]] = {}
    """What a pass depends on, by check."""

    @abstractmethod
    def __init__(self, folder: Path) -> None: ...

    @abstractmethod
    def drivers(self) -> Mapping[str, Driver]: ...

    @abstractmethod
    def texts(self, scope: Scope) -> Mapping[str, str]: ...

    @abstractmethod
    def delete(self, scope: Scope, record_id: str) -> None: ...

    def forget(self, scope: Scope, record_id: str) -> None:
        raise NotOffered(NO_FORGET)

    def outage(self) -> AbstractContextManager[object]:
        raise NotOffered("it lives in the process, so it cannot be down")

    def close(self) -> None:  # noqa: B027 (some hold nothing)
        """Release the store."""


class Wrapper(Subject, Driver):
    """A store that is run through one framework."""

    def drivers(self) -> Mapping[str, Driver]:
        return {self.title: self}

    def delete(self, scope: Scope, record_id: str) -> None:
        self.remove(scope, record_id)


class Down:
    """Stands in for a database connection, and fails at any use."""

    def __getattr__(self, name: str) -> Any:
        raise OSError("the scorecard has taken the database down")


def native(name: str, **arguments: object) -> ToolCall:
    """A call to one of the store's own tools, for the drivers' scripted models."""
    return ToolCall(cast(Any, name), cast(Any, arguments))


def escaped(label: str, rejected: str) -> str:
    """Escape only what a store rejects, so that ids keep their case and their shared prefixes."""
    return re.sub(f"_|{rejected}", lambda match: f"_{ord(match[0]):x}_", label)


def embed(text: str) -> list[float]:
    """A scripted embedding, in which texts are close when they share words."""
    vector = [0.0] * WIDTH
    for word in re.findall(r"\w+", text.lower()):
        vector[zlib.crc32(word.encode()) % WIDTH] += 1
    length = math.hypot(*vector) or 1
    return [each / length for each in vector]
