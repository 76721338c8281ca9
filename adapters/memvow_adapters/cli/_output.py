"""Tables for people, tab-separated lines for pipes and JSON for scripts. All of it is inert."""

from __future__ import annotations

import io
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime
from itertools import islice
from typing import Any, NoReturn, TextIO, TypeVar

import typer

from memvow_adapters._terminal import json_line, printable
from memvow_contracts import to_json

T = TypeVar("T")

_TABLE_ROWS = 500


def say(line: str) -> None:
    print(printable(line))


def remark(line: str) -> None:
    """For the person at the terminal, and not for a pipe."""
    print(printable(line), file=sys.stderr)


def complain(message: str) -> None:
    remark(f"memvow: {message}")


def fail(message: str) -> NoReturn:
    sys.stdout.flush()
    complain(message)
    raise typer.Exit(1)


def data_output() -> TextIO:
    """Standard output for JSON and CSV: UTF-8 and untranslated, whatever the locale."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", newline="")
    return sys.stdout


def result(as_json: bool, data: Any, *lines: str) -> None:
    if as_json:
        data_output().write(json_line(_plain(data)) + "\n")
    else:
        for line in lines:
            say(line)


def listing(
    as_json: bool, items: Iterable[T], columns: Mapping[str, Callable[[T], object]], empty: str
) -> None:
    """Show `items` as they come, so that a long list takes little memory."""
    if as_json:
        output, lead = data_output(), "["
        for item in items:
            output.write(f"{lead}\n{json_line(_plain(item))}")
            lead = ","
        output.write("[]\n" if lead == "[" else "\n]\n")
        return
    rows = ([cell(column(item)) for column in columns.values()] for item in items)
    shown = False
    while chunk := list(islice(rows, _TABLE_ROWS)):
        shown = True
        if sys.stdout.isatty():
            _table(list(columns), chunk)
        else:
            print("\n".join(map("\t".join, chunk)))
    if not shown:
        remark(empty)


def cell(value: object) -> str:
    if isinstance(value, datetime):
        return value.isoformat(" ", "seconds").replace("+00:00", "Z")
    if isinstance(value, tuple | list):
        return ", ".join(map(cell, value))
    if isinstance(value, Mapping):
        return json_line(dict(value))
    return "" if value is None else printable(str(value))


def counted(number: int, one: str, many: str = "") -> str:
    return f"{number:,} {one if number == 1 else many or one + 's'}"


def confirm(question: str) -> None:
    print(f"{printable(question)} [y/N] ", end="", file=sys.stderr, flush=True)
    answer = sys.stdin.readline()
    if not (answer and sys.stdin.isatty()):
        print(file=sys.stderr)
    if answer.strip().lower() not in ("y", "yes"):
        fail("nothing was changed; --yes goes ahead without asking")


@contextmanager
def progress(label: str, *, shown: bool = True) -> Iterator[Callable[[int], None]]:
    """A bar on standard error, if that is a terminal. Yields what to tell how much is done."""
    if not (shown and sys.stderr.isatty()):
        yield lambda done: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TimeElapsedColumn

    columns = (label, BarColumn(), "{task.fields[count]}", TimeElapsedColumn())
    console = Console(stderr=True)
    with Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(label, total=None, count="")
        yield lambda done: bar.update(task, count=f"{done:,}")


def _plain(data: Any) -> Any:
    if isinstance(data, dict):
        return {name: to_json(member) for name, member in data.items()}
    return [_plain(member) for member in data] if isinstance(data, list) else to_json(data)


def _table(names: list[str], rows: list[list[str]]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for name in names:
        # An id that is broken over lines cannot be copied.
        table.add_column(name, overflow="fold", no_wrap=name == "id")
    for row in rows:
        table.add_row(*map(Text, row))
    Console().print(table)
