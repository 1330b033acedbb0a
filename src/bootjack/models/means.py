"""Expected responses at any rows, which can be finite where coefficients are not."""

from dataclasses import replace

import numpy as np

from bootjack.arrays import Array
from bootjack.models.model import Model
from bootjack.models.problem import ABSENT
from bootjack.models.separation import Limit


def means(model: Model, limit: Limit, x: Array, offset: Array) -> Array:
    """By row, the expected response or each category's share; NaN where the data cannot tell.

    The rows x are in the user's coefficients, and x and the offset are shaped as in `Problem`.
    """
    family, (n, m) = model.problem.family, offset.shape
    rows = replace(model.problem, z=x, offset=offset)
    if not limit.free.size and not model.basis.aliases.size:
        return family.mean(rows.for_family(rows.predictors(model.basis.coefficients @ limit.theta)))

    def predictor(contrast: Array) -> Array:
        functionals = rows.pull_back(np.broadcast_to(contrast, (n, m)))
        return limit.judge(model.basis.functionals(functionals)) + offset @ contrast

    if family.outcome != "category":
        return family.mean(predictor(np.ones(1)))
    # A category's share is 1 over the sum of every category's odds against it.
    axes = np.eye(m + 1, m)
    offered = np.column_stack([offset > ABSENT / 2, np.ones(n, bool)])
    logs = np.zeros((n, m + 1, m + 1))
    for k in range(m + 1):
        for j in range(k):
            logs[:, k, j] = predictor(axes[j] - axes[k])
            logs[:, j, k] = -logs[:, k, j]
    with np.errstate(over="ignore"):
        odds = np.where(offered[:, None], np.exp(logs), 0)
    return np.where(np.isinf(odds).any(axis=2) | ~offered, 0, 1 / np.maximum(odds.sum(axis=2), 1))
