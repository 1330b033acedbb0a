"""The absorbed effects themselves, which only a prediction needs."""

import numpy as np

from bootjack.arrays import Array, Codes
from bootjack.data.design import Design
from bootjack.models.panels.factors import Factors
from bootjack.models.panels.projection import project

_SAME = 1e-6  # of numbers near 1


def predictors_at(
    design: Design, factors: Factors, eta: Array, weights: Array, x: Array, levels: list[Codes]
) -> Array:
    """The linear predictor `eta` of the fit's rows, less its offset, carried to new rows.

    It is NaN where the data do not fix it: at a new level, or at levels that no rows connect. So
    is a made-up predictor, whose true values show which rows those are.
    """
    own, offset = design.encode(design.rows.read)
    new = dict(zip(design.absorbed, levels, strict=True))

    def carried(column: Array) -> Array:
        fit = project(own.copy(), column.copy(), weights, factors)
        slopes = fit.basis.coefficients @ fit.theta
        rest, total = column - own @ slopes, x @ slopes
        effects = factors.take_out(rest.copy(), weights)
        for factor in factors.each[1:]:
            its, effects = np.split(effects, [factor.levels])
            rest, total = rest - its[factor.codes], total + its[new[factor]]
        first = factors.each[0]
        sizes = np.bincount(first.codes, weights).clip(min=1e-300)
        return total + (np.bincount(first.codes, weights * rest) / sizes)[new[first]]

    rng = np.random.default_rng(0)
    sizes = np.abs(own).max(axis=0)
    slopes = rng.standard_normal(len(sizes)) / np.where(sizes > 0, sizes, 1)
    made_up, true = own @ slopes, x @ slopes
    for factor, codes in new.items():
        effects = np.append(rng.standard_normal(factor.levels), np.nan)  # the last is for code −1
        made_up, true = made_up + effects[factor.codes], true + effects[codes]
    known = np.abs(carried(made_up) - true) <= _SAME * (1 + np.abs(true))
    return np.where(known, carried(eta if offset is None else eta - offset), np.nan)
