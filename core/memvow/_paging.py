"""Follows a provider's cursors."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TypeVar

from memvow_contracts import Page

T = TypeVar("T")

PAGE_SIZE = 500


def follow(fetch: Callable[[str | None], Page[T]]) -> Iterator[T]:
    """Every item of every page. The first is fetched at once, so that an error is not put off."""

    def items(page: Page[T]) -> Iterator[T]:
        yield from page.items
        while page.cursor is not None:
            page = fetch(page.cursor)
            yield from page.items

    return items(fetch(None))
