import enum
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import memvow
from memvow import Draft, Selector

NOW = datetime.now(UTC)


def nested(depth):
    value = "leaf"
    for _ in range(depth):
        value = [value]
    return value


@pytest.mark.parametrize("name", [None, "", "  \t", 7, b"ann", "x" * 513, "\ud800"])
def test_a_scope_needs_two_real_names(store, name):
    for names in ({"tenant": name, "user": "ann"}, {"tenant": "acme", "user": name}):
        with pytest.raises(memvow.InvalidScope):
            store.scope(**names)


@pytest.mark.parametrize(
    ("text", "fields"),
    [
        ("", {}),
        (" \n", {}),
        (None, {}),
        (b"bytes", {}),
        ("lone \udc80 surrogate", {}),
        ("ok", {"value": {"when": NOW}}),
        ("ok", {"value": float("nan")}),
        ("ok", {"value": {1: "key"}}),
        ("ok", {"value": 10**5000}),
        ("ok", {"metadata": ["list"]}),
        ("ok", {"metadata": {"set": {1}}}),
        ("ok", {"path": "not/a/tuple"}),
        ("ok", {"path": np.array([1, 2])}),
        ("ok", {"metadata": np.array([1, 2])}),
        ("ok", {"derived_from": "an-id"}),
        ("ok", {"source": ""}),
        ("ok", {"status": "true"}),
        ("ok", {"observed_at": datetime(2026, 1, 1)}),  # noqa: DTZ001
        ("ok", {"valid_from": "2026-03-03"}),
        ("ok", {"valid_from": NOW, "valid_until": NOW - timedelta(days=1)}),
        ("ok", {"vector": [float("inf")]}),
        ("ok", {"colour": "green"}),
    ],
    ids=lambda _: "",
)
def test_a_bad_memory_is_invalid_input_and_stores_nothing(ann, text, fields):
    with pytest.raises(memvow.InvalidInput):
        ann.remember(text, **fields)
    assert list(ann.events()) == []


def test_each_limit_is_exact(ann):
    cases = [
        (lambda n: Draft("x" * n), 1 << 20),
        (lambda n: Draft("ok", value=nested(n)), 64),
        (lambda n: Draft("ok", id="i" * n), 512),
    ]
    for make, most in cases:
        assert ann.remember_many([make(most)])[0].stored
        with pytest.raises(memvow.LimitExceeded):
            make(most + 1)
    with pytest.raises(memvow.LimitExceeded):
        ann.remember_many(iter(lambda: "endless", None))


def test_one_bad_item_is_named_and_stops_the_batch(ann):
    with pytest.raises(memvow.InvalidInput, match="item 2"):
        ann.remember_many(["I like green tea", ""])
    with pytest.raises(memvow.InvalidInput, match="use remember"):
        ann.remember_many("I like green tea")
    assert list(ann.records()) == []


@pytest.mark.parametrize(
    "call",
    [
        lambda ann: ann.get(None),
        lambda ann: ann.get(7),
        lambda ann: ann.delete(None),
        lambda ann: ann.forget(),
        lambda ann: ann.forget(text=" "),
        lambda ann: ann.forget("id", text="both"),
        lambda ann: ann.recall(None),
        lambda ann: ann.recall("tea", k=-1),
        lambda ann: ann.recall("tea", where={"kind": "fact"}),
        lambda ann: ann.recall("tea", true_at="3 March"),
        lambda ann: ann.context("tea", budget=-1),
        lambda ann: ann.allow("id", reason=""),
        lambda ann: ann.sweep(cap=-1),
        lambda ann: ann.screen("one string"),
        lambda ann: ann.including("team"),
    ],
)
def test_a_bad_argument_is_invalid_input_and_loses_nothing(ann, call):
    fact = ann.remember("I like green tea")
    with pytest.raises(memvow.InvalidInput):
        call(ann)
    assert list(ann.records()) == [fact]


names = st.text(min_size=1, max_size=12)
json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(-1e300, 1e300) | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=6,
)


def test_any_unicode_round_trips(store_url):
    @settings(max_examples=40, derandomize=True, deadline=None, suppress_health_check=HealthCheck)
    @given(st.text(), names, json_values)
    def check(text, name, value):
        memory = store.scope(tenant=f"\0{name}", user=f"{name}\0")
        fields = {"id": name, "path": (name,), "key": name, "value": value, "sources": (name,)}
        stored = memory.remember(f"\0{text}", metadata={name: value}, **fields)
        assert (stored.text, stored.value) == (f"\0{text}", value)
        assert memory.get(name) == memory.get(key=name, path=(name,)) == stored
        assert list(memory.records(Selector(path=(name,)))) == [stored]

    with memvow.open(store_url) as store:
        check()


def test_true_and_one_are_different_values(ann):
    ann.remember("flag", key="k", value={"on": 1})
    assert ann.remember("flag", key="k", value={"on": True}).version == 2
    assert ann.get(key="k").value["on"] is True


@pytest.mark.parametrize(
    "call",
    [
        lambda memory, id: memory.erase(dry_run=None),
        lambda memory, id: memory.delete(id, dry_run=""),
        lambda memory, id: memory.forget(id, expected_version="1"),
        lambda memory, id: memory.pin(id, expected_version=True),
        lambda memory, id: memory.correct(id, "I like jazz", reject="no"),
        lambda memory, id: memory.recall("tea", accept="yes"),
        lambda memory, id: memory.render(memory.recall("tea")),
        lambda memory, id: memory.screen(None),
        lambda memory, id: memory.store.listen(print, name=["a"]),
        lambda memory, id: memvow.Store(memory.store.provider, require_approval="false"),
        lambda memory, id: memvow.Store(memory.store.provider, redact_secrets=[b"bytes"]),
        lambda memory, id: memvow.Store(
            memory.store.provider, shared_scopes=lambda scope: None
        ).scope(memory.scope),
    ],
)
def test_a_malformed_option_is_invalid_input_and_changes_nothing(ann, call):
    fact = ann.remember("I like tea")
    with pytest.raises(memvow.InvalidInput):
        call(ann, fact.id)
    assert list(ann.records()) == [fact]


def test_a_string_enum_is_stored_as_its_value(ann):
    Word = enum.Enum("Word", {name: name for name in ("tool", "stale", "tea")}, type=str)
    names = {"id": Word.tea, "key": Word.tea, "kind": Word.tea, "path": (Word.tea,)}
    ann.remember(Word.tea, actor=Word.tool, status=Word.stale, source=Word.tea, **names)
    record = ann.get(key="tea", path=("tea",))
    assert (record.id, record.text, record.kind, record.sources) == ("tea", "tea", "tea", ("tea",))
    assert (record.actor, record.status) == ("tool", "stale")


def test_a_string_enum_names_the_scope_that_its_value_does(tmp_path):
    Tenant = enum.Enum("Tenant", {"ACME": "acme"}, type=str)
    with memvow.open(tmp_path / "m.db") as store:
        record = store.scope(tenant=Tenant.ACME, user="ann").remember("I like tea")
    with memvow.open(tmp_path / "m.db") as store:
        assert store.scope(tenant="acme", user="ann").get(record.id) == record
