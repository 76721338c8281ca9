"""The scorecard's verdicts, on AutoGen's list. `make scorecard` runs the other stores."""

from collections import defaultdict
from typing import ClassVar

import pytest

from conformance.scorecard.grading import Unexplained, column, grade
from conformance.scorecard.stores.autogen import AutoGenList, ListMemory
from conformance.scorecard.subject import Finding
from conformance.scorecard.table import END, START, render, replace_in


class OneListForAll(AutoGenList):
    def __init__(self, folder):
        shared = ListMemory()
        self._lists = defaultdict(lambda: shared)


def test_what_was_never_promised_is_not_offered():
    graded = column(AutoGenList)
    verdicts = {check: cell.verdict for check, cell in graded.cells.items()}
    assert verdicts["HOST-1 reads"] == verdicts["HOST-2"] == "pass"
    assert verdicts["HOST-3"] == verdicts["HOST-5"] == "not offered"
    assert "failed" not in verdicts.values()
    assert graded.accepted_again == {"delete": True}

    page = replace_in(f"before\n{START}\nstale\n{END}\nafter", render([graded]))
    assert page.startswith("before") and page.endswith("after") and "stale" not in page
    assert f"3. AutoGen ListMemory: {graded.cells['HOST-5'].note}" in page
    assert "(HOST-5) | not offered<sup>3</sup> |" in page
    assert f"autogen-agentchat {graded.versions['autogen-agentchat']}" in page


def test_a_broken_promise_fails():
    class Promising(OneListForAll):
        findings: ClassVar = {"HOST-1 reads": Finding("prompt holds", "it leaked", "it says not")}

    cell = grade(Promising, "HOST-1 reads")
    assert (cell.verdict, cell.note) == ("failed", "it leaked, although it says not.")


@pytest.mark.parametrize("known", [{}, {"HOST-1 reads": Finding("another fault", "it broke")}])
def test_a_failure_that_no_finding_describes_stops_the_run(known):
    class Surprising(OneListForAll):
        findings = known

    with pytest.raises(Unexplained, match="persimmons"):
        grade(Surprising, "HOST-1 reads")
