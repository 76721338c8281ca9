"""What two or more adapters need, written once."""

from .extras import extra
from .notices import REFUSED, notice
from .scoping import (
    OnDelete,
    ScopeSource,
    check_counts,
    check_on_delete,
    check_scope,
    check_store,
    remove,
    resolve_memory,
)
from .screening import NO_MATCH, redrawn
from .tools import TOOL_NAMES, MemoryTools, tool_functions

__all__ = [
    "NO_MATCH",
    "REFUSED",
    "TOOL_NAMES",
    "MemoryTools",
    "OnDelete",
    "ScopeSource",
    "check_counts",
    "check_on_delete",
    "check_scope",
    "check_store",
    "extra",
    "notice",
    "redrawn",
    "remove",
    "resolve_memory",
    "tool_functions",
]
