"""Priors that are no probability distribution. Any object with a `logpdf` is a prior too."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bootjack.arrays import Array
from bootjack.bayes.numerics.functions import LogDensity, like_input, on_points, require
from bootjack.bayes.numerics.support import (
    POSITIVE,
    REAL,
    UNIT,
    Support,
    as_support,
    discover_support,
)
from bootjack.errors import BootjackError, unknown
from bootjack.interrupt import uninterrupted

__all__ = ["Prior", "flat", "from_log", "haldane", "jeffreys", "parse", "pseudo_observations"]


@dataclass(frozen=True, eq=False)
class Prior:
    """A prior density, up to a constant. It need not have a finite integral.

    Examples:
        >>> bj.priors.flat(0, 1).logpdf([0.5, 2])
        array([  0., -inf])
    """

    name: str
    function: LogDensity = field(repr=False)
    bounds: Support = REAL

    def logpdf(self, theta: ArrayLike) -> Any:
        """The log density at a number or an array."""
        return like_input(self.log, theta)

    def log(self, theta: Array) -> Array:
        inside, values = self.bounds.inside(theta), np.full(theta.shape, -np.inf)
        values[inside] = self.function(theta[inside])
        return values

    def support_near(self, theta: float) -> Support:
        return discover_support(self.log, theta) if self.bounds == REAL else self.bounds


def _level(theta: Array) -> Array:
    return np.zeros(len(theta))


def flat(low: float = -np.inf, high: float = np.inf) -> Prior:
    """Equal density everywhere, or between two bounds.

    Examples:
        >>> bj.priors.flat(0, 1).name
        'flat on (0, 1)'
    """
    bounds = as_support((low, high))
    return Prior("flat" if bounds == REAL else f"flat on {bounds}", _level, bounds)


def haldane() -> Prior:
    """1/(θ(1 − θ)), for a probability: the prior behind the Bayesian bootstrap.

    Examples:
        >>> np.exp(bj.priors.haldane().logpdf([0.2, 0.5]))
        array([6.25, 4.  ])
    """
    return Prior("Haldane, 1/(θ(1 − θ))", lambda p: -np.log(p) - np.log1p(-p), UNIT)


_JEFFREYS: dict[str, tuple[str, LogDensity, Support]] = {
    "location": ("flat", _level, REAL),
    "scale": ("1/θ", lambda theta: -np.log(theta), POSITIVE),
    "proportion": ("Beta(½, ½)", lambda p: -(np.log(p) + np.log1p(-p)) / 2, UNIT),
    "poisson": ("1/√θ", lambda theta: -np.log(theta) / 2, POSITIVE),
    "correlation": ("1/(1 − θ²)", lambda r: -np.log1p(-(r**2)), Support(-1.0, 1.0)),
}


def jeffreys(kind: str = "scale") -> Prior:
    """Jeffreys' prior for a kind of parameter.

    Args:
        kind: "location" (flat), "scale" (1/θ: a variance, an SD, an exponential mean or rate),
            "proportion" (Beta(½, ½)), "poisson" (1/√θ) or "correlation" (1/(1 − θ²)).

    Examples:
        >>> bj.priors.jeffreys("proportion").name
        'Jeffreys, Beta(½, ½)'
    """
    if kind not in _JEFFREYS:
        raise unknown("kind of parameter", kind, _JEFFREYS)
    formula, function, bounds = _JEFFREYS[kind]
    return Prior(f"Jeffreys, {formula}", function, bounds)


def from_log(
    function: Callable[[Any], Any],
    *,
    name: str = "supplied by the user",
    support: tuple[float, float] = REAL,
) -> Prior:
    """The prior with this log density, written for one number or for an array.

    Examples:
        >>> bj.priors.from_log(lambda theta: -abs(theta)).logpdf([-1, 2])
        array([-1., -2.])
    """
    return Prior(name, on_points(function, "log prior"), as_support(support))


def parse(text: str) -> Prior:
    """The prior that text names, as `bj.dist.parse` reads it. The output calls it by that text.

    Examples:
        >>> bj.priors.parse("normal(0, 1/2)").name
        'normal(0, 1/2)'
    """
    with uninterrupted():
        from bootjack.probability import dist

    law = dist.parse(text)
    if not hasattr(law, "logpdf") or np.ndim(law.mean()):
        raise BootjackError(
            f"A prior takes a continuous law of one number, such as 'normal(0, 1)', not {text!r}."
        )
    return replace(as_prior(law), name=text.strip())


@dataclass(frozen=True, eq=False)
class PseudoObservations:
    """A Dirichlet prior for the Bayesian bootstrap: values, and the weight of each.

    Examples:
        >>> bj.priors.pseudo_observations([1, 0], weights=0.5).weights
        array([0.5, 0.5])
    """

    values: Array
    weights: Array

    def __str__(self) -> str:
        if len(self.values) > 4:
            return f"{len(self.values):,} pseudo-observations, worth {self.weights.sum():g} in all"
        pairs = zip(self.weights, self.values, strict=True)
        return "pseudo-observations: " + ", ".join(f"{w:g} at {value:g}" for w, value in pairs)


def pseudo_observations(values: ArrayLike, *, weights: ArrayLike = 1.0) -> PseudoObservations:
    """Imagined observations for `bj.posterior` to add to a Bayesian bootstrap.

    For a proportion, `pseudo_observations([1, 0], weights=[a, b])` is exactly a Beta(a, b) prior.

    Args:
        values: The observations.
        weights: How many real observations each is worth; any positive number.

    Examples:
        >>> print(bj.priors.pseudo_observations([1, 0], weights=[2, 8]))
        pseudo-observations: 2 at 1, 8 at 0
    """
    try:
        points = np.array(values, dtype=float, ndmin=1)
        worth = np.broadcast_to(np.array(weights, dtype=float), points.shape)
    except (TypeError, ValueError):
        raise BootjackError(
            "Pseudo-observations are a list of numbers, with one weight for all or one for each."
        ) from None
    listed = points.ndim == 1 and len(points) and np.isfinite(points).all()
    require(listed, "Pseudo-observations", "a list of finite numbers", values)
    require(((worth > 0) & (worth < np.inf)).all(), "Their weights", "positive", weights)
    return PseudoObservations(points, worth)


def as_prior(prior: Any) -> Prior:
    """Any object with a `logpdf`, with its name and range where it tells them."""
    if isinstance(prior, Prior):
        return prior
    if not callable(getattr(prior, "logpdf", None)):
        raise BootjackError(
            f"A prior needs a logpdf method, which {type(prior).__name__} lacks. Pass a continuous "
            "distribution such as bj.dist.normal(0, 1) or scipy.stats.norm(0, 1), or wrap a log "
            "density in bj.priors.from_log."
        )
    bounds = prior.support() if callable(getattr(prior, "support", None)) else REAL
    if np.isnan(bounds).any():
        raise BootjackError(
            f"The prior {describe(prior)} has invalid parameters. Check that its scale and "
            "shapes are positive."
        )
    return from_log(prior.logpdf, name=describe(prior), support=bounds)


def describe(prior: Any) -> str:
    """A short name, with the parameters of a SciPy distribution."""
    if isinstance(prior, Prior):
        return prior.name
    if all(hasattr(prior, part) for part in ("dist", "args", "kwds")):
        values = [*map(str, prior.args), *(f"{key}={value}" for key, value in prior.kwds.items())]
        return f"{prior.dist.name}({', '.join(values)})"
    text = str(prior)
    return type(prior).__name__ if text.startswith("<") or "\n" in text else text
