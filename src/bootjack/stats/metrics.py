"""The metrics of predictions, each declared once. Their conventions are scikit-learn's."""

import math
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from bootjack.errors import BootjackError, unknown
from bootjack.stats import confusion, labels, losses, metric_limits
from bootjack.stats.confusion import WEIGHINGS, Confusion, Score
from bootjack.stats.declaration import Statistic
from bootjack.stats.moments import of_sums
from bootjack.stats.orderings import AveragePrecision, RankCorrelation

# What a useless model scores depends on the data, so most metrics have no null of their own.
_metric = partial(Statistic, null=math.nan, takes_new_values=False, compares_models=True)


def accuracy(truth: Any = None, prediction: Any = None) -> Statistic:
    """The share of rows whose class was predicted.

    Args:
        truth: Each row's class.
        prediction: Its predicted class; or a list of columns, to compare models.

    Returns:
        A statistic for `bj.bootstrap`.

    Examples:
        >>> pairs = ([0, 0, 1, 1], [0, 1, 1, 1])
        >>> bj.bootstrap(pairs, bj.stats.accuracy()).estimate.round(3).item()
        0.75
    """
    return _metric(
        "accuracy",
        (truth, prediction),
        of_sums(losses.mean_of(losses.correct)),
        coding=labels.CLASSES,
        theory=metric_limits.of_accuracy,
        theory_reads_losses=True,
    )


def precision(
    truth: Any = None, prediction: Any = None, *, average: str = "binary", event: Any = None
) -> Statistic:
    """The share of predicted events that happened; 0 if none was predicted.

    Args:
        truth: Each row's class.
        prediction: Its predicted class; or a list of columns, to compare models.
        average: "binary" scores one class. "macro" is the mean of the classes' scores, "weighted"
            weighs them by their rows, and "micro" pools them.
        event: The class that "binary" scores: by default 1, True or the second sorted label.

    Returns:
        A statistic for `bj.bootstrap`.

    Examples:
        >>> pairs = ([0, 0, 1, 1], [0, 1, 1, 1])
        >>> bj.bootstrap(pairs, bj.stats.precision()).estimate.round(3).item()
        0.667
    """
    return _of_classes("precision", (truth, prediction), confusion.PRECISION, average, event)


def recall(
    truth: Any = None, prediction: Any = None, *, average: str = "binary", event: Any = None
) -> Statistic:
    """The share of events that were predicted; 0 if none happened.

    Args:
        truth: Each row's class.
        prediction: Its predicted class; or a list of columns, to compare models.
        average: "binary" scores one class. "macro" is the mean of the classes' scores, "weighted"
            weighs them by their rows, and "micro" pools them.
        event: The class that "binary" scores: by default 1, True or the second sorted label.

    Returns:
        A statistic for `bj.bootstrap`.

    Examples:
        >>> pairs = ([0, 0, 1, 1], [0, 1, 1, 1])
        >>> bj.bootstrap(pairs, bj.stats.recall()).estimate.round(3).item()
        1.0
    """
    return _of_classes("recall", (truth, prediction), confusion.RECALL, average, event)


def f1(
    truth: Any = None, prediction: Any = None, *, average: str = "binary", event: Any = None
) -> Statistic:
    """The harmonic mean of precision and recall.

    Args:
        truth: Each row's class.
        prediction: Its predicted class; or a list of columns, to compare models.
        average: "binary" scores one class. "macro" is the mean of the classes' scores, "weighted"
            weighs them by their rows, and "micro" pools them.
        event: The class that "binary" scores: by default 1, True or the second sorted label.

    Returns:
        A statistic for `bj.bootstrap`.

    Examples:
        >>> pairs = ([0, 0, 1, 1], [0, 1, 1, 1])
        >>> bj.bootstrap(pairs, bj.stats.f1()).estimate.round(3).item()
        0.8
    """
    return _of_classes("f1", (truth, prediction), confusion.F1, average, event)


def kappa(truth: Any = None, prediction: Any = None) -> Statistic:
    """Cohen's kappa: agreement beyond chance, as a share of the most that there could be.

    Args:
        truth: Each row's class.
        prediction: Its predicted class; or a list of columns, to compare models.

    Returns:
        A statistic for `bj.bootstrap`.

    Examples:
        >>> pairs = ([0, 0, 1, 1], [0, 1, 1, 1])
        >>> bj.bootstrap(pairs, bj.stats.kappa()).estimate.round(3).item()
        0.5
    """
    return _metric(
        "kappa",
        (truth, prediction),
        partial(Confusion, confusion.kappa),
        coding=labels.CLASSES,
        null=0.0,
        null_in_group=True,
        can_be_undefined=True,
        studentized_by="jackknife",
        theory=metric_limits.of_kappa,
    )


def average_precision(truth: Any = None, prediction: Any = None, *, event: Any = None) -> Statistic:
    """The mean, over the events, of the precision at each one's score.

    Args:
        truth: Each row's class.
        prediction: The event's score; a matrix, or a dict from class to column, with every
            class's; or a list of columns, to compare models.
        event: The class that a single column is about: by default 1, True or the second label.

    Returns:
        A statistic for `bj.bootstrap`.

    Examples:
        >>> pairs = ([0, 0, 1, 1], [1, 3, 2, 4])
        >>> bj.bootstrap(pairs, bj.stats.average_precision()).estimate.round(3).item()
        0.833
    """
    return _metric(
        "average_precision",
        (truth, prediction),
        AveragePrecision,
        coding=labels.SCORES,
        event=event,
        studentized_by="jackknife",
        theory=metric_limits.of_average_precision,
    )


