"""The page on which people see and fix what an agent believes. Needs `memvow[server]`."""

from memvow_adapters._support import extra

with extra("server"):
    from ._app import create_app
    from ._local import serve

__all__ = ["create_app", "serve"]
