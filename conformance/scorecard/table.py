"""Renders the columns as Markdown, and puts that between the page's markers."""

from __future__ import annotations

import platform
from collections.abc import Iterable, Sequence

from .grading import CHECKS, Cell, Column

START, END = "<!-- scorecard: start -->", "<!-- scorecard: end -->"


def render(columns: Sequence[Column]) -> str:
    noted = [(each.title, cell) for each in columns for cell in each.cells.values() if cell.note]
    noted.sort(key=lambda pair: pair[1].verdict != "failed")
    numbers = {pair: number for number, pair in enumerate(dict.fromkeys(noted), 1)}

    def show(title: str, cell: Cell) -> str:
        verdict = "**failed**" if cell.verdict == "failed" else cell.verdict
        return f"{verdict}<sup>{numbers[title, cell]}</sup>" if cell.note else verdict

    rows = [_row(["Check", *(each.title for each in columns)]), "|---" * (len(columns) + 1) + "|"]
    for check, label in CHECKS.items():
        cells = (show(each.title, each.cells[check]) for each in columns)
        rows.append(_row([f"{label} ({check.split()[0]})", *cells]))
    observed = (_observation(each.accepted_again) for each in columns)
    rows.append(_row(["*Observed, not graded: is a removed fact accepted again?*", *observed]))
    notes = [f"{number}. {title}: {cell.note}" for (title, cell), number in numbers.items()]
    versions = {name: version for each in columns for name, version in each.versions.items()}
    listed = ", ".join(f"{name} {version}" for name, version in sorted(versions.items()))
    footer = f"Run on Python {platform.python_version()} with {listed}."
    return "\n\n".join(filter(None, ["\n".join(rows), "\n".join(notes), footer]))


def replace_in(page: str, table: str) -> str:
    before, _, rest = page.partition(START)
    _, found, after = rest.partition(END)
    if not found:
        raise ValueError(f"the page needs {START} and then {END}")
    return f"{before}{START}\n\n{table}\n\n{END}{after}"


def _row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _observation(accepted: dict[str, bool]) -> str:
    answers = [f"{'yes' if back else 'no'} after {how}" for how, back in accepted.items()]
    return ", ".join(answers) or "cannot remove"
