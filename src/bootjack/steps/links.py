"""Fits as links of a chain, and their expected responses in each lane of a block of replicates.

Arrays here are by (row, lane). What is the same in every lane is computed once, so a replicate pays
only for the columns that an earlier fit moves.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from bootjack import lanes
from bootjack.arrays import Array, Mask
from bootjack.data.frames import as_source
from bootjack.data.reach import Reach
from bootjack.data.rows import Rows
from bootjack.data.specs import Quantity, as_vector, bind
from bootjack.errors import BootjackError
from bootjack.lanes import LANES
from bootjack.models.fitting import Fitting
from bootjack.models.means import means
from bootjack.models.model import Model
from bootjack.models.separation import Limit
from bootjack.steps.kernels import responding_for
from bootjack.steps.limited import LooseRows

_RUN = 1024  # rows at a time: a few arrays of these by lane fit in the second-level cache


@dataclass(frozen=True)
class Link:
    """A model with one linear predictor, and the earlier fits whose responses it reads.

    Attributes:
        fitting: The model as fitted with those columns held fixed.
        rows: The rows that a replicate may use, as rows of the user's own data.
    """

    fitting: Fitting
    rows: Rows = field(compare=False)
    parents: Mapping[str, "Link"] = field(default_factory=dict, compare=False)

    @property
    def model(self) -> Model:
        return self.fitting.model

    @property
    def inputs(self) -> dict[str, "Link"]:
        """The parents that a prediction needs."""
        design = self.fitting.design
        read = names_read([*design.factors, *design.offsets.values()])
        return {name: link for name, link in self.parents.items() if name in read}

    def expected(self, frame: pd.DataFrame) -> Array:
        """The fit's expected response at each row; NaN where it has none."""
        x, offset = self.encoded(with_expected(frame, self.inputs))
        return means(self.model, self.model.limit, x[:, None], offset[:, None])

    def encoded(self, completed: pd.DataFrame) -> tuple[Array, Array]:
        x, offset = self.fitting.design.encode(completed)
        return x, np.zeros(len(x)) if offset is None else offset


def with_expected(frame: pd.DataFrame, links: Mapping[str, Link]) -> pd.DataFrame:
    """A frame with a column for each fit's expected response."""
    columns = {name: link.expected(frame) for name, link in links.items()}
    return frame.assign(**columns) if columns else frame


def in_order(links: Iterable[Link]) -> list[Link]:
    """These links and all that they rest on, each once and after its parents."""
    return [*dict.fromkeys(one for it in links for one in (*in_order(it.parents.values()), it))]


@dataclass(frozen=True)
class Refitted:
    """One link in each lane.

    Attributes:
        steps: Theta less the fit's, by (coordinate, lane); NaN where there is no fit.
        limits: By lane, a solution that its step does not describe, as under separation.
    """

    steps: Array
    limits: Mapping[int, tuple[Model, Limit]] = field(default_factory=dict)

    def coefficients(self, model: Model) -> Array:
        """By (lane, coefficient)."""
        values = (model.functionals @ (model.limit.theta[:, None] + self.steps)).T
        for lane, (own, limit) in self.limits.items():
            values[lane] = limit.judge(own.functionals)
        return values

    def among(self, some: range) -> "Refitted":
        limits = {lane - some.start: it for lane, it in self.limits.items() if lane in some}
        return Refitted(self.steps[:, some.start : some.stop], limits)


Fits: TypeAlias = Mapping[Link, Refitted]


def as_fitted(links: Iterable[Link], count: int = LANES) -> dict[Link, Refitted]:
    """Lanes that all hold the fits to the full data."""
    return {link: Refitted(np.zeros((link.model.rank, count))) for link in links}


def runs_of(count: int) -> list[slice]:
    return [slice(start, start + _RUN) for start in range(0, count, _RUN)]


def names_read(quantities: Iterable[Quantity]) -> set[str]:
    """The columns of the data that some quantities read."""
    return {column.name for each in quantities if not each.given for column in each.columns}


