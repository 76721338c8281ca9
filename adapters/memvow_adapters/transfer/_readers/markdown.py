"""A folder of memory files: the /memories of Anthropic's memory tool, or Claude Code's."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from memvow_contracts import MAX_TEXT_BYTES, Draft, LimitExceeded

from .._rows import Item, Problem, Row, Skipped, Source, attempt, modified_at
from .._text import open_text

# A model names these files, and does not keep to Markdown.
_SUFFIXES = {"", ".md", ".markdown", ".mdx", ".txt", ".xml", ".json", ".yaml", ".yml", ".csv"}


def read(source: Source) -> Iterator[Item]:
    source.require_user("a folder of memory files")
    if source.path.is_dir():
        yield from _walk(source, source.path, ())
    else:
        yield attempt(source.path.name, _convert, source, source.path, ())


def _walk(source: Source, folder: Path, path: tuple[str, ...]) -> Iterator[Item]:
    for entry in sorted(folder.iterdir()):
        where = "/".join((*path, entry.name))
        try:
            if entry.name.startswith("."):
                yield Skipped("hidden files")
            elif entry.is_symlink():
                yield Skipped("symbolic links")
            elif entry.is_dir():
                yield from _walk(source, entry, (*path, entry.name))
            elif entry.suffix.lower() not in _SUFFIXES:
                yield Skipped("files that are not text")
            else:
                yield attempt(where, _convert, source, entry, path)
        except OSError as error:
            yield Problem(where, f"it cannot be read: {error.strerror}")


def _convert(where: str, source: Source, file: Path, path: tuple[str, ...]) -> Item:
    with open_text(source, file) as opened:
        text = opened.read(MAX_TEXT_BYTES + 1)
    if len(text) > MAX_TEXT_BYTES:
        raise LimitExceeded(f"it is over {MAX_TEXT_BYTES:,} bytes; split it into parts")
    if not text.strip():
        return Skipped("empty files")
    saved_at = modified_at(file)
    draft = Draft(
        text,
        path=path,
        key=file.name,
        kind="file",
        actor="import",
        observed_at=saved_at,
        created_at=saved_at,
        recorded_at=saved_at,
        trim=True,
    )
    return Row(where, draft)
