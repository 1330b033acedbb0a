"""Names for the array types that the folders exchange, and a search for equal rows."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[np.float64]
Codes: TypeAlias = NDArray[np.intp]
Mask: TypeAlias = NDArray[np.bool_]
AnyArray: TypeAlias = NDArray[Any]
Seed: TypeAlias = int | np.random.Generator | np.random.SeedSequence | None


def distinct_rows(rows: AnyArray) -> tuple[Codes, Codes]:
    """The first of each kind among some rows of whole numbers, and each row's kind."""
    rows = np.ascontiguousarray(rows)
    keys = rows.view(f"V{rows.itemsize * rows.shape[1]}") if rows.shape[1] > 1 else rows
    _, first, kinds = np.unique(keys.ravel(), return_index=True, return_inverse=True)
    return first, kinds
