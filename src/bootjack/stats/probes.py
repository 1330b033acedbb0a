"""What a user's function does not declare, found by calling it on chosen resamples."""

from dataclasses import replace

import numpy as np

from bootjack import lanes
from bootjack.arrays import AnyArray, Array
from bootjack.inference.calibration import Calibration
from bootjack.inference.distribution import ONE_SD
from bootjack.memo import cached_property
from bootjack.run.run import Run
from bootjack.schemes.base import Batch, members
from bootjack.schemes.streams import generator
from bootjack.stats.evaluator import Evaluator

_TRIED = 8  # undefined replicates that are traced back towards the data

# When a denominator's interval holds 0, at least 1% of a quotient's replicates lie this many
# robust standard errors off on each side; at three errors from 0, about 0.1% do.
_FAR, _SHARE_FAR = 15, 0.004


class Probes:
    """Amends the constants of terms that come from users' functions."""

    def __init__(self, evaluator: Evaluator, run: Run, estimate: Array, draws: Array) -> None:
        self.evaluator, self.run, self.estimate, self.draws = evaluator, run, estimate, draws

    def amended(self, j: int, known: Calibration) -> Calibration:
        column, estimate = self.draws[:, j], self.estimate[j]
        defined = column[~np.isnan(column)]
        if self.run.scheme.draws_responses or not (len(defined) and np.isfinite(estimate)):
            return known
        if not defined.min() < estimate < defined.max():
            values = self._on_lone_units[:, j]  # ties hold a quantile still, though it could move
            moves = (values < estimate).any() and (values > estimate).any()
            return replace(known, kind="quantile") if moves else known
        if len(defined) < len(column) and known.rests_on is None:
            known = replace(known, lost=self._lost(j))
        return replace(known, reach=(0.5, 0.5)) if _has_pole(defined) else known

    def _values(self, weights: AnyArray) -> Array:
        whole = not self.run.sampler.fractional and weights.max() < 256
        batch = Batch.of(lanes.from_rows(weights.astype(np.uint8) if whole else weights))
        return self.evaluator.unscaled()(batch, range(len(weights)))

    @cached_property
    def _on_lone_units(self) -> Array:
        """The terms on resamples that have one unit in each stratum."""
        units, rng = self.run.units, generator(0)
        weights = np.zeros((lanes.LANES, units.count), np.uint8)
        for stratum in members(units):
            weights[np.arange(lanes.LANES), rng.choice(stratum, lanes.LANES)] = 1
        return self._values(weights)

    def _lost(self, j: int) -> tuple[float, float]:
        """The side on which a term becomes undefined, if it is always the same one.

        The data are turned into an undefined replicate unit by unit, and the last value is read.
        """
        units, tried = self.run.units, np.flatnonzero(np.isnan(self.draws[:, j]))[:_TRIED]
        goals = np.array([batch.column(i) for batch, i in map(self.run.batch_of, tried.tolist())])
        turn, own = (
            generator(0).permutation(units.count),
            1 if units.copies is None else units.copies,
        )
        low, high = np.zeros(len(tried), int), np.full(len(tried), units.count)
        last = np.full(len(tried), self.estimate[j])
        for _ in range(min(units.count.bit_length(), 8)):
            middle = (low + high) // 2
            values = self._values(np.where(turn < middle[:, None], goals, own))[:, j]
            defined = ~np.isnan(values)
            low, high = np.where(defined, middle, low), np.where(defined, high, middle)
            last = np.where(defined, values, last)
        sides = np.sign(last - self.estimate[j])
        return float(sides.max() <= 0 > sides.min()), float(sides.min() >= 0 < sides.max())


def _has_pole(values: Array) -> bool:
    """Whether replicates have the two long tails of a quotient whose denominator may be 0."""
    low, centre, high = np.quantile(values, [ONE_SD, 0.5, 1 - ONE_SD], method="nearest")
    far = _FAR * (high - low) / 2
    shares = np.mean(values < centre - far), np.mean(values > centre + far)
    return bool(far > 0 and min(shares) > _SHARE_FAR)
