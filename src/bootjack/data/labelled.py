"""Numbers that stand for labels: Stata's and SPSS's codes, and a file's own spelling, as in 007."""

from collections import Counter
from collections.abc import Mapping
from typing import Any, Self

import pandas as pd

from bootjack.errors import BootjackError

ATTRIBUTE = "value_labels"  # in a frame's attrs: by column, its ValueLabels


class ValueLabels(dict[Any, str]):
    """A label for some of a column's numbers. It is never changed once it is made."""

    declared = False  # by the file's author, rather than taken from the numbers' spelling
    is_factor = False  # whether every value in the file has a declared label
    as_read: pd.Series | None = None  # the file's codes, by row number

    @classmethod
    def declare(cls, labels: Mapping[Any, str], column: pd.Series) -> Self:
        """Codes that share a label are told apart by their numbers."""
        uses = Counter(labels.values())
        new = cls({k: f"{v} ({_plain(k)})" if uses[v] > 1 else v for k, v in labels.items()})
        new.declared, new.is_factor = True, bool(column.dropna().isin(list(new)).all())
        new.as_read = column.copy()
        return new

    def __deepcopy__(self, memo: Any) -> Self:  # pandas copies attrs in every operation
        return self

    def __getstate__(self) -> dict[str, Any]:  # a pickle of some rows must not hold the others
        return vars(self) | {"as_read": None}

    def require_current(self, column: pd.Series) -> None:
        """Refuse a column in which one code has been put for another, in the file's own rows."""
        if self.as_read is None or not column.index.isin(self.as_read.index).all():
            return
        pairs = {"old": self.as_read[column.index].array, "new": self.codes(column).array}
        found = pd.DataFrame(pairs).dropna().drop_duplicates()
        if found.old.is_unique and (found.old != found.new).any():
            raise BootjackError(
                f"{column.name!r} has been recoded, so the file's value labels no longer fit it. "
                f"Give it a new name, or delete .attrs[{ATTRIBUTE!r}][{column.name!r}]."
            )

    def codes(self, column: pd.Series) -> pd.Series:
        """The column as numbers, if it has been given its labels in their place."""
        if column.dtype.kind == "O" and column.dropna().isin(list(self.values())).all():
            return column.astype(object).map({label: code for code, label in self.items()})
        return column

    def factor(self, column: pd.Series) -> pd.Series:
        """The labels, in the order of their numbers. A number without one is its own label."""
        codes, numbers = pd.factorize(column, sort=True)
        levels = [self.get(each, _plain(each)) for each in numbers.tolist()]
        if len(set(levels)) < len(levels):  # a label is another value's number
            return column
        return pd.Series(pd.Categorical.from_codes(codes, levels, ordered=True))


def _plain(code: Any) -> str:
    return str(code).removesuffix(".0")


def labels_of(data: Any, name: Any) -> ValueLabels | None:
    """What `read_table` attached to a frame's column, or to a Series taken from it."""
    attached = data.attrs.get(ATTRIBUTE)
    labels = attached.get(name) if isinstance(attached, dict) else None
    return labels if isinstance(labels, ValueLabels) else None
