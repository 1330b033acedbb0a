"""Our records as JSON values, and back with every field checked against its annotation."""

import dataclasses
import functools
from types import UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

import numpy as np

from bootjack.arrays import Array
from bootjack.display.formats import NOT_FINITE
from bootjack.saving.schema import TAGS

_hints: Any = functools.cache(get_type_hints)
_TAGGED = {tag: kind for kind, tag in TAGS.items()}


def as_fields(value: Any) -> Any:
    """A record as dicts and lists. An array is a list of rows."""
    if isinstance(value, tuple):
        return [*map(as_fields, value)]
    if isinstance(value, np.ndarray):
        return np.atleast_2d(value).tolist()
    if not dataclasses.is_dataclass(value):
        return value
    tag = {"form": TAGS[type(value)]} if type(value) in TAGS else {}
    return tag | {f.name: as_fields(getattr(value, f.name)) for f in dataclasses.fields(value)}


def read_record(kind: Any, value: Any) -> Any:
    """The value as the annotated kind, or a ValueError. Only the kind decides what is built."""
    origin, parts = get_origin(kind), get_args(kind)
    if kind == Array:
        return np.array(read_record(tuple[tuple[float, ...], ...], value), ndmin=2)
    if origin in (Union, UnionType):
        for each in parts[:-1]:
            try:
                return read_record(each, value)
            except ValueError:
                continue
        return read_record(parts[-1], value)
    if isinstance(kind, type) and dataclasses.is_dataclass(kind) and isinstance(value, dict):
        return _record(kind, dict(value))
    if origin is tuple and isinstance(value, list):
        kinds = parts[:1] * len(value) if parts[-1] is ... else parts
        return tuple(read_record(*pair) for pair in zip(kinds, value, strict=True))
    if origin is dict and isinstance(value, dict):
        return {name: read_record(parts[1], each) for name, each in value.items()}
    if kind is float and (type(value) in (int, float) or value in tuple(NOT_FINITE.values())):
        return float(value)
    if kind is str and isinstance(value, str):
        return value
    if kind is Any or type(value) is kind or (origin is Literal and value in parts):
        return value
    raise ValueError(f"{value!r:.40} is not of the kind expected")


def _record(kind: type, fields: dict[str, Any]) -> Any:
    own: Any = _TAGGED[fields.pop("form")] if kind in TAGS else kind
    if not issubclass(own, kind):
        raise ValueError(f"a {own.__name__} is out of place")
    return own(**{name: read_record(_hints(own)[name], each) for name, each in fields.items()})
