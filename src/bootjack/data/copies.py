"""Copies of pandas objects that are free where pandas copies on write."""

from typing import TypeVar

import pandas as pd

Pandas = TypeVar("Pandas", pd.DataFrame, pd.Series)

_PANDAS_2 = pd.__version__.startswith("2.")


def snapshot(data: Pandas) -> Pandas:
    """A copy that neither follows later edits of the original nor passes its own back."""
    return data.copy(deep=_PANDAS_2 and pd.options.mode.copy_on_write is not True)
