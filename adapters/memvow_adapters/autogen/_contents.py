"""Between AutoGen's `MemoryContent` and memvow's records."""

from __future__ import annotations

import json
from typing import Any

from autogen_core import Image
from autogen_core.memory import MemoryContent, MemoryMimeType

from memvow import Draft, InvalidInput, Record, Unsupported, text_of

_KNOWN_TYPES = {member.value: member for member in MemoryMimeType}
_PLAIN = MemoryMimeType.TEXT.value
_OPAQUE = ("image/", "audio/", "video/", MemoryMimeType.BINARY.value)
_NOT_TEXT = (
    "memvow stores text and JSON: an image or binary content could be neither searched nor kept "
    "forgotten; store a description of it, with its address in the metadata"
)


def to_draft(item: MemoryContent) -> Draft:
    """The record for `item`, less any part that was forgotten."""
    if not isinstance(item, MemoryContent):
        raise InvalidInput(f"content must be a MemoryContent, not {type(item).__name__}")
    mime = item.mime_type.value if isinstance(item.mime_type, MemoryMimeType) else item.mime_type
    essence = mime.partition(";")[0].strip().lower()
    content = item.content
    if isinstance(content, Image) or essence.startswith(_OPAQUE):
        raise Unsupported(_NOT_TEXT)
    if isinstance(content, bytes):
        try:
            content = content.decode()
        except UnicodeDecodeError:
            raise Unsupported(_NOT_TEXT) from None

    noted: dict[str, Any] = {} if mime == _PLAIN else {"mime_type": mime}
    if essence == MemoryMimeType.JSON.value or essence.endswith("+json"):
        noted["encoded"] = isinstance(content, str)
        value = _parse(content) if isinstance(content, str) else content
        text = text_of(value)
    elif isinstance(content, dict):
        raise InvalidInput("a dict needs the MIME type MemoryMimeType.JSON")
    else:
        text, value = content, None
    return Draft(
        text,
        value=value,
        metadata=item.metadata or {},
        annotations={"autogen": noted} if noted else {},
        trim=True,
    )


def to_content(record: Record, score: float | None = None) -> MemoryContent:
    """A record in the form that it was added in, or as plain text if another host stored it."""
    noted = record.annotations.get("autogen", {})
    mime = noted.get("mime_type", _PLAIN)
    content: str | dict[str, Any] = record.text
    if "encoded" in noted:
        if record.value is None:
            mime = _PLAIN
        elif isinstance(record.value, dict) and not noted["encoded"]:
            content = record.value
        else:
            content = json.dumps(record.value, ensure_ascii=False)
    metadata = {**record.metadata, "id": record.id}
    if score is not None:
        metadata["score"] = score
    return MemoryContent(content=content, mime_type=_KNOWN_TYPES.get(mime, mime), metadata=metadata)


def _parse(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        raise InvalidInput("the content is not JSON; mend it, or use MemoryMimeType.TEXT") from None
