"""The implied prior and the implied likelihood."""

from collections.abc import Callable
from dataclasses import asdict
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from bootjack.arrays import Seed
from bootjack.bayes.densities.density import Density, plain_bins
from bootjack.bayes.densities.screening import MOST_LOST
from bootjack.bayes.forms import Likelihood
from bootjack.bayes.numerics.functions import LogDensity, like_input
from bootjack.bayes.numerics.quadrature import normalise
from bootjack.bayes.priors import Prior
from bootjack.bayes.readings.comparison import Departure, Sampling, compare
from bootjack.bayes.readings.directions import divide
from bootjack.bayes.readings.remarks import Remarks
from bootjack.bayes.readings.reruns import Rerun, median_difference
from bootjack.display import bayes_plots, bayes_text
from bootjack.display.axes import axes_or_new, new_row
from bootjack.display.bayes_text import Page
from bootjack.display.shown import Shown
from bootjack.errors import BootjackError, unknown
from bootjack.schemes.base import require_whole

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def by_term(rows: dict[str, dict[str, Any]]) -> pd.DataFrame:
    return pd.DataFrame(list(rows.values()), index=pd.Index(list(rows), name="term"))


class _Implied(Shown):
    """The density of the replicates, divided by one factor to give the other."""

    _solved: ClassVar[str]
    _known: ClassVar[str]
    _row: dict[str, Any]

    def __init__(self, term: str, density: Density, known: LogDensity, unit: str | None) -> None:
        self.term, self._density = term, density
        self._quotient = divide(density, known, self._known)
        self._columns = self._quotient.columns(f"log_{self._solved}")
        log_known = known(self._quotient.grid)
        self._columns[f"log_{self._known}"] = log_known - log_known.max()
        self._remarks = Remarks()
        self._remarks.on_quotient(self._quotient, self._known)
        if unit is not None:
            self._remarks.add(
                f"This term rests on one unit, {unit!r}, so the bootstrap cannot show its "
                "uncertainty, and the answer describes the replicates alone."
            )

    @property
    def notes(self) -> tuple[str, ...]:
        """What a reader should know about this answer."""
        return tuple(self._remarks.notes)

    @property
    def window(self) -> tuple[float, float]:
        """The range in which the replicates determine the answer."""
        return float(self._density.window[0]), float(self._density.window[1])

    @property
    def discrete(self) -> bool:
        """Whether the answer exists only at the few values that the replicates take."""
        return self._density.discrete

    @property
    def curve(self) -> pd.DataFrame:
        """The answer over the central 99% of the replicates, on the log scale.

        The columns are `theta`, `log_prior`, `log_likelihood` and `log_density`; and, for the
        implied one, its `mc_error` and 95% bands: `pointwise_low`, `pointwise_high`,
        `simultaneous_low` and `simultaneous_high`. The bands cover Monte Carlo error only.
        """
        return pd.DataFrame(self._columns)

    def summary(self) -> pd.DataFrame:
        """The numbers behind the printed reading, as one row."""
        return by_term({self.term: self._row})

    def plot(self, ax: "Axes | None" = None, *, kind: str | None = None) -> "Axes":
        """Draw the answer, and return the axes.

        Args:
            ax: Where to draw.
            kind: "replicates" (with their smooth), "scaled" (bootstrap, likelihood and prior on
                one scale) or "log" (the answer with its bands). With neither argument, a new
                figure has all three and the last is returned; `ax` alone gets "log".
        """
        kinds = ["replicates", "scaled", "log"]
        if kind is not None and kind not in kinds:
            raise unknown("kind of plot", kind, kinds)
        if kind is not None or ax is not None:
            kinds = [kind or "log"]
        panels = new_row(len(kinds)) if len(kinds) > 1 else [axes_or_new(ax, bayes_plots.SIZE)]
        for panel, each in zip(panels, kinds, strict=True):
            self._draw(panel, each)
        return panels[-1]

    def _draw(self, ax: "Axes", kind: str) -> "Axes":
        sample = self._density.sample
        if kind != "replicates":
            draw = bayes_plots.log_curve if kind == "log" else bayes_plots.one_scale
            return draw(ax, self.curve, self._solved, self.term, discrete=self.discrete)
        if self.discrete:
            return bayes_plots.atoms(ax, sample.atoms, sample.counts / sample.total, self.term)
        edges, counts = plain_bins(sample, self._density.chosen_edges)
        heights = counts / np.diff(edges) / sample.total
        return bayes_plots.replicates(ax, edges, heights, self.curve, self.term)

    def _replicates_fact(self) -> str:
        density = self._density
        total, dropped = density.sample.total, density.dropped
        tails = f", without the outermost {100 * dropped / total:.2g}%" if dropped else ""
        return f"{total:,}; {density.name}{tails}"


