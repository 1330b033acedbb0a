"""The effect of a treatment that was not assigned at random."""

import os
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from bootjack.api.fit import Fit, fitting_of
from bootjack.api.launch import Resampling
from bootjack.api.results import Bootstrap
from bootjack.arrays import Seed
from bootjack.display import balance as plots
from bootjack.display.axes import new_row
from bootjack.display.shown import Shown
from bootjack.display.text import View, number
from bootjack.engine import blas
from bootjack.errors import BootjackError, listing, unknown
from bootjack.memo import cached_property
from bootjack.notes import within
from bootjack.reports.tables import ResultTable
from bootjack.run.provenance import Call, Provenance
from bootjack.schemes import Scheme
from bootjack.steps import balance
from bootjack.steps.arms import ESTIMATES, Study
from bootjack.steps.treatment import TreatmentEffects

_TARGETS, _SCALES = ("everyone", "treated"), ("difference", "ratio")
_ASSUMED = (
    "'selection' only compares the arms as they were. The others are effects of the treatment if "
    "the models hold every common cause of it and the outcome, and nothing that it affects. Then "
    "'regression' needs the outcome model to be right, 'weighting' the treatment model, and "
    "'doubly_robust' either."
)


class TreatmentEffect(Shown):
    """Four estimates of a treatment's effect. Make one with `bj.treatment_effect`.

    Examples:
        >>> d = {"x": [0] * 4 + [1] * 4, "t": [0, 0, 0, 1, 0, 1, 1, 1], "y": range(8)}
        >>> study = bj.treatment_effect(bj.linear("y ~ t + x", d), bj.logit("t ~ x", d))
        >>> study.balance()["weighted_difference"].round(6).abs().tolist()
        [0.0]
    """

    def __init__(self, study: Study) -> None:
        self._study = study

    @property
    def estimate(self) -> pd.Series:
        """The estimates: selection, regression, weighting and doubly_robust."""
        index = pd.Index(ESTIMATES, name="term")
        return pd.Series(self._study.estimate, index, name="estimate", copy=True)

    def summary(self) -> pd.DataFrame:
        """For each estimate, the mean outcome without and with the treatment, and the effect."""
        means = self._study.means(self._study.totals)[..., 0]
        return pd.DataFrame(means, self.estimate.index, balance.ARMS).assign(estimate=self.estimate)

    def overlap(self) -> pd.DataFrame:
        """For each arm, the spread of its propensities and what weighting leaves of it.

        `effective_rows` is Kish's size, and `largest_share` is one row's part of the arm's weight.
        """
        return balance.overlap(self._study)

    def balance(self) -> pd.DataFrame:
        """For each covariate, the arms' means and their difference before and after weighting.

        Differences are in standard deviations: the arms' pooled one, or that of the treated if
        they are the target.
        """
        return self._balance.copy()

    @cached_property
    def _balance(self) -> pd.DataFrame:
        return balance.balance(self._study)

    def tables(self) -> dict[str, ResultTable]:
        """`overlap` and `balance`, ready to print or to put in a `Report`."""
        overlap, covariates = self.overlap(), self.balance()
        spread = [
            [
                arm,
                f"{rows:,}",
                *(f"{p:.3f}" for p in chances),
                f"{size:,.0f}",
                f"{100 * share:.3g}%",
            ]
            for arm, rows, *chances, size, share in overlap.itertuples()
        ]
        header = ["arm", "rows", "lowest", "5%", "median", "95%", "highest"]
        header += ["effective rows", "largest weight"]
        line = "The fitted chances of treatment, and what weighting leaves of each arm."
        differences = [
            [
                name,
                *(number(x, max(map(abs, means))) for x in means),
                f"{one:z.3f}",
                f"{other:z.3f}",
            ]
            for name, *means, one, other in covariates.itertuples()
        ]
        columns = ["covariate", *balance.ARMS, "difference", "weighted"]
        about = "The arms' means, and their difference in standard deviations."
        return {
            "overlap": ResultTable(
                overlap,
                View("Overlap", [line], header, spread, ()),
                _panel=(self._draw_overlap, self._size),
            ),
            "balance": ResultTable(
                covariates,
                View("Balance", [about], columns, differences, ()),
                _panel=(self._draw_balance, self._size),
            ),
        }

    def plot(self, axes: Any = None) -> Any:
        """Draw the overlap and the balance, on two axes of yours or on new ones. Gives the axes."""
        axes = new_row(2, self._size) if axes is None else axes
        if np.shape(axes) != (2,):
            raise BootjackError("Give two axes: one for the overlap and one for the balance.")
        self._draw_overlap(axes[0])
        self._draw_balance(axes[1])
        return axes

    @property
    def _size(self) -> tuple[float, float]:
        return plots.panel_size(len(self._balance))

    def _draw_overlap(self, ax: Any) -> None:
        arms = self._study.arms
        plots.overlap(ax, [arm.chance.estimate for arm in arms], [arm.mass for arm in arms])

    def _draw_balance(self, ax: Any) -> None:
        before, after = self._balance[["difference", "weighted_difference"]].to_numpy().T
        plots.balance(ax, list(self._balance.index), before, after, balance.BALANCED)

    @property
    def facts(self) -> tuple[str, ...]:
        """What its heading says of the data."""
        study, units = self._study, self._study.shared.units
        untreated, treated = (int(arm.repeats.sum()) for arm in study.arms)
        label = (study.treatment.fitting.design.categories or ())[-1]
        facts = [f"{untreated + treated:,} rows", f"{treated:,} treated ({study.name} = {label})"]
        if units.cluster is not None:
            facts.append(f"{units.counted} clusters")
        own = study.outcome.fitting.facts
        return (*facts, *(each for each in own[1 + (units.cluster is not None) :]))

    @property
    def _title(self) -> str:
        study = self._study
        whom, kind = "the treated" if study.for_treated else "everyone", _SCALES[study.ratio]
        response = study.outcome.fitting.design.response_name
        return f"Effect of {study.name} on {response} for {whom}, as a {kind} of means"

    def notes(self) -> list[str]:
        """What a reader should know: dropped rows, overlap, balance, and what is assumed."""
        study, fits = self._study, self._study.fittings.items()
        notes: list[str] = [
            within(f"The {role} model: {{}}", note) for role, it in fits for note in it.notes
        ]
        if study.shared.units.n_rows > sum(len(arm.y) for arm in study.arms):
            notes.append(
                "Each model has its own complete rows. The effects are averaged over the rows that "
                "are complete for both, so gaps must not depend on the treatment or the outcome."
            )
        reached = sum(int(arm.repeats @ arm.unmatched(arm.chance.estimate)) for arm in study.arms)
        if reached:
            notes.append(
                f"In {reached:,} of the rows the propensity reaches 0 or 1, so the other arm has "
                f"no row like them. {listing(ESTIMATES[2:])} are undefined, and 'regression' "
                "rests there on the model's form alone. Leave those rows out, or merge levels."
            )
        left = self._balance["weighted_difference"].abs()
        if not reached and len(far := left[left > balance.BALANCED].sort_values(ascending=False)):
            notes.append(
                f"After weighting, the arms still differ by over {balance.BALANCED} standard "
                f"deviations in {listing(far.index)}."
            )
        return [*notes, _ASSUMED]

    def bootstrap(
        self,
        scheme: str | Scheme = "case",
        n_resamples: int | None = None,
        *,
        rng: Seed = None,
        strata: Any = None,
        precision: float | None = None,
        workers: int | None = None,
        executor: Any = None,
        progress: bool | None = None,
        checkpoint: str | os.PathLike[str] | None = None,
    ) -> Bootstrap:
        """Refit both models to each of many resamples, and compute the four estimates.

        The arguments are those of `Fit.bootstrap`. The scheme must weigh rows or clusters.
        """
        study = self._study
        given: dict[str, Any] = {role: fitting.call for role, fitting in study.fittings.items()}
        given |= {"target": _TARGETS[study.for_treated], "scale": _SCALES[study.ratio]}
        calls = (Call("treatment_effect", given),)
        about = Provenance(self._title, self.facts, notes=(*self.notes(),), calls=calls)
        asked = Resampling(
            n_resamples, rng, strata, precision, workers, executor, progress, checkpoint
        )
        return asked.of(partial(TreatmentEffects, study, scheme, strata=strata), about)

    def view(self) -> View:
        """The estimates as they are printed, above the overlap and the balance."""
        table = self.summary()
        means = float(np.nanmax(np.abs(table.to_numpy()[:, :2]))) / 10
        scales = means, means, 1.0 if self._study.ratio else means
        rows = [[term, *map(number, own, scales)] for term, *own in table.itertuples()]
        return View(self._title, ["; ".join(self.facts)], ["term", *table], rows, self.notes())

    def __repr__(self) -> str:
        return "\n\n".join([super().__repr__(), *map(repr, self.tables().values())])

    def _repr_html_(self) -> str:
        return super()._repr_html_() + "".join(it._repr_html_() for it in self.tables().values())


