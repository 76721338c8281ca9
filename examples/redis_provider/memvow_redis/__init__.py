"""A memvow provider on Redis. Once installed, `memvow.open("redis://HOST:PORT")` finds it."""

from ._provider import RedisProvider

__all__ = ["RedisProvider"]
