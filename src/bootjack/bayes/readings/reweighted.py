"""The scheme, and the statistic, that turn a bootstrap into a chosen posterior."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from bootjack.arrays import Array, Seed
from bootjack.bayes.densities.density import central_grid, plain_bins
from bootjack.bayes.densities.screening import FEWEST, screen
from bootjack.bayes.numerics.functions import like_input, require
from bootjack.bayes.numerics.quadrature import Normalised
from bootjack.bayes.numerics.weights import heavy_tailed, pareto_k, summarise
from bootjack.bayes.priors import describe
from bootjack.bayes.readings.directions import normalised_weights, quantile_map
from bootjack.bayes.readings.implied import by_term
from bootjack.bayes.readings.remarks import FEW_MISSED, FEWEST_EFFECTIVE, Remarks
from bootjack.display import bayes_plots, bayes_text
from bootjack.display.axes import axes_or_new
from bootjack.display.bayes_text import Page
from bootjack.display.shown import Shown
from bootjack.errors import BootjackError, unknown
from bootjack.inference.intervals import require_level
from bootjack.run.export import posterior_to_xarray

if TYPE_CHECKING:
    from matplotlib.axes import Axes


POINTS = 10_000  # the fewest quantiles that stand for an integrated posterior


@dataclass(frozen=True)
class Direct:
    """A posterior by direct integration, and what keeps weights from reaching it."""

    law: Normalised
    missed: float  # its mass where no replicates fall
    coarse: str  # why the replicates' values are too few to stand for it, if they are


def _unweighted(draws: Array, level: float = 0.95) -> dict[str, float]:
    finite = np.isfinite(draws)
    return summarise(draws, finite / finite.sum(), level)


class Posterior(Shown):
    """Replicates, weighted so that they follow the posterior under a chosen prior.

    Attributes:
        replicates: The draws, by term.
        weights: One for each replicate; they sum to 1.
        ess: The effective sample size, (Σw)²/Σw². Under 400 is too few.
        pareto_k: How heavy the tail of the weights is. Over 0.7 is unreliable. It is NaN if
            they are tied or all but equal.
        integrated: Whether the weights fall short, so that summaries, probabilities, plots and
            exports come from direct integration instead.
        notes: What a reader should know about this answer.

    Examples:
        >>> boot = bj.bootstrap(np.arange(100.0), "mean", rng=1)
        >>> round(bj.posterior(boot, prior=bj.dist.normal(45, 3)).probability(lambda t: t > 50), 1)
        0.1
    """

    def __init__(
        self,
        replicates: pd.DataFrame,
        log_weights: Array,
        facts: dict[str, str],
        remarks: Remarks,
        under: Callable[[Any], "Posterior"],
        original: pd.DataFrame | None = None,
        *,
        direct: Direct | None = None,
    ) -> None:
        self.replicates, self._facts, self._under = replicates, facts, under
        self._original = replicates if original is None else original
        if direct is not None and not np.isfinite(log_weights).any():
            self.weights, self.ess, self.pareto_k = np.zeros(len(replicates)), 0.0, np.nan
        else:
            self.weights = normalised_weights(log_weights)
            self.ess, self.pareto_k = float(1 / (self.weights**2).sum()), pareto_k(self.weights)
        self.weights.flags.writeable = False
        self._draws, self._mass, self.integrated = replicates, self.weights, False
        if direct is None:
            self._require_enough()
            remarks.on_weights(self.weights, self.ess, self.pareto_k)
        elif direct.coarse or not self._serves(direct):
            remarks.on_reach(direct.missed, self.ess, direct.coarse)
            count = max(len(replicates), POINTS)
            ranks = np.random.default_rng(0).permutation(count)
            quantiles = direct.law.quantile((ranks + 0.5) / count)
            self._draws = pd.DataFrame(quantiles, columns=replicates.columns)
            self._mass, self.integrated = np.full(count, 1 / count), True
        self.notes = tuple(remarks.notes)

    def _serves(self, direct: Direct) -> bool:
        """Whether the weighted replicates stand for the posterior well enough."""
        enough = direct.missed <= FEW_MISSED and self.ess >= FEWEST_EFFECTIVE
        return enough and not heavy_tailed(self.weights, self.pareto_k)

    def _require_enough(self) -> None:
        if self.ess < min(FEWEST, len(self.weights) / 2):
            raise BootjackError(
                f"There is no joint posterior: the weighted replicates are worth only "
                f"{self.ess:,.0f} equal ones, under the {FEWEST} that a summary needs. Name one "
                "term, whose posterior can be integrated directly, or widen the prior."
            )

    def summary(self, level: float = 0.95) -> pd.DataFrame:
        """One row for each term.

        `estimate` and `std_error` are the posterior mean and SD, `conf_low` and `conf_high` the
        equal-tailed credible interval, and `hdi_low` and `hdi_high` the shortest one, which has
        the highest density if there is one mode. `median`, `ess` and `pareto_k` follow.
        """
        require_level(level)
        checks = {"ess": self.ess, "pareto_k": self.pareto_k}
        return by_term(
            {
                str(term): summarise(draws.to_numpy(), self._mass, level) | checks
                for term, draws in self._draws.items()
            }
        )

    def probability(self, statement: Callable[[Any], ArrayLike]) -> float:
        """The posterior probability of a statement, such as `lambda theta: theta > 0`.

        The statement is given all the draws at once: an array, or a frame if there are several
        terms.
        """
        require(callable(statement), "A statement", "a function like lambda t: t > 0", statement)
        draws = self._draws.copy()
        holds = np.asarray(statement(draws if draws.shape[1] > 1 else draws.iloc[:, 0].to_numpy()))
        if holds.dtype != bool or holds.shape != self._mass.shape:
            raise BootjackError(
                "A statement must give True or False for each replicate, as lambda t: t > 0 does."
            )
        return float(min(self._mass @ holds, 1.0))

    def across(
        self, priors: Mapping[str, Any] | Sequence[Any], *, level: float = 0.95
    ) -> pd.DataFrame:
        """How the answer moves with the prior: `summary()` under each, from the same replicates.

        Args:
            priors: A list of priors, or a dict of them by label.
            level: The probability of the intervals.
        """
        require(
            isinstance(priors, Mapping | list | tuple) and len(priors),
            "priors",
            "a list or dict with at least one prior",
            priors,
        )
        labels = list(priors) if isinstance(priors, Mapping) else [*map(describe, priors)]
        chosen = priors.values() if isinstance(priors, Mapping) else priors
        tables = [self._under(prior).summary(level=level) for prior in chosen]
        table = pd.concat(tables, keys=labels, names=["prior"])
        return table if self.replicates.shape[1] > 1 else table.droplevel("term")

    def plot(self, ax: "Axes | None" = None, *, term: str | None = None) -> "Axes":
        """Draw the replicates before and after weighting; by default, those of the first term."""
        term = self.replicates.columns[0] if term is None else term
        if term not in self.replicates:
            raise unknown("term", term, self.replicates)
        before, after = self._original[term].to_numpy(), self._draws[term].to_numpy()
        edges = plain_bins(screen(after))[0]
        if self.integrated:  # the two may lie far apart
            ends = np.append(edges, np.quantile(before[np.isfinite(before)], [0.001, 0.999]))
            edges = np.linspace(ends.min(), ends.max(), 81)
        ax = axes_or_new(ax, bayes_plots.SIZE)
        return bayes_plots.reweighted(ax, before, after, self._mass, edges, term)

    def to_xarray(self, *, rng: Seed = 0) -> Any:
        """Equally weighted draws as an `xarray.Dataset` by (chain, draw, term), for ArviZ."""
        checks = {"ess": self.ess, "pareto_k": self.pareto_k}
        return posterior_to_xarray(self._draws, self._mass, {} if self.integrated else checks, rng)

    def view(self, level: float = 0.95) -> Page:
        """What is printed, in parts, with intervals of this probability."""
        rows: dict[Any, Any] = self.summary(level).to_dict("index")
        subject = "the coefficients"
        if len(rows) == 1:
            ((subject, row),) = rows.items()
            before = _unweighted(self._original[subject].to_numpy(), level)
            rows = {"bootstrap": before, "posterior": row}
        tail = "" if np.isnan(self.pareto_k) else f"; Pareto k = {self.pareto_k:.2f}"
        worth = f", worth {self.ess:,.0f} equal ones{tail}" if "Weights" in self._facts else ""
        return Page(
            f"Posterior for {subject}",
            [
                "This is what is known once the prior is combined with the likelihood. If both "
                f"are right, there is a {100 * level:.10g}% probability that the true value lies "
                "between the posterior's two limits."
            ],
            bayes_text.estimates_table(rows, level),
            self._facts | {"Replicates": f"{len(self.weights):,}{worth}"},
            self.notes,
        )


class ImpliedStatistic(Shown):
    """The increasing map g for which the bootstrap of g(statistic) is a chosen posterior.

    Call it on a number or an array. It is NaN beyond the replicates, and depends on the data.

    Attributes:
        term: The quantity.
        replicates: The replicates of the new statistic, in their original order.
        notes: What a reader should know about this answer.

    Examples:
        >>> boot = bj.bootstrap(np.arange(100.0), "mean", rng=1)
        >>> round(bj.implied_statistic(boot, prior=bj.dist.normal(45, 3)).replicates.mean())
        47
    """

    def __init__(
        self,
        term: str,
        draws: Array,
        posterior: Normalised,
        facts: dict[str, str],
        remarks: Remarks,
        rng: Seed,
    ) -> None:
        # A map can move replicates into the parameter's range, so none is set aside for that.
        self.term, self._draws, self._sample = term, draws, screen(draws)
        self._heights, self.replicates = quantile_map(
            draws, self._sample, posterior, np.random.default_rng(rng)
        )
        self._facts = facts
        remarks.on_sample(self._sample)
        if self._sample.tied:
            remarks.add(
                f"The replicates take only {len(self._heights):,} distinct values, so no fixed map "
                "reaches the posterior. In .replicates the ties are broken at random; a call "
                "gives the middle of each value's range."
            )
        self.notes = tuple(remarks.notes)

    def __call__(self, statistic: ArrayLike) -> Any:
        def mapped(values: Array) -> Array:
            seen = (values >= self._sample.finite[0]) & (values <= self._sample.finite[-1])
            return np.where(seen, np.interp(values, self._sample.atoms, self._heights), np.nan)

        return like_input(mapped, statistic)

    @property
    def curve(self) -> pd.DataFrame:
        """The map over the central 99% of the replicates: `statistic` and `implied`."""
        grid = central_grid(self._sample, -np.inf, np.inf)
        return pd.DataFrame({"statistic": grid, "implied": self(grid)})

    def summary(self, level: float = 0.95) -> pd.DataFrame:
        """The new statistic's replicates, summarised as a `Posterior` is."""
        require_level(level)
        return by_term({self.term: _unweighted(self.replicates, level)})

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the map."""
        before, after = self.curve.to_numpy().T
        ax = axes_or_new(ax, bayes_plots.SIZE)
        return bayes_plots.statistic_map(ax, before, after, self.term)

    def view(self) -> Page:
        rows = {"statistic": self._draws, "implied statistic": self.replicates}
        return Page(
            f"Implied statistic for {self.term}",
            [
                "Passing the statistic through this increasing map makes its bootstrap "
                "distribution the posterior. The map belongs to this data set."
            ],
            bayes_text.estimates_table({name: _unweighted(draws) for name, draws in rows.items()}),
            self._facts,
            self.notes,
        )
