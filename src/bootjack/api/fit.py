"""A fitted model."""

import math
import os
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from bootjack.api.launch import Resampling
from bootjack.api.results import Bootstrap
from bootjack.arrays import Array, Seed
from bootjack.data.stored import opened
from bootjack.display.shown import Shown
from bootjack.display.text import View
from bootjack.errors import BootjackError, listing
from bootjack.interrupt import uninterrupted
from bootjack.models.coefficients import coefficients_of
from bootjack.models.fitting import Fitting
from bootjack.models.wald import wald_table
from bootjack.run.provenance import Layout, Provenance
from bootjack.run.selection import Patterns
from bootjack.schemes import Scheme
from bootjack.schemes.streams import choose_seed

if TYPE_CHECKING:
    from bootjack.api.side_by_side import SideBySide
    from bootjack.models.wild import WildTest
    from bootjack.schedules import Schedule
    from bootjack.schedules.variables import Mechanism

_DRAWS = "Simulation needs every row at once"


class Fit(Shown):
    """A fitted model. Make one with `bj.linear`, `bj.logit` and so on.

    Examples:
        >>> fit = bj.linear("y ~ x", {"y": [1, 3, 2, 5, 4, 7], "x": [1, 2, 3, 4, 5, 6]})
        >>> fit.summary().loc["x", ["estimate", "std_error"]].round(2).tolist()
        [1.03, 0.26]
    """

    def __init__(self, fitting: Fitting) -> None:
        self._fitting = fitting

    @property
    def terms(self) -> tuple[str, ...]:
        """The names of the coefficients."""
        return self._fitting.terms

    @property
    def _index(self) -> pd.Index:
        return pd.Index(self.terms, name="term")

    @property
    def coef(self) -> pd.Series:
        """The coefficients: NaN if aliased, and ±inf if there is no finite maximum."""
        return pd.Series(self._fitting.solution.coef, self._index, name="estimate", copy=True)

    @property
    def n_obs(self) -> int:
        """The rows used, counting repeats."""
        return self._fitting.design.rows.units.n_obs

    @property
    def n_dropped(self) -> int:
        """The rows left out, for missing values or a weight of zero."""
        return self._fitting.n_dropped

    @property
    def categories(self) -> tuple[Any, ...] | None:
        """The outcomes of a binary or multinomial model. The event or the base is last."""
        return self._fitting.design.categories

    @property
    def facts(self) -> tuple[str, ...]:
        """What its heading says of the data, such as the counts of rows and clusters."""
        return self._fitting.facts

    @property
    def first_stage_f(self) -> pd.Series:
        """The strength of each endogenous regressor's instruments, under the default covariance.

        It is Montiel Olea and Pflueger's effective F, given any other endogenous regressors.
        """
        return pd.Series(self._fitting.strengths, name="F", dtype=float).rename_axis("term")

    @property
    def absorbed(self) -> pd.DataFrame:
        """A row for each absorbed factor.

        It counts the `levels` in use, those dropped as `singletons` or for having `no_events`, and
        those `lost` from a case resample on average. `nested` is whether each lies in one cluster.
        """
        with uninterrupted():
            from bootjack.models.panels.levels import level_counts

        return level_counts(self._fitting.design.absorbed, self._fitting.units)

    @property
    def vcov(self) -> str:
        """The covariance that `summary` uses by default."""
        return self._fitting.default_vcov()

    @property
    def sigma(self) -> float:
        """In a linear model, the residual standard deviation of a row of average weight."""
        if not self._fitting.spec.least_squares:
            raise BootjackError("Only linear models have a residual standard deviation.")
        return math.sqrt(self._fitting.solution.dispersion)

    @property
    def loglik(self) -> float:
        """The maximised log likelihood with all its constants; under separation, its supremum."""
        return self._fitting.solution.loglik(self._fitting.units)

    def log_likelihood(self, coef: Any) -> float:
        """The log likelihood at any coefficients. A linear model's variance stays at its MLE."""
        return self._fitting.solution.log_likelihood(self._fitting.units, self._point(coef))

    def gradient(self, coef: Any) -> pd.Series:
        """The first derivatives of `log_likelihood`."""
        gradient = self._fitting.solution.derivatives(self._point(coef))[0]
        return pd.Series(gradient, self._index, name="gradient")

    def hessian(self, coef: Any) -> pd.DataFrame:
        """The second derivatives of `log_likelihood`."""
        hessian = self._fitting.solution.derivatives(self._point(coef))[1]
        return pd.DataFrame(hessian, self._index, self._index)

    def _point(self, coef: Any) -> Array:
        if isinstance(coef, Mapping | pd.Series):
            coef = pd.Series(coef).reindex(self.terms)
        point = np.asarray(coef, dtype=float)
        if point.shape != (len(self.terms),) or not np.isfinite(point).all():
            raise BootjackError(f"Give a finite coefficient for each of {listing(self.terms)}.")
        return point

    def notes(self) -> list[str]:
        """What a reader should know: dropped rows, collinear terms, separation."""
        return list(self._fitting.notes)

    def covariance(self, vcov: str | None = None) -> pd.DataFrame:
        """The covariance of the coefficients. `vcov` is as for `summary`."""
        return pd.DataFrame(self._fitting.covariance(vcov or self.vcov), self._index, self._index)

    def summary(self, vcov: str | None = None, *, level: float = 0.95) -> pd.DataFrame:
        """The coefficients with Wald intervals and p-values.

        Linear models use the t law, as do all models under "cluster", with one degree of freedom
        fewer than the clusters. Unless a `vcov` is named, a sandwich's interval is widened where
        few units or few events carry the term.

        Args:
            vcov: "model", "hc0", "hc1", "hc3" or "cluster". The default is "cluster" with
                clusters, "hc1" with weights or for linear probability, and otherwise "model".
            level: The confidence level.
        """
        return wald_table(self.coef, self._fitting.errors(vcov), level)

    def predict(self, data: Any = None, *, offset: Any = None, exposure: Any = None) -> Any:
        """The expected response for each row: a Series, or for a multinomial model a DataFrame.

        A row with a missing input, or one that the data cannot predict, gets NaN.

        Args:
            data: New data; by default the rows of the fit.
            offset: Replaces the fit's offset.
            exposure: Replaces the fit's exposure.
        """
        with uninterrupted():
            from bootjack.models.prediction import predict

        fitting = self._fitting
        if data is None:
            fitting = fitting.in_memory("predict() has a value for each row")
        return predict(fitting, opened(data), offset, exposure)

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
        vcov: str | None = None,
    ) -> Bootstrap:
        """Refit the model to many resamples.

        Args:
            scheme: "case", "bayesian", "residual", "wild", "parametric", "block", "subsample",
                "jackknife", or an object from `bj.schemes`. It acts on the fit's clusters, if any.
            n_resamples: The number of replicates; 9,999 by default.
            rng: A seed or a NumPy generator. By default a seed is drawn, and printed.
            strata: A column within whose levels to resample.
            precision: Go on until the Monte Carlo error of every default limit is under this
                share of its standard error.
            workers: The number of threads; by default, one for each core.
            executor: A Dask client or a `concurrent.futures` executor to run on.
            progress: Whether to show a progress bar; by default, on a terminal or in a notebook.
            checkpoint: A file that keeps the replicates so far, from which a killed run resumes.
            vcov: The model's own errors that are shown beside the bootstrap's, as for `summary`.
        """
        fitting = self._fitting
        if vcov is not None:
            fitting.errors(vcov)  # refuse one that the fit cannot have, before the long run
        about = Provenance(fitting.title, fitting.facts, notes=fitting.notes, calls=(fitting.call,))
        asked = Resampling(
            n_resamples, rng, strata, precision, workers, executor, progress, checkpoint
        )
        return asked.of(
            partial(coefficients_of, fitting, strata, scheme),
            replace(about, layout=fitting.layout, problems=fitting.problems),
            partial(fitting.errors, vcov),
        )

    def wild_test(
        self,
        term: Patterns,
        null: float | Mapping[str, float] = 0.0,
        *,
        level: float = 0.95,
        alternative: str = "two-sided",
        multipliers: str = "rademacher",
        n_resamples: int = 9999,
        rng: Seed = None,
    ) -> "WildTest":
        """The wild cluster bootstrap test of one coefficient or several, with the null imposed.

        The multipliers act on the fit's clusters, on the fewer if they are two-way, or on its rows
        if it has none. They multiply a linear model's residuals, and another family's scores. With
        instruments it is Anderson and Rubin's test, which holds however weak they are.

        Args:
            term: The coefficient; or several to test at once, as for `Bootstrap.select`.
            null: The value under the null hypothesis, or a dict of those that are not 0.
            level: The confidence level of the interval.
            alternative: "two-sided", "less" or "greater".
            multipliers: "rademacher", "mammen" or "webb".
            n_resamples: The number of draws. If there are no more patterns than this, each is used
                once and the test is not random.
            rng: A seed or a NumPy generator. By default a seed is drawn, and printed.

        Returns:
            The p-value and, for one term, the interval of the nulls that are not rejected.
        """
        with uninterrupted():
            from bootjack.models.wild import wild_test

        options = level, alternative, multipliers, n_resamples, rng
        return wild_test(
            self._fitting.in_memory("The wild test needs every row at once"), term, null, *options
        )

    def side_by_side(
        self,
        n_resamples: int | None = None,
        *,
        level: float = 0.95,
        rng: Seed = None,
        workers: int | None = None,
    ) -> "SideBySide":
        """Model, robust, parametric, case and jackknife intervals in one table."""
        with uninterrupted():
            from bootjack.api.side_by_side import side_by_side

        seed = choose_seed(rng)
        bootstrap = partial(self.bootstrap, n_resamples=n_resamples, rng=seed, workers=workers)
        return side_by_side(
            self._fitting, partial(self.summary, level=level), bootstrap, level, seed
        )

    def schedule(self, *, resample: bool = True) -> "Schedule":
        """The fitted model as a response schedule, with covariates drawn from the data's rows.

        With `resample=False` they are the data's rows in order.
        """
        with uninterrupted():
            from bootjack.schedules.fitted import schedule

        return schedule(self._fitting.in_memory(_DRAWS), resample=resample)

    def mechanism(self) -> "Mechanism":
        """The law of the response given the columns in the formula, as `bj.Schedule` reads it."""
        with uninterrupted():
            from bootjack.schedules.fitted import Response, Simulator

        return Response(Simulator(self._fitting.in_memory(_DRAWS))).mechanism

    def simulate(self, n: int | None = None, *, rng: Seed = None) -> pd.DataFrame:
        """The data with new responses from the fitted model or, given n, that many random rows."""
        with uninterrupted():
            from bootjack.schedules.fitted import simulate

        return simulate(self._fitting.in_memory(_DRAWS), n, rng=rng)

    def view(self, vcov: str | None = None, *, level: float = 0.95) -> View:
        """The fit as it is printed. The arguments are as for `summary`."""
        with uninterrupted():
            from bootjack.inference.remarks import on_one_unit
            from bootjack.reports.views import fit_view

        fitting, errors = self._fitting, self._fitting.errors(vcov)
        hidden = fitting.hiding(errors.vcov) if np.isnan(errors.errors).any() else {}
        about = fitting.title, fitting.facts, (*fitting.notes, *on_one_unit(hidden))
        return fit_view(*about, self.coef, self.loglik, errors, level)


def fitting_of(fit: Fit) -> Fitting:
    """The record behind a fit, for the rest of the interface, with its rows at hand."""
    return fit._fitting.in_memory("A fit that is one of several steps needs every row at once")


def layout_of(fit: Fit) -> Layout:
    return fit._fitting.layout


def fittings_of(fits: Any, option: str) -> dict[str, Fitting]:
    """The records behind an option that gives fits by name."""
    if not (isinstance(fits, Mapping) and all(isinstance(fit, Fit) for fit in fits.values())):
        raise BootjackError(f"{option}= takes fits by name, as in {{'p': bj.logit(...)}}.")
    return {name: fitting_of(fit) for name, fit in fits.items()}