class ImpliedPrior(_Implied):
    """The prior under which the bootstrap distribution is the posterior.

    Print it for a reading in plain words.

    Attributes:
        term: The quantity.
        likelihood: The likelihood that was used.
        verdict: The departure from flat: "indistinguishable from flat", "negligible", "within
            sampling error", "moderate" or "strong"; or "none" if it cannot be judged.
        shape: "flat", "U-shaped", "peaked", "rising", "falling", "uneven" or "unknown".

    Examples:
        >>> boot = bj.bootstrap(np.arange(100.0), "mean", rng=1)
        >>> bj.implied_prior(boot).log_prior([50, 500]).round() + 0
        array([ 0., nan])
    """

    _solved, _known = "prior", "likelihood"

    def __init__(
        self,
        term: str,
        density: Density,
        likelihood: Likelihood,
        sampling: Sampling,
        rerunner: Callable[[Any], Rerun],
        rests_on: str | None,
    ) -> None:
        super().__init__(term, density, likelihood.log, rests_on)
        self.likelihood, self._rerunner = likelihood, rerunner
        self._remarks.notes.extend(likelihood.notes)
        comparison = self._compare(sampling) if rests_on is None else Departure()
        improper = not self._falls_off()
        self.verdict, self.shape = comparison.verdict, comparison.shape
        self._row = asdict(comparison) | {
            "possibly_improper": improper,
            "likelihood": likelihood.name,
        }
        if improper:
            self._remarks.add(
                "The prior is known only where the replicates fall. It does not fall off at both "
                "ends of that range, so it is possibly improper (it may have no finite total)."
            )

    def log_prior(self, theta: ArrayLike) -> Any:
        """The log prior, centred to average zero over `curve`; NaN where no replicates fall."""
        return like_input(self._quotient.log, theta)

    def data_dependence(
        self, *, runs: int = 30, rng: Seed = None, likelihood: Callable[[Any], Any] | None = None
    ) -> pd.Series:
        """How much this prior depends on the data, which a true prior would not.

        The whole analysis is repeated on `runs` data sets drawn by the scheme, and as often on
        the same data with new seeds.

        Args:
            runs: The number of data sets.
            rng: A seed or a NumPy generator.
            likelihood: If you supplied the log likelihood, a function that makes it from a data
                set, such as `bj.likelihoods.exponential`.

        Returns:
            `difference`, the median RMS change in the log prior with new data; `noise`, the same
            with new seeds alone; `compared`, the data sets whose replicates overlapped enough to
            count; and `depends_on_data`, whether the difference is over both 0.05 and twice
            the noise.
        """
        require_whole("runs", runs, 1, 10_000)
        generator, rerun = np.random.default_rng(rng), self._rerunner(likelihood)

        def change(new_data: bool) -> tuple[float, int]:
            others = (rerun(generator, new_data) for _ in range(runs))
            return median_difference(self._quotient, filter(None, others))

        (difference, compared), (noise, _) = change(True), change(False)
        if not compared:
            raise BootjackError(
                "No new data set gave a prior that overlaps this one. Raise runs=, or use a "
                "scheme whose replicates vary smoothly."
            )
        flagged = bool(difference > max(2 * noise, 0.05))
        result = {"difference": difference, "noise": noise, "compared": compared}
        return pd.Series(result | {"depends_on_data": flagged}, name=self.term, dtype=object)

    def _compare(self, sampling: Sampling) -> Departure:
        sample = self._density.sample
        if sample.not_finite > MOST_LOST * sample.total:
            self._remarks.add(
                "With over 1% of the replicates not finite, the rest are a biased picture: the "
                "curve describes only those, and its flatness is not judged."
            )
            return Departure()
        flat = normalise(self.likelihood.log, sample.support, sample.span)
        if flat is None:
            self._remarks.add(
                "The likelihood does not fall away on both sides, so a flat prior gives no "
                "posterior to compare the bootstrap with."
            )
            return Departure()
        return compare(sample, flat, self.likelihood.n, sampling)

    def _falls_off(self) -> bool:
        """Whether, beyond Monte Carlo error, both ends lie below the top."""
        ends = self._columns["simultaneous_high"][[0, -1]]
        return bool(ends.max() < self._columns["simultaneous_low"].max() - 0.05)

    def view(self) -> Page:
        return Page(
            f"Implied prior for {self.term}",
            bayes_text.prior_paragraphs(self._row),
            bayes_text.prior_table(self._row, self.window),
            bayes_text.prior_facts(self._row, self.likelihood.n)
            | {"Likelihood": self.likelihood.name, "Replicates": self._replicates_fact()},
            self.notes,
        )


