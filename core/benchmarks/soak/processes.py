"""Forked workers, which cost no imports, and the error that every soak raises."""

from __future__ import annotations

import multiprocessing
import traceback
from collections.abc import Callable
from typing import Any, Self

fork = multiprocessing.get_context("fork")
PATIENCE = 240
"""The seconds after which a silent worker counts as hung."""


class Broken(AssertionError):
    """The store broke a promise."""


def require(holds: object, promise: str) -> None:
    if not holds:
        raise Broken(promise)


class Worker:
    """Calls `work(*arguments)` in a child process, which is killed on leaving the context."""

    def __init__(self, work: Callable[..., Any], *arguments: Any) -> None:
        self._results, sender = fork.Pipe(duplex=False)

        def report() -> None:
            try:
                sender.send((True, work(*arguments)))
            except BaseException:
                sender.send((False, traceback.format_exc()))

        self._process = fork.Process(target=report, daemon=True)
        self._process.start()
        sender.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *details: object) -> None:
        self.kill()
        self._results.close()

    @property
    def finished(self) -> bool:
        return self._results.poll()

    def result(self) -> Any:
        require(self._results.poll(PATIENCE), "a worker hung")
        succeeded, result = self._results.recv()
        require(succeeded, f"a worker failed:\n{result}")
        self._process.join()
        return result

    def kill(self) -> None:
        self._process.kill()
        self._process.join()


def together(count: int, work: Callable[[int], Any]) -> list[Any]:
    """The results of `work(number)` in `count` processes that all start at one moment."""
    start = fork.Barrier(count)

    def on_cue(number: int) -> Any:
        start.wait(PATIENCE)
        return work(number)

    workers = [Worker(on_cue, number) for number in range(count)]
    try:
        return [worker.result() for worker in workers]
    finally:
        for worker in workers:
            worker.__exit__()
