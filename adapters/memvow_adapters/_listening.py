"""Opens a server's port, with a typed error if that fails."""

from __future__ import annotations

import socket

from memvow_contracts import InvalidInput, Unavailable


def listen(host: str, port: int) -> socket.socket:
    if not host:
        raise InvalidInput("host is empty; give 127.0.0.1, or 0.0.0.0 for every interface")
    if not isinstance(port, int) or not 0 <= port <= 65535:
        raise InvalidInput("port must be a whole number from 0 to 65535")
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        raise Unavailable(
            f"cannot listen on {host}:{port}: {error.strerror}; choose another host or port"
        ) from None
    # asyncio sets this only on sockets of its own making. Without it, a reply waits 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
