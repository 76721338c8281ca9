import contextlib
import http.client
import http.server
import socket
import subprocess
import sys
import threading
import time

import pytest
import uvicorn

from memvow_adapters.http.client import connect
from memvow_adapters.http.server import create_app
from memvow_adapters.http.tokens import Tokens

SERVE = """
import sys, memvow
from memvow_adapters.http.server import serve
tls = dict(zip(("certfile", "keyfile"), sys.argv[2:]))
with memvow.open(sys.argv[1]) as store:
    serve(store, port=0, on_ready=lambda url: print(url, flush=True), **tls)
"""


@pytest.fixture
def tokens(store):
    return Tokens(store)


@pytest.fixture
def operator(tokens):
    return tokens.create(all_tenants=True, rights="admin")


@pytest.fixture
def start(store):
    """Serves `store` from a thread, and returns the URL."""
    running = []

    def start(**limits):
        listener = socket.socket(proto=socket.IPPROTO_TCP)
        listener.bind(("127.0.0.1", 0))
        config = uvicorn.Config(create_app(store, **limits), log_config=None, lifespan="off")
        server = uvicorn.Server(config)
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        running.append((server, thread))
        while not server.started:
            assert thread.is_alive()
            time.sleep(0.005)
        return f"http://127.0.0.1:{listener.getsockname()[1]}"

    yield start
    for server, thread in running:
        server.should_exit = server.force_exit = True
        thread.join()


@pytest.fixture
def url(start):
    return start()


@pytest.fixture
def spawn():
    """Serves a database from a process of its own, and returns the process and the URL."""
    processes = []

    def spawn(database, *certificate):
        command = [sys.executable, "-c", SERVE, database, *certificate]
        process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
        processes.append(process)
        return process, process.stdout.readline().strip()

    yield spawn
    for process in processes:
        process.kill()
        process.communicate()


@pytest.fixture
def client(url, operator):
    """Connects a provider, by default to `url` as the operator."""
    with contextlib.ExitStack() as stack:

        def client(token=operator, url=url, **options):
            return stack.enter_context(contextlib.closing(connect(url, token=token, **options)))

        yield client


class Relay(http.server.BaseHTTPRequestHandler):
    def relay(self):
        fault = self.server.faults.pop(0) if self.server.faults else None
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        if isinstance(fault, int):
            return self.send_error(fault)
        with contextlib.closing(http.client.HTTPConnection(self.server.upstream)) as upstream:
            upstream.request(self.command, self.path, body, dict(self.headers))
            reply = upstream.getresponse()
            content = reply.read()
        if callable(fault):
            return fault()
        self.send_response(reply.status)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)
        return None

    do_GET = do_POST = relay

    def log_message(self, *arguments):
        pass


@pytest.fixture
def proxy(url):
    """Stands in front of `url`. Each request takes the next of `faults`, if there is one.

    A number is a status to answer with. A function runs once the server has replied, and the
    connection then closes with the reply unsent.
    """
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Relay) as proxy:
        proxy.upstream, proxy.faults = url.removeprefix("http://"), []
        proxy.url = f"http://127.0.0.1:{proxy.server_port}"
        threading.Thread(target=proxy.serve_forever, args=(0.01,), daemon=True).start()
        yield proxy
        proxy.shutdown()
