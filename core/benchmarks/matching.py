"""How often a write is refused after a value is forgotten, by class of restatement.

    python core/benchmarks/matching.py PAIRS_PATH [--judge]

Each line of PAIRS_PATH is a JSON object: `class`, `rejected` (the text to forget), `write` (the
text written next) and `block` (whether that write should be refused).
"""

import argparse
import json
import tempfile
from collections import Counter
from pathlib import Path

import memvow
from memvow.judges import EntailmentJudge


def is_refused(memory: memvow.Memory, forgotten: str, written: str) -> bool:
    memory.forget(text=forgotten)
    try:
        memory.remember(written)
    except memvow.Refused:
        return True
    return False


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("pairs", type=Path, metavar="PAIRS_PATH")
    parser.add_argument("--judge", action="store_true", help="add the entailment model")
    parser.add_argument("--mistakes", action="store_true", help="list each pair that went wrong")
    options = parser.parse_args()
    lines = options.pairs.read_text(encoding="utf-8").split("\n")
    pairs = [json.loads(line) for line in lines if line.strip()]
    judge = EntailmentJudge() if options.judge else None

    refused: Counter[tuple[bool, str]] = Counter()
    totals = Counter((pair["block"], pair["class"]) for pair in pairs)
    with (
        tempfile.TemporaryDirectory() as folder,
        memvow.open(Path(folder, "memory.db"), judge=judge) as store,
    ):
        for number, pair in enumerate(pairs):
            memory = store.scope(tenant="benchmark", user=str(number))
            blocked = is_refused(memory, pair["rejected"], pair["write"])
            refused[pair["block"], pair["class"]] += blocked
            if options.mistakes and blocked != pair["block"]:
                print("wrongly blocked:" if blocked else "missed:", json.dumps(pair))

    harmless = [group for group in totals if not group[0]]
    wrongly = f"{sum(refused[one] for one in harmless)}/{sum(totals[one] for one in harmless)}"
    print(f"{'class':<16}{'caught':>8}{'wrongly blocked':>18}")
    for group, total in totals.items():
        should_block, name = group
        share = f"{refused[group]}/{total}"
        print(f"{name:<16}{share:>8}{wrongly:>18}" if should_block else f"{name:<24}{share:>18}")


if __name__ == "__main__":
    main()
