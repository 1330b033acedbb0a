"""The built-in statistics, each declared once."""

from collections.abc import Sequence
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np

from bootjack.errors import BootjackError
from bootjack.stats import counts, formulas
from bootjack.stats.adjusted import adjusted
from bootjack.stats.declaration import Statistic, several
from bootjack.stats.moments import of_sums
from bootjack.stats.ranks import Concordance, Window
from bootjack.stats.winsorized import Winsorized


def mean(column: Any = None, *, adjust: Any = None) -> Statistic:
    """The mean of a column, which may be left out if the data have just one.

    Args:
        column: A name, an expression or a value for each row; or a list of names.
        adjust: One or more columns from before an experiment. Each group of `compare=` is moved
            to their common means by a regression that every replicate refits (CUPED). A row that
            lacks such a value is kept, and the lack is itself adjusted for.

    Returns:
        A statistic for `bj.bootstrap`.

    Examples:
        >>> bj.bootstrap([1, 2, 6], bj.stats.mean()).estimate.item()
        3.0
    """
    plain = Statistic(
        "mean",
        (column,),
        of_sums(formulas.MEAN),
        is_mean=True,
        takes_residuals=True,
        likelihood="mean",
        theory=counts.of_mean,
    )
    return adjusted(plain, several(adjust))


def sum(column: Any = None) -> Statistic:
    """The total. With `weights=` it is Σ w·x, with the weights as given.

    Args:
        column: A name, an expression or a value for each row; or a list of names.

    Returns:
        A statistic for `bj.bootstrap`.

    Examples:
        >>> bj.bootstrap([1, 2, 6], bj.stats.sum()).estimate.item()
        9.0
    """
    return Statistic("sum", (column,), of_sums(formulas.TOTAL), is_total=True, theory=counts.of_sum)


def proportion(column: Any = None, *, event: Any = None, adjust: Any = None) -> Statistic:
    """The share of rows with the event: by default 1, True or the second sorted label.

    Args:
        column: A name, an expression or a value for each row; or a list of names.
        event: The outcome to count.
        adjust: As for `mean`.

    Returns:
        A statistic for `bj.bootstrap`.

    Examples:
        >>> bj.bootstrap(["a", "b", "b", "b"], bj.stats.proportion(event="a")).estimate.item()
        0.25
    """
    return replace(
        mean(column, adjust=adjust),
        name="proportion",
        event=event,
        has_event=True,
        takes_residuals=False,
    )


def var(column: Any = None) -> Statistic:
    """The variance, with divisor n − 1.

    Args:
        column: A name, an expression or a value for each row; or a list of names.

    Returns:
        A statistic for `bj.bootstrap`.

    Examples:
        >>> bj.bootstrap([1, 3, 5], bj.stats.var()).estimate.item()
        4.0
    """
    return Statistic("var", (column,), of_sums(formulas.VARIANCE), likelihood="variance")


def sd(column: Any = None) -> Statistic:
    """The standard deviation, with divisor n − 1.

    Args:
        column: A name, an expression or a value for each row; or a list of names.

    Returns:
        A statistic for `bj.bootstrap`.

    Examples:
        >>> bj.bootstrap([1, 3, 5], bj.stats.sd()).estimate.item()
        2.0
    """
    return Statistic("sd", (column,), of_sums(formulas.SD), likelihood="sd")


def median(column: Any = None) -> Statistic:
    """The median.

    Args:
        column: A name, an expression or a value for each row; or a list of names.

    Returns:
        A statistic for `bj.bootstrap`.

    Examples:
        >>> bj.bootstrap([1, 2, 6], bj.stats.median()).estimate.item()
        2.0
    """
    return replace(quantile(column, q=0.5), name="median", shown=())


def quantile(column: Any = None, *, q: float | Sequence[float]) -> Statistic:
    """One quantile or several, interpolated as NumPy does by default.

    Args:
        column: A name, an expression or a value for each row; or a list of names.
        q: A level from 0 to 1, or several.

    Returns:
        A statistic for `bj.bootstrap`.

    Examples:
        >>> bj.bootstrap([0, 10, 20], bj.stats.quantile(q=0.75)).estimate.item()
        15.0
    """
    given = np.ravel(q).tolist()
    if not given or not all(isinstance(level, Real) and 0 <= float(level) <= 1 for level in given):
        raise BootjackError(
            f"q must be one or more numbers from 0 to 1, not {q!r}. For the 90th percentile, "
            "give q=0.9."
        )
    levels = tuple(map(float, given))
    shown = levels if len(levels) == 1 else ()
    return Statistic(
        "quantile",
        (column,),
        Window,
        q=levels,
        shown=shown,
        studentized_by=None,
        theory=counts.of_quantile,
    )


