"""Small pandas objects. Their constructors would take a fifth of a whole bootstrap of 100 rows."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

_FEW = 64  # labels or rows: beyond, pandas' fixed cost is lost in the rest


def labels(words: tuple[str, ...], name: str | None = None) -> pd.Index:
    """`pd.Index(words, name=name)`."""
    return _kept(words, name).copy(deep=True) if len(words) <= _FEW else pd.Index(words, name=name)


@functools.lru_cache
def _kept(words: tuple[str, ...], name: str | None) -> pd.Index:
    return pd.Index(words, name=name)


def frame_of(
    names: tuple[str, ...], rows: Sequence[Sequence[Any]], index: pd.Index
) -> pd.DataFrame:
    """The first fields of each row, under these names."""
    fields = list(zip(*rows, strict=True))[: len(names)]
    columns = [np.array(each) for each in fields]
    if not (0 < len(rows) <= _FEW and hasattr(pd.api, "internals")):  # which pandas 3 added
        return pd.DataFrame(dict(zip(names, columns, strict=False)), index, copy=False)
    blocks, places = [], dict[object, list[int]]()
    for place, column in enumerate(columns):
        if column.dtype.kind == "U":
            blocks.append((_kept(fields[place], None).array.copy(), np.array([place])))
        else:
            places.setdefault(column.dtype, []).append(place)
    blocks += [(np.array([columns[k] for k in own]), np.array(own)) for own in places.values()]
    return pd.api.internals.create_dataframe_from_blocks(blocks, index, labels(names))
