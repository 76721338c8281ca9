"""What can go wrong with a SQLite file: its disk, its permissions, its length and its lock."""

import contextlib
import os
import resource
import shutil
import sqlite3
import tempfile
from pathlib import Path

import pytest

import memvow
from core.benchmarks.soak.processes import PATIENCE, Worker, fork
from core.benchmarks.soak.workload import check_file, holds_exactly, take_step, was_replayed

pytestmark = pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning")

SCOPE = memvow.Scope("acme", "ann")
NOBODY = 65534


def in_a_child(work):
    with Worker(work) as worker:
        return worker.result()


def fill(path, steps):
    with memvow.open(path) as store:
        for step in range(steps):
            take_step(store.scope(SCOPE), 0, step)


@contextlib.contextmanager
def files_limited_to(size):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@pytest.mark.parametrize("limit", [33_000, 50_000, 70_000, 90_000])
def test_a_full_disk_changes_nothing_and_the_retry_succeeds(tmp_path, limit):
    def work():
        with memvow.open(tmp_path / "memory.db") as store:
            memory, step = store.scope(SCOPE), 4
            with files_limited_to(limit):
                with pytest.raises(memvow.Unavailable, match="full") as failure:
                    for step in range(4, 2000):
                        take_step(memory, 0, step)
                assert failure.value.retry_safe
                assert holds_exactly(memory, {0: step})
            assert not was_replayed(take_step(memory, 0, step))
            return step + 1

    fill(tmp_path / "memory.db", 4)
    steps = in_a_child(work)
    with memvow.open(tmp_path / "memory.db") as store:
        assert holds_exactly(store.scope(SCOPE), {0: steps})
    check_file(str(tmp_path / "memory.db"))


def test_a_full_disk_leaves_no_partial_store_backup_or_restore(tmp_path):
    def work():
        with memvow.open(tmp_path / "memory.db") as store:
            memvow.backup(store, tmp_path / "backup.db")
            for call in (
                lambda: memvow.open(tmp_path / "new.db"),
                lambda: memvow.backup(store, tmp_path / "partial.db"),
                lambda: memvow.write_ledger(store, tmp_path / "partial.ledger"),
                lambda: memvow.restore(tmp_path / "backup.db", tmp_path / "partial", ledger=store),
            ):
                with files_limited_to(1000), pytest.raises(memvow.Unavailable):
                    call()

    fill(tmp_path / "memory.db", 8)
    in_a_child(work)
    assert [*tmp_path.glob("partial*"), *tmp_path.glob(".memvow-*")] == []
    fill(tmp_path / "new.db", 1)


@pytest.fixture
def unprivileged():
    """A store's path, and a way to run as an owner of it who is not root."""

    def as_owner(work):
        def drop_rights_and_work():
            if os.geteuid() == 0:
                for each in (folder, *folder.iterdir()):
                    os.chown(each, NOBODY, NOBODY)
                os.setgid(NOBODY)
                os.setuid(NOBODY)
            work()

        in_a_child(drop_rights_and_work)

    folder = Path(tempfile.mkdtemp())
    fill(folder / "memory.db", 4)
    # This loads all that the child needs, which it may lack the right to import.
    with memvow.open(folder / "memory.db") as store:
        assert holds_exactly(store.scope(SCOPE), {0: 4})
    yield folder / "memory.db", as_owner
    folder.chmod(0o700)
    shutil.rmtree(folder)


def test_a_read_only_file_is_read_and_refuses_changes_until_it_is_mended(unprivileged):
    path, as_owner = unprivileged

    def work():
        path.chmod(0o400)
        with memvow.open(path) as store:
            memory = store.scope(SCOPE)
            for change in (lambda: take_step(memory, 0, 4), memory.erase):
                with pytest.raises(memvow.StoreError, match="read-only") as failure:
                    change()
                assert not failure.value.retry_safe
            assert holds_exactly(memory, {0: 4})
            for file in path.parent.iterdir():
                file.chmod(0o600)
            take_step(memory, 0, 4)
            assert holds_exactly(memory, {0: 5})

    as_owner(work)


@pytest.mark.parametrize("mode", [0o500, 0o000])
def test_a_folder_without_rights_is_a_typed_error(unprivileged, mode):
    path, as_owner = unprivileged

    def work():
        path.parent.chmod(mode)
        for target in (path, path.with_name("new.db")):
            with pytest.raises(memvow.StoreError, match="folder") as failure:
                memvow.open(target)
            assert not failure.value.retry_safe

    as_owner(work)


@pytest.mark.parametrize("keep", [1, 50, 4096, 20_000, -8192, -4096, -100, -1])
def test_a_truncated_file_is_refused_and_left_alone(tmp_path, keep):
    path = tmp_path / "memory.db"
    fill(path, 8)
    rest = path.read_bytes()[:keep]
    path.write_bytes(rest)
    with pytest.raises(memvow.NotAStore) as failure:
        memvow.open(path)
    assert not failure.value.retry_safe
    assert path.read_bytes() == rest


def test_a_file_truncated_while_open_does_not_look_empty(tmp_path):
    fill(tmp_path / "memory.db", 8)
    with memvow.open(tmp_path / "memory.db") as store:
        os.truncate(tmp_path / "memory.db", 8192)
        memory = store.scope(SCOPE)
        for call in (lambda: memory.recall("parcel"), lambda: memory.remember("I like tea")):
            with pytest.raises(memvow.NotAStore, match="truncated"):
                call()


@pytest.mark.parametrize("replaced", [False, True])
def test_a_write_to_a_deleted_file_is_not_acknowledged(ann, tmp_path, replaced):
    ann.remember("I like green tea")
    for file in list(tmp_path.iterdir()):
        file.unlink()
    if replaced:
        fill(tmp_path / "memory.db", 1)
    with pytest.raises(memvow.NotAStore, match="deleted while open"):
        ann.remember("I live in Oslo")


def test_a_lock_held_by_another_process_is_safe_to_retry(tmp_path):
    path, locked = tmp_path / "memory.db", fork.Event()

    def hold():
        connection = sqlite3.connect(path)
        connection.execute("BEGIN IMMEDIATE")
        locked.set()
        fork.Event().wait(PATIENCE)

    fill(path, 1)
    with Worker(hold) as holder:
        assert locked.wait(PATIENCE)
        with memvow.open(path, timeout=0.05) as store:
            memory = store.scope(SCOPE)
            with pytest.raises(memvow.Unavailable, match="locked") as failure:
                take_step(memory, 0, 1)
            assert failure.value.retry_safe
            assert holds_exactly(memory, {0: 1})
            holder.kill()
            assert not was_replayed(take_step(memory, 0, 1))
            assert holds_exactly(memory, {0: 2})
