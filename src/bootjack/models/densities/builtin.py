"""The families that are declared by their log densities, as a user's likelihood is."""

import functools
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import special
from scipy.special import gammaln

from bootjack.arrays import Array
from bootjack.models.densities import tracing
from bootjack.models.densities.law import Law
from bootjack.models.families import LOGIT, POISSON, PROBIT

_FIRST = np.eye(1, 2)  # the mean reads the first of two predictors
_NEARLY_POISSON = 1e-3  # of alpha × (y + mu): below it the series is good to 1e-9 of the score
_BEYOND = 1e30  # the cuts outside the first category and the last
_LINKS: dict[str, Any] = {  # the family, its log distribution function, and its quantiles
    "logit": (LOGIT, special.log_expit, special.logit),
    "probit": (PROBIT, special.log_ndtr, special.ndtri),
}
LINKS = tuple(_LINKS)


def _negative_binomial(y: Any, eta: Any, log_alpha: Any) -> Any:
    mu, alpha, size = np.exp(eta), np.exp(log_alpha), np.exp(-log_alpha)
    exact = gammaln(y + size) - gammaln(size) + y * log_alpha - (y + size) * np.log1p(alpha * mu)
    pairs = y * (y - 1) / 2  # as alpha nears 0 those terms cancel, and a series in it takes over
    first = pairs - y * mu + mu**2 / 2
    second = pairs * (2 * y - 1) / 6 - y * mu**2 / 2 + mu**3 / 3
    third = pairs**2 / 3 - y * mu**3 / 3 + mu**4 / 4
    series = alpha * (first - alpha * (second - alpha * third)) - mu
    return y * eta - gammaln(y + 1) + np.where(alpha * (y + mu) < _NEARLY_POISSON, series, exact)


def _count_start(y: Array, columns: Array, offset: Array, weights: Array) -> list[Any]:
    assert POISSON.start is not None
    return [POISSON.start(y, offset, weights), -1.0]


def _count_draw(eta: Array, columns: Array, rng: Any) -> Array:
    size = np.exp(-eta[..., 1].clip(min=-100))
    return rng.poisson(np.exp(eta[..., 0]) * rng.standard_gamma(size) / size).astype(float)


def _count_margins(y: Array, columns: Array, scores: Array) -> tuple[Array, Array]:
    pulls = np.abs(scores)
    pulls[y > 0, 0] = np.inf
    return np.tile(-np.eye(2), (len(y), 1, 1)), pulls


@functools.cache
def negative_binomial() -> Law:
    return Law(
        tracing.density(_negative_binomial, 1, 2),
        POISSON,
        _FIRST,
        outcome="count",
        start=_count_start,
        draw=_count_draw,
        margins=_count_margins,
        edge=1,
    )


def _gamma(y: Any, eta: Any, log_shape: Any) -> Any:
    shape = np.exp(log_shape)
    return shape * (log_shape + np.log(y) - eta - y * np.exp(-eta)) - gammaln(shape) - np.log(y)


def _gamma_start(y: Array, columns: Array, offset: Array, weights: Array) -> list[Any]:
    return [np.log((y + np.exp(offset) * np.average(y / np.exp(offset), weights=weights)) / 2), 0.0]


def _gamma_draw(eta: Array, columns: Array, rng: Any) -> Array:
    shape = np.exp(eta[..., 1])
    return (np.exp(eta[..., 0]) * rng.standard_gamma(shape) / shape).clip(min=1e-300)


@functools.cache
def gamma() -> Law:
    density = tracing.density(_gamma, 1, 2)
    return Law(density, POISSON, _FIRST, outcome="positive", start=_gamma_start, draw=_gamma_draw)


def _binomial(log_cdf: Any, y: Any, trials: Any, eta: Any) -> Any:
    ways = gammaln(trials + 1) - gammaln(y + 1) - gammaln(trials - y + 1)
    return ways + y * log_cdf(eta) + (trials - y) * log_cdf(-eta)


