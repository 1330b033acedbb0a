"""Whose spread a posterior keeps: the model's, or the bootstrap's."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from bootjack.bayes.comparison import Comparison
from bootjack.bayes.confidence import LEVEL, ConfidenceLaw
from bootjack.bayes.forms import Likelihood, Supplied
from bootjack.bayes.sample import no_solution
from bootjack.bayes.sampling import Sampling
from bootjack.bayes.support import POSITIVE, REAL, UNIT
from bootjack.inference.auto import uses_jackknife
from bootjack.run.replicates import Replicates, as_frame

MODEL, BOOTSTRAP = "model", "bootstrap"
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


def by_ratio(found: Comparison, subject: str = "the variance ratio") -> Choice:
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
                f"({low:g}, {high:g}). Pass log_likelihood= for a model that you trust."
            )
        laws.append(ConfidenceLaw.through(low, estimate, high, known[j].df))
    return laws


def own_likelihood(boot: Replicates, j: int, model: Likelihood | None) -> Likelihood:
    """The bootstrap's likelihood of a term. The model's, if there is one, lends it its range."""
    (law,), span = confidence_laws(boot, [j]), boot.calibrations("normal")[j].span
    support = _SPANS.get(span, REAL) if model is None else model.support
    return Supplied(OWN_NAME, support=support, function=law.log)
