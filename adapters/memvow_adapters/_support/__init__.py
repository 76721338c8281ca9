"""What two or more adapters need, written once."""

from .extras import extra
from .scoping import OnDelete, ScopeSource, remove, resolve_memory
from .tools import TOOL_NAMES, MemoryTools, tool_functions

__all__ = [
    "TOOL_NAMES",
    "MemoryTools",
    "OnDelete",
    "ScopeSource",
    "extra",
    "remove",
    "resolve_memory",
    "tool_functions",
]
