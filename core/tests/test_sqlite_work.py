"""What a call costs SQLite does not grow with its scope. Counted in steps, not timed."""

import pytest

import memvow
from memvow import Draft, Selector

CALLS = {
    "remember": lambda memory: memory.remember("Something new"),
    "remember a batch": lambda memory: memory.remember_many([f"New {n}" for n in range(9)]),
    "replace by key": lambda memory: memory.remember("Changed", key="key3"),
    "get": lambda memory: memory.get("id3"),
    "get by key": lambda memory: memory.get(key="key3"),
    "read by ids": lambda memory: list(memory.records(Selector(ids=["id1", "id2", "id3"]))),
    "delete by ids": lambda memory: memory.delete(Selector(ids=["id1", "id2", "id3"])),
    "search after a write": lambda memory: (memory.remember_many(["A", "B"]), memory.recall("a")),
}


def steps_of(call, size):
    with memvow.open(":memory:") as store:
        memory = store.scope(tenant="acme", user="ann")
        memory.remember_many([Draft(f"Fact {n}", id=f"id{n}", key=f"key{n}") for n in range(size)])
        memory.recall("fact")
        steps = []
        store.provider.database.read(
            lambda session: session.cursor.connection.set_progress_handler(
                lambda: steps.append(1), 1
            )
        )
        assert call(memory)
        return len(steps)


@pytest.mark.parametrize("name", CALLS)
def test_a_call_takes_no_more_steps_in_a_larger_scope(name):
    assert steps_of(CALLS[name], 1000) < 1.5 * steps_of(CALLS[name], 10)


def test_reading_a_whole_scope_does_take_more():
    def read_all(memory):
        return list(memory.records())

    assert steps_of(read_all, 1000) > 50 * steps_of(read_all, 10)
