"""The OpenAPI description of the routes, derived from the message types."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from pydantic import TypeAdapter
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue

from memvow_contracts import MAX_BATCH, MAX_NAME_LENGTH, MAX_PATH_DEPTH, MAX_VECTOR_WIDTH, to_json

from ._messages import Failure

SECURITY: dict[str, Any] = {"security": [{"token": []}]}

_REFERENCE = "#/components/schemas/{model}"
_FAILURES = {
    401: "The token is missing, unknown, revoked or expired.",
    403: "The token does not cover the scope, or lacks the right.",
    404: "The scope holds no such tombstone.",
    409: "A refusal, or a conflict of versions, operations, embedders or formats.",
    413: "The body, or something in it, is past a limit.",
    422: "The body is malformed, or needs a capability that the store lacks.",
    429: "The token is over its rate. Wait for `Retry-After` seconds.",
    500: "The store or the server failed. After `OutcomeUnknown`, retry only with an operation id.",
    503: "The store is busy, full or out of reach. Nothing changed.",
}
_NAME = {"minLength": 1, "maxLength": MAX_NAME_LENGTH}
# What the types check for themselves and their annotations cannot say, by field name.
_LIMITS: dict[str, dict[str, Any]] = {
    "tenant": _NAME,
    "user": _NAME,
    "drafts": {"maxItems": MAX_BATCH},
    "path": {"maxItems": MAX_PATH_DEPTH},
    "limit": {"minimum": 1, "maximum": MAX_BATCH},
    "k": {"minimum": 0, "maximum": MAX_BATCH},
    "after": {"minimum": 0},
    "waited": {"minimum": 0},
    "min_similarity": {"minimum": -1, "maximum": 1},
    "vector_weight": {"minimum": 0, "maximum": 1},
    "vector": {
        "description": "Numbers, or little-endian float32 in base64. Replies use base64.",
        "anyOf": [
            {
                "type": "array",
                "items": {"type": "number"},
                "minItems": 1,
                "maxItems": MAX_VECTOR_WIDTH,
            },
            {"type": "string", "contentEncoding": "base64"},
            {"type": "null"},
        ],
    },
}


class _WireSchema(GenerateJsonSchema):
    def timedelta_schema(self, schema: Any) -> JsonSchemaValue:
        return {"type": "number", "exclusiveMinimum": 0, "description": "Seconds."}

    def encode_default(self, dft: Any) -> Any:
        return to_json(dft)

    def dataclass_args_schema(self, schema: Any) -> JsonSchemaValue:
        result = super().dataclass_args_schema(schema)
        for name, field in result["properties"].items():
            field.update(_LIMITS.get(name, {}))
        return {**result, "additionalProperties": False}


def content(cls: type) -> dict[str, Any]:
    return {"application/json": {"schema": {"$ref": _REFERENCE.format(model=cls.__name__)}}}


def responses(reply: type, failures: Iterable[int] = _FAILURES) -> dict[int | str, dict[str, Any]]:
    return {
        200: {"description": (reply.__doc__ or "").partition("\n")[0], "content": content(reply)},
        **{
            status: {"description": _FAILURES[status], "content": content(Failure)}
            for status in failures
        },
    }


def add_components(document: dict[str, Any], types: Iterable[type]) -> None:
    _, definitions = TypeAdapter.json_schemas(
        [(cls, "validation", TypeAdapter(cls)) for cls in {*types, Failure}],
        ref_template=_REFERENCE,
        schema_generator=_WireSchema,
    )
    components = document.setdefault("components", {})
    components.setdefault("schemas", {}).update(definitions["$defs"])
    components.setdefault("securitySchemes", {})["token"] = {"type": "http", "scheme": "bearer"}
