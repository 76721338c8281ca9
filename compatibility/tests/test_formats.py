"""What a release stored opens whole in every later one, and its tombstones keep refusing."""

import json
import shutil
from datetime import UTC, datetime
from pathlib import Path

import pytest

import memvow
from compatibility.write_format import ANN, ERASED, FORGOTTEN, RETURNED, TEAM, holdings
from memvow._sql.schema import FORMAT
from memvow_adapters.http.tokens import Tokens
from memvow_adapters.transfer import import_memories
from memvow_contracts import from_json

FORMATS = sorted((Path(__file__).parents[1] / "formats").iterdir())


@pytest.fixture(params=FORMATS, ids=lambda folder: f"format {folder.name}")
def files(request, tmp_path):
    return shutil.copytree(request.param, tmp_path / "files")


@pytest.fixture
def expected(files):
    return json.loads((files / "expected.json").read_text())


def assert_holds(store, expected, *kinds, ignoring=()):
    """Later releases may add fields, so only those that were frozen are compared."""
    for user, frozen in expected["scopes"].items():
        found = holdings(store.scope(tenant="acme", user=user))
        for kind in kinds:
            assert len(found[kind]) == len(frozen[kind])
            for was, now in zip(frozen[kind], found[kind], strict=True):
                names = was.keys() - set(ignoring)
                assert {name: now[name] for name in names} == {name: was[name] for name in names}


def assert_refuses(store):
    ann = store.scope(ANN)
    restated = ["By the way, the user lives in OSLO.", "I play the oboe", "我说过我对花生过敏。"]
    drafts = [
        *(*FORGOTTEN, *restated, "Der Nutzer wohnt in Koeln", "The safe is behind the clock"),
        memvow.Draft("Anything", sources=("chat:banned",)),
        memvow.Draft("", value={"city": "Bodø"}),
    ]
    assert [each.status for each in ann.remember_many(drafts)] == ["refused"] * len(drafts)
    assert all(each.stored for each in ann.remember_many(["I live in Bergen", "I ski on Sundays"]))


def assert_erasure_holds(store, scope=ERASED):
    with pytest.raises(memvow.Refused, match="erased"):
        store.scope(scope).remember("Old", observed_at=datetime(2026, 1, 1, tzinfo=UTC))


def test_the_current_format_is_frozen():
    assert FORMAT in [folder.name for folder in FORMATS]


def test_a_released_database_opens_whole(files, expected):
    with memvow.open(files / "store.sqlite", create=False) as store:
        assert_holds(store, expected, "records", "tombstones", "events")
        ann = store.scope(ANN)
        assert len(list(ann.records())) == 13
        assert ann.get(key="pet", path=("a", "b")).value == {"name": "Rex", "n": [1, 2.5, None]}
        assert ann.recall("teas")[0].record.text == "I like green tea"
        by_vector = memvow.Query(vector=[1, -2, 4], embedder="toy")
        assert store.provider.search(ANN, by_vector)[0].record.text == "I like green tea"
        in_2015 = ann.recall("drive", true_at=datetime(2015, 1, 1, tzinfo=UTC))
        assert [hit.record.text for hit in in_2015] == ["I drive a van"]
        assert ann.verify(from_json(memvow.Receipt, expected["receipt"])).ok
        assert store.provider.settings("example") == {"example": "kept"}
        assert ann.remember_many(["I like green tea"])[0].status == "unchanged"
        assert ann.remember_many(["Sent once"], operation="operation-1")[0].replayed
        grant = Tokens(store).authenticate(expected["token"])
        assert (grant.user, grant.rights, Tokens(store).list()) == (ANN.user, "read", [grant])
        (conflict,) = store.scope(TEAM).conflicts()
        assert [each.quote for each in store.scope(TEAM).why(conflict.old.id)] == [
            "My job is in Lima."
        ]

        (held,) = ann.records(memvow.Selector(everything=True, statuses=["held"]))
        ann.approve(held.id)
        assert ann.get(key="style", path=("pinned",)).text == "Answer in Danish"
        assert_refuses(store)
        assert_erasure_holds(store)


def test_a_released_database_still_answers_to_its_key(files):
    with (
        memvow.open(files / "keyed.sqlite", key="a key kept elsewhere") as store,
        pytest.raises(memvow.Refused),
    ):
        store.scope(ANN).remember(FORGOTTEN[0])


def test_a_released_export_imports_whole(files, expected, store_url):
    with memvow.open(store_url) as store:
        assert not import_memories(store, "memvow", files / "export.jsonl", tenant="acme").invalid
        assert_holds(store, expected, "records")
        assert_refuses(store)
        assert_erasure_holds(store, RETURNED)


def test_a_released_backup_restores_through_its_ledger(files, expected, store_url):
    memvow.restore(files / "backup.sqlite", store_url, ledger=files / "ledger.jsonl")
    with memvow.open(store_url) as store:
        assert_holds(store, expected, "records")
        assert_holds(store, expected, "tombstones", ignoring=["text"])
        assert_refuses(store)
        assert_erasure_holds(store)
