import asyncio
import threading
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from typing import TypedDict

import pytest
from langgraph.graph import START, StateGraph
from langgraph.store.base import GetOp, InvalidNamespaceError, PutOp, SearchOp

import memvow
from memvow import Draft, InvalidInput, InvalidScope, ScopeViolation, Selector
from memvow_adapters.langgraph import MemvowStore, scope_from_run

NOTES = ("notes",)
KIWI = "I am allergic to kiwi"


@pytest.fixture
def items(store, ann):
    return MemvowStore(store, scope=ann.scope)


def keys(found):
    return [item.key for item in found]


def contents(found):
    return [item.value["content"] for item in found]


def test_put_get_overwrite_delete_and_put_again(items, ann):
    items.put(NOTES, "a", {"content": KIWI})
    first = items.get(NOTES, "a")
    assert (first.namespace, first.key, first.value) == (NOTES, "a", {"content": KIWI})
    assert ann.get(key="a", path=NOTES).text == KIWI
    items.put(NOTES, "a", {})
    second = items.get(NOTES, "a")
    assert second.value == {}
    assert first.created_at == second.created_at < second.updated_at
    items.delete(NOTES, "a")
    items.delete(NOTES, "a")
    assert items.get(NOTES, "a") is None
    assert items.list_namespaces() == []
    items.put(NOTES, "a", {"content": KIWI})
    assert items.get(NOTES, "a").value == {"content": KIWI}


def test_editing_a_result_changes_nothing(items):
    value = {"text": "a\0b 🥝 kiwi", "tags": ["x"]}
    items.put(NOTES, "a", value)
    items.get(NOTES, "a").value["tags"].append("y")
    items.search(NOTES, query="kiwi")[0].value["tags"].append("z")
    assert items.search(NOTES, query="kiwi")[0].value == items.get(NOTES, "a").value == value


@pytest.mark.parametrize(
    ("wanted", "expected"),
    [
        ({"n": 9}, "a"),
        ({"n": {"$eq": 10}}, "b"),
        ({"n": {"$ne": 10}}, "acd"),
        ({"n": {"$gte": 10}}, "b"),
        ({"n": {"$gt": 8, "$lt": 10}}, "a"),
        ({"n": {"$lte": 10}}, "ab"),
        ({"n": None}, "d"),
        ({"day": {"$gt": "2026-01-15"}}, "b"),
        ({"m": {"x": 1}}, "a"),
        ({"m": {"x": {"$gt": 1}}}, "b"),
        ({"m.x": 2}, "b"),
        ({"tags": ["p", "q"]}, "c"),
        ({"n": 9, "m.x": 2}, ""),
    ],
)
def test_filters(items, wanted, expected):
    values = {
        "a": {"n": 9, "day": "2026-01-01", "m": {"x": 1}},
        "b": {"n": 10, "day": "2026-02-01", "m": {"x": 2}},
        "c": {"n": "ten", "tags": ["p", "q"]},
        "d": {},
    }
    items.batch([PutOp(NOTES, key, {"text": "kiwi", **value}) for key, value in values.items()])
    assert keys(items.search(NOTES, filter=wanted)) == list(expected)
    assert sorted(keys(items.search(NOTES, filter=wanted, query="kiwi"))) == list(expected)


@pytest.mark.parametrize("query", [None, "kiwi"])
def test_pages_follow_the_filter_and_whole_labels(items, query):
    items.batch([PutOp(("ab",), str(n), {"text": "kiwi", "odd": 1}) for n in range(100, 130)])
    items.batch([PutOp(("a", "b"), str(n), {"text": "a kiwi", "odd": n % 2}) for n in range(50)])
    pages = [
        keys(items.search(("a",), query=query, filter={"odd": 1}, limit=10, offset=offset))
        for offset in (0, 10, 20)
    ]
    assert [len(page) for page in pages] == [10, 10, 5]
    assert sorted(int(key) for page in pages for key in page) == list(range(1, 50, 2))
    assert items.search(("a",), query=query, limit=0) == items.search(("*",), query=query) == []


