"""Parsed JSON back to our records, with every field checked against its annotation."""

import dataclasses
import functools
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

from bootjack.display.formats import NOT_FINITE

_hints = functools.cache(get_type_hints)


def read_record(kind: Any, value: Any) -> Any:
    """The value as the annotated kind, or a ValueError. Only the kind decides what is built."""
    origin, parts = get_origin(kind), get_args(kind)
    if origin in (Union, UnionType):
        return _one_of(parts, value)
    if isinstance(kind, type) and dataclasses.is_dataclass(kind) and isinstance(value, dict):
        return _record(kind, value)
    if origin is tuple and isinstance(value, list):
        kinds = parts[:1] * len(value) if parts[-1] is ... else parts
        return tuple(read_record(*pair) for pair in zip(kinds, value, strict=True))
    if origin is dict and isinstance(value, dict):
        return {name: read_record(parts[1], each) for name, each in value.items()}
    if kind is float and (type(value) in (int, float) or value in tuple(NOT_FINITE.values())):
        return float(value)
    if kind is Any or type(value) is kind or (origin is Literal and value in parts):
        return value
    raise ValueError(f"{value!r:.40} is not of the kind expected")


def _record(kind: type, fields: dict[str, Any]) -> Any:
    hints = _hints(kind)
    if fields.keys() != hints.keys():
        raise ValueError(f"the fields of a {kind.__name__} are wrong")
    return kind(**{name: read_record(hints[name], each) for name, each in fields.items()})


def _one_of(kinds: tuple[Any, ...], value: Any) -> Any:
    if value is None and NoneType in kinds:
        return None
    *others, last = (kind for kind in kinds if kind is not NoneType)
    for kind in others:
        try:
            return read_record(kind, value)
        except ValueError:
            continue
    return read_record(last, value)
