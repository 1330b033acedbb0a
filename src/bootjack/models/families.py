"""The families. Each is declared here once, for the fit, the replicates and the simulations.

The slopes of a log likelihood are written so that they take arrays in Python and packs in kernels.
Predictors `eta` have one value a row, except that `CATEGORICAL` has a last axis, with one
predictor for each category but the last.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal, TypeAlias

import numpy as np
from scipy import special

from bootjack.arrays import Array
from bootjack.compiled.functions import exp, inverse_mills
from bootjack.compiled.jit import helper, inlined

Outcome: TypeAlias = Literal["number", "positive", "binary", "count", "category"]


@dataclass(frozen=True)
class Family:
    """The law of a response given its linear predictor."""

    outcome: Outcome
    mean: Callable[[Any], Any]
    """The expected response; for categories, the probability of each."""
    log_density: Callable[[Array, Array], Array]
    """Of y given eta. For numbers it is that of unit variance, less its constant."""
    slopes: Callable[[Any, Any], tuple[Any, Any]]
    """The first derivative of `log_density` in eta (score), and minus the second (curvature)."""
    draw: Callable[[Array, np.random.Generator, Any], Array]
    """Random responses, given (eta, rng, sigma). Only numbers use sigma."""
    margins: Callable[["Family", Array, Array], tuple[Array, Array]]
    """For separation, given y and eta (rows, m): the margins by which an outcome beats the others,
    as contrasts of the predictors (rows, m, m), and their pulls (rows, m). A row's score is the sum
    of its contrasts times their pulls. An infinite pull marks a predictor that may not move."""
    latent: Callable[[np.random.Generator, tuple[int, ...]], Array] | None = None
    """Draws of U, where the response is 1 if eta + U >= 0."""
    rate: Callable[[Any], tuple[Any, Any]] | None = None
    """For one predictor, the mean at a finite eta and its derivative there. It takes packs too."""
    canonical: bool = True
    """Whether the link is the canonical one, so that the curvature does not depend on y."""
    concave: bool = True
    """Whether `log_density` is known to be concave in eta, and defined everywhere."""
    simulates: bool = True
    """Whether `draw` can be called."""
    least_squares: bool = False
    """Whether `log_density` is −(y − eta)² / 2, so that one Newton step is exact."""
    link: Callable[[Array], Array] | None = None
    """The predictor at which a response is fitted exactly, if that can be finite."""
    start: Callable[[Array, Array, Array], Array | float] | None = None
    """Starting values for one predictor, given (y, offset, weights). By default, the offset."""


def _immovable(family: Family, y: Array, eta: Array) -> tuple[Array, Array]:
    return np.ones((len(y), 1, 1)), np.full((len(y), 1), np.inf)


def _event_margins(family: Family, y: Array, eta: Array) -> tuple[Array, Array]:
    return np.where(y > 0, 1.0, -1.0)[:, None, None], np.abs(family.slopes(y[:, None], eta)[0])


def _even_odds(y: Array, offset: Array, weights: Array) -> float:
    return 0.0


@helper
def _identity(eta: Array) -> Array:
    return eta


def _normal_log_density(y: Array, eta: Array) -> Array:
    return -0.5 * (y - eta) ** 2


@helper
def _normal_slopes(y: Array, eta: Array) -> tuple[Array, Array]:
    return y - eta, 0 * eta + 1


def _normal_draw(eta: Array, rng: np.random.Generator, sigma: Any) -> Array:
    return eta + sigma * rng.standard_normal(np.shape(eta))


@inlined
def _normal_rate(eta: Array) -> tuple[Array, Array]:
    return eta, 0 * eta + 1


NORMAL = Family(
    "number",
    _identity,
    _normal_log_density,
    _normal_slopes,
    _normal_draw,
    _immovable,
    rate=_normal_rate,
    least_squares=True,
    link=_identity,
)


def _bernoulli_draw(eta: Array, rng: np.random.Generator, sigma: Any) -> Array:
    return (rng.random(np.shape(eta)) < eta).astype(float)


LINEAR_PROBABILITY = replace(NORMAL, draw=_bernoulli_draw)


def _logit_log_density(y: Array, eta: Array) -> Array:
    margin = (2 * y - 1) * eta  # a quarter of the time that SciPy's log_expit takes
    return np.minimum(margin, 0) - np.log1p(np.exp(-np.abs(margin)))


@helper
def _logit_slopes(y: Array, eta: Array) -> tuple[Array, Array]:
    sign = 2 * y - 1
    other = 1 / (1 + exp(sign * eta))  # the chance of the other outcome: accurate when tiny
    return sign * other, other * (1 - other)


def _logistic_noise(rng: np.random.Generator, shape: tuple[int, ...]) -> Array:
    return rng.logistic(size=shape)


def _logit_draw(eta: Array, rng: np.random.Generator, sigma: Any) -> Array:
    return _bernoulli_draw(special.expit(eta), rng, sigma)


@inlined
def _logit_rate(eta: Array) -> tuple[Array, Array]:
    against = exp(0 - eta)
    chance = 1 / (1 + against)
    return chance, chance * against * chance


LOGIT = Family(
    "binary",
    special.expit,
    _logit_log_density,
    _logit_slopes,
    _logit_draw,
    _event_margins,
    _logistic_noise,
    _logit_rate,
    start=_even_odds,
)


def _probit_log_density(y: Array, eta: Array) -> Array:
    return special.log_ndtr((2 * y - 1) * eta)


@helper
def _probit_slopes(y: Array, eta: Array) -> tuple[Array, Array]:
    sign = 2 * y - 1
    hazard = inverse_mills(sign * eta)
    return sign * hazard, hazard * (hazard + sign * eta)


def _normal_noise(rng: np.random.Generator, shape: tuple[int, ...]) -> Array:
    return rng.standard_normal(shape)


def _probit_draw(eta: Array, rng: np.random.Generator, sigma: Any) -> Array:
    return (eta + _normal_noise(rng, np.shape(eta)) >= 0).astype(float)


@inlined
def _probit_rate(eta: Array) -> tuple[Array, Array]:
    density = exp(-0.5 * eta * eta) * (2 * np.pi) ** -0.5
    return density / inverse_mills(eta), density


PROBIT = Family(
    "binary",
    special.ndtr,
    _probit_log_density,
    _probit_slopes,
    _probit_draw,
    _event_margins,
    _normal_noise,
    _probit_rate,
    canonical=False,
    start=_even_odds,
)


def _poisson_log_density(y: Array, eta: Array) -> Array:
    return y * eta - exp(eta) - special.gammaln(y + 1)


@helper
def _poisson_slopes(y: Array, eta: Array) -> tuple[Array, Array]:
    mu = exp(eta)
    return y - mu, mu


def _poisson_draw(eta: Array, rng: np.random.Generator, sigma: Any) -> Array:
    return np.asarray(rng.poisson(exp(eta)), dtype=float)


@inlined
def _poisson_rate(eta: Array) -> tuple[Array, Array]:
    mu = exp(eta)
    return mu, mu


def _count_margins(family: Family, y: Array, eta: Array) -> tuple[Array, Array]:
    contrasts, pulls = _event_margins(family, y, eta)
    pulls[y > 0] = np.inf
    return contrasts, pulls


def _poisson_start(y: Array, offset: Array, weights: Array) -> Array:
    """Halfway between each count and what the overall rate gives it, which is never 0."""
    rate = np.log(weights @ y + 0.1) - np.logaddexp.reduce(offset + np.log(weights))
    return np.log((y + np.exp(rate + offset)) / 2 + 1e-300)


POISSON = Family(
    "count",
    np.exp,
    _poisson_log_density,
    _poisson_slopes,
    _poisson_draw,
    _count_margins,
    rate=_poisson_rate,
    link=np.log,
    start=_poisson_start,
)


def _with_base(eta: Array) -> Array:
    """Every category's predictor, categories first: NumPy reduces that axis fastest."""
    return np.stack([*np.moveaxis(eta, -1, 0), np.zeros(eta.shape[:-1])])


