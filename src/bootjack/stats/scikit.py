"""scikit-learn's metrics, known by their names so that it need not be imported."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import pandas as pd

from bootjack import stats
from bootjack.data.frames import Source
from bootjack.stats.declaration import Statistic

_METRICS = {
    "accuracy_score": "accuracy",
    "average_precision_score": "average_precision",
    "brier_score_loss": "brier",
    "cohen_kappa_score": "kappa",
    "f1_score": "f1",
    "log_loss": "log_loss",
    "mean_absolute_error": "mae",
    "precision_score": "precision",
    "r2_score": "r2",
    "recall_score": "recall",
    "roc_auc_score": "auc",
    "root_mean_squared_error": "rmse",
}
_AVERAGES = ("binary", "micro", "macro", "weighted")


def metric_for(function: Any) -> Statistic | None:
    """The built-in form of a metric, or of a `partial` of one that sets only its average."""
    options = {}
    if isinstance(function, partial) and not function.args:
        function, options = function.func, function.keywords
    name = _METRICS.get(getattr(function, "__name__", ""))
    if name is None or not str(getattr(function, "__module__", "")).startswith("sklearn.metrics."):
        return None
    if _wrappers(function) > 1:  # one is scikit-learn's own check of the arguments
        return None
    maker = stats.REGISTRY[name]
    known = all(key in maker.options and value in _AVERAGES for key, value in options.items())
    return maker.make(**options) if known else None


def _wrappers(function: Any) -> int:
    """`functools.wraps` lends a name and a module to functions that may compute anything."""
    return 1 + _wrappers(function.__wrapped__) if hasattr(function, "__wrapped__") else 0


def suits(metric: Statistic, samples: Sequence[Source]) -> bool:
    """Whether the metric reads these data as scikit-learn would. It has one output, for one."""
    if len(samples) == 1:  # which no function of two arguments could take
        return True
    if len(samples) != 2 or len(samples[0].names) != 1:
        return False
    truth = samples[0].raw(0).dtype
    if isinstance(truth, pd.CategoricalDtype) and not truth.categories.is_monotonic_increasing:
        return False  # it sorts the labels, and we follow their declared order
    return len(samples[1].names) == 1 or bool(metric.coding and metric.coding.by_class)
