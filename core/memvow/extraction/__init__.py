"""Lets any language model propose facts from a message, each linked to its evidence."""

from ._extractor import Extraction, Extractor
from ._replies import SCHEMA

__all__ = ["SCHEMA", "Extraction", "Extractor"]