def test_index_chooses_what_is_searched(store, ann, items):
    value = {"title": "kiwi", "parts": [{"body": "mango"}]}
    items.put(NOTES, "all", value)
    items.put(NOTES, "none", value, index=False)
    items.put(NOTES, "parts", value, index=["parts[*].body"])
    MemvowStore(store, ann.scope, index=["title"]).put(NOTES, "title", value)
    assert sorted(keys(items.search((), query="kiwi"))) == ["all", "title"]
    assert sorted(keys(items.search((), query="mango"))) == ["all", "parts"]
    assert items.search((), query="zebra") == []
    assert keys(items.search(())) == ["all", "none", "parts", "title"]


def test_list_namespaces(items):
    for namespace in [("b", "x", "c"), ("a", "y", "c"), ("a", "x"), ("a", "x", "d")]:
        items.put(namespace, "k", {})
    listed = items.list_namespaces
    assert listed(prefix=("a", "*", "c")) == [("a", "y", "c")]
    assert listed(prefix=("*", "x"), suffix=("c",)) == [("b", "x", "c")]
    assert listed(suffix=("x", "*")) == [("a", "x", "d"), ("b", "x", "c")]
    assert listed(max_depth=2) == [("a", "x"), ("a", "y"), ("b", "x")]
    assert listed(max_depth=2, offset=1, limit=1) == [("a", "y")]


def test_a_batch_reads_first_and_its_last_write_wins(items):
    ops = [PutOp(NOTES, "a", {"n": 1}), GetOp(NOTES, "a"), SearchOp(NOTES)]
    assert items.batch([*ops, PutOp(NOTES, "a", {"n": 2})]) == [None, None, [], None]
    assert items.batch([PutOp(NOTES, "a", None), GetOp(NOTES, "a")])[1].value == {"n": 2}


@pytest.mark.parametrize(
    "bad",
    [
        PutOp("notes", "k", {}),
        PutOp((), "k", {}),
        PutOp(("a.b",), "k", {}),
        PutOp(NOTES, "", {}),
        PutOp(NOTES, "k", "text"),
        PutOp(NOTES, "k", {"day": date(2026, 1, 1)}),
        PutOp(NOTES, "k", {}, index="text"),
        PutOp(NOTES, "k", {}, ttl=-1),
        PutOp(NOTES, "k", {}, ttl=1e30),
        SearchOp(NOTES, filter={"n": {"$in": [1]}}),
        SearchOp(NOTES, offset=-1),
        "get",
    ],
)
def test_a_bad_op_is_refused_before_anything_is_written(items, bad):
    good = PutOp(NOTES, "good", {})
    with pytest.raises(InvalidInput):
        items.batch([good, bad])
    assert items.search(()) == []
    items.batch([good])
    assert keys(items.search(())) == ["good"]


def test_a_string_is_not_a_namespace(items):
    with pytest.raises(InvalidNamespaceError):
        items.search("bob")


def test_ttl_refreshes_expires_and_is_swept(store, ann):
    items = MemvowStore(store, ann.scope, ttl={"default_ttl": 60})
    items.put(NOTES, "a", {"content": KIWI})
    items.put(NOTES, "kept", {}, ttl=None)

    def stored():
        return ann.get(key="a", path=NOTES)

    first = stored()
    assert timedelta(minutes=59) < first.expires_at - first.created_at < timedelta(minutes=61)
    items.get(NOTES, "a", refresh_ttl=False)
    assert stored().expires_at == first.expires_at
    for read in (lambda: items.get(NOTES, "a"), lambda: items.search(NOTES, query="kiwi")):
        before = stored()
        read()
        assert stored().expires_at > before.expires_at
    assert (stored().version, stored().recorded_at) == (first.version, first.recorded_at)

    ann.remember_many([stored().revised(expires_at=datetime.now(UTC))])
    assert items.get(NOTES, "a") is None
    assert keys(items.search(())) == ["kept"]
    assert MemvowStore(store, scope_from_run()).sweep_ttl() == 1
    left = ann.records(Selector(everything=True, include_expired=True))
    assert keys(left) == ["kept"]
    assert list(ann.tombstones()) == []
    with pytest.raises(memvow.Unsupported, match="sweep_ttl"):
        MemvowStore(store, ann.scope, ttl={"sweep_interval_minutes": 5})


