"""Says which extra to install when a host is missing."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator

from memvow_contracts import MissingExtra


@contextlib.contextmanager
def extra(name: str) -> Iterator[None]:
    """Wraps the imports that the extra `name` supplies."""
    try:
        yield
    except MissingExtra:
        raise
    except ImportError as error:
        raise MissingExtra(
            f'this needs the "{name}" extra: install memvow[{name}] ({error})'
        ) from error
