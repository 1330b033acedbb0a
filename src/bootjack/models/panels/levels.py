"""What became of the absorbed factors' levels."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from bootjack.data.panels import Absorbed
from bootjack.data.units import Units
from bootjack.models.panels.factors import is_nested

_COLUMNS = ("levels", "singletons", "no_events", "lost", "nested")


def level_counts(factors: Sequence[Absorbed], units: Units) -> pd.DataFrame:
    """The table of `Fit.absorbed`."""
    rows = [
        (
            *(factor.levels, factor.singletons, factor.eventless, _lost(factor, units)),
            any(is_nested(factor, way.cluster) for way in units.ways),
        )
        for factor in factors
    ]
    return pd.DataFrame(rows, pd.Index([f.name for f in factors], name="factor"), _COLUMNS)


def _lost(factor: Absorbed, units: Units) -> float:
    """The expected number of levels whose units, in one way or another, are all left undrawn."""
    kept = np.ones(factor.levels)
    for way in units.ways:
        codes = factor.codes
        if way.cluster is not None:
            codes = pd.unique(way.cluster * factor.levels + codes) % factor.levels
        # A level that an abridged table lacks lies in one cluster.
        spans = np.bincount(codes, way.copies, factor.levels).clip(min=1)
        kept *= 1 - (1 - spans / way.size) ** way.size
    return float((1 - kept).sum())
