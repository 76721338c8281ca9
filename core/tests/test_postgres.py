"""PostgreSQL in normal service. No store here is opened by a superuser."""

import psycopg
import pytest

import memvow
import memvow_conformance

SCOPE = memvow.Scope("acme", "ann")


def query(url, statement):
    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(statement)
        return cursor.fetchall() if cursor.description else []


@pytest.mark.timeout(900)  # some sixty checks in one test
def test_every_provider_rule_holds(postgres_url):
    report = memvow_conformance.run(postgres_url, frameworks=[], timeout=60)
    others = {each.rule: each.outcome for each in report.results if each.outcome != "pass"}
    assert {rule: how for rule, how in others.items() if "HOST" not in rule} == {
        "CAP-5": "unsupported"
    }, "\n".join(str(each) for each in report.results if each.outcome == "fail")
    assert report.conformant


def test_each_schema_is_a_store_of_its_own_beside_the_applications_tables(postgres_url):
    query(postgres_url, "CREATE TABLE orders (id int)")
    for schema in ("first", "Select"):
        with memvow.open(f"{postgres_url}?schema={schema}") as store:
            assert list(store.scope(SCOPE).records()) == []
            store.scope(SCOPE).remember_many([f"Fact number {n}" for n in range(20)])
            memvow.scrub(store)
    homes = "SELECT DISTINCT schemaname FROM pg_tables WHERE tablename LIKE 'memvow%' ORDER BY 1"
    assert sorted(query(postgres_url, homes)) == [("Select",), ("first",)]
    assert query(postgres_url, "SELECT extname FROM pg_extension") == [("plpgsql",)]
    with pytest.raises(memvow.NotAStore):
        memvow.open(postgres_url, create=False)
    with pytest.raises(memvow.InvalidInput, match="schema"):
        memvow.open(f'{postgres_url}?schema=a"b')


def test_a_connection_carries_no_state_between_calls(postgres_url):
    def state(session):
        return [
            session.all("SELECT pg_backend_pid()"),
            session.all("SELECT name FROM pg_prepared_statements"),
            session.all("SELECT name FROM pg_settings WHERE source = 'session'"),
            session.all("SELECT objid FROM pg_locks WHERE pid = pg_backend_pid() AND objid > 0"),
        ]

    with memvow.open(f"{postgres_url}?schema=own") as store:
        backend, *_ = store.provider.database.read(state)
        for n in range(8):
            outcomes = store.scope(SCOPE).remember_many([f"Fact {n} one", f"Fact {n} two"])
            store.scope(SCOPE).forget(outcomes[0].id)
        assert store.provider.database.read(state) == [backend, [], [], []]


def test_the_planners_statistics_hold_no_content(postgres_url):
    def sampled():
        query(postgres_url, "ANALYZE")
        rows = query(
            postgres_url,
            "SELECT concat(most_common_vals, histogram_bounds) FROM pg_stats "
            "WHERE tablename LIKE 'memvow%'",
        )
        values = " ".join(value for (value,) in rows)
        return {mark for mark in marks if mark in values or mark.encode().hex() in values}

    marks = {"zebra", "marked-user", "marked-reason", "marked-text", "marked-setting"}
    with memvow.open(postgres_url, judge=lambda text, forgotten: None) as store:
        for n in range(4):
            memory = store.scope(tenant="acme", user=f"marked-user{n}")
            memory.remember(f"My locker code is zebra{n}", key="zebra", operation="zebra")
            memory.allow(memory.forget(text="I play oboe").tombstones[0], reason="marked-reason")
            memory.forget(text="This is marked-text")
            store.provider.set_setting(f"name{n}", "marked-setting")
    assert sampled() == set()
    for table in ("scopes", "records", "tombstones", "events", "settings"):
        query(postgres_url, f"ALTER TABLE memvow_{table} ALTER content SET STATISTICS 100")
    assert sampled() == marks


def test_a_locked_scope_is_safe_to_retry_and_holds_up_no_other(postgres_url):
    with memvow.open(postgres_url, timeout=0) as store, psycopg.connect(postgres_url) as holder:
        memory = store.scope(SCOPE)
        memory.remember("I like green tea")
        holder.execute("SELECT 1 FROM memvow_scopes FOR UPDATE")
        with pytest.raises(memvow.Unavailable) as failure:
            memory.remember("I live in Oslo")
        assert failure.value.retry_safe
        assert [record.text for record in memory.records()] == ["I like green tea"]
        assert store.scope(tenant="acme", user="bob").remember("Bob keeps bees")
        holder.rollback()
        assert memory.remember("I live in Oslo").version == 1


def test_writes_resume_on_new_connections_once_the_server_takes_them_again(postgres_url):
    setting = f"ALTER DATABASE {query(postgres_url, 'SELECT current_database()')[0][0]}"
    memvow.open(postgres_url).close()
    with psycopg.connect(postgres_url, autocommit=True) as operator:
        operator.execute(f"{setting} SET default_transaction_read_only = on")
        with memvow.open(postgres_url) as store:
            memory = store.scope(SCOPE)
            with pytest.raises(memvow.Unavailable, match="read-only"):
                memory.remember("I like green tea")
            assert list(memory.records()) == []
            operator.execute(f"{setting} RESET default_transaction_read_only")
            assert memory.remember("I like green tea").version == 1
