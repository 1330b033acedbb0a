"""A model fitted to a table that is read in pieces."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from bootjack.arrays import Array
from bootjack.data.design import Design
from bootjack.data.formulas import parse_formula
from bootjack.data.panels import split_formula
from bootjack.data.stored import mentioned
from bootjack.data.stream import Stream
from bootjack.engine import blas
from bootjack.engine.execution import Execution
from bootjack.errors import BootjackError
from bootjack.memo import cached_property
from bootjack.models.choice import arrange
from bootjack.models.fitting import Fitting, outside
from bootjack.models.model import Model, estimate
from bootjack.models.specs import ModelSpec
from bootjack.streaming.abridged import Abridged
from bootjack.streaming.models.clusters import Clusters
from bootjack.streaming.models.maximum import SEPARATED, maximised
from bootjack.streaming.models.pieces import Coder, Piece, Reading, Sums, Table
from bootjack.streaming.models.solution import StreamedGlm
from bootjack.streaming.models.survey import Survey, coding_of, surveyed
from bootjack.streaming.passes import Unstreamable
from bootjack.streaming.witnesses import Novel, witnessed

_COLUMNS = ("cluster", "weights", "offset", "exposure")
_SETTINGS = ("event", "base", "missing")


@dataclass(frozen=True, eq=False)
class StreamedFitting(Fitting):
    """Its design and its units are those of the abridged table."""

    solution: StreamedGlm
    fit: Callable[[Any], Fitting] = field(kw_only=True)  # the same model, to data in memory
    _loaded: list[Fitting] = field(kw_only=True, default_factory=list)

    def in_memory(self, reason: str) -> Fitting:
        if not self._loaded:
            with blas.one_thread():
                self._loaded.append(self.fit(self.solution.table.stream.load(reason)))
        return self._loaded[0]

    def run_by(self, execution: Execution) -> "StreamedFitting":
        """The same fit, whose passes are made there."""
        table = replace(self.solution.table, execution=execution)
        return replace(self, solution=replace(self.solution, table=table))

    @property
    def n_dropped(self) -> int:
        return self.solution.table.stream.n_rows - self.solution.table.n_rows

    @cached_property
    def n_outside(self) -> int:
        return self.solution.table.total(partial(_outside, self.model.limit.theta))[0]


def _outside(theta: Array, piece: Piece) -> Sums:
    return (int(outside(piece.problem.predictors(theta)).sum()),)


def fitted(
    stream: Stream,
    spec: ModelSpec,
    formula: str,
    options: Mapping[str, Any],
    fit: Callable[[Any], Fitting],
) -> Fitting:
    """A fit by passes if the model allows it, and otherwise `fit` of the loaded rows."""
    try:
        _require_streamable(spec, formula, options)
        attempt = partial(_attempt, stream, partial(Reading, spec, formula, options), fit)
        labels, ids = _labels(stream, spec, formula, options)
        weights = [options["weights"]] if "weights" in options else []
        return witnessed(stream, labels, Execution(), attempt, ids=ids, positive=weights)
    except Unstreamable as reason:
        data = stream.load(str(reason))
    return fit(data)


def _require_streamable(spec: ModelSpec, formula: str, options: Mapping[str, Any]) -> None:
    for name, given in options.items():
        if name not in (*_COLUMNS, *_SETTINGS):
            raise Unstreamable(f"⟦{name}=⟧ needs every row at once")
        if name in _COLUMNS and not isinstance(given, str):
            raise Unstreamable(f"Unless it names one column, ⟦{name}=⟧ needs every row at once")
    if spec.law is None:
        raise Unstreamable(f"{spec.title} needs every row at once")
    if not isinstance(formula, str) or split_formula(formula).main != formula:
        raise Unstreamable("Absorbed effects and instruments need every row at once")


def _labels(
    stream: Stream, spec: ModelSpec, formula: str, options: Mapping[str, Any]
) -> tuple[list[list[str]], set[str]]:
    """What the witnesses must show each value of besides text, and the text that they need not."""
    reserved = frozenset(name for name in stream.names if name in options.values())
    labelled = spec.response not in ("number", "count")
    parsed = parse_formula(formula, stream.names, "label" if labelled else "number", reserved)
    factors = [each for each in parsed.factors if any(use.exact for use in each.inputs)]
    labels = [[each.name] for each in [*factors, *[parsed.response] * labelled]]
    ids = mentioned(stream.names, [options["cluster"]]) if "cluster" in options else ()
    return labels, set(ids) - {use.column for each in parsed.factors for use in each.inputs}


def _attempt(
    stream: Stream,
    reading_with: Callable[[pd.DataFrame], Reading],
    fit: Callable[[Any], Fitting],
    witnesses: pd.DataFrame,
) -> StreamedFitting:
    reading, execution = reading_with(witnesses), Execution()
    survey, starts = surveyed(stream, reading, execution)
    design, x = _abridged(stream, reading, survey)
    spec, units, (n, weight, log_weights, _) = reading.spec, design.rows.units, survey.sums
    weights = survey.counts * (1 if units.weights is None else units.weights * (n / weight))
    first = _regular(spec, design, x.copy(), weights)
    to_basis = first.basis.coefficients[: x.shape[1], : first.problem.z.shape[2]]
    coder = Coder(
        replace(reading, width=x.shape[1]),
        survey.counts @ x / n,
        to_basis,
        weight / n,
        units.cluster_labels,
        starts,
    )
    problem = replace(coder.problem(design, x), weights=weights)
    table = Table(stream, coder, int(n), execution)
    table, model = maximised(table, problem, survey.counts, first.basis, first.limit.theta)
    clusters = None if units.cluster is None else Clusters.of(table, model, units)
    solution = StreamedGlm(model, table, clusters, log_weights - n * np.log(weight / n))
    return StreamedFitting(spec, design, solution, units, None, reading.options, fit=fit)


def _abridged(stream: Stream, reading: Reading, survey: Survey) -> tuple[Design, Array]:
    """The design of the abridged rows, with the counts, clusters and notes of all."""
    try:
        design, x = reading.design(Abridged(survey.frame, stream, Execution()))
    except BootjackError:
        raise Novel from None
    if coding_of(design) != survey.coding[0] or design.rows.kept is not None:
        raise Novel
    units = replace(design.rows.units, frequency=survey.counts)
    labels = survey.labels(sort=stream.store.sorts_levels)
    if labels is not None:
        cluster = labels.get_indexer(units.labels)[units.cluster]
        units = replace(units, cluster=cluster, cluster_labels=labels)
    return replace(design, rows=replace(design.rows, units=units, notes=survey.notes)), x


def _regular(spec: ModelSpec, design: Design, x: Array, weights: Array) -> Model:
    """The fit to the abridged rows, which gives a basis and a start."""
    x, offset = arrange(spec, design, x, design.offset, None)
    try:
        model = estimate(spec.family, x, design.y, offset, weights, design.rows.units.n_obs)
    except BootjackError:
        raise Unstreamable(
            "A likelihood that is hard to maximise needs every row at once"
        ) from None
    if model.limit.free.size or model.limit.faint:
        raise Unstreamable(SEPARATED)
    return model
