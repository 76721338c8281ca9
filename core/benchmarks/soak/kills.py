"""Kills a writer with SIGKILL at random moments, and checks the store after each kill."""

from __future__ import annotations

import itertools
import random
import time
from collections import Counter
from typing import Any

import memvow

from .processes import PATIENCE, Worker, fork, require
from .workload import check_file, holds_exactly, take_step, was_replayed

KILLS_PER_SCOPE = 5


def _write(url: str, scope: memvow.Scope, acknowledged: Any, in_doubt_landed: bool) -> None:
    memory, first = memvow.open(url).scope(scope), acknowledged.value
    for step in itertools.count(first):
        replayed = was_replayed(take_step(memory, 0, step))
        require(replayed == (step == first and in_doubt_landed), "a step was wrongly replayed")
        acknowledged.value = step + 1


def _await_step(writer: Worker, acknowledged: Any) -> float:
    """The seconds until the writer's next acknowledgement."""
    before, start = acknowledged.value, time.monotonic()
    while acknowledged.value == before:
        if writer.finished:
            writer.result()
        require(time.monotonic() < start + PATIENCE, "the writer hung")
        time.sleep(0.001)
    return time.monotonic() - start


def run(url: str, count: int, seed: int = 0) -> dict[str, int]:
    chance, counts = random.Random(seed), Counter[str]()
    applied: dict[memvow.Scope, int] = {}
    opening = 0.0
    # What the first steps load is then inherited, and the kills fall in the store's own work.
    with memvow.open(url) as store:
        for step in range(4):
            take_step(store.scope(tenant="soak", user="warm-up"), 0, step)
    for kill in range(count):
        scope = memvow.Scope("soak", f"user{kill // KILLS_PER_SCOPE}")
        if scope not in applied:
            acknowledged, landed = fork.RawValue("q", 0), False
        before = acknowledged.value
        with Worker(_write, url, scope, acknowledged, landed) as writer:
            if kill % 10 == 9:  # while it opens the store, or takes its first step
                time.sleep(chance.uniform(0, opening))
            else:
                opening = _await_step(writer, acknowledged)
                # Scaled to the machine's pace, so that a kill may fall anywhere in a step.
                time.sleep(chance.uniform(0, 2 * _await_step(writer, acknowledged)))
            if writer.finished:
                writer.result()
        with memvow.open(url) as store:
            memory, steps = store.scope(scope), acknowledged.value
            # This takes the scope's lock, and so waits for a commit that the server still has.
            memory.delete("no-such-id")
            landed = not holds_exactly(memory, {0: steps})
            require(
                not landed or holds_exactly(memory, {0: steps + 1}),
                f"after kill {kill + 1}, the memory is not that of {steps} steps, or of one more",
            )
        applied[scope] = steps + landed
        counts.update(kills=1, acknowledged=steps - before, committed_unacknowledged=int(landed))
    with memvow.open(url) as store:
        for scope, steps in applied.items():
            require(holds_exactly(store.scope(scope), {0: steps}), "a later kill harmed a scope")
    check_file(url)
    return dict(counts)