def trimmed_mean(column: Any = None, *, trim: float = 0.1) -> Statistic:
    """The mean without the ⌊trim · n⌋ lowest values and as many of the highest.

    Args:
        column: A name, an expression or a value for each row; or a list of names.
        trim: The share that is cut from each end.

    Returns:
        A statistic for `bj.bootstrap`.

    Examples:
        >>> bj.bootstrap([0, 2, 4, 99], bj.stats.trimmed_mean(trim=0.25)).estimate.item()
        3.0
    """
    if not (isinstance(trim, Real) and 0 <= trim < 0.5):
        raise BootjackError(
            f"⟦trim⟧ is the share cut from each end, at least 0 and under 0.5, not {trim!r}."
        )
    trim = float(trim)
    return Statistic(
        "trimmed_mean", (column,), Window, trim=trim, shown=(trim,), studentized_by="jackknife"
    )


def winsorized_mean(column: Any = None, *, trim: float = 0.1) -> Statistic:
    """The mean once the ⌊trim · n⌋ lowest values, and as many of the highest, are set to the next.

    Each group has its own caps, and they are found afresh in every replicate.

    Args:
        column: A name, an expression or a value for each row; or a list of names.
        trim: The share that is capped at each end.

    Returns:
        A statistic for `bj.bootstrap`.

    Examples:
        >>> bj.bootstrap([0, 2, 3, 7, 99], bj.stats.winsorized_mean(trim=0.2)).estimate.item()
        4.2
    """
    return replace(trimmed_mean(column, trim=trim), name="winsorized_mean", evaluator=Winsorized)


def ratio(numerator: Any = None, denominator: Any = None, *, adjust: Any = None) -> Statistic:
    """One column's total over another's. Both may be left out if the data have just two.

    Args:
        numerator: The column whose total is divided.
        denominator: The column by whose total it is divided.
        adjust: As for `mean`. The two columns' own earlier values are the usual choice.

    Returns:
        A statistic for `bj.bootstrap`.

    Examples:
        >>> bj.bootstrap({"x": [1, 2, 3], "y": [2, 4, 9]}, bj.stats.ratio("y", "x")).estimate.item()
        2.5
    """
    plain = Statistic(
        "ratio",
        (numerator, denominator),
        of_sums(formulas.RATIO),
        null=1.0,
        can_be_undefined=True,
        theory=counts.of_ratio,
    )
    return adjusted(plain, several(adjust))


def covariance(x: Any = None, y: Any = None) -> Statistic:
    """The covariance, with divisor n − 1.

    Args:
        x: A column; or a list of columns, for each pair of them.
        y: Another column.

    Returns:
        A statistic for `bj.bootstrap`.

    Examples:
        >>> bj.bootstrap({"x": [1, 2, 3], "y": [2, 4, 9]}, bj.stats.covariance()).estimate.item()
        3.5
    """
    return Statistic(
        "covariance",
        (x, y),
        of_sums(formulas.COVARIANCE),
        is_symmetric=True,
        null_in_group=True,
        theory=counts.of_association,
    )


def correlation(x: Any = None, y: Any = None) -> Statistic:
    """Pearson's correlation. It is undefined where a column does not vary.

    Args:
        x: A column; or a list of columns, for each pair of them.
        y: Another column.

    Returns:
        A statistic for `bj.bootstrap`.

    Examples:
        >>> bj.bootstrap({"x": [1, 2, 3], "y": [2, 6, 4]}, bj.stats.correlation()).estimate.item()
        0.5
    """
    return Statistic(
        "correlation",
        (x, y),
        of_sums(formulas.CORRELATION),
        is_symmetric=True,
        null_in_group=True,
        can_be_undefined=True,
        likelihood="correlation",
        theory=counts.of_association,
    )


def auc(label: Any = None, score: Any = None, *, event: Any = None) -> Statistic:
    """The area under the ROC curve: how often an event outscores a non-event, ties as half.

    Args:
        label: Each row's outcome, of two.
        score: Higher where an event is likelier; or a list of columns, to compare models.
        event: The outcome to count: by default 1, True or the second sorted label.

    Returns:
        A statistic for `bj.bootstrap`.

    Examples:
        >>> bj.bootstrap(([0, 0, 1, 1], [1, 3, 2, 4]), bj.stats.auc()).estimate.item()
        0.75
    """
    return Statistic(
        "auc",
        (label, score),
        Concordance,
        event=event,
        has_event=True,
        compares_models=True,
        null=0.5,
        null_in_group=True,
        can_be_undefined=True,
        studentized_by="jackknife",
        takes_new_values=False,
        theory=counts.of_auc,
    )
