"""Saves the sentence given as an argument from a LangGraph node, and prints what is stored."""

import os
import sys
from typing import TypedDict

from langgraph.graph import START, StateGraph
from langgraph.runtime import Runtime

import memvow
from memvow_adapters.langgraph import MemvowStore


class State(TypedDict):
    said: str
    stored: list[str]


def save(state: State, runtime: Runtime) -> dict[str, list[str]]:
    assert runtime.store is not None
    runtime.store.put(("memories",), "diet", {"content": state["said"]})
    return {"stored": [item.value["content"] for item in runtime.store.search(("memories",))]}


# The token comes from MEMVOW_TOKEN.
with memvow.open(os.environ["MEMVOW_STORE"]) as store:
    graph = (
        StateGraph(State)
        .add_node(save)
        .add_edge(START, "save")
        .compile(store=MemvowStore(store, scope=memvow.Scope("acme", "ann")))
    )
    print("LangGraph holds:", graph.invoke({"said": sys.argv[1], "stored": []})["stored"])
