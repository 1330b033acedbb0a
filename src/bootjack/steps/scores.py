"""Statistics that read fits' expected responses, with those fits redone in every replicate."""

import copy
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bootjack import schemes
from bootjack.arrays import AnyArray, Array, Mask
from bootjack.data.columns import gaps_in, is_numbers
from bootjack.data.extended import Extended
from bootjack.data.specs import Quantity, resolve
from bootjack.engine.execution import Execution
from bootjack.errors import BootjackError
from bootjack.inference.auto import edge_rule
from bootjack.inference.calibration import Calibration, Proportion
from bootjack.inference.distribution import is_rounding
from bootjack.lanes import LANES
from bootjack.memo import cached_property
from bootjack.models.fitting import Fitting
from bootjack.run.estimator import Estimator
from bootjack.run.provenance import Call, Provenance
from bootjack.schemes.base import Batch
from bootjack.stats.estimator import Statistics
from bootjack.stats.evaluator import Evaluator
from bootjack.stats.own_columns import OwnColumns, pieces_of
from bootjack.stats.request import StatisticsRequest
from bootjack.stats.sample import GroupedSample, samples_in
from bootjack.steps.chain import Chain, OnChain
from bootjack.steps.fitted import calls_of, described, extended, own_rows, parents_of
from bootjack.steps.links import Fits, Inputs, Link, Varying, names_read
from bootjack.steps.members import FitStep, StatisticStep, Step
from bootjack.steps.shared import Narrowing, positions

_STATISTIC = "the statistic"  # its name among the steps, which no fitted column can have


class Recoding:
    """The codes of a statistic's labels, such as those of `p > 0.5`, for values in a replicate."""

    def __init__(self, sample: GroupedSample, columns: tuple[int, ...]) -> None:
        seen: dict[float, float] = {}
        for column in columns:
            quantity, mask = sample.variables[column].quantity, sample.table.masks[column]
            assert quantity is not None
            rows = slice(None) if mask is None else mask
            if is_numbers(values := quantity.values(positions(sample.rows)[rows])):
                labels, first = np.unique(values, return_index=True)
                seen |= zip(labels.tolist(), sample.table.columns[column][rows][first], strict=True)
        if len(columns) == len(seen) == 1 and {*seen, *seen.values()} <= {0, 1}:
            seen |= {1 - label: 1 - code for label, code in seen.items()}  # a share of 0 or 1
        self.labels, self.codes = np.array(sorted(seen.items()), float).T

    def __call__(self, values: Array) -> Array:
        """NaN for a label that the data themselves do not have."""
        places = self.labels.searchsorted(values).clip(max=len(self.labels) - 1)
        return np.where(self.labels[places] == values, self.codes[places], np.nan)


@dataclass(frozen=True)
class _Column:
    """A column of the table that the fits move, in the `known` rows."""

    varying: Varying
    known: Mask
    usual: Array
    recoding: Recoding | None = None

    def __call__(self, fitted: Mapping[str, Array]) -> Array:
        """By (replicate, row)."""
        values = self.varying(fitted, slice(None))
        values = values if self.recoding is None else self.recoding(values)
        if not self.known.all():
            values = np.where(self.known[:, None], values, self.usual[:, None])
        return values.T.copy()


