"""Writes the files that freeze a store format: run it once, when that format is released.

    python compatibility/write_format.py compatibility/formats/N

Never run it over a released format's folder. The point of those files is that they are old.
"""

from __future__ import annotations

import json
import sys
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import memvow
from memvow import Draft, Memory, Scope, Selector
from memvow.extraction import Extractor
from memvow_adapters.http.tokens import Tokens
from memvow_adapters.transfer import export_jsonl
from memvow_contracts import to_json

ANN, TEAM, ERASED = (Scope("acme", user) for user in ("ann@example.com", "team/ü\0", "erased"))
RETURNED = Scope("acme", "returned")
ALL_HELD = Selector(everything=True, statuses=memvow.ALL_STATUSES, include_expired=True)
FORGOTTEN = (
    "I live in Oslo",
    "kiwi",
    "我对花生过敏",
    "Я работаю в больнице",
    "Write to zoe.berg@example.org",
    "Ich wohne in Köln",
)


def year(number: int) -> datetime:
    return datetime(number, 3, 3, 9, 0, 0, 123456, tzinfo=UTC)


def fill(store: memvow.Store) -> None:
    ann = store.scope(ANN)
    tea = ann.remember("I like green tea", source="chat:1", vector=[0.5, -1, 2], embedder="toy")
    ann.remember_many(
        [
            Draft("Offer sencha", derived_from=(tea.id,), actor="model", kind="procedural"),
            Draft("Said in passing \0 😀 猫", kind="message", sources=("chat:1", "chat:2")),
            Draft("Rex", path=("a", "b"), key="pet", value={"name": "Rex", "n": [1, 2.5, None]}),
            Draft("", key="only-a-value", value={}),
            Draft("- Likes jazz\n" * 400, key="notes.md", kind="file", actor="tool"),
            Draft("Tagged", id="chosen id", metadata={"on": True}, annotations={"host": {"n": 1}}),
            Draft("Answer briefly", path=("pinned",), key="style", pinned=True, actor="operator"),
            Draft("Once a sailor", status="stale", valid_from=year(1969), valid_until=year(2001)),
            Draft("Has expired", expires_at=year(2020), actor="import", observed_at=year(2019)),
            Draft("Will expire", expires_at=year(9000)),
        ]
    )
    ann.remember("Sent once", operation="operation-1")
    old = ann.remember("I drive a van", valid_from=year(2010))
    ann.correct(old.id, "I drive a tractor", valid_from=year(2020))
    gated = memvow.Store(store.provider, require_approval=True).scope(ANN)
    gated.remember("Answer in Danish", path=("pinned",), key="style", actor="model")
    ann.remember_many(["I keep bees. I live in Oslo.", "I owe Tom 50 euros"])
    store.scope(TEAM).remember("The office opens at nine")
    store.scope(ERASED).remember("Soon to be erased")
    store.scope(RETURNED).remember("Soon to be erased")
    for city in ("Lima", "Quito"):
        fact = {"quote": city, "text": f"User works in {city}", "kind": "semantic", "object": city}
        reply = json.dumps({"facts": [{**fact, "subject": "user", "predicate": "workplace"}]})
        Extractor(lambda _, reply=reply: reply).extract(store.scope(TEAM), f"My job is in {city}.")
    store.provider.set_setting("example", "kept")  # type: ignore[attr-defined]


def remove(store: memvow.Store) -> memvow.Receipt:
    ann, team = store.scope(ANN), store.scope(TEAM)
    for text in FORGOTTEN:
        ann.forget(text=text)
    ann.forget(source="chat:banned")
    ann.forget(ann.remember("", value={"city": "Bodø"}).id)
    store.provider.forget(ANN, "I play the oboe", keep_text=True)
    ann.allow(ann.forget(text="I ski on Sundays").tombstones[0], reason="she asked")
    ann.remember_many(FORGOTTEN)
    # An imported tombstone keeps the key of the scope that made it.
    team.forget(text="The safe is behind the clock")
    transfer: Any = store.provider
    transfer.import_tombstones(ANN, transfer.export_tombstones(TEAM))
    store.scope(ERASED).erase()
    store.scope(RETURNED).erase()
    return ann.delete(ann.recall("Tom euros")[0].record.id)


def holdings(memory: Memory) -> dict[str, Any]:
    listed = {
        "records": memory.records(ALL_HELD),
        "tombstones": memory.tombstones(),
        "events": memory.events(),
    }
    return {name: to_json(list(items)) for name, items in listed.items()}


def main(folder: Path) -> None:
    folder.mkdir(parents=True)
    with memvow.open(folder / "store.sqlite") as store:
        fill(store)
        memvow.backup(store, folder / "backup.sqlite")
        receipt = remove(store)
        memvow.write_ledger(store, folder / "ledger.jsonl")
        store.scope(RETURNED).remember("Back again")
        token = Tokens(store).create(tenant=ANN.tenant, user=ANN.user, rights="read", label="phone")
        with (folder / "export.jsonl").open("w", encoding="utf-8", newline="") as file:
            export_jsonl(store, file, tenant="acme")
        scopes = {scope.user: holdings(store.scope(scope)) for scope in (ANN, TEAM, ERASED)}
    expected = {"scopes": scopes, "receipt": to_json(receipt), "token": token}
    (folder / "expected.json").write_text(json.dumps(expected, sort_keys=True) + "\n")
    with memvow.open(folder / "keyed.sqlite", key="a key kept elsewhere") as store:
        store.scope(ANN).forget(text=FORGOTTEN[0])


if __name__ == "__main__":
    main(Path(sys.argv[1]))
