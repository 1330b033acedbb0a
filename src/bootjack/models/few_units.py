"""CR2 standard errors with Bell and McCaffrey's degrees of freedom, for what few units carry.

Such units pull the fit towards themselves, so their residuals understate their errors, and a
variance from them is noisy. Both effects follow from the design (Bell and McCaffrey 2002, Survey
Methodology 28; Pustejovsky and Tipton 2018, JBES 36). Without clusters CR2 is HC2.

Rows are whitened, so that the information is the identity and the hat matrix is `rows @ rows.T`.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from bootjack.arrays import Array, Codes
from bootjack.data.units import Units
from bootjack.memo import cached_property
from bootjack.models.influence import sandwich, thin_scores, unit_leverage
from bootjack.models.model import Model
from bootjack.models.thin import Matrix, by_row, full, row_products, rows_of, thin

FEW_UNITS = 50  # with more in effect, the correction widens an interval by under about 4%
_LIGHT = 1 / (4 * FEW_UNITS)  # a leverage, or a share of a variance, that needs no correction
_AT_ONCE = 32  # quantities: enough for their products to be efficient
_ALONE = 1 - 1e-8  # a leverage this high is 1: the unit has no residual in that direction


@dataclass(frozen=True, eq=False)
class FewUnits:
    """The units of a fit that have leverage. A unit's share of a variance is at most that."""

    model: Model
    units: Units

    @cached_property
    def _variances(self) -> Array:
        """By unit, the working variance of its whitened errors. Weights are taken for sampling
        weights, which leaves fewer degrees of freedom than precisions would."""
        units, weights = self.units, self.model.problem.weights
        each = weights if units.frequency is None else weights / units.frequency
        return units.totals(weights * each) / units.totals(weights).clip(min=1e-300)

    @cached_property
    def _leverage(self) -> Array:
        leverage = unit_leverage(self.model, self.units)
        return leverage if self.units.weights is None else leverage * self._variances.clip(min=1)

    @property
    def possible(self) -> bool:
        """Whether any quantity could be carried by few units."""
        return bool(self._leverage.max() > 1 / FEW_UNITS)

    def errors(self, gradients: Array) -> tuple[Array, Array]:
        """Standard errors and degrees of freedom, by gradient in theta; NaN if units are many."""
        errors, df = np.full((2, len(gradients)), np.nan)
        if not self.possible:
            return errors, df
        directions = full(thin(gradients) @ self.model.root)
        totals = np.einsum("ij,ij->i", self._with_meat(directions), directions)
        known, heavy = np.flatnonzero((totals > 0) & (totals < np.inf)), self._heavy
        variances, copies = self._variances[heavy.units], self._copies[heavy.units]
        for part in (known[start : start + _AT_ONCE] for start in range(0, len(known), _AT_ONCE)):
            scaled = (directions[part] / np.sqrt(totals[part, None])).T  # to a variance of 1
            shares = heavy.totals((heavy.rows @ scaled) ** 2)
            shares *= variances[:, None]
            if not (few := copies @ shares**2 * FEW_UNITS >= 1).any():
                continue
            loads = np.asfortranarray(heavy.adjusted @ scaled[:, few])  # read a column at a time
            influences = self._influences(scaled[:, few], loads)
            for k, (j, share) in enumerate(zip(part[few], shares.T[few], strict=True)):
                variance = _variance(influences[:, k], self._copies, self.units.strata)
                errors[j], df[j] = (
                    np.sqrt(variance * totals[j]),
                    self._df(share, loads[:, k], copies),
                )
        strata = 1 if self.units.strata is None else self.units.strata.max() + 1
        return errors, df.clip(1, max(self.units.size - strata, 1))

    def influences(self, gradients: Array) -> Array:
        """The adjusted influences by (unit, gradient), whose sums of products are CR2."""
        directions = (gradients @ self.model.root).T
        return self._influences(directions, self._heavy.adjusted @ directions)

    def _influences(self, directions: Array, loads: Array) -> Array:
        own = self._heavy.totals(loads * self._heavy.residuals[:, None])
        if len(own) == self.units.count:
            return own
        influences = self._scores @ (self.model.root @ directions)
        influences[self._heavy.units] = own
        return influences

    def _df(self, shares: Array, loads: Array, copies: Array) -> float:
        """Satterthwaite's (tr C)² / tr C², for the working covariance C of the adjusted influences.

        Its diagonal is about `shares`, and that alone is counted for units with a small share.
        """
        heavy, large = self._heavy, np.flatnonzero(shares > _LIGHT)
        each = large.repeat(copies[large].astype(np.intp))
        pulls, variances = heavy.pulls(loads, each), self._variances[heavy.units[each]]
        products = pulls @ pulls.T
        covariance = products if self.units.weights is None else self._with_meat(pulls) @ pulls.T
        covariance = covariance - products * (variances[:, None] + variances)
        covariance += np.diag(variances * heavy.squares(loads, each))
        trace = np.trace(covariance) + 1 - shares[each].sum()
        small = shares**2
        small[large] = 0
        squares = np.vdot(covariance, covariance) + copies @ small
        return float(trace**2 / max(squares, 1e-300))

    @cached_property
    def _copies(self) -> Array:
        return np.ones(self.units.count) if self.units.copies is None else self.units.copies

    @cached_property
    def _heavy(self) -> "_Heavy":
        return _Heavy.of(
            self.model, self.units, np.flatnonzero(self._leverage > _LIGHT), self.model.root
        )

    def _with_meat(self, vectors: Array) -> Array:
        return vectors if self.units.weights is None else vectors @ self._meat

    @cached_property
    def _scores(self) -> Matrix:
        return thin_scores(self.model.problem, self.model.limit.theta, self.units)

    @cached_property
    def _meat(self) -> Array:
        """The working covariance of the whitened score; without weights, the identity."""
        problem, cluster = self.model.problem, self.units.cluster
        weights = problem.weights * (
            self._variances if cluster is None else self._variances[cluster]
        )
        curvature = problem.slopes(self.model.limit.theta)[1]
        root = self.model.root
        return root.T @ problem.gram(weights[:, None, None] * curvature) @ root


