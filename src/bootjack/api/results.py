"""The result of a bootstrap."""

import math
import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from bootjack.errors import BootjackError
from bootjack.inference.covariance import covariance
from bootjack.interrupt import uninterrupted
from bootjack.run.derived import derive
from bootjack.run.estimator import require_replicate
from bootjack.run.external import read_replicates
from bootjack.run.provenance import Call
from bootjack.run.replicates import Replicates, as_frame


class Bootstrap:
    """Stored replicates of some terms. Every interval, effect, prior and plot reads them.

    Make one with `bj.bootstrap`, `Fit.bootstrap`, `Bootstrap.from_replicates` or `bj.load`.
    """

    __slots__ = ("_stored",)

    def __init__(self, stored: Replicates) -> None:
        self._stored = stored

    @classmethod
    def from_replicates(cls, draws: Any, estimate: Any, *, n: int | None = None) -> "Bootstrap":
        """Take replicates that another tool made.

        Args:
            draws: One term's replicates, or a table with a column for each term.
            estimate: The value of each term on the full data.
            n: The number of independent units in the data. If it is given, the default interval
                is widened for a small sample.
        """
        return cls(read_replicates(draws, estimate, n))

    @property
    def terms(self) -> tuple[str, ...]:
        """The names of the terms."""
        return self._stored.names

    @property
    def estimate(self) -> pd.Series:
        """Each term on the full data."""
        return pd.Series(self._stored.estimate, self._stored.index, name="estimate", copy=True)

    @property
    def replicates(self) -> pd.DataFrame:
        """Replicates by terms: NaN where undefined, and ±inf where there is no finite maximum."""
        return self._stored.frame()

    @property
    def n_resamples(self) -> int:
        """The number of replicates."""
        return self._stored.n_resamples

    @property
    def seed(self) -> int | None:
        """The `rng` that repeats this run."""
        return self._stored.provenance.seed

    def summary(
        self,
        level: float = 0.95,
        method: str = "auto",
        *,
        alternative: str = "two-sided",
        simultaneous: bool = False,
        p_values: bool = False,
    ) -> pd.DataFrame:
        """A row for each term, with its standard error and interval.

        Args:
            level: The confidence level.
            method: "auto", "percentile", "basic", "normal", "bc", "bca", "studentized" or
                "jackknife". The `method` column names the one that was used.
            alternative: "less" gives an upper limit alone, and "greater" a lower one.
            simultaneous: Widen the intervals so that all hold at once (sup-t).
            p_values: Add each term's default `null` and its own `p_value`.
        """
        table = as_frame(
            self._stored.rows(level, method, alternative, simultaneous), self._stored.index
        )
        if not p_values:
            return table
        tested = self.p_value(method=method, alternative=alternative)
        return table.assign(null=self._stored.nulls, p_value=tested)

    def notes(self) -> list[str]:
        """What a reader should know: dropped rows, separation, undefined replicates and so on."""
        return self._stored.notes()

    def p_value(
        self,
        null: float | Mapping[str, float] | None = None,
        *,
        method: str = "auto",
        alternative: str = "two-sided",
    ) -> pd.Series:
        """One minus the level at which each term's interval just reaches the null.

        Args:
            null: One value, or one for some of the terms. The default is a term's value when
                there is no effect. One that has none, such as a group's own mean, gets NaN.
            method: As for `summary`.
            alternative: As for `summary`.
        """
        values = self._stored.p_values(self._stored.nulls_given(null), method, alternative)
        return pd.Series(values, self._stored.index, name="p_value")

    def covariance(self) -> pd.DataFrame:
        """The covariance of the replicates; NaN for a term that has no finite standard error."""
        values = covariance(self._stored.estimate, self._stored.draws, self._stored.calibrations())
        return pd.DataFrame(values, self._stored.index, self._stored.index)

    def influence(self, term: str | None = None, *, top: int | None = 10) -> pd.DataFrame:
        """The rows or clusters whose deletion would move a term most.

        Gives the term `without` each, that `change`, and the change `in_std_errors`.
        """
        j, left = self._stored.position(term), self._stored.live("influence").jackknife()
        if left.labels is None:
            raise BootjackError(
                "With over 1,000 units this statistic's jackknife deletes groups of them, so it "
                "cannot rank single units. Use a built-in mean, ratio or the like, or a model."
            )
        error = self._stored.rows(0.95, "normal", "two-sided", False)[j].std_error
        with np.errstate(all="ignore"):
            change = left.values[:, j] - self._stored.estimate[j]
            order = np.argsort(-np.nan_to_num(np.abs(change), nan=math.inf), kind="stable")[:top]
            columns = {"without": left.values[order, j], "change": change[order]}
            columns["in_std_errors"] = change[order] / error
        return pd.DataFrame(columns, left.labels[order])

    def weights(self, i: int) -> pd.Series:
        """Replicate i's weight on each kept row, your own weights included."""
        return self._stored.live("weights").weights(require_replicate(i, self.n_resamples))

    def resample(self, i: int) -> Any:
        """Replicate i as data, in the type that you gave."""
        return self._stored.live("resample").resample(require_replicate(i, self.n_resamples))

    def derive(self, named: Mapping[str, Any] | None = None, /, **functions: Any) -> "Bootstrap":
        """New quantities, each a function of a frame of replicates by terms.

        For example, `boot.derive(odds=lambda c: np.exp(c["age"]))`. Names that are not Python
        identifiers go in a dict. The default null is the function's value when there is no
        effect: 1 for these odds, and 0 for a difference or a lift.
        """
        return _step(derive(self._stored, {**(named or {}), **functions}), "derive")

    def extend(
        self, n_resamples: int | None = None, *, precision: float | None = None
    ) -> "Bootstrap":
        """A new result with more replicates: those that a longer run would have drawn.

        Args:
            n_resamples: How many more.
            precision: Or else as many as bring the Monte Carlo error of every default limit
                under this share of its term's standard error, such as 0.01.
        """
        if (n_resamples is None) == (precision is None):
            raise BootjackError("Give either the number of replicates to add, or precision=.")
        longer = self._stored
        longer.live("extend")
        if n_resamples is not None:
            longer = longer.extended(n_resamples)
        while precision is not None and (count := longer.shortfall(precision)):
            longer = longer.extended(count)
        return Bootstrap(longer)

    def effect(self, variable: str | None = None, *, scale: str = "difference") -> "Bootstrap":
        """A model's average effect of a variable, or of each, on the expected response.

        A factor or a 0/1 variable gets contrasts, and any other number a slope. With
        `scale="ratio"` they are ratios of averages, a number's comparing x + 1 with x.
        """
        with uninterrupted():
            from bootjack.effects.quantities import effect

        return _step(
            effect(self._stored, variable, scale=scale), "effect", variable=variable, scale=scale
        )

    def ratios(self) -> "Bootstrap":
        """A model's odds ratios or rate ratios: the exponentials of its coefficients."""
        with uninterrupted():
            from bootjack.effects.quantities import ratios

        return _step(ratios(self._stored), "ratios")

    def predict(
        self, data: Any, *, average: bool = False, offset: Any = None, exposure: Any = None
    ) -> "Bootstrap":
        """A model's expected response or shares at each row of new data, or their average."""
        with uninterrupted():
            from bootjack.effects.quantities import predictions

        options = {"average": average, "offset": offset, "exposure": exposure}
        return _step(predictions(self._stored, data, **options), "predict", data=data, **options)

    def willingness_to_pay(self, price: str) -> "Bootstrap":
        """In a choice model, the change in price that offsets one unit of each other term."""
        with uninterrupted():
            from bootjack.effects.quantities import willingness_to_pay

        return _step(willingness_to_pay(self._stored, price), "willingness_to_pay", price=price)

    def shares(self, by: str, change: Mapping[str, Any] | None = None) -> "Bootstrap":
        """In a choice model, each alternative's share, and what changed attributes do to it.

        Args:
            by: The column that names the alternatives.
            change: New values for some columns, each a value or a function of the data.
        """
        with uninterrupted():
            from bootjack.effects.quantities import shares

        return _step(shares(self._stored, by, change), "shares", by=by, change=change)

    def plot(
        self, term: str | None = None, *, level: float = 0.95, method: str = "auto", ax: Any = None
    ) -> Any:
        """Draw a term's replicates or, given no term of several, every interval. Gives the axes."""
        with uninterrupted():
            from bootjack.reports.pictures import plot

        return plot(self._stored, term, level=level, method=method, ax=ax)

    def report(
        self,
        path: str | os.PathLike[str] | None = None,
        *,
        level: float = 0.95,
        method: str = "auto",
        implied_prior: str | Sequence[str] | None = None,
    ) -> str:
        """One self-contained HTML page, which is returned, and written to `path` if there is one.

        `implied_prior` names the terms whose priors to show; by default, the first few.
        """
        with uninterrupted():
            from bootjack.reports.report import report

        return report(self._stored, path, level=level, method=method, implied_prior=implied_prior)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the run for `bj.load`. The file holds nothing about any one unit."""
        with uninterrupted():
            from bootjack.saving.runs import save

        save(self._stored, path)

    def to_xarray(self) -> Any:
        """The replicates as an `xarray.Dataset` by (chain, draw, term), which ArviZ reads."""
        with uninterrupted():
            from bootjack.reports.export import replicates_to_xarray

        return replicates_to_xarray(self._stored)

    def __repr__(self) -> str:
        with uninterrupted():
            from bootjack.display.text import as_text
            from bootjack.reports.views import bootstrap_view

        return as_text(bootstrap_view(self._stored))

    def _repr_html_(self) -> str:
        with uninterrupted():
            from bootjack.display.html import as_html
            from bootjack.reports.views import bootstrap_view

        return as_html(bootstrap_view(self._stored))


def _step(made: Replicates, method: str, **arguments: Any) -> Bootstrap:
    """The result of a method, with the call recorded for its report and its file."""
    return Bootstrap(made.described(steps=(*made.provenance.steps, Call(method, arguments))))


def stored_in(boot: Bootstrap) -> Replicates:
    """The record behind a function's first argument, which must be a bootstrap."""
    if not isinstance(boot, Bootstrap):
        raise BootjackError(
            f"The first argument must be a Bootstrap, not {type(boot).__name__}. Make one with "
            "fit.bootstrap(), bj.bootstrap or bj.Bootstrap.from_replicates."
        )
    return boot._stored
