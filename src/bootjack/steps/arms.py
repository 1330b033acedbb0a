"""The treated and the untreated, and four estimates of what the treatment does to the mean.

Each arm gives seven weighted sums: of 1, y and the outcome model's m0 and m1; and, under the
inverse of the chance of being in that arm, of 1, y and the arm's own m. Every estimate is a
function of those.
"""

import numpy as np
import pandas as pd

from bootjack import interrupt, lanes
from bootjack.arrays import AnyArray, Array, Codes
from bootjack.errors import BootjackError
from bootjack.lanes import LANES
from bootjack.models.fitting import Fitting
from bootjack.steps import kernels
from bootjack.steps.fitted import link_of
from bootjack.steps.links import Fits, Link, Response, as_fitted, in_order, names_read, runs_of
from bootjack.steps.shared import SharedRows, same_quantity

ESTIMATES = ("selection", "regression", "weighting", "doubly_robust")
CERTAIN = 1e-8  # a chance this near 0 or 1 has reached it: no data set has rows to make up for it
_SUMS, _INVERSE = 7, 4  # the sums of an arm, and the first that is under inverse weights
# By target and arm, the weight (a + b p) / (c + d p): 1 / (1 − p) and 1 / p, or p / (1 − p) and 1.
_INVERSES = (((1, 0, 1, -1), (1, 0, 0, 1)), ((0, 1, 1, -1), (1, 0, 1, 0)))


class Arm:
    """The rows that had one value of the treatment. `places` are theirs among the shared rows."""

    def __init__(
        self, study: "Study", treated: int, places: Codes, y: Array, weights: Array | None
    ) -> None:
        self.treated, self.places, self.y, self.weights = treated, places, y, weights
        self.for_treated, units = study.for_treated, study.shared.units
        self._inverse = np.array(_INVERSES[study.for_treated][treated], float)
        self.repeats = np.ones(len(y)) if units.frequency is None else units.frequency[places]
        self.mass = self.repeats if weights is None else self.repeats * weights
        one_copy = self.mass if units.copies is None else self.mass / self.repeats
        self._mass = None if (one_copy == 1).all() else one_copy
        frame = study.shared.rows.frame.take(places)
        self.chance = Response(study.treatment, frame)
        self.outcomes = [Response(study.outcome, study.setting(frame, value)) for value in (0, 1)]
        self._known = np.array([np.ones(len(y)), y])
        own, other = (self.outcomes[k].predictors for k in (treated, 1 - treated))
        self._changed = np.flatnonzero((own.x != other.x).any(axis=0))
        change = other.x[:, self._changed] - own.x[:, self._changed]
        self._designs = self.chance.predictors.z, own.z, np.ascontiguousarray(change)
        self._by_row = np.column_stack(
            [self.chance.predictors.eta, own.eta, other.eta, y, one_copy]
        )
        moving = study.treatment.inputs or study.outcome.inputs
        self._plain = not moving and bool(np.isfinite(self._by_row).all())

    def inverse(self, chance: Array) -> Array:
        """The weights that make the arm resemble the target."""
        a, b, c, d = self._inverse
        with np.errstate(all="ignore"):
            return (a + b * chance) / (c + d * chance)

    def unmatched(self, chance: Array) -> AnyArray:
        """Where a row of the target could not have been in one of the arms, or has no chance."""
        return ~((chance < 1 - CERTAIN) & (chance >= (0 if self.for_treated else CERTAIN)))

    def sums(self, fits: Fits, counts: AnyArray, unit: Codes) -> Array:
        """By (sum, lane), given weights by (unit, lane) and the unit of each shared row."""
        if not (self._plain and counts.shape[1] == LANES):
            return self._carefully(fits, counts, unit)
        out, doubtful = self._quickly(fits, counts, unit)
        if doubtful.any():
            out[:, doubtful] = self._carefully(fits, counts, unit)[:, doubtful]
        return out

    def _quickly(self, fits: Fits, counts: AnyArray, unit: Codes) -> tuple[Array, AnyArray]:
        """The sums in one pass, and the lanes for which they will not do."""
        links = self.chance.link, self.outcomes[0].link
        steps = [np.require(fits[link].steps, float, ["C", "W"]) for link in links]
        steps.append(links[1].model.basis.coefficients[self._changed] @ steps[1])
        out, tiles = lanes.zeros((_SUMS + 2, LANES)), lanes.empty((3, kernels.TILE, LANES))
        out[_SUMS:] = 0.5
        add_up = kernels.summing_for(*(link.model.problem.family for link in links))
        add_up(
            *self._designs,
            *steps,
            self._by_row,
            unit[self.places],
            counts,
            self._inverse,
            tiles,
            out,
        )
        doubtful = self.unmatched(out[_SUMS:]).any(axis=0) | ~np.isfinite(
            np.vstack([out, *steps])
        ).all(axis=0)
        doubtful[[lane for link in links for lane in fits[link].limits]] = True
        if self.treated:
            out[[2, 3]] = out[[3, 2]]
        return out[:_SUMS], doubtful

    def _carefully(self, fits: Fits, counts: AnyArray, unit: Codes) -> Array:
        out = np.zeros((_SUMS, counts.shape[1]))
        for rows in runs_of(len(self.y)):
            interrupt.poll()
            drawn = counts.take(unit[self.places[rows]], axis=0).astype(float, copy=False)
            if self._mass is not None:
                drawn *= self._mass[rows, None]
            chance, means = self.chance(fits, rows), [each(fits, rows) for each in self.outcomes]
            if self.unmatched(np.array([chance.min(), chance.max()])).any():
                unmatched = self.unmatched(chance)
                out[_INVERSE:, (unmatched & (drawn > 0)).any(axis=0)] = np.nan
                chance[unmatched] = 0.5
            inverse = self.inverse(chance)
            inverse *= drawn
            out[:2] += self._known[:, rows] @ drawn
            out[_INVERSE:-1] += self._known[:, rows] @ inverse
            pairs = (2, drawn, means[0]), (3, drawn, means[1]), (-1, inverse, means[self.treated])
            for k, weights, values in pairs:
                total = np.einsum("il,il->l", weights, values)
                if not np.isfinite(total).all():  # a row that was not drawn needs no prediction
                    total = np.einsum("il,il->l", weights, np.where(drawn > 0, values, 0))
                out[k] += total
        return out

    def features(self) -> Array:
        """By (row, sum), what all the repeats of a row add in the data."""
        means, inverse = (
            [each.estimate for each in self.outcomes],
            self.inverse(self.chance.estimate),
        )
        own = [*self._known, *means, *(inverse * self._known), inverse * means[self.treated]]
        return (np.array(own) * self.mass).T


