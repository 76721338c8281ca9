"""One user's memory: told, extracted, approved, corrected, asked, forgotten and replayed.

It runs offline, with a scripted model. Pass `main` any function from a prompt to a reply instead.
"""

import json
import tempfile
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from pathlib import Path

import memvow
from memvow.extraction import Extractor

CONVERSATION = ["I live in Oslo.", "Kiwi gives me a rash. Can you suggest a dessert?"]
QUESTION = "Where does the user live, and can they eat kiwi?"

_FIELDS = ("quote", "text", "predicate", "object")
_SCRIPT = [
    ("I live in Oslo", "User lives in Oslo", "lives_in", "Oslo"),
    ("Kiwi gives me a rash", "User is allergic to kiwi", "allergic_to_kiwi", "yes"),
]


def scripted_model(prompt: str) -> str:
    facts = [dict(zip(_FIELDS, row, strict=True)) for row in _SCRIPT if row[0] in prompt]
    return json.dumps({"facts": [{**f, "subject": "user", "kind": "semantic"} for f in facts]})


def tell(ann: memvow.Memory, llm: Callable[[str], str]) -> None:
    extractor, now = Extractor(llm), datetime.now(UTC)
    spring = now - timedelta(days=90)

    def converse() -> list[memvow.Record]:
        results = [
            extractor.extract(ann, message, source="chat:1", observed_at=spring)
            for message in CONVERSATION
        ]
        return [fact for result in results for fact in result.facts]

    def home_as_of(moment: datetime) -> list[str]:
        facts = memvow.Selector(kinds=["semantic"], metadata={"predicate": "lives_in"})
        return [hit.record.text for hit in ann.recall("lives", where=facts, true_at=moment)]

    print("Told:", CONVERSATION)
    home, allergy = converse()
    for fact in (home, allergy):
        print(f"Extracted: {fact.text!r}, {fact.status}, from {ann.why(fact.id)[0].quote!r}")
    for fact in (home, allergy):
        print(f"Approved: {fact.text!r}, {ann.approve(fact.id).status}")

    moved = ann.correct(home.id, "User lives in Bergen", valid_from=now - timedelta(days=7))
    print("Corrected:", [each.text for each in ann.history(moved.id)])
    print("Today:", home_as_of(now))
    print("As of last month:", home_as_of(now - timedelta(days=30)))

    ann.forget(allergy.id)
    print("Forgotten, and found for kiwi:", ann.recall("kiwi"))

    print("Replayed, and new facts:", converse())
    print("Remembered:", [record.text for record in ann.records()])
    print(ann.context(QUESTION).text)


def main(llm: Callable[[str], str] = scripted_model) -> None:
    with (
        tempfile.TemporaryDirectory() as folder,
        memvow.open(Path(folder) / "memory.db", require_approval=True) as store,
    ):
        tell(store.scope(tenant="acme", user="ann@example.com"), llm)


if __name__ == "__main__":
    main()
