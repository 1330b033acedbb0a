"""Statistics that `bj.bootstrap` computes on many replicates at once.

A column is a name, an expression, or a value for each row. The columns may be left out if the data
have just as many as the statistic takes. A list of names gives a term for each.
"""

# ruff: noqa: F405

from bootjack.stats.catalogue import *  # noqa: F403
from bootjack.stats.declaration import Maker, Statistic
from bootjack.stats.metrics import *  # noqa: F403

__all__ = [
    "Statistic",
    "accuracy",
    "auc",
    "average_precision",
    "brier",
    "correlation",
    "covariance",
    "f1",
    "kappa",
    "log_loss",
    "mae",
    "mean",
    "median",
    "precision",
    "proportion",
    "quantile",
    "r2",
    "ratio",
    "recall",
    "rmse",
    "sd",
    "spearman",
    "sum",
    "trimmed_mean",
    "var",
    "winsorized_mean",
]

# Names in a call, on the command line and in a saved file are all looked up here.
REGISTRY = {name: Maker.of(globals()[name]) for name in __all__ if name != "Statistic"}
