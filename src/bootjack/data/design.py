"""A formula and data to a design: the matrix, the response, the units, and how to code new data."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd

from bootjack.arrays import AnyArray, Array, Codes
from bootjack.data.coding import Categorical, Coding, Layout, lay_out, learn_coding
from bootjack.data.columns import (
    Column,
    Role,
    as_labels,
    as_numbers,
    find_column,
    gaps_in,
    is_numbers,
    require,
)
from bootjack.data.expressions import Categories, Input, hide_quoted, reveal
from bootjack.data.formulas import ParsedFormula, parse_formula
from bootjack.data.frames import Source, as_source
from bootjack.data.limits import MAX_COLUMNS, require_room, too_many_columns
from bootjack.data.panels import (
    Absorbed,
    Instruments,
    Parts,
    dropped_note,
    informative,
    split_formula,
)
from bootjack.data.responses import binary, categories
from bootjack.data.rows import Missing, Rows, by_group, keep_rows, resolve_options
from bootjack.data.specs import Quantity, Spec, as_vector, bind, require_defined, resolve
from bootjack.errors import BootjackError, listing
from bootjack.memo import cached_property

Response: TypeAlias = Literal["number", "count", "binary", "category", "ordered", "choice"]


@dataclass(frozen=True)
class Variable:
    """A data column on the right of the formula, and how the formula treats it."""

    name: str
    kind: Literal["factor", "binary", "number"]
    levels: tuple[Any, ...] | None  # in coding order; (0, 1) or (False, True) if binary


@dataclass(frozen=True, eq=False)
class Design:
    """Everything about a model's data except the matrix itself."""

    formula: str
    rows: Rows
    response: Quantity
    response_name: str
    y: Array  # numbers, counts, 0 and 1, or category codes with the base last
    categories: tuple[Any, ...] | None  # in the order of the codes
    offset: Array | None  # offset + log(exposure)
    choice_set: Codes | None  # by row
    choice_set_labels: pd.Index | None
    clustered: bool  # whether the user gave cluster=
    factors: tuple[Quantity, ...]
    layout: Layout
    offsets: Mapping[str, Quantity]  # whichever of "offset" and "exposure" were given
    absorbed: tuple[Absorbed, ...] = ()
    instruments: Instruments | None = None

    @property
    def terms(self) -> tuple[str, ...]:
        """The names of the matrix's columns."""
        return self.layout.names

    @property
    def has_parts(self) -> bool:
        """Whether the formula absorbs effects or has instruments."""
        return bool(self.absorbed) or self.instruments is not None

    def absorbed_levels(self, frame: Any) -> list[Codes]:
        """For each absorbed factor, the levels of other data's rows; −1 if new or missing."""
        source, kept, found = as_source(frame), self.rows.kept, []
        for factor in self.absorbed:
            inputs = [_inputs(each, source) for each in factor.columns]
            rows = np.flatnonzero(~gaps_in([c for own in inputs for c in own], len(source.index)))
            new = [
                each.replay([c.at(rows) for c in own], kept, partial(as_vector, each.name))
                for each, own in zip(factor.columns, inputs, strict=True)
            ]
            first = np.unique(factor.codes, return_index=True)[1]
            known = pd.MultiIndex.from_arrays([each.values(kept)[first] for each in factor.columns])
            found.append(np.full(len(source.index), -1))
            found[-1][rows] = known.get_indexer(pd.MultiIndex.from_arrays(new))
        return found

    @cached_property
    def variables(self) -> tuple[Variable, ...]:
        """The data columns on the right of the formula, in order."""
        found: dict[str, Variable] = {}
        for factor, coding in zip(self.factors, self.layout.codings, strict=True):
            for use, column in zip(factor.expression.inputs, factor.columns, strict=True):
                whole = use.role == "id" or factor.expression.code is None
                if whole and isinstance(coding, Categorical):
                    found[column.name] = Variable(column.name, "factor", tuple(coding.levels))
                elif column.name not in found:
                    found[column.name] = _variable(column.name, column.at(self.rows.kept))
        return tuple(found.values())

    def encode(
        self, frame: Any, *, offset: Spec = None, exposure: Spec = None
    ) -> tuple[Array, Array | None]:
        """The matrix and offset of other data, with the fitted knots, centring and coding.

        There is a row for each row of `frame`; it is NaN if an input is missing or a term is
        undefined there. `offset` and `exposure` replace those of the fit, and are needed if
        these were arrays, unless `frame` derives from the fitted data or from `rows.frame`.
        """
        source = as_source(frame)
        matrix = self._new_matrix(source)
        total = self._new_offset(source, {"offset": offset, "exposure": exposure})
        matrix[~np.isfinite(_row_sums(matrix) + (0.0 if total is None else total))] = np.nan
        return matrix, total

    def _new_matrix(self, source: Source) -> Array:
        n_rows = len(source.index)
        inputs = [_inputs(factor, source) for factor in self.factors]
        complete = ~gaps_in([column for columns in inputs for column in columns], n_rows)
        if not complete.any():
            return np.full((n_rows, len(self.terms)), np.nan)
        kept, n_kept = None if complete.all() else np.flatnonzero(complete), int(complete.sum())
        triples = zip(self.factors, self.layout.codings, inputs, strict=True)
        values = [
            factor.replay([column.at(kept) for column in new], self.rows.kept, coding.prepare)
            for factor, coding, new in triples
        ]
        matrix = self.layout.matrix(values, n_kept)
        return matrix if kept is None else _spread(matrix, kept, n_rows)

    def _new_offset(self, source: Source, specs: Mapping[str, Spec]) -> Array | None:
        parts, kept = {}, self.rows.kept
        for option, spec in specs.items():
            fitted = self.offsets.get(option)
            if spec is not None:
                quantity = resolve(spec, source, "number", option)
                parts[option] = _with_gaps(quantity, None, quantity.columns, source.index)
            elif fitted is None:
                continue
            elif not fitted.given:
                parts[option] = _with_gaps(fitted, kept, _inputs(fitted, source), source.index)
            elif source.index.is_(self.rows.read.index):
                parts[option] = fitted.numbers(kept)
            elif source.index.is_(fitted.index):
                parts[option] = _with_gaps(fitted, kept, fitted.columns, source.index)
            else:
                raise BootjackError(
                    f"The fit's {option} was an array, so new data do not have it. Fit with "
                    f"⟦{option}=⟧ naming a column, and put that column in the new data."
                )
        return _total_offset(parts, source.index)


