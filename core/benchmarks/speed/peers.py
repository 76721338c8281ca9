"""Each store behind the same five verbs, through its public API."""

from __future__ import annotations

import contextlib
import functools
import sqlite3
import uuid
from abc import ABC, abstractmethod
from array import array
from collections.abc import Iterable, Sized
from pathlib import Path
from typing import Any

import numpy as np

import memvow

from .workload import WIDTH, K, Lookup

Batches = Iterable[tuple[str, list[str]]]


class Peer(ABC):
    name: str
    syncs: str
    """Whether a write is on the disk when it returns."""
    most_records: int | None = None
    """A peer that loads too slowly is given no more than this."""
    most_in_bulk: int | None = None

    @abstractmethod
    def write_many(self, user: str, texts: list[str]) -> list[str]: ...

    @abstractmethod
    def get(self, user: str, id: str) -> object: ...

    @abstractmethod
    def search(self, user: str, query: str) -> Sized: ...

    @abstractmethod
    def delete(self, user: str, id: str) -> None: ...

    def write(self, user: str, text: str) -> str:
        return self.write_many(user, [text])[0]

    def load(self, batches: Batches) -> None:
        for user, texts in batches:
            self.write_many(user, texts)

    def chill(self) -> None:  # noqa: B027
        """Drop what the process has cached of any scope."""

    def close(self) -> None:  # noqa: B027
        pass


class Memvow(Peer):
    name = "memvow"
    syncs = "yes"

    def __init__(self, target: Path | str, embedder: Lookup, **options: Any) -> None:
        self._open = lambda: memvow.open(target, embedder=embedder, **options)
        self._connect()

    def _connect(self) -> None:
        self.store = self._open()
        # An application keeps a user's Memory for at least a turn.
        self.memory = functools.cache(lambda user: self.store.scope(tenant="acme", user=user))

    def write(self, user: str, text: str) -> str:
        return self.memory(user).remember(text).id

    def write_many(self, user: str, texts: list[str]) -> list[str]:
        return [str(outcome.id) for outcome in self.memory(user).remember_many(texts)]

    def get(self, user: str, id: str) -> object:
        return self.memory(user).get(id)

    def search(self, user: str, query: str) -> Sized:
        return self.memory(user).recall(query, K)

    def delete(self, user: str, id: str) -> None:
        if self.memory(user).delete(id).byte_erasure == "pending":
            raise RuntimeError("the delete did not erase its bytes, so its time would flatter it")

    def chill(self) -> None:
        self.store.close()
        self._connect()

    def close(self) -> None:
        self.store.close()


class _LangGraph(Peer):
    syncs = "yes"

    def __init__(self, opening: Any) -> None:
        self._stack = contextlib.ExitStack()
        self.store = self._stack.enter_context(opening)

    def write(self, user: str, text: str) -> str:
        key = uuid.uuid4().hex
        self.store.put(("acme", user), key, {"text": text})
        return key

    def write_many(self, user: str, texts: list[str]) -> list[str]:
        from langgraph.store.base import PutOp

        puts = [PutOp(("acme", user), uuid.uuid4().hex, {"text": text}) for text in texts]
        self.store.batch(puts)
        return [put.key for put in puts]

    def get(self, user: str, id: str) -> object:
        return self.store.get(("acme", user), id)

    def search(self, user: str, query: str) -> Sized:
        return list(self.store.search(("acme", user), query=query, limit=K))

    def delete(self, user: str, id: str) -> None:
        self.store.delete(("acme", user), id)

    def close(self) -> None:
        self._stack.close()


class LangGraphSqlite(_LangGraph):
    def __init__(self, path: Path, embedder: Lookup, *, wal: bool) -> None:
        from langgraph.store.sqlite import SqliteStore

        self.name = "LangGraph, WAL on" if wal else "LangGraph"
        # It reads the fields to embed from `text_fields`.
        index: Any = {"dims": WIDTH, "embed": embedder, "text_fields": ["text"]}
        super().__init__(SqliteStore.from_conn_string(str(path), index=index))
        if wal:
            self.store.conn.execute("PRAGMA journal_mode=WAL")
        self.store.setup()


class LangGraphPostgres(_LangGraph):
    name = "LangGraph"

    def __init__(self, url: str, embedder: Lookup) -> None:
        from langgraph.store.postgres import PostgresStore

        index: Any = {"dims": WIDTH, "embed": embedder, "fields": ["text"]}
        index["ann_index_config"] = {"kind": "flat"}
        super().__init__(PostgresStore.from_conn_string(url, index=index))
        self.store.setup()


