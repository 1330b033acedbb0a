"""The wild cluster test of a linear model's coefficient."""

import math
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from bootjack.arrays import Array, Seed
from bootjack.data.units import Units
from bootjack.display.text import View, accuracy, as_text, interval, number, p_value
from bootjack.engine import blas
from bootjack.errors import BootjackError, unknown
from bootjack.inference.intervals import require_level, require_null, sides_of
from bootjack.inference.wild import NullLaw, Scores, patterns
from bootjack.interrupt import uninterrupted
from bootjack.models import influence
from bootjack.models.fitting import Fitting
from bootjack.reports.views import interval_name
from bootjack.schemes import responses
from bootjack.schemes.base import describe, require_whole
from bootjack.schemes.streams import choose_seed, generator

if TYPE_CHECKING:
    from bootjack.api.fit import Fit

_MOST_RESAMPLES = 10**7
_COLUMNS = ("estimate", "std_error", "conf_low", "conf_high", "statistic", "p_value", "mc_error")


@dataclass(frozen=True, repr=False)
class WildTest:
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

    def __repr__(self) -> str:
        return as_text(self.view())

    def _repr_html_(self) -> str:
        with uninterrupted():
            from bootjack.display.html import as_html

        return as_html(self.view())


def wild_test(
    fit: "Fit",
    term: str,
    *,
    null: float = 0.0,
    level: float = 0.95,
    alternative: str = "two-sided",
    multipliers: str = "rademacher",
    n_resamples: int = 9999,
    rng: Seed = None,
) -> WildTest:
    """Test one coefficient by the wild bootstrap with the null imposed, and invert the test.

    The multipliers act on the fit's clusters, or on its rows if it has none.

    Args:
        fit: A linear or linear probability model.
        term: The coefficient.
        null: Its value under the null hypothesis.
        level: The confidence level of the interval.
        alternative: "two-sided", "less" or "greater".
        multipliers: "rademacher", "mammen" or "webb".
        n_resamples: The number of draws. If there are no more patterns than this, each is used
            once and the test is not random.
        rng: A seed or a NumPy generator. By default a seed is drawn, and printed.
    """
    fitting, j = _checked(fit, term)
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
        std_error = _std_error(fitting, j)
        remarks = _remarks(law, p, level, sides, multipliers)
    return replace(
        test,
        std_error=std_error,
        statistic=(estimate - null) / std_error,
        p_value=p,
        conf_low=estimate + low * scores.std_error,
        conf_high=estimate + high * scores.std_error,
        mc_error=0.0 if law.enumerated else math.sqrt(p * (1 - p) / law.size),
        n_resamples=law.size,
        enumerated=law.enumerated,
        seed=None if law.enumerated else seed,
        notes=(*test.notes, *remarks),
    )


def _checked(fit: "Fit", term: str) -> tuple[Fitting, int]:
    """The fit with a multiplier's worth of data in each unit, and the term's position."""
    fitting = fit.fitting
    if not fitting.model.problem.quadratic:
        raise BootjackError(
            "The wild test multiplies residuals, which suits only linear models. Use "
            "fit.bootstrap().p_value(), which resamples whole clusters."
        )
    if term not in fit.terms:
        raise unknown("term", term, fit.terms)
    j = fit.terms.index(term)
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


def _std_error(fitting: Fitting, j: int) -> float:
    model, units = fitting.model, fitting.units
    middle = influence.covariance(model, units, "hc1" if units.cluster is None else "cluster")
    return float(influence.standard_errors(model.functionals[[j]], middle)[0])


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
        remedy = "" if name == "webb" else " multipliers='webb' has more patterns."
    else:
        cause, remedy = f"With {law.size:,} replicates", " Raise n_resamples to see further."
    if p <= floor or floor > 1 - level:
        found.append(f"{cause}, the p-value can go no lower than {floor:.3g}.{remedy}")
    if floor > 1 - level:
        found.append(f"No null is rejected, so the {100 * level:g}% interval is unbounded.")
    return found
