"""Statistics that `bj.bootstrap` computes on many replicates at once.

`__all__` is their registry: names in a call, on the command line and in a file are found there.
"""

# ruff: noqa: F405

from bootjack.stats.catalogue import *  # noqa: F403
from bootjack.stats.declaration import Statistic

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