def widths_of(link: Link) -> list[int]:
    """The number of columns in each product of its design."""
    layout = link.fitting.design.layout
    return [
        int(np.prod([len(layout.codings[i].names(reduced)) for i, reduced in factors]))
        for _, factors in layout.products
    ]


class Inputs:
    """Some fitted columns at the rows of a frame. `completed` has their values in the fit."""

    def __init__(self, links: Mapping[str, Link], frame: pd.DataFrame) -> None:
        self.responses = {name: Response(link, frame) for name, link in links.items()}
        columns = {name: each.estimate for name, each in self.responses.items()}
        self.completed = frame.assign(**columns) if columns else frame

    def __call__(self, fits: Fits, rows: slice) -> tuple[dict[str, Array], Mask | None]:
        """The columns, and any cells in which a replicate has no value and the fit's stands in."""
        columns, gaps = {name: each(fits, rows) for name, each in self.responses.items()}, None
        for name, values in columns.items():
            if not np.isfinite(values.sum()):
                own, usual = ~np.isfinite(values), self.responses[name].estimate[rows, None]
                np.copyto(values, np.nan_to_num(usual), where=own)
                own &= np.isfinite(usual)
                gaps = own if gaps is None else gaps | own
        return columns, gaps


class Varying:
    """An expression of fitted columns and others, at the rows of a frame, in each lane.

    Its knots and summaries stay those that it learnt from the fit, as any expression's do.
    """

    def __init__(self, quantity: Quantity, learnt: Rows, completed: pd.DataFrame) -> None:
        if (reach := quantity.reach(learnt.kept)) is not Reach.ROW:
            raise BootjackError(
                f"{quantity.name!r} depends on {reach.value}, so it cannot be computed again from "
                "each replicate's fitted values. Write it as a function of its own row."
            )
        self.name, self.expression, self.state = quantity.name, quantity.expression, quantity.state
        self.columns = bind(self.expression, as_source(completed)).columns

    def result(self, fitted: Mapping[str, Array], rows: slice) -> Any:
        """What the expression gives, with a row for each lane of each row."""
        count = next(iter(fitted.values())).shape[1]
        inputs = [
            fitted[each.name].ravel() if each.name in fitted else each.values[rows].repeat(count)
            for each in self.columns
        ]
        return self.expression.evaluate(inputs, self.state, learn=False)

    def __call__(self, fitted: Mapping[str, Array], rows: slice) -> Array:
        like = next(iter(fitted.values()))
        values = as_vector(self.name, self.result(fitted, rows), like.size)
        return np.asarray(values, float).reshape(like.shape)


@dataclass(frozen=True)
class Moves:
    """How a run of rows' design differs from the fit's in each lane."""

    columns: Sequence[Array]  # one for each of `Predictors.moved`
    offset: Array | None


