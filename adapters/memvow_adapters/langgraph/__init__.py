"""memvow for LangGraph: a `BaseStore`, and a `create_agent` middleware."""

from memvow_adapters._support import extra

with extra("langgraph"):
    from ._middleware import MemvowMiddleware
    from ._scopes import scope_from_run
    from ._store import MemvowStore

__all__ = ["MemvowMiddleware", "MemvowStore", "scope_from_run"]
