"""One reader for each format that can be imported."""

from __future__ import annotations

from .._rows import Reader
from . import crewai, langgraph, letta, lossless, markdown, mcp, mem0, tables

READERS: dict[str, Reader] = {
    "memvow": lossless.read,
    "mem0": mem0.read,
    "langgraph": langgraph.read,
    "crewai": crewai.read,
    "mcp": mcp.read,
    "markdown": markdown.read,
    "letta": letta.read,
    "csv": tables.read_csv,
    "jsonl": tables.read_jsonl,
}