class Scores:
    """The values of an evaluator whose columns or weights read the `links`."""

    def __init__(
        self, evaluator: Evaluator, links: Mapping[str, Link], chain: Chain, narrowing: Narrowing
    ) -> None:
        sample, rows = evaluator.sample, evaluator.sample.rows
        self.evaluator, self.chain, self.narrowing = evaluator, chain, narrowing
        self.inputs, self.width, self.blocks = Inputs(links, rows.frame), evaluator.width, 1

        def moving(quantity: Quantity | None, usual: Any, mask: Mask | None) -> _Column | None:
            if quantity is None or names_read([quantity]).isdisjoint(links):
                return None
            known = ~gaps_in(quantity.columns, len(rows.source.index))[positions(rows)]
            known = known if mask is None else known & mask
            learnt = replace(rows, kept=positions(rows)[known])
            return _Column(Varying(quantity, learnt, self.inputs.completed), known, usual)

        table = sample.table
        found = map(moving, (v.quantity for v in sample.variables), table.columns, table.masks)
        self.columns = {k: each for k, each in enumerate(found) if each is not None}
        for use in sample.uses:
            labels = use.columns[: use.statistic.n_labels]
            for k in self.columns.keys() & labels:
                self.columns[k] = replace(self.columns[k], recoding=Recoding(sample, labels))
        self.weights = moving(rows.options.get("weights"), table.units.weights, None)

    def unscaled(self) -> "Scores":
        other = copy.copy(self)
        other.evaluator = self.evaluator.unscaled()
        return other

    def __call__(self, batch: Batch, wanted: range) -> Array:
        batch = batch.kept(self.chain.shared.units.count)
        own, out = (
            replace(self.narrowing(batch), chunks=None),
            np.empty((batch.blocks * LANES, self.width)),
        )
        places, n_rows = self.narrowing.places, self.evaluator.sample.units.n_rows
        for block, (fits, counts) in enumerate(self.chain.refitted(batch, wanted)):
            start, counts = block * LANES, counts if places is None else counts[places]
            for lanes in pieces_of(range(wanted.start - start, wanted.stop - start), n_rows):
                some = {link: each.among(lanes) for link, each in fits.items()}
                at = range(start + lanes.start, start + lanes.stop)
                drawn = counts[:, lanes.start : lanes.stop].T.copy()
                out[at.start : at.stop] = self._values(some, drawn, own, at, wanted)
        return out[wanted.start : wanted.stop]

    def _values(
        self, fits: Fits, counts: AnyArray, batch: Batch, at: range, wanted: range
    ) -> Array:
        evaluator, table = self.evaluator, self.evaluator.sample.table
        fitted, gaps = self.inputs(fits, slice(None))
        columns = {k: column(fitted) for k, column in self.columns.items()}
        weights = self._checked(self.weights(fitted)) if self.weights else None
        lacking = None if gaps is None else gaps.T
        for values in (*columns.values(), *([] if weights is None else [weights])):
            if not np.isfinite(values.sum()):
                bad = ~np.isfinite(values)
                lacking, values[bad] = bad if lacking is None else lacking | bad, 0
        replicates = OwnColumns(columns, counts[None], weights)
        with np.errstate(all="ignore"):
            built_in = replicates.values(evaluator)
        own = self._of_functions(fitted, replicates, batch, at, wanted)
        found = np.array(evaluator.arrange(built_in, own))
        found[:, [term.is_total for term in evaluator.terms]] *= evaluator.scale
        if lacking is not None:
            drawn = counts[:, table.unit_of(np.arange(table.units.n_rows))] > 0
            found[(lacking & drawn).any(axis=1)] = np.nan
        return found

    def _checked(self, weights: Array) -> Array:
        assert self.weights is not None
        if (weights[:, self.weights.usual == 0] > 0).any():
            raise BootjackError(
                "A replicate gives weight to a row that has none in the data, as trimming does. A "
                "statistic cannot take rows in; bj.linear('y ~ 1', ...) can, with the same weights."
            )
        return np.where(weights < 0, np.nan, weights)

    def _of_functions(
        self, fitted: Mapping[str, Array], own: OwnColumns, batch: Batch, at: range, wanted: range
    ) -> list[Array]:
        """The user's functions, each called on a resample that has its own fitted columns."""
        evaluator, sample = self.evaluator, self.evaluator.sample
        source, kept = sample.rows.source, positions(sample.rows)
        assert isinstance(source, Extended)
        out = [np.full((*each.estimate().shape, len(at)), np.nan) for each in evaluator.calls]
        for i, place in enumerate(at if out else ()):
            if place not in wanted:
                continue
            added = {name: source.added[name].copy() for name in fitted}
            for name, values in added.items():
                values[kept] = np.where(np.isnan(values[kept]), np.nan, fitted[name][:, i])
            rows = replace(sample.rows, source=Extended(source.base, added))
            moved = replace(sample, rows=rows, table=own.table(sample.table, i))
            for calls, values in zip(evaluator.calls, out, strict=True):
                again = copy.copy(calls)
                again.rows, again.selector = rows, replace(calls.selector, sample=moved)
                values[..., i] = again(batch, range(place, place + 1))[..., 0]
                calls.failure = again.failure
        return out


class FittedStatistics(OnChain):
    """The statistics of one call that has `fitted=`."""

    function: Scores

    def __init__(
        self,
        data: Any,
        request: StatisticsRequest,
        fitted: Mapping[str, Fitting],
        scheme: str | schemes.Scheme,
        seed: int,
        execution: Execution,
    ) -> None:
        if len(samples_in(data)) > 1 or request.std_error is not None:
            raise BootjackError("fitted= takes one table of data, and no std_error=.")
        source, links = extended(data, fitted)
        options = dict(request.options)
        strata = options.pop("strata", None)
        step = StatisticStep(source, replace(request, options=options))
        self.links = links = parents_of(step.rows, source, links)
        step.rows = own_rows(step.rows, source)
        for spec in (request.compare, *request.by):
            if (
                isinstance(spec, str)
                and names_read([resolve(spec, source, "label")]) & links.keys()
            ):
                raise BootjackError("The groups of ⟦compare=⟧ and ⟦by=⟧ cannot be fitted.")
        steps: dict[str, Step] = {
            _STATISTIC: step,
            **{name: FitStep(fitted[name]) for name in links},
        }
        super().__init__(steps, links.values(), scheme, seed, execution, strata)
        own = self.members[_STATISTIC].estimator
        assert isinstance(own, Statistics)
        self.own, self.terms, self.estimate = own, list(own.terms), own.estimate
        self.function = Scores(own.plan.evaluator, links, self.chain, self.narrowings[_STATISTIC])
        self._given = {"scheme": self.run.scheme, "strata": strata}
        self._given["fitted"] = calls_of({name: fitted[name] for name in links})

    @property
    def provenance(self) -> Provenance:
        about = self.own.provenance
        call = Call("bootstrap", about.calls[0].arguments | self._given)
        return replace(about, notes=(*about.notes, *described(self.links)), calls=(call,))

    def _each(self) -> Iterator[tuple[Estimator, slice]]:
        yield self.own, slice(None)

    def calibrations(self, draws: Array) -> list[Calibration]:
        """Limits for few events take a column as given, so for a fitted one they only widen."""
        known = super().calibrations(draws)
        for j, term in enumerate(self.function.evaluator.terms):
            moves = term.statistic is None or self.function.columns.keys() & term.columns
            own = draws[np.isfinite(draws[:, j]), j]
            varies = own.size and not is_rounding(float(np.ptp(own)), self.estimate[j])
            if moves and varies and edge_rule(known[j]):
                edge = known[j].boundary
                is_share = isinstance(edge, Proportion) and self.estimate[j] == edge.share
                span = "unit" if is_share and 0 <= own.min() <= own.max() <= 1 else known[j].span
                known[j] = replace(known[j], boundary=None, floor=edge, span=span)
        return known

    @cached_property
    def deleted(self) -> Scores:
        return self.function.unscaled()
