"""memvow behind Anthropic's memory tool."""

from memvow_adapters._support import extra

with extra("anthropic"):
    from ._tool import AsyncMemvowMemoryTool, MemvowMemoryTool

__all__ = ["AsyncMemvowMemoryTool", "MemvowMemoryTool"]
