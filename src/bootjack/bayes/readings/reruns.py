"""How much an implied prior changes with a new seed, or on a data set that the scheme draws."""

from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

import numpy as np

from bootjack.bayes.readings.directions import Quotient
from bootjack.engine import blas
from bootjack.errors import BootjackError
from bootjack.run import drawing
from bootjack.run.estimator import Estimator
from bootjack.run.replicates import Replicates
from bootjack.schemes.streams import choose_seed

# The same analysis again, with new data or without. It gives None if they have no solution.
Rerun: TypeAlias = Callable[[np.random.Generator, bool], Quotient | None]

CHECK = "The check of data dependence"
POINTS = 41  # at which two smooth log priors are compared


def median_difference(original: Quotient, others: Iterable[Quotient]) -> tuple[float, int]:
    """The median RMS difference between centred log priors, and how many could be compared."""
    differences = np.array([_difference(original, other) for other in others])
    known = differences[~np.isnan(differences)]
    return (float(np.median(known)) if len(known) else np.nan), len(known)


def _difference(original: Quotient, other: Quotient) -> float:
    """Over the overlap of the central 95% ranges, unless that is under a quarter of the first."""
    first, second = original.density.sample.span, other.density.sample.span
    low, high = max(first[0], second[0]), min(first[1], second[1])
    if high - low < np.ptp(first) / 4:
        return np.nan
    theta = np.linspace(low, high, POINTS)
    discrete = [each.grid for each in (original, other) if each.density.discrete]
    if discrete:
        theta = discrete[0][(discrete[0] >= low) & (discrete[0] <= high)]
    gap = original.log(theta) - other.log(theta)
    gap = gap[~np.isnan(gap)]
    return float(gap.std()) if len(gap) >= 3 else np.nan


def _again(
    boot: Replicates, rng: np.random.Generator, new_data: bool
) -> tuple[Replicates, Estimator]:
    """A run of the same size; and, for new data, the estimator whose first resample they are."""
    source = boot.live(CHECK)
    run = source.run
    with blas.one_thread():
        if new_data:  # weights and subsamples are no data set, so for those rows are drawn
            by_rows = run.sampler.fractional or run.sampler.spread != 1
            source = source.anew("case" if by_rows else run.scheme, choose_seed(rng))
        fresh = source.anew(run.scheme, choose_seed(rng), on_resample=new_data)
        draws = drawing.draw(fresh, 0, drawing.count_for(fresh, boot.n_resamples))
    return Replicates.of(fresh, draws, boot.provenance), source


def rerunner(
    boot: Replicates,
    given: Any,
    solve: Callable[[Replicates, Any], Quotient],
    make_likelihood: Callable[[Any], Any] | None,
) -> Rerun:
    """The implied prior of a fresh run, on the same data or on data drawn by the scheme."""
    source = boot.live(CHECK)
    source.anew(source.run.scheme, source.run.seed)  # a refusal here is not blamed on new data
    if not (given is None or isinstance(given, str) or callable(make_likelihood)):
        raise BootjackError(
            "New data need a new likelihood. Pass likelihood=, a function from a data set to its "
            "log likelihood, such as bj.likelihoods.exponential."
        )

    def rerun(rng: np.random.Generator, new_data: bool) -> Quotient | None:
        try:
            fresh, drawn = _again(boot, rng, new_data)
            if new_data and make_likelihood is not None:
                return solve(fresh, make_likelihood(drawn.resample(0)))
            return solve(fresh, given)
        except BootjackError:  # these data have no solution, which is no fault of the user's
            return None

    return rerun
