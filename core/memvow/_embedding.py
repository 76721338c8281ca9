"""Gives drafts and queries their vectors."""

from __future__ import annotations

import logging
from array import array
from collections.abc import Callable, Sequence
from typing import Any

from memvow_contracts import Draft, InvalidInput, Query

from ._records import amend

logger = logging.getLogger("memvow")

Embedder = Callable[[list[str]], Any]
"""Turns a list of texts into as many vectors."""


class Embedding:
    def __init__(self, embedder: Embedder) -> None:
        if not callable(embedder):
            raise InvalidInput("embedder must be a callable from a list of texts to vectors")
        self._embedder = embedder
        self.name = str(getattr(embedder, "name", "default"))

    def embed_drafts(self, drafts: Sequence[Draft]) -> list[Draft]:
        wanted = [draft.text for draft in drafts if draft.text and draft.vector is None]
        vectors = dict(zip(wanted, self._vectors(wanted), strict=False))
        return [
            amend(draft, vector=vectors[draft.text], embedder=self.name)
            if draft.vector is None and draft.text in vectors
            else draft
            for draft in drafts
        ]

    def embed_query(self, query: Query) -> Query:
        for vector in self._vectors([query.text] if query.text.strip() else []):
            return amend(query, vector=vector, embedder=self.name)
        return query

    def _vectors(self, texts: list[str]) -> list[array[float]]:
        if not texts:
            return []
        try:
            return [array("f", vector) for vector in self._embedder(texts)]
        except Exception as error:
            logger.warning("the embedder raised %s; going on without it", type(error).__name__)
            return []
