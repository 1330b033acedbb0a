"""A user's full likelihood, with its nuisance parameters integrated out."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import logsumexp

from bootjack.arrays import Array
from bootjack.bayes.densities.screening import Screened
from bootjack.bayes.forms import Likelihood, Supplied
from bootjack.bayes.numerics.functions import LogDensity, like_input, on_points
from bootjack.bayes.numerics.quadrature import normalise
from bootjack.bayes.numerics.support import Support
from bootjack.bayes.numerics.tables import tabulate
from bootjack.bayes.numerics.weights import effective_size
from bootjack.bayes.priors import as_prior
from bootjack.errors import BootjackError

FEWEST_EFFECTIVE = 100  # draws, which leave a log likelihood an error of about 0.1


@dataclass(frozen=True, eq=False, kw_only=True)
class Integrated(Supplied):
    """A likelihood that costs an integral at each point, and so is tabulated before use."""

    def prepared(self, sample: Screened, cover: Array) -> Likelihood:
        support = Support(*self.support)
        low, high = support.free(np.where(support.inside(cover), cover, sample.values[[0, -1]]))
        table = tabulate(
            lambda eta: self.function(support.bound(np.array([eta])))[0],
            low,
            high,
        )
        return Likelihood(self.name, "table", table, support, self.n, self._notes(sample))

    def _notes(self, sample: Screened) -> tuple[str, ...]:
        return self.notes


@dataclass(frozen=True, eq=False, kw_only=True)
class Simulated(Integrated):
    """A likelihood averaged over draws of the nuisance parameters from their prior.

    Examples:
        >>> found = bj.likelihoods.by_monte_carlo(lambda theta, psi: 0 * psi, bj.dist.normal())
        >>> round(found.effective_draws(0.0))
        10000
    """

    terms: Callable[[float], Array] = field(repr=False)  # the full log likelihood at each draw

    def effective_draws(self, theta: ArrayLike) -> Any:
        """How many equally weighted draws the average at θ is worth."""
        return like_input(lambda at: np.array([effective_size(self.terms(t)) for t in at]), theta)

    def _notes(self, sample: Screened) -> tuple[str, ...]:
        fewest = self.effective_draws(sample.quantile([0.025, 0.25, 0.5, 0.75, 0.975])).min()
        if fewest < FEWEST_EFFECTIVE:
            raise BootjackError(
                f"The Monte Carlo average rests on {fewest:.0f} effective draws, and needs "
                f"{FEWEST_EFFECTIVE}: few draws from the prior fit the data. Raise draws=, narrow "
                "the nuisance prior, or integrate with bj.likelihoods.by_quadrature."
            )
        return (f"The likelihood's average rests on at least {fewest:,.0f} effective draws.",)


def conditional(prior: Any) -> Callable[[float], Any]:
    """A prior for ψ, or a function of θ that returns one, as the latter."""
    fixed = hasattr(prior, "logpdf") or hasattr(prior, "rvs") or not callable(prior)
    return (lambda theta: prior) if fixed else prior


def quadrature(full: Callable[[float, Any], Any], prior: Any) -> LogDensity:
    """θ ↦ log ∫ L(θ, ψ) π(ψ | θ) dψ, for one nuisance parameter."""
    prior_at = conditional(prior)

    def integral(theta: float) -> float:
        given = as_prior(prior_at(theta))
        log_likelihood = on_points(lambda psi: full(theta, psi), "log likelihood")
        support = given.support_near(0.5)
        result = normalise(
            lambda psi: log_likelihood(psi) + given.log(psi),
            support,
            support.bound(np.array([-2.0, 2.0])),
            points=129,
        )
        return np.nan if result is None else result.log_total

    return lambda theta: np.array([integral(t) for t in theta])


def simulated_terms(
    full: Callable[[float, Any], Any], prior: Any, draws: int, seed: int
) -> Callable[[float], Array]:
    """θ ↦ log L(θ, ψ_j) for draws ψ_j. Every θ uses one stream, so the average is smooth."""
    prior_at = conditional(prior)

    def terms(theta: float) -> Array:
        given = prior_at(theta)
        if not hasattr(given, "rvs"):
            raise BootjackError(
                "Monte Carlo needs a nuisance prior that can be sampled, with an rvs method, such "
                "as scipy.stats.gamma(2). For an improper one use bj.likelihoods.by_quadrature."
            )
        psi = np.asarray(given.rvs(size=draws, random_state=np.random.default_rng(seed)), float)
        return on_points(lambda point: full(theta, point), "log likelihood")(psi)

    return terms


def average(terms: Callable[[float], Array], draws: int) -> LogDensity:
    return lambda theta: np.array([logsumexp(terms(t)) - np.log(draws) for t in theta])
