import inspect

import pytest

import memvow
from memvow_adapters._support import Binding, MemoryTools, extra, tool_functions


def test_a_model_is_told_of_a_refusal_and_the_rest_is_kept(ann):
    ann.forget(text="I live in Oslo")
    tools = MemoryTools(ann)
    assert tools.remember("I live in Oslo").startswith("Not saved")
    assert "left out" in tools.remember("I live in Oslo. I like green tea.")
    assert [(each.text.strip(), each.actor) for each in ann.records()] == [
        ("I like green tea.", "model")
    ]


def test_a_model_cannot_forget_another_users_memory(ann, bob):
    fact = ann.remember("I like green tea")
    assert "No memory" in MemoryTools(bob).forget(fact.id)
    assert ann.get(fact.id) == fact
    assert MemoryTools(ann).forget(fact.id) == "Forgotten."
    assert ann.get(fact.id) is None


def test_a_model_edits_pinned_notes_and_overflow_stays_searchable(ann):
    tools = MemoryTools(ann)
    tools.remember("Answer in Norwegian", label="style")
    tools.remember("Answer in Danish", label="style")
    assert "not pinned" in tools.remember("sailing " * 400, label="hobby")
    assert [each.text for each in ann.context("submarines").records] == ["Answer in Danish"]
    assert not ann.recall("sailing")[0].record.pinned


def test_no_tool_takes_a_scope_an_actor_or_a_status(ann):
    arguments = {
        tool.__name__: list(inspect.signature(tool).parameters)
        for tool in tool_functions(lambda: ann)
    }
    assert arguments == {"remember": ["text", "label"], "recall": ["query"], "forget": ["id"]}


@pytest.mark.parametrize("scope", [None, "ann", lambda run: None, lambda run: run["user"]])
def test_an_unresolved_scope_is_an_error(store, scope):
    with pytest.raises(memvow.InvalidScope):
        Binding(store, scope, "the run").memory({})


def test_a_missing_host_names_its_extra():
    with pytest.raises(memvow.MissingExtra, match=r"memvow\[crewai\]"), extra("crewai"):
        import no_such_host  # noqa: F401
