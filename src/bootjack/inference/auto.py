"""The default interval: for each kind of scheme and statistic, the rule that covered best.

Replicates understate the uncertainty in two ways. Their variance divides by n, not by n − 1, and
it is itself an estimate. `stretch` repairs the first and Student's t the second. Where they cannot
show it at all, the limit comes from theory, or there is none.
"""

import math
from dataclasses import replace

import numpy as np
from scipy import special

from bootjack.inference.calibration import Calibration
from bootjack.inference.distribution import Distribution, is_rounding
from bootjack.inference.rules import (
    Edge,
    Expanded,
    Linked,
    Pivot,
    Quantiles,
    Rule,
    Symmetric,
    Unbounded,
    Unknown,
    Wider,
    Within,
)
from bootjack.inference.spread import SPREAD_ONLY, spread_rule

FEW_EVENTS = 20  # with fewer, a proportion's replicates lie on too coarse a lattice
FEW_DF = 5  # with no more, even the whole range of the replicates covers too seldom
MANY_UNITS = 1000  # with more, the jackknife deletes groups, and says little about a quantile
_ENOUGH_FOR_EDGE = 30  # replicates: fewer can all fall on one side of the estimate by chance

# A sample that lacks its population's long tail looks less skewed and less spread out than it is.
# So the skewed side's normal score grows by this many times the acceleration, and BCa's bias
# correction, which is as noisy, counts only beyond this size. Both were chosen by simulation.
_SKEW_ALLOWANCE, _NOISY_BIAS = 9.0, 0.2
_MOST_EXCESS = 1.5  # beyond it one outlier dominates, and the other allowances cover that

RANGES = {"line": (-math.inf, math.inf), "positive": (0.0, math.inf), "unit": (0.0, 1.0)}
RANGES["growth"] = (-1.0, math.inf)


def edge_rule(calibration: Calibration) -> Edge | None:
    """The rule for an estimate on or near the edge of its range."""
    boundary = calibration.boundary
    return Edge(boundary) if boundary is not None and boundary.rarer < FEW_EVENTS else None


def uses_jackknife(calibration: Calibration) -> bool:
    """Whether the default interval would read the jackknife."""
    if calibration.n_units is None or edge_rule(calibration):
        return False
    if calibration.kind == "quantile":
        few = calibration.n_units <= MANY_UNITS and not max(calibration.reach)
        return few and calibration.scheme in ("case", "posterior")
    return calibration.scheme in ("case", "posterior", "wild")


def blind_sides(estimate: float, law: Distribution, calibration: Calibration) -> tuple[bool, bool]:
    """Whether resampling shows nothing below the estimate, and nothing above it.

    A quantile is exempt, since ties can hold it in place; its `reach` says how far the data see.
    So is a function of the rows' order, whose replicates are centred on it first.
    """
    if calibration.kind != "smooth" or law.size < 2 or not math.isfinite(estimate):
        return False, False
    if is_rounding(law.highest - law.lowest, estimate):
        return True, True
    if law.size < _ENOUGH_FOR_EDGE or calibration.scheme == "subsample":
        return False, False
    return (
        is_rounding(estimate - law.lowest, estimate) and not calibration.lost[0],
        is_rounding(law.highest - estimate, estimate) and not calibration.lost[1],
    )


def default_rule(estimate: float, law: Distribution, calibration: Calibration) -> Rule:
    """The default rule for a term's replicates."""
    if edge := edge_rule(calibration):
        return edge
    if calibration.kind == "ordered" and math.isfinite(law.mean):
        # The joins between blocks bias the replicates, and the estimate has no joins.
        law = Distribution(law.values + (estimate - law.mean))
    blind, bounds = blind_sides(estimate, law, calibration), RANGES[calibration.span]
    if math.isinf(estimate) or law.size < 2 or all(blind):
        return Unknown(estimate)
    if any(calibration.lost):
        law = law.with_lost(calibration.lost)
    if any(blind):  # BCa's corrections suppose replicates on both sides
        inner = _scheme_rule(estimate, law, replace(calibration, jackknife_se=None))
        rule: Rule = Unbounded(inner, (float(blind[0]), float(blind[1])), bounds, "edge")
    else:
        rule = _within_span(_scheme_rule(estimate, law, calibration), estimate, law, calibration)
    if law.lowest < bounds[0] or law.highest > bounds[1]:  # as adjusted or rescaled shares can be
        rule = Within(rule, bounds)
    if calibration.floor is not None:
        rule = Wider(rule, calibration.floor)
    return Unbounded(rule, calibration.reach, bounds) if max(calibration.reach) else rule


