"""A hash of some columns that pieces of their rows add up to, in any order."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from bootjack.data.columns import is_numbers
from bootjack.data.frames import Source

_GAP = 0x7FF8000000000000  # the bits of a NaN


def checksum(source: Source, names: Collection[str]) -> list[int]:
    """Two sums over the rows, which mean the same modulo 2⁶⁴ whichever library held them."""
    rows = np.zeros(len(source.index), np.uint64)
    for name in sorted(names):
        column = source.column(name, "untouched")
        if is_numbers(column.values):
            words = np.add(column.values, 0.0, dtype=float).view(np.uint64)
        else:
            codes, levels = pd.factorize(column.values)
            texts = np.array([*map(str, levels), ""], object)
            words = pd.util.hash_array(texts, categorize=False)[codes]
        if column.missing is not None:
            words[column.missing] = _GAP
        rows = pd.util.hash_array(rows ^ words)
    return [int(rows.sum()), int(pd.util.hash_array(rows).sum())]
