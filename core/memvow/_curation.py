"""Correction and review, built on the provider's atomic batches and versions."""

from __future__ import annotations

from dataclasses import replace
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

from memvow_contracts import (
    ALL_STATUSES,
    Draft,
    InvalidInput,
    NotFound,
    Receipt,
    Record,
    Refused,
    Selector,
    VersionConflict,
)

from ._arguments import check_version
from ._evidence import is_quote, retire_messages
from ._forgetting import forget_as_given, matcher_for, plan_after, second_step
from ._matching.v1.sentences import lines_of
from ._policy import apply_policy
from ._records import new_id, notes, with_notes
from ._text import text_of
from ._writing import write

if TYPE_CHECKING:
    from ._memory import Memory


def find(memory: Memory, id: str) -> Record:
    """The record, whatever its status."""
    record = next(memory.records(Selector(ids=[id], statuses=ALL_STATUSES)), None)
    if record is None:
        raise NotFound("this scope has no record with that id")
    return record


def current(memory: Memory, id: str, expected_version: int | None) -> Record:
    check_version(expected_version)
    record = find(memory, id)
    if record.status == "superseded":
        raise VersionConflict(f"record {id} was superseded; `history` shows its successor")
    if expected_version not in (None, record.version):
        raise VersionConflict(f"record {id} is at version {record.version}; read it again")
    return record


def commit(memory: Memory, drafts: list[Draft]) -> Record:
    """Write all of the drafts or none, and return the last one's record."""
    record = write(memory, drafts, all_or_nothing=True, reviewed=True)[-1].record
    assert record is not None
    return record


def update(memory: Memory, id: str, expected_version: int | None, **changes: Any) -> Record:
    return commit(memory, [current(memory, id, expected_version).revised(**changes)])


def mark_stale(memory: Memory, id: str, expected_version: int | None) -> Record:
    record = current(memory, id, expected_version)
    if record.status == "held":
        raise InvalidInput("a held record would reach prompts if stale; approve or reject it")
    return commit(memory, [record.revised(status="stale")])


def supersession(memory: Memory, old: Record, new: Draft) -> list[Draft]:
    """The batch that retires `old`, marks what was drawn from it stale, and ends with `new`."""
    now = datetime.now(UTC)
    lineage, start = old.lineage or old.id, new.valid_from or now
    retired = old.revised(
        status="superseded",
        key=None,
        pinned=False,
        lineage=lineage,
        superseded_at=now,
        annotations=with_notes(
            old, ends=start.isoformat(), unapproved=old.status == "held" or None
        ),
    )
    doubted = [
        record.revised(status="stale")
        for record in memory.records()
        if old.id in record.derived_from and record.id != new.id
    ]
    successor = replace(new, lineage=lineage, valid_from=start, created_at=now)
    return [retired, *doubted, *retire_messages(memory, old), successor]


def correct(
    memory: Memory, id: str, draft: Draft, reject: bool, expected_version: int | None
) -> Record:
    check_version(expected_version)
    if not reject:
        return _supersede(memory, current(memory, id, expected_version), draft)
    old = find(memory, id)
    if matcher_for(memory, [(old.text, old.value)]).find(draft.text):
        raise InvalidInput("the new text holds the old value, which therefore cannot be rejected")
    corrected = _corrected_to(memory, old, draft.text) or _supersede(
        memory, current(memory, id, expected_version), draft
    )
    if corrected.status == "held":
        return corrected
    with second_step(f"the correction is stored as {corrected.id}"):
        receipt = forget_as_given(memory, Selector(ids=[id]))
    # Its metadata may have held the old value.
    return find(memory, corrected.id) if corrected.id in receipt.trimmed else corrected


def _corrected_to(memory: Memory, old: Record, text: str) -> Record | None:
    """The successor of `old` that has this text, as left by a call that was cut short."""
    if old.status != "superseded":
        return None
    successor = history(memory, old.id)[-1]
    stored = (text, memory.store._secrets.redact(text))
    return successor if successor.status != "superseded" and successor.text in stored else None


