"""The most sceptical prior that a result survives (Matthews 2001; Held 2019)."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from bootjack.bayes.defaults import BOOTSTRAP
from bootjack.bayes.densities.screening import no_solution
from bootjack.bayes.forms import Likelihood, Supplied
from bootjack.bayes.numerics.support import POSITIVE
from bootjack.bayes.priors import as_prior
from bootjack.bayes.readings.spread import LEVEL, OWN_NAME, ConfidenceLaw
from bootjack.bayes.readings.target import Target, aim
from bootjack.display.axes import BLUE, GREY, RED, axes_or_new, name_axis, plain_legend
from bootjack.display.bayes_text import Page
from bootjack.display.shown import Shown
from bootjack.display.text import interval, interval_name, number
from bootjack.errors import BootjackError
from bootjack.inference.intervals import require_level
from bootjack.inference.row import Row
from bootjack.interrupt import uninterrupted
from bootjack.run.replicates import Replicates

_WIDEST, _TIGHTEST = 300.0, 1e-4  # prior SDs, in standard errors: as good as flat, and as a point


@dataclass(frozen=True, eq=False, repr=False)
class ScepticalPrior(Shown):
    """The tightest normal prior at the null under which the credible interval leaves the null out.

    Attributes:
        term: The quantity.
        null: The prior's centre.
        sd: Its standard deviation, or for a ratio that of the logarithm; infinite if the result
            survives no such prior.

    Examples:
        >>> boot = bj.bootstrap(np.arange(100.0) - 40, "mean", rng=1)
        >>> round(bj.sceptical_prior(boot).sd)
        2
    """

    term: str
    null: float
    sd: float
    _in_logs: bool
    _level: float
    _row: Row
    _found: Target

    @property
    def prior(self) -> Any:
        """The prior, for `bj.posterior`; None if the result survives none."""
        return _prior(self.null, self.sd, self._in_logs) if math.isfinite(self.sd) else None

    def summary(self) -> pd.DataFrame:
        """One row: the estimate, and the prior with the central range that holds `level` of it.

        `weight` is the prior's precision over the data's: the size of a study that found exactly
        no effect, as a multiple of this one, which the result would survive being pooled with.
        """
        row, tails = self._row, [(1 - self._level) / 2, (1 + self._level) / 2]
        flat = 0.0 if self._in_logs else -math.inf, math.inf
        low, high = flat if self.prior is None else self.prior.ppf(tails)
        columns = {"estimate": row.estimate, "null": self.null, "prior_sd": self.sd}
        columns |= {"prior_low": low, "prior_high": high}
        columns["weight"] = (_error(row, self.null, self._level, self._in_logs) / self.sd) ** 2
        return pd.DataFrame(columns, pd.Index([self.term], name="term"))

    def view(self) -> Page:
        """What is printed, in parts."""
        row, own, share = self._row, self.summary().iloc[0], f"{100 * self._level:.10g}%"
        scale = _error(row, self.null, self._level, self._in_logs) * (
            row.estimate if self._in_logs else 1
        )
        null, side = f"{self.null:g}", "above" if row.estimate > self.null else "below"
        table = [["", "centre", interval_name(self._level)]]
        table += [
            ["data", number(row.estimate, scale), interval(row.conf_low, row.conf_high, scale)]
        ]
        facts = {key: text for key, text in self._found.facts.items() if key != "Prior"}
        if self.prior is None:
            words = [
                f"The result survives no sceptical prior. Even with an open mind, its {share} "
                f"credible interval reaches {null}."
            ]
        else:
            low, high = (number(own[end], scale) for end in ("prior_low", "prior_high"))
            weight = own["weight"]
            table += [["sceptic", null, f"({low}, {high})"]]
            words = [
                f"Take a sceptic whose best guess for {self.term} is {null}, and who is {share} "
                f"sure that it lies between {low} and {high}. These data just convince them: their "
                f"{share} credible interval lies {side} {null}. Anyone with a narrower range is "
                "not convinced.",
                f"That doubt weighs as much as a study {weight:,.{2 * int(weight < 10)}f} times "
                f"the size of this one that found exactly {null}.",
            ]
            law = "normal in the logarithm" if self._in_logs else "normal"
            facts = {"Prior": f"{law}, centred at {null}, with SD {self.sd:.3g}", **facts}
        return Page(
            f"Sceptical prior for {self.term}", words, table, facts, self._found.likelihood.notes
        )

    def plot(self, ax: Any = None) -> Any:
        """Draw the prior, the likelihood and the posterior, with equal peaks. Gives the axes."""
        ax, found, prior = axes_or_new(ax, (6.4, 3.6)), self._found, self.prior
        row, ends = self._row, [*found.posterior.quantile(np.array([1e-3, 1 - 1e-3])), self.null]
        ends += [row.estimate + 1.7 * (end - row.estimate) for end in (row.conf_low, row.conf_high)]
        ends += [] if prior is None else [*prior.ppf([1e-3, 1 - 1e-3])]
        x = np.linspace(max(min(ends), 1e-9) if self._in_logs else min(ends), max(ends), 400)
        curves = [("data (likelihood)", found.likelihood.log(x), BLUE, "-")]
        if prior is not None:
            curves += [("sceptic before", prior.logpdf(x), RED, "--")]
            curves += [("sceptic after", curves[0][1] + curves[1][1], RED, "-")]
        for name, logs, colour, line in curves:
            ax.plot(x, np.exp(logs - np.nanmax(logs)), line, color=colour, label=name)
        ax.axvline(self.null, color=GREY, linewidth=0.8)
        ax.set(yticks=[], ylim=(0, 1.4))
        ax.spines["left"].set_visible(False)
        plain_legend(ax)
        return name_axis(ax, self.term)


def tightest(
    boot: Replicates, j: int, null: float | None, level: float, log_likelihood: Any
) -> ScepticalPrior:
    require_level(level)
    term, row, centre = boot.names[j], boot.rows(level)[j], boot.nulls_given(null)[j]
    if not math.isfinite(centre):
        raise BootjackError(
            f"{term!r} has no value under no effect. Name a contrast, or give ⟦null=⟧."
        )
    in_logs = boot.nulls[j] == 1 and min(centre, row.conf_low) > 0
    if not 0 < (error := _error(row, centre, level, in_logs)) < math.inf or not math.isfinite(
        row.estimate
    ):
        raise no_solution(
            f"the bootstrap cannot show how uncertain {term!r} is: its interval is "
            f"({row.conf_low:g}, {row.conf_high:g}). Use fewer terms or more data."
        )

    @cache
    def under(log_sd: float) -> Target:
        prior = as_prior(_prior(centre, error * math.exp(log_sd), in_logs))
        found = aim(boot, j, prior, log_likelihood, None)
        if not (in_logs and found.choice.whose == BOOTSTRAP):
            return found
        return replace(aim(boot, j, prior, _own_in_logs(boot, j), None), facts=found.facts)

    def doubt(log_sd: float) -> float:
        """The posterior's share beyond the null, less the share that the interval leaves out."""
        below = float(under(log_sd).posterior.cdf(np.array([centre]))[0])
        return (below if row.estimate > centre else 1 - below) - (1 - level) / 2

    log_sd = _last_to_pass(doubt)
    found = under(min(log_sd, math.log(_WIDEST)))
    return ScepticalPrior(term, centre, error * math.exp(log_sd), in_logs, level, row, found)