def build_design(
    formula: str,
    data: Any,
    *,
    response: Response,
    parts: Collection[str] = (),
    event: Any = None,
    base: Any = None,
    choice_set: Spec = None,
    cluster: Spec = None,
    weights: Spec = None,
    frequency: Spec = None,
    offset: Spec = None,
    exposure: Spec = None,
    trials: Spec = None,
    missing: Missing = "drop",
    whole: bool = True,
) -> tuple[Design, Array]:
    """The design, and its float64 matrix, which is new and belongs to the caller.

    `parts` are whichever of "absorbed" and "instruments" the formula may have. Unless the data are
    the `whole` table, an absorbed level may have other rows, and so none is dropped.
    """
    _check_options(formula, response, event, base, choice_set)
    source = as_source(data)
    specs = {"choice_set": choice_set, "cluster": cluster, "weights": weights}
    specs |= {"frequency": frequency, "offset": offset, "exposure": exposure, "trials": trials}
    options = resolve_options(source, specs)
    reserved = frozenset(c.name for q in options.values() if not q.given for c in q.columns)
    role: Role = "number" if response in ("number", "count") else "label"
    cut = split_formula(formula)
    cut.require_only(parts)
    groupings = [[bind(column, source) for column in each] for each in cut.groupings(source.names)]
    reserved |= {column.name for each in groupings for q in each for column in q.columns}
    parsed, reduced = _parse(cut, source.names, role, reserved)
    outcome = bind(parsed.response, source)
    factors = tuple(bind(expression, source) for expression in parsed.factors)
    outside = tuple(bind(expression, source) for expression in (reduced.factors if reduced else ()))
    read = [outcome, *factors, *outside, *(column for each in groupings for column in each)]
    keep = partial(keep_rows, source, read, options, missing)
    rows, absorbed = _absorb(groupings, keep, outcome if response == "count" else None, whole)
    kept, index = rows.kept, rows.units.index

    if rows.units.frequency is not None:
        for quantity in (outcome, *factors, *outside):
            quantity.learn_from_repeats(kept, rows.units.frequency)
    y, labels = _code_response(outcome, rows, response, event, base)
    sets = _choice_sets(options["choice_set"], rows, y) if response == "choice" else (None, None)
    offsets = {key: each for key, each in options.items() if key in ("offset", "exposure")}
    total = _total_offset({key: each.numbers(kept) for key, each in offsets.items()}, index)

    def code(sides: ParsedFormula, quantities: Sequence[Quantity]) -> tuple[Layout, Array]:
        codings, values = learn_factors(quantities, rows)
        no_intercept = response in ("choice", "ordered") or bool(absorbed)
        layout = lay_out(sides.terms, codings, len(index), absorb_intercept=no_intercept)
        require_enough_rows(len(layout.names), None if no_intercept else labels, outcome.name, rows)
        matrix = layout.matrix(values, len(index))
        if any(len(product) > 1 for _, product in layout.products):
            require_defined("an interaction", _row_sums(matrix), index)
        return layout, matrix

    (layout, matrix), instruments = code(parsed, factors), None
    if reduced is not None:
        first, columns = code(reduced, outside)
        instruments = Instruments(first.names, columns)
        instruments.require_enough(layout.names)
    design = Design(
        formula=formula,
        rows=rows,
        response=outcome,
        response_name=outcome.name,
        y=y,
        categories=labels,
        offset=total,
        choice_set=sets[0],
        choice_set_labels=sets[1],
        clustered=cluster is not None,
        factors=factors,
        layout=layout,
        offsets=offsets,
        absorbed=absorbed,
        instruments=instruments,
    )
    return design, matrix


