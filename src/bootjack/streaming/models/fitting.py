"""A model fitted to a table that is read in pieces."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from bootjack.arrays import Array
from bootjack.data.columns import BadRows
from bootjack.data.design import Design
from bootjack.data.expressions import Expression, parse_spec
from bootjack.data.formulas import parse_formula
from bootjack.data.panels import split_formula
from bootjack.data.stream import Stream
from bootjack.data.units import Units
from bootjack.engine import blas
from bootjack.engine.execution import Execution
from bootjack.errors import BootjackError
from bootjack.memo import cached_property
from bootjack.models import influence
from bootjack.models.fitting import Fitting, outside
from bootjack.models.glm import Glm
from bootjack.models.specs import ModelSpec
from bootjack.streaming.abridged import Abridged
from bootjack.streaming.models.clusters import Clusters
from bootjack.streaming.models.coordinates import coordinates_of
from bootjack.streaming.models.level_sums import level_means
from bootjack.streaming.models.maximum import SEPARATED, maximised
from bootjack.streaming.models.panel import StreamedPanel
from bootjack.streaming.models.pieces import Coder, Piece, Reading, Sums, Table
from bootjack.streaming.models.solution import StreamedGlm
from bootjack.streaming.models.survey import Survey, coding_of, surveyed
from bootjack.streaming.passes import Unstreamable
from bootjack.streaming.witnesses import Novel, witnessed

_COLUMNS = ("cluster", "weights", "offset", "exposure", "trials")
_SETTINGS = ("event", "base", "link", "missing")


@dataclass(frozen=True, eq=False)
class StreamedFitting(Fitting):
    """Its design and its units are those of the abridged table."""

    solution: StreamedGlm
    loader: "_Loader" = field(kw_only=True)

    def in_memory(self, reason: str) -> Fitting:
        return self.loader(reason).stratified(self.solution.table.coder.reading.strata)

    def stratified(self, strata: Any) -> Fitting:
        """The passes of the fit are made again, with the strata."""
        if strata is None:
            return self
        table, store = self.solution.table, self.solution.table.stream.store
        try:
            if not (isinstance(strata, str) and strata in store.columns):
                raise Unstreamable("Unless it names one column, ⟦strata=⟧ needs every row at once")
            if self.n_dropped and ("cluster" in self.options or "weights" in self.options):
                raise Unstreamable("⟦strata=⟧ of a subpopulation need every row at once")
            names = {*table.stream.names, strata}
            stream = Stream(store, tuple(name for name in store.columns if name in names))
            reading = replace(table.coder.reading, strata=strata)
            return _by_passes(stream, reading, table.execution, self.loader)
        except Unstreamable as reason:
            return self.in_memory(str(reason)).stratified(strata)

    def run_by(self, execution: Execution) -> "StreamedFitting":
        """The same fit, whose passes are made there."""
        table = replace(self.solution.table, execution=execution)
        return replace(self, solution=replace(self.solution, table=table))

    def resting(self, units: Units) -> list[str | None]:
        """Without one of its rows a level has other means, which no pass finds."""
        if self.design.absorbed and units.cluster is None and self.solution.lone_units(units).size:
            held = self.in_memory("A term that few rows carry needs every row at once")
            return held.resting(influence.rows_alone(held.units))
        return super().resting(units)

    @property
    def n_dropped(self) -> int:
        return self.solution.table.stream.n_rows - self.solution.table.n_rows

    @cached_property
    def n_outside(self) -> int:
        return self.solution.table.total(partial(_outside, self.solution.model.limit.theta))[0]


def _outside(theta: Array, piece: Piece) -> Sums:
    return (int(outside(piece.problem.predictors(theta)).sum()),)


@dataclass
class _Loader:
    """Fits the same model to the rows in memory, once."""

    stream: Stream
    fit: Callable[[Any], Fitting]
    held: Fitting | None = None

    def __call__(self, reason: str) -> Fitting:
        if self.held is None:
            with blas.one_thread():
                self.held = self.fit(self.stream.load(reason))
        return self.held


def fitted(
    stream: Stream,
    spec: ModelSpec,
    formula: str,
    options: Mapping[str, Any],
    fit: Callable[[Any], Fitting],
) -> Fitting:
    """A fit by passes if the model allows it, and otherwise `fit` of the loaded rows."""
    loader = _Loader(stream, fit)
    try:
        _require_streamable(spec, formula, options)
        reading = Reading(spec, formula, options, None, pd.DataFrame())
        return _by_passes(stream, reading, Execution(), loader)
    except Unstreamable as error:
        reason = str(error)
    return loader(reason)


def _require_streamable(spec: ModelSpec, formula: str, options: Mapping[str, Any]) -> None:
    if not spec.additive:
        raise Unstreamable(f"{spec.title} needs every row at once")
    for name, given in options.items():
        if name not in (*_COLUMNS, *_SETTINGS):
            raise Unstreamable(f"⟦{name}=⟧ needs every row at once")
        if name in _COLUMNS and not isinstance(given, str):
            raise Unstreamable(f"Unless it names one column, ⟦{name}=⟧ needs every row at once")
    if not isinstance(formula, str) or (cut := split_formula(formula)).instruments:
        raise Unstreamable("Instruments need every row at once")
    lone = sum(map(len, cut.absorbed)) == 1 and spec.least_squares and "cluster" in options
    if cut.absorbed and not lone:
        raise Unstreamable(
            "Absorbed effects need every row at once, but for those of one column within the "
            "clusters of a linear model"
        )


def _read_by(expressions: Iterable[Expression]) -> set[str]:
    return {use.column for each in expressions for use in each.inputs}


def _by_passes(
    stream: Stream, reading: Reading, execution: Execution, loader: _Loader
) -> StreamedFitting:
    """Besides text, the witnesses show each value of a factor, a stratum or a labelled response."""
    names, labelled = tuple(stream.store.columns), reading.spec.response not in ("number", "count")
    given = {k: parse_spec(v, names, "id") for k, v in reading.options.items() if k in _COLUMNS}
    cut = split_formula(reading.formula)
    absorbed = _read_by(column for each in cut.groupings(names) for column in each)
    reserved = frozenset(_read_by(given.values()) | absorbed)
    parsed = parse_formula(cut.main, names, "label" if labelled else "number", reserved)
    if not _read_by([parsed.response, *parsed.factors]) | reserved <= set(stream.names):
        raise Unstreamable("A column that the formula spells otherwise needs every row at once")
    factors = [each for each in parsed.factors if any(use.exact for use in each.inputs)]
    labels = [[each.name] for each in [*factors, *[parsed.response] * labelled]]
    labels += [[reading.strata]] if reading.strata else []
    ids, positive = (_read_by([given[k]] if k in given else []) for k in ("cluster", "weights"))
    attempt = partial(_attempt, stream, reading, execution, loader)
    ids = (ids | absorbed) - _read_by(parsed.factors)
    return witnessed(stream, labels, execution, attempt, ids=ids, positive=positive)


def _attempt(
    stream: Stream, reading: Reading, execution: Execution, loader: _Loader, witnesses: pd.DataFrame
) -> StreamedFitting:
    reading = replace(reading, witnesses=witnesses, levels=None)
    try:  # so that a piece is never blamed for a witness
        reading.design(witnesses)
    except BadRows:
        raise
    except BootjackError:  # they may be too few, and the first piece raises any other error
        pass
    if split_formula(reading.formula).absorbed:
        reading = replace(reading, levels=level_means(stream, reading, execution))
    survey, starts = surveyed(stream, reading, execution)
    design, x = _abridged(stream, reading, survey)
    spec, units, n = reading.spec, design.rows.units, int(survey.sizes.sum())
    weight, log_weights, _ = survey.sums
    first = _regular(reading, design, x.copy(), stream.n_rows)
    own, coordinates = first.model, coordinates_of(spec, first.model, x)
    coder = Coder(
        replace(reading, width=own.problem.z[0].size), coordinates, weight / n, None, starts
    )
    problem = coder.problem(design, x)
    own = replace(own, problem=replace(problem, weights=problem.weights * survey.counts))
    table, model = maximised(Table(stream, coder, execution), own, survey.counts)
    table = replace(table, coder=replace(table.coder, cluster_labels=units.cluster_labels))
    clusters = None if units.cluster is None else Clusters.of(table, model, units)
    log_weights -= n * np.log(weight / n)
    solution = StreamedGlm.after(
        first, model, table=table, clusters=clusters, log_weights=log_weights
    )
    if (levels := reading.levels) is not None:
        design = levels.counted_in(design)
        solution = StreamedPanel.beside(solution, design, levels.swallowed, loader)
    return StreamedFitting(spec, design, solution, units, None, reading.options, loader=loader)


def _abridged(stream: Stream, reading: Reading, survey: Survey) -> tuple[Design, Array]:
    """The design of the abridged rows, with the counts, clusters and notes of all."""
    try:
        design, x = reading.design(Abridged(survey.frame, stream, Execution()))
    except BootjackError:
        raise Novel from None
    if coding_of(design) != survey.coding[0] or design.rows.kept is not None:
        raise Novel
    units = replace(design.rows.units, frequency=survey.counts, sampled=True)
    if reading.strata is not None:
        codes, labels = design.rows.labels(reading.strata, "strata")
        units = replace(
            units, strata=codes, stratum_labels=pd.Index(survey.coding[1], name=labels.name)
        )
    if units.cluster is not None:
        units = survey.clustered(units, sort=stream.store.sorts_levels)
    if units.strata is not None and (np.bincount(units.strata, units.copies) < 1.5).any():
        raise Unstreamable("A stratum of one unit needs every row at once")
    return replace(design, rows=replace(design.rows, units=units, notes=survey.notes)), x


def _regular(reading: Reading, design: Design, x: Array, n_rows: int) -> Glm:
    """The fit to the abridged rows, which gives a basis and a start."""
    spec = reading.spec
    try:
        solution: Glm = spec.solve(spec, design, x, design.rows.units, None, reading.options)
    except BadRows as error:
        raise error.in_sample(n_rows) from None
    except BootjackError:
        raise Unstreamable("A likelihood with no plain maximum needs every row at once") from None
    if solution.model.limit.free.size or solution.model.limit.faint:
        raise Unstreamable(SEPARATED)
    return solution
