"""The wild cluster test of a linear model's coefficient."""

import math
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from bootjack.arrays import Array, Seed
from bootjack.data.units import Units
from bootjack.display.shown import Shown
from bootjack.display.text import View, accuracy, interval, interval_name, number, p_value
from bootjack.engine import blas
from bootjack.errors import BootjackError, Message, unknown
from bootjack.inference.intervals import require_level, require_null, sides_of
from bootjack.inference.wild import NullLaw, Scores, patterns
from bootjack.models.fitting import Fitting
from bootjack.models.floors import Floors
from bootjack.models.wald import floor_p_value
from bootjack.schemes import responses
from bootjack.schemes.base import describe, require_whole
from bootjack.schemes.streams import choose_seed, generator

_MOST_RESAMPLES = 10**7
_COLUMNS = ("estimate", "std_error", "conf_low", "conf_high", "statistic", "p_value", "mc_error")


@dataclass(frozen=True, repr=False)
class WildTest(Shown):
    """The result of `Fit.wild_test`.

    Attributes:
        term: The coefficient.
        null: Its value under the null hypothesis.
        estimate: Its estimate.
        level: The confidence level of the limits.
        alternative: "two-sided", "less" or "greater".
        scheme: The multipliers and the units, in words.
        std_error: The CR1 standard error, or without clusters the HC1.
        statistic: The estimate's distance from the null, in standard errors.
        p_value: The chance of a statistic at least as extreme, with the null imposed.
        conf_low: The lowest null that the test does not reject.
        conf_high: The highest.
        mc_error: The Monte Carlo error of the p-value; 0 if the patterns are enumerated.
        n_resamples: The number of patterns of multipliers.
        enumerated: Whether they are all the patterns that there are.
        seed: The `rng` that repeats the test, if it drew anything.
        notes: What a reader should know.

    Examples:
        >>> fit = bj.linear("y ~ x", {"y": [1, 3, 2, 5, 4, 7], "x": [1, 2, 3, 4, 5, 6]})
        >>> fit.wild_test("x").n_resamples
        64
    """

    term: str
    null: float
    estimate: float
    level: float
    alternative: str
    scheme: str
    std_error: float = math.nan
    statistic: float = math.nan
    p_value: float = math.nan
    conf_low: float = math.nan
    conf_high: float = math.nan
    mc_error: float = math.nan
    n_resamples: int = 0
    enumerated: bool = False
    seed: int | None = None
    notes: tuple[str, ...] = ()

    def summary(self) -> pd.DataFrame:
        """The test as one row, indexed by the term."""
        row = {name: getattr(self, name) for name in _COLUMNS}
        return pd.DataFrame(row, pd.Index([self.term], name="term"))

    def view(self) -> View:
        """The test as a reader sees it."""
        relation = {"two-sided": "!=", "less": "<", "greater": ">"}[self.alternative]
        title = f"Wild bootstrap test of {self.term} = {self.null:g}, with the null imposed"
        lines = [f"Alternative: {self.term} {relation} {self.null:g}", self.scheme]
        if self.enumerated:
            lines[1] += f"; all {self.n_resamples:,} patterns"
        elif self.n_resamples:
            lines[1] += f"; {self.n_resamples:,} replicates; seed {self.seed}"
        header = ["term", "estimate", "std error", interval_name(self.level), "t", "p-value"]
        error, limits = self.std_error, (self.conf_low, self.conf_high)
        scale = accuracy(error, *limits)
        cells = [number(self.estimate, scale), number(error, error), interval(*limits, scale)]
        row = [self.term, *cells, number(self.statistic, 1), p_value(self.p_value)]
        return View(title, lines, header, [row], self.notes)


