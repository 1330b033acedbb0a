"""The covariance of stored replicates."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from bootjack.arrays import Array
from bootjack.inference.calibration import Calibration
from bootjack.inference.spread import SPREAD_ONLY


def covariance(estimate: Array, draws: Array, calibrations: Sequence[Calibration]) -> Array:
    """Each pair's, over the replicates where both are defined. Its diagonal is std_error²."""
    usable = ~np.isinf(draws).any(axis=0) & np.array([c.rests_on is None for c in calibrations])
    draws, scheme = np.where(usable, draws, np.nan), calibrations[0].scheme
    if scheme not in SPREAD_ONLY:
        return pd.DataFrame(draws).cov().to_numpy()
    distances = draws - (estimate if scheme == "survey" else draws.mean(axis=0))
    return distances.T @ distances / len(draws)
