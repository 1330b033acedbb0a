"""Metrics of how well scores order the rows: average precision and Spearman's correlation."""

import numpy as np

from bootjack import lanes
from bootjack.arrays import AnyArray, Array, Codes
from bootjack.lanes import LANES
from bootjack.stats import ordering_kernels as kernels
from bootjack.stats.declaration import Use
from bootjack.stats.ranks import Scan
from bootjack.stats.table import Table

_EXACT = 2**22  # rows: twice a rank is then exact in single precision, in a resample twice as long


class _PrecisionCurve(Scan):
    """The average precision of one class. Its arrays fall in score within each group."""

    def __init__(self, table: Table, label: int, event: int, score: int) -> None:
        super().__init__(table, score)
        hits = (table.columns[label][self.rows] == event) * self.mass
        self.curves = []
        for span in table.spans:
            mass, last = np.array([self.mass[span], hits[span]])[:, ::-1], self.last[span]
            ends = np.flatnonzero(np.append(last[-2::-1], True)[: len(last)])
            with_events = np.diff(np.cumsum(mass[1] > 0)[ends], prepend=0) > 0
            self.curves.append((mass.copy(), ends[with_events] + 1))

    def _scan(self, weights: AnyArray, units: Codes) -> Array:
        out = lanes.empty((len(self.curves), len(weights), LANES))
        for span, curve, own in zip(self.table.spans, self.curves, out, strict=True):
            kernels.average_precision(weights, units[span][::-1].copy(), *curve, own)
        return out.reshape(1, len(out), -1)


class AveragePrecision(Scan):
    """With a column of scores for each class, the mean of each class's against the rest."""

    def __init__(self, use: Use, table: Table, fractional: bool) -> None:
        label, *scores = use.columns
        super().__init__(table, scores[0])
        events = enumerate(scores, 1 if len(scores) == 1 else 0)
        self.classes = [_PrecisionCurve(table, label, *each) for each in events]

    def __call__(self, weights: AnyArray) -> Array:
        return np.mean([each(weights) for each in self.classes], axis=0)

    def estimate(self) -> Array:
        return np.mean([each.estimate() for each in self.classes], axis=0)


class RankCorrelation(Scan):
    """A row's rank is the weight below it, and half of the weight that ties with it."""

    def __init__(self, use: Use, table: Table, fractional: bool) -> None:
        super().__init__(table, use.columns[0])
        self.other = other = Scan(table, use.columns[1])
        place = np.empty(table.units.n_rows, np.intp)
        place[self.rows] = np.arange(len(self.rows))
        self.places = place[other.rows]  # of the second order's rows in the first
        ties: Codes = np.cumsum(self.last) - self.last
        self.ties: list[Codes] = [ties[self.places[span]] - ties[span][:1] for span in table.spans]
        self.most = max(int(self.last[span].sum()) for span in table.spans)

    def _scan(self, weights: AnyArray, units: Codes) -> Array:
        out = lanes.empty((len(self.ties), len(weights), LANES))
        whole = weights.dtype == np.uint8 and self.table.mass is None and len(units) < _EXACT
        ranks = lanes.empty((self.most, kernels.RANKED_LANES), np.float32 if whole else np.float64)
        other = self.other
        for span, ties, own in zip(self.table.spans, self.ties, out, strict=True):
            first = units[span], self.mass[span], self.last[span]
            second = units[self.places[span]], other.mass[span], other.last[span]
            kernels.rank_correlation(weights, *first, *second, ties, ranks, own)
        return out.reshape(1, len(out), -1)
