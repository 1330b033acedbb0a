"""Standard errors and bias, and the intervals of schemes whose replicates give only a spread."""

import math

from bootjack.inference.calibration import Calibration
from bootjack.inference.distribution import Distribution
from bootjack.inference.rules import Rule, Symmetric, Unknown

SPREAD_ONLY = ("survey", "jackknife")


def spread(estimate: float, law: Distribution, calibration: Calibration) -> tuple[float, float]:
    """The standard error and the bias that the replicates show."""
    bias = law.mean - estimate if math.isfinite(estimate) else math.nan
    if calibration.rests_on is not None:
        return math.nan, bias
    if calibration.scheme not in SPREAD_ONLY:
        return law.sd, bias
    if law.n_infinite or law.n_undefined or law.size < 2:  # each replicate is a part of the sum
        return math.nan, math.nan
    about_mean = law.sd * math.sqrt(1 - 1 / law.size)
    if calibration.scheme == "survey":
        return math.hypot(about_mean, bias), math.nan
    return about_mean, bias * math.sqrt(law.size - 1)


def spread_rule(method: str, estimate: float, law: Distribution, calibration: Calibration) -> Rule:
    """The estimate plus or minus so many standard errors."""
    std_error, _ = spread(estimate, law, calibration)
    if math.isnan(std_error):
        return Unknown(estimate)
    if method == "normal":
        return Symmetric(method, estimate, std_error)
    name = "jackknife" if calibration.scheme == "jackknife" else "survey t"
    return Symmetric(name, estimate, std_error, min(calibration.df, law.size - 1))
