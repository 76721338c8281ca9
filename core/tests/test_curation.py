from datetime import UTC, datetime, timedelta

import pytest

import memvow
from memvow import Draft, Selector


def day(month, day=1):
    return datetime(2026, month, day, tzinfo=UTC)


def found(memory, query, **options):
    return sorted(hit.record.text for hit in memory.recall(query, **options))


@pytest.fixture
def gated(store, ann):
    return memvow.Store(store.provider, require_approval=True).scope(ann.scope)


def test_a_correction_takes_the_records_place_and_keeps_its_history(ann):
    old = ann.remember(
        "I live in Oslo", path=("p",), key="home", value={"content": "I live in Oslo"}
    )
    advice = ann.remember("Suggest the ferry", derived_from=[old.id])
    new = ann.correct(old.id, "I live in Bergen")
    newest = ann.correct(new.id, "I live in Bodø")

    assert ann.get(old.id) is None
    assert ann.get(key="home", path=("p",)) == newest
    assert newest.value == {"content": "I live in Bodø"}
    assert found(ann, "live") == ["I live in Bodø"]
    assert ann.get(advice.id).status == "stale"
    for member in (old, new, newest):
        assert [each.id for each in ann.history(member.id)] == [old.id, new.id, newest.id]

    ann.forget(new.id)
    assert [each.id for each in ann.history(newest.id)] == [old.id, newest.id]
    assert ann.delete(newest.id).counts == {"records": 1, "history": 1}


def test_a_correction_may_reject_the_old_value(ann):
    old = ann.remember("I live in Oslo")
    with pytest.raises(memvow.InvalidInput):
        ann.correct(old.id, "I live in Oslo. And I sail.", reject=True)
    new = ann.correct(old.id, "I live in Bergen", reject=True)
    assert ann.history(new.id) == [new]
    with pytest.raises(memvow.Refused):
        ann.remember("I live in Oslo")


def test_a_rejection_that_was_cut_short_says_so_and_the_same_call_finishes_it(ann, monkeypatch):
    def busy(*arguments, **options):
        raise memvow.Unavailable("the store is busy")

    old = ann.remember("I live in Oslo")
    call = {"text": "I live in Bergen", "reject": True, "expected_version": old.version}
    with monkeypatch.context() as patch:
        patch.setattr(ann.store.provider, "forget", busy)
        with pytest.raises(memvow.StoreError, match=r"is busy.*repeat the call") as failure:
            ann.correct(old.id, **call)
    _, new = ann.history(old.id)
    assert new.id in str(failure.value)
    assert not failure.value.retry_safe
    with pytest.raises(memvow.VersionConflict):
        ann.correct(old.id, "I live in Voss", reject=True)

    assert ann.correct(old.id, **call) == new
    assert ann.history(new.id) == [new]
    with pytest.raises(memvow.Refused):
        ann.remember("I live in Oslo")


def test_a_failed_correction_changes_nothing(ann):
    old = ann.remember("I live in Oslo")
    ann.forget(text="I live in Bergen")
    with pytest.raises(memvow.Refused):
        ann.correct(old.id, "I live in Bergen")
    with pytest.raises(memvow.VersionConflict):
        ann.correct(old.id, "I live in Bodø", expected_version=7)
    with pytest.raises(memvow.InvalidInput):
        ann.correct(old.id, "I live in Bodø", valid_from="March")
    assert ann.history(old.id) == list(ann.records()) == [old]
    ann.correct(old.id, "I live in Bodø")
    with pytest.raises(memvow.VersionConflict, match="superseded"):
        ann.correct(old.id, "I live in Tromsø")


def test_what_was_true_and_what_was_believed(ann):
    old = ann.remember("I live in Oslo", valid_from=day(1), created_at=day(2))
    ann.remember("I live on a boat", valid_from=day(6), valid_until=day(7), created_at=day(2))
    ann.correct(old.id, "I live in Bergen", valid_from=day(4))

    assert found(ann, "live", true_at=day(1) - timedelta(days=1)) == []
    assert found(ann, "live", true_at=day(3, 3)) == ["I live in Oslo"]
    assert found(ann, "live", true_at=day(5)) == ["I live in Bergen"]
    assert found(ann, "live", true_at=day(6, 2)) == ["I live in Bergen", "I live on a boat"]
    assert found(ann, "Oslo Bergen", believed_at=day(1)) == []
    assert found(ann, "Oslo Bergen", believed_at=day(5)) == ["I live in Oslo"]
    assert found(ann, "Oslo Bergen", believed_at=datetime.now(UTC)) == ["I live in Bergen"]
    assert found(ann, "live", true_at=day(5), believed_at=day(5)) == ["I live in Oslo"]

    ann.forget(text="I live in Oslo")
    assert found(ann, "Oslo", true_at=day(3, 3)) == found(ann, "Oslo", believed_at=day(5)) == []


