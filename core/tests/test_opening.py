import os
import sqlite3
import stat

import pytest

import memvow

SCOPE = memvow.Scope("acme", "ann")


def test_a_file_that_is_not_a_database_is_refused_and_left_alone(tmp_path):
    path = tmp_path / "notes.txt"
    path.write_text("shopping list\n" * 100)
    with pytest.raises(memvow.NotAStore, match="not a memvow store"):
        memvow.open(path)
    assert path.read_text() == "shopping list\n" * 100


def test_another_programs_database_is_refused_and_left_alone(tmp_path):
    path = tmp_path / "app.db"
    with sqlite3.connect(path) as connection:
        connection.execute("CREATE TABLE orders (id)")
    connection.close()
    before = path.read_bytes()
    with pytest.raises(memvow.NotAStore, match="a file of its own"):
        memvow.open(path)
    assert path.read_bytes() == before


def test_a_newer_format_is_refused(tmp_path):
    memvow.open(tmp_path / "memory.db").close()
    with sqlite3.connect(tmp_path / "memory.db") as connection:
        connection.execute("UPDATE memvow_version SET version_num = '999'")
    connection.close()
    with pytest.raises(memvow.NewerFormat, match="upgrade memvow"):
        memvow.open(tmp_path / "memory.db")


def test_without_create_nothing_is_made(tmp_path):
    with pytest.raises(memvow.NotAStore, match="check the path"):
        memvow.open(tmp_path / "typo.db", create=False)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("target", ["", None, 7, "mysql://localhost/x", "sqlite://host/x", "a\0b"])
def test_a_bad_address_is_invalid_input(target):
    with pytest.raises(memvow.InvalidInput):
        memvow.open(target)


def test_a_misspelt_option_is_named(tmp_path):
    with pytest.raises(memvow.InvalidInput, match="embeder"):
        memvow.open(tmp_path / "memory.db", embeder=len)


def test_store_needs_a_provider():
    with pytest.raises(memvow.InvalidInput, match=r"memvow\.open"):
        memvow.Store("memory.db")


def test_only_the_right_key_opens_a_store(store_url, monkeypatch):
    with memvow.open(store_url, key="first key") as store:
        store.scope(SCOPE).forget(text="I live in Oslo")
    for key in (None, "second key"):
        with pytest.raises(memvow.WrongKey):
            memvow.open(store_url, key=key)
    monkeypatch.setenv("MEMVOW_KEY", "first key")
    with memvow.open(store_url) as store, pytest.raises(memvow.Refused):
        store.scope(SCOPE).remember("I live in Oslo")


def test_a_store_that_keeps_its_key_refuses_another(tmp_path):
    memvow.open(tmp_path / "memory.db").close()
    with pytest.raises(memvow.WrongKey, match="its own key"):
        memvow.open(tmp_path / "memory.db", key="late key")


@pytest.mark.parametrize("name", ["a b.db", "100%.db", "what?.db", "a#b.db", "zoë.db"])
def test_any_file_name_opens_that_file(tmp_path, name):
    with memvow.open(tmp_path / name) as store:
        store.scope(SCOPE).remember("I like green tea")
        assert store.location == str(tmp_path / name)
    assert os.listdir(tmp_path) == [name]
    assert stat.S_IMODE((tmp_path / name).stat().st_mode) == 0o600


def test_a_store_in_memory_touches_no_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with memvow.open(":memory:") as store:
        fact = store.scope(SCOPE).remember("I like green tea")
        assert store.scope(SCOPE).recall("tea")[0].record == fact
        assert store.scope(SCOPE).forget(fact.id).removed == (fact.id,)
    assert os.listdir(tmp_path) == []


def test_a_password_stays_out_of_location_and_repr(postgres_url):
    with memvow.open(postgres_url) as store:
        assert store.scope(SCOPE).remember("I like green tea")
    url = postgres_url.replace("memvow@", "memvow:hunter22@")
    with memvow.open(url) as store:
        assert store.location is None
        assert "hunter22" not in repr(store) + repr(store.provider)
