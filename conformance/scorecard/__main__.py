"""Regenerates the table in docs/scorecard.md. Given names of stores, it only prints theirs."""

from __future__ import annotations

import argparse
import importlib
import logging
import os
import sys
import tempfile
import warnings
from pathlib import Path

from scripts.telemetry import SWITCHES_OFF

from .grading import Unexplained, column
from .stores import STORES
from .table import render, replace_in

PAGE = Path(__file__).parents[2] / "docs" / "scorecard.md"


def confine(folder: str) -> None:
    """Turn telemetry off, and send the stores' own files to `folder`. They read this on import."""
    tempfile.tempdir = folder
    os.environ.update(
        SWITCHES_OFF,
        HOME=folder,
        XDG_DATA_HOME=folder,
        MEM0_DIR=folder,
        CREWAI_STORAGE_DIR=folder,
    )


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m conformance.scorecard", description=__doc__)
    parser.add_argument("stores", nargs="*", help=", ".join(STORES))
    chosen = parser.parse_args().stores
    if unknown := set(chosen) - set(STORES):
        parser.error(f"no store {min(unknown)!r}; choose from {', '.join(STORES)}")
    logging.disable(logging.ERROR)  # The staged outages fill the frameworks' logs.
    columns = []
    with tempfile.TemporaryDirectory() as folder:
        confine(folder)
        for name in chosen or STORES:
            print(f"running {name}", file=sys.stderr)
            module, _, kind = STORES[name].partition(":")
            wrappers = importlib.import_module(f".stores.{module}", __package__)
            # After the import, because some frameworks turn these on.
            warnings.simplefilter("ignore", DeprecationWarning)
            try:
                columns.append(column(getattr(wrappers, kind)))
            except Unexplained as error:
                remedy = f"Reproduce it without the wrapper, then mend stores/{module}.py."
                print(f"{error}\nNo finding explains this. {remedy}", file=sys.stderr)
                return 1
    table = render(columns)
    print(table)
    if not chosen:
        PAGE.write_text(replace_in(PAGE.read_text("utf-8"), table), "utf-8")
    return 0


if __name__ == "__main__":
    sys.exit(main())