def test_renewing_an_approved_items_ttl_asks_for_no_new_approval(tmp_path):
    with memvow.open(tmp_path / "held.db", require_approval=True) as store:
        ann = store.scope(tenant="acme", user="ann")
        items = MemvowStore(store, ann.scope, actor="model")
        held = Selector(everything=True, statuses=["held"])
        items.put(NOTES, "a", {"content": KIWI}, ttl=60)
        assert items.get(NOTES, "a") is None
        ann.approve(next(ann.records(held)).id)
        before = ann.get(key="a", path=NOTES)
        assert items.get(NOTES, "a").value == {"content": KIWI}
        after = ann.get(key="a", path=NOTES)
        assert after.expires_at > before.expires_at
        assert (after.version, after.status) == (before.version, before.status)
        assert list(ann.records(held)) == []


def test_other_frameworks_memories_are_items_of_the_home_namespace(items, ann, bob):
    fact = ann.remember(KIWI)
    file = ann.remember("Buy kiwi", path=("files",), key="list.md")
    ann.remember_many([Draft("", value=["another host's bookkeeping"])])
    bob.remember("Bob likes kiwi")
    for prefix in ((), ("memories",)):
        assert sorted(contents(items.search(prefix, query="kiwi"))) == ["Buy kiwi", KIWI]
        assert contents(items.search(prefix)) == [KIWI, "Buy kiwi"]
    assert items.search(NOTES, query="kiwi") == []
    assert items.list_namespaces() == [("memories",)]
    found = items.search(())[0]
    assert found.value == {"content": KIWI}
    assert items.get(found.namespace, found.key) == found

    items.put(found.namespace, file.id, {"content": "Buy mango"})
    assert ann.get(key="list.md", path=("files",)).text == "Buy mango"
    items.put(found.namespace, fact.id, {"allergy": "kiwi"})
    assert items.get(found.namespace, fact.id).value == {"allergy": "kiwi"}
    for item in items.search(()):
        items.delete(item.namespace, item.key)
    assert items.search(()) == []
    assert len(list(bob.records())) == 1


def test_a_forgotten_value_is_left_out_and_the_rest_is_kept(store, items, ann):
    items.put(NOTES, "a", {"content": KIWI})
    ann.forget(text=KIWI)
    items.put(NOTES, "b", {"content": KIWI.upper()})
    items.put(NOTES, "c", {"content": f"{KIWI}. My dog is called Rex."}, index=False)
    [kept] = items.search(())
    assert "Rex" in kept.value["content"]
    assert "kiwi" not in kept.value["content"]
    with pytest.raises(memvow.Refused):
        MemvowStore(store, ann.scope, on_refusal="raise").put(NOTES, "d", {"content": KIWI})


def test_on_delete_forget_leaves_a_tombstone(store, ann):
    items = MemvowStore(store, ann.scope, on_delete="forget")
    items.put(NOTES, "a", {"content": KIWI})
    items.delete(NOTES, "a")
    items.delete(NOTES, "unknown")
    with pytest.raises(memvow.Refused):
        ann.remember(KIWI)


def test_templates_name_the_user(store):
    templates = [("memories", "{user}"), ("{user}", "settings")]
    items = MemvowStore(store, namespace=templates, tenant="acme")
    store.scope(tenant="acme", user="al").remember(KIWI)
    items.put(("memories", "al", "food"), "a", {"content": "Buy kiwi"})
    items.put(("al", "settings"), "b", {"theme": "dark"})
    items.put(("memories", "alice"), "c", {"content": "Alice likes kiwi"})
    assert set(contents(items.search(("memories", "al"), query="kiwi"))) == {KIWI, "Buy kiwi"}
    assert keys(items.search(("al",))) == ["b"]
    assert keys(items.search(("memories", "alice"))) == ["c"]
    assert items.search(("memories", "*")) == []
    assert items.list_namespaces(prefix=("memories", "al")) == [
        ("memories", "al"),
        ("memories", "al", "food"),
    ]
    for call in (
        lambda: items.search(()),
        lambda: items.search(("memories",)),
        lambda: items.list_namespaces(),
        lambda: items.list_namespaces(prefix=("memories", "*")),
        lambda: items.put(("other", "al"), "k", {}),
        lambda: items.put(("memories", "user-{user_id}"), "k", {}),
    ):
        with pytest.raises(InvalidScope):
            call()


def test_a_template_can_name_the_tenant(store):
    MemvowStore(store, namespace=("{tenant}", "{user}")).put(("acme", "al"), "k", {"content": KIWI})
    assert list(store.scopes()) == [memvow.Scope("acme", "al")]


