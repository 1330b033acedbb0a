"""Help with formulas."""

from collections.abc import Iterable

from bootjack.data.expressions import parse_spec
from bootjack.data.formulas import dot_without


def formula_without(formula: str, strata: str, columns: Iterable[object]) -> str:
    """Keep the strata, which are given after the fit, out of a formula's `.`.

    Args:
        formula: Such as "y ~ .".
        strata: A column's name, or an expression.
        columns: The names of the data's columns.

    Returns:
        The formula, with the columns that `strata` reads subtracted from each `.`.

    Examples:
        >>> bj.formula_without("y ~ .", "site", ["y", "x", "site"])
        'y ~ (. - `site`)'
    """
    inputs = parse_spec(strata, tuple(map(str, columns)), "label").inputs
    return dot_without(formula, [each.column for each in inputs])
