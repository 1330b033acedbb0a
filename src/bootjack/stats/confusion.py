"""Metrics of many classes, from the diagonal and the margins of the confusion matrix.

Each takes the weight of the `hits`, the `actual` rows and the `predicted` ones, by (class, ...).
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from bootjack import lanes
from bootjack.arrays import AnyArray, Array, Codes
from bootjack.stats import kernels
from bootjack.stats.declaration import Use
from bootjack.stats.losses import Rows, f1_of, of_actual, of_either, of_predicted, share
from bootjack.stats.ranks import Scan
from bootjack.stats.table import Table


class Score(NamedTuple):
    """A class's score: a function of the share of its hits in some trials."""

    counts: Rows  # of two classes, each row's successes and trials
    margins: tuple[int, int, int]  # what the hits, the actual and the predicted add to its trials
    then: Callable[[Array], Array] = np.positive

    def trials(self, *sums: Array) -> Array:
        return np.tensordot(self.margins, sums, 1)


PRECISION = Score(of_predicted, (0, 0, 1))
RECALL = Score(of_actual, (0, 1, 0))
F1 = Score(of_either, (-1, 1, 1), f1_of)


def _equally(actual: Array, predicted: Array) -> Array:
    """As in scikit-learn, a class that a resample lacks altogether is left out."""
    return ((actual != 0) | (predicted != 0)).astype(float)


def _by_rows(actual: Array, predicted: Array) -> Array:
    return actual


Weighing = Callable[[Array, Array], Array]
WEIGHINGS: dict[str, Weighing] = {"macro": _equally, "weighted": _by_rows}


def averaged(score: Score, weigh: Weighing, hits: Array, actual: Array, predicted: Array) -> Array:
    own, weights = share(hits, score.trials(hits, actual, predicted)), weigh(actual, predicted)
    return (weights * score.then(own)).sum(axis=0) / weights.sum(axis=0)


def kappa(hits: Array, actual: Array, predicted: Array) -> Array:
    total = actual.sum(axis=0)
    by_chance = (predicted * (total - actual)).sum(axis=0) / total
    return 1 - (actual - hits).sum(axis=0) / by_chance


class Confusion(Scan):
    """Rows are summed in the order of each margin, so that more classes cost no more."""

    def __init__(
        self, finish: Callable[..., Array], use: Use, table: Table, fractional: bool
    ) -> None:
        super().__init__(table, use.columns[0])
        truth, guess = (table.columns[column][self.rows].astype(np.intp) for column in use.columns)
        self.finish, self.count = finish, int(max(truth.max(), guess.max())) + 1
        groups = len(table.spans)
        first = self.count * np.arange(groups).repeat(np.diff(table.edges))
        self.by_guess = np.argsort(first + guess, kind="stable")
        self.features = np.array([self.mass * (truth == guess), self.mass])
        self.predicted = self.mass[None, self.by_guess]
        cells = np.arange(groups * self.count + 1)
        self.edges = [np.sort(first + codes).searchsorted(cells) for codes in (truth, guess)]

    def _sums(self, weights: AnyArray, units: Codes, edges: Codes, features: Array) -> Array:
        """By (feature, class, group, replicate)."""
        out = lanes.zeros((len(weights), len(edges) - 1, len(features), lanes.LANES))
        kernels.add_sums(weights, 0, False, units, edges, np.ascontiguousarray(features), out)
        by_class = out.reshape(len(weights), -1, self.count, *out.shape[2:])
        return by_class.transpose(3, 2, 1, 0, 4).reshape(
            len(features), self.count, by_class.shape[1], -1
        )

    def _scan(self, weights: AnyArray, units: Codes) -> Array:
        hits, actual = self._sums(weights, units, self.edges[0], self.features)
        (predicted,) = self._sums(weights, units[self.by_guess], self.edges[1], self.predicted)
        with np.errstate(all="ignore"):
            return self.finish(hits, actual, predicted)[None]
