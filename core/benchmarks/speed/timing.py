"""Times contestants in turns, so that whatever else the machine does falls on all alike."""

from __future__ import annotations

import random
import time
from collections.abc import Callable, Mapping
from statistics import median

Turn = Callable[[int], Callable[[], object]]
"""Given the round's number, prepares a call, untimed, and returns it."""


def take_turns(turns: Mapping[str, Turn], rounds: int, *, streak: int = 1) -> dict[str, float]:
    """Each contestant's median milliseconds. A turn lasts `streak` rounds; the order is drawn."""
    times: dict[str, list[float]] = {name: [] for name in turns}
    order = random.Random(0)
    for first in range(0, rounds, streak):
        for name in order.sample(list(turns), len(turns)):
            for round in range(first, min(rounds, first + streak)):
                call = turns[name](round)
                started = time.perf_counter()
                call()
                times[name].append(time.perf_counter() - started)
    return {name: 1000 * median(taken) for name, taken in times.items()}
