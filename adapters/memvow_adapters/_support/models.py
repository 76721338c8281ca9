"""Builds a host's pydantic objects for search hits, whose fields need no validating."""

from __future__ import annotations

from datetime import datetime
from typing import Any, TypeVar

from pydantic import BaseModel

Model = TypeVar("Model", bound=BaseModel)

_set_fields, _set_given, _set_extra, _set_private = (
    vars(BaseModel)[f"__{slot}__"].__set__
    for slot in ("dict", "pydantic_fields_set", "pydantic_extra", "pydantic_private")
)


def filled(blank: Model, fields: dict[str, Any]) -> Model:
    """A faster `blank.model_copy(update=fields)`, for a model with no extra or private fields."""
    model = object.__new__(type(blank))
    _set_fields(model, blank.__dict__ | fields)
    _set_given(model, {*fields})
    _set_extra(model, None)
    _set_private(model, None)
    return model


def naive(time: datetime) -> datetime:
    """A faster `time.replace(tzinfo=None)`."""
    return datetime.combine(time, time.time())