@pytest.mark.parametrize(
    "arguments",
    [
        {},
        {"scope": "ann"},
        {"tenant": "acme"},
        {"namespace": ("memories", "{user}")},
        {"namespace": ("memories", "{user_id}"), "tenant": "acme"},
        {"namespace": ("user-{user}",), "tenant": "acme"},
    ],
)
def test_a_store_that_cannot_find_a_scope_is_refused(store, arguments):
    with pytest.raises(InvalidInput):
        MemvowStore(store, **arguments)


class State(TypedDict):
    text: str


@dataclass
class User:
    user_id: object


def graph_over(items, namespace=NOTES):
    async def node(state, runtime):
        await runtime.store.aput(namespace, "k", {"content": state["text"]})
        return {"text": (await runtime.store.aget(namespace, "k")).value["content"]}

    return StateGraph(State).add_node(node).add_edge(START, "node").compile(store=items)


async def test_one_graph_serves_many_users_at_once(store):
    graph = graph_over(MemvowStore(store, scope_from_run(tenant="acme")))
    await asyncio.gather(
        graph.ainvoke({"text": "one"}, {"configurable": {"user_id": "ann@example.com"}}),
        graph.ainvoke({"text": "two"}, context=User(42)),
        graph.ainvoke({"text": "three"}, context={"user_id": 0}),
    )
    for user, text in {"ann@example.com": "one", "42": "two", "0": "three"}.items():
        assert [each.text for each in store.scope(tenant="acme", user=user).records()] == [text]


async def test_an_unresolved_scope_is_an_error(store):
    items = MemvowStore(store, scope_from_run(tenant="acme"))
    graph = graph_over(items)
    for context in (None, User(" "), User(True), User(["ann"])):
        with pytest.raises(InvalidScope):
            await graph.ainvoke({"text": "x"}, context=context)
    with pytest.raises(InvalidScope, match="disagree"):
        await graph.ainvoke({"text": "x"}, {"configurable": {"user_id": "a"}}, context=User("b"))
    with pytest.raises(InvalidScope, match="no graph is running"):
        items.search(())


async def test_a_run_cannot_reach_another_users_namespace(store):
    items = MemvowStore(store, scope_from_run(tenant="acme"), namespace=("memories", "{user}"))
    graph = graph_over(items, ("memories", "al"))
    assert await graph.ainvoke({"text": "x"}, context=User("al")) == {"text": "x"}
    with pytest.raises(ScopeViolation):
        await graph.ainvoke({"text": "x"}, context=User("bo"))


async def test_async_calls_leave_the_loop_and_sync_calls_work_inside_it(tmp_path):
    threads = []

    def embed(texts):
        threads.append(threading.get_ident())
        return [[1.0, 0.0] for _ in texts]

    with memvow.open(tmp_path / "vectors.db", embedder=embed) as store:
        items = MemvowStore(store, memvow.Scope("acme", "ann"))
        threads.clear()
        await items.aput(NOTES, "a", {"content": KIWI})
        assert keys(await items.asearch(NOTES, query="fruit")) == ["a"]
        assert threads
        assert threading.get_ident() not in threads
        assert keys(items.search(NOTES, query="kiwi")) == ["a"]


def test_a_broken_store_does_not_look_empty(store, items):
    store.close()
    for call in (
        lambda: items.search(()),
        lambda: items.get(NOTES, "a"),
        lambda: items.put(NOTES, "a", {}),
        items.list_namespaces,
    ):
        with pytest.raises(memvow.StoreError):
            call()


@pytest.mark.parametrize("namespace", [("memories", "eve"), ("eve", "memories")])
def test_shared_memories_appear_where_a_graph_names_its_own_user(store, namespace):
    eve = store.scope(tenant="acme", user="eve")
    items = MemvowStore(store, scope=eve.scope)
    fact = eve.remember(KIWI)
    (item,) = items.search(namespace, query="kiwi")
    assert (item.namespace, item.value) == (namespace, {"content": KIWI})
    assert items.list_namespaces(prefix=namespace) == [namespace]
    assert items.search(("memories", "bob")) == items.search(("eve", "orders")) == []
    assert len(items.search(())) == 1

    items.put(namespace, item.key, {"content": "I am allergic to nuts"})
    assert eve.get(fact.id).text == items.get(namespace, item.key).value["content"] != KIWI
    items.delete(namespace, item.key)
    assert list(eve.records()) == []