@dataclass(frozen=True, eq=False)
class _Heavy:
    """One copy of some units: a whitened row for each of their predictors, in order of unit."""

    units: Codes
    starts: Codes  # by unit, its first row
    rows: Matrix  # sparse only if each unit has one
    residuals: Array

    @classmethod
    def of(cls, model: Model, units: Units, chosen: Codes, root: Matrix) -> "_Heavy":
        rows, sizes = chosen, np.ones(len(chosen), np.intp)
        if units.cluster is not None:
            rows = np.flatnonzero(np.isin(units.cluster, chosen))
            rows = rows[np.argsort(units.cluster[rows], kind="stable")]
            sizes = np.bincount(units.cluster)[chosen]
        every = units.cluster is None and len(rows) == units.count
        part = model.problem if every else model.problem.rows(rows)
        weights = part.weights if units.copies is None else part.weights / units.copies[rows]
        score, curvature = part.slopes(model.limit.theta)
        spectrum, axes = _eigen(curvature)
        spectrum = spectrum.clip(min=1e-16 * spectrum.max())  # the rest is rounding
        residuals = np.einsum("ik,ikj->ij", score, axes) * np.sqrt(weights[:, None] / spectrum)
        axes *= np.sqrt(weights[:, None] * spectrum)[:, None]
        starts = (np.cumsum(sizes) - sizes) * part.m
        whitened = [part.thin_pull_back(axes[:, :, k]) @ root for k in range(part.m)]
        if len(starts) == residuals.size:
            return cls(chosen, starts, whitened[0], residuals.ravel())
        design = np.stack([full(each) for each in whitened], axis=1).reshape(-1, part.size)
        return cls(chosen, starts, design, residuals.ravel())

    def totals(self, values: Array) -> Array:
        return values if len(values) == len(self.starts) else np.add.reduceat(values, self.starts)

    def squares(self, loads: Array, places: Codes) -> Array:
        """For the units at some places, the sum of their squared loads."""
        return (
            loads[places] ** 2 if len(loads) == len(self.starts) else self.totals(loads**2)[places]
        )

    def pulls(self, loads: Array, places: Codes) -> Array:
        """For the units at some places, the sum of their rows times the loads."""
        if len(loads) == len(self.starts):
            return loads[places, None] * rows_of(self.rows, places)
        ends = np.append(self.starts[1:], len(loads))
        spans = map(slice, self.starts[places].tolist(), ends[places].tolist())
        return np.array([loads[s] @ self.rows[s] for s in spans]).reshape(-1, self.rows.shape[1])

    @cached_property
    def adjusted(self) -> Matrix:
        """Each unit's rows times (I − H)^(−1/2), where H is its block of the hat matrix."""
        if not isinstance(self.rows, np.ndarray):
            hats = row_products(self.rows, self.rows)[:, None, None]
            return by_row(self.rows, _correction(hats).ravel())
        out, sizes = np.empty_like(self.rows), np.diff(self.starts, append=len(self.rows))
        for size in np.unique(sizes):
            places = self.starts[sizes == size, None] + np.arange(size)
            block = self.rows[places]
            if size <= block.shape[2]:
                out[places] = _correction(block @ block.mT) @ block
            else:  # the same product, from the smaller matrix
                out[places] = block @ _correction(block.mT @ block)
        return out


def _eigen(matrices: Array) -> tuple[Array, Array]:
    if matrices.shape[1] == 1:
        return matrices[:, 0], np.ones_like(matrices)
    return np.linalg.eigh(matrices)


def _correction(hats: Array) -> Array:
    """(I − H)^(−1/2) for each H, by the pseudo-inverse."""
    leverage, axes = _eigen(hats)
    factors = (leverage < _ALONE) / np.sqrt(1 - leverage.clip(max=_ALONE))
    return (axes * factors[:, None]) @ axes.mT


def _variance(influences: Array, copies: Array, strata: Codes | None) -> float:
    """The sum of squares, less whatever strata take out of it."""
    total = float(copies @ influences**2)
    if strata is None:
        return total
    sizes = np.bincount(strata, copies)
    counts = copies * (sizes / (sizes - 1).clip(min=1))[strata]
    return min(total, sandwich(influences[:, None], counts, strata).item())


@dataclass(frozen=True)
class EitherWay:
    """`FewUnits` for each way of clustering. A quantity takes the one with the widest interval."""

    ways: list[FewUnits]

    @property
    def possible(self) -> bool:
        return any(way.possible for way in self.ways)

    def errors(self, gradients: Array) -> tuple[Array, Array]:
        return widest_way([way.errors(gradients) for way in self.ways])


def widest_way(found: list[tuple[Array, Array]]) -> tuple[Array, Array]:
    """By quantity, whichever error and degrees of freedom give the widest interval."""
    errors, df = np.stack(found, axis=1)
    widest = np.nan_to_num(errors * special.stdtrit(df, 0.975), nan=-1).argmax(axis=0)
    return widest.choose(errors), widest.choose(df)
