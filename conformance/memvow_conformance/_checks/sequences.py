"""Random calls, made both to the provider and to a model that is simple enough to trust."""

from __future__ import annotations

from dataclasses import dataclass, field
from random import Random

from memvow_contracts import Draft, Selector

from .._probe import Probe
from .._rule import Violation, same
from .._view import HIDDEN_TOO, View
from ._registry import CANOE, CELLO, CHESS, KIWI, OSLO, TRAM, TULIP, rule

_WORDS = {
    KIWI: "kiwi",
    OSLO: "oslo",
    CELLO: "cello",
    TRAM: "tram",
    CHESS: "chess",
    TULIP: "tulips",
    CANOE: "canoe",
}
_PATHS = ((), ("a",), ("a", "b"), ("ab",))
_STEPS = 250


@dataclass
class _Row:
    id: str
    text: str
    path: tuple[str, ...]
    key: str | None
    version: int = 1


@dataclass
class _Model:
    """One scope. Each step makes a call, checks its result, and follows it in the model."""

    random: Random
    rows: list[_Row] = field(default_factory=list)
    tombstones: dict[str, str] = field(default_factory=dict)
    """Tombstone ids, by value in lower case."""

    def write(self, view: View) -> None:
        drafts = [self._draft() for _ in range(self.random.randint(1, 3))]
        for draft, outcome in zip(drafts, view.write(*drafts), strict=True):
            same(outcome.status, self._apply(draft, outcome.id or ""), f"wrote {draft.text!r}")

    def delete(self, view: View) -> None:
        selector, rows = self._selection()
        self._remove(rows, view.delete(selector).removed, "deleted")

    def forget(self, view: View) -> None:
        text = self._text()
        selector, rows = self._selection()
        by_text = self.random.random() < 0.5
        values = {text.lower()} if by_text else {row.text.lower() for row in rows}
        receipt = view.forget(text if by_text else selector)
        same(len(receipt.tombstones), len(values), "forgot, and counted the receipt's tombstones")
        self._remove([r for r in self.rows if r.text.lower() in values], receipt.removed, "forgot")
        for value in sorted(values - self.tombstones.keys()):
            refusal = view.expect_refused(value, f"wrote the forgotten {value!r}")
            self.tombstones[value] = "".join(refusal.tombstones)

    def allow(self, view: View) -> None:
        if self.tombstones:
            view.allow(self.tombstones.pop(self.random.choice(sorted(self.tombstones))))

    def erase(self, view: View) -> None:
        self._remove(self.rows, view.erase().removed, "erased")
        self.tombstones.clear()

    def compare(self, view: View) -> None:
        rows = [_Row(r.id, r.text, r.path, r.key, r.version) for r in view.read(HIDDEN_TOO)]
        same(rows, self.rows, "read the scope")
        same(sorted(view.tombstone_ids()), sorted(self.tombstones.values()), "listed tombstones")
        word = self.random.choice(list(_WORDS.values()))
        found = {hit.record.id: hit.record.text for hit in view.search(word, k=100)}
        live = {row.id: row.text for row in self.rows}
        same(dict(found.items() - live.items()), {}, f"searched for {word}; noted stale hits")
        missed = [text for id, text in live.items() if word in text.lower() and id not in found]
        same(missed, [], f"searched for {word}, and noted what was missed")

    def _text(self) -> str:
        text = self.random.choice(list(_WORDS))
        return text.upper() if self.random.random() < 0.2 else text

    def _draft(self) -> Draft:
        text, path, style = self._text(), self.random.choice(_PATHS), self.random.random()
        if style < 0.4 or text.lower() in self.tombstones:
            return Draft(text, path=path, key=self.random.choice([None, "k"]))
        if style < 0.7 or not self.rows:
            version = self.random.choice([None, 0, 1, 2])
            return Draft(text, path=path, key=self.random.choice("kl"), expected_version=version)
        row = self.random.choice(self.rows)
        return Draft(text, id=row.id, path=row.path, key=row.key)

    def _apply(self, draft: Draft, new_id: str) -> str:
        if draft.text.lower() in self.tombstones:
            return "refused"
        if draft.id:
            rows = [row for row in self.rows if row.id == draft.id]
        else:
            rows = [row for row in self.rows if (row.path, row.key) == (draft.path, draft.key)]
            rows = [row for row in rows if draft.key or row.text == draft.text]
        if draft.expected_version not in (None, rows[0].version if rows else 0):
            return "conflict"
        if not rows:
            self.rows.append(_Row(new_id, draft.text, draft.path, draft.key))
            return "created"
        if rows[0].text == draft.text:
            return "unchanged"
        rows[0].text = draft.text
        rows[0].version += 1
        return "updated"

    def _selection(self) -> tuple[Selector, list[_Row]]:
        if self.rows and self.random.random() < 0.7:
            row = self.random.choice(self.rows)
            return Selector(ids=[row.id]), [row]
        path = self.random.choice(_PATHS[1:])
        return Selector(path=path), [row for row in self.rows if row.path[: len(path)] == path]

    def _remove(self, rows: list[_Row], removed: tuple[str, ...], did: str) -> None:
        same(sorted(removed), sorted(row.id for row in rows), f"{did}, and read the receipt")
        self.rows = [row for row in self.rows if row not in rows]


@rule("MODEL-1", "Run again with the same --seed. Suspect a cache or an index that fell behind.")
def sequences_follow_the_model(t: Probe) -> None:
    """Random sequences of calls agree with a simple model."""
    random = Random(t.seed)
    scopes = [(view, _Model(random)) for view in (t.ann, *t.strangers)]
    weights = {"write": 50, "delete": 14, "forget": 14, "allow": 18, "erase": 2, "reopen": 2}
    for step, action in enumerate(random.choices(list(weights), list(weights.values()), k=_STEPS)):
        view, model = random.choice(scopes)
        try:
            if action == "reopen":
                t.reopen()
            else:
                getattr(model, action)(view.through(random.randrange(2)))
            model.compare(view.through(random.randrange(2)))
        except Violation as error:
            did = f"at step {step + 1} ({action}) of seed {t.seed}, {error.did}"
            raise Violation(did, error.saw) from None
    for view, model in scopes:
        model.compare(view)
