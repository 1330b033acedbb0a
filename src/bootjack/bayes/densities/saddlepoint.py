"""The density of a resampled mean, without simulation."""

import numpy as np
from scipy.special import logsumexp, softmax

from bootjack.arrays import Array
from bootjack.bayes.densities.density import Density, central_grid, window
from bootjack.bayes.densities.screening import Screened
from bootjack.bayes.numerics.support import REAL
from bootjack.bayes.numerics.tables import interpolate, look_up
from bootjack.errors import BootjackError
from bootjack.interrupt import uninterrupted


def saddlepoint(sample: Screened, y: Array, frequency: Array | None = None) -> Density:
    """log f*(θ) = n[K(t) − tθ] − ½ log(2πK″(t)/n), where K′(t) = θ and K generates y's cumulants.

    The replicates only set the window.
    """
    with uninterrupted():
        from scipy.optimize import brentq

    values, index = np.unique(y, return_inverse=True)
    counts = np.bincount(index, frequency)
    n = counts.sum()
    mean = counts @ values / n
    sd = np.sqrt(counts @ (values - mean) ** 2 / n)
    z, log_share = (values - mean) / sd, np.log(counts / n)
    if n < 30 or (z**2).max() > 0.3 * n:
        raise BootjackError(
            "The saddlepoint is reliable with at least 30 observations, none of which makes over "
            f"30% of the sum of squares; here there are {n:,.0f}, and one makes "
            f"{(z**2).max() / n:.0%}. Leave ⟦density=⟧ at its default."
        )

    def log_density(theta: float) -> float:
        x = float((theta - mean) / sd)

        def excess(t: float) -> float:
            return softmax(log_share + t * z) @ z - x

        reach = 2 * abs(x) + 1e-8
        while excess(-reach) * excess(reach) > 0:
            reach *= 2
        t = brentq(excess, -reach, reach, xtol=1e-14)
        curvature = softmax(log_share + t * z) @ (z - x) ** 2 * sd**2
        return n * (logsumexp(log_share + t * z) - t * x) - np.log(2 * np.pi * curvature / n) / 2

    low, high, _ = window(sample, REAL)
    margin = np.ptp(values) / n / 2  # there is no saddlepoint at the ends of the data
    low, high = max(low, values[0] + margin), min(high, values[-1] - margin)
    table = interpolate(log_density, low, high)
    return Density(
        "saddlepoint approximation",
        sample,
        (low, high),
        central_grid(sample, low, high),
        lambda theta: look_up(theta, table),
        lambda theta: (np.zeros_like(theta), 0.0),
    )
