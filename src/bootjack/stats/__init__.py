"""Statistics that `bj.bootstrap` computes on many replicates at once."""

from bootjack.stats.statistic import (
    Statistic,
    auc,
    correlation,
    covariance,
    mean,
    median,
    proportion,
    quantile,
    ratio,
    sd,
    sum,
    trimmed_mean,
    var,
)

__all__ = [
    "Statistic",
    "auc",
    "correlation",
    "covariance",
    "mean",
    "median",
    "proportion",
    "quantile",
    "ratio",
    "sd",
    "sum",
    "trimmed_mean",
    "var",
]
