"""Importance weights: how far to trust them, and summaries of weighted draws."""

import numpy as np
from scipy.special import softmax

from bootjack.arrays import Array


def effective_size(log_weights: Array) -> float:
    """(Σw)²/Σw²."""
    if not np.isfinite(log_weights).any():
        return 0.0
    return float(1 / (softmax(log_weights) ** 2).sum())


def pareto_k(weights: Array) -> float:
    """The shape of a generalised Pareto fit to the largest weights; NaN if tied or all but equal.

    This is Zhang and Stephens' estimate, drawn slightly towards ½ as in Pareto-smoothed
    importance sampling. Above ½ the weights have no variance.
    """
    size = int(min(len(weights) / 5, 3 * np.sqrt(len(weights))))
    largest = np.sort(np.partition(weights, -size - 1)[-size - 1 :])
    level = largest[-1] * np.count_nonzero(weights) < 1.5 * weights.sum()
    if level or (np.diff(largest) <= 1e-12 * largest[1:]).mean() > 0.25:
        return np.nan
    excess = largest[1:] - largest[0]
    points = 30 + int(np.sqrt(size))
    spacing = 1 - np.sqrt(points / (np.arange(points) + 0.5))
    slopes = 1 / excess[-1] + spacing / (3 * excess[int(size / 4 + 0.5) - 1])
    shapes = np.log1p(-slopes[:, None] * excess).mean(axis=1)
    slope = softmax(size * (np.log(-slopes / shapes) - shapes - 1)) @ slopes
    return float((size * np.log1p(-slope * excess).mean() + 5) / (size + 10))


def heavy_tailed(weights: Array, k: float) -> bool:
    """Whether a few weights dominate. k has no scale, so alone it may flag harmless ones."""
    return bool(k > 0.5 and weights.max() > 5 * weights.sum() / np.count_nonzero(weights))


def moments(values: Array, weights: Array | None = None) -> tuple[float, float, float]:
    """Mean, standard deviation and kurtosis."""
    mean = np.average(values, weights=weights)
    with np.errstate(over="ignore", invalid="ignore", divide="ignore"):
        squares = (values - mean) ** 2
        variance = np.average(squares, weights=weights)
        kurtosis = np.average((squares / variance) ** 2, weights=weights)
    return float(mean), float(np.sqrt(variance)), float(kurtosis)


def summarise(draws: Array, weights: Array, level: float) -> dict[str, float]:
    """The mean, SD, median, equal-tailed interval and shortest interval of weighted draws."""
    kept = np.flatnonzero(weights)
    order = kept[np.argsort(draws[kept])]
    values, mass = draws[order], weights[order]
    below = np.cumsum(mass) - mass / 2
    low, median, high = np.interp([(1 - level) / 2, 0.5, (1 + level) / 2], below, values)
    starts = np.linspace(0, 1 - level, 501)
    lows, highs = np.interp([starts, starts + level], below, values)
    shortest = np.argmin(highs - lows)
    mean, sd, _ = moments(values, mass)
    return {
        "estimate": mean,
        "std_error": sd,
        "conf_low": low,
        "conf_high": high,
        "median": median,
        "hdi_low": lows[shortest],
        "hdi_high": highs[shortest],
    }
