"""The few constants, besides its replicates, that a term's intervals need."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Literal, TypeAlias

import numpy as np

from bootjack.arrays import Array, Codes
from bootjack.inference.boundary import (
    Boundary,
    Difference,
    Profile,
    Proportion,
)

__all__ = ["Boundary", "Calibration", "Difference", "Profile", "Proportion", "calibrate"]

Kind: TypeAlias = Literal["smooth", "quantile", "ordered"]
Span: TypeAlias = Literal["line", "positive", "unit", "growth"]
SchemeKind: TypeAlias = Literal[
    "case",
    "posterior",
    "residual",
    "wild",
    "parametric",
    "dependent",
    "crossed",
    "subsample",
    "survey",
    "jackknife",
    "external",
]

_PIECE = 2**16  # values at a time: fresh memory for longer temporaries costs more than the sums
_ROUNDING = 1e-12  # of the largest jackknife value's cube: equal or mirrored values have no skew


@dataclass(frozen=True)
class Calibration:
    """A term's interval constants. They are scalars, so a saved run holds nothing about a unit.

    Attributes:
        n_units: The independent units; for blocks, the effective number of blocks.
        n_strata: The strata or independent samples among which the units are divided.
        kind: Whether the statistic is smooth in the weights, a quantile, or one that depends on
            the order of the rows.
        scheme: The kind of scheme that made the replicates.
        n_parameters: The coefficients of the model.
        rests_on: The label of a unit without which the quantity is undefined.
        boundary: What gives limits at the edge of the quantity's range.
        floor: On each side, the default interval reaches at least as far as this.
        reach: For the lower and the upper limit, the least tail probability that the data can
            vouch for. Under it the default interval is unbounded on that side.
        lost: The shares of the undefined replicates that left a function's domain by its lower
            and its upper end.
        widening: The factor by which the replicates' spread falls short, if the scheme knows it.
        tail_df: For a quantile with a `reach`, the most degrees of freedom that its design allows.
        span: The values that the quantity can take by its construction: any, only positive
            ones, only those from 0 to 1, or as a relative change, only those above −1.
        n_jackknife: How many jackknife values `calibrate` saw; 0 until it is called.
        jackknife_se: The jackknife standard error; None unless every value was finite.
        jackknife_bias: The jackknife estimate of bias.
        acceleration: The acceleration of BCa, a sixth of the estimate's skewness.
        jackknife_df: The degrees of freedom of the jackknife variance, given the kurtosis of
            the values and the balance of the strata.
        welch_df: The same given the balance alone, if there are several strata.
        stretch: What undoes the narrowness of resampling n from n: the root of n / (n − 1),
            averaged over the strata by their shares of the variance. None from groups of units.
        stepwise: Whether the jackknife takes at most three values a stratum, as that of a
            quantile or of a proportion does.
        outlier: Whether one unit gives over half the variance, against the others' skew.
    """

    n_units: int | None = None
    n_strata: int = 1
    kind: Kind = "smooth"
    scheme: SchemeKind = "case"
    n_parameters: int = 1
    rests_on: str | None = None
    boundary: Boundary | None = None
    floor: Boundary | None = None
    reach: tuple[float, float] = (0.0, 0.0)
    lost: tuple[float, float] = (0.0, 0.0)
    widening: float | None = None
    span: Span = "line"
    n_jackknife: int = 0
    jackknife_se: float | None = None
    jackknife_bias: float = 0.0
    acceleration: float = 0.0
    jackknife_df: float | None = None
    welch_df: float | None = None
    stretch: float | None = None
    stepwise: bool = False
    tail_df: float | None = None
    outlier: bool = False

    @property
    def df(self) -> float:
        """Units minus strata; infinite if the units are not known."""
        return math.inf if self.n_units is None else max(self.n_units - self.n_strata, 1)


def joint_kind(parents: Sequence[Calibration]) -> Kind:
    """The kind of a function of some terms."""
    return max((each.kind for each in parents), key=("smooth", "ordered", "quantile").index)


def calibrate(
    base: Calibration,
    estimate: float,
    jackknife: Array,
    *,
    strata: Codes | None = None,
    copies: Array | None = None,
) -> Calibration:
    """Add what the jackknife says to a term's constants, in linear time.

    Args:
        base: The constants known without the jackknife.
        estimate: The quantity on all the data.
        jackknife: The quantity without each unit, or without each of some random groups of units.
        strata: By value, its stratum or sample, from 0.
        copies: By value, how many identical units it stands for.
    """
    count = jackknife.size if copies is None else round(float(copies.sum()))
    low, high = float(jackknife.min()), float(jackknife.max())
    if not all(map(math.isfinite, (estimate, low, high))):
        return replace(base, n_jackknife=count)
    scale = max(high - estimate, estimate - low) or 1.0  # so that fourth powers stay in range
    n, mean, second, third, fourth = _moments(jackknife, strata, copies, estimate, scale)
    shrink = (n - 1) / n
    variances = shrink * second
    total = float(variances.sum())
    known = replace(base, n_jackknife=count, jackknife_bias=scale * float((n - 1) @ mean))
    if total < 1e-24:  # equal values, up to the rounding of their mean
        return replace(known, jackknife_se=0.0)

    # Satterthwaite's rule, with each stratum's kurtosis where it exceeds the normal law's.
    normal = 2 * variances**2 / np.maximum(n - 1, 1)
    noise = np.maximum(normal, shrink**2 * (fourth - second**2 / n))
    inverse_df = float(noise.sum()) / (2 * total**2)
    grouped = base.n_units is not None and count < base.n_units
    if grouped:  # groups add noise that the replicates lack
        inverse_df += 1 / base.df - 1 / max(count - n.size, 1)
    return replace(
        known,
        jackknife_se=scale * math.sqrt(total),
        acceleration=-float(shrink**3 @ third) / (6 * float(shrink**2 @ second) ** 1.5),
        jackknife_df=1 / max(inverse_df, 1 / max(base.df if base.n_units else count - 1, 1)),
        welch_df=None if grouped or n.size == 1 else 2 * total**2 / float(normal.sum()),
        stretch=None if grouped else math.sqrt(total / float(shrink @ variances)),
        stepwise=3 * n.size < count / 2 and _takes_at_most(jackknife, 3 * n.size),
        outlier=bool(4 * shrink**2 @ fourth > total**2)
        and _has_outlier((jackknife - estimate) / scale, strata, copies),
    )


def _takes_at_most(values: Array, most: int) -> bool:
    """The first values usually settle it, but in sorted data they may all lie outside a group."""
    first = np.unique(values[:1000])
    room = most - first.size
    return room >= 0 and np.unique(values[~np.isin(values, first)]).size <= room


def _has_outlier(values: Array, strata: Codes | None, copies: Array | None) -> bool:
    """Whether one value gives over half the variance, and the rest are skewed the other way."""
    n, mean, second, *_ = _moments(values, strata, copies)
    shrink, own = (n - 1) / n, 0 if strata is None else strata
    centred = values - mean[own]
    parts = shrink[own] * centred**2
    far = parts.argmax()
    if 2 * parts[far] <= shrink @ second:
        return False
    others = (np.arange(len(values)) != far) * (1 if copies is None else copies)
    return bool(centred[far] * (shrink**3 @ _moments(values, strata, others)[3]) < -_ROUNDING)


def _moments(
    values: Array, strata: Codes | None, copies: Array | None, origin: float = 0, scale: float = 1
) -> tuple[Array, Array, Array, Array, Array]:
    """By stratum: the count, the mean, and the sums of powers 2, 3 and 4 about that mean, of the
    values less the origin and over the scale."""
    count = 1 if strata is None else int(strata.max()) + 1
    step = max(_PIECE, count)
    pieces = [slice(start, start + step) for start in range(0, len(values), step)]

    def total(terms: Array, at: slice) -> Array:
        weighted = terms if copies is None else terms * copies[at]
        if strata is None:
            return weighted.sum(keepdims=True)
        return np.asarray(np.bincount(strata[at], weighted, count), dtype=float)

    def firsts(at: slice) -> Array:
        shifts = (values[at] - origin) / scale
        return np.array([total(np.ones(shifts.size), at), total(shifts, at)])

    def powers(at: slice) -> Array:
        centred = (values[at] - origin) / scale - (mean if strata is None else mean[strata[at]])
        squares = centred * centred
        return np.array([total(each, at) for each in (squares, squares * centred, squares**2)])

    n, whole = reduce(np.add, map(firsts, pieces))
    n = np.maximum(n, 1)
    mean = whole / n
    second, third, fourth = reduce(np.add, map(powers, pieces))
    return n, mean, second, third, fourth
