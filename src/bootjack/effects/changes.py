"""What a change in the data does to a design: new values of columns, and derivatives in one."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from bootjack.arrays import Array, Codes, Mask
from bootjack.data.coding import Categorical, Layout
from bootjack.data.design import Design, Variable
from bootjack.data.specs import Quantity
from bootjack.memo import cached_property

_EPSILON = float(np.finfo(float).eps)
_SHRINK = 16  # each step of differentiation over the next
_MOST_STEPS = 20


def inputs(*quantities: Quantity) -> list[str]:
    """The columns of the data that some quantities read."""
    own = (quantity for quantity in quantities if not quantity.given)
    return list(dict.fromkeys(column.name for quantity in own for column in quantity.columns))


@dataclass(frozen=True)
class Affected:
    """The part of a design that some columns of the data enter, which is quicker to code."""

    design: Design
    columns: Codes  # their places in the whole; the offset follows the design's last

    @classmethod
    def of(cls, design: Design, names: Collection[str]) -> "Affected":
        layout, products, at = design.layout, [], 0
        columns: list[int] = []
        moved = [not set(inputs(factor)).isdisjoint(names) for factor in design.factors]
        for scale, factors in layout.products:
            width = math.prod(len(layout.codings[i].names(reduced)) for i, reduced in factors)
            if any(moved[i] for i, _ in factors):
                products.append((scale, factors))
                columns += range(at, at + width)
            at += width
        used = list(dict.fromkeys(i for _, factors in products for i, _ in factors))
        own = [(c, tuple((used.index(i), r) for i, r in factors)) for c, factors in products]
        part = Layout(
            tuple(layout.codings[i] for i in used),
            tuple(own),
            tuple(layout.names[j] for j in columns),
        )
        offsets = {k: q for k, q in design.offsets.items() if not set(inputs(q)).isdisjoint(names)}
        quantities = tuple(design.factors[i] for i in used)
        design = replace(design, layout=part, factors=quantities, offsets=offsets)
        return cls(design, np.array(columns + [at] * bool(offsets), np.intp))

    @cached_property
    def frame(self) -> pd.DataFrame:
        design = self.design
        return design.rows.read[inputs(*design.factors, *design.offsets.values())]

    def encode(self, new: Mapping[str, Any], rows: Codes | None = None) -> Array:
        """The affected columns, at some of the fit's rows with new values."""
        frame = self.frame.copy(deep=False) if rows is None else self.frame.take(rows)
        for name, values in new.items():
            frame[name] = values
        if not self.design.terms:  # the columns enter the offset alone
            constant = replace(self.design, layout=Layout((), ((1.0, ()),), ("Intercept",)))
            return np.column_stack(constant.encode(frame)[1:])  # type: ignore[arg-type]
        x, offset = self.design.encode(frame)
        return x if offset is None else np.column_stack([x, offset])

    @cached_property
    def observed(self) -> Array:
        return self.encode({})

    def at_level(self, name: str, level: Any) -> Array:
        """With every row at one level of a variable, in the column's own type."""
        fitted = (column for factor in self.design.factors for column in factor.columns)
        found = (c.at(self.design.rows.kept) == level for c in fitted if c.name == name)
        column, row = self.frame[name], next((on.argmax() for on in found if on.any()), None)
        return self.encode(
            {name: level if row is None else column.array.take([row]).repeat(len(column))}
        )

    def derivative(self, name: str) -> Array:
        """In a numeric column, by row; NaN where there is no finite one.

        At a jump, such as x = 65 in `I(x >= 65)`, it is that of the side which is continuous.
        """
        design = self.design
        if not design.offsets and all(
            factor.expression.code is None for factor in design.factors if name in inputs(factor)
        ):
            return self.encode({name: 1.0}) - self.encode({name: 0.0})  # the design is linear in it
        x = self.frame[name].to_numpy(float)
        out = np.full(self.observed.shape, np.nan)
        for side in (0, 1, -1):
            if (rows := np.flatnonzero(np.isnan(out).any(axis=1))).size:
                out[rows] = self._converged(name, x, rows, side)
        return out

    def _converged(self, name: str, x: Array, rows: Codes, side: int) -> Array:
        """Shrink each row's step until two estimates agree, or differ only by rounding.

        Steps start long, since large values with a small spread leave few digits to difference.
        """
        spread = float(np.ptp(x)) or float(np.abs(x).max())
        typical = np.ptp(self.observed, axis=0) / spread
        h, live = spread / (2 * math.pi), np.arange(len(rows))  # no step is a round number
        before = self._slope(name, x, rows, h, side)
        best, error = np.full(before.shape, np.nan), np.full(len(rows), 1e-3)
        for _ in range(_MOST_STEPS):
            h /= _SHRINK
            at = rows[live]
            now = self._slope(name, x, at, h, side)
            gap, size = np.abs(now - before), np.abs(now) + typical / 100 + 1e-300
            rounded = gap <= 16 * _EPSILON * np.abs(self.observed[at]) / h
            relative = np.where(rounded, 0, gap / size).max(axis=1)
            better = relative < error[live]
            best[live[better]] = np.where(rounded, before, now)[better]
            error[live[better]] = relative[better]
            going: Mask = ~(relative < 1e-7) & (h / _SHRINK > 4 * _EPSILON * np.abs(x[at]))
            live, before = live[going], now[going]
            if not live.size:
                break
        return best

    def _slope(self, name: str, x: Array, rows: Codes, h: float, side: int) -> Array:
        """That of a parabola through three points, none outside the range of the data."""
        at = x[rows]
        lean = np.full(len(at), side)
        if x.min() < x.max():
            lean = np.where(at - 2 * h < x.min(), 1, np.where(at + 2 * h > x.max(), -1, lean))
        nodes = at + np.where(lean == 0, -h, lean * h), at + np.where(lean == 0, h, 2 * lean * h)
        a, b = ((node - at)[:, None] for node in nodes)
        rise_a, rise_b = (self.encode({name: node}, rows) - self.observed[rows] for node in nodes)
        with np.errstate(all="ignore"):
            return (rise_a / a * b - rise_b / b * a) / (b - a)


def reference_level(design: Design, variable: Variable) -> Any:
    """The level that the formula's coding takes as its base, or else the first."""
    assert variable.levels is not None
    for factor, coding in zip(design.factors, design.layout.codings, strict=True):
        own = inputs(factor) == [variable.name]
        if own and isinstance(coding, Categorical) and tuple(coding.levels) == variable.levels:
            for level, code in zip(coding.levels, coding.matrices[True], strict=True):
                if not code.any():
                    return level
    return variable.levels[0]
