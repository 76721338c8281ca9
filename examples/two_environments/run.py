"""Two frameworks, each in a Python environment of its own, share one memory through a server."""

import argparse
import os
import queue
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

import memvow
from memvow_adapters.http.server import serve
from memvow_adapters.http.tokens import Tokens

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--langgraph", default=sys.executable, metavar="PYTHON")
parser.add_argument("--pydantic-ai", default=sys.executable, metavar="PYTHON")
pythons = parser.parse_args()

with tempfile.TemporaryDirectory() as folder, memvow.open(Path(folder, "memory.db")) as store:
    # In a deployment, these are `memvow serve` and `memvow tokens create`.
    urls: queue.Queue[str] = queue.Queue()
    threading.Thread(target=lambda: serve(store, port=0, on_ready=urls.put), daemon=True).start()
    environment = {
        **os.environ,
        "MEMVOW_STORE": urls.get(timeout=60),
        "MEMVOW_TOKEN": Tokens(store).create(tenant="acme", user="ann"),
    }

    for python, script, *arguments in [
        (pythons.langgraph, "with_langgraph.py", "I am allergic to kiwi"),
        (pythons.pydantic_ai, "with_pydantic_ai.py"),
        (pythons.langgraph, "with_langgraph.py", "i am ALLERGIC to kiwi!"),
    ]:
        command = [python, Path(__file__).with_name(script), *arguments]
        subprocess.run(command, env=environment, check=True)
