"""Ready mechanisms for a `Schedule`: the six regression models, and rows of a table.

A model's `predictor` is a dict of coefficients by parent, such as `{"x": 0.5, "arm": {"a": 0,
"b": 1}}`; a function of the parents, such as `lambda x, z: x * z`; or a `Mechanism`.

A unit's noise does not depend on its predictor, and its response never falls as the predictor
rises, so that its potential outcomes are those of one and the same unit.
"""

from collections.abc import Hashable, Mapping
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from bootjack.arrays import AnyArray, Array, Codes
from bootjack.errors import BootjackError, listing, unknown
from bootjack.models.families import CATEGORICAL, LOGIT, NORMAL, POISSON, PROBIT, Family
from bootjack.probability import checks, dist
from bootjack.schedules.predictors import Predictor, as_predictor, combined
from bootjack.schedules.variables import Mechanism, Values, as_column, uniforms

__all__ = [
    "Mechanism",
    "latent_logit",
    "latent_probit",
    "linear",
    "linear_probability",
    "logit",
    "multinomial",
    "poisson",
    "probit",
    "rows",
    "threshold",
]

_LARGEST_RATE = 1e9


def linear(
    predictor: Predictor, *, intercept: float = 0.0, sigma: Predictor = 1.0, noise: Any = None
) -> Mechanism:
    """Y = predictor + sigma × noise.

    Args:
        predictor: Coefficients by parent, or a function of the parents.
        intercept: Added to the predictor.
        sigma: The scale of the noise: a number, a variable's name or a function of parents.
        noise: A distribution or a `Box`. By default, standard normal.

    Examples:
        >>> world = bj.Schedule(x=1, y=bj.mechanisms.linear({"x": 2}, intercept=1))
        >>> round(float(world.sample(10_000, rng=1).y.mean()), 1)
        3.0
    """
    if noise is not None and not hasattr(noise, "rvs"):
        raise BootjackError(f"noise must be a distribution or a Box, not {noise!r}. Try sigma=.")

    def rule(rng: np.random.Generator, eta: Array, scale: Array) -> Array:
        checks.non_negative("sigma", scale)
        if noise is None:
            return NORMAL.draw(eta, rng, scale)
        return NORMAL.mean(eta) + scale * noise.rvs(size=len(eta), random_state=rng)

    return combined(rule, as_predictor(predictor, intercept), as_predictor(sigma))


def linear_probability(
    predictor: Predictor, *, intercept: float = 0.0, clip: bool = False
) -> Mechanism:
    """Y is 1 with a probability equal to the predictor, and otherwise 0.

    Args:
        predictor: Coefficients by parent, or a function of the parents.
        intercept: Added to the predictor.
        clip: Take a predictor outside [0, 1] as 0 or 1. The coefficients are then no longer the
            true slopes, so by default such a predictor is refused.

    Examples:
        >>> world = bj.Schedule(x=1, y=bj.mechanisms.linear_probability({"x": 0.3}))
        >>> round(float(world.sample(10_000, rng=1).y.mean()), 1)
        0.3
    """

    def rule(rng: np.random.Generator, eta: Array) -> AnyArray:
        chance = NORMAL.mean(eta)
        if not clip and (np.abs(chance - 0.5) > 0.5 + 1e-12).any():
            raise BootjackError(
                f"The linear probabilities run from {chance.min():.3g} to {chance.max():.3g}, "
                "outside [0, 1]. Use a logit; or, in mechanisms.linear_probability, change the "
                "coefficients or pass clip=True."
            )
        return (uniforms(rng, len(eta)) < chance).astype(np.int64)

    return combined(rule, as_predictor(predictor, intercept))


def logit(predictor: Predictor, *, intercept: float = 0.0) -> Mechanism:
    """Y is 1 with log odds equal to the predictor, and otherwise 0.

    Examples:
        >>> world = bj.Schedule(x=1, y=bj.mechanisms.logit({"x": 2.2}))
        >>> round(float(world.sample(10_000, rng=1).y.mean()), 1)
        0.9
    """
    return threshold(latent_logit(predictor, intercept=intercept))


