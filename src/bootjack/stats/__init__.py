"""Statistics that `bj.bootstrap` computes on many replicates at once.

A column is a name, an expression, or a value for each row. The columns may be left out if the data
have just as many as the statistic takes.
"""

# ruff: noqa: F405

from bootjack.stats.catalogue import *  # noqa: F403
from bootjack.stats.declaration import Maker, Statistic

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
    "winsorized_mean",
]

# Names in a call, on the command line and in a saved file are all looked up here.
REGISTRY = {name: Maker.of(globals()[name]) for name in __all__ if name != "Statistic"}
