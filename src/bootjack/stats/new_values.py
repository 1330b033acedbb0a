"""What the schemes that draw new values need to know of a statistic's data."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from bootjack.arrays import Array
from bootjack.errors import BootjackError, listing
from bootjack.memo import cached_property
from bootjack.schemes import Scheme
from bootjack.schemes.base import Fitted
from bootjack.schemes.smoothed import normal_law, normal_rows
from bootjack.stats.functions.selector import require_own_columns
from bootjack.stats.sample import GroupedSample
from bootjack.stats.table import is_binary


def fitted_for(sample: GroupedSample, scheme: Scheme) -> Fitted:
    """Each group's own law, once the scheme is known to suit the statistics."""
    values = _Values(sample)
    fitted = partial(Fitted, code=values.code, data=values.data, columns=values.columns)
    if scheme.gives_datasets:
        return fitted(values.normal)
    if sample.request.has_functions:
        require_own_columns(sample, scheme.name)
    if scheme.adds_residuals:
        return _about_means(values, scheme)
    scheme.refuse(sample.units, weights="new values are drawn unweighted; use ⟦scheme='case'⟧")
    if unsuited := [each.name for each in sample.request.built_in if not each.takes_new_values]:
        raise BootjackError(
            f"The {scheme.name} scheme has no joint law for the columns of {listing(unsuited)}. "
            "Use ⟦scheme='case'⟧⟦, or bj.schemes.Parametric with a function (data, rng)|⟧."
        )
    if scheme.user_supplied:
        scheme.refuse(sample.units, cluster="a distribution draws rows independently")
        return fitted(values.normal)
    binary = [v.name for v, two in zip(sample.variables, sample.table.binary, strict=True) if two]
    if not binary:
        return fitted(values.normal, law="a fitted normal law")
    if scheme.simulates and len(values.columns) == 1:
        return fitted(values.bernoulli, law="a fitted Bernoulli law")
    raise BootjackError(
        f"The {scheme.name} scheme draws continuous values, but {listing(binary)} holds two "
        "outcomes. Use ⟦scheme='case'⟧."
    )


def _about_means(values: "_Values", scheme: Scheme) -> Fitted:
    """A mean is the linear model with one constant for each group."""
    sample, table = values.sample, values.sample.table
    only_means = all(each.takes_residuals for each in sample.request.built_in)
    if sample.request.has_functions or not only_means or len(table.columns) > 1:
        raise BootjackError(
            f"The {scheme.name} scheme adds residuals to fitted values, which among statistics "
            "suits only the mean of one column. Use ⟦scheme='case'⟧."
        )
    y, n = table.columns[0], sample.units.n_rows
    group = np.zeros(n, np.intp) if table.group is None else table.group
    mass = np.ones(n) if table.mass is None else table.mass
    share = mass / np.bincount(group, mass)[group]
    mean = y[0] + np.bincount(group, share * (y - y[0]))[group]
    return Fitted(values.normal, values.code, values.data, mean, y - mean, share)


@dataclass(frozen=True)
class _Values:
    """New values are by (column and row, replicate)."""

    sample: GroupedSample

    @cached_property
    def columns(self) -> Array:
        return np.array(self.sample.table.columns)

    @cached_property
    def _laws(self) -> list[tuple[Any, Array, Array]]:
        table = self.sample.table
        groups = [table.order[span] for span in table.spans]
        return [(rows, *normal_law(self.columns[:, rows], ddof=1)) for rows in groups]

    def normal(self, rng: np.random.Generator, count: int) -> Array:
        drawn = [normal_rows(mean, root, len(rows), count, rng) for rows, mean, root in self._laws]
        if self.sample.table.in_place:
            return drawn[0].reshape(-1, count)
        out = np.empty((*self.columns.shape, count))
        for (rows, _, _), values in zip(self._laws, drawn, strict=True):
            out[:, rows] = values
        return out.reshape(-1, count)

    def bernoulli(self, rng: np.random.Generator, count: int) -> Array:
        out = rng.random((self.sample.units.n_rows, count))
        for rows, share, _ in self._laws:
            out[rows] = out[rows] < share
        return out

    def data(self) -> Any:
        return self.sample.rows.native(np.arange(self.sample.units.n_rows))

    def code(self, drawn: Any) -> Array:
        values = np.asarray(drawn, float).reshape(len(drawn), -1).T
        if values.shape != self.columns.shape or not np.isfinite(values).all():
            names = listing(variable.name for variable in self.sample.variables)
            raise BootjackError(
                f"The distribution must draw a finite number for each of {names}.⟦ For anything "
                "else, give bj.schemes.Parametric a function (data, rng) that returns new data.|⟧"
            )
        if any(each.has_event and not is_binary(values[own[0]]) for each, own in self.sample.uses):
            raise BootjackError("For a proportion, the distribution must draw only 0 and 1.")
        return values.ravel()
