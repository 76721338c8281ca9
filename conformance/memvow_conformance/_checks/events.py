from __future__ import annotations

from contextlib import suppress
from functools import partial
from itertools import pairwise

from memvow_contracts import Draft, Refused, Selector, to_json

from .._probe import Probe, together
from .._rule import brief, expect, same
from .._view import View, by_id
from ._registry import CELLO, KIWI, MANY, OSLO, TRAM, notes, rule, traces


@rule("EVENT-1", "Append the event in the transaction of the change, with a counter per scope.")
def changes_are_logged(t: Probe) -> None:
    """Every change and refusal is logged, in an unbroken sequence."""
    ann, last = t.ann, 0

    def expect_logged(did: str, type: str, **ids: list[str]) -> None:
        nonlocal last
        events = ann.events(after=last)
        same({event.type for event in events}, {type}, f"{did}, then read the new events' types")
        numbers = [event.sequence for event in events]
        same(numbers, list(range(last + 1, last + 1 + len(events))), f"{did}, and read sequences")
        for name, wanted in ids.items():
            logged = sorted(id for event in events for id in getattr(event, name))
            same(logged, sorted(wanted), f"{did}, then read the new events' {name}")
        last = numbers[-1]

    kiwi, oslo, keyed = ann.put_all(KIWI, OSLO, Draft(CELLO, key="k"))
    expect_logged("wrote three records", "write", written=[kiwi.id, oslo.id, keyed.id])
    ann.put(TRAM, key="k")
    expect_logged("updated a record", "write", written=[keyed.id])
    ann.delete(by_id(oslo))
    expect_logged("deleted a record", "delete", removed=[oslo.id])
    tombstone = ann.ban(by_id(kiwi))
    expect_logged("forgot a record", "forget", removed=[kiwi.id], tombstones=[tombstone])
    outcomes = ann.write(KIWI, Draft(KIWI, key="again"))
    expect_logged("wrote a forgotten value twice in a batch", "refuse", tombstones=[tombstone])
    carried = [outcome.refusal and outcome.refusal.sequence for outcome in outcomes]
    same(carried, [last] * 2, "compared each refusal's sequence with that of its event")
    with suppress(Refused):
        ann.write(CELLO, KIWI, all_or_nothing=True)
    expect_logged("wrote it again, all or nothing", "refuse", tombstones=[tombstone], written=[])
    ann.write(Draft(TRAM, key="k"), Draft(CELLO, key="k", expected_version=9))
    ann.delete(by_id(oslo))
    ann.forget(by_id(oslo))
    ann.search("tram")
    same(ann.events(after=last), [], "made calls that changed nothing, then read the new events")
    same([e.sequence for e in ann.events(after=1, limit=2)], [2, 3], "read with after=1, limit=2")
    t.reopen()
    ann.allow(tombstone)
    expect_logged("reopened and lifted a tombstone", "allow", tombstones=[tombstone])
    ann.erase()
    expect_logged("erased the scope", "erase")

    def write(view: View, word: str) -> list[str]:
        return [view.attempt(text).id or "" for text in notes(55, word)]

    red, blue = together(partial(write, ann, "red"), partial(write, ann.through(1), "blue"))
    expect_logged("wrote from two clients at once", "write", written=red + blue)
    many = [outcome.id or "" for outcome in ann.write(*notes(MANY))]
    expect_logged(f"wrote {MANY:,} records at once", "write", written=many)


@rule("EVENT-2", "Log ids and counts only, and do not make ids out of content.")
def logs_hold_no_content(t: Probe) -> None:
    """Events and receipts hold no content."""
    ann = t.ann
    draft = Draft(
        "hush text",
        path=("hush path",),
        key="hush key",
        value="hush value",
        metadata={"hush name": "hush metadata"},
        annotations={"host": "hush annotation"},
        sources=("hush source",),
    )
    receipts = [ann.delete(by_id(*ann.put_all(draft)))]
    ann.put_all(draft)
    receipts += [ann.forget(Selector(path=draft.path)), ann.forget("hush unsaid")]
    receipts.append(ann.forget(Selector(source="hush source")))
    ann.write(draft)
    events = ann.events()
    expect(len(events) >= 6, "made seven changes and refusals, then read the log", f"{events}")
    receipts.append(ann.erase())
    for each in (*events, *ann.events(), *receipts):
        held = traces(("hush", "hush text", "hush unsaid"), each)
        expect(not held, "looked for content in the log and receipts", brief(to_json(each)))


@rule("EVENT-3", "Build each event with Event.after, and store its time to the microsecond.")
def the_log_is_chained(t: Probe) -> None:
    """Events are hash-chained and never change, and receipts carry theirs."""
    ann = t.ann
    records = ann.put_all(KIWI, OSLO)
    t.bob.put_all(Draft(KIWI, sources=("a",)), Draft(OSLO, sources=("a", "b")))
    early = ann.events()
    receipts = [ann.delete(by_id(records[0])), ann.through(1).forget(by_id(records[1]))]
    ann.write(OSLO, CELLO)
    ann.allow(receipts[1].tombstones[0], "Zo\u00eb asked")
    for view, how in ann.everywhere():
        events = view.events()
        expect(len(events) >= 5, f"made five changes, then read the log {how}", f"{events}")
        same(events[: len(early)], early, f"read the first events again {how}")
        same([e.hash for e in events], [e.digest() for e in events], "recomputed the hashes")
        links = ["", *(earlier.hash for earlier, _ in pairwise(events))]
        same([e.previous for e in events], links, f"followed the chain {how}")
        for receipt in receipts:
            logged = [e for e in events if e.type == receipt.action]
            same([receipt.event], logged, f"compared a {receipt.action}'s receipt with the log")
    receipts += [t.bob.forget(Selector(source="a")), ann.erase()]
    for receipt in receipts:
        event = receipt.event
        same(
            event and (event.removed, event.written, event.tombstones, dict(event.counts)),
            (receipt.removed, receipt.trimmed, receipt.tombstones, dict(receipt.counts)),
            f"compared the ids and counts of a {receipt.action}'s event with its receipt's",
        )
    erased = receipts[-1].event
    same([erased], ann.events()[-1:], "compared an erase's receipt with the log")
    same(
        erased and (erased.previous, erased.hash),
        erased and (events[-1].hash, erased.digest()),
        "followed the chain across an erasure",
    )
