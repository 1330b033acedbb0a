"""Absorbed factors as a whole: how many parameters they have, and residuals from them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from bootjack import lanes
from bootjack.arrays import AnyArray, Array, Codes
from bootjack.compiled.jit import inlined, kernel
from bootjack.data.panels import Absorbed
from bootjack.errors import BootjackError
from bootjack.memo import cached_property
from bootjack.models.panels import kernels

_EXACT = 1e-27  # of a column's sum of squares: some thousands of times what rounding leaves


@dataclass(frozen=True, eq=False)
class Factors:
    """One or more factors, with most levels first. `kernels` describes the layout."""

    each: tuple[Absorbed, ...]

    @classmethod
    def of(cls, absorbed: Sequence[Absorbed]) -> "Factors":
        """The factors, less any whose levels are unions of another's."""
        kept: list[Absorbed] = []
        for factor in sorted(absorbed, key=lambda factor: -factor.levels):
            if not any(is_nested(finer, factor.codes) for finer in kept):
                kept.append(factor)
        return cls(tuple(kept))

    @cached_property
    def rank(self) -> int:
        """The free parameters. Past two factors it is an upper bound, from each pair."""
        lost = (
            max((components(earlier, factor).max() + 1 for earlier in self.each[:k]), default=0)
            for k, factor in enumerate(self.each)
        )
        return int(sum(factor.levels for factor in self.each) - sum(lost))

    @cached_property
    def order(self) -> Codes | slice:
        """The rows, sorted by the first factor."""
        return sorting(self.each[0].codes)

    @cached_property
    def starts(self) -> Codes:
        return np.append(0, np.cumsum(np.bincount(self.each[0].codes)))

    @cached_property
    def others(self) -> AnyArray:
        return numbered_through(self.each[1:], self.order, len(self.each[0].codes))

    @property
    def levels(self) -> int:
        """The levels of the factors after the first."""
        return sum(factor.levels for factor in self.each[1:])

    def solve(self, w: Array, fixed: Array, own: Array, effects: Array, tolerances: Array) -> None:
        """Improve the other factors' effects on some sorted columns."""
        if self.levels:
            room = lanes.empty((4, *effects.shape[1:]))
            kernels.solve(self.starts, self.others, w, fixed, own, effects, room, tolerances)

    def products(self, w: Array, fixed: Array, own: Array, effects: Array) -> Array:
        """The triangle of the residuals' cross-products, by (lane, entry)."""
        k, width = len(effects), w.shape[1]
        out, room = lanes.zeros((k * (k + 1) // 2, width)), lanes.empty((2, k, width))
        kernels.products(self.starts, self.others, w, fixed, own, effects, room, out)
        return out.T

    def take_out(self, column: Array, weights: Array) -> Array:
        """Replace a column by its residuals, and give its effects in the later factors."""
        w = np.require(weights[self.order], float, ["C", "W"]).reshape(-1, 1)
        own, none = np.ascontiguousarray(column[self.order]).reshape(-1, 1), np.empty((len(w), 0))
        effects, layout = np.zeros((1, self.levels, 1)), (self.starts, self.others, w, none, own)
        kernels.remove(*layout, effects[0])
        self.solve(w, none, own, effects, np.full((1, 1), _EXACT * squares(own[:, 0], w[:, 0])))
        if np.isnan(effects).any():
            raise BootjackError(
                "The absorbed effects could not be solved for. Look for absurd weights or values."
            )
        kernels.remove(*layout, effects[0])
        column[self.order] = own[:, 0]
        return effects[0, :, 0]

    def within(self, weights: Array, columns: Array) -> Array:
        """The residuals of some columns, in a new array."""
        out = np.array(columns, float, order="F")
        for column in out.T:
            self.take_out(column, weights)
        return out


def squares(column: Array, weights: Array) -> float:
    """A weighted sum of squares, with no temporary array."""
    return float(np.einsum("i,i,i->", column, column, weights))


def sorting(keys: AnyArray) -> Codes | slice:
    """The order that sorts some keys, which costs no copies if they are sorted."""
    return slice(None) if (keys[1:] >= keys[:-1]).all() else np.argsort(keys, kind="stable")


def numbered_through(factors: Sequence[Absorbed], order: Codes | slice, n_rows: int) -> AnyArray:
    """By (row, factor), its level among those of all the factors."""
    out, first = np.empty((n_rows, len(factors)), np.int32), 0
    for column, factor in zip(out.T, factors, strict=True):
        column[:] = factor.codes[order] + first
        first += factor.levels
    return out


def is_nested(factor: Absorbed, groups: AnyArray | None) -> bool:
    """Whether each level lies within one group."""
    if groups is None:
        return False
    owner = np.empty(factor.levels, groups.dtype)
    owner[factor.codes] = groups
    return bool((owner[factor.codes] == groups).all())


def components(first: Absorbed, second: Absorbed) -> Codes:
    """For the levels of one factor and then another, the set that shared rows connect each to."""
    parents = np.arange(first.levels + second.levels)
    _connect(first.codes, second.codes, first.levels, parents)
    return np.cumsum(parents == np.arange(len(parents)))[parents] - 1


@inlined
def _root(parents: Any, node: Any) -> Any:
    while parents[node] != node:
        parents[node] = parents[parents[node]]
        node = parents[node]
    return node


@kernel
def _connect(first: Any, second: Any, shift: Any, parents: Any) -> None:
    """Union and find, which unlike SciPy's components needs no matrix of the rows."""
    for i in range(len(first)):
        a, b = _root(parents, np.intp(first[i])), _root(parents, second[i] + shift)
        parents[max(a, b)] = min(a, b)
    for node in range(len(parents)):
        parents[node] = _root(parents, node)
