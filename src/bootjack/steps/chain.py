"""Links refitted in turn on one set of units, and how each unit's deletion passes along them."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from bootjack import lanes, schemes
from bootjack.arrays import AnyArray, Array, Codes
from bootjack.data.rows import Rows
from bootjack.data.units import Units
from bootjack.engine.execution import Execution
from bootjack.engine.jobs import BatchFunction, blocks_holding
from bootjack.lanes import LANES
from bootjack.memo import cached_property
from bootjack.models import influence
from bootjack.models.solver.refits import Refits
from bootjack.schemes.base import Batch
from bootjack.steps.joint import Joint
from bootjack.steps.links import Fits, Link, Refitted, as_fitted, in_order
from bootjack.steps.members import Step
from bootjack.steps.moving import Moving
from bootjack.steps.shared import SharedRows

# Standard errors by which an earlier fit is nudged. The wide nudge serves where the narrow one
# disagrees with it, as it does when weights are trimmed, so that rows enter by jumps.
_NARROW, _WIDE, _AGREEMENT = 1e-3, 1.0, 0.2


class Chain:
    """Some links and all that they rest on. `exchangeable` is as for a `Sampler`."""

    def __init__(
        self, links: Iterable[Link], shared: SharedRows, *, exchangeable: bool = False
    ) -> None:
        self.links, self.shared = in_order(links), shared
        self._first = {
            link: (
                shared.narrowing(link.rows),
                Refits.of(link.model, link.fitting.units, exchangeable=exchangeable),
            )
            for link in self.links
            if not link.parents
        }
        self._later = {
            link: Moving(link, self.units_of(link.rows)) for link in self.links if link.parents
        }

    @property
    def blocks(self) -> int:
        """The number that a batch should have."""
        own = [refits.blocks for _, refits in self._first.values()]
        return min(*own, blocks_holding(self.shared.units.n_rows))

    def units_of(self, rows: Rows) -> Codes:
        """The shared unit of each of some rows."""
        places, cluster = self.shared.rows_of(rows), self.shared.units.cluster
        return places if cluster is None else cluster[places]

    def refitted(self, batch: Batch, wanted: range) -> Iterator[tuple[Fits, AnyArray]]:
        """For each block, every link and the weights by (unit, lane)."""
        batch = batch.kept(self.shared.units.count)
        solved = {
            link: refits.solve(narrowing(batch), wanted)
            for link, (narrowing, refits) in self._first.items()
        }
        for block, counts in enumerate(batch.weights()):
            start, fits = block * LANES, {}
            own = range(max(wanted.start - start, 0), min(wanted.stop - start, LANES))
            for link, found in solved.items():
                limits = {k: (link.model, it) for k in own if (it := found.limits.get(start + k))}
                fits[link] = Refitted(found.theta[block] - link.model.limit.theta[:, None], limits)
            for link, moving in self._later.items():
                fits[link] = moving(fits, counts, own)
            yield fits, counts

    def slopes(self) -> dict[tuple[Link, Link], Array]:
        """For each link and each before it, the derivative of one's theta in the other's."""
        return {
            (link, earlier): self._slope(link, earlier)
            for link in self._later
            for earlier in in_order(link.parents.values())
        }

    def _slope(self, link: Link, earlier: Link) -> Array:
        """By (coordinate of the earlier, coordinate of the link), with the other fits held."""
        units, model = self.shared.units, earlier.model
        copies = np.ones(units.count) if units.copies is None else units.copies
        counts = np.broadcast_to(copies[:, None], (units.count, LANES))
        errors = errors_of(earlier)
        sizes = np.array([_NARROW, -_NARROW, _WIDE, -_WIDE])
        nudges = (sizes[:, None, None] * np.diag(errors)).reshape(-1, model.rank)
        found = [
            self._later[link](as_fitted(self.links) | {earlier: Refitted(steps)}, counts).steps
            for steps in lanes.from_rows(nudges)
        ]
        moved = lanes.to_rows(np.array(found))[: len(nudges)].reshape(4, model.rank, -1)
        narrow, wide = (moved[0] - moved[1]) / (2 * _NARROW), (moved[2] - moved[3]) / (2 * _WIDE)
        jumps = np.linalg.norm(narrow - wide) > _AGREEMENT * np.linalg.norm(wide)
        return (wide if jumps else narrow) / errors[:, None]


def errors_of(link: Link) -> Array:
    """About the standard errors of its theta, as a scale for nudges."""
    return np.sqrt(link.model.bread.diagonal() * (np.nan_to_num(link.model.dispersion) or 1.0))


def deletions(
    link: Link, shared: SharedRows, slopes: dict[tuple[Link, Link], Array], *, leverage: bool
) -> Array:
    """By shared unit, the change in a link's theta without it, through every earlier fit too.

    This is the sandwich of the stacked estimating equations, solved one link at a time. With
    `leverage`, each fit's own change is a Newton step, and not only its first-order term.
    """
    found: dict[Link, Array] = {}
    for each in in_order([link]):
        model, units = each.model, each.fitting.units
        units = influence.rows_alone(units) if shared.units.cluster is None else units
        if leverage:
            own = influence.deletions(model, units)[0]
        else:
            own = influence.unit_scores(model.problem, model.limit.theta, units) @ -model.bread
        found[each] = shared.narrowing(_with_units(each, units)).spread(own)
        for earlier in in_order(each.parents.values()):
            found[each] = found[each] + found[earlier] @ slopes[each, earlier]
    return found[link]


def lone_units(link: Link, shared: SharedRows) -> Codes:
    """The shared units that may alone determine something in a link or in one before it."""
    found = []
    for each in in_order([link]):
        units = each.fitting.units
        units = influence.rows_alone(units) if shared.units.cluster is None else units
        own = each.fitting.solution.lone_units(units)
        places = shared.narrowing(_with_units(each, units)).places
        found.append(own if places is None else places[own])
    return np.unique(np.concatenate(found))


def _with_units(link: Link, units: Units) -> Rows:
    return replace(link.fitting.design.rows, units=units)


class OnChain(Joint):
    """Terms that are computed from refitted links. A subclass gives `terms` and `function`."""

    def __init__(
        self,
        steps: Mapping[str, Step],
        links: Iterable[Link],
        scheme: str | schemes.Scheme,
        seed: int,
        execution: Execution,
        strata: Any,
    ) -> None:
        super().__init__(steps, scheme, seed, execution, strata)
        self.chain = Chain(links, self.shared, exchangeable=self.run.sampler.exchangeable)

    @cached_property
    def deleted(self) -> BatchFunction:
        """A deletion is milder than any resample, so the run's own solvers serve."""
        return self.function

    def shortcut(self) -> None:
        return None
