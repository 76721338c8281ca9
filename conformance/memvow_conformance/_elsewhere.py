"""A client in another process, which shares no memory with the suite."""

from __future__ import annotations

import json
import subprocess
import sys
from pathlib import Path

from memvow_contracts import EVERYTHING, Draft, Scope

from ._probe import Probe
from ._rule import OutOfReach
from ._target import one_line, resolve

_ANSWER = "memvow-conformance answer: "
_START = (
    "import json, sys; request = json.load(sys.stdin); sys.path[:] = request.pop('path');"
    f"from {__name__} import answer; answer(**request)"
)
_STARTUP_ALLOWANCE = 5


def write_in_another_process(
    t: Probe, scope: Scope, texts: list[str]
) -> tuple[list[str], list[str]]:
    """The texts that the other process read first, and the statuses of its writes."""
    source = t.target.source
    if callable(source):
        source = f"{source.__module__}:{getattr(source, '__qualname__', '<unnamed>')}"
        if "<" in source or source.startswith("__main__:"):
            raise OutOfReach("another process cannot import the factory")
    request = {
        "path": sys.path,
        "source": source,
        "token": t.target.token,
        "folder": str(t.folder),
        "scope": [scope.tenant, scope.user],
        "texts": texts,
    }
    child = subprocess.run(
        [sys.executable, "-c", _START],
        input=json.dumps(request),
        capture_output=True,
        text=True,
        errors="replace",
        timeout=max(60, t.watch.timeout * _STARTUP_ALLOWANCE),
    )
    if _ANSWER not in child.stdout:
        raise RuntimeError(f"the other process failed: {child.stderr.strip()[-300:]}")
    reply = json.loads(child.stdout.partition(_ANSWER)[2].splitlines()[0])
    if "unopened" in reply:
        raise OutOfReach(f"another process cannot open the store ({reply['unopened']})")
    return reply["read"], reply["statuses"]


def answer(
    source: str | None, token: str | None, folder: str, scope: list[str], texts: list[str]
) -> None:
    try:
        provider = resolve(source, token).factory(Path(folder))
    except Exception as error:
        print(_ANSWER + json.dumps({"unopened": one_line(error)}))
        return
    try:
        read = [record.text for record in provider.read(Scope(*scope), EVERYTHING).items]
        outcomes = provider.write(Scope(*scope), [Draft(text) for text in texts])
        print(_ANSWER + json.dumps({"read": read, "statuses": [o.status for o in outcomes]}))
    finally:
        provider.close()
