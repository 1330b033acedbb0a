"""How long a series' dependence lasts: the best length of a block, and what blocks miss."""

import math

import numpy as np

from bootjack.arrays import Array


def _autocovariances(series: Array, most: int) -> Array:
    n = len(series)
    spectrum = np.fft.rfft(series - series.mean(), 1 << (n + most).bit_length())
    return np.fft.irfft(np.abs(spectrum) ** 2)[: most + 1] / n


def best_length(series: Array, kind: str) -> float:
    """The length that best estimates the variance of a series' mean.

    This is the rule of Politis and White (2004), as corrected by Patton, Politis and White (2009).
    """
    n = len(series)
    quiet_lags = max(5, int(math.log10(n)))
    most = math.ceil(math.sqrt(n)) + quiet_lags
    covariances = _autocovariances(series, most)
    if not covariances[0] > 0:
        return 1.0
    small = np.abs(covariances) < 2 * math.sqrt(math.log10(n) / n) * covariances[0]
    quiet = np.flatnonzero(np.lib.stride_tricks.sliding_window_view(small, quiet_lags).all(axis=1))
    window = min(2 * quiet[0], most) if quiet.size else most
    lags = np.arange(1, window + 1)
    tapered = np.minimum(1, 2 * (1 - lags / window)) * covariances[lags]
    bias, variance = 2 * lags @ tapered, covariances[0] + 2 * tapered.sum()
    noise = (2 if kind == "stationary" else 4 / 3) * variance**2
    longest = math.ceil(min(3 * math.sqrt(n), n / 3))
    return max(1.0, min((2 * bias**2 / noise * n) ** (1 / 3), longest) if noise else longest)


def shortfall(series: Array, length: float, kind: str) -> tuple[float, float]:
    """The factor by which blocks understate a mean's standard error, and the independent pieces.

    Both are those of a first-order autoregression. Its coefficient is the larger of those that
    the correlations at lag 1 and, if it stands out from noise, at the block's length imply.
    """
    n, lag = len(series), round(length)
    centred = series - series.mean()
    if not (squares := float(centred @ centred)) > 0:
        return 1.0, n
    first, far = (float(centred[k:] @ centred[:-k]) / squares for k in (1, lag))
    rho = max(first, far ** (1 / lag) if far > 3 / math.sqrt(n / lag) else 0, 0)
    rho = min(rho + (1 + 4 * rho) / n, 1 - 1 / n)  # the usual correction for its bias
    lags = np.arange(1, min(n, math.ceil(30 / (1 - rho))))

    def long_run(window: Array) -> float:
        return 1 + 2 * float(window @ rho**lags)

    whole = long_run(1 - lags / n)
    seen = long_run(
        (1 - 1 / length) ** lags if kind == "stationary" else (1 - lags / length).clip(0)
    )
    # Centring on the sample's mean costs each block its share of that mean's variance.
    return math.sqrt(whole / max(seen - whole * length / n, seen / 4)), n / whole / 2
