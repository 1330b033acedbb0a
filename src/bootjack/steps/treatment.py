"""A treatment's effects as a source of replicates, with both models refitted in each."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bootjack import lanes, schemes
from bootjack.arrays import Array
from bootjack.data.units import Units
from bootjack.engine.execution import Execution
from bootjack.errors import listing
from bootjack.inference.auto import FEW_EVENTS
from bootjack.inference.boundary import (
    NO_LIMITS,
    SCORES,
    Boundary,
    Difference,
    Proportion,
    Student,
    Tabulated,
    limits_at_scores,
)
from bootjack.inference.calibration import Calibration
from bootjack.inference.events import two_values
from bootjack.memo import cached_property
from bootjack.models import influence
from bootjack.models.floors import with_floor
from bootjack.run.estimator import Estimator
from bootjack.run.jackknife import Jackknife
from bootjack.run.terms import Term
from bootjack.schemes.base import Batch
from bootjack.stats import counts
from bootjack.stats.groups import Group
from bootjack.stats.table import Table
from bootjack.steps import chain
from bootjack.steps.arms import ESTIMATES, Arm, Study
from bootjack.steps.chain import Chain, OnChain
from bootjack.steps.links import Link, Refitted, as_fitted
from bootjack.steps.members import FitStep
from bootjack.steps.shared import SharedRows

_FEW_UNITS = 15  # in an arm: with no more, its own mean has a t law that resampling does not show
_NUDGE = 1e-5  # of a sum or a standard error, for a central difference


@dataclass(frozen=True)
class _Effects:
    study: Study
    chain: Chain
    width = len(ESTIMATES)

    @property
    def blocks(self) -> int:
        return self.chain.blocks

    def __call__(self, batch: Batch, wanted: range) -> Array:
        study, units = self.study, self.chain.shared.units
        unit = study.unit if units.cluster is None else units.cluster
        sums = [study.sums(*each, unit) for each in self.chain.refitted(batch, wanted)]
        return study.effects(np.concatenate(sums, axis=2)).T[wanted.start : wanted.stop]


class TreatmentEffects(OnChain):
    """The four estimates of a `Study`."""

    def __init__(
        self,
        study: Study,
        scheme: str | schemes.Scheme,
        seed: int,
        execution: Execution,
        strata: Any,
    ) -> None:
        steps = {name: FitStep(fitting) for name, fitting in study.fittings.items()}
        super().__init__(steps, study.links, scheme, seed, execution, strata)
        self.study, self.estimate = study, study.estimate.copy()
        self.terms = [Term(name, null=float(study.ratio), unit="effect") for name in ESTIMATES]
        self.function = _Effects(study, self.chain)

    def _each(self) -> Iterator[tuple[Estimator, slice]]:
        return iter(())

    def with_profiles(self, known: list[Calibration]) -> list[Calibration]:
        return known

    def likelihood_cost(self) -> float:
        return 0.0

    def jackknife(self) -> Jackknife:
        return self._jackknife

    @cached_property
    def _jackknife(self) -> Jackknife:
        return super().jackknife()

    def calibrations(self, draws: Array) -> list[Calibration]:
        """A replicate that is undefined could have fallen anywhere, so a limit allows for that."""
        study, run = self.study, self.run
        resting: list[str | None] = [None] * len(ESTIMATES)
        if run.sampler.fractional:  # its weights never lose a unit, so they cannot show this
            resting = self.jackknife().resting(self.estimate)
        positive, known = study.ratio and not (draws < 0).any(), []
        for j, (value, column) in enumerate(zip(self.estimate.tolist(), draws.T, strict=True)):
            share = float(np.isnan(column).mean())
            own = run.calibration(
                span="positive" if positive else "line", reach=(share, share), rests_on=resting[j]
            )
            floor = None if math.isnan(value) else self._floor(j, column)
            limitless = floor is NO_LIMITS
            known.append(
                replace(own, boundary=floor) if limitless else with_floor(own, floor, value, column)
            )
        return known

    def _floor(self, j: int, draws: Array) -> Boundary | None:
        """Limits from theory, where an arm has few events or few units."""
        study, value = self.study, float(self.estimate[j])
        groups = [self._group(arm, weighted=j > 0) for arm in study.arms]
        if outcomes := two_values(np.concatenate([arm.y for arm in study.arms])):
            shares = [counts.proportion(it, it.column(0) == outcomes[1]) for it in groups]
            if min(share.rarer for share in shares) >= FEW_EVENTS:
                return None
            if not study.ratio:
                return _of_difference(shares[0], shares[1], value, outcomes[1] - outcomes[0])
            if outcomes[0] == 0:
                return _of_ratio(shares[0], shares[1], value)
        if any(np.ptp(arm.y) == 0 for arm in study.arms):
            return NO_LIMITS
        n, finite = min(group.copies.sum() for group in groups), draws[np.isfinite(draws)]
        if n > _FEW_UNITS or len(finite) < 2 or not math.isfinite(value):
            return None
        if n < 2:
            return NO_LIMITS
        return Student(value, float(finite.std() * math.sqrt(n / (n - 1))), float(n - 1))

    def _group(self, arm: Arm, *, weighted: bool) -> Group:
        shared, weights = self.study.shared.units, arm.weights
        inverse = arm.inverse(arm.chance.estimate)
        if weighted and (inverse >= 0).all() and np.isfinite(inverse).all():
            weights = inverse if weights is None else inverse * weights
        cluster = None if shared.cluster is None else shared.cluster[arm.places]
        frequency = None if shared.frequency is None else arm.repeats
        index = shared.index[arm.places]
        units = Units(index, cluster, shared.cluster_labels, weights=weights, frequency=frequency)
        return Group(Table((arm.y,), units), np.arange(len(arm.y)), 1 / self.run.pooling)

    def notes(self, draws: Array) -> list[str]:
        undefined = np.isnan(draws)
        reached = int((undefined[:, 2] & ~undefined[:, 0]).sum())
        if not reached or math.isnan(self.estimate[2]):
            return []
        return [
            f"In {reached:,} of {len(draws):,} replicates the propensity of some row reaches 0 or "
            f"1, so the other arm has no row like it, and {listing(ESTIMATES[2:])} are undefined. "
            "A limit that those replicates could decide is unbounded."
        ]

    def model_loadings(self) -> Array:
        return self._loadings

    @cached_property
    def _loadings(self) -> Array:
        """A root of the sandwich of both models' equations and the sums, with each row a unit."""
        study, units = self.study, influence.rows_alone(self.study.shared.units)
        rows, slopes = SharedRows(study.shared.rows, units), self.chain.slopes()
        changes = _through_sums(study)
        for link in study.links:
            steps = chain.deletions(link, rows, slopes, leverage=False)
            changes += steps @ _slopes_in(link, study)
        known = np.isfinite(changes).all(axis=0)
        changes[:, ~known] = 0
        root = np.linalg.qr(
            changes * np.sqrt(1 if units.copies is None else units.copies[:, None]), "r"
        )
        return np.where(known, root, np.nan).T


