import json
import pickle
import subprocess
import sys
from datetime import UTC, datetime, timedelta, timezone

import pytest

from memvow_contracts import (
    Draft,
    Event,
    InvalidInput,
    Outcome,
    Query,
    Receipt,
    Record,
    Refusal,
    Refused,
    Scope,
    Selector,
    from_json,
    to_json,
)

NOW = datetime(2026, 3, 3, 9, tzinfo=UTC)
RECORD = Record(
    id="a",
    scope=Scope("acme", "ann"),
    text="I like tea",
    version=1,
    observed_at=NOW,
    created_at=NOW,
    recorded_at=NOW,
    path=("notes", "food"),
    metadata={"on": True},
)
EVENT = Event.after(0, "", type="delete", at=NOW, removed=("a",), counts={"records": 1})


def test_the_contract_needs_only_the_standard_library():
    code = (
        "import sys; before = set(sys.modules); import memvow_contracts; "
        "print(*{name.split('.')[0] for name in set(sys.modules) - before})"
    )
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert loaded - sys.stdlib_module_names == {"memvow_contracts"}


@pytest.mark.parametrize(
    "item",
    [
        Draft("I like tea", path=("a",), value={"n": [1, None]}, vector=[0.5], expires_at=NOW),
        Query("tea", where=Selector(ids=["a"], statuses=["held"]), half_life=timedelta(days=1)),
        Outcome("created", "a", 1, RECORD, Refusal("value", ("t",))),
        Receipt(action="delete", removed=("a",), event=EVENT),
    ],
)
def test_each_type_survives_json(item):
    assert from_json(type(item), json.loads(json.dumps(to_json(item)))) == item


def test_an_unknown_criterion_is_refused_rather_than_dropped():
    with pytest.raises(InvalidInput, match="colour"):
        from_json(Selector, {"everything": True, "colour": "green"})


@pytest.mark.parametrize(
    ("criteria", "addressed"),
    [
        ({}, False),
        ({"path": (), "metadata": {}, "statuses": ["verified"]}, False),
        ({"ids": []}, False),
        ({"ids": ["a"]}, True),
        ({"ids": ["a"], "statuses": ["held"]}, False),
        ({"ids": ["a"], "kinds": ["file"]}, False),
        ({"path": ["notes"]}, True),
        ({"path": ["note"]}, False),
        ({"metadata": {"on": True}}, True),
        ({"metadata": {"on": 1}}, False),
        ({"observed_from": NOW}, True),
        ({"observed_until": NOW}, False),
        ({"expired_by": NOW}, False),
    ],
)
def test_what_a_selector_addresses(criteria, addressed):
    assert Selector(**criteria).addresses(RECORD) is addressed


def test_a_draft_keeps_its_own_copy_and_its_times_in_utc():
    value = {"items": [1]}
    draft = Draft("x", value=value, observed_at=NOW.astimezone(timezone(timedelta(hours=2))))
    value["items"].append(2)
    assert draft.value == {"items": [1]}
    assert draft.observed_at.isoformat() == "2026-03-03T09:00:00+00:00"


def test_a_refusal_crosses_a_process_boundary():
    assert pickle.loads(pickle.dumps(Refused(Refusal("value", ("t",))))).tombstone_id == "t"
