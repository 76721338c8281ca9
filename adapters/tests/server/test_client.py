import ipaddress
import os
import socket
import subprocess
import sys
from datetime import UTC, datetime, timedelta

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

import memvow
from memvow import AccessDenied, Draft, InvalidInput, NotAStore, Scope, StoreError, Unavailable
from memvow_adapters.http import _messages, _wire
from memvow_adapters.http.client import connect
from memvow_adapters.http.server import MAX_BODY_BYTES, serve


def test_a_url_opens_the_same_memory(url, ann, tokens, monkeypatch):
    monkeypatch.setenv("MEMVOW_TOKEN", tokens.create(tenant="acme") + "\n")
    with memvow.open(url + "/") as store:
        remote = store.scope(ann.scope)
        fact = remote.remember("I am allergic to kiwi", source="chat:42")
        assert ann.get(fact.id) == fact == remote.recall("kiwi")[0].record
        receipt = remote.forget(fact.id)
        with pytest.raises(memvow.Refused) as refused:
            remote.remember("i am ALLERGIC to kiwi!")
        assert refused.value.tombstone_id == receipt.tombstones[0]
        assert list(remote.events()) == list(ann.events())
    with pytest.raises(memvow.StoreClosed):
        remote.get(fact.id)


def test_a_read_token_can_screen(url, ann, tokens):
    ann.forget(text="I live in Oslo")
    with memvow.open(url, token=tokens.create(tenant="acme", rights="read")) as store:
        (screened,) = store.scope(ann.scope).screen(["I like figs. I live in Oslo."])
    assert "figs" in screened
    assert "Oslo" not in screened


def test_any_id_and_any_json_survive_the_wire(client, tokens):
    scope = Scope("a/b?c#\0", "../%2F 🥝\r\n")
    provider = client(tokens.create(tenant=scope.tenant, user=scope.user))
    lookalike = {"vector": "AAAA", "record": {"vector": "not base64"}, "big": 2**80}
    draft = Draft("\0🥝", value=lookalike, metadata=lookalike, vector=[0.1, -2.5], embedder="e")
    (outcome,) = provider.write(scope, [draft])
    record = outcome.record
    assert (record.scope, record.text, record.vector) == (scope, draft.text, draft.vector)
    assert record.value == record.metadata == lookalike


def test_the_largest_batch_with_vectors_fits_the_default_limit():
    draft = Draft("x" * 4000, vector=[0.123456789] * 1536, embedder="text-embedding-3-small")
    request = _messages.WriteRequest(Scope("acme", "ann"), (draft,) * 100)
    assert len(_wire.encode(request, omit_defaults=True)) * 100 < MAX_BODY_BYTES


def test_the_servers_listeners_hear_of_removals_and_refusals(store, client, ann):
    heard = []
    store.listen(lambda scope, event: heard.append((scope, event.type)), name="index")
    remote = memvow.Store(client()).scope(ann.scope)
    remote.delete(remote.remember("I like figs").id)
    remote.forget(text="I live in Oslo", dry_run=True)
    receipt = remote.forget(text="I live in Oslo")
    remote.remember_many(["I live in Oslo"], dry_run=True)
    remote.remember_many(["I live in Oslo", "I like dates"])
    with pytest.raises(memvow.Refused):
        remote.remember_many(["I live in Oslo"], all_or_nothing=True)
    exported = remote.store.provider.export_tombstones(ann.scope)
    remote.allow(receipt.tombstones[0], reason="asked")
    remote.store.provider.import_tombstones(ann.scope, exported)
    remote.erase()
    kinds = ["delete", "forget", "refuse", "refuse", "allow", "import", "erase"]
    assert heard == [(ann.scope, kind) for kind in kinds]
    assert receipt.listeners == {"index": True}


def test_connecting_fails_clearly(url, operator):
    with socket.socket() as unserved:
        unserved.bind(("127.0.0.1", 0))
        with pytest.raises(Unavailable, match="is the server running"):
            connect(f"http://127.0.0.1:{unserved.getsockname()[1]}", token=operator, retries=1)
    with pytest.raises(AccessDenied, match="MEMVOW_TOKEN"):
        memvow.open(url)
    for wrong in ("wrong", "two\nlines", "é"):
        with pytest.raises(AccessDenied):
            memvow.open(url, token=wrong)
    with pytest.raises(NotAStore, match="check the URL"):
        memvow.open(f"{url}/elsewhere", token=operator)
    with pytest.raises(InvalidInput, match="key"):
        memvow.open(url, token=operator, key="k" * 32)
    for bad in (url.replace("//", "//me:hunter2@"), f"{url}?token=hunter2", "http://"):
        with pytest.raises(InvalidInput) as caught:
            memvow.open(bad, token=operator)
        assert "hunter2" not in str(caught.value)


def test_serving_fails_clearly(store, url, tmp_path):
    with pytest.raises(Unavailable, match="cannot listen"):
        serve(store, port=int(url.rpartition(":")[2]))
    for bad in ({"port": -1}, {"requests_per_second": 0}, {"certfile": tmp_path / "none.pem"}):
        with pytest.raises(InvalidInput):
            serve(store, **{"port": 0, **bad})


FORKING = """
import os, sys, memvow
store = memvow.open(sys.argv[1])
children = [os.fork()]
memory = store.scope(tenant="acme", user="parent" if children[0] else "child")
for number in range(30):
    assert memory.remember(f"note {number}").scope == memory.scope
if children[0]:
    assert os.waitpid(children[0], 0)[1] == 0
    assert len(list(store.scope(tenant="acme", user="child").records())) == 30
store.close()
"""


def test_a_fork_after_opening_gets_its_own_connections(url, operator):
    environment = {**os.environ, "MEMVOW_TOKEN": operator}
    subprocess.run([sys.executable, "-c", FORKING, url], env=environment, check=True)


def test_https(tmp_path, spawn, operator):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name.from_rfc4514_string("CN=memvow")
    address = x509.IPAddress(ipaddress.ip_address("127.0.0.1"))
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now, now + timedelta(days=1))
        .add_extension(x509.SubjectAlternativeName([address]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem, pkcs8 = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8
    certfile, keyfile = tmp_path / "server.crt", tmp_path / "server.key"
    certfile.write_bytes(certificate.public_bytes(pem))
    keyfile.write_bytes(key.private_bytes(pem, pkcs8, serialization.NoEncryption()))
    _, url = spawn(tmp_path / "memory.db", certfile, keyfile)
    with memvow.Store(connect(url, token=operator, verify=certfile)) as store:
        assert store.scope(tenant="acme", user="ann").remember("I like figs").version == 1
    with pytest.raises(StoreError, match="untrusted certificate"):
        memvow.open(url, token=operator)
