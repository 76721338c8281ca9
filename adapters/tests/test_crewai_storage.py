"""MemvowStorage's fourteen methods, and MemvowMemory's calls that need no model."""

from datetime import datetime, timedelta

import pytest
from crewai.memory.storage.backend import StorageBackend
from crewai.memory.types import MemoryRecord

import memvow
from memvow_adapters.crewai import MemvowMemory, MemvowStorage

DAY = datetime.fromisoformat("2025-03-03T09:00:00")


def record(id, scope, days, embedding, **fields):
    when = DAY + timedelta(days=days)
    return MemoryRecord(
        id=id, content=f"Fact {id}", scope=scope, created_at=when, embedding=embedding, **fields
    )


RECORDS = [
    record("root", "/", 0, [1.0, 0.0], categories=["a"], source="chat", private=True),
    record("bob", "/u/bob", 1, [0.5, 0.5], categories=["a", "b"], metadata={"n": 1}),
    record("deep", "/u/bob/notes", 2, [0.0, 1.0], importance=0.75),
    record("bobby", "/u/bobby", 3, [1.0, 0.25], categories=["b"]),
]


@pytest.fixture
def storage(store, ann):
    storage = MemvowStorage(store, scope=ann.scope)
    storage.save(RECORDS)
    return storage


@pytest.fixture
def memory(store, ann):
    return MemvowMemory(store, scope=ann.scope)


def ids(records):
    return [record.id for record in records]


def found(hits):
    return [record.id for record, _ in hits]


def test_records_round_trip(storage):
    assert isinstance(storage, StorageBackend)
    for saved in RECORDS:
        read = storage.get_record(saved.id)
        assert (read.model_dump(), read.embedding) == (saved.model_dump(), saved.embedding)


def test_search_ranks_and_filters(storage):
    assert found(storage.search([1, 0])) == ["root", "bobby", "bob", "deep"]
    assert storage.search([2, 0], limit=1)[0][1] == pytest.approx(1)
    assert found(storage.search([1, 0], min_score=0.9)) == ["root", "bobby"]
    assert found(storage.search([1, 0], scope_prefix="/u/bob")) == ["bob", "deep"]
    assert found(storage.search([1, 0], categories=["b"], limit=1)) == ["bobby"]
    assert found(storage.search([1, 0], metadata_filter={"n": 1})) == ["bob"]


def test_listings(storage):
    assert ids(storage.list_records(limit=2, offset=1)) == ["deep", "bob"]
    assert storage.list_scopes() == ["/u"]
    assert storage.list_scopes("/u/") == ["/u/bob", "/u/bobby"]
    assert storage.list_categories() == {"a": 2, "b": 2}
    assert (storage.count(), storage.count("/u/bob")) == (4, 2)
    assert storage.get_scope_info("/u/bob").model_dump() == {
        "path": "/u/bob",
        "record_count": 2,
        "categories": ["a", "b"],
        "oldest_record": RECORDS[1].created_at,
        "newest_record": RECORDS[2].created_at,
        "child_scopes": ["/u/bob/notes"],
    }


@pytest.mark.parametrize(
    ("criteria", "gone"),
    [
        ({}, set()),
        ({"record_ids": []}, set()),
        ({"categories": []}, set()),
        ({"metadata_filter": {}}, set()),
        ({"scope_prefix": "/u/bob"}, {"bob", "deep"}),
        ({"scope_prefix": "/u", "older_than": DAY + timedelta(days=2)}, {"bob"}),
        ({"record_ids": ["root", "deep"], "categories": ["a"]}, {"root"}),
        ({"metadata_filter": {"n": 1}}, {"bob"}),
    ],
)
def test_delete_needs_every_criterion(storage, ann, criteria, gone):
    assert storage.delete(**criteria) == len(gone)
    assert set(ids(storage.list_records())) == set(ids(RECORDS)) - gone
    assert list(ann.tombstones()) == []


