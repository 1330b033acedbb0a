"""Which methods suit which scheme, and the rule that each name stands for."""

import math
from typing import TypeAlias

import numpy as np

from bootjack.arrays import Array
from bootjack.errors import BootjackError, listing, unknown
from bootjack.inference.auto import default_rule, uses_jackknife
from bootjack.inference.calibration import Calibration, Kind, Profile
from bootjack.inference.distribution import Distribution
from bootjack.inference.rules import Pivot, Quantiles, Rule, Symmetric, Unknown
from bootjack.inference.spread import SPREAD_ONLY, spread_rule

Errors: TypeAlias = tuple[float, Array]

METHODS = ("auto", "percentile", "basic", "normal", "bc", "bca", "studentized", "jackknife")

_WITHOUT_DELETION = ("auto", "percentile", "basic", "normal", "bc", "studentized")
_MODEL_BASED = (_WITHOUT_DELETION, "it rests on deleting units, which this scheme holds fixed")
_SPREAD = (("auto", "normal", "jackknife"), "only the spread of its replicates has a meaning")
_CALLED = {"dependent": "block", "crossed": "two-way"}
_RESTRICTED = {
    "residual": _MODEL_BASED,
    "wild": _MODEL_BASED,
    "parametric": (_WITHOUT_DELETION, "it rests on deleting units, which this scheme never draws"),
    "dependent": (_WITHOUT_DELETION, "deleting one row at a time ignores the dependence"),
    "subsample": (
        ("auto", "percentile", "basic", "normal", "studentized"),
        "its corrections assume resamples of the full size",
    ),
    "crossed": (
        ("auto", "percentile", "basic", "normal", "bc"),
        "it needs independent units, and two-way clusters have none",
    ),
    "survey": _SPREAD,
    "jackknife": _SPREAD,
}


def require_method(method: str, calibration: Calibration) -> None:
    """Refuse a method that is unknown, or not valid for the scheme."""
    if method not in METHODS:
        raise unknown("method", method, METHODS)
    valid, reason = _RESTRICTED.get(calibration.scheme, (METHODS, ""))
    if method not in valid:
        scheme = _CALLED.get(calibration.scheme, calibration.scheme)
        raise BootjackError(
            f"Method {method!r} is not valid under the {scheme} scheme: {reason}. "
            f"Choose from {listing(valid)}."
        )


def needs_jackknife(method: str, calibration: Calibration) -> bool:
    """Whether a method would read jackknife values that the calibration does not yet hold."""
    require_method(method, calibration)
    if calibration.n_jackknife or calibration.scheme in SPREAD_ONLY:
        return False
    return uses_jackknife(calibration) if method == "auto" else method in ("bca", "jackknife")


def rule_for(
    method: str, estimate: float, law: Distribution, calibration: Calibration, errors: Errors | None
) -> Rule:
    """The rule for a method. `errors` holds the estimate's error and the replicates' t ratios."""
    if needs_jackknife(method, calibration) and method != "auto":
        raise BootjackError(
            f"Method {method!r} needs jackknife values, and these replicates come without their "
            "data. Use ⟦method='auto'⟧ or 'bc', or run the bootstrap on the data."
        )
    if calibration.rests_on is not None or math.isnan(estimate):
        return Unknown()
    if method == "auto":
        return default_rule(estimate, law, calibration)
    if calibration.scheme in SPREAD_ONLY:
        return spread_rule(method, estimate, law, calibration)
    infinite = math.isinf(estimate) or isinstance(calibration.boundary, Profile)
    if law.size < 2 or (infinite and method != "percentile"):
        return Unknown(estimate)
    match method:
        case "percentile":
            return Quantiles(method, law)
        case "basic":
            return Pivot(method, estimate, Quantiles(method, law), centre=estimate)
        case "normal":
            centre = estimate if law.n_infinite else 2 * estimate - law.mean
            return Symmetric(method, centre, law.sd, law=law, corrected=not law.n_infinite)
        case "bca" if calibration.jackknife_se is not None:
            return Quantiles(method, law, law.share_below(estimate), calibration.acceleration)
        case "bc" | "bca":  # jackknife values that are not finite give no acceleration
            return Quantiles("bc", law, law.share_below(estimate))
        case "jackknife":
            return _jackknife_t(estimate, calibration)
        case _:
            return _studentized(estimate, errors)


def t_ratios(estimate: float, draws: Array, errors: Errors | None) -> Errors:
    """The estimate's standard error, and each replicate's distance from it in its own errors."""
    if errors is None:
        raise BootjackError(
            "Method 'studentized' needs a standard error for every replicate, and these "
            "replicates have none. Use ⟦method='auto'⟧ or 'bca'."
        )
    with np.errstate(divide="ignore", invalid="ignore"):
        return errors[0], np.where(draws == estimate, 0.0, (draws - estimate) / errors[1])


def _studentized(estimate: float, ratios: Errors | None) -> Rule:
    assert ratios is not None
    std_error, law = float(ratios[0]), Distribution(ratios[1])
    if law.size < 2 or not math.isfinite(std_error):
        return Unknown()
    if std_error == 0:
        return Symmetric("studentized", estimate, 0.0)
    return Pivot("studentized", estimate, Quantiles("studentized", law), scale=std_error)


def _jackknife_t(estimate: float, calibration: Calibration) -> Rule:
    require_smooth(calibration.kind)
    if calibration.jackknife_se is None:
        return Unknown()
    df = min(calibration.df, max(calibration.n_jackknife - calibration.n_strata, 1))
    return Symmetric("jackknife", estimate, calibration.jackknife_se, df)


def require_smooth(kind: Kind) -> None:
    """Refuse the jackknife for a quantile."""
    if kind == "quantile":
        raise BootjackError(
            "The jackknife does not estimate the standard error of a quantile, however large the "
            "sample. Use ⟦scheme='case'⟧ with ⟦method='auto'⟧."
        )
