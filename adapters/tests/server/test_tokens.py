import time
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

import memvow
from memvow import AccessDenied, InvalidInput, NotFound, Scope, Unsupported
from memvow_adapters.http.tokens import Tokens


def test_the_store_holds_only_the_hash(store, tokens, tmp_path):
    secret = tokens.create(tenant="acme", label="the billing agent")
    (grant,) = tokens.list()
    assert tokens.authenticate(secret) == grant
    files = b"".join(file.read_bytes() for file in tmp_path.iterdir())
    assert b"the billing agent" in files
    assert secret[-64:].encode() not in files
    assert secret[-64:] not in repr(grant)


def test_erasing_a_user_takes_their_name_from_their_tokens_which_still_work(
    tokens, client, ann, bob, tmp_path
):
    def files():
        return b"".join(file.read_bytes() for file in tmp_path.iterdir())

    secret = tokens.create(tenant="acme", user=ann.scope.user, rights="admin", label="Ann's phone")
    bobs = tokens.authenticate(tokens.create(tenant="acme", user=bob.scope.user, label="Bob's"))
    remote, grant = memvow.Store(client(secret)).scope(ann.scope), tokens.authenticate(secret)
    remote.erase(dry_run=True)
    assert tokens.list()[1:] == [grant, bobs]  # after the operator's
    assert b"ann@example.com" in files()
    assert remote.erase().byte_erasure == "done"
    assert b"ann@example.com" not in files() and b"Ann's phone" not in files()
    assert tokens.list()[1:] == [replace(grant, user="(erased)", label=""), bobs]
    assert tokens.authenticate(secret) == grant
    assert remote.remember("I like figs").text == "I like figs"
    with pytest.raises(AccessDenied):
        memvow.Store(client(secret)).scope(tenant="acme", user="(erased)").recall("figs")


def test_revoking_a_users_token_leaves_no_setting(store, tokens, client):
    before = store.provider.settings()
    secret = tokens.create(tenant="acme", user="ann", label="phone")
    assert len(store.provider.settings()) > len(before)
    assert client().settings() == {}
    assert tokens.authenticate(secret) == tokens.revoke(secret)
    assert store.provider.settings() == before


def test_a_wrong_secret_is_denied(tokens):
    secret = tokens.create(tenant="acme")
    altered = secret[:-1] + ("0" if secret[-1] != "0" else "1")
    for wrong in (altered, secret[:-1], secret + "\n", "", "é", None):
        with pytest.raises(AccessDenied):
            tokens.authenticate(wrong)


def test_revoking_ends_one_token(tokens):
    first, second = tokens.create(tenant="acme"), tokens.create(tenant="acme")
    grant = tokens.authenticate(first)
    assert tokens.revoke(grant.id) == grant
    with pytest.raises(AccessDenied, match="revoked"):
        tokens.authenticate(first)
    assert tokens.list() == [tokens.authenticate(second)]
    for unknown in (grant.id, "", "\ud800"):
        with pytest.raises(NotFound):
            tokens.revoke(unknown)
    tokens.revoke(second)
    assert tokens.list() == []


def test_a_token_expires(tokens):
    lasting = tokens.create(tenant="acme", expires_at=datetime.now(UTC) + timedelta(days=1))
    brief = tokens.create(tenant="acme", expires_at=datetime.now(UTC) + timedelta(seconds=1))
    time.sleep(1.05)
    assert not tokens.authenticate(lasting).expired
    with pytest.raises(AccessDenied, match="expired"):
        tokens.authenticate(brief)


def test_a_grant_compares_ids_exactly(tokens):
    star = tokens.authenticate(tokens.create(tenant="*", user="*"))
    assert star.covers(Scope("*", "*"), "write")
    assert not star.covers(Scope("*", "*"), "admin")
    assert not star.covers(Scope("*", "ann"))
    assert not star.covers(Scope("acme", "*"))


@pytest.mark.parametrize(
    "arguments",
    [
        {},
        {"user": "ann"},
        {"tenant": ""},
        {"tenant": "acme", "user": ""},
        {"all_tenants": "no"},
        {"tenant": "acme", "all_tenants": True},
        {"tenant": "acme", "rights": "root"},
        {"tenant": "acme", "label": "two\nlines"},
        {"tenant": "acme", "expires_at": datetime.fromisoformat("2999-01-01")},
        {"tenant": "acme", "expires_at": datetime(2001, 1, 1, tzinfo=UTC)},
    ],
)
def test_bad_arguments_make_no_token(tokens, arguments):
    with pytest.raises(InvalidInput):
        tokens.create(**arguments)
    assert tokens.list() == []


def test_tokens_cannot_be_managed_through_a_server(client, tokens):
    with pytest.raises(Unsupported):
        Tokens(memvow.Store(client(tokens.create(tenant="acme", rights="admin"))))
    for manage in (Tokens.list, lambda remote: remote.create(tenant="acme")):
        with pytest.raises(AccessDenied):
            manage(Tokens(memvow.Store(client())))
