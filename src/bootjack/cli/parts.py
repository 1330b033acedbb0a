"""A result in each of the forms that the command can give it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd

from bootjack.cli.wording import for_command
from bootjack.display.text import View


@dataclass(frozen=True)
class Part:
    """One table or reading.

    Attributes:
        key: The option that asked for it, which is its name in JSON; "summary" for the main table.
        frame: Its numbers, for CSV and JSON.
        page: What a reader sees: a `View`, or a Bayes result's `Page`.
        result: The library's own object, where that can draw itself.
        facts: Further fields for JSON.
    """

    key: str
    frame: pd.DataFrame
    page: Any
    result: Any = None
    facts: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        notes = [for_command(note) for note in self.page.notes]
        object.__setattr__(self, "page", replace(self.page, notes=notes))

    @property
    def is_table(self) -> bool:
        """Whether it is a table, and not a reading in words."""
        return isinstance(self.page, View)

    def fields(self) -> dict[str, Any]:
        """The part as a JSON object."""
        rows = self.frame.reset_index().to_dict("records")
        return {"title": self.page.title, **self.facts, "results": rows, "notes": self.page.notes}
