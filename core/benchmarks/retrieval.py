"""Measures retrieval recall on conversations in the format of LoCoMo (Maharana et al., 2024).

    python core/benchmarks/retrieval.py PATH [--only words,embedder,reranker]

Each conversation is a scope, each turn a record ("speaker: text"), and each sitting a source. The
questions are those of categories 1 to 4 that name a turn as evidence. Recall at k is the share of
a question's evidence among the first k hits, averaged over questions. No answer is judged.
"""

from __future__ import annotations

import argparse
import json
import tempfile
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from statistics import fmean
from typing import Any

import memvow
from memvow.embedders import LocalEmbedder, LocalReranker

CUTS = (5, 10, 20)
CONFIGURATIONS = {
    "words": "No model",
    "unsourced": "No model, and no sources given",
    "dated": "No model, with each sitting's date as `observed_at`",
    "embedder": "`LocalEmbedder()`",
    "reranker": "`LocalEmbedder()` and `LocalReranker()`",
}


def drafts(conversation: dict[str, Any], configuration: str) -> Iterator[memvow.Draft]:
    for sitting, turns in conversation.items():
        if not isinstance(turns, list):
            continue
        fields: dict[str, Any] = {} if configuration == "unsourced" else {"sources": (sitting,)}
        if configuration == "dated":
            when = conversation[f"{sitting}_date_time"]
            fields["observed_at"] = datetime.strptime(when, "%I:%M %p on %d %B, %Y").replace(
                tzinfo=UTC
            )
        for turn in turns:
            yield memvow.Draft(f"{turn['speaker']}: {turn['text']}", key=turn["dia_id"], **fields)


def recalls(
    samples: list[dict[str, Any]], configuration: str, every: int, **options: Any
) -> list[list[float]]:
    """For each question, its recall at each of `CUTS`."""
    found = []
    with tempfile.TemporaryDirectory() as folder, memvow.open(f"{folder}/m.db", **options) as store:
        for number, sample in enumerate(samples):
            memory = store.scope(tenant="benchmark", user=str(number))
            turns = list(drafts(sample["conversation"], configuration))
            memory.remember_many(turns, all_or_nothing=True)
            known = {turn.key for turn in turns}
            for question in sample["qa"][::every]:
                evidence = known.intersection(question["evidence"])
                if question["category"] > 4 or not evidence:
                    continue
                keys = [hit.record.key for hit in memory.recall(question["question"], max(CUTS))]
                found.append([len(evidence.intersection(keys[:k])) / len(evidence) for k in CUTS])
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure retrieval recall.")
    parser.add_argument("path", type=Path, help="a JSON list of conversations")
    parser.add_argument("--only", default=",".join(CONFIGURATIONS), help="default: %(default)s")
    parser.add_argument("--every", type=int, default=1, help="ask only every Nth question")
    arguments = parser.parse_args()
    chosen = arguments.only.split(",")
    if not set(chosen) <= set(CONFIGURATIONS):
        parser.error(f"--only takes some of {', '.join(CONFIGURATIONS)}")
    samples = json.loads(arguments.path.read_bytes())
    print("| Configuration | Questions |", " | ".join(f"Recall@{k}" for k in CUTS), "|")
    print("|---" * (2 + len(CUTS)) + "|")
    for name in chosen:
        options: dict[str, Any] = {}
        if name in ("embedder", "reranker"):
            options["embedder"] = LocalEmbedder()
        if name == "reranker":
            options["reranker"] = LocalReranker()
        found = recalls(samples, name, arguments.every, **options)
        means = " | ".join(f"{100 * fmean(cut):.1f}" for cut in zip(*found, strict=True))
        print(f"| {CONFIGURATIONS[name]} | {len(found)} | {means} |", flush=True)


if __name__ == "__main__":
    main()