def _shares(eta: Array) -> Array:
    return np.moveaxis(special.softmax(_with_base(eta), axis=0), 0, -1)


def _categorical_log_density(y: Array, eta: Array) -> Array:
    logs = special.log_softmax(_with_base(eta), axis=0)
    return np.take_along_axis(logs, y.astype(np.intp)[None], axis=0)[0]


def _categorical_slopes(y: Array, eta: Array) -> tuple[Array, Array]:
    shares, identity = _shares(eta)[..., :-1], np.eye(eta.shape[-1])
    chosen = y[..., None] == np.arange(eta.shape[-1])
    return chosen - shares, shares[..., None] * (identity - shares[..., None, :])


def _categorical_draw(eta: Array, rng: np.random.Generator, sigma: Any) -> Array:
    below = np.cumsum(_shares(eta)[..., :-1], axis=-1)
    return (rng.random(eta.shape[:-1])[..., None] >= below).sum(axis=-1, dtype=float)


def _categorical_margins(family: Family, y: Array, eta: Array) -> tuple[Array, Array]:
    chosen, m = y.astype(np.intp), eta.shape[1]
    others = np.where(np.arange(m) == np.arange(m + 1)[:, None], m, np.arange(m))
    axes = np.eye(m + 1, m)  # the last category's predictor is 0
    contrasts = (axes[:, None] - axes[others]).take(chosen, axis=0)
    return contrasts, np.take_along_axis(_shares(eta), others.take(chosen, axis=0), axis=1)


CATEGORICAL = Family(
    "category",
    _shares,
    _categorical_log_density,
    _categorical_slopes,
    _categorical_draw,
    _categorical_margins,
)
