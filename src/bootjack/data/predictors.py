"""One design for several linear predictors, each with its own formula, on the same rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from bootjack.arrays import Array
from bootjack.data.coding import Layout, lay_out
from bootjack.data.columns import find_column
from bootjack.data.design import Design, learn_factors, require_enough_rows
from bootjack.data.expressions import column_expression
from bootjack.data.formulas import parse_formula
from bootjack.data.frames import as_source
from bootjack.data.rows import Missing, keep_rows, resolve_options
from bootjack.data.specs import Spec, bind, require_defined
from bootjack.errors import BootjackError, listing


@dataclass(frozen=True, eq=False, kw_only=True)
class PredictorsDesign(Design):
    """The predictors' columns stand side by side. The response is the first of the `observed`."""

    widths: Mapping[str, int]  # by predictor, its number of columns
    observed: Mapping[str, Array]  # the other columns of the data that the model reads


def build_predictors(
    formulas: Mapping[str, str],
    observed: Sequence[str],
    data: object,
    specs: Mapping[str, Spec],
    missing: Missing,
) -> tuple[PredictorsDesign, Array]:
    """The design and its matrix. `specs` are cluster=, weights= and frequency=."""
    source = as_source(data)
    if absent := [name for name in observed if find_column(name, source.names) is None]:
        raise BootjackError(
            f"The log density takes {listing(absent)}, which is neither a predictor nor a column. "
            f"The predictors are {listing(formulas)}, and the columns {listing(source.names)}."
        )
    columns = [bind(column_expression(name, source.names, "number"), source) for name in observed]
    options = resolve_options(source, specs)
    read = [*columns, *(each for each in options.values() if not each.given)]
    reserved = frozenset(column.name for each in read for column in each.columns)
    parsed = [
        parse_formula(f"`{observed[0]}` ~ {text}", source.names, "number", reserved)
        for text in formulas.values()
    ]
    factors = tuple(bind(factor, source) for each in parsed for factor in each.factors)
    rows = keep_rows(source, [*columns, *factors], options, missing)
    if rows.units.frequency is not None:
        for factor in factors:
            factor.learn_from_repeats(rows.kept, rows.units.frequency)
    (codings, values), index = learn_factors(factors, rows), rows.units.index

    products, names, widths, at = [], [], {}, 0
    for name, each in zip(formulas, parsed, strict=True):
        own = codings[at : at + len(each.factors)]
        part = lay_out(each.terms, own, len(index), absorb_intercept=False)
        products += [(c, tuple((i + at, r) for i, r in product)) for c, product in part.products]
        names += [f"{name}:{term}" if len(formulas) > 1 else term for term in part.names]
        widths[name], at = len(part.names), at + len(own)
    require_enough_rows(len(names), None, observed[0], rows)
    layout = Layout(tuple(codings), tuple(products), tuple(names))
    matrix = layout.matrix(values, len(index))
    require_defined("an interaction", matrix.sum(axis=1), index)
    numbers = {name: each.numbers(rows.kept) for name, each in zip(observed, columns, strict=True)}
    design = PredictorsDesign(
        formula="; ".join(f"{name} ~ {text}" for name, text in formulas.items()),
        rows=rows,
        response=columns[0],
        response_name=columns[0].name,
        y=numbers[observed[0]],
        categories=None,
        offset=None,
        choice_set=None,
        choice_set_labels=None,
        clustered="cluster" in options,
        factors=factors,
        layout=layout,
        offsets={},
        widths=widths,
        observed=numbers,
    )
    return design, matrix
