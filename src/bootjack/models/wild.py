"""The wild cluster test of a model's coefficients."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from bootjack.arrays import Array, Seed
from bootjack.display.shown import Shown
from bootjack.display.text import (
    View,
    accuracy,
    hypothesis,
    interval,
    interval_name,
    number,
    p_value,
)
from bootjack.engine import blas
from bootjack.errors import BootjackError, Message, listing, unknown
from bootjack.inference.boundary import Boundary
from bootjack.inference.intervals import require_level, require_null, sides_of
from bootjack.inference.wild import NullLaw, Scores, Sway, narrowest, patterns, statistics
from bootjack.models.fitting import Fitting
from bootjack.models.influence import rows_alone
from bootjack.models.wald import floor_p_value
from bootjack.run.provenance import Layout
from bootjack.run.selection import Patterns, matching
from bootjack.schemes import responses
from bootjack.schemes.base import describe, require_whole
from bootjack.schemes.streams import choose_seed, generator

_MOST_RESAMPLES = 10**7
_COLUMNS = ("estimate", "std_error", "conf_low", "conf_high", "statistic", "p_value", "mc_error")
_ROUNDING = 1e-20  # a variance that is this share of the rows' own is what rounding left of 0
_TOO_FEW = "No test: the clusters are too few for a covariance of so many terms or instruments."
_BONFERRONI = (
    "Few events carry some of the terms, so the p-value is the least of their own times their "
    "number."
)
_DISCORD = (
    "No limits: the test rejects even the estimate, so the instruments disagree about the effect. "
    "The p-value counts that too."
)
_UNBOUNDED = (
    "Nulls as far off as can be are not rejected, so the interval is unbounded: the instruments "
    "are weak, or the clusters few."
)


@dataclass(frozen=True, repr=False)
class WildTest(Shown):
    """The result of `Fit.wild_test`.

    Attributes:
        term: The coefficient, or several with commas between. A joint test has no estimate,
            standard error or limits.
        null: Its value under the null hypothesis; NaN if several differ.
        estimate: Its estimate.
        level: The confidence level of the limits.
        alternative: "two-sided", "less" or "greater".
        scheme: The multipliers and the units, in words.
        std_error: The CR1 standard error, or without clusters the HC1.
        statistic: The estimate's distance from the null, in standard errors; for several, Wald's
            statistic over their number.
        p_value: The chance of a statistic at least as extreme, with the null imposed.
        conf_low: The lowest null that the test does not reject.
        conf_high: The highest.
        mc_error: The Monte Carlo error of the p-value; 0 if the patterns are enumerated.
        n_resamples: The number of patterns of multipliers.
        enumerated: Whether they are all the patterns that there are.
        seed: The `rng` that repeats the test, if it drew anything.
        notes: What a reader should know.
        nulls: By term, its value under the null hypothesis.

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
    nulls: Mapping[str, float] = field(default_factory=dict)
    _layout: Layout | None = None

    def summary(self) -> pd.DataFrame:
        """The test as one row, indexed by the term."""
        row = {name: getattr(self, name) for name in _COLUMNS}
        return pd.DataFrame(row, pd.Index([self.term], name="term"))

    def view(self) -> View:
        """The test as a reader sees it."""
        relation = {"two-sided": "!=", "less": "<", "greater": ">"}[self.alternative]
        tested = hypothesis(list(self.nulls), list(self.nulls.values()))
        title = f"Wild bootstrap test of {tested}, with the null imposed"
        lines = [f"Alternative: {self.term} {relation} {self.null:g}", self.scheme]
        if self.enumerated:
            lines[1] += f"; all {self.n_resamples:,} patterns"
        elif self.n_resamples:
            lines[1] += f"; {self.n_resamples:,} replicates; seed {self.seed}"
        if len(self.nulls) > 1:
            row = [str(len(self.nulls)), number(self.statistic, 1), p_value(self.p_value)]
            return View(title, lines[1:], ["terms", "F", "p-value"], [row], self.notes)
        header = ["term", "estimate", "std error", interval_name(self.level), "t", "p-value"]
        error, limits = self.std_error, (self.conf_low, self.conf_high)
        scale = accuracy(error, *limits)
        cells = [number(self.estimate, scale), number(error, error), interval(*limits, scale)]
        row = [self.term, *cells, number(self.statistic, 1), p_value(self.p_value)]
        return View(title, lines, header, [row], self.notes)


