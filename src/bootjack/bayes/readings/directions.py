"""Solving f* ∝ π·L for the prior, the likelihood, the scheme's weights or the statistic."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from bootjack.arrays import Array
from bootjack.bayes.densities.density import Density, nearest_atom
from bootjack.bayes.densities.screening import Screened, no_solution
from bootjack.bayes.forms import Likelihood
from bootjack.bayes.numerics.functions import LogDensity
from bootjack.bayes.numerics.quadrature import Normalised, normalise
from bootjack.bayes.numerics.support import Support
from bootjack.bayes.numerics.weights import moments
from bootjack.bayes.priors import Prior
from bootjack.bayes.readings.comparison import CELLS, distance_to
from bootjack.errors import BootjackError


class BeyondTable(BootjackError):
    """The posterior lies where a tabulated likelihood is not known."""


@dataclass(frozen=True, eq=False)
class Quotient:
    """log f* less the log of a known factor, centred to average zero over the grid."""

    density: Density
    known: LogDensity
    grid: Array
    offset: float
    vanishing: float  # the share of usable replicates at which the known factor is zero

    def log(self, theta: Array) -> Array:
        values = self.density.log(theta)
        seen = ~np.isnan(values)
        values[seen] -= self.known(theta[seen]) + self.offset
        return np.where(np.isfinite(values), values, np.nan)

    def columns(self, name: str) -> dict[str, Array]:
        """The curve with its 95% bands, and the logs of the two functions it came from."""
        value, (error, multiple) = self.log(self.grid), self.density.noise(self.grid)
        return {
            "theta": self.grid,
            name: value,
            "mc_error": error,
            "pointwise_low": value - 1.96 * error,
            "pointwise_high": value + 1.96 * error,
            "simultaneous_low": value - multiple * error,
            "simultaneous_high": value + multiple * error,
            "log_density": self.density.log(self.grid),
        }


def divide(density: Density, known: LogDensity, name: str) -> Quotient:
    """Divide the density by the likelihood or by the prior, whichever `name` says is known."""
    values = density.log(density.grid) - known(density.grid)
    usable = np.isfinite(values)
    if usable.sum() < 2:
        raise no_solution(
            f"the {name} is zero, or not finite, wherever the replicates fall. Check that it "
            "describes the same quantity, and that it is computed as a logarithm throughout."
        )
    probes = density.sample.quantile((np.arange(500) + 0.5) / 500)
    vanishing = float(np.isneginf(known(probes)).mean())
    return Quotient(density, known, density.grid[usable], values[usable].mean(), vanishing)


def target(
    sample: Screened | None, support: Support, likelihood: Likelihood, prior: Prior
) -> Normalised:
    """The posterior π·L, integrated over its own range. Any replicates say where to look."""
    if sample is not None and sample.tied and _is_spiky(likelihood, sample):
        raise BootjackError(
            "The likelihood is known only at the few values that the replicates take, as a "
            "median's implied likelihood is, so it cannot be integrated. Use ⟦scheme='smoothed'⟧, "
            "or ⟦log_likelihood='bootstrap'⟧."
        )
    support = prior.bounds.within(support)
    near = support.bound(np.array([-2.0, 2.0]))
    if sample is not None and support.inside(sample.span).all():
        near = sample.span
    result = normalise(lambda theta: likelihood.log(theta) + prior.log(theta), support, near)
    if result is None and likelihood.form == "table":
        raise BeyondTable(
            "The posterior lies beyond the range over which the likelihood was computed: the "
            "prior is in gross conflict with the data. Check its centre and units, or widen it."
        )
    if result is None:
        raise no_solution(
            "prior × likelihood has no finite, positive integral, so the posterior is improper. "
            "Use a proper prior that covers the values the data support."
        )
    if sample is not None:
        _require_uncut(result, likelihood, sample)
    return result


def _require_uncut(posterior: Normalised, likelihood: Likelihood, sample: Screened) -> None:
    """Refuse a posterior that is piled against the end of a likelihood made from the replicates."""
    tails, beyond = sample.quantile([0.002, 0.998]), sample.values[[0, -1]]
    beyond = beyond + np.array([-0.1, 0.1]) * np.ptp(sample.span)
    piled = np.abs(posterior.cdf(tails) - [0, 1]) > 0.05
    cut = np.isfinite(likelihood.log(tails)) & np.isneginf(likelihood.log(beyond))
    if (piled & cut & sample.support.inside(beyond)).any():
        raise BootjackError(
            "The prior pulls the posterior to where the replicates end, and this likelihood ends "
            "there too. Widen the prior, or use ⟦log_likelihood='bootstrap'⟧."
        )


def _is_spiky(likelihood: Likelihood, sample: Screened) -> bool:
    """Whether it is finite at the replicates' values, and nowhere between them."""
    between = (sample.atoms[:-1] + sample.atoms[1:]) / 2
    at_values, elsewhere = (np.isfinite(likelihood.log(each)) for each in (sample.atoms, between))
    return bool(at_values.any() and not elsewhere.any())


