"""Measures a real server process under load: throughput, latency and errors.

    python core/benchmarks/server_load.py [--clients 64] [--seconds 60] [--store URL]

Each client is a thread with its own connection, token and user, and sends its next request as
soon as the last is answered. Retries are off, so that every failure counts.
"""

from __future__ import annotations

import argparse
import contextlib
import json
import multiprocessing
import os
import platform
import random
import secrets
import statistics
import sys
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from multiprocessing.connection import Connection
from pathlib import Path

import memvow
from memvow_adapters.http.server import serve
from memvow_adapters.http.tokens import Tokens

MIX = {"recall": 70, "get": 10, "remember": 19, "forget": 1}
WORDS = [f"word{number}" for number in range(500)]


@dataclass
class Tally:
    latencies: defaultdict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    errors: Counter[str] = field(default_factory=Counter)


def sentence(chance: random.Random, words: int = 12) -> str:
    return " ".join(chance.sample(WORDS, words))


def run_server(address: str, pipe: Connection) -> None:
    with memvow.open(address) as store:
        serve(store, port=0, on_ready=pipe.send)


@contextlib.contextmanager
def server(address: str) -> Iterator[str]:
    context = multiprocessing.get_context("spawn")
    receiver, sender = context.Pipe(duplex=False)
    process = context.Process(target=run_server, args=(address, sender))
    process.start()
    sender.close()
    try:
        yield receiver.recv()
    finally:
        process.terminate()
        process.join()


def run_client(memory: memvow.Memory, ids: list[str], deadline: float) -> Tally:
    """Keeps `ids` equal to what the server has acknowledged."""
    chance, tally = random.Random(f"load {memory.scope.user}"), Tally()
    while (start := time.perf_counter()) < deadline:
        (verb,) = chance.choices(list(MIX), list(MIX.values())) if ids else ("remember",)
        try:
            if verb == "recall":
                memory.recall(sentence(chance, 3), k=5)
            elif verb == "get":
                memory.get(chance.choice(ids))
            elif verb == "remember":
                ids.append(memory.remember(sentence(chance)).id)
            else:
                memory.forget(ids[0])
                del ids[0]
        except memvow.MemvowError as error:
            tally.errors[type(error).__name__] += 1
        else:
            tally.latencies[verb].append(time.perf_counter() - start)
    return tally


def summary(latencies: list[float]) -> dict[str, float]:
    cuts = statistics.quantiles(latencies, n=100, method="inclusive")
    return {
        "calls": len(latencies),
        "p50_ms": round(cuts[49] * 1000, 1),
        "p99_ms": round(cuts[98] * 1000, 1),
    }


def measure(address: str, clients: int, seconds: float, records: int) -> dict[str, object]:
    tenant = f"load-{secrets.token_hex(4)}"
    with contextlib.ExitStack() as stack:
        store = stack.enter_context(memvow.open(address))
        url, tokens, chance = stack.enter_context(server(address)), Tokens(store), random.Random(0)
        users: list[tuple[memvow.Memory, list[str]]] = []
        for number in range(clients):
            local = store.scope(tenant=tenant, user=f"user{number}")
            stack.callback(local.erase)
            outcomes = local.remember_many([sentence(chance) for _ in range(records)])
            token = tokens.create(tenant=tenant, user=local.scope.user)
            stack.callback(tokens.revoke, token)
            remote = stack.enter_context(memvow.open(url, token=token, retries=0))
            users.append((remote.scope(local.scope), [each.id for each in outcomes if each.id]))

        start = time.perf_counter()
        with ThreadPoolExecutor(clients) as pool:
            runs = [pool.submit(run_client, memory, ids, start + seconds) for memory, ids in users]
        tallies = [run.result() for run in runs]
        elapsed = time.perf_counter() - start
        astray = sum(
            len(set(ids) ^ {record.id for record in store.scope(memory.scope).records()})
            for memory, ids in users
        )

    by_verb = {verb: [t for each in tallies for t in each.latencies[verb]] for verb in MIX}
    latencies = [latency for each in by_verb.values() for latency in each]
    return {
        "machine": f"{os.cpu_count()} cores, {platform.system()}, {platform.python_version()}",
        "clients": clients,
        "seconds": round(elapsed, 1),
        "calls_per_second": round(len(latencies) / elapsed, 1),
        **(summary(latencies) if len(latencies) > 1 else {}),
        "errors": dict(sum((tally.errors for tally in tallies), Counter[str]())),
        "records_lost_or_back": astray,
        "by_verb": {verb: summary(each) for verb, each in by_verb.items() if len(each) > 1},
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--clients", type=int, default=64)
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--records", type=int, default=100, help="for each user, at the start")
    parser.add_argument("--store", help="a database URL (default: SQLite in a temporary folder)")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        address = options.store or str(Path(folder, "memory.db"))
        report = measure(address, options.clients, options.seconds, options.records)
    print(json.dumps(report, indent=2))
    return 1 if report["errors"] or report["records_lost_or_back"] else 0


if __name__ == "__main__":
    sys.exit(main())
