"""Means and ratios, less what values from before an experiment predict of them (CUPED).

A group's value is its plain one minus slopes times the distance of its covariates' means from
those of its whole segment. The slopes are those of one regression within the groups of a segment,
so for a mean of plain rows a difference is the coefficient of an analysis of covariance. For a
ratio, or a mean over clusters, the response is the linearised ratio of Deng, Xu, Kohavi and Walker
(2013). All of it is a function of sums, and so is refitted in every replicate.
"""

from dataclasses import replace
from itertools import combinations_with_replacement
from typing import Self

import numpy as np

from bootjack.arrays import AnyArray, Array, Codes
from bootjack.errors import BootjackError
from bootjack.stats import counts
from bootjack.stats.declaration import Statistic, Use
from bootjack.stats.moments import PIECE, Moment
from bootjack.stats.table import Table, span_sums

MOST_COVARIATES = 10  # the sums grow as the square of their number
_COLLINEAR = 1e-10  # of a covariate's sum of squares: what the others leave of it is rounding


def adjusted(plain: Statistic, covariates: tuple[object, ...]) -> Statistic:
    """A mean or a ratio, with these covariates if there are any."""
    if not covariates:
        return plain
    if len(covariates) > MOST_COVARIATES:
        raise BootjackError(
            f"⟦adjust=⟧ takes at most {MOST_COVARIATES} columns, not {len(covariates):,}. Combine "
            "them into one prediction of the outcome, and adjust for that."
        )
    return replace(
        plain,
        evaluator=Adjusted,
        adjust=covariates,
        is_mean=False,
        studentized_by="jackknife",
        takes_residuals=False,
        takes_new_values=False,
        likelihood=None,
        theory=_of_few_events,
    )


def _of_few_events(term: counts.Counted) -> counts.Found:
    """Covariates cannot make up for events that were not seen, so the plain limits are a floor."""
    theory = counts.of_mean if term.width == 1 else counts.of_ratio
    plain = replace(term, pools=term.pools[: term.width])
    top, *bottom = plain.columns
    with np.errstate(all="ignore"):
        value = np.float64(term.group.total(top)) / term.group.total(bottom[0] if bottom else 1.0)
    found = theory(replace(plain, estimate=float(value)))
    if "boundary" in found and not np.isclose(term.estimate, value, rtol=1e-12, atol=0):
        found = {"floor": found["boundary"]}
    is_share = term.width == 1 and term.pools[0].outcomes == (0, 1)
    return {**found, "span": "unit"} if is_share else found


