"""Replicates and posteriors as xarray datasets, in the shape that ArviZ reads."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from bootjack.arrays import Array, Seed
from bootjack.errors import BootjackError
from bootjack.interrupt import uninterrupted
from bootjack.run.replicates import Replicates
from bootjack.schemes.streams import choose_seed


def replicates_to_xarray(boot: Replicates) -> Any:
    """The variable `replicates`, as one chain, with each term's `estimate` as a coordinate."""
    about = boot.provenance
    attributes = {"title": about.title, "scheme": about.scheme}
    if about.seed is not None:
        attributes["seed"] = str(about.seed)  # netCDF has no integer as large as a seed can be
    dataset = _dataset("replicates", boot.draws.copy(), boot.names, attributes)
    return dataset.assign_coords(estimate=("term", boot.estimate.copy()))


def posterior_to_xarray(
    table: pd.DataFrame, weights: Array, checks: dict[str, float], rng: Seed
) -> Any:
    """The variable `posterior`: as many draws as replicates, resampled by their weights.

    Resampling is systematic, so a replicate appears within one of its expected number of times.
    Its copies are adjacent, which lets a chain's diagnostics see that they are not independent.
    """
    usable = np.flatnonzero(weights)
    count, totals = len(weights), np.cumsum(weights[usable])
    points = (np.random.default_rng(choose_seed(rng)).random() + np.arange(count)) / count
    chosen = usable[np.searchsorted(totals / totals[-1], points)]
    return _dataset("posterior", table.to_numpy()[chosen], table.columns, checks)


def _dataset(name: str, draws: Array, terms: Sequence[str], attributes: dict[str, Any]) -> Any:
    try:
        with uninterrupted():
            import xarray
    except ImportError as error:
        raise BootjackError(
            "to_xarray needs the xarray package, which is an extra. Install it with "
            "`pip install xarray`, or install bootjack[xarray]."
        ) from error
    labels = {"chain": [0], "draw": np.arange(len(draws)), "term": list(terms)}
    return xarray.Dataset({name: (tuple(labels), draws[None])}, labels, attributes)
