"""Keeps stored text from sending control codes to a terminal, or from reordering what it shows."""

from __future__ import annotations

import json
import re
from typing import Any

_UNSAFE = re.compile(
    r"[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"
)


def printable(text: str) -> str:
    """`text` on one line, with each control character spelled out."""
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], text)


def json_line(data: Any) -> str:
    """One line of JSON that keeps letters readable, and escapes every control character."""
    line = json.dumps(data, ensure_ascii=False)
    return _UNSAFE.sub(lambda match: f"\\u{ord(match[0]):04x}", line)
