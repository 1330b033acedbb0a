"""Replicates that another tool made, as checked arrays."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from bootjack.errors import BootjackError, listing
from bootjack.inference.calibration import Calibration
from bootjack.run.provenance import Provenance
from bootjack.run.replicates import Replicates
from bootjack.run.terms import Term
from bootjack.schemes.base import require_whole


def read_replicates(draws: Any, estimate: Any, n: int | None) -> Replicates:
    """Arguments are those of `Bootstrap.from_replicates`."""
    if isinstance(draws, Mapping):
        draws = pd.DataFrame(draws)
    columns = getattr(draws, "column_names", getattr(draws, "columns", None))  # Arrow's, or others'
    named = isinstance(estimate, Mapping | pd.Series)
    names = list(columns if columns is not None else estimate.keys() if named else ())
    if named and set(names) != set(estimate.keys()):
        raise BootjackError(f"The estimate needs a value for each of {listing(names)}, only.")
    try:
        table = np.array(draws, dtype=float, order="F")
        values = np.array([estimate[name] for name in names] if named else estimate, float, ndmin=1)
    except (TypeError, ValueError) as error:
        raise BootjackError(f"The replicates and the estimate must be numbers: {error}") from error
    table = table[:, None] if table.ndim == 1 else table
    if table.ndim != 2 or len(table) < 2 or values.shape != table.shape[1:]:
        raise BootjackError(
            "The replicates need a row each, at least two, and a column for each estimate; here "
            f"they have shape {table.shape}, with {values.size} estimates."
        )
    if not names:
        lone = getattr(draws, "name", None) or "statistic"
        names = [lone] if len(values) == 1 else [f"statistic[{j}]" for j in range(len(values))]
    units = None if n is None else require_whole("n", n, 2, 2**53)
    terms, known = [Term(str(name)) for name in names], Calibration(units, scheme="external")
    return Replicates(terms, values, table, Provenance("Bootstrap"), known=[known] * len(terms))
