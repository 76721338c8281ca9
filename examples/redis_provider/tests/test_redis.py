"""What the suite cannot see: Redis's own keys, and its failures."""

import select
import shutil
import socket
import subprocess
import threading
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress

import pytest

import memvow
from memvow import EVERYTHING, Draft, Operation, Scope, Selector

ANN = Scope("acme", "ann")
KIWI = "I am allergic to kiwi"
PASSWORD = "hunter2"


@pytest.fixture
def provider(server):
    with closing(memvow.open_provider(server.url)) as provider:
        yield provider


def texts(provider):
    return [record.text for record in provider.read(ANN, EVERYTHING, limit=1000).items]


def everything_in(server):
    server.admin.config_set("rdbcompression", "no")
    return b"".join(key + server.admin.dump(key) for key in server.admin.keys("*"))


@contextmanager
def raises_discreetly(error, match=None):
    with pytest.raises(error, match=match) as caught:
        yield
    shown = "".join(traceback.format_exception(caught.value))
    assert PASSWORD not in shown
    assert "kiwi" not in shown


def test_forgetting_and_erasing_leave_no_text_or_name_in_any_key(server):
    with memvow.open(server.url) as store:
        zoe = store.scope(tenant="{a}:*", user="Zoë\0\r\n猫")
        names = (zoe.scope.user.encode().hex().encode(), b"Zo")
        fact = zoe.remember(KIWI)
        assert all(each in everything_in(server) for each in (b"kiwi", *names))
        assert list(store.scopes()) == [zoe.scope]
        receipt = zoe.forget(fact.id)
        assert b"kiwi" not in everything_in(server)
        assert receipt.byte_erasure == "not_offered"
        assert any("append-only file" in place for place in receipt.out_of_reach)
        zoe.erase()
        kinds = sorted(key.rpartition(b":")[2] for key in server.admin.keys("*"))
        assert kinds == [b"events", b"head", b"store"]
        assert names[0] not in everything_in(server)
        assert b"Zo\\u00eb" not in everything_in(server)


def test_a_supplied_key_is_required_and_never_stored(server, monkeypatch):
    with closing(memvow.open_provider(server.url, key=PASSWORD)) as provider:
        provider.forget(ANN, KIWI)
        ((tombstone, key),) = provider.export_tombstones(ANN)
    stored = everything_in(server)
    assert tombstone.id.encode() in stored
    assert not any(each in stored for each in (PASSWORD.encode(), key, key.hex().encode()))
    for wrong in (None, "another"):
        with raises_discreetly(memvow.WrongKey):
            memvow.open(server.url, key=wrong)
    monkeypatch.setenv("MEMVOW_KEY", PASSWORD)
    with memvow.open(server.url) as store, pytest.raises(memvow.Refused):
        store.scope(ANN).remember(KIWI)


def test_a_store_that_keeps_its_key_takes_no_other(provider, server):
    with pytest.raises(memvow.WrongKey, match="its own key"):
        memvow.open(server.url, key=PASSWORD)


def test_prefixes_and_databases_are_separate_stores(provider, server):
    provider.write(ANN, [Draft(KIWI)])
    for suffix, expected in (("/0", [KIWI]), ("/1", []), ("?prefix=other", [])):
        with closing(memvow.open_provider(server.url + suffix)) as other:
            assert texts(other) == expected


@pytest.mark.parametrize(
    ("stored", "error"), [("theirs", memvow.NotAStore), ('{"format": 2}', memvow.NewerFormat)]
)
def test_other_data_is_left_alone(server, stored, error):
    server.admin.set("memvow:store", stored)
    with pytest.raises(error):
        memvow.open(server.url)
    assert server.admin.get("memvow:store") == stored.encode()


@pytest.mark.parametrize(
    "url",
    [
        "redis://127.0.0.1:{port}/{password}@127.0.0.1:{port}",
        "redis://:{password}/x@127.0.0.1:{port}",
        "redis://127.0.0.1:{port}?password={password}",
        "redis://127.0.0.1:{port}/first",
        "redis://127.0.0.1:{port}?prefix=a:b",
    ],
)
def test_a_malformed_url_is_not_quoted(server, url):
    with raises_discreetly(memvow.InvalidInput):
        memvow.open(url.format(port=server.port, password=PASSWORD))


def test_a_password_is_used_and_never_shown(server):
    server.admin.config_set("requirepass", PASSWORD)
    url = server.url.replace("//", f"//:{PASSWORD}@")
    with raises_discreetly(memvow.AccessDenied):
        memvow.open(url.replace("@", "x@"))
    with memvow.open(url) as store:
        store.scope(ANN).remember(KIWI)
        server.process.kill()
        server.process.wait()
        with raises_discreetly(memvow.Unavailable, match=str(server.port)):
            store.scope(ANN).recall(KIWI)
    with raises_discreetly(memvow.Unavailable, match="cannot reach"):
        memvow.open(url)


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl for a certificate")
def test_tls_checks_the_certificate(server, tmp_path):
    certificate, key = tmp_path / "certificate.pem", tmp_path / "key.pem"
    request = "openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=test"
    names = ["-addext", "subjectAltName=IP:127.0.0.1", "-out", certificate, "-keyout", key]
    subprocess.run([*request.split(), *names], check=True, capture_output=True)
    for setting in (
        ("tls-cert-file", str(certificate), "tls-key-file", str(key), "tls-auth-clients", "no"),
        ("port", 0),
        ("tls-port", server.port),
    ):
        server.admin.config_set(*setting)
    url = server.url.replace("redis:", "rediss:")
    with pytest.raises(memvow.Unavailable):
        memvow.open(url)
    with memvow.open(f"{url}?ssl_ca_certs={certificate}") as store:
        assert store.scope(ANN).remember(KIWI).version == 1


