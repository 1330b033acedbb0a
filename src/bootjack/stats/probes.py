"""What a user's function does not declare, found by calling it on chosen resamples."""

import math
from dataclasses import replace

import numpy as np
from scipy import special

from bootjack import lanes
from bootjack.arrays import AnyArray, Array
from bootjack.inference.auto import FEW_DF
from bootjack.inference.boundary import (
    NO_LIMITS,
    SCORES,
    Rate,
    Student,
    Tabulated,
    limits_at_scores,
)
from bootjack.inference.calibration import Calibration
from bootjack.inference.distribution import ONE_SD
from bootjack.memo import cached_property
from bootjack.run.run import Run
from bootjack.schemes.base import Batch, members
from bootjack.schemes.streams import generator
from bootjack.stats.evaluator import Evaluator
from bootjack.stats.stack import Stack

_COMPARED = 32  # replicates whose weights are compared: by chance, e⁻³² of the units are in none
_PILE = 12  # equal replicates: by chance, under 1e-7 of the units are twice in them all
_MOSTLY = 0.5  # the mean of signs that agree three times in four, as 32 random ones seldom do
_NEGLIGIBLE = 1e-6  # standard errors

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
        inside, serial = defined.min() < estimate < defined.max(), self.run.scheme.serial
        apart = not defined.min() <= estimate <= defined.max()
        if (serial or apart) and abs(
            self._shuffled[j] - estimate
        ) > _NEGLIGIBLE * defined.std() > 0:
            return replace(known, kind="ordered", boundary=None if serial else NO_LIMITS)
        if self._with_an_event is not None and defined.min() < defined.max():
            known = _with_unseen(known, estimate, defined, self._with_an_event[:, j] - estimate)
        if not inside:
            values = self._on_lone_units[:, j]  # ties hold a quantile still, though it could move
            moves = (values < estimate).any() and (values > estimate).any()
            return replace(known, kind="quantile") if moves else known
        if len(defined) < len(column) and known.rests_on is None:
            known = self._of_undefined(j, defined, known)
        if _has_pole(defined):
            return replace(known, reach=(0.5, 0.5))
        if known.df <= FEW_DF + 1:  # so few units pile up the replicates of any statistic
            return known
        return replace(known, reach=(self._pile(j, defined.min()), self._pile(j, defined.max())))

    def _weights(self, chosen: AnyArray) -> Array:
        """By (replicate, unit), for the first few of the replicates in a mask."""
        batches = map(self.run.batch_of, np.flatnonzero(chosen)[:_COMPARED].tolist())
        return np.array([batch.column(i) for batch, i in batches])

    def _pile(self, j: int, extreme: float) -> float:
        """The share of the replicates that stop at the outermost unit, as a far quantile's do."""
        piled = self.draws[:, j] == extreme
        if piled.sum() < _PILE or self.run.units.copies is not None:
            return 0.0
        return float(piled.mean()) if self._weights(piled).min(axis=0).max() > 1 else 0.0

    def _of_undefined(self, j: int, defined: Array, known: Calibration) -> Calibration:
        """Undefined replicates lack the few units that carry a term, or else left its domain."""
        weights = self._weights(np.isnan(self.draws[:, j]))
        n = int(np.count_nonzero(~weights.any(axis=0)))
        if not n:
            return replace(known, lost=self._lost(j, weights))
        if known.floor or not (1 < n <= FEW_DF + 1 and np.isfinite(defined).all()):
            return known
        error = float(defined.std()) * math.sqrt(n / (n - 1))
        return replace(known, floor=Student(float(self.estimate[j]), error, n - 1))

    @cached_property
    def _shuffled(self) -> Array:
        """The terms on the same units in another order."""
        units = self.run.units
        if self.run.sampler.fractional or units.copies is not None:
            return self.estimate
        order = generator(0).permutation(units.count)
        batch = Batch.of(lanes.from_rows(np.ones((1, units.count), np.uint8)))
        return self.evaluator.unscaled()(replace(batch, order=lambda _: order), range(1))[0]

    @cached_property
    def _with_an_event(self) -> Array | None:
        """If a sample of a tuple does not vary, the terms once it has one of the others' values.

        There is a row for each such sample and each side on which the others depart from it.
        """
        rows, found = self.evaluator.sample.rows, []
        if not isinstance(rows, Stack) or rows.paired:
            return None
        if any(len(part.source.names) != 1 for part in rows.parts):
            return None
        data = rows.native(np.arange(rows.starts[-1]))
        samples = [np.ravel(each) for each in data]
        for k, own in enumerate(samples):
            if any(each.dtype.kind not in "biuf" for each in samples) or (own != own[0]).any():
                continue
            pool = np.concatenate(samples)
            for events in filter(len, (pool[pool > own[0]], pool[pool < own[0]])):
                sizes, values = np.abs(events - float(own[0])), own.astype(pool.dtype)
                values[0] = np.quantile(events * 1.0, 0.5, weights=sizes, method="inverted_cdf")
                new = rows.part(k, rows.starts[k] + np.arange(len(own)), {"": values})
                try:
                    found.append(self.evaluator.on((*data[:k], new, *data[k + 1 :])).estimate())
                except Exception:  # as if it had failed on a resample
                    found.append(np.full(len(self.estimate), np.nan))
        return np.array(found) if found else None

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

    def _lost(self, j: int, goals: Array) -> tuple[float, float]:
        """The side on which a term becomes undefined, if it is mostly the same one.

        The data are turned into an undefined replicate unit by unit, and the last value is read.
        """
        units, count = self.run.units, len(goals)
        turn = generator(0).random(goals.shape).argsort(axis=1)
        own = 1 if units.copies is None else units.copies
        low, high = np.zeros(count, int), np.full(count, units.count)
        last = np.full(count, self.estimate[j])
        for _ in range(min(units.count.bit_length(), 8)):
            middle = (low + high) // 2
            values = self._values(np.where(turn < middle[:, None], goals, own))[:, j]
            defined = ~np.isnan(values)
            low, high = np.where(defined, middle, low), np.where(defined, high, middle)
            last = np.where(defined, values, last)
        sides = np.sign(last - self.estimate[j])
        least = _MOSTLY * np.count_nonzero(sides)
        return float(-sides.sum() > least), float(sides.sum() > least)


def _with_unseen(known: Calibration, estimate: float, draws: Array, steps: Array) -> Calibration:
    """A floor for events that a sample may have missed, each of which would move a term a step."""
    if not np.isfinite([*steps, draws.std()]).all():
        return replace(known, boundary=NO_LIMITS)
    if not steps.any():
        return known
    up, down = (math.hypot(*(side * steps).clip(min=0)) for side in (1, -1))
    unseen = np.array(limits_at_scores(Rate(0, 1)))
    seen = np.quantile(draws, special.ndtr(SCORES)) - np.median(draws)
    margins = np.sign(SCORES) * np.hypot(seen, up * unseen + down * unseen[::-1])
    return replace(
        known, floor=Tabulated(tuple((estimate + margins).tolist()), "poisson", math.inf)
    )


def _has_pole(values: Array) -> bool:
    """Whether replicates have the two long tails of a quotient whose denominator may be 0."""
    low, centre, high = np.quantile(values, [ONE_SD, 0.5, 1 - ONE_SD], method="nearest")
    far = _FAR * (high - low) / 2
    shares = np.mean(values < centre - far), np.mean(values > centre + far)
    return bool(far > 0 and min(shares) > _SHARE_FAR)