def _parse(
    cut: Parts, names: tuple[str, ...], role: Role, reserved: frozenset[str]
) -> tuple[ParsedFormula, ParsedFormula | None]:
    """The formula on its regressors, and the one on its instruments if it has any."""
    if not cut.instruments:
        return parse_formula(cut.main, names, role, reserved), None
    left = hide_quoted(cut.main).partition("~")[0]
    for side in (cut.endogenous, cut.instruments):
        own = parse_formula(f"{reveal(left, '`')}~ {side}", names, role, reserved)
        reserved |= {use.column for factor in own.factors for use in factor.inputs}
    structural = parse_formula(cut.structural, names, role, reserved)
    return structural, parse_formula(cut.reduced, names, role, reserved)


def _absorb(
    groupings: Sequence[Sequence[Quantity]],
    keep: Callable[..., Rows],
    counts: Quantity | None,
    whole: bool,
) -> tuple[Rows, tuple[Absorbed, ...]]:
    """The rows that say something about the terms, and the absorbed factors on them."""
    rows = keep()
    factors = tuple(Absorbed.of(each, rows) for each in groupings)
    if not (factors and whole):
        return rows, factors
    events = None if counts is None else counts.numbers(rows.kept) != 0
    kept, dropped = informative(factors, rows.units.frequency, events)
    if kept.all():
        return rows, factors
    if not kept.any():
        raise BootjackError(
            f"No rows are left: the effects of {listing([each.name for each in factors])} fit "
            "every one exactly. Absorb factors whose levels have several rows each."
        )
    among = np.zeros(len(rows.source.index), bool)
    among[slice(None) if rows.kept is None else rows.kept] = kept
    fewer = keep(among=among)
    factors = tuple(
        replace(Absorbed.of(each, fewer), singletons=single, eventless=empty)
        for each, (single, empty) in zip(groupings, dropped, strict=True)
    )
    return replace(fewer, notes=(*rows.notes, dropped_note(factors, int((~kept).sum())))), factors


def _check_options(formula: Any, response: Response, event: Any, base: Any, sets: Spec) -> None:
    if not isinstance(formula, str):
        raise BootjackError("The formula comes first and is text, such as 'y ~ x'.")
    if event is not None and response not in ("binary", "choice"):
        raise BootjackError("⟦event=⟧ applies only to a response with two outcomes. Leave it out.")
    if base is not None and response != "category":
        raise BootjackError("⟦base=⟧ applies only to a multinomial model. Leave it out.")
    if (sets is not None) != (response == "choice"):
        raise BootjackError("A choice model needs ⟦choice_set=⟧, and no other model takes it.")


def _code_response(
    outcome: Quantity, rows: Rows, response: Response, event: Any, base: Any
) -> tuple[Array, tuple[Any, ...] | None]:
    name = outcome.name
    if response in ("number", "count"):
        y = outcome.numbers(rows.kept)
        if response == "count":
            require(y >= 0, y, rows.units.index, f"{name!r} is negative", "Correct those rows")
        return y, None
    values = outcome.values(rows.kept)
    if (values == values[0]).all():
        raise BootjackError(
            f"The response {name!r} is {listing(values[:1])} in every row that is used, so there "
            "is nothing to model. It needs at least two different outcomes."
        )
    if response == "ordered":
        _require_order(outcome, rows, values)
        return categories(values, None, name=name)
    if response == "category":
        coded = outcome.evaluate(rows.kept) if base is None else None
        if isinstance(coded, Categories) and coded.contrasts is not None:
            base = values.categories[0]
        return categories(values, base, name=name)
    return binary(values, event, name=name)


