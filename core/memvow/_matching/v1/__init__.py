"""Normaliser 1. Stored digests depend on every table and rule here, so none may change.

To change a rule, copy this package to `v2`, and register that beside it in `_matcher.py`.
"""

from .digests import value_digests
from .index import Index

__all__ = ["Index", "value_digests"]
