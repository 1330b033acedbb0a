"""How alike the treated and the untreated are, before and after weighting."""

import numpy as np
import pandas as pd

from bootjack.arrays import Array
from bootjack.steps.arms import Arm, Study

ARMS = ("untreated", "treated")
BALANCED = 0.1  # the customary bound on a standardised difference (Austin 2009)
_LEVELS = {"lowest": 0, "q05": 0.05, "median": 0.5, "q95": 0.95, "highest": 1}


def _weights(arm: Arm) -> Array:
    """By row, the weight of all its repeats."""
    inverse = arm.inverse(arm.chance.estimate)
    return arm.mass * np.where(inverse >= 0, inverse, np.nan)


def overlap(study: Study) -> pd.DataFrame:
    """By arm: its rows, the spread of their propensities, and what weighting leaves of it."""
    rows = []
    for arm in study.arms:
        order, weights = arm.chance.estimate.argsort(), _weights(arm)
        below = arm.mass[order].cumsum()
        places = below.searchsorted(below[-1] * np.array([*_LEVELS.values()]))
        own = dict(zip(_LEVELS, arm.chance.estimate[order[places]], strict=True))
        own["effective_rows"] = weights.sum() ** 2 / (weights**2 / arm.repeats).sum()
        own["largest_share"] = (weights / arm.repeats).max() / weights.sum()
        rows.append({"rows": int(arm.repeats.sum()), **own})
    return pd.DataFrame(rows, pd.Index(ARMS, name="arm"))


def _covariates(study: Study) -> dict[str, list[Array]]:
    """By name and arm, the terms of either model that do not involve the treatment."""
    found: dict[str, list[Array]] = {}
    for j, name in enumerate(study.treatment.fitting.design.terms):
        found[name] = [arm.chance.predictors.x[:, j] for arm in study.arms]
    for j, name in enumerate(study.outcome.fitting.design.terms):
        own = [[each.predictors.x[:, j] for each in arm.outcomes] for arm in study.arms]
        if all(np.array_equal(without, under) for without, under in own):
            found.setdefault(name, [pair[0] for pair in own])
    return {name: own for name, own in found.items() if np.ptp(np.concatenate(own))}


def balance(study: Study) -> pd.DataFrame:
    """By covariate: the arms' means, and their difference in standard deviations.

    The deviation is the arms' pooled one before weighting, or the treated's if they are the target.
    """
    arms, rows = study.arms, {}
    weights = [_weights(arm) for arm in arms]
    for name, own in _covariates(study).items():
        means = [x @ arm.mass / arm.mass.sum() for x, arm in zip(own, arms, strict=True)]
        after = [x @ w / w.sum() for x, w in zip(own, weights, strict=True)]
        variances = [
            np.average((x - mean) ** 2, weights=arm.mass) * n / max(n - 1, 1)
            for x, mean, arm in zip(own, means, arms, strict=True)
            for n in [arm.repeats.sum()]
        ]
        scale = np.sqrt((study.for_treated and variances[1]) or np.mean(variances))
        with np.errstate(all="ignore"):
            rows[name] = [*means, (means[1] - means[0]) / scale, (after[1] - after[0]) / scale]
    columns = [*ARMS, "difference", "weighted_difference"]
    return pd.DataFrame([*rows.values()], pd.Index([*rows], name="covariate"), columns, float)
