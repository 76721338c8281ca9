"""Follows a provider's cursors, and cuts work into batches."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from memvow_contracts import MAX_BATCH, Page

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


def batches(items: Iterable[T], size: int = MAX_BATCH) -> Iterator[list[T]]:
    remaining = iter(items)
    while batch := list(itertools.islice(remaining, size)):
        yield batch
