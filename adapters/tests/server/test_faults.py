import asyncio
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import memvow
from memvow import (
    EVERYTHING,
    AccessDenied,
    Draft,
    Operation,
    OutcomeUnknown,
    Refused,
    Unavailable,
)
from memvow_adapters.http._connection import Connection
from memvow_adapters.http.client import connect
from memvow_adapters.http.tokens import Tokens


def lose():
    pass


def test_a_reply_lost_after_its_commit_is_applied_once(client, proxy, ann):
    provider, scope = client(url=proxy.url), ann.scope

    def once(call, *arguments, **options):
        proxy.faults.append(lose)
        result = call(scope, *arguments, **options)
        assert not proxy.faults
        return result

    drafts = [Draft(text, key=text, expected_version=0) for text in ("figs", "dates")]
    figs, dates = once(provider.write, drafts)
    assert (figs.status, figs.replayed, figs.record) == ("created", False, ann.get(figs.id))
    deleted = once(provider.delete, memvow.Selector(ids=[figs.id]))
    assert (deleted.removed, deleted.replayed) == ((figs.id,), False)
    forgotten = once(provider.forget, EVERYTHING)
    assert (forgotten.removed, forgotten.replayed) == ((dates.id,), False)
    once(provider.allow, forgotten.tombstones[0], reason="asked")
    assert [event.type for event in ann.events()] == ["write", "delete", "forget", "allow"]
    assert not once(provider.erase).replayed
    assert [event.sequence for event in ann.events()] == [5]


@pytest.mark.parametrize("remove", [lambda m: m.forget(text="I live in Oslo"), lambda m: m.erase()])
def test_a_retry_does_not_undo_a_removal_in_between(client, proxy, ann, remove):
    provider, removed = client(url=proxy.url), []
    proxy.faults.append(lambda: removed.extend(remove(ann).removed))
    (outcome,) = provider.write(ann.scope, [Draft("I live in Oslo")])
    assert len(removed) == 1
    assert outcome.record is None
    assert list(ann.records()) == []


def test_a_retry_that_was_slow_to_arrive_does_not_undo_an_erasure(client, proxy, ann, monkeypatch):
    provider, attempt = client(url=proxy.url), Connection._attempt

    def slowly(*arguments):
        time.sleep(0.3)
        return attempt(*arguments)

    def erase_and_slow_down():
        ann.erase()
        monkeypatch.setattr(Connection, "_attempt", slowly)

    proxy.faults.append(erase_and_slow_down)
    (outcome,) = provider.write(ann.scope, [Draft("I live in Oslo")])
    assert outcome.refusal.cause == "erased"
    assert ann.remember("I live in Bergen") in ann.records()


def test_a_change_in_doubt_says_so_and_its_operation_settles_it(client, proxy, ann):
    provider, operation = client(url=proxy.url, retries=1), Operation("op", "print")
    proxy.faults += [lose, 429]
    with pytest.raises(OutcomeUnknown) as caught:
        provider.write(ann.scope, [Draft("I like figs")], operation=operation)
    assert not caught.value.retry_safe
    (outcome,) = provider.write(ann.scope, [Draft("I like figs")], operation=operation)
    assert (outcome.status, outcome.replayed) == ("created", True)


def test_doubt_outlasts_a_denied_retry(client, proxy, ann, tokens, operator):
    provider = client(url=proxy.url)
    proxy.faults.append(lambda: tokens.revoke(operator))
    with pytest.raises(OutcomeUnknown):
        provider.write(ann.scope, [Draft("I like figs")])
    assert len(list(ann.records())) == 1


@pytest.mark.parametrize(
    ("fault", "error"), [(lose, OutcomeUnknown), (504, OutcomeUnknown), (429, Unavailable)]
)
def test_only_a_change_is_ever_in_doubt(client, proxy, ann, fault, error):
    provider = client(url=proxy.url, retries=0)
    proxy.faults += [fault] * 3
    with pytest.raises(Unavailable):
        provider.read(ann.scope, EVERYTHING)
    with pytest.raises(Unavailable):
        provider.forget(ann.scope, "I like figs", dry_run=True)
    with pytest.raises(error):
        provider.forget(ann.scope, "I like figs")


@pytest.fixture
def database(store_url):
    with memvow.open(store_url) as database:
        yield database


async def test_two_servers_on_one_database(store_url, database, spawn):
    tokens, scope = Tokens(database), memvow.Scope("acme", "ann")
    operator = tokens.create(all_tenants=True, rights="admin")
    (process, first_url), (_, second_url) = (spawn(store_url) for _ in range(2))
    with (
        memvow.Store(connect(first_url, token=operator)) as first_store,
        memvow.Store(connect(second_url, token=operator)) as second_store,
    ):
        first, second = first_store.scope(scope), second_store.scope(scope)
        fact = first.remember("I am allergic to kiwi")
        assert second.recall("kiwi")[0].record == fact
        first.forget(fact.id)
        assert second.recall("kiwi") == []
        with pytest.raises(Refused):
            second.remember("I am allergic to kiwi")

        lockers = [f"My locker is number {number}" for number in range(20)]
        notes = [f"Note {number}" for number in range(20)]
        await asyncio.gather(
            *(
                call
                for locker, note in zip(lockers, notes, strict=True)
                for call in (
                    first.aio.remember_many([locker, note]),
                    second.aio.forget(text=locker),
                )
            )
        )
        process.kill()
        process.wait()
        assert {record.text for record in second.records()} == set(notes)
        with pytest.raises(Unavailable):
            first.remember("I like figs")

        tokens.revoke(operator)
        with pytest.raises(AccessDenied):
            second.recall("note")


def test_reads_go_on_while_many_writes_are_stuck(client, store, ann, monkeypatch):
    fact, provider, count = ann.remember("I like figs"), client(), 20
    stuck, release, write = threading.Semaphore(0), threading.Event(), store.provider.write

    def wait_then_write(*arguments, **options):
        stuck.release()
        release.wait()
        return write(*arguments, **options)

    monkeypatch.setattr(store.provider, "write", wait_then_write)
    with ThreadPoolExecutor(count) as pool:
        writes = [pool.submit(provider.write, ann.scope, [Draft(f"no. {n}")]) for n in range(count)]
        try:
            assert all(stuck.acquire(timeout=60) for _ in writes)
            assert provider.read(ann.scope, EVERYTHING).items == (fact,)
        finally:
            release.set()
    assert [each.result()[0].status for each in writes] == ["created"] * count