def probit(predictor: Predictor, *, intercept: float = 0.0) -> Mechanism:
    """Y is 1 with probability Φ(predictor), and otherwise 0.

    Examples:
        >>> world = bj.Schedule(x=1, y=bj.mechanisms.probit({"x": 0.84}))
        >>> round(float(world.sample(10_000, rng=1).y.mean()), 1)
        0.8
    """
    return threshold(latent_probit(predictor, intercept=intercept))


def latent_logit(predictor: Predictor, *, intercept: float = 0.0) -> Mechanism:
    """The latent variable of a logit model, predictor + U with U logistic. See `threshold`.

    Examples:
        >>> world = bj.Schedule(x=1, y=bj.mechanisms.latent_logit({"x": 2}))
        >>> round(float(world.sample(10_000, rng=1).y.std()), 1)
        1.8
    """
    return _latent(LOGIT, as_predictor(predictor, intercept))


def latent_probit(predictor: Predictor, *, intercept: float = 0.0) -> Mechanism:
    """The latent variable of a probit model, predictor + U with U normal. See `threshold`.

    Examples:
        >>> world = bj.Schedule(x=1, y=bj.mechanisms.latent_probit({"x": 2}))
        >>> round(float(world.sample(10_000, rng=1).y.std()), 1)
        1.0
    """
    return _latent(PROBIT, as_predictor(predictor, intercept))


def threshold(latent: Predictor) -> Mechanism:
    """Y is 1 where a latent variable, given by name, is at least 0; otherwise Y is 0.

    Examples:
        >>> bj.Schedule(z=[-1, 2], y=bj.mechanisms.threshold("z")).sample(2).y.tolist()
        [0, 1]
    """
    return combined(lambda rng, value: (value >= 0).astype(np.int64), as_predictor(latent))


def multinomial(
    predictors: Mapping[Hashable, Predictor],
    *,
    base: Hashable,
    intercepts: Mapping[Hashable, float] | None = None,
) -> Mechanism:
    """Y is a category, with log odds against the base equal to that category's predictor.

    Each unit takes the category of greatest utility, its predictor plus Gumbel noise. So raising
    one predictor moves units into that category, and never between two others.

    Args:
        predictors: The predictor of each category but the base.
        base: The last category, whose predictor is 0.
        intercepts: Added to the predictors, by category.

    Examples:
        >>> world = bj.Schedule(x=1, y=bj.mechanisms.multinomial({"bus": {"x": 2.2}}, base="car"))
        >>> round(float(world.sample(10_000, rng=1).y.eq("bus").mean()), 1)
        0.9
    """
    if not isinstance(predictors, Mapping) or not predictors or base in predictors:
        raise BootjackError(
            "Give a predictor for each category but the base, as in "
            "multinomial({'bus': {'income': -1}, 'rail': {'income': 0.5}}, base='car')."
        )
    shifts = dict(intercepts or {})
    for label in shifts.keys() - predictors.keys():
        raise unknown("category", label, predictors)
    dtype = pd.CategoricalDtype([*predictors, base])

    def rule(rng: np.random.Generator, *etas: Array) -> pd.Categorical:
        eta = np.column_stack(etas)
        checks.finite("A category's predictor", eta[eta != -np.inf])
        return pd.Categorical.from_codes(best_utility(CATEGORICAL.mean(eta), rng), dtype=dtype)

    parts = [as_predictor(each, shifts.get(label, 0.0)) for label, each in predictors.items()]
    return combined(rule, *parts, categories={None: dtype})


def best_utility(shares: Array, rng: np.random.Generator) -> Codes:
    """For each row of shares, the place with the greatest log share plus Gumbel noise."""
    with np.errstate(divide="ignore"):
        return (np.log(shares) + rng.gumbel(size=shares.shape)).argmax(axis=1)