class Adjusted(Moment):
    """The features are m, y and d; each covariate times those three; and m times their products.

    The statistic is Σy / Σd, and m is the weight of what the covariates describe. That is a row,
    or a whole cluster if they are constant in it and it lies in one of the groups compared:
    treatment may change how many rows a user has, and so the covariates' means over rows.
    """

    def __init__(self, use: Use, table: Table, fractional: bool) -> None:
        self.table, self.columns, self.is_total, self.counted = table, use.columns, False, False
        width, groups = len(use.statistic.columns), len(table.spans)
        self.segments = np.zeros(groups, np.intp) if table.segments is None else table.segments
        self.firsts = np.flatnonzero(np.diff(self.segments, prepend=-1))
        values = np.array([table.grouped(table.columns[column]) for column in use.columns])
        self.width, self.k = width, len(values) - width
        x = self._standardised(values[width:])
        mass = np.ones(values.shape[1]) if table.mass is None else table.grouped(table.mass)
        own = np.array([mass, mass * values[0], mass * values[1] if width > 1 else mass])
        if (first := self._of_clusters(x)) is not None:
            own, x = table.by_entry(own), x[:, first]
            own[0] /= self._rows_by_entry()
        features = np.array(_with_covariates(list(own), x))
        self.hold(table.by_entry(features) if first is None else features)

    def _standardised(self, x: Array) -> Array:
        """Within ±1 of each segment's mean, so that products neither cancel nor overflow."""
        edges = np.append(self.table.edges[self.firsts], x.shape[1])
        sizes = np.diff(edges)
        self.origins = span_sums(x, edges) / np.maximum(sizes, 1)
        x = x - self.origins.repeat(sizes, axis=1)
        reach = np.abs(x).max(axis=1, keepdims=True)
        self.reach = np.where(reach > 0, reach, 1)
        return np.asarray(x / self.reach)

    def _rows_by_entry(self) -> Array:
        table = self.table
        repeats = (
            np.ones(len(table.order)) if table.repeats is None else table.grouped(table.repeats)
        )
        return np.asarray(table.by_entry(repeats[None])[0])

    def _nested(self) -> bool:
        """Whether there are clusters, each within one group of any segment."""
        units, edges, entry = self.table.entries
        in_segment = self.segments.repeat(np.diff(edges)) * self.table.units.count + units
        return entry is not None and len(np.unique(in_segment)) == len(units)

    def _of_clusters(self, x: Array) -> Codes | None:
        """A row of each entry, if the covariates describe whole clusters."""
        units, _, entry = self.table.entries
        if entry is None:
            return None
        first = np.empty(len(units), np.intp)
        first[entry] = np.arange(len(entry))
        return first if self._nested() and (x[:, first][:, entry] == x).all() else None

    def unweighted(self, values: list[Array], group: Codes | None) -> list[Array]:
        origins = self.origins[:, [0] if group is None else self.segments[group]]
        ones = np.ones(len(values[0]))
        own = [ones, values[0], values[1] if self.width > 1 else ones]
        return _with_covariates(own, (np.array(values[self.width :]) - origins) / self.reach)[1:]

    def on(self, table: Table, features: Array, fractional: bool) -> Self:
        """A covariate describes a cluster if its sums show no variance there."""
        other, k = super().on(table, features, fractional), self.k
        sums, diagonal = other.features, np.equal(*np.triu_indices(k))
        squares = sums[3 + 3 * k :][diagonal]
        constant = squares - sums[3 : 3 + k] ** 2 / sums[0] <= _COLLINEAR * squares
        if table.units.cluster is not None and constant.all() and other._nested():
            sums[np.r_[0, 3 : 3 + k, 3 + 3 * k : len(sums)]] /= other._rows_by_entry()
            other.hold(sums)
        return other

    @property
    def is_linear(self) -> bool:
        return True  # in its own columns

    def means(self, sums: Array, group: Codes | None) -> list[Array]:
        return list(sums[1 : 1 + self.width] / np.where(sums[0] > 0, sums[0], np.inf))

    def finish(self, sums: AnyArray, groups: slice = slice(None)) -> AnyArray:
        """The statistic, by (group, replicate), from the sums of some whole segments."""
        k, segments = self.k, self.segments[groups] - self.segments[groups][0]
        firsts = np.flatnonzero(np.diff(segments, prepend=-1))

        def pooled(values: AnyArray) -> AnyArray:
            """Over each segment's groups, less any that the resample lacks."""
            return np.add.reduceat(np.where(np.isfinite(values), values, 0), firsts, axis=-2)

        (m, y, d), (mx, yx, dx) = sums[:3], sums[3 : 3 + 3 * k].reshape(3, k, *sums.shape[1:])
        places = np.zeros((k, k), np.intp)
        places[np.triu_indices(k)] = np.arange(3 + 3 * k, len(sums))
        mxx = sums[np.maximum(places, places.T)]
        with np.errstate(all="ignore"):
            plain, means = y / d, mx / m
            squares, floors = pooled(mxx - mx * means[:, None]), pooled(mxx[range(k), range(k)])
            slopes = _solved(squares, pooled((yx - plain * dx) * (m / d)), _COLLINEAR * floors.real)
            gaps = means - (pooled(mx) / pooled(m))[:, segments]
            return plain - (slopes[:, segments] * gaps).sum(axis=0)

    def without_each(self) -> Array:
        """By (1, group, unit). A unit moves every group of its segment, through the slopes."""
        values = self.estimate()[:, :, None].repeat(self.count, axis=2)
        ends = np.append(self.firsts[1:], len(self.segments))
        for first, end in zip(self.firsts, ends, strict=True):
            groups, step = slice(first, end), max(PIECE // (end - first), 1)
            members = np.unique(self.units[self.edges[first] : self.edges[end]])
            for some in (members[i : i + step] for i in range(0, len(members), step)):
                left = self.totals[:, groups].repeat(len(some), axis=2)
                for g in range(first, end):
                    own = self.table.members(g)
                    low, high = own.searchsorted([some[0], some[-1] + 1])
                    entries = slice(self.edges[g] + low, self.edges[g] + high)
                    left[:, g - first, some.searchsorted(own[low:high])] -= self.features[
                        :, entries
                    ]
                values[0][groups, some] = self.finish(left, groups)
        return values


def _with_covariates(own: list[Array], x: Array) -> list[Array]:
    """All the features, from m, y and d."""
    products = (own[0] * a * b for a, b in combinations_with_replacement(x, 2))
    return [*own, *(each * a for each in own for a in x), *products]


def _solved(matrix: AnyArray, right: AnyArray, floors: Array) -> AnyArray:
    """Gauss–Jordan elimination along the first axes, with 0 where a pivot is under its floor.

    LAPACK would refuse a resample in which a covariate is constant, and a pseudo-inverse is not
    analytic, as the complex-step derivative needs.
    """
    system = np.concatenate([matrix, right[:, None]], axis=1)
    for j, floor in enumerate(floors):
        row = np.where(system[j, j].real > floor, system[j] / system[j, j], 0)
        system -= system[:, j, None] * row
        system[j] = row
    return system[:, -1]