def log_loss(truth: Any = None, prediction: Any = None, *, event: Any = None) -> Statistic:
    """The mean of minus the logarithm of the probability given to what happened.

    Args:
        truth: Each row's class.
        prediction: The event's probability; a matrix, or a dict from class to column, with every
            class's; or a list of columns, to compare models.
        event: The class that a single column is about: by default 1, True or the second label.

    Returns:
        A statistic for `bj.bootstrap`.

    Examples:
        >>> pairs = ([0, 1], [0.5, 1.0])
        >>> bj.bootstrap(pairs, bj.stats.log_loss()).estimate.round(3).item()
        0.347
    """
    return _metric(
        "log_loss",
        (truth, prediction),
        of_sums(losses.mean_of(losses.surprise)),
        coding=labels.CLIPPED,
        event=event,
        theory=partial(metric_limits.of_chances, losses.surprise),
    )


def brier(truth: Any = None, prediction: Any = None, *, event: Any = None) -> Statistic:
    """The mean squared error of probabilities, summed over the classes if they are over two.

    Args:
        truth: Each row's class.
        prediction: The event's probability; a matrix, or a dict from class to column, with every
            class's; or a list of columns, to compare models.
        event: The class that a single column is about: by default 1, True or the second label.

    Returns:
        A statistic for `bj.bootstrap`.

    Examples:
        >>> pairs = ([0, 1], [0.5, 1.0])
        >>> bj.bootstrap(pairs, bj.stats.brier()).estimate.round(3).item()
        0.125
    """
    return _metric(
        "brier",
        (truth, prediction),
        of_sums(losses.mean_of(losses.squared_chances)),
        coding=labels.CHANCES,
        event=event,
        theory=partial(metric_limits.of_chances, losses.squared_chances),
    )


def rmse(truth: Any = None, prediction: Any = None) -> Statistic:
    """The root of the mean squared error.

    Args:
        truth: Each row's value.
        prediction: Its predicted value; or a list of columns, to compare models.

    Returns:
        A statistic for `bj.bootstrap`.

    Examples:
        >>> pairs = ([1, 2, 3, 6], [1, 2, 3, 4])
        >>> bj.bootstrap(pairs, bj.stats.rmse()).estimate.round(3).item()
        1.0
    """
    return _metric(
        "rmse",
        (truth, prediction),
        of_sums(losses.mean_of(losses.squared, np.sqrt)),
        theory=partial(metric_limits.of_errors, losses.squared, np.sqrt),
        theory_reads_losses=True,
    )


def mae(truth: Any = None, prediction: Any = None) -> Statistic:
    """The mean absolute error.

    Args:
        truth: Each row's value.
        prediction: Its predicted value; or a list of columns, to compare models.

    Returns:
        A statistic for `bj.bootstrap`.

    Examples:
        >>> pairs = ([1, 2, 3, 6], [1, 2, 3, 4])
        >>> bj.bootstrap(pairs, bj.stats.mae()).estimate.round(3).item()
        0.5
    """
    return _metric(
        "mae",
        (truth, prediction),
        of_sums(losses.mean_of(losses.absolute)),
        theory=partial(metric_limits.of_errors, losses.absolute, np.positive),
        theory_reads_losses=True,
    )


def r2(truth: Any = None, prediction: Any = None) -> Statistic:
    """One minus the squared errors over the truth's squared distances from its mean.

    Args:
        truth: Each row's value.
        prediction: Its predicted value; or a list of columns, to compare models.

    Returns:
        A statistic for `bj.bootstrap`.

    Examples:
        >>> pairs = ([1, 2, 3, 6], [1, 2, 3, 4])
        >>> bj.bootstrap(pairs, bj.stats.r2()).estimate.round(3).item()
        0.714
    """
    return _metric("r2", (truth, prediction), of_sums(losses.R2), null=0.0, null_in_group=True)


def spearman(x: Any = None, y: Any = None) -> Statistic:
    """Spearman's correlation: Pearson's of the ranks, which are taken anew in each resample.

    Args:
        x: A column; or a list of columns, for each pair of them.
        y: Another; or a list of columns, to compare their correlations with `x`.

    Returns:
        A statistic for `bj.bootstrap`.

    Examples:
        >>> pairs = ([1, 2, 3], [2, 60, 4])
        >>> bj.bootstrap(pairs, bj.stats.spearman()).estimate.round(3).item()
        0.5
    """
    return _metric(
        "spearman",
        (x, y),
        RankCorrelation,
        null=0.0,
        null_in_group=True,
        can_be_undefined=True,
        is_symmetric=True,
        studentized_by="jackknife",
        theory=metric_limits.of_spearman,
    )


def _of_classes(
    name: str, columns: tuple[Any, Any], score: Score, average: str, event: Any
) -> Statistic:
    """One class's score, or an average of every class's."""
    if average == "binary":
        return _metric(
            name,
            columns,
            of_sums(losses.share_of(score.counts, score.then)),
            coding=labels.EVENTS,
            event=event,
            theory=partial(metric_limits.of_share, score),
            theory_reads_losses=True,
        )
    if average not in (known := ["binary", "micro", *WEIGHINGS]):
        raise unknown("average", average, known)
    if event is not None:
        raise BootjackError(
            f"⟦event=⟧ picks one class, and ⟦average={average!r}⟧ takes all. Give one."
        )
    if average == "micro":  # a row has one class, so each miss is also one false alarm
        return replace(accuracy(*columns), name=name, average=average, shown=(average,))
    weigh = WEIGHINGS[average]
    return _metric(
        name,
        columns,
        partial(Confusion, partial(confusion.averaged, score, weigh)),
        coding=labels.CLASSES,
        average=average,
        shown=(average,),
        studentized_by="jackknife",
        theory=partial(metric_limits.of_average, score, weigh),
    )
