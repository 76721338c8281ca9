import runpy
from pathlib import Path

import pytest

import memvow


@pytest.fixture(scope="module")
def main():
    return runpy.run_path(str(Path(__file__).parents[1] / "five_frameworks.py"))["main"]


def test_every_cell_is_right(main, capsys):
    assert main() == 0
    table = capsys.readouterr().out
    assert [table.count(cell) for cell in ("knows", "nothing", "refused")] == [15, 15, 5]


def test_a_forget_that_only_deletes_fails_the_demo(main, monkeypatch, capsys):
    monkeypatch.setattr(memvow.Memory, "forget", memvow.Memory.delete)
    assert main() == 1
    assert "Wrong cells: 10." in capsys.readouterr().out
