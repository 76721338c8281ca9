"""Adapters from memvow to each host. Importing this package loads none of them."""

__all__: list[str] = []
