"""The default interval: for each kind of scheme and statistic, the rule that covered best."""

import math

from bootjack.inference.calibration import Calibration
from bootjack.inference.distribution import Distribution
from bootjack.inference.rules import Edge, Pivot, Quantiles, Rule, Unknown


def uses_jackknife(calibration: Calibration) -> bool:
    """Whether the default interval would read the jackknife."""
    return (
        calibration.scheme == "case" and calibration.kind == "smooth" and _edge(calibration) is None
    )


def automatic(estimate: float, law: Distribution, calibration: Calibration) -> Rule:
    """The default rule for a term's replicates."""
    if edge := _edge(calibration):
        return edge
    if math.isinf(estimate) or law.size < 2:
        return Unknown(estimate)
    if calibration.scheme == "posterior" or calibration.n_units is None:
        return Quantiles("percentile", law)
    df = calibration.df
    stretch = math.sqrt(max(calibration.n_units / df, 1))
    if calibration.scheme == "subsample":
        errors = Quantiles("", law, df=df, stretch=stretch)
        return Pivot("expanded basic", estimate, errors, centre=estimate)
    if uses_jackknife(calibration) and calibration.jackknife_se and law.sd > 0:
        return Quantiles(
            "expanded bca",
            law,
            below=law.share_below(estimate),
            acceleration=calibration.acceleration,
            df=calibration.jackknife_df or df,
            stretch=max(stretch, calibration.jackknife_se / law.sd),
        )
    return Quantiles("expanded percentile", law, df=df, stretch=stretch)


def _edge(calibration: Calibration) -> Edge | None:
    boundary = calibration.boundary
    return Edge(boundary) if boundary is not None and boundary.applies else None