class Study:
    """An outcome model and a treatment model, on the rows that are complete for both."""

    def __init__(
        self, outcome: Fitting, treatment: Fitting, *, for_treated: bool, ratio: bool
    ) -> None:
        self.fittings = {"outcome": outcome, "treatment": treatment}
        self.outcome, self.treatment = (link_of(it, f"{k}=") for k, it in self.fittings.items())
        self.for_treated, self.ratio = for_treated, ratio
        self.shared = SharedRows.of({name: each.rows for name, each in self.fittings.items()})
        self.name = _treatment_column(self.outcome, self.treatment)
        own = [each.design for each in (outcome, treatment)]
        places = [self.shared.rows_of(each.rows) for each in own]
        both, in_outcome, in_treatment = np.intersect1d(
            places[0], places[1], True, return_indices=True
        )
        y, treated = own[0].y[in_outcome], own[1].y[in_treatment] == 1
        if treated.all() or not treated.any():
            raise BootjackError(
                f"The rows that are complete for both models lack one value of {self.name!r}, so "
                "there is nothing to compare."
            )
        if ratio and y.min() < 0:
            raise BootjackError("A ratio of means needs an outcome that is never negative.")
        self._examples = both[[treated.argmin(), treated.argmax()]]
        weights = own[0].rows.units.weights
        weights = None if weights is None else weights[in_outcome] / weights.mean()
        self.arms = [
            Arm(self, k, both[rows], y[rows], None if weights is None else weights[rows])
            for k, rows in enumerate([~treated, treated])
        ]
        self.links, units = in_order([self.outcome, self.treatment]), self.shared.units
        self.copies = np.ones(units.count) if units.copies is None else units.copies
        self.unit = np.arange(units.n_rows) if units.cluster is None else units.cluster
        self.totals = self.sums(as_fitted(self.links, 1), self.copies[:, None], self.unit)
        self.estimate = self.effects(self.totals)[:, 0]

    def setting(self, frame: pd.DataFrame, treated: int) -> pd.DataFrame:
        """Some rows with the treatment set, in the column's own type."""
        same = np.full(len(frame), self._examples[treated])
        return frame.assign(**{self.name: self.shared.rows.frame[self.name].array.take(same)})

    def sums(self, fits: Fits, counts: AnyArray, unit: Codes) -> Array:
        """By (arm, sum, lane)."""
        return np.array([arm.sums(fits, counts, unit) for arm in self.arms])

    def means(self, sums: Array) -> Array:
        """By (estimate, arm, lane), the target's mean outcome without and with the treatment."""
        target = sums[1] if self.for_treated else sums[0] + sums[1]
        with np.errstate(all="ignore"):
            predicted = target[2:4] / target[0]
            corrected = predicted + (sums[:, 5] - sums[:, 6]) / target[0]
            found = np.array(
                [sums[:, 1] / sums[:, 0], predicted, sums[:, 5] / sums[:, 4], corrected]
            )
        found[..., (sums[:, 0] == 0).any(axis=0)] = np.nan
        return found

    def effects(self, sums: Array) -> Array:
        """By (estimate, lane)."""
        without, under = self.means(sums).swapaxes(0, 1)
        with np.errstate(all="ignore"):
            return under / without if self.ratio else under - without


def _treatment_column(outcome: Link, treatment: Link) -> str:
    """Its name, once the two models are seen to suit each other."""
    own, other = treatment.fitting.design, outcome.fitting.design
    if own.categories is None or own.response.expression.code is not None:
        raise BootjackError(
            "treatment= must model a column that has two values, as bj.logit('treated ~ age', "
            "data) does."
        )
    name = own.response.columns[0].name
    if not any(name in names_read(link.fitting.design.factors) for link in in_order([outcome])):
        raise BootjackError(f"The outcome model does not have the treatment, {name!r}. Add it.")
    if not names_read(own.factors).isdisjoint(
        names_read([other.response]) - names_read(other.factors)
    ):
        raise BootjackError(
            f"The treatment model reads the outcome, {other.response_name!r}. It may have only "
            "what came before the treatment."
        )
    weights = [each.rows.options.get("weights") for each in (own, other)]
    fitted = outcome.parents.keys() | treatment.parents.keys()
    if fitted & names_read([other.response, *filter(None, weights)]):
        raise BootjackError("The outcome and the weights of a treatment effect cannot be fitted.")
    if not same_quantity(*weights):
        raise BootjackError(
            "The two models differ in ⟦weights=⟧, which say whom the effect is averaged over. Give "
            "both the same."
        )
    return name
