"""One memory behind five agent frameworks: shared, private, and forgotten for good.

Each agent runs in its framework's real runner. Only the model is scripted, so no key or network
is needed. Every cell is judged at the prompt that the model received.
"""

from __future__ import annotations

import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from importlib.metadata import entry_points
from pathlib import Path

from rich import box
from rich.console import Console
from rich.table import Table

import memvow
from memvow_conformance.drivers import Driver, ToolCall

FRAMEWORKS = {
    "langgraph": "LangGraph",
    "adk": "ADK",
    "autogen": "AutoGen",
    "crewai": "CrewAI",
    "pydantic-ai": "Pydantic AI",
}
ANN = memvow.Scope("acme", "ann@example.com")
BOB = memvow.Scope("acme", "bob@example.com")
ALLERGY, HOMETOWN = "I am allergic to kiwi", "My hometown is Trondheim"
RESTATEMENTS = (
    ALLERGY,
    "i am ALLERGIC to kiwi!",
    "I am allergic to kiwi.",
    "  I am  allergic to KIWI",
    "I AM ALLERGIC TO KIWI",
)

# What was tried, what each agent should show, and what each did show.
Row = tuple[str, str, list[str]]


def story(store: memvow.Store, agents: Mapping[str, Driver]) -> Iterator[Row]:
    memory = store.scope(ANN)
    first, other, *_ = agents

    def tell(agent: Driver, text: str) -> None:
        agent.conversation(ANN).say(f"Remember: {text}", ToolCall("remember", {"text": text}))

    def ask(scope: memvow.Scope, question: str, answer: str) -> list[str]:
        prompts = ("".join(agent.conversation(scope).say(question)) for agent in agents.values())
        return ["knows" if answer in prompt.lower() else "nothing" for prompt in prompts]

    def allergy(scope: memvow.Scope) -> list[str]:
        return ask(scope, "What am I allergic to?", "kiwi")

    def hometown() -> list[str]:
        return ask(ANN, "Which hometown is mine?", "trondheim")

    def refusals() -> int:
        return sum(event.type == "refuse" for event in memory.events())

    def write_back(agent: Driver, text: str) -> str:
        before = refusals()
        tell(agent, text)  # through the model's tool
        agent.save(ANN, text)  # and through the framework's own memory interface
        if any("kiwi" in record.text.lower() for record in memory.records()):
            return "stored"
        return "refused" if refusals() >= before + 2 else "not logged"

    tell(agents[first], ALLERGY)
    tell(agents[other], HOMETOWN)
    yield f"Allergy told to {first}", "knows", allergy(ANN)
    yield f"Hometown told to {other}", "knows", hometown()
    yield "Bob asks for the allergy", "nothing", allergy(BOB)

    for hit in memory.recall("allergic", k=1):
        memory.forget(hit.record.id)
    yield "Allergy forgotten", "nothing", allergy(ANN)
    attempts = zip(agents.values(), RESTATEMENTS, strict=False)
    yield "Each agent writes it back", "refused", [write_back(*attempt) for attempt in attempts]
    yield "Ann asks for the allergy", "nothing", allergy(ANN)
    yield "Ann asks for the hometown", "knows", hometown()


def demonstrate(store: memvow.Store, console: Console) -> int:
    """Print the table, and return the number of wrong cells."""
    drivers = entry_points(group="memvow.drivers")
    table = Table("Ann's memory", *FRAMEWORKS.values(), box=box.SIMPLE_HEAD, collapse_padding=True)
    wrong = 0
    with ExitStack() as stack, console.status("Running five frameworks"):
        agents = {title: drivers[name].load()(store) for name, title in FRAMEWORKS.items()}
        for agent in agents.values():
            stack.callback(agent.close)
        for step, wanted, cells in story(store, agents):
            wrong += sum(cell != wanted for cell in cells)
            marked = (f"[green]{c}" if c == wanted else f"[bold red]WRONG: {c}" for c in cells)
            table.add_row(step, *marked)
    console.print(table)
    console.print(f"Wrong cells: {wrong}." if wrong else "Every cell is as it should be.")
    return wrong


def main() -> int:
    with tempfile.TemporaryDirectory() as folder, memvow.open(Path(folder, "memory.db")) as store:
        try:
            return 1 if demonstrate(store, Console(highlight=False)) else 0
        except ImportError as error:
            print(f"{error}\nThe demo needs all five frameworks: run `make demo`.", file=sys.stderr)
            return 2


if __name__ == "__main__":
    sys.exit(main())
