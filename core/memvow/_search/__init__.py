"""Ranking: BM25 and exact cosine over one scope, in memory."""
