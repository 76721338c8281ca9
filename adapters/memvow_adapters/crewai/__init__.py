"""memvow as the memory of a CrewAI crew, agent or flow."""

from memvow_adapters._support import extra

with extra("crewai"):
    from ._memory import MemvowMemory
    from ._storage import MemvowStorage

__all__ = ["MemvowMemory", "MemvowStorage"]