def treatment_effect(
    outcome: Fit, treatment: Fit, *, target: str = "everyone", scale: str = "difference"
) -> TreatmentEffect:
    """The raw comparison of two arms, beside three estimates that allow for confounding.

    `regression` averages the outcome model's predictions with and without the treatment.
    `weighting` compares the arms under inverse propensities, normalised in each. `doubly_robust`
    adds the weighted residuals to the predictions (Robins, Rotnitzky and Zhao 1994).

    Args:
        outcome: A model of the outcome, with the treatment and the confounders.
        treatment: A model of the treatment, a column with two values, fitted to the same data
            with the same clusters, weights and frequencies. Its event is to be treated.
        target: Whom the effect is averaged over: "everyone" or the "treated".
        scale: The "difference" or the "ratio" of the two means.

    Returns:
        The estimates with their overlap and balance, ready for `.bootstrap()`.

    Examples:
        >>> d = {"x": [0] * 4 + [1] * 4, "t": [0, 0, 0, 1, 0, 1, 1, 1], "y": range(8)}
        >>> study = bj.treatment_effect(bj.linear("y ~ t + x", d), bj.logit("t ~ x", d))
        >>> study.estimate.round(2).tolist()
        [3.5, 2.0, 2.0, 2.0]
    """
    if not (isinstance(outcome, Fit) and isinstance(treatment, Fit)):
        raise BootjackError(
            "Give two fits, as in bj.treatment_effect(outcome=bj.linear('y ~ t + x', data), "
            "treatment=bj.logit('t ~ x', data))."
        )
    for option, value, known in (("target", target, _TARGETS), ("scale", scale, _SCALES)):
        if value not in known:
            raise unknown(option, value, known)
    with blas.one_thread():
        fittings = fitting_of(outcome), fitting_of(treatment)
        return TreatmentEffect(
            Study(*fittings, for_treated=target == "treated", ratio=scale == "ratio")
        )
