"""The metrics that are functions of a few weighted sums over rows of truth and prediction.

With one column of probabilities the truth is 0 or 1; with several, it is the place of its own.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from bootjack.arrays import AnyArray, Array
from bootjack.stats.formulas import Formula, squares

_EPS = np.finfo(float).eps  # scikit-learn keeps probabilities this far from 0 and 1

Rows = Callable[..., list[Array]]  # from the columns, some values for each row


def correct(truth: Array, guess: Array) -> list[Array]:
    return [(truth == guess).astype(float)]


def of_predicted(truth: Array, guess: Array) -> list[Array]:
    """The successes and the trials of precision."""
    return [truth * guess, guess]


def of_actual(truth: Array, guess: Array) -> list[Array]:
    """The successes and the trials of recall."""
    return [truth * guess, truth]


def of_either(truth: Array, guess: Array) -> list[Array]:
    """The successes and the trials of Jaccard's index, of which F1 is a function."""
    return [truth * guess, np.maximum(truth, guess)]


def f1_of(jaccard: Any) -> Any:
    return 2 * jaccard / (1 + jaccard)


def chance_of(truth: Array, *chances: Array) -> Array:
    """The probability that was given to what happened."""
    if len(chances) == 1:
        return np.where(truth == 1, chances[0], 1 - chances[0])
    return np.take_along_axis(np.array(chances), truth.astype(np.intp)[None], axis=0)[0]


def surprise(truth: Array, *chances: Array) -> list[Array]:
    return [-np.log(chance_of(truth, *chances).clip(_EPS, 1 - _EPS))]


def squared_chances(truth: Array, *chances: Array) -> list[Array]:
    """Summed over the classes, and halved if they are two."""
    if len(chances) == 1:
        return squared(truth, *chances)
    total = sum(((truth == k) - own) ** 2 for k, own in enumerate(chances))
    return [np.divide(total, 2 if len(chances) == 2 else 1)]


def squared(truth: Array, guess: Array) -> list[Array]:
    return [(truth - guess) ** 2]


def absolute(truth: Array, guess: Array) -> list[Array]:
    return [np.abs(truth - guess)]


def _mean(then: Callable[[Any], Any], s: AnyArray, centres: AnyArray, n: Any) -> AnyArray:
    return then(s[1] / s[0])


def mean_of(loss: Rows, then: Callable[[Any], Any] = np.positive) -> Formula:
    return Formula(loss, partial(_mean, then), None, centred=False)


def share(successes: AnyArray, trials: AnyArray) -> AnyArray:
    """With no trials it is 0, as in scikit-learn."""
    return successes / np.where(trials.real == 0, 1, trials)


def _share(then: Callable[[Any], Any], s: AnyArray, centres: AnyArray, n: Any) -> AnyArray:
    """It is undefined only in a group that has no rows."""
    return then(share(s[1], s[2])) + 0 / s[0]


def share_of(counts: Rows, then: Callable[[Any], Any]) -> Formula:
    return Formula(counts, partial(_share, then), None, centred=False)


def _spread_and_errors(truth: Array, guess: Array) -> list[Array]:
    return [truth, truth * truth, *squared(truth, guess)]


def _r2(s: AnyArray, centres: AnyArray, n: Any) -> AnyArray:
    """As in scikit-learn, a constant truth gives 1 or 0, and a single row nothing."""
    spread = squares(s[0], s[1], s[2])
    values = np.where(spread == 0, s[3].real == 0, 1 - s[3] / spread)
    return np.where(np.real(n) > 1, values, np.nan)


R2 = Formula(_spread_and_errors, _r2, None, counts_rows=True, centred_alike=True)