class Predictors:
    """A link's design and linear predictor at the rows of a frame that has its fitted columns."""

    def __init__(self, link: Link, completed: pd.DataFrame) -> None:
        design, self.model = link.fitting.design, link.model
        self.x, self.offset = link.encoded(completed)
        self.z = self.x @ self.model.basis.coefficients
        self.eta = self.offset + self.z @ self.model.limit.theta

        def moves(quantity: Quantity) -> bool:
            return not names_read([quantity]).isdisjoint(link.parents)

        layout, varying = design.layout, {i for i, it in enumerate(design.factors) if moves(it)}
        chosen = [any(i in varying for i, _ in factors) for _, factors in layout.products]
        self.moved = np.flatnonzero(np.repeat(chosen, widths_of(link)))
        products = tuple(each for each, kept in zip(layout.products, chosen, strict=True) if kept)
        names = tuple(layout.names[j] for j in self.moved)
        self._layout = replace(layout, products=products, names=names)
        self._factors = {
            i: Varying(design.factors[i], design.rows, completed)
            for i in {i for _, factors in products for i, _ in factors}
        }
        self._offsets = {
            option: Varying(each, design.rows, completed)
            for option, each in design.offsets.items()
            if moves(each)
        }
        at_fit = {name: completed[name].to_numpy()[:, None] for name in link.inputs}
        self._offset = self._varying_offset(at_fit, slice(None))

    def _varying_offset(self, fitted: Mapping[str, Array], rows: slice) -> Any:
        found = {option: each(fitted, rows) for option, each in self._offsets.items()}
        with np.errstate(all="ignore"):
            return found.get("offset", 0) + np.log(found.get("exposure", 1))

    def moves(self, fitted: Mapping[str, Array], rows: slice) -> Moves:
        offset = self._varying_offset(fitted, rows) - self._offset[rows] if self._offsets else None
        if not self.moved.size:
            return Moves((), offset)
        like, codings = next(iter(fitted.values())), self._layout.codings
        values: list[Any] = [None] * len(codings)
        for i, factor in self._factors.items():
            values[i] = codings[i].prepare(factor.result(fitted, rows), like.size)
        x = self._layout.matrix(values, like.size).reshape(*like.shape, -1)
        return Moves([x[..., k] - self.x[rows, j, None] for k, j in enumerate(self.moved)], offset)

    def at(self, steps: Array, moves: Moves, rows: slice) -> Array:
        """The linear predictors, given theta less the fit's."""
        eta = self.z[rows] @ steps
        eta += self.eta[rows, None]
        if moves.offset is not None:
            eta += moves.offset
        for j, column in zip(self.moved, moves.columns, strict=True):
            eta += column * (
                self.model.basis.coefficients[j] @ (self.model.limit.theta[:, None] + steps)
            )
        return eta

    def of_lane(self, lane: int, moves: Moves, rows: slice) -> tuple[Array, Array]:
        """One lane's design and offset, in the shapes that the solver takes."""
        x, offset = self.x[rows].copy(), self.offset[rows]
        for j, column in zip(self.moved, moves.columns, strict=True):
            x[:, j] += column[:, lane]
        offset = offset if moves.offset is None else offset + moves.offset[:, lane]
        return x[:, None], offset[:, None]


class Response:
    """A link's expected response at the rows of a frame."""

    def __init__(self, link: Link, frame: pd.DataFrame) -> None:
        self.link, self.inputs, model = link, Inputs(link.inputs, frame), link.model
        self.predictors = own = Predictors(link, self.inputs.completed)
        self.estimate: Array = means(model, model.limit, own.x[:, None], own.offset[:, None])
        own.eta[np.isnan(self.estimate)] = np.nan
        self._loose: dict[range, LooseRows] = {}

    def __call__(self, fits: Fits, rows: slice) -> Array:
        """A new array by (row, lane), with NaN where a replicate cannot tell."""
        own, predictors = fits[self.link], self.predictors
        with np.errstate(all="ignore"):
            fitted, gaps = self.inputs(fits, rows)
            moves, family = predictors.moves(fitted, rows), self.link.model.problem.family
            if fitted or own.steps.shape[1] < LANES:
                values = family.mean(predictors.at(own.steps, moves, rows))
            else:
                values = lanes.empty((len(self.estimate[rows]), LANES))
                steps = np.require(own.steps, float, ["C", "W"])
                responding_for(family)(predictors.z[rows], predictors.eta[rows], steps, values)
                values[np.isnan(self.estimate[rows])] = values[:, np.isnan(steps[0])] = np.nan
            if self.link.parents:  # each lane has a design of its own
                for lane, solution in own.limits.items():
                    values[:, lane] = means(*solution, *predictors.of_lane(lane, moves, rows))
            elif own.limits:
                fresh = LooseRows(self.link.model, predictors.x[rows])
                loose = self._loose.setdefault(range(len(self.estimate))[rows], fresh)
                loose.mend(values, {lane: limit for lane, (_, limit) in own.limits.items()})
        if gaps is not None:
            values[gaps] = np.nan
        return values