def _supersede(memory: Memory, old: Record, draft: Draft) -> Record:
    value = _with_text(old.value, old.text, draft.text)
    new = replace(
        draft,
        id=new_id(),
        path=old.path,
        key=old.key or notes(old).get("key"),
        value=None if value == old.value else value,
        metadata=old.metadata,
        annotations={name: each for name, each in old.annotations.items() if name != "memvow"},
        kind=old.kind,
        pinned=old.pinned,
        expires_at=old.expires_at,
    )
    # Judged as the edit of `old` that it is, so that a model's correction can be held.
    judged, refusal = apply_policy(memory, replace(new, id=old.id))
    if judged and memory.store._judge:
        ((judged, refusal),) = memory.store._judge.review(memory, [(judged, None)], audit=True)
    if judged is None:
        assert refusal is not None
        raise Refused(refusal)
    if judged.status == "held":
        if old.status == "held":
            sources = old.sources + judged.sources
            judged = old.revised(text=judged.text, value=judged.value, sources=sources)
        return commit(memory, [judged])
    replaced = _replaced(memory, old)
    if replaced:
        old = replace(old, lineage=replaced.lineage or replaced.id)
    drafts = supersession(memory, old, replace(judged, id=new.id))
    if replaced:
        drafts = supersession(memory, replaced, drafts[-1])[:-1] + drafts
    return commit(memory, drafts)


def history(memory: Memory, id: str) -> list[Record]:
    record = find(memory, id)
    if record.lineage is None:
        return [record]
    kin = memory.records(Selector(lineage=record.lineage, statuses=ALL_STATUSES))
    facts = (each for each in kin if not is_quote(each))
    return sorted(facts, key=lambda each: each.superseded_at or datetime.max.replace(tzinfo=UTC))


def approve(memory: Memory, id: str, expected_version: int | None) -> Record:
    record = current(memory, id, expected_version)
    if record.status != "held":
        return commit(memory, [record.revised(status="verified")])
    now = datetime.now(UTC).isoformat()
    approved = record.revised(
        status="verified",
        key=record.key or notes(record).get("key"),
        annotations=with_notes(record, key=None, replaces=None, approved_at=now),
    )
    replaced = _replaced(memory, record)
    return commit(memory, supersession(memory, replaced, approved) if replaced else [approved])


def reject(memory: Memory, id: str, expected_version: int | None, dry_run: bool) -> Receipt:
    record = current(memory, id, expected_version)
    added = _added(memory, record)
    if added is None:
        return forget_as_given(memory, Selector(ids=[id]), record.version, dry_run=dry_run)
    if not added.strip():
        return memory.delete(id, expected_version=record.version, dry_run=dry_run)
    if dry_run:
        return plan_after(memory, [replace(record, text=added, value=None)], Selector(ids=[id]))
    commit(memory, [record.revised(text=added, value=None)])
    with second_step("the proposal is cut down to its new sentences"):
        return forget_as_given(memory, Selector(ids=[id]))


def _added(memory: Memory, record: Record) -> str | None:
    """The sentences of a proposal that no approved record holds; None if that is all of it.

    The others must not be forgotten with it, or rejecting a proposal would remove approved text.
    """
    replaced = _replaced(memory, record)
    known = set(_wording(replaced).splitlines()) if replaced else set()
    text = "\n".join(line for line in _wording(record).splitlines() if line not in known)
    lines = list(lines_of(text))
    sentences = list({sentence for line in lines for sentence in line.sentences})
    matcher = matcher_for(memory, [(sentence, None) for sentence in sentences])
    verified = memory.records(Selector(everything=True, statuses=["verified"]))
    approved = [each for each in verified if each.id != record.id and each.kind != "message"]
    spared = {
        sentences[int(number)]
        for each in filter(None, (replaced, *approved))
        for number in matcher.find(_wording(each))
    }
    if replaced is None and not spared:
        return None
    rests = ("".join(each for each in line.sentences if each not in spared) for line in lines)
    return "\n".join(line.prefix + rest for line, rest in zip(lines, rests, strict=True) if rest)


def _wording(record: Record) -> str:
    return record.text or text_of(record.value)


def _replaced(memory: Memory, record: Record) -> Record | None:
    """The record that a held edit would replace."""
    if record.status != "held":
        return None
    proposal = notes(record)
    if "key" in proposal:
        return memory.get(key=proposal["key"], path=record.path)
    return memory.get(proposal["replaces"]) if "replaces" in proposal else None


def _with_text(value: Any, old: str, new: str) -> Any:
    """A host's JSON value with its text corrected, where the value holds that text."""
    if isinstance(value, dict):
        return {name: _with_text(member, old, new) for name, member in value.items()}
    if isinstance(value, list):
        return [_with_text(member, old, new) for member in value]
    return new if value == old else value
