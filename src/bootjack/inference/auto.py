"""The default interval: for each kind of scheme and statistic, the rule that covered best.

Replicates understate the uncertainty in two ways. Their variance divides by n, not by n − 1, and
it is itself an estimate. `stretch` repairs the first and Student's t the second.
"""

import math
from dataclasses import replace

import numpy as np
from scipy import special

from bootjack.inference.calibration import Calibration
from bootjack.inference.distribution import Distribution
from bootjack.inference.rules import (
    Edge,
    Expanded,
    Linked,
    Pivot,
    Quantiles,
    Rule,
    Symmetric,
    Unknown,
    Wider,
)

FEW_EVENTS = 20  # with fewer, a proportion's replicates lie on too coarse a lattice
FEW_DF = 5  # with no more, even the whole range of the replicates covers too seldom
MANY_UNITS = 1000  # with more, the jackknife deletes groups, and says little about a quantile


def edge_rule(calibration: Calibration) -> Edge | None:
    """The rule for an estimate on the edge of its range, or near it with independent units."""
    boundary = calibration.boundary
    if boundary is None:
        return None
    near = calibration.scheme == "case" and boundary.rarer < FEW_EVENTS
    return Edge(boundary) if near or boundary.rarer <= 0 else None


def uses_jackknife(calibration: Calibration) -> bool:
    """Whether the default interval would read the jackknife."""
    if calibration.n_units is None or edge_rule(calibration):
        return False
    if calibration.kind == "quantile":
        return calibration.scheme == "case" and calibration.n_units <= MANY_UNITS
    return calibration.scheme in ("case", "wild")


def automatic(estimate: float, law: Distribution, calibration: Calibration) -> Rule:
    """The default rule for a term's replicates."""
    if edge := edge_rule(calibration):
        return edge
    if math.isinf(estimate) or law.size < 2:
        return Unknown(estimate)
    percentile, n = Quantiles("percentile", law), calibration.n_units
    if calibration.scheme == "posterior" or n is None or law.lowest == law.highest:
        return percentile
    df = calibration.df
    stretch = math.sqrt(max(n / df, 1))
    match calibration.scheme:
        case "case":
            return _case(estimate, law, calibration, stretch)
        case "wild":  # two-point multipliers have tails too short for quantiles
            df = calibration.jackknife_df or df
            return _student(estimate, law, stretch, df, calibration.jackknife_se)
        case "residual":
            df = min(max(n - calibration.n_parameters, 1), df)
            return _student(estimate, law, calibration.widening or math.sqrt(n / df), df, None)
        case "parametric":
            corrected = Quantiles("bc", law, law.share_below(estimate))
            return Expanded(corrected, max(n - calibration.n_parameters, FEW_DF), 1.0)
        case "dependent":
            # Blocks of the best length miss a share √(2 / 3n) of the variance, for n blocks.
            return Expanded(percentile, df, stretch * math.sqrt(1 + math.sqrt(2 / (3 * max(n, 1)))))
        case "subsample":  # only the basic form holds for such statistics as a maximum
            errors = Expanded(percentile, df, stretch)
            return Pivot("expanded basic", estimate, errors, centre=estimate)
        case _:
            return Expanded(percentile, df, stretch)


def _case(estimate: float, law: Distribution, calibration: Calibration, stretch: float) -> Rule:
    percentile, df = Quantiles("percentile", law), calibration.df
    if not uses_jackknife(calibration):  # whether or not another method has asked for it
        return Expanded(percentile, df, stretch)
    jackknife_se, jackknife_df = calibration.jackknife_se, calibration.jackknife_df or df
    stretch = calibration.stretch or stretch
    excess = jackknife_se / (stretch * law.sd) if jackknife_se and law.sd > 0 else math.nan
    if calibration.kind == "quantile" or (calibration.stepwise and abs(excess - 1) > 0.1):
        # Half the jackknife's degrees of freedom is about the count of units beyond the quantile.
        return Expanded(percentile, min(max(jackknife_df / 2, 4), df), 1.0)
    if jackknife_se is None and calibration.boundary and calibration.boundary.method == "wald":
        # One deletion separates the data, and no resample overlaps much more than they do.
        return Wider(Expanded(percentile, df, stretch), calibration.boundary)
    if df <= FEW_DF and not law.n_infinite:
        return _student(estimate, law, stretch, df, jackknife_se)
    if math.isnan(excess):
        return Expanded(percentile, df, stretch)
    if calibration.stretch is not None:  # from groups, the excess is mostly noise
        stretch *= math.sqrt(min(max(excess, 1), 4))
    bca = Quantiles("bca", law, law.share_below(estimate), calibration.acceleration)
    return Expanded(bca, jackknife_df, stretch)


def _student(
    estimate: float, law: Distribution, stretch: float, df: float, jackknife_se: float | None
) -> Rule:
    """A t interval on the larger of the stretched and the jackknife's standard errors."""
    std_error = max(stretch * law.sd, jackknife_se or 0.0)
    simulated = None if std_error == jackknife_se else law
    bounds = law.reached_range()
    return Symmetric("expanded normal", estimate, std_error, df, simulated, bounds=bounds)


_LINKS = {  # each span's end, link, the link's slope, and its inverse
    "positive": (math.inf, np.log, lambda x: 1 / x, lambda x: math.exp(min(x, 700))),
    "unit": (1, special.logit, lambda x: 1 / (x * (1 - x)), lambda x: float(special.expit(x))),
}


def within_span(rule: Rule, estimate: float, law: Distribution, calibration: Calibration) -> Rule:
    """A rule that reflects about the estimate, moved to a scale where it cannot leave the range."""
    if calibration.span == "line" or not isinstance(rule, Symmetric | Pivot):
        return rule
    end, link, slope, inverse = _LINKS[calibration.span]
    if not 0 < estimate < end:
        return rule
    centre, stretch = float(link(estimate)), slope(estimate)
    if isinstance(rule, Symmetric) and rule.name != "expanded normal":  # only a spread is known
        return Linked(replace(rule, centre=centre, std_error=rule.std_error * stretch), inverse)
    if calibration.scheme == "subsample":  # rescaled replicates can lie outside the range
        linked = centre + (law.values - estimate) * stretch
    else:
        with np.errstate(divide="ignore"):
            linked = link(law.values.clip(0, end))
    error = calibration.jackknife_se and calibration.jackknife_se * stretch
    inner = automatic(centre, Distribution(linked), replace(calibration, jackknife_se=error))
    return Linked(inner, inverse)