def _require_order(outcome: Quantity, rows: Rows, values: Any) -> None:
    """Refuse labels that would be ranked by the alphabet."""
    coded = outcome.evaluate(rows.kept)
    if is_numbers(values) or (isinstance(coded, Categories) and coded.levels is not None):
        return
    if not (isinstance(values, pd.Categorical) and all(c.declared for c in outcome.columns)):
        raise BootjackError(
            f"{outcome.name!r} holds text, which has no order. Give its levels from lowest to "
            f"highest, as in C({outcome.columns[0].name}, levels=['low', 'high']) ~ x"
            "⟦, or make it a categorical|⟧."
        )


def _choice_sets(sets: Quantity, rows: Rows, y: Array) -> tuple[Codes, pd.Index]:
    codes, levels = as_labels(sets.name, sets.values(rows.kept))
    units = rows.units
    by_group(units.cluster, codes, levels, units.labels.name, "choice set")
    for bad, need in (
        (np.bincount(codes) < 2, "at least two rows"),
        (np.bincount(codes, y) != 1, "exactly one chosen row"),
    ):
        if bad.any():
            raise BootjackError(
                f"Each choice set needs {need}, which fails for {bad.sum():,} of {len(bad):,} in "
                f"{sets.name!r}: {listing(levels[bad][:3])}. Correct or remove those sets, and "
                "give each set a label of its own."
            )
    return codes, levels


def _total_offset(parts: Mapping[str, Array], index: pd.Index) -> Array | None:
    if "exposure" not in parts:
        return parts.get("offset")
    exposure = parts["exposure"]
    remedy = "Correct or remove those rows"
    require(~(exposure <= 0), exposure, index, "The exposure is not positive", remedy)
    return np.log(exposure) + parts.get("offset", 0.0)


def learn_factors(factors: Sequence[Quantity], rows: Rows) -> tuple[list[Coding], list[AnyArray]]:
    codings, values, index, held = [], [], rows.units.index, 0
    for factor in factors:
        result = factor.evaluate(rows.kept)
        coding, prepared = learn_coding(factor.name, result, index, rows.units.n_obs)
        if factor.expression.code is not None and prepared.ndim == 2:
            require_defined(factor.name, _row_sums(prepared), index)
            require_room(len(index), held := held + coding.width, "The design")
        codings.append(coding)
        values.append(prepared)
    return codings, values


def require_enough_rows(n_terms: int, labels: tuple | None, name: str, rows: Rows) -> None:
    n_obs = rows.units.n_obs
    if labels is not None and len(labels) > 2:
        n_terms *= len(labels) - 1
        if n_terms > MAX_COLUMNS:
            raise too_many_columns(f"A model for the {len(labels):,} categories of {name!r}")
    if n_obs < n_terms:
        dropped = f", after {rows.n_dropped:,} were dropped" if rows.n_dropped else ""
        raise BootjackError(
            f"There are fewer rows ({n_obs:,}{dropped}) than terms to estimate ({n_terms:,}). "
            "Use fewer terms or more data."
        )


def _variable(name: str, values: Any) -> Variable:
    if values.dtype.kind in "mM":
        return Variable(name, "number", None)
    if not is_numbers(values):
        return Variable(name, "factor", tuple(as_labels(name, values)[1].tolist()))
    if ((values == 0) | (values == 1)).all():
        return Variable(name, "binary", (False, True) if values.dtype == bool else (0, 1))
    return Variable(name, "number", None)


def _inputs(fitted: Quantity, source: Source) -> list[Column]:
    """A fitted quantity's columns in other data, read as they were for the fit."""

    def role(use: Input, column: Column) -> Role:
        if is_numbers(column.values):
            return "number"
        return use.role if use.role == "id" or column.values.dtype.kind in "mM" else "label"

    uses = zip(fitted.expression.inputs, fitted.columns, strict=True)
    return [
        source.column(find_column(c.name, source.names) or c.name, role(use, c)) for use, c in uses
    ]


def _row_sums(matrix: AnyArray) -> Array:
    """One number a row, which is finite only if the whole row is."""
    with np.errstate(all="ignore"):
        return matrix @ np.ones(matrix.shape[1])


def _spread(values: Array, kept: Codes, n_rows: int) -> Array:
    out = np.full((n_rows, *values.shape[1:]), np.nan)
    out[kept] = values
    return out


def _with_gaps(
    quantity: Quantity, fitted: Codes | None, columns: Sequence[Column], index: pd.Index
) -> Array:
    """A number for each row, or NaN where there is none. `fitted` are the quantity's own rows."""
    kept = np.flatnonzero(~gaps_in(columns, len(index)))
    inputs = [column.at(kept) for column in columns]
    values = quantity.replay(inputs, fitted, partial(as_vector, quantity.name))
    numbers = _spread(as_numbers(quantity.name, values), kept, len(index))
    return np.where(np.isfinite(numbers), numbers, np.nan)