def _binomial_start(y: Array, columns: Array, offset: Array, weights: Array) -> list[Any]:
    return [0.0]


def _binomial_draw(link: str, eta: Array, columns: Array, rng: Any) -> Array:
    chance = _LINKS[link][0].mean(eta[..., 0])
    return rng.binomial(columns[..., 0].astype(np.int64), chance).astype(float)


def _binomial_margins(y: Array, columns: Array, scores: Array) -> tuple[Array, Array]:
    mixed = (y > 0) & (y < columns[:, 0])
    return np.where(y > 0, 1.0, -1.0)[:, None, None], np.where(mixed[:, None], np.inf, abs(scores))


@functools.cache
def binomial(link: str) -> Law:
    family, log_cdf, _ = _LINKS[link]
    return Law(
        tracing.density(partial(_binomial, log_cdf), 2, 1),
        family,
        np.eye(1),
        outcome="binary",
        start=_binomial_start,
        draw=partial(_binomial_draw, link),
        margins=_binomial_margins,
        top=partial(np.take, indices=0, axis=1),
        canonical=family.canonical,
    )


def _ordered(log_cdf: Any, y: Any, eta: Any, *cuts: Any) -> Any:
    low: Any = -_BEYOND
    high: Any = _BEYOND
    for k, cut in enumerate(cuts):
        low, high = np.where(y == k + 1, cut, low), np.where(y == k, cut, high)
    flipped = low + high > 2 * eta  # the law is symmetric, and its lower tail the accurate one
    inner = log_cdf(np.where(flipped, eta - low, high - eta))
    outer = log_cdf(np.where(flipped, eta - high, low - eta))
    return np.where((y < 0) | (y > len(cuts)), -np.inf, inner + np.log(-np.expm1(outer - inner)))


def _ordered_shares(cdf: Any, *reaches: Any) -> list[Any]:
    """The chance of each category, given each cut less the predictor."""
    between = [cdf(high) - cdf(low) for low, high in pairwise(reaches)]
    return [cdf(reaches[0]), *between, cdf(-reaches[-1])]


def _ordered_start(
    link: str, count: int, y: Array, columns: Array, offset: Array, weights: Array
) -> list[Any]:
    totals = np.cumsum(np.bincount(y.astype(np.intp), weights, count) + 0.01)
    return [0.0, *_LINKS[link][2](totals[:-1] / totals[-1])]


def _ordered_draw(link: str, eta: Array, columns: Array, rng: Any) -> Array:
    latent = eta[..., 0] + _LINKS[link][0].latent(rng, eta.shape[:-1])
    return (latent[..., None] > eta[..., 1:]).sum(axis=-1, dtype=float)


def _ordered_margins(y: Array, columns: Array, scores: Array) -> tuple[Array, Array]:
    """A row's margins are its predictor's distances from the cuts on either side."""
    (n, m), above = scores.shape, y[:, None] - np.arange(1, scores.shape[1])
    signs = np.column_stack([np.zeros(n), 1.0 * (above == -1) - (above == 0)])
    return signs[:, :, None] * (np.eye(m) - np.eye(1, m)), np.abs(scores)


def _last_category(count: int, columns: Array) -> int:
    return count - 1


def _empty_between(count: int, y: Array) -> list[tuple[int, int]]:
    """The cuts around each inner category that no row has."""
    return [(k, k + 1) for k in np.setdiff1d(np.arange(1, count - 1), y).tolist()]


@functools.cache
def ordered(link: str, count: int) -> Law:
    family, log_cdf, _ = _LINKS[link]
    return Law(
        tracing.density(partial(_ordered, log_cdf), 1, count),
        tracing.mean(partial(_ordered_shares, family.mean), count - 1, several=True),
        (np.eye(count) - np.eye(1, count))[1:],
        outcome="category",
        start=partial(_ordered_start, link, count),
        draw=partial(_ordered_draw, link),
        margins=_ordered_margins,
        ties=partial(_empty_between, count),
        top=partial(_last_category, count),
        relative=True,
    )
