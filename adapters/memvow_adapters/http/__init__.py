"""The provider contract over HTTP.

`tokens` needs no extra, `client` needs `memvow[client]`, and `server` needs `memvow[server]`.
"""

__all__: list[str] = []
