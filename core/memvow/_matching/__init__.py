"""Recognises a forgotten value in a text, from keyed digests alone. Standard library only."""

from ._matcher import NORMALISER, ValueMatcher, value_digests

__all__ = ["NORMALISER", "ValueMatcher", "value_digests"]