def test_another_user_reaches_nothing(store, storage, bob):
    other = MemvowStorage(store, scope=bob.scope)
    assert other.get_record("bob") is None and other.search([1, 0]) == []
    other.update(RECORDS[1].model_copy(update={"content": "Changed"}))
    assert other.delete(record_ids=["bob"]) == 0
    other.reset()
    assert storage.count() == 4 and storage.get_record("bob").content == "Fact bob"


def test_update_keeps_a_record_private_and_obeys_tombstones(storage, ann):
    storage.update(MemoryRecord(id="root", content="Lives in Oslo"))
    ann.forget(text="Lives in Bergen")
    storage.update(MemoryRecord(id="root", content="Lives in Bergen"))
    read = storage.get_record("root")
    assert (read.content, read.private, read.source) == ("Lives in Oslo", True, "chat")


async def test_async_methods_and_a_refusal_in_a_batch(storage, ann):
    storage.reset("/u")
    ann.forget(text="Fact bob")
    await storage.asave([RECORDS[1], RECORDS[3]])
    assert found(await storage.asearch([1, 0])) == ["root", "bobby"]
    assert await storage.adelete(record_ids=["root"]) == 1


def test_crewais_own_memory_runs_on_the_storage(store, ann):
    from crewai import BaseLLM, Memory

    class Unused(BaseLLM):
        def call(self, *args, **kwargs):
            raise AssertionError

    memory = Memory(
        storage=MemvowStorage(store, scope=ann.scope),
        llm=Unused(model="scripted"),
        embedder=lambda texts: [[1.0, float("kiwi" in text)] for text in texts],
    )
    memory.remember("Allergic to kiwi", scope="/diet", categories=[], importance=0.5)
    assert memory.recall("kiwi")[0].record.content == "Allergic to kiwi"
    assert ann.recall("kiwi")[0].record.path == ("diet",)


def test_other_hosts_memories_are_listed_updated_and_forgotten(memory, ann):
    other = ann.remember("Lives in Oslo", path=("a/b",), key="home", pinned=True, source="chat")
    assert memory.list_scopes() == ["/a%2Fb"]
    assert ids(memory.list_records("/a%2Fb")) == [other.id]
    assert memory.update(other.id, content="Lives in Bergen").content == "Lives in Bergen"
    updated = ann.get(other.id)
    assert (updated.path, updated.key, updated.pinned) == (("a/b",), "home", True)
    assert memory.forget() == 0
    assert memory.forget(record_ids=[other.id]) == 1
    with pytest.raises(memvow.Refused):
        ann.remember("lives in bergen")
    with pytest.raises(memvow.Refused):
        memory.update(memory.remember("Likes tea").id, content="Lives in Bergen")
    with pytest.raises(ValueError, match="not found"):
        memory.update(other.id, importance=1)


def test_filters_apply_before_the_limit(memory):
    memory.remember("Tea tea tea", source="alice", private=True)
    memory.remember("Likes tea", categories=["taste"])
    memory.remember("Buys green tea at the market", categories=["habit"])
    assert memory.recall("tea", limit=1)[0].record.content == "Likes tea"
    assert memory.recall("tea", categories=["habit"], limit=1)[0].record.categories == ["habit"]


def test_equal_text_is_stored_once_unless_private(memory):
    assert memory.remember("Likes tea").id == memory.remember("Likes tea").id
    assert memory.remember("Likes tea", source="alice", private=True).private
    assert [match.record.private for match in memory.recall("tea")] == [False]


def test_the_remember_tool_can_pin(memory, ann):
    memory.tools()[0].run(text="Answer briefly", label="style")
    assert [record.pinned for record in ann.records()] == [True]


def test_read_only_stores_nothing_and_offers_only_recall(store, ann):
    memory = MemvowMemory(store, scope=ann.scope, read_only=True)
    assert memory.remember("Likes tea") is None and list(ann.records()) == []
    assert [tool.name for tool in memory.tools()] == ["recall"]


def test_an_embedder_belongs_to_the_store(store, ann):
    with pytest.raises(memvow.InvalidInput, match=r"memvow\.open"):
        MemvowMemory(store, scope=ann.scope, embedder=len)
