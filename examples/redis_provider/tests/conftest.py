import os
import shutil
import socket
import subprocess
import time
from contextlib import ExitStack, contextmanager
from types import SimpleNamespace

import pytest
import redis


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def running(folder, *options):
    """A Redis server on loopback, with a client to administer it."""
    if not shutil.which("redis-server"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("install redis-server")
    log = folder / "log"
    # Another process may take the port before the server does.
    for _ in range(5):
        port = free_port()
        command = ["redis-server", "--bind", "127.0.0.1", "--port", str(port), "--save", ""]
        with log.open("w") as output:
            process = subprocess.Popen([*command, *options], cwd=folder, stdout=output)
        try:
            while process.poll() is None and "Ready to accept" not in log.read_text():
                time.sleep(0.01)
            if process.poll() is None:
                url = f"redis://127.0.0.1:{port}"
                with redis.Redis.from_url(url) as admin:
                    yield SimpleNamespace(url=url, port=port, admin=admin, process=process)
                return
        finally:
            process.kill()
            process.wait()
    pytest.fail(f"redis-server did not start:\n{log.read_text()}")


@pytest.fixture(scope="session")
def redis_url(tmp_path_factory):
    with running(tmp_path_factory.mktemp("redis")) as server:
        yield server.url


@pytest.fixture
def start_server(tmp_path):
    with ExitStack() as stack:
        yield lambda *options: stack.enter_context(running(tmp_path, *options))


@pytest.fixture
def server(start_server):
    """A server of the test's own, which it may reconfigure or kill."""
    return start_server()
