"""Microsoft Agent Framework: a context provider that brings memory and the memory tools."""

from memvow_adapters._support import extra

with extra("agent-framework"):
    from ._provider import MemvowContextProvider

__all__ = ["MemvowContextProvider"]
