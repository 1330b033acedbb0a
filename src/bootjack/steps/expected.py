"""A model's expected responses at rows that differ in a few columns, for a block of replicates."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from bootjack import lanes
from bootjack.arrays import Array, Codes
from bootjack.data.limits import require_room
from bootjack.effects.changes import Affected
from bootjack.errors import BootjackError
from bootjack.memo import cached_property
from bootjack.models.fitting import Fitting
from bootjack.models.glm import Glm
from bootjack.models.means import means
from bootjack.models.model import Model
from bootjack.models.separation import Limit
from bootjack.models.solver.refits import Refits
from bootjack.schemes.base import Batch
from bootjack.steps.limited import LooseRows
from bootjack.steps.path_kernels import responding_for

_CELLS = 2**22  # of the design that are coded at a time


@dataclass(frozen=True)
class Maxima:
    """One model in some replicates, which are its lanes."""

    theta: Array  # by (coefficient, lane)
    limits: Mapping[int, Limit] = field(default_factory=dict)  # where no finite one is the maximum
    spread: Array | float = 1.0  # by lane, the errors' standard deviation over the fit's

    @classmethod
    def at(cls, thetas: Array) -> "Maxima":
        """Finite points by (coefficient, point), with the last repeated to fill a block."""
        return cls(np.pad(thetas, ((0, 0), (0, -thetas.shape[1] % lanes.LANES)), mode="edge"))

    @classmethod
    def of_fit(cls, model: Model) -> "Maxima":
        """The fit itself, in the first lane."""
        limits = {} if np.isfinite(model.coef).all() else {0: model.limit}
        return replace(cls.at(model.limit.theta[:, None]), limits=limits)

    @classmethod
    def of_batch(cls, refits: Refits, coef: Array, batch: Batch, wanted: range) -> "Maxima":
        """From coefficients by (replicate, term). Those that are not finite are solved again."""
        model, limits = refits.model, {}
        with np.errstate(invalid="ignore"):
            steps = coef - model.coef
        unsolved = np.flatnonzero(~np.isfinite(steps).all(axis=1))
        steps[unsolved] = 0
        theta = model.limit.theta[:, None] + model.basis.coordinates @ steps.T
        if (unsolved := unsolved[(wanted.start <= unsolved) & (unsolved < wanted.stop)]).size:
            solved = refits.solve(batch.select(unsolved), range(unsolved.size))
            theta[:, unsolved] = lanes.to_rows(solved.theta)[: unsolved.size].T
            limits = {int(unsolved[k]): limit for k, limit in solved.limits.items()}
        return cls(theta, limits)

    def block(self, number: int) -> "Maxima":
        low, high = number * lanes.LANES, (number + 1) * lanes.LANES
        limits = {i - low: each for i, each in self.limits.items() if low <= i < high}
        return Maxima(self.theta[:, low:high], limits)

    def with_spread(self, refits: Refits, counts: Array) -> "Maxima":
        """For a linear model, given the weights by (own unit, lane)."""
        model, units, theta = refits.model, refits.units, self.theta.copy()
        rank = np.full(theta.shape[1], model.rank)
        for lane, limit in self.limits.items():
            theta[:, lane], rank[lane] = limit.theta, model.rank - limit.free.shape[1]
        counts = counts if units.cluster is None else counts[units.cluster]
        residuals = model.problem.z[:, 0] @ (theta - model.limit.theta[:, None])
        residuals -= model.problem.y[:, None] - model.eta
        weights, inside = refits.centred.weights, units.cluster is not None
        n = units.frequency @ counts if inside and units.frequency is not None else counts.sum(0)
        variance = weights @ (counts * residuals**2) / (weights @ counts) * n / (n - rank)
        return replace(self, spread=np.sqrt(variance / model.dispersion))


@dataclass(frozen=True, eq=False)
class Expected:
    """The design of some rows, each in several versions that differ in a few columns."""

    glm: Glm
    fixed: Array  # (rows, columns), with 0 in the columns that differ
    columns: Codes
    varying: Array  # (versions, rows, those columns)
    offset: Array | None  # (versions, rows)

    @classmethod
    def of(
        cls, fitting: Fitting, frame: pd.DataFrame, n: int, differ: Collection[str]
    ) -> "Expected":
        """The frame has n rows in each version in turn, which `differ` in some of its columns."""
        design, glm = fitting.design, fitting.glm
        if fitting.sets is not None:
            raise BootjackError("A choice model has no outcome by row. Use shares(by=, change=).")
        columns, p = Affected.of(design, differ).columns, len(design.terms)
        columns, varying, offsets = columns[columns < p], [], []
        require_room(len(frame), len(columns) + 2, "The table of possible values")
        for start in range(0, len(frame), step := n * max(_CELLS // (n * p), 1)):
            x, offset = design.encode(frame.iloc[start : start + step])
            if (undefined := np.isnan(x[:, 0])).any():
                first = frame.iloc[start + undefined.argmax()]
                raise BootjackError(
                    f"The model of {design.response_name!r} is undefined at "
                    f"{', '.join(f'{name} = {first[name]}' for name in differ or frame)}. Set "
                    "values that its formula can take; if a linear model gives that value, fit "
                    "that model on a scale with no bounds, such as the logarithm."
                )
            fixed = np.where(np.isin(range(p), columns), 0, x[:n])
            varying.append(x[:, columns])
            offsets += [] if offset is None else [offset]
        shape = len(frame) // n, n
        total = np.concatenate(offsets).reshape(shape) if offsets else None
        return cls(glm, fixed, columns, np.concatenate(varying).reshape(*shape, -1), total)

    @property
    def model(self) -> Model:
        return self.glm.model

    def take(self, rows: slice | Codes) -> "Expected":
        offset = None if self.offset is None else self.offset[:, rows]
        return Expected(
            self.glm, self.fixed[rows], self.columns, self.varying[:, rows].copy(), offset
        )

    def __call__(self, maxima: Maxima) -> Array:
        """By (version, row, lane); for categories, their shares by (category, version, ...)."""
        model, (versions, n, _) = self.model, self.varying.shape
        problem, family = model.problem, model.problem.family
        beta, constants = self._beta(maxima)
        shape = problem.m, versions, n, lanes.LANES
        fixed, slopes = self.fixed @ beta, np.ascontiguousarray(beta[:, self.columns])
        if family.rate is not None and not problem.quadratic:
            values = lanes.empty(shape[1:])
            offset = np.empty((0, 0)) if self.offset is None else self.offset.copy()
            varying = np.ascontiguousarray(self.varying)
            responding_for(family.rate)(varying, slopes[0], fixed[0], offset, values)
        else:
            eta = (self.varying.reshape(versions * n, -1) @ slopes).reshape(shape)
            if self.offset is not None:
                eta[0] += self.offset[:, :, None]
            eta += (fixed + constants)[:, None]
            values = family.mean(problem.for_family(np.moveaxis(eta, 0, -1)))
            values = np.moveaxis(values, -1, 0) if values.ndim == 4 else values
        if maxima.limits and family.rate is not None and problem.parts == 1:
            self._loose.mend(values.reshape(-1, lanes.LANES), maxima.limits)
        elif maxima.limits:
            x, offset = self.whole()[:, None], np.zeros((versions * n, problem.m))
            offset += 0 if self.offset is None else self.offset.reshape(-1, 1)
            for lane, limit in maxima.limits.items():
                exact = means(model, limit, x, offset, self.glm.scenarios)
                values[..., lane] = exact.T.reshape(values.shape[:-1])
        return values

    @cached_property
    def _loose(self) -> LooseRows:
        return LooseRows(self.model, self.whole())

    def total(self, maxima: Maxima, weights: Array, by_row: Array) -> Array:
        """A linear model's sum under weights by (version, row, lane), whose sums are `by_row`."""
        beta, flat = self._beta(maxima)[0][0], weights.reshape(-1, lanes.LANES)
        sums = self.fixed.T @ by_row
        sums[self.columns] = self.varying.reshape(len(flat), -1).T @ flat
        total = (sums * beta).sum(axis=0)
        return total if self.offset is None else total + self.offset.ravel() @ flat

    def same(self, other: "Expected") -> bool:
        pairs = (
            (self.fixed, other.fixed),
            (self.varying, other.varying),
            (self.offset, other.offset),
        )
        return self.model is other.model and all(np.array_equal(a, b) for a, b in pairs)  # type: ignore[arg-type]

    def _beta(self, maxima: Maxima) -> tuple[Array, Array | float]:
        beta = self.model.basis.coefficients @ maxima.theta
        return self.model.by_predictor(beta, self.fixed.shape[1])

    def whole(self) -> Array:
        """The design by (version × row, column)."""
        x = np.tile(self.fixed, (len(self.varying), 1))
        x[:, self.columns] = self.varying.reshape(len(x), -1)
        return x

    def doubt(self) -> float:
        """The largest standard error of a predictor, if the errors have variance 1."""
        model, most, n = self.model, 0.0, len(self.fixed)
        for start in range(
            0, n, step := max(_CELLS // (self.fixed.size // n * len(self.varying)), 1)
        ):
            rows = model.basis.functionals(self.take(slice(start, start + step)).whole())
            most = max(most, float(np.nan_to_num(((rows @ model.bread) * rows).sum(axis=1)).max()))
        return math.sqrt(most)