def wild_test(
    fitting: Fitting,
    terms: Patterns,
    null: float | Mapping[str, float],
    level: float,
    alternative: str,
    multipliers: str,
    n_resamples: int,
    rng: Seed,
) -> WildTest:
    """The test and its inversion, as `Fit.wild_test` describes them."""
    tested = matching(fitting.terms, terms)
    names, estimate = [fitting.terms[j] for j in tested], fitting.solution.coef[tested]
    nulls = _nulls(names, null)
    require_level(level)
    sides, seed = sides_of(alternative), choose_seed(rng)
    n_resamples = require_whole("n_resamples", n_resamples, 1, _MOST_RESAMPLES)
    responses.multiplier_law(multipliers)
    if aliased := [name for name, each in zip(names, estimate, strict=True) if math.isnan(each)]:
        raise BootjackError(
            f"The data cannot tell {listing(aliased)} from the rest of the model, so it cannot be "
            "tested. Remove or merge the collinear terms."
        )
    layout = fitting.layout
    if fitting.units.copies is not None:  # each copy needs a multiplier of its own
        fitting = fitting.written_out()
    units, alone = fitting.units, len(tested) == 1
    with blas.one_thread():
        sway = fitting.solution.equations().sway(tested)
        if len(sides) == 1 and (sway.instrumented or not alone):
            raise BootjackError(
                "With instruments or several terms the wild test has no one side. Leave out "
                "⟦alternative=⟧."
            )
        test = WildTest(
            ", ".join(names),
            float(nulls[0]) if len(set(nulls)) == 1 else math.nan,
            float(estimate[0]) if alone else math.nan,
            level,
            alternative,
            f"{multipliers.title()} multipliers on {describe(narrowest(units))}",
            notes=(*fitting.notes, *filter(None, [sway.doubt])),
            nulls=dict(zip(names, nulls.tolist(), strict=True)),
            _layout=layout,
        )
        vcov = "hc1" if units.cluster is None else "cluster"
        covariance = fitting.covariance(vcov)[np.ix_(tested, tested)]
        if obstacle := _obstacle(fitting, tested, sway, covariance):
            return replace(test, notes=(*test.notes, obstacle))
        error, distance = math.sqrt(covariance[0, 0]), estimate - nulls
        if alone:
            residuals = np.stack([sway.residuals, sway.moved[:, 0] * error])
        else:
            residuals = (sway.residuals + sway.moved @ distance)[None]
        scores, t = Scores(sway, residuals, units), float(distance[0] / error)
        if math.isinf(observed := float(statistics(*scores.observed(), t)[0])):
            return replace(test, notes=(*test.notes, _TOO_FEW))
        law = _null_law(scores, multipliers, n_resamples, seed)
        p = law.p_value(t, sides)
        test = replace(
            test,
            statistic=observed**2 / sway.influence.shape[1],
            p_value=p,
            mc_error=0.0 if law.enumerated else math.sqrt(p * (1 - p) / law.size),
            n_resamples=law.size,
            enumerated=law.enumerated,
            seed=None if law.enumerated else seed,
        )
        if alone:
            test = _inverted(replace(test, std_error=error, statistic=t), law, sway, multipliers)
        floors = [] if sway.instrumented else _floors(fitting, tested)
    if not any(floors):
        return test
    if alone:
        return _floored(test, floors[0])
    options = level, alternative, multipliers, n_resamples, seed
    own = min(wild_test(fitting, term, null, *options).p_value for term, null in test.nulls.items())
    if (bound := min(own * len(names), 1.0)) <= p:
        return test
    return replace(test, p_value=bound, mc_error=math.nan, notes=(*test.notes, _BONFERRONI))


