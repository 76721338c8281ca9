"""Times contestants in turns, so that whatever else the machine does falls on all alike."""

from __future__ import annotations

import math
import random
import time
from collections.abc import Callable, Mapping
from statistics import median

Turn = Callable[[int], Callable[[], object]]
"""Given the round's number, prepares a call, untimed, and returns it."""


_FEWEST_SAMPLES = 5


def take_turns(
    turns: Mapping[str, Turn], rounds: int, *, streak: int = 1, patience: float = math.inf
) -> dict[str, float]:
    """Each contestant's median milliseconds.

    A turn lasts `streak` rounds, and their order is drawn. One that has used `patience` seconds
    sits the remaining rounds out.
    """
    times: dict[str, list[float]] = {name: [] for name in turns}
    order = random.Random(0)
    for first in range(0, rounds, streak):
        for name in order.sample(list(turns), len(turns)):
            taken = times[name]
            for round in range(first, min(rounds, first + streak)):
                if len(taken) >= _FEWEST_SAMPLES and sum(taken) > patience:
                    break
                call = turns[name](round)
                started = time.perf_counter()
                call()
                taken.append(time.perf_counter() - started)
    return {name: 1000 * median(taken) for name, taken in times.items()}
