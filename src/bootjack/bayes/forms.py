"""A likelihood of one parameter, as a record of names and numbers that can be saved."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import gammaln, hyp2f1, xlog1py, xlogy

from bootjack.arrays import Array
from bootjack.bayes.densities.screening import Screened
from bootjack.bayes.numerics.functions import LogDensity, like_input
from bootjack.bayes.numerics.support import REAL, Support
from bootjack.bayes.numerics.tables import look_up


def _normal(t: Any, theta: Any, std_error: float) -> Array:
    return -(((t - theta) / std_error) ** 2) / 2


def _binomial(t: Any, theta: Any, n: float) -> Array:
    s, f = n * t, n * (1 - t)
    return xlogy(s, theta) + xlog1py(f, -theta) - gammaln(s + 1) - gammaln(f + 1)


def _poisson(t: Any, theta: Any, exposure: float) -> Array:
    return xlogy(exposure * t, exposure * theta) - exposure * theta - gammaln(exposure * t + 1)


def _gamma(t: Any, theta: Any, shape: float, power: float) -> Array:
    """(t/θ)^power is gamma with mean 1: a variance or a mean (1), an SD (2) or a rate (−1)."""
    log_ratio = power * np.log(t / theta)
    return shape * (log_ratio - np.expm1(log_ratio)) - np.log(t)


def _correlation(r: Any, theta: Any, n: float) -> Array:
    """Hotelling's form of the density of a normal sample's correlation."""
    return (
        (n - 1) / 2 * np.log1p(-(theta**2))
        + (n - 4) / 2 * np.log1p(-(r**2))
        - (n - 1.5) * np.log1p(-theta * r)
        + np.log(hyp2f1(0.5, 0.5, n - 0.5, (1 + theta * r) / 2))
    )


def _student(t: Any, theta: Any, width: float, power: float) -> Array:
    return -power * np.log1p(((t - theta) / width) ** 2)


def _normal_in_log(t: Any, theta: Any, std_error: float) -> Array:
    return _normal(np.log(t), np.log(theta), std_error)


# log f_θ(t), the density of an estimator at t, up to a constant that is free of both.
LAWS: dict[str, Callable[..., Array]] = {
    "normal": _normal,
    "binomial": _binomial,
    "poisson": _poisson,
    "gamma": _gamma,
    "correlation": _correlation,
}
OF_COUNTS = ("binomial", "poisson")  # the laws whose values lie on a lattice
FORMS: dict[str, Callable[..., Array]] = {**LAWS, "student": _student, "log": _normal_in_log}


@dataclass(frozen=True, eq=False)
class Likelihood:
    """The log likelihood of one parameter, up to a constant. Call it on a number or an array.

    Attributes:
        name: How the output describes it.
        form: The name of a closed form, or "table".
        parameters: The estimate and then the form's constants; or the table.
        support: The parameter's range.
        n: The number of observations behind it, if known.
        notes: What a reader should know about it.
        ignores: The parts of the design that it does not allow for: any of "clusters", "blocks",
            "strata" and "weights".
        ratio_df: The degrees of freedom of the variance ratio if this model is true, where known.
        asymptotic: Whether it holds only in large samples.

    Examples:
        >>> bj.likelihoods.normal(0, 1)([1, 2])
        array([-0.5, -2. ])
    """

    name: str
    form: str
    parameters: Array = field(repr=False)
    support: tuple[float, float] = REAL
    n: float | None = None
    notes: tuple[str, ...] = ()
    ignores: tuple[str, ...] = ()
    ratio_df: float | None = None
    asymptotic: bool = False

    def __call__(self, theta: ArrayLike) -> Any:
        return like_input(self.log, theta)

    def log(self, theta: Array) -> Array:
        """On a vector: −inf outside the support, and NaN beyond a table."""
        inside = Support(*self.support).inside(theta)
        values = np.where(np.isnan(theta), np.nan, -np.inf)
        with np.errstate(over="ignore", divide="ignore"):
            values[inside] = self._log(theta[inside])
        return values

    def _log(self, theta: Array) -> Array:
        if self.form == "table":
            return look_up(Support(*self.support).free(theta), self.parameters)
        estimate, *constants = self.parameters
        return FORMS[self.form](estimate, theta, *constants)

    def parametric_density(self) -> LogDensity | None:
        """The log density of this model's own parametric bootstrap, where that is known."""
        if self.form not in LAWS:
            return None
        estimate, *constants = self.parameters
        return lambda theta: LAWS[self.form](theta, estimate, *constants)

    def prepared(self, sample: Screened, cover: Array) -> "Likelihood":
        """This likelihood, in a form that is cheap to evaluate over `cover` and its own range."""
        return self


@dataclass(frozen=True, eq=False, kw_only=True)
class Supplied(Likelihood):
    """A likelihood that is computed by a user's function."""

    form: str = "function"
    parameters: Array = field(default_factory=lambda: np.empty(0), repr=False)
    function: LogDensity = field(repr=False)
    bootstrap_density: LogDensity | None = field(default=None, repr=False)

    def _log(self, theta: Array) -> Array:
        return self.function(theta)

    def parametric_density(self) -> LogDensity | None:
        return self.bootstrap_density
