"""Each provider rule is failed by a provider that is broken in just the way the rule forbids."""

import pytest

from conformance.tests.broken import BROKEN
from memvow_conformance import run
from memvow_conformance._checks import PROVIDER_RULES


def provider_results(report):
    return {result.rule: result for result in report.results if result.target == "provider"}


@pytest.mark.parametrize(("rule", "fault"), BROKEN)
def test_a_broken_provider_fails_the_rule_meant_for_it(rule, fault):
    result = provider_results(run(BROKEN[rule, fault], rules=[rule], frameworks=[]))[rule]
    assert result.outcome == "fail", result
    assert "(raised at " not in result.saw, f"it crashed rather than misbehaved: {result}"
    assert result.did and result.saw and result.hint and result.calls


def test_every_rule_has_a_broken_provider():
    assert {rule for rule, _ in BROKEN} == set(PROVIDER_RULES)


def test_a_provider_that_stores_nothing_passes_no_rule_about_records():
    report = run(BROKEN["WRITE-1", "stores nothing"], frameworks=[])
    passed = {result.rule for result in report.results if result.outcome == "pass"}
    assert passed == {"CAP-9"}  # settings are not records
    assert not report.conformant
