"""A record of the in-memory code, as the subclass that stands for a whole table."""

from dataclasses import fields
from typing import Any, TypeVar

Record = TypeVar("Record")


def extended(record: Any, kind: type[Record], **more: Any) -> Record:
    """With the same fields, but for those that are given."""
    return kind(**({each.name: getattr(record, each.name) for each in fields(record)} | more))