def test_a_server_that_may_evict_tombstones_is_refused(server):
    server.admin.config_set("maxmemory-policy", "allkeys-lru")
    with pytest.raises(memvow.StoreError, match="noeviction"):
        memvow.open(server.url)


def test_a_full_server_stores_no_part_of_a_write(provider, server):
    provider.write(ANN, [Draft("I like tea", key="k")])
    server.admin.config_set("maxmemory", 1)
    with raises_discreetly(memvow.Unavailable, match="full"):
        provider.write(ANN, [Draft(KIWI, key="k")])
    assert (texts(provider), len(provider.events(ANN))) == (["I like tea"], 1)


def test_a_flushed_server_does_not_look_like_an_empty_memory(provider, server):
    provider.write(ANN, [Draft(KIWI)])
    server.admin.flushall()
    with pytest.raises(memvow.NotAStore):
        texts(provider)


def test_an_append_only_file_keeps_tombstones_through_a_crash(start_server):
    durable = ("--appendonly", "yes", "--appendfsync", "always")
    first = start_server(*durable)
    with memvow.open(first.url) as store:
        store.scope(ANN).forget(text=KIWI)
    first.process.kill()
    first.process.wait()
    with memvow.open(start_server(*durable).url) as store, pytest.raises(memvow.Refused):
        store.scope(ANN).remember(KIWI)


@contextmanager
def dropping_the_reply_to(command, server):
    """The URL of a relay for one connection, which hangs up once Redis has answered `command`."""

    def relay():
        with (
            listener.accept()[0] as client,
            socket.create_connection(("127.0.0.1", server.port)) as upstream,
            suppress(ConnectionError),
        ):
            while True:
                ready = select.select([client, upstream], [], [])[0][0]
                if not (data := ready.recv(1 << 16)):
                    return
                (upstream if ready is client else client).sendall(data)
                if ready is client and command in data:
                    upstream.recv(1)
                    return

    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=relay, daemon=True)
        thread.start()
        yield f"redis://127.0.0.1:{listener.getsockname()[1]}"
        thread.join()


@pytest.mark.parametrize(
    ("command", "error", "stored"),
    [(b"HVALS", memvow.Unavailable, False), (b"EXEC", memvow.OutcomeUnknown, True)],
)
def test_a_lost_connection_says_whether_it_may_have_committed(
    provider, server, command, error, stored
):
    operation = Operation("once", "kiwi")
    with (
        dropping_the_reply_to(command, server) as url,
        closing(memvow.open_provider(url)) as cut_off,
        raises_discreetly(error),
    ):
        cut_off.write(ANN, [Draft(KIWI)], operation=operation)
    (outcome,) = provider.write(ANN, [Draft(KIWI)], operation=operation)
    assert (outcome.status, outcome.replayed, texts(provider)) == ("created", stored, [KIWI])


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        (lambda p: [each.status for each in p.write(ANN, [Draft(KIWI)])], ["refused"]),
        (lambda p: p.read(ANN, Selector(ids=["tea"])).items[0].version, 2),
        (lambda p: p.delete(ANN, Selector(ids=["tea"]), expected_version=2).removed, ("tea",)),
    ],
    ids=["a write", "a read", "a conflict"],
)
def test_work_is_redone_when_another_client_gets_in_between(provider, monkeypatch, call, expected):
    provider.write(ANN, [Draft("I like tea", id="tea")])
    transaction = provider.transact(ANN, type)
    lookup = transaction.lookup

    def interrupted(*arguments):
        found = lookup(*arguments)
        monkeypatch.undo()
        provider.forget(ANN, KIWI)
        provider.write(ANN, [Draft("I like green tea", id="tea")])
        return found

    monkeypatch.setattr(transaction, "lookup", interrupted)
    assert call(provider) == expected


def test_a_scope_that_never_rests_times_out(provider, server):
    def disturbed(_):
        provider.write(ANN, [Draft(f"note {time.time_ns()}")])

    with (
        closing(memvow.open_provider(server.url, timeout=1)) as impatient,
        pytest.raises(memvow.Unavailable),
    ):
        impatient.transact(ANN, disturbed)


def test_racing_threads_lose_no_write(provider):
    notes = [f"note {number}" for number in range(80)]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda note: provider.write(ANN, [Draft(note)]), notes))
    assert sorted(texts(provider)) == sorted(notes)
    assert [event.sequence for event in provider.events(ANN)] == list(range(1, 81))


def test_a_long_scope_reads_back_in_order(provider):
    notes = [f"note {number}" for number in range(600)]
    provider.write(ANN, [Draft(note) for note in notes])
    assert texts(provider) == notes


def test_operations_are_kept_for_a_week_and_then_dropped(provider, monkeypatch):
    def replayed(id):
        return provider.write(ANN, [Draft(KIWI)], operation=Operation(id, "f"))[0].replayed

    start = time.time()
    replayed("first")
    for days, kept in ((7.5, True), (9, False)):
        monkeypatch.setattr(time, "time", lambda days=days: start + days * 86_400)
        replayed(f"day {days}")
        assert replayed("first") is kept
