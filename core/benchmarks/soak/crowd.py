"""Has eight processes open one new store at once, and run async tasks on a single scope."""

from __future__ import annotations

import asyncio
import random

import memvow

from .processes import require, together
from .workload import check_file, expected, holds_exactly, take_step

PROCESSES = 8
SCOPE = memvow.Scope("soak", "everyone")


def run(url: str, count: int, seed: int = 0) -> dict[str, int]:
    chance = random.Random(seed)
    steps = {writer: chance.choice([1, 1, 1, 4]) for writer in range(count)}

    async def task(memory: memvow.Memory, writer: int) -> None:
        for step in range(steps[writer]):
            await take_step(memory.aio, writer, step)
        parcels = [f"w{writer}s0i{item}" for item in range(3)]
        hits = await memory.aio.recall(" ".join(parcels))
        live = {text for text in expected(writer, steps[writer]) if text.split()[1] in parcels}
        require({hit.record.text for hit in hits} == live, "a task did not see its own changes")

    async def tasks(process: int) -> None:
        with memvow.open(url) as store:
            writers = range(process, count, PROCESSES)
            await asyncio.gather(*(task(store.scope(SCOPE), writer) for writer in writers))

    together(PROCESSES, lambda process: asyncio.run(tasks(process)))
    with memvow.open(url) as store:
        require(holds_exactly(store.scope(SCOPE), steps), "a step was lost, split or repeated")
    check_file(url)
    return {"processes": PROCESSES, "tasks": count, "acknowledged": sum(steps.values())}
