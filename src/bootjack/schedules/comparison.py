"""Selection beside intervention."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from html import escape
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from bootjack.arrays import Array
from bootjack.errors import BootjackError
from bootjack.interrupt import uninterrupted
from bootjack.probability import checks
from bootjack.schedules.selection import numeric

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_LABELS = 100
_FEW = 12  # values of a cause that are all shown


@dataclass(frozen=True, eq=False, repr=False)
class SelectionAndIntervention:
    """The mean outcome at each value of a cause, under selection and under intervention.

    Attributes:
        outcome: The response.
        cause: The variable selected on, and set.
        within: How close to each value the selected units are.

    Examples:
        >>> world = bj.Schedule(z=bj.Box([0, 1]), x=lambda z: z, y=lambda z: z)
        >>> world.compare("y", "x", rng=1).summary()["difference"].round(1).tolist()
        [-0.5, 0.5]
    """

    outcome: str
    cause: str
    within: float
    _table: pd.DataFrame

    def summary(self) -> pd.DataFrame:
        """A row for each value of the cause, and for each label if the outcome has labels.

        The columns are `selection`, `intervention`, their `difference`, the Monte Carlo standard
        errors `selection_error` and `intervention_error`, and `n_selected`. Selection is NaN at a
        value that no unit has.
        """
        return self._table.copy()

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Plot both means against the cause, on new axes unless some are given."""
        with uninterrupted():
            from bootjack.display.schedules import plot_comparison

        return plot_comparison(self._table, self.outcome, ax)

    def __repr__(self) -> str:
        return f"{self._heading()}\n{self._table.to_string(float_format='{:.4g}'.format)}"

    def _repr_html_(self) -> str:
        table = self._table.to_html(float_format="{:.4g}".format)
        return f"<p>{escape(self._heading())}</p>{table}"

    def _heading(self) -> str:
        what = "Shares of" if self._table.index.nlevels > 1 else "Mean of"
        where = f"within {self.within:.3g} of" if self.within else "at"
        return (
            f"{what} {self.outcome!r} where {self.cause!r} is found {where} each value "
            "(selection), and where it is set to it (intervention)"
        )


def compare(
    outcome: pd.Series,
    cause: pd.Series,
    outcomes_under: Callable[[Any], pd.Series],
    at: Iterable[Any] | None,
    within: float | None,
) -> SelectionAndIntervention:
    """Compare the units found at each value with all the units, set to that value."""
    within = _window(cause, within)
    if at is None:
        at = _default_values(cause, within)
    values: list[Any] = list(dict.fromkeys(at)) if pd.api.types.is_list_like(at) else [at]
    if not values or not all(np.isscalar(value) for value in values):
        raise BootjackError(f"at must list values of {cause.name!r}, such as at=[0, 1].")
    if numeric(cause):
        checks.finite("Each value in at", values)
    found, made = [], []
    for value in values:
        near = cause.between(value - within, value + within) if within else cause == value
        found.append(_moments(outcome[near]))
        made.append(_moments(outcomes_under(value)))
    labels = list(dict.fromkeys(label for _, moments in made + found for label in moments))
    selection, selection_error = np.concatenate([_estimates(*each, labels) for each in found]).T
    intervention, error = np.concatenate([_estimates(*each, labels) for each in made]).T
    table = pd.DataFrame(
        {
            "selection": selection,
            "intervention": intervention,
            "difference": selection - intervention,
            "selection_error": selection_error,
            "intervention_error": error,
            "n_selected": np.repeat([size for size, _ in found], len(labels)),
        },
        index=pd.MultiIndex.from_product([values, labels], names=[cause.name, outcome.name]),
    )
    table = table.droplevel(1) if numeric(outcome) else table
    return SelectionAndIntervention(str(outcome.name), str(cause.name), within, table)


def _window(cause: pd.Series, within: float | None) -> float:
    """How far from a value a selected unit may lie."""
    if within is not None:
        if within and not numeric(cause):
            raise BootjackError(
                f"{cause.name!r} holds labels, with no distance. Leave out within=."
            )
        return float(checks.non_negative("within", within))
    if not numeric(cause) or cause.nunique() <= _FEW:
        return 0.0
    low, high = cause.quantile([0.16, 0.84])  # two standard deviations, whatever the tails
    window = float(high - low or 2 * cause.std()) / 20
    return 0.0 if window < 1 and (cause % 1 == 0).all() else window


def _default_values(cause: pd.Series, within: float) -> list[Any]:
    if not numeric(cause) or cause.nunique() <= _FEW:
        return _labels(cause.value_counts(sort=False).index).tolist()
    values = np.quantile(cause.dropna(), np.linspace(0.05, 0.95, 9), method="inverted_cdf")
    if within:
        values = values.round(-int(np.floor(np.log10(within)))) + 0  # adding 0 turns −0.0 to 0.0
    return values.tolist()


def _labels(distinct: pd.Index) -> pd.Index:
    """Distinct values in order: a categorical's own, numerical or alphabetical."""
    if len(distinct) > MOST_LABELS:
        raise BootjackError(
            f"{distinct.name!r} has {len(distinct):,} labels, and at most {MOST_LABELS} can be "
            "compared. Group them, or for a cause choose some with at=."
        )
    mixed = distinct.dtype == object
    return distinct.sort_values(key=(lambda labels: labels.astype(str)) if mixed else None)


def _moments(outcome: pd.Series) -> tuple[int, dict[Any, tuple[float, float]]]:
    """The number of units; the mean and variance of a number, or of each label's indicator."""
    if numeric(outcome):
        return len(outcome), {"": (outcome.mean(skipna=False), outcome.var(ddof=0, skipna=False))}
    shares = outcome.value_counts() / max(len(outcome), 1)
    return len(outcome), {
        k: (shares[k], shares[k] * (1 - shares[k])) for k in _labels(shares.index)
    }


def _estimates(size: int, moments: dict[Any, tuple[float, float]], labels: list[Any]) -> Array:
    """A row for each label: the mean, and its standard error."""
    mean, variance = np.array([moments.get(label, (0.0, 0.0)) for label in labels]).T
    error = np.sqrt(variance / (size - 1)) if size > 1 else variance * np.nan
    return np.column_stack([mean if size else mean * np.nan, error])