def _through_sums(study: Study) -> Array:
    """By (shared row, estimate), the first-order change without one copy, if the fits are held."""
    totals = study.totals
    sizes = _NUDGE * (np.abs(totals.ravel()) + _NUDGE * totals[:, 0].sum())
    nudges = np.diag(sizes).reshape(*totals.shape[:2], -1)
    with np.errstate(invalid="ignore"):
        slopes = (study.effects(totals + nudges) - study.effects(totals - nudges)) / (2 * sizes)
    changes = np.zeros((study.shared.units.n_rows, len(ESTIMATES)))
    for arm, own in zip(study.arms, np.split(slopes, 2, axis=1), strict=True):
        changes[arm.places] = -(arm.features() @ own.T) / arm.repeats[:, None]
    return changes


def _slopes_in(link: Link, study: Study) -> Array:
    """By (coordinate of a link's theta, estimate), the derivative with the other fits held."""
    sizes, counts = _NUDGE * chain.errors_of(link), lanes.from_rows(study.copies[None])[0]
    steps = np.vstack([np.diag(sizes), -np.diag(sizes)])
    nudged = (as_fitted(study.links) | {link: Refitted(each)} for each in lanes.from_rows(steps))
    moved = np.hstack([study.effects(study.sums(fits, counts, study.unit)) for fits in nudged])
    up, down = np.split(moved.T[: len(steps)], 2)
    with np.errstate(invalid="ignore"):
        return (up - down) / (2 * sizes[:, None])


def _tabulated(limits: Array, value: float) -> Tabulated:
    limits = np.where(SCORES < 0, np.fmin(limits, value), np.fmax(limits, value))
    limits[len(limits) // 2] = value
    return Tabulated(tuple(limits.tolist()), "newcombe", math.inf)


def _of_difference(
    untreated: Proportion, treated: Proportion, value: float, step: float
) -> Tabulated:
    """Newcombe's margins, about the estimate."""
    margins = (
        np.array(limits_at_scores(Difference(treated, untreated))) - treated.share + untreated.share
    )
    return _tabulated(step * (value / step + margins).clip(-1, 1), value)


def _of_ratio(untreated: Proportion, treated: Proportion, value: float) -> Tabulated:
    """The same in logarithms; if an arm has no event, the quotient of the arms' own limits."""
    above, below = np.array(limits_at_scores(treated)), np.array(limits_at_scores(untreated))[::-1]
    with np.errstate(all="ignore"):
        if not (treated.share and untreated.share and 0 < value < math.inf):
            return _tabulated(above / below, value)
        margins = np.hypot(np.log(above / treated.share), np.log(below / untreated.share))
        return _tabulated(value * np.exp(np.sign(SCORES) * margins), value)
