"""The result of a bootstrap."""

import math
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bootjack.api import drawing
from bootjack.api.about import About, ModelErrors
from bootjack.api.covariance import covariance
from bootjack.api.derived import Derivation, DerivedSource
from bootjack.api.external import read_replicates
from bootjack.api.source import Source, require_replicate
from bootjack.api.tables import Tables, as_frame
from bootjack.arrays import Array
from bootjack.errors import BootjackError, unknown
from bootjack.inference import intervals
from bootjack.inference.calibration import Calibration
from bootjack.interrupt import uninterrupted


class Bootstrap:
    """Stored replicates of some terms. Every interval, effect, prior and plot reads them.

    Make one with `bj.bootstrap`, `Fit.bootstrap`, `Bootstrap.from_replicates` or `bj.load`.
    """

    def __init__(
        self,
        terms: Sequence[str],
        estimate: Array,
        draws: Array,
        about: About,
        *,
        source: Source | None = None,
        calibrations: list[Calibration] | None = None,
        model_errors: Callable[[], ModelErrors] | None = None,
    ) -> None:
        estimate.flags.writeable = draws.flags.writeable = False
        self.terms, self.about, self.source = tuple(terms), about, source
        self.tables = Tables(estimate, draws, source, calibrations)
        self.model_errors = model_errors
        self.likelihoods: dict[str, Any] = {}

    @classmethod
    def from_replicates(cls, draws: Any, estimate: Any, *, n: int | None = None) -> "Bootstrap":
        """Take replicates that another tool made.

        Args:
            draws: One term's replicates, or a table with a column for each term.
            estimate: The value of each term on the full data.
            n: The number of independent units in the data. If it is given, the default interval
                is widened for a small sample.
        """
        terms, values, table, calibration = read_replicates(draws, estimate, n)
        about = About("Bootstrap")
        return cls(terms, values, table, about, calibrations=[calibration] * len(terms))

    @property
    def _index(self) -> pd.Index:
        return pd.Index(self.terms, name="term")

    @property
    def _nulls(self) -> Sequence[float]:
        return self.about.nulls or [0.0] * len(self.terms)

    @property
    def estimate(self) -> pd.Series:
        """Each term on the full data."""
        return pd.Series(self.tables.estimate, self._index, name="estimate", copy=True)

    @property
    def replicates(self) -> pd.DataFrame:
        """Replicates by terms: NaN where undefined, and ±inf where there is no finite maximum."""
        return pd.DataFrame(self.tables.draws, columns=self._index, copy=True)

    @property
    def n_resamples(self) -> int:
        """The number of replicates."""
        return len(self.tables.draws)

    @property
    def seed(self) -> int | None:
        """The `rng` that repeats this run."""
        return self.about.seed

    def position(self, term: str | None) -> int:
        """Where a term stands among `terms`. None means the only one."""
        if term is None and len(self.terms) > 1:
            raise BootjackError(f"Name one of the terms, such as {self.terms[-1]!r}.")
        if term is not None and term not in self.terms:
            raise unknown("term", term, self.terms)
        return 0 if term is None else self.terms.index(term)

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
        table = as_frame(self.tables.rows(level, method, alternative, simultaneous), self._index)
        if not p_values:
            return table
        tested = self.p_value(method=method, alternative=alternative)
        return table.assign(null=self._nulls, p_value=tested)

    def notes(self, rows: Sequence[Any] | None = None) -> list[str]:
        """What a reader should know: dropped rows, separation, undefined replicates and so on."""
        rows = rows or self.tables.rows(0.95, "auto", "two-sided", False)
        own = [] if self.source is None else self.source.notes(self.tables.draws)
        counted = intervals.notes(
            self.terms, rows, self.tables.calibrations("normal"), self.n_resamples
        )
        return [*self.about.notes, *own, *counted]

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
        nulls: list[Any] = list(self._nulls)
        if isinstance(null, Mapping | pd.Series):
            for term, value in null.items():
                nulls[self.position(term)] = value
        elif null is not None:
            intervals.require_null(null)
            nulls = [null] * len(nulls)
        values = self.tables.p_values(nulls, method, alternative)
        return pd.Series(values, self._index, name="p_value")

    def covariance(self) -> pd.DataFrame:
        """The covariance of the replicates; NaN for a term that has no finite standard error."""
        values = covariance(self.tables.estimate, self.tables.draws, self.tables.calibrations())
        return pd.DataFrame(values, self._index, self._index)

    def influence(self, term: str | None = None, *, top: int | None = 10) -> pd.DataFrame:
        """The rows or clusters whose deletion would move a term most.

        Gives the term `without` each, that `change`, and the change `in_std_errors`.
        """
        j, left = self.position(term), self.live("influence").jackknife()
        if left.labels is None:
            raise BootjackError(
                "With over 1,000 units this statistic's jackknife deletes groups of them, so it "
                "cannot rank single units. Use a built-in mean, ratio or the like, or a model."
            )
        error = self.tables.rows(0.95, "normal", "two-sided", False)[j].std_error
        with np.errstate(all="ignore"):
            change = left.values[:, j] - self.tables.estimate[j]
            order = np.argsort(-np.nan_to_num(np.abs(change), nan=math.inf), kind="stable")[:top]
            columns = {"without": left.values[order, j], "change": change[order]}
            columns["in_std_errors"] = change[order] / error
        return pd.DataFrame(columns, left.labels[order])

    def live(self, action: str) -> Source:
        """What stands behind the replicates, for an action that needs the data."""
        if self.source is None:
            raise BootjackError(
                f"{action} needs the data, and these replicates came without them. For a saved "
                "run, use bj.load(path, data=frame)."
            )
        return self.source

    def weights(self, i: int) -> pd.Series:
        """Replicate i's weight on each kept row, your own weights included."""
        return self.live("weights").weights(require_replicate(i, self.n_resamples))

    def resample(self, i: int) -> Any:
        """Replicate i as data, in the type that you gave."""
        return self.live("resample").resample(require_replicate(i, self.n_resamples))

    def derive(self, named: Mapping[str, Any] | None = None, /, **functions: Any) -> "Bootstrap":
        """New quantities, each a function of a frame of replicates by terms.

        For example, `boot.derive(odds=lambda c: np.exp(c["age"]))`. Names that are not Python
        identifiers go in a dict. The default null is the function's value when there is no
        effect: 1 for these odds, and 0 for a difference or a lift.
        """
        derivation = Derivation(self.terms, {**(named or {}), **functions})
        if not derivation.functions:
            raise BootjackError("Name a quantity to derive, such as odds=lambda c: np.exp(c['x']).")
        before, spread = self.tables.estimate, self.about.spread
        estimate = derivation(before[None])[0]
        unscaled = drawing.rescaled(self.tables.draws, before, 1 / spread)
        raw, known = (
            derivation.without_rounding(before, unscaled),
            derivation.calibrations(self.tables),
        )
        nulls, no_effect = zip(
            *derivation.nulls(before, self._nulls, self.about.no_effect), strict=True
        )
        return Bootstrap(
            tuple(derivation.functions),
            estimate,
            drawing.rescaled(raw, estimate, spread),
            replace(self.about, nulls=nulls, no_effect=no_effect),
            source=self.source and DerivedSource(self.source, derivation, known),
            calibrations=known,
        )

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
        source, longer = self.live("extend"), self
        if n_resamples is not None:
            return self._with(drawing.more(source, self.tables.draws, n_resamples))
        while count := drawing.shortfall(longer.tables, precision):
            longer = longer._with(drawing.more(source, longer.tables.draws, count))
        return longer

    def _with(self, draws: Array) -> "Bootstrap":
        longer = Bootstrap(
            self.terms,
            self.tables.estimate,
            draws,
            self.about,
            source=self.source,
            calibrations=self.tables.known,
            model_errors=self.model_errors,
        )
        longer.likelihoods = self.likelihoods
        return longer

    def effect(self, variable: str | None = None, *, scale: str = "difference") -> "Bootstrap":
        """A model's average effect of a variable, or of each, on the expected response.

        A factor or a 0/1 variable gets contrasts, and any other number a slope. With
        `scale="ratio"` they are ratios of averages, a number's comparing x + 1 with x.
        """
        with uninterrupted():
            from bootjack.api.effects.entry import effect

        return effect(self, variable, scale=scale)

    def ratios(self) -> "Bootstrap":
        """A model's odds ratios or rate ratios: the exponentials of its coefficients."""
        with uninterrupted():
            from bootjack.api.effects.entry import ratios

        return ratios(self)

    def predict(
        self, data: Any, *, average: bool = False, offset: Any = None, exposure: Any = None
    ) -> "Bootstrap":
        """A model's expected response or shares at each row of new data, or their average."""
        with uninterrupted():
            from bootjack.api.effects.entry import predictions

        return predictions(self, data, average=average, offset=offset, exposure=exposure)

    def willingness_to_pay(self, price: str) -> "Bootstrap":
        """In a choice model, the change in price that offsets one unit of each other term."""
        with uninterrupted():
            from bootjack.api.effects.entry import willingness_to_pay

        return willingness_to_pay(self, price)

    def shares(self, by: str, change: Mapping[str, Any] | None = None) -> "Bootstrap":
        """In a choice model, each alternative's share, and what changed attributes do to it.

        Args:
            by: The column that names the alternatives.
            change: New values for some columns, each a value or a function of the data.
        """
        with uninterrupted():
            from bootjack.api.effects.entry import shares

        return shares(self, by, change)

    def plot(
        self, term: str | None = None, *, level: float = 0.95, method: str = "auto", ax: Any = None
    ) -> Any:
        """Draw a term's replicates or, given no term of several, every interval. Gives the axes."""
        with uninterrupted():
            from bootjack.api.pictures import plot

        return plot(self, term, level=level, method=method, ax=ax)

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
            from bootjack.api.reporting import report

        return report(self, path, level=level, method=method, implied_prior=implied_prior)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the run for `bj.load`. The file holds nothing about any one unit."""
        with uninterrupted():
            from bootjack.api.saving.entry import save

        save(self, path)

    def to_xarray(self) -> Any:
        """The replicates as an `xarray.Dataset` by (chain, draw, term), which ArviZ reads."""
        with uninterrupted():
            from bootjack.api.export import replicates_to_xarray

        return replicates_to_xarray(self)

    def __repr__(self) -> str:
        with uninterrupted():
            from bootjack.api.views import bootstrap_view
            from bootjack.display.text import as_text

        return as_text(bootstrap_view(self))

    def _repr_html_(self) -> str:
        with uninterrupted():
            from bootjack.api.views import bootstrap_view
            from bootjack.display.html import as_html

        return as_html(bootstrap_view(self))
