"""Providers with one fault each, under the rule that must catch it. A module for each topic."""

from . import capabilities, deleting, forgetting, operations, reading, scope, writing  # noqa: F401
from ._wrapping import BROKEN

__all__ = ["BROKEN"]