def poisson(
    predictor: Predictor, *, intercept: float = 0.0, exposure: Predictor = 1.0
) -> Mechanism:
    """Y is a Poisson count with mean exposure × exp(predictor).

    Args:
        predictor: Coefficients by parent, or a function of the parents.
        intercept: Added to the predictor.
        exposure: A number, a variable's name or a function of parents.

    Examples:
        >>> world = bj.Schedule(x=1, y=bj.mechanisms.poisson({"x": 0}, exposure=3))
        >>> round(float(world.sample(10_000, rng=1).y.mean()), 1)
        3.0
    """

    def rule(rng: np.random.Generator, eta: Array, size: Array) -> AnyArray:
        with np.errstate(over="ignore", invalid="ignore"):
            rate = checks.non_negative("exposure", size) * POISSON.mean(eta)
        wanted = f"at most {_LARGEST_RATE:.0e} (the predictor is its logarithm)"
        checks.require("A Poisson mean", rate, wanted, lambda x: x <= _LARGEST_RATE)
        # By inversion: NumPy's sampler uses more or fewer random numbers as the mean changes.
        return dist.poisson(rate).ppf(uniforms(rng, len(rate))).astype(np.int64)

    return combined(rule, as_predictor(predictor, intercept), as_predictor(exposure))


def rows(table: Any, *, weights: ArrayLike | None = None, resample: bool = True) -> Mechanism:
    """Variables drawn jointly as rows of a table; setting one of them leaves the others alone.

    Name them by a tuple of columns: `Schedule({("age", "race"): rows(table)}, ...)`. Text becomes
    categorical, and an intervention must keep to its labels.

    Args:
        table: A pandas, polars or Arrow frame.
        weights: The relative chance of each row.
        resample: If false, the design is fixed: whole copies of the table, in order, and for any
            units left over a sample of its rows without replacement.

    Examples:
        >>> table = bj.mechanisms.rows(pd.DataFrame({"a": [1, 2], "b": [3, 4]}), resample=False)
        >>> bj.Schedule({("a", "b"): table}).sample(4).b.tolist()
        [3, 4, 3, 4]
    """
    if not isinstance(table, pd.DataFrame):
        try:
            table = nw.from_native(table, eager_only=True).to_pandas()
        except TypeError:
            raise BootjackError(f"rows needs a data frame, not a {type(table).__name__}.") from None
    if table.empty or table.columns.has_duplicates:
        raise BootjackError(
            f"rows needs some rows, and distinct columns: {listing(table.columns)}."
        )
    size, chances = len(table), _chances(weights, len(table), resample)
    columns = {name: as_column(values).copy() for name, values in table.items()}
    columns = {k: pd.Categorical(v) if v.dtype == object else v for k, v in columns.items()}

    def generate(values: Values, rng: np.random.Generator, n: int) -> dict[str, Any]:
        drawn = rng.choice(size, n, p=chances) if resample else _in_order(size, n, rng)
        return {name: column[drawn] for name, column in columns.items()}

    labelled = {k: v.dtype for k, v in columns.items() if isinstance(v, pd.Categorical)}
    return Mechanism((), generate, categories=labelled)


def _latent(family: Family, predictor: Mechanism) -> Mechanism:
    noise = family.latent
    assert noise is not None
    return combined(lambda rng, eta: eta + noise(rng, eta.shape), predictor)


def _in_order(size: int, n: int, rng: np.random.Generator) -> AnyArray:
    rest = np.sort(rng.choice(size, n % size, replace=False))
    return np.concatenate([np.tile(np.arange(size), n // size), rest])


def _chances(weights: ArrayLike | None, size: int, resample: bool) -> Array | None:
    if weights is None:
        return None
    if not resample:
        raise BootjackError("weights have no part in a fixed design. Repeat the rows instead.")
    given = checks.non_negative("Each weight", weights)
    if given.shape != (size,) or not given.any():
        raise BootjackError(f"Give a weight for each of the {size:,} rows, not all of them 0.")
    return given / given.sum()