def _scheme_rule(estimate: float, law: Distribution, calibration: Calibration) -> Rule:
    if calibration.scheme in SPREAD_ONLY:
        return spread_rule("auto", estimate, law, calibration)
    percentile, n = Quantiles("percentile", law), calibration.n_units
    if n is None or law.lowest == law.highest:
        return percentile
    df = calibration.df
    stretch = calibration.widening or math.sqrt(max(n / df, 1))
    match calibration.scheme:
        case "case" | "posterior":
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
            usual = math.sqrt(max(n / df, 1) * (1 + math.sqrt(2 / (3 * max(n, 1)))))
            return Expanded(percentile, df, max(calibration.widening or 1, usual))
        case "subsample":  # only the basic form holds for such statistics as a maximum
            errors = Expanded(percentile, df, stretch)
            return Pivot("expanded basic", estimate, errors, centre=estimate)
        case _:
            return Expanded(percentile, df, stretch)


def _case(estimate: float, law: Distribution, calibration: Calibration, stretch: float) -> Rule:
    percentile, df = Quantiles("percentile", law), calibration.df
    dirichlet = calibration.scheme == "posterior"
    if calibration.kind == "quantile" and (reach := max(calibration.reach)):
        # qⁿ is about e to the minus the count of units beyond the quantile.
        return Expanded(
            percentile, min(max(-math.log(reach), 4), df, calibration.tail_df or df), 1.0
        )
    read = uses_jackknife(calibration)  # whether or not another method has asked for it
    if read and calibration.widening is None:
        stretch = calibration.stretch or stretch
    if dirichlet and calibration.widening is None:  # their variance divides by n + 1
        stretch *= math.sqrt(2 - stretch**-2)
    if not read:
        return Expanded(percentile, df, stretch)
    jackknife_se, jackknife_df = calibration.jackknife_se, calibration.jackknife_df or df
    excess = jackknife_se / (stretch * law.sd) if jackknife_se and law.sd > 0 else math.nan
    stepwise = calibration.stepwise and df > FEW_DF  # a tiny domain has few values in any case
    if calibration.kind == "quantile" or (stepwise and abs(excess - 1) > 0.1):
        # Half the jackknife's degrees of freedom is about the count of units beyond the quantile.
        return Expanded(percentile, min(max(jackknife_df / 2, 4), df), 1.0)
    if df <= FEW_DF and not law.n_infinite:
        return _student(estimate, law, stretch, df, jackknife_se)
    if math.isnan(excess):
        return Expanded(percentile, df, stretch)
    # Dirichlet weights never drop a unit, so they miss more of what a leveraged one does. From
    # groups of units (no `stretch`), the jackknife's excess is mostly noise.
    if dirichlet and calibration.stretch is not None:
        stretch *= min(max(excess, 1), _MOST_EXCESS)
    # An outlier against the other units' skew is a sign of heavy tails, which `jackknife_df` allows
    # for, and not of one long tail.
    acceleration = 0.0 if calibration.outlier else calibration.acceleration
    bca = Quantiles("bca", law, law.share_below(estimate), acceleration, _NOISY_BIAS)
    skew = _SKEW_ALLOWANCE * acceleration
    return Expanded(bca, jackknife_df, stretch, skew, calibration.welch_df or df)


def _student(
    estimate: float, law: Distribution, stretch: float, df: float, jackknife_se: float | None
) -> Rule:
    """A t interval on the larger of the stretched and the jackknife's standard errors."""
    std_error = max(stretch * law.sd, jackknife_se or 0.0)
    simulated = None if std_error == jackknife_se else law
    bounds = law.reached_range()
    return Symmetric("expanded normal", estimate, std_error, df, simulated, bounds=bounds)


_LINKS = {  # each span's link, the link's slope, and its inverse
    "positive": (np.log, lambda x: 1 / x, lambda x: math.exp(min(x, 700))),
    "growth": (np.log1p, lambda x: 1 / (1 + x), lambda x: math.expm1(min(x, 700))),
    "unit": (special.logit, lambda x: 1 / (x * (1 - x)), lambda x: float(special.expit(x))),
}


def _within_span(rule: Rule, estimate: float, law: Distribution, calibration: Calibration) -> Rule:
    """A rule that reflects about the estimate, moved to a scale where it cannot leave the range."""
    if calibration.span == "line" or not isinstance(rule, Symmetric | Pivot):
        return rule
    (start, end), (link, slope, inverse) = RANGES[calibration.span], _LINKS[calibration.span]
    if not start < estimate < end or any(calibration.lost):
        return rule
    centre, stretch = float(link(estimate)), slope(estimate)
    if isinstance(rule, Symmetric) and rule.name != "expanded normal":  # only a spread is known
        return Linked(replace(rule, centre=centre, std_error=rule.std_error * stretch), inverse)
    if calibration.scheme == "subsample":  # rescaled replicates can lie outside the range
        linked = centre + (law.values - estimate) * stretch
    else:
        with np.errstate(divide="ignore"):
            linked = link(law.values.clip(start, end))
    error = calibration.jackknife_se and calibration.jackknife_se * stretch
    inner = _scheme_rule(centre, Distribution(linked), replace(calibration, jackknife_se=error))
    return Linked(inner, inverse)
