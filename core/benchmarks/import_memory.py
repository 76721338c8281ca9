"""Peak memory of `memvow import` for ROWS rows, beside that for a tenth as many.

python core/benchmarks/import_memory.py 1000000 [--format csv|jsonl|mem0] [--users 100]
"""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path


def write_source(path: Path, format: str, rows: int, users: int) -> None:
    with path.open("w", encoding="utf-8") as file:
        file.write({"csv": "user,text\n", "jsonl": "", "mem0": '{"results": ['}[format])
        for number in range(rows):
            user, text = f"user{number % users}", f"Order {number} went to depot {number % 977}"
            if format == "csv":
                file.write(f"{user},{text}\n")
            elif format == "jsonl":
                file.write(json.dumps({"user": user, "text": text}) + "\n")
            else:
                row = {"id": f"m{number}", "user_id": user, "memory": text}
                file.write("," * bool(number) + json.dumps(row))
        file.write("]}" if format == "mem0" else "")


def measure(format: str, rows: int, users: int) -> float:
    """Run one import in a process of its own, print its cost, and return its peak in MiB."""
    with tempfile.TemporaryDirectory() as folder:
        source, store = Path(folder, "source"), Path(folder, "memory.db")
        write_source(source, format, rows, users)
        command = ["import", format, source, "--store", store, "--tenant", "acme", "--json"]
        start = time.perf_counter()
        with subprocess.Popen(
            [sys.executable, "-m", "memvow_adapters.cli", *map(str, command)],
            stdout=subprocess.PIPE,
        ) as process:
            assert process.stdout is not None
            output = process.stdout.read()
            _, status, usage = os.wait4(process.pid, 0)
    if status or json.loads(output)["imported"] != rows:
        raise SystemExit(f"the import of {rows:,} rows failed: {output.decode()}")
    peak = usage.ru_maxrss / (1 << 20 if sys.platform == "darwin" else 1 << 10)
    print(
        f"{rows:>10,} rows: peak {peak:.0f} MiB, {usage.ru_utime + usage.ru_stime:.1f} s of CPU, "
        f"{time.perf_counter() - start:.1f} s in all",
        flush=True,
    )
    return peak


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", type=int)
    parser.add_argument("--format", choices=("csv", "jsonl", "mem0"), default="csv")
    parser.add_argument("--users", type=int, default=100)
    arguments = parser.parse_args()
    small, large = (
        measure(arguments.format, rows, arguments.users)
        for rows in (arguments.rows // 10, arguments.rows)
    )
    print(f"Ten times the rows took {large / small:.2f} times the memory.")


if __name__ == "__main__":
    main()