class CrewAI(Peer):
    name = "CrewAI"
    syncs = "not requested"

    def __init__(self, folder: Path, embedder: Lookup) -> None:
        from crewai.memory.storage.lancedb_storage import LanceDBStorage

        self._embedder = embedder
        self._storage = LanceDBStorage(folder, vector_dim=WIDTH)

    def _records(self, user: str, texts: list[str]) -> list[Any]:
        from crewai.memory.types import MemoryRecord

        pairs = zip(texts, self._embedder.embed_documents(texts), strict=True)
        return [MemoryRecord(content=a, scope=f"/acme/{user}", embedding=b) for a, b in pairs]

    def write_many(self, user: str, texts: list[str]) -> list[str]:
        records = self._records(user, texts)
        self._storage.save(records)
        return [record.id for record in records]

    def load(self, batches: Batches) -> None:
        # Each save makes a fragment, so it is loaded in large saves and compacted, at its best.
        records: list[Any] = []
        for user, texts in batches:
            records += self._records(user, texts)
            if len(records) >= 10_000:
                self._storage.save(records)
                records = []
        self._storage.save(records)
        self._storage.optimize()

    def get(self, user: str, id: str) -> object:
        return self._storage.get_record(id)

    def search(self, user: str, query: str) -> Sized:
        return self._storage.search(self._embedder.embed_query(query), f"/acme/{user}", limit=K)

    def delete(self, user: str, id: str) -> None:
        self._storage.delete(record_ids=[id])


class Mem0(Peer):
    name = "mem0"
    syncs = "yes"
    most_records = 2000
    most_in_bulk = 50

    def __init__(self, folder: Path, embedder: Lookup) -> None:
        from langchain_core.language_models import FakeListChatModel
        from mem0 import Memory

        folder.mkdir()
        qdrant = {"path": str(folder / "qdrant"), "embedding_model_dims": WIDTH, "on_disk": True}
        # With infer=False no model is called, but one must be named, or it would pick OpenAI's.
        unused = FakeListChatModel(responses=[""])
        self._memory = Memory.from_config(
            {
                "vector_store": {"provider": "qdrant", "config": qdrant},
                "embedder": {"provider": "langchain", "config": {"model": embedder}},
                "llm": {"provider": "langchain", "config": {"model": unused}},
                "history_db_path": str(folder / "history.db"),
            }
        )

    def write_many(self, user: str, texts: list[str]) -> list[str]:
        messages = [{"role": "user", "content": text} for text in texts]
        added = self._memory.add(messages, user_id=user, infer=False)
        return [each["id"] for each in added["results"]]

    def get(self, user: str, id: str) -> object:
        return self._memory.get(id)

    def search(self, user: str, query: str) -> Sized:
        return list(self._memory.search(query, top_k=K, filters={"user_id": user})["results"])

    def delete(self, user: str, id: str) -> None:
        self._memory.delete(id)

    def close(self) -> None:
        self._memory.vector_store.client.close()
        self._memory.close()


class RawSqlite(Peer):
    """The floor: one table, one statement a verb, and cosine in numpy with no cache."""

    name = "raw sqlite3"
    syncs = "yes"

    def __init__(self, path: Path, embedder: Lookup) -> None:
        self._embedder = embedder
        self._db = sqlite3.connect(path)
        self._db.executescript(
            "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL;"
            "CREATE TABLE memories (user, id, text, vector, PRIMARY KEY (user, id))"
        )

    def write_many(self, user: str, texts: list[str]) -> list[str]:
        pairs = zip(texts, self._embedder.embed_documents(texts), strict=True)
        rows = [(user, uuid.uuid4().hex, text, array("f", vector)) for text, vector in pairs]
        with self._db:
            self._db.executemany("INSERT INTO memories VALUES (?, ?, ?, ?)", rows)
        return [row[1] for row in rows]

    def get(self, user: str, id: str) -> object:
        statement = "SELECT * FROM memories WHERE user = ? AND id = ?"
        return self._db.execute(statement, (user, id)).fetchone()

    def search(self, user: str, query: str) -> Sized:
        statement = "SELECT text, vector FROM memories WHERE user = ?"
        rows = self._db.execute(statement, (user,)).fetchall()
        matrix = np.frombuffer(b"".join([row[1] for row in rows]), np.float32).reshape(-1, WIDTH)
        cosines = matrix @ np.array(self._embedder.embed_query(query), np.float32)
        return [rows[at][0] for at in np.argsort(-cosines)[:K]]

    def delete(self, user: str, id: str) -> None:
        with self._db:
            self._db.execute("DELETE FROM memories WHERE user = ? AND id = ?", (user, id))

    def close(self) -> None:
        self._db.close()
