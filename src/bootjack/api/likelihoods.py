"""The functions that fit models declared by a log density: some built in, or your own."""

from collections.abc import Callable, Mapping
from typing import Any

from bootjack.api.fit import Fit
from bootjack.api.models import fit_model, warned
from bootjack.data.rows import Missing
from bootjack.engine import blas
from bootjack.interrupt import uninterrupted


def negative_binomial(
    formula: str,
    data: Any,
    *,
    exposure: Any = None,
    cluster: Any = None,
    weights: Any = None,
    frequency: Any = None,
    offset: Any = None,
    missing: Missing = "drop",
) -> Fit:
    """Regression of counts whose variance is mu + alpha mu², with a log link.

    The arguments are as for `poisson`.

    Returns:
        The fit: log rate ratios, and then `log_alpha`. That is −inf if the counts vary no more
        than Poisson's law says, and the other coefficients are then Poisson's.

    Examples:
        >>> bj.negative_binomial("y ~ 1", {"y": [0, 0, 1, 2, 9]}).coef.round(2).to_dict()
        {'Intercept': 0.88, 'log_alpha': 0.68}
    """
    return fit_model("negative_binomial", **locals())


def gamma(
    formula: str,
    data: Any,
    *,
    cluster: Any = None,
    weights: Any = None,
    frequency: Any = None,
    offset: Any = None,
    missing: Missing = "drop",
) -> Fit:
    """Regression of positive amounts whose variance is mu² / shape, with a log link.

    The arguments are as for `linear`.

    Returns:
        The fit: log ratios of means, and then `log_shape`, by maximum likelihood.

    Examples:
        >>> bj.gamma("y ~ 1", {"y": [1, 2, 3, 10]}).coef.round(2).to_dict()
        {'Intercept': 1.39, 'log_shape': 0.42}
    """
    return fit_model("gamma", **locals())


def ordered(
    formula: str,
    data: Any,
    *,
    link: str = "logit",
    cluster: Any = None,
    weights: Any = None,
    frequency: Any = None,
    offset: Any = None,
    missing: Missing = "drop",
) -> Fit:
    """Regression of ordered categories: P(y <= k) = F(cut_k − x b).

    Args:
        formula: The response holds numbers, or is a categorical in its order. For text, write
            `C(rating, levels=['low', 'high']) ~ x`. There may be up to 20 categories.
        data: As for `linear`, as are the options but `link`.
        link: "logit" or "probit", which gives F.

    Returns:
        The fit: the coefficients, with no intercept, and then terms such as `cut[low|medium]`.

    Examples:
        >>> data = {"y": [1, 1, 2, 3, 1, 2, 3, 3], "x": [0, 0, 0, 0, 1, 1, 1, 1]}
        >>> bj.ordered("y ~ x", data).coef.round(2).to_dict()
        {'x': 1.1, 'cut[1|2]': 0.0, 'cut[2|3]': 1.1}
    """
    return fit_model("ordered", **locals())


def maximum_likelihood(
    log_density: Callable[..., Any],
    data: Any,
    predictors: Mapping[str, str],
    *,
    mean: Callable[..., Any] | None = None,
    start: Any = None,
    cluster: Any = None,
    weights: Any = None,
    frequency: Any = None,
    missing: Missing = "drop",
) -> Fit:
    """Fit your own likelihood. It is differentiated exactly, and compiled for the bootstrap.

    Only a true maximum is accepted. A replicate that has none is NaN, and is counted.

    Args:
        log_density: One row's, written with NumPy and `scipy.special`. Its parameters are named
            for the predictors and for columns of numbers. Any other keeps its default.
        data: As for `linear`, as are the options after `start`.
        predictors: The right side of a formula for each, such as `{"mean": "x", "log_sd": "1"}`.
        mean: The expected response, for effects and predictions: a function of some predictors.
        start: The coefficients to set out from, in order or as a dict of some, in which a
            predictor's name stands for its intercept. The others start at 0.

    Returns:
        The fit, with terms such as `mean:x`, or with one predictor just `x`.

    Examples:
        >>> def exponential(t, rate):
        ...     return rate - np.exp(rate) * t
        >>> bj.maximum_likelihood(exponential, {"t": [1, 3]}, {"rate": "1"}).coef.round(2).tolist()
        [-0.69]
    """
    options = {name: each for name, each in locals().items() if each is not None}
    with uninterrupted():
        from bootjack.models.densities.users import fit_users

    with blas.one_thread():
        return warned(fit_users(options.pop("data", None), options))