def _last_to_pass(doubt: Callable[[float], float]) -> float:
    """The root that tightening the prior meets first; a heavy-tailed likelihood may have others."""
    steps = np.linspace(math.log(_WIDEST), math.log(_TIGHTEST), 12).tolist()
    failed = next((k for k, step in enumerate(steps) if doubt(step) > 0), None)
    if failed is None:
        return steps[-1]
    with uninterrupted():
        from scipy.optimize import brentq

    return brentq(doubt, steps[failed], steps[failed - 1], xtol=1e-5) if failed else math.inf


def _own_in_logs(boot: Replicates, j: int) -> Likelihood:
    """The bootstrap's likelihood of a logarithm, so that a ratio and its inverse fare alike."""
    row, df = boot.rows(LEVEL)[j], boot.calibrations("auto")[j].df
    low, centre, high = np.log([row.conf_low, row.estimate, row.conf_high])
    law = ConfidenceLaw.through(low, centre, high, df)
    return Supplied(OWN_NAME, support=POSITIVE, function=lambda ratio: law.log(np.log(ratio)))


def _prior(null: float, sd: float, in_logs: bool) -> Any:
    with uninterrupted():  # these take a third of a second, which the other readings are spared
        from scipy import stats

        from bootjack.probability import dist

    return stats.lognorm(sd, scale=null) if in_logs else dist.normal(null, sd)


def _error(row: Row, null: float, level: float, in_logs: bool) -> float:
    """The standard error that the interval amounts to, on the side of the null."""
    limit = row.conf_low if row.estimate > null else row.conf_high
    margin = math.log(limit / row.estimate) if in_logs else limit - row.estimate
    return abs(margin) / special.ndtri((1 + level) / 2)