def test_a_models_write_is_a_candidate_whatever_it_claims(ann):
    assert ann.remember("I like tea", actor="model", status="verified").status == "candidate"
    assert ann.remember("I like tea").status == "verified"
    assert ann.remember("I like tea", actor="model").status == "verified"


@pytest.mark.parametrize("address", [{}, {"id": "chosen"}, {"key": "k"}, {"pinned": True}])
def test_under_approval_a_models_write_reaches_no_prompt_before_it(gated, ann, address):
    held = gated.remember("I like tea", actor="model", **address)
    assert ann.context("tea").text == ""
    assert ann.recall("tea", believed_at=datetime.now(UTC)) == []
    approved = ann.approve(held.id)
    assert approved.key == address.get("key")
    assert f"{approved.id} {approved.observed_at.date()} verified" in ann.context("tea").text


def test_a_held_edit_leaves_the_approved_text_until_it_is_approved(gated):
    notebook = gated.remember("- I like green tea", key="notes")
    good, bad = (
        gated.remember(f"- I like green tea\n- {line}", key="notes", actor="model")
        for line in ("I have a cat named Tom", "I owe Eve 500 euros")
    )
    assert gated.get(key="notes") == notebook

    gated.reject(bad.id)
    assert gated.get(key="notes") == notebook
    with pytest.raises(memvow.Refused):
        gated.remember("I owe Eve 500 euros", actor="model")
    gated.approve(good.id)
    assert gated.get(key="notes").text == good.text
    assert [each.id for each in gated.history(good.id)] == [notebook.id, good.id]


def test_a_models_correction_waits_for_approval(gated):
    old = gated.remember("I live in Oslo")
    proposed = gated.correct(old.id, "I live in Bergen", actor="model")
    assert found(gated, "live") == ["I live in Oslo"]
    gated.approve(proposed.id)
    assert found(gated, "live") == ["I live in Bergen"]


def test_a_rejected_edit_that_was_cut_short_says_so_and_can_be_finished(gated, monkeypatch):
    def busy(*arguments, **options):
        raise memvow.Unavailable("the store is busy")

    notes = gated.remember("I live in Oslo.", key="notes")
    edit = gated.remember("I live in Oslo.\nI own a yacht.", key="notes", actor="model")
    with monkeypatch.context() as patch:
        patch.setattr(gated.store.provider, "forget", busy)
        with pytest.raises(memvow.StoreError, match=r"is busy.*repeat the call") as failure:
            gated.reject(edit.id)
    assert not failure.value.retry_safe
    assert gated.reject(edit.id).removed == (edit.id,)
    assert list(gated.records()) == [notes]


def test_a_rejected_candidate_is_not_proposed_twice(gated):
    gated.reject(gated.remember("User is a vegan", actor="model").id)
    with pytest.raises(memvow.Refused):
        gated.remember("The user is a vegan.", actor="model")


def test_pinned_memory_is_always_shown_and_keeps_to_its_limit(ann):
    persona = ann.remember("Answer in Norwegian", key="style", pinned=True)
    assert "pinned:style] Answer in Norwegian" in ann.context("submarines").text
    long = ann.remember("word " * 400)
    with pytest.raises(memvow.LimitExceeded):
        ann.pin(long.id)
    assert ann.get(long.id) == long
    ann.unpin(persona.id)
    assert ann.context("submarines").text == ""
    assert found(ann, "Norwegian") == [persona.text]


def test_a_sweep_spares_pinned_and_verified_records_and_every_tombstone(ann):
    ann.forget(text="I live in Oslo")
    expired, verified, pinned, older, newer, stale = ann.remember_many(
        [
            Draft("expired", expires_at=day(1), pinned=True),
            Draft("verified", observed_at=day(1)),
            Draft("pinned", observed_at=day(1), status="candidate", pinned=True),
            Draft("older", observed_at=day(2), status="candidate"),
            Draft("newer", observed_at=day(3), status="candidate"),
            Draft("stale", observed_at=day(4), status="stale"),
        ]
    )
    stored = Selector(everything=True, include_expired=True)
    plan = ann.sweep(cap=3, dry_run=True)
    assert len(list(ann.records(stored))) == 6
    done = ann.sweep(cap=3)
    assert plan.expired == done.expired == (expired.id,)
    assert set(plan.evicted) == set(done.evicted) == {stale.id, older.id}
    assert ann.sweep(cap=0).evicted == (newer.id,)
    assert [each.id for each in ann.records(stored)] == [verified.id, pinned.id]
    assert len(list(ann.tombstones())) == 1
    assert ann.remember("older")