def wild_test(
    fitting: Fitting,
    term: str,
    null: float,
    level: float,
    alternative: str,
    multipliers: str,
    n_resamples: int,
    rng: Seed,
) -> WildTest:
    """The test and its inversion, as `Fit.wild_test` describes them."""
    fitting, j = _checked(fitting, term)
    require_null(null)
    require_level(level)
    sides, seed, units = sides_of(alternative), choose_seed(rng), fitting.units
    n_resamples = require_whole("n_resamples", n_resamples, 1, _MOST_RESAMPLES)
    responses.multiplier_law(multipliers)
    estimate = float(fitting.model.coef[j])
    scheme = f"{multipliers.title()} multipliers on {describe(units)}"
    test = WildTest(term, float(null), estimate, level, alternative, scheme, notes=fitting.notes)
    with blas.one_thread():
        scores = _scores(fitting, j)
        if obstacle := _obstacle(fitting, j, scores):
            return replace(test, notes=(*test.notes, obstacle))
        law = _null_law(scores, units, multipliers, n_resamples, seed)
        p = law.p_value((estimate - null) / scores.std_error, sides)
        low, high = (
            law.limit(1 - level, sides, side) if side in sides else side * math.inf
            for side in (-1, 1)
        )
        remarks = _remarks(law, p, level, sides, multipliers)
        mc_error = 0.0 if law.enumerated else math.sqrt(p * (1 - p) / law.size)
        low, high = estimate + low * scores.std_error, estimate + high * scores.std_error
        vcov = "hc1" if units.cluster is None else "cluster"
        std_error = math.sqrt(fitting.solution.covariance(units, vcov)[j, j])
        # Multiplying residuals cannot show the events that a group might have had and did not.
        floor = Floors(fitting.model, units, model_based=True).of_coefficients()[j]
    if floor is not None:
        tail, counted = (1 - level) / len(sides), floor_p_value(floor, null, sides)
        low, high = min(low, floor.limit(tail, -1)), max(high, floor.limit(tail, 1))
        p, mc_error = (counted, 0.0) if counted > p else (p, mc_error)
        remarks.append(
            f"Few events carry {term!r}, so the p-value and each limit are the more cautious of "
            "the wild test's and those from the counts of events."
        )
    return replace(
        test,
        std_error=std_error,
        statistic=(estimate - null) / std_error,
        p_value=p,
        conf_low=low,
        conf_high=high,
        mc_error=mc_error,
        n_resamples=law.size,
        enumerated=law.enumerated,
        seed=None if law.enumerated else seed,
        notes=(*test.notes, *remarks),
    )


def _checked(fitting: Fitting, term: str) -> tuple[Fitting, int]:
    """The fit with a multiplier's worth of data in each unit, and the term's position."""
    if not fitting.spec.least_squares:
        raise BootjackError(
            "The wild test multiplies residuals, which suits only linear models. Use "
            "fit.bootstrap().p_value(), which resamples whole clusters."
        )
    if term not in fitting.terms:
        raise unknown("term", term, fitting.terms)
    j = fitting.terms.index(term)
    if math.isnan(fitting.model.coef[j]):
        raise BootjackError(
            f"The data cannot tell {term!r} from the rest of the model, so it cannot be tested. "
            "Remove or merge the collinear terms."
        )
    return fitting if fitting.units.copies is None else fitting.written_out(), j


def _scores(fitting: Fitting, j: int) -> Scores:
    model, problem = fitting.model, fitting.model.problem
    root = np.sqrt(problem.weights)
    basis, residuals = problem.z[:, 0] * root[:, None], (problem.y - model.eta[:, 0]) * root
    return Scores.of(basis, basis @ model.functionals[j], residuals, fitting.units.totals)


def _obstacle(fitting: Fitting, j: int, scores: Scores) -> str | None:
    """Why the data allow no test, if they do not."""
    term, problem = fitting.terms[j], fitting.model.problem
    if (unit := fitting.resting(fitting.units)[j]) is not None:
        return (
            f"No test or limits: {term!r} rests on one unit ({unit!r}), and is undefined "
            "without it."
        )
    size = np.linalg.norm(fitting.model.functionals[j]) * np.abs(problem.y).max()
    if scores.std_error <= 1e-14 * size:
        return f"No test or limits: the standard error of {term!r} is 0, as in a perfect fit."
    return None


def _null_law(scores: Scores, units: Units, name: str, n_resamples: int, seed: int) -> NullLaw:
    n, (values, chances) = units.count, responses.multiplier_law(name)
    batch = max(2**15 // n, min(2**22 // n, 32), 1)  # in cache, if the products stay efficient
    if n < 64 and values.size**n <= n_resamples:
        each: list[Array] = [part.prod(axis=1) for part in patterns(chances, n, batch)]
        return NullLaw(scores, patterns(values, n, batch), np.concatenate(each))
    rng = generator(seed)
    shapes = ((min(batch, n_resamples - start), n) for start in range(0, n_resamples, batch))
    return NullLaw(scores, (responses.multipliers(name, rng, shape) for shape in shapes), None)


def _remarks(law: NullLaw, p: float, level: float, sides: tuple[int, ...], name: str) -> list[str]:
    floor, found = law.floor(sides), []
    if law.enumerated or floor > 2 / law.size:
        cause = "With so few units"
        remedy = "" if name == "webb" else Message(" ⟦multipliers='webb'⟧ has more patterns.")
    else:
        cause, remedy = (
            f"With {law.size:,} replicates",
            Message(" Raise ⟦n_resamples⟧ to see further."),
        )
    if p <= floor or floor > 1 - level:
        found.append(f"{cause}, the p-value can go no lower than {floor:.3g}." + remedy)
    if floor > 1 - level:
        found.append(f"No null is rejected, so the {100 * level:g}% interval is unbounded.")
    return found