def follows(sample: Screened, log_density: LogDensity, *, within: float) -> bool:
    """Whether the replicates match a law, or its masses on their lattice.

    Their mean, variance and distance from it must be `within` that many Monte Carlo errors.
    """
    if sample.step:
        count = round(np.ptp(sample.atoms) / sample.step) + 1
        points = sample.atoms[0] + sample.step * np.arange(count)
        law: Normalised | None = Normalised(points, softmax(log_density(points)), 0.0)
    else:
        law = normalise(log_density, sample.support, sample.span)
    if law is None:
        return False
    below = np.cumsum(law.mass)[:-1]
    cuts = np.unique(np.searchsorted(below[:-1], np.arange(1, CELLS) / CELLS))
    distance = distance_to(sample.values, (law.theta[cuts] + law.theta[cuts + 1]) / 2, below[cuts])
    (mean, sd, kurtosis), (law_mean, law_sd, _) = (
        moments(sample.values),
        moments(law.theta, law.mass),
    )
    root = np.sqrt(len(sample.values))
    return bool(
        root * distance < 1.74 + 0.35 * within
        and root * abs(mean - law_mean) < within * sd
        and root * abs(1 - (law_sd / sd) ** 2) < within * np.sqrt(kurtosis - 1)
    )


def log_proposal(density: Density, theta: Array) -> Array:
    """log f* for reweighting. An atom stands for the values nearer to it than to any other."""
    values, sample = density.log(theta), density.sample
    if density.discrete and not sample.step:
        values -= np.log(np.gradient(sample.atoms))[nearest_atom(sample, theta)]
    return values


def normalised_weights(log_weights: Array) -> Array:
    """Weights that sum to one; zero where the log weight is not finite."""
    usable = np.isfinite(log_weights)
    if not usable.any():
        raise no_solution(
            "the prior or the likelihood is zero at every replicate, and weights cannot create "
            "values that were never drawn. Widen the prior⟦, or use bj.implied_statistic|⟧."
        )
    return softmax(np.where(usable, log_weights, -np.inf))


def quantile_map(
    draws: Array, sample: Screened, posterior: Normalised, rng: np.random.Generator
) -> tuple[Array, Array]:
    """g = Q∘F*: its value at each atom, and the mapped draws with ties broken at random."""
    size = len(sample.values)
    heights = posterior.quantile((np.cumsum(sample.counts) - sample.counts / 2) / size)
    finite = np.flatnonzero(np.isfinite(draws))
    if len(sample.atoms) < size:
        finite = rng.permutation(finite)
    keys = nearest_atom(sample, draws[finite]) if sample.tied else draws[finite]
    mapped = np.full(draws.shape, np.nan)
    mapped[finite[np.argsort(keys)]] = posterior.quantile((np.arange(size) + 0.5) / size)
    return heights, mapped