class ImpliedLikelihood(_Implied):
    """The likelihood under which, with a given prior, the bootstrap distribution is the posterior.

    Attributes:
        term: The quantity.
        prior: The prior that was used.

    Examples:
        >>> boot = bj.bootstrap(np.arange(100.0), "mean", rng=1)
        >>> bj.implied_likelihood(boot, prior=bj.dist.normal(45, 3)).prior.name
        'norm(45.0, 3.0)'
    """

    _solved, _known = "likelihood", "prior"

    def __init__(self, term: str, density: Density, prior: Prior, rests_on: str | None) -> None:
        super().__init__(term, density, prior.log, rests_on)
        self.prior = prior
        sample, grid = density.sample, self._quotient.grid
        centre = sample.quantile([0.5])[0]
        sd = float(np.ptp(sample.span) / 3.92 if density.outlying else sample.values.std())
        # Precisions are the curvatures of parabolas fitted where the replicates are dense.
        root_mass = np.exp((self._columns["log_density"] - self._columns["log_density"].max()) / 2)
        design = np.vander((grid - centre) / sd, 3) * root_mass[:, None]
        logs = np.column_stack([self._columns["log_density"], self._columns["log_prior"]])
        total, supplied = -2 * np.linalg.lstsq(design, logs * root_mass[:, None])[0][0]
        top = int(np.argmax(self._columns["log_likelihood"]))
        peaked = 0 < top < len(grid) - 1 and total > supplied
        self._row = {
            "peak": grid[top] if peaked else np.nan,
            "likelihood_sd": sd / np.sqrt(total - supplied) if peaked else np.nan,
            "prior_share": supplied / total if total > 0 else np.nan,
            "bootstrap_centre": centre,
            "bootstrap_sd": sd,
            "prior": prior.name,
        }

    def log_likelihood(self, theta: ArrayLike) -> Any:
        """The log likelihood, centred to average zero over `curve`; NaN beyond the replicates."""
        return like_input(self._quotient.log, theta)

    def view(self) -> Page:
        row = self._row
        lines = {
            "bootstrap": (row["bootstrap_centre"], row["bootstrap_sd"]),
            "implied likelihood": (row["peak"], row["likelihood_sd"]),
        }
        table = [
            [label, *bayes_text.numbers(pair, row["bootstrap_sd"])]
            for label, pair in lines.items()
            if not np.isnan(pair[0])
        ]
        return Page(
            f"Implied likelihood for {self.term}",
            bayes_text.likelihood_paragraphs(row),
            [["", "centre", "SD"], *table],
            {"Prior": self.prior.name, "Replicates": self._replicates_fact()},
            self.notes,
        )
