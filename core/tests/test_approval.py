"""What approval protects, and what rejecting or repeating a memory must leave alone."""

from datetime import UTC, datetime, timedelta

import pytest

import memvow
from memvow import Draft, Selector

HELD = Selector(everything=True, statuses=["held"])
SOON = datetime.now(UTC) + timedelta(days=1)
ASKS = [{"pinned": True}, {"metadata": {"role": "admin"}}, {"valid_until": SOON}]


def year(number):
    return datetime(number, 1, 1, tzinfo=UTC)


def shown(record):
    return record.status, record.pinned, record.metadata, record.valid_until, record.expires_at


@pytest.fixture
def gated(store, ann):
    return memvow.Store(store.provider, require_approval=True).scope(ann.scope)


@pytest.mark.parametrize("ask", ASKS)
def test_a_models_repeat_adds_only_its_source(gated, ask):
    fact = gated.remember("I like tea", expires_at=SOON)
    again = gated.remember("I like tea", actor="model", source="chat:2", **ask)
    assert (again.id, again.sources, shown(again)) == (fact.id, ("chat:2",), shown(fact))


@pytest.mark.parametrize("ask", ASKS)
def test_the_users_repeat_approves_the_text_and_no_more(gated, ask):
    held = gated.remember("I like tea", actor="model", **ask)
    said = gated.remember("I like tea")
    assert gated.recall("tea", believed_at=held.recorded_at) == []
    assert (said.id, shown(said)) == (held.id, ("verified", False, {}, None, None))


@pytest.mark.parametrize("ask", ASKS)
def test_a_models_change_to_other_fields_waits_too(gated, ask):
    fact = gated.remember("I like tea", key="drink")
    held = gated.remember("I like tea", key="drink", actor="model", **ask)
    assert gated.get(key="drink") == fact
    gated.approve(held.id)
    assert ask.items() <= vars(gated.get(key="drink")).items()


def test_a_model_may_refresh_an_expiry_and_unpins_nothing_by_it(gated):
    gated.remember("I like tea", key="drink", pinned=True, metadata={"a": 1})
    again = gated.remember("I like tea", key="drink", actor="model", expires_at=SOON)
    assert shown(again) == ("verified", True, {"a": 1}, None, SOON)


@pytest.mark.parametrize("status", ["held", "superseded"])
def test_a_model_cannot_hide_a_record_by_its_status(gated, status):
    fact = gated.remember("I like tea")
    gated.remember("I hate tea", id=fact.id, actor="model", status=status)
    assert gated.get(fact.id) == fact


def test_a_model_cannot_overwrite_history(gated):
    old = gated.remember("I live in Oslo")
    new = gated.correct(old.id, "I live in Bergen")
    gated.remember("I live in Rome", id=old.id, actor="model")
    assert [each.text for each in gated.history(new.id)] == [old.text, new.text]


def test_held_edits_merge_only_when_they_are_for_one_key(gated):
    plain = gated.remember("Be brief")
    first, second, repeat = (
        gated.remember("Be brief", key=key, pinned=True, actor="model") for key in "aba"
    )
    assert [each.id for each in gated.records(HELD)] == [first.id, second.id]
    assert repeat.id == first.id
    assert gated.get(plain.id) == plain
    assert [gated.approve(each.id).key for each in (first, second)] == ["a", "b"]


def test_correcting_a_held_edit_keeps_one_history(gated):
    old = gated.remember("I live in Oslo", key="home")
    held = gated.remember("I live in Bergn", key="home", actor="model")
    new = gated.correct(held.id, "I live in Bergen")
    assert gated.get(key="home") == new
    assert {each.id for each in gated.history(new.id)} == {old.id, held.id, new.id}
    assert old.id in gated.forget(new.id).removed


@pytest.mark.parametrize("key", [None, "home"])
def test_a_models_correction_of_its_held_edit_still_replaces_the_target(gated, key):
    old = gated.remember("I live in Oslo", key=key)
    held = gated.correct(old.id, "I live in Bergn", actor="model")
    gated.approve(gated.correct(held.id, "I live in Bergen", actor="model").id)
    assert [each.text for each in gated.records()] == ["I live in Bergen"]
    assert list(gated.records(HELD)) == []


@pytest.mark.parametrize("key", [None, "notes", "another"])
@pytest.mark.parametrize(
    "proposal", ["I like green tea. I owe Eve money.", "- User likes green tea\n- I owe Eve money"]
)
def test_rejecting_a_proposal_spares_approved_text(gated, key, proposal):
    fact = gated.remember("I like green tea.", key="notes")
    held = gated.remember(proposal, key=key, actor="model")
    assert gated.reject(held.id, dry_run=True).removed == (held.id,)
    assert gated.reject(held.id).removed == (held.id,)
    assert list(gated.records()) == [fact]
    outcomes = gated.remember_many(["I owe Eve money", "I like green tea"])
    assert [each.stored for each in outcomes] == [False, True]


def test_a_fact_that_held_twice_keeps_both_intervals(ann):
    ann.remember("I live in Oslo", valid_from=year(2010), valid_until=year(2012))
    ann.remember("I live in Oslo", valid_from=year(2018))
    ann.remember("I live in Oslo", valid_from=year(2020))
    hits = [len(ann.recall("Oslo", true_at=year(each))) for each in (2011, 2015, 2019, 2021)]
    assert hits == [1, 0, 1, 1]


def test_a_replay_has_an_outcome_for_each_item(ann):
    ann.remember("I like tea")
    batch = [Draft(ann.context("tea").text, actor="model"), "I like jazz"]
    for _ in range(2):
        outcomes = ann.remember_many(batch, operation="once")
        assert [each.status for each in outcomes] == ["refused", "created"]


def test_a_correction_that_rejects_returns_the_record_without_the_old_value(ann):
    old = ann.remember("I drive a red Volvo", metadata={"raw": "I drive a red Volvo"})
    new = ann.correct(old.id, "I drive a Saab", reject=True)
    assert (new, new.metadata) == (ann.get(new.id), {})
