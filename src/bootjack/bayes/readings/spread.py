"""Whose spread a posterior keeps: the model's, or the bootstrap's."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from bootjack.arrays import Array
from bootjack.bayes.defaults import BOOTSTRAP, MODEL
from bootjack.bayes.densities.screening import no_solution
from bootjack.bayes.forms import Likelihood, Supplied
from bootjack.bayes.numerics.support import POSITIVE, REAL, UNIT
from bootjack.bayes.readings.comparison import Departure, Sampling
from bootjack.inference.auto import FEW_DF, uses_jackknife
from bootjack.run.replicates import Replicates, as_frame

LEVEL = 0.95
FEWEST_DF, MOST_DF = 4, 1e6  # with fewer the law would have no stable SD; with more it is normal
# An estimate on one of its limits, as with no events, is no median. An exponential law's median
# lies this share of the way along its interval.
EDGE_MEDIAN = 0.18


@dataclass(frozen=True)
class ConfidenceLaw:
    """Student's t, bent so that its median and its central 95% are an estimate and its interval.

    θ = centre + scale·(exp(bend·t) − 1)/bend between the limits, and a straight line in t beyond.
    """

    centre: float
    scale: float
    bend: float
    df: float

    @classmethod
    def through(cls, low: float, estimate: float, high: float, df: float) -> "ConfidenceLaw":
        df = min(max(df, FEWEST_DF), MOST_DF)
        if not low < estimate < high:
            share = EDGE_MEDIAN if estimate <= low else 1 - EDGE_MEDIAN
            estimate = low + share * (high - low)
        reach = float(stdtrit(df, (1 + LEVEL) / 2))
        bend = math.log((high - estimate) / (estimate - low)) / reach or 1e-12
        return cls(estimate, (high - estimate) * bend / math.expm1(bend * reach), bend, df)

    @property
    def _reach(self) -> float:
        return float(stdtrit(self.df, (1 + LEVEL) / 2))

    def _at(self, t: Array) -> Array:
        inner = t.clip(-self._reach, self._reach)
        curved = np.expm1(self.bend * inner) / self.bend
        return self.centre + self.scale * (curved + (t - inner) * np.exp(self.bend * inner))

    def quantile(self, p: Array) -> Array:
        return self._at(stdtrit(self.df, p))

    def log(self, theta: Array) -> Array:
        """The log density, up to a constant."""
        within = theta.clip(*self._at(np.array([-self._reach, self._reach])))
        inner = np.log1p(self.bend * (within - self.centre) / self.scale) / self.bend
        t = inner + (theta - within) / (self.scale * np.exp(self.bend * inner))
        return -(self.df + 1) / 2 * np.log1p(t * t / self.df) - self.bend * inner


OWN_NAME = "the bootstrap's own, under which a flat prior gives its default 95% interval"
_SPANS = {"positive": POSITIVE, "unit": UNIT}


@dataclass(frozen=True)
class Choice:
    """Whose likelihood is used, and why."""

    whose: str
    reason: str = "as asked"

    def __str__(self) -> str:
        return f"the {self.whose}'s, {self.reason}"


def sampling_of(
    boot: Replicates, j: int, n: float | None, ratio_df: float | None = None
) -> Sampling:
    """The noise in a term's variance ratio: as the model has it, or else as the jackknife does."""
    known = boot.calibrations("auto")[j]
    if known.n_units is None:  # nothing says that the likelihood's rows are what was resampled
        return Sampling() if n is None else Sampling(max(n - 1, 1))
    df = ratio_df or (uses_jackknife(known) and known.jackknife_df) or known.df
    if known.kind == "quantile":  # its bootstrap variance converges at the rate n^(−1/4)
        df = math.sqrt(known.df)
    return Sampling.of(max(min(df, known.df), 1), known.n_parameters / (n or known.n_units))


def by_design(boot: Replicates, ignored: Iterable[str]) -> Choice | None:
    """The bootstrap's, if the scheme follows a design that the likelihood knows nothing of."""
    features = " and ".join(ignored)
    if not features or boot.calibrations("normal")[0].scheme == "parametric":
        return None
    return Choice(BOOTSTRAP, f"because the model's likelihood does not allow for the {features}")


def by_size(boot: Replicates, j: int, model: Likelihood) -> Choice | None:
    """The bootstrap's, if the likelihood needs a large sample and the term has none behind it."""
    known = boot.calibrations("auto")[j]
    special = known.floor or known.boundary or known.rests_on or max(known.reach) > 0
    if not (model.asymptotic and (special or known.df < FEW_DF)):
        return None
    return Choice(BOOTSTRAP, "because the model's likelihood needs more data behind this term")


def by_ratio(found: Departure, subject: str = "the variance ratio") -> Choice:
    """The model's, unless the variance ratio is outside its sampling range."""
    if math.isnan(found.variance_ratio):
        return Choice(MODEL, "because the replicates cannot check it")
    whose, side = (BOOTSTRAP, "outside") if found.beyond_sampling else (MODEL, "inside")
    return Choice(
        whose,
        f"because {subject}, {found.variance_ratio:.3g}, is {side} its sampling range "
        f"({found.variance_ratio_low:.3g} to {found.variance_ratio_high:.3g})",
    )


def confidence_laws(boot: Replicates, terms: Iterable[int]) -> list[ConfidenceLaw]:
    """Each term's default interval as a law, so that a posterior is as well calibrated as it is."""
    table, known, laws = as_frame(boot.rows(LEVEL), boot.index), boot.calibrations("auto"), []
    for j in terms:
        low, estimate, high = table.iloc[j][["conf_low", "estimate", "conf_high"]].astype(float)
        if not (np.isfinite([low, estimate, high]).all() and low < high):
            raise no_solution(
                f"the bootstrap cannot show how uncertain {boot.names[j]!r} is: its interval is "
                f"({low:g}, {high:g}). Pass ⟦log_likelihood=⟧ for a model that you trust."
            )
        laws.append(ConfidenceLaw.through(low, estimate, high, known[j].df))
    return laws


def own_likelihood(boot: Replicates, j: int, model: Likelihood | None) -> Likelihood:
    """The bootstrap's likelihood of a term. The model's, if there is one, lends it its range."""
    (law,), span = confidence_laws(boot, [j]), boot.calibrations("normal")[j].span
    support = _SPANS.get(span, REAL) if model is None else model.support
    return Supplied(OWN_NAME, support=support, function=law.log)