def _nulls(names: list[str], null: float | Mapping[str, float]) -> Array:
    given = dict(null) if isinstance(null, Mapping | pd.Series) else dict.fromkeys(names, null)
    for name, value in given.items():
        if name not in names:
            raise unknown("tested term", name, names)
        require_null(value)
    return np.array([given.get(name, 0.0) for name in names], float)


def _obstacle(fitting: Fitting, tested: list[int], sway: Sway, covariance: Array) -> str | None:
    """Why the data allow no test, if they do not."""
    resting, variances = fitting.resting(fitting.units), covariance.diagonal()
    unclustered = (
        np.linalg.pinv(sway.influence.T @ sway.moved) @ sway.influence.T
    ) * sway.residuals
    for j, variance, rough in zip(tested, variances, (unclustered**2).sum(axis=1), strict=True):
        term = fitting.terms[j]
        if math.isinf(fitting.solution.coef[j]):
            return f"No test or limits: {term!r} is infinite, so its scores are all 0."
        if resting[j] is not None:
            return (
                f"No test or limits: {term!r} rests on one unit ({resting[j]!r}), and is undefined "
                "without it."
            )
        if not variance > _ROUNDING * rough:
            return f"No test or limits: the standard error of {term!r} is 0, as in a perfect fit."
    return None


def _null_law(scores: Scores, name: str, n_resamples: int, seed: int) -> NullLaw:
    n, (values, chances) = scores.drawn.count, responses.multiplier_law(name)
    size = scores.size // 2
    batch = max(
        2**15 // size, min(2**22 // size, 32), 1
    )  # in cache, if the products stay efficient
    scores.expect(min(n_resamples, values.size ** min(n, 64)))
    if n < 64 and values.size**n <= n_resamples:
        each: list[Array] = [part.prod(axis=1) for part in patterns(chances, n, batch)]
        return NullLaw(scores, patterns(values, n, batch), np.concatenate(each))
    rng = generator(seed)
    shapes = ((min(batch, n_resamples - start), n) for start in range(0, n_resamples, batch))
    return NullLaw(scores, (responses.multipliers(name, rng, shape) for shape in shapes), None)


def _inverted(test: WildTest, law: NullLaw, sway: Sway, multipliers: str) -> WildTest:
    """The test of one term, with the limits of the nulls that it does not reject."""
    sides, alpha = sides_of(test.alternative), 1 - test.level
    if sway.influence.shape[1] > 1 and law.p_value(0.0, sides) <= alpha:
        return replace(test, notes=(*test.notes, _DISCORD))
    low, high = (
        test.estimate + law.limit(alpha, sides, side) * test.std_error
        if side in sides
        else side * math.inf
        for side in (-1, 1)
    )
    if sway.instrumented:
        remarks = [_UNBOUNDED] * math.isinf(high - low)
    else:
        remarks = _remarks(law, test.p_value, test.level, sides, multipliers)
    return replace(test, conf_low=low, conf_high=high, notes=(*test.notes, *remarks))


def _floors(fitting: Fitting, tested: list[int]) -> list[Boundary | None]:
    """Multiplying residuals cannot show the events that a group might have had and did not."""
    units = fitting.units if fitting.spec.least_squares else rows_alone(fitting.units)
    theory = fitting.solution.floors(units, model_based=True)
    floors = theory.of_coefficients() if theory else [None] * len(fitting.terms)
    return [floors[j] for j in tested]


def _floored(test: WildTest, floor: Boundary | None) -> WildTest:
    assert floor is not None
    sides = sides_of(test.alternative)
    tail, counted = (1 - test.level) / len(sides), floor_p_value(floor, test.null, sides)
    note = (
        f"Few events carry {test.term!r}, so the p-value and each limit are the more cautious of "
        "the wild test's and those from the counts of events."
    )
    return replace(
        test,
        conf_low=min(test.conf_low, floor.limit(tail, -1)),
        conf_high=max(test.conf_high, floor.limit(tail, 1)),
        p_value=max(test.p_value, counted),
        mc_error=0.0 if counted > test.p_value else test.mc_error,
        notes=(*test.notes, note),
    )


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
