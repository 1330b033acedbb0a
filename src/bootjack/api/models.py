"""The functions that fit models."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from bootjack.api.fit import Fit, fittings_of
from bootjack.data.crossing import clusters_as_text
from bootjack.data.design import build_design
from bootjack.data.rows import Missing
from bootjack.data.stored import opened, stored, stream_of
from bootjack.engine import blas
from bootjack.errors import warn
from bootjack.interrupt import uninterrupted
from bootjack.models.fitting import Fitting
from bootjack.models.specs import MODELS, ModelSpec


def _fit(spec: ModelSpec, formula: str, options: dict[str, Any], data: Any) -> Fitting:
    columns = {name: each for name, each in options.items() if name not in spec.settings}
    design, matrix = build_design(
        formula, data, response=spec.response, parts=spec.parts, **columns
    )
    return Fitting.of(
        spec, design, matrix, options | clusters_as_text(options, design.rows.options)
    )


def fit_model(name: str, formula: str, data: Any, **options: Any) -> Fit:
    """Fit the model that one of the functions below is named for."""
    options = {k: v for k, v in options.items() if v is not None}
    spec = MODELS[name].given(options)
    earlier = fittings_of(options.pop("fitted", {}), "fitted")
    data, mentions = stored(data), [formula, *options.values()]
    fit = partial(_fit, spec, formula, options)
    with blas.one_thread():
        if earlier:
            with uninterrupted():
                from bootjack.steps.fitted import fit_chained

            data = opened(data, mentions, "⟦fitted=⟧ needs every row at once")
            fitting = fit_chained(fit, data, earlier, options)
        elif (stream := stream_of(data, mentions)) is not None:
            with uninterrupted():
                from bootjack.streaming.models import fitted

            fitting = fitted(stream, spec, formula, options, fit)
        else:
            fitting = fit(opened(data, mentions))
    return warned(fitting)


def warned(fitting: Fitting) -> Fit:
    """The fit, after a warning of each of its problems."""
    for problem in fitting.problems:
        warn(problem)
    return Fit(fitting)


def linear(
    formula: str,
    data: Any,
    *,
    cluster: Any = None,
    weights: Any = None,
    frequency: Any = None,
    offset: Any = None,
    fitted: Mapping[str, Fit] | None = None,
    missing: Missing = "drop",
) -> Fit:
    """Least squares. The other models take the same arguments.

    Each of the options that name a column also takes an array with a value for each row.

    Args:
        formula: Such as "y ~ x + C(group)". "y ~ x | unit + year" absorbs effects, here and in
            `linear_probability` and `poisson`. In least squares, "y ~ w | x ~ z" and
            "y ~ w | unit | x ~ z" take z as an instrument for x.
        data: A pandas, polars or Arrow frame, a dict of arrays, the path of a file or folder, or
            a lazy query.
        cluster: The column that groups dependent rows. Errors and resampling then go by cluster.
            Two that cross are given as ["firm", "year"] or "firm + year".
        weights: Sampling or precision weights. Their scale does not matter.
        frequency: How many rows each row stands for.
        offset: A column added to the linear predictor.
        fitted: Earlier fits to the same data, by name. Each name is then a column of that fit's
            expected responses, and every replicate refits the whole chain.
        missing: "drop" leaves incomplete rows out and counts them; "raise" refuses them.

    Returns:
        The fit, whose `bootstrap` resamples it.

    Examples:
        >>> bj.linear("y ~ x", {"y": [1, 3, 2, 6], "x": [0, 0, 1, 1]}).coef.round(2).tolist()
        [2.0, 2.0]
    """
    return fit_model("linear", **locals())


def linear_probability(
    formula: str,
    data: Any,
    *,
    event: Any = None,
    cluster: Any = None,
    weights: Any = None,
    frequency: Any = None,
    offset: Any = None,
    fitted: Mapping[str, Fit] | None = None,
    missing: Missing = "drop",
) -> Fit:
    """Least squares on a binary response, with robust errors by default.

    The response is 0 and 1, booleans or two labels. `event` is the outcome modelled, by default
    the second. Other arguments are as for `linear`.

    Returns:
        The fit. Its coefficients are differences in probability.

    Examples:
        >>> data = {"y": [0, 0, 0, 1, 0, 1], "x": [0, 0, 0, 0, 1, 1]}
        >>> bj.linear_probability("y ~ x", data).coef.round(2).tolist()
        [0.25, 0.25]
    """
    return fit_model("linear_probability", **locals())


def logit(
    formula: str,
    data: Any,
    *,
    event: Any = None,
    trials: Any = None,
    cluster: Any = None,
    weights: Any = None,
    frequency: Any = None,
    offset: Any = None,
    fitted: Mapping[str, Fit] | None = None,
    missing: Missing = "drop",
) -> Fit:
    """Logistic regression.

    The response is 0 and 1, booleans or two labels. `event` is the outcome modelled, by default
    the second. With `trials`, a column of counts, the response is the number of events among them,
    and a row is resampled whole. Other arguments are as for `linear`.

    Returns:
        The fit. Its coefficients are log odds ratios.

    Examples:
        >>> bj.logit("y ~ 1", {"y": [0, 1, 1, 1]}).coef.round(2).tolist()
        [1.1]
    """
    return fit_model("logit", **locals())


def probit(
    formula: str,
    data: Any,
    *,
    event: Any = None,
    trials: Any = None,
    cluster: Any = None,
    weights: Any = None,
    frequency: Any = None,
    offset: Any = None,
    fitted: Mapping[str, Fit] | None = None,
    missing: Missing = "drop",
) -> Fit:
    """Probit regression.

    The response is 0 and 1, booleans or two labels. `event` is the outcome modelled, by default
    the second. With `trials`, a column of counts, the response is the number of events among them,
    and a row is resampled whole. Other arguments are as for `linear`.

    Returns:
        The fit. Its coefficients are in standard deviations of the latent error.

    Examples:
        >>> bj.probit("y ~ 1", {"y": [0, 1, 1, 1]}).coef.round(2).tolist()
        [0.67]
    """
    return fit_model("probit", **locals())


def multinomial(
    formula: str,
    data: Any,
    *,
    base: Any = None,
    cluster: Any = None,
    weights: Any = None,
    frequency: Any = None,
    missing: Missing = "drop",
) -> Fit:
    """Multinomial logit, with terms named `category:term`.

    `base` is the category that the others are compared with, by default the last. Other arguments
    are as for `linear`.

    Returns:
        The fit. Its coefficients are log odds ratios against the base.

    Examples:
        >>> bj.multinomial("y ~ 1", {"y": list("aaabbc")}).coef.round(2).to_dict()
        {'a:Intercept': 1.1, 'b:Intercept': 0.69}
    """
    return fit_model("multinomial", **locals())


def poisson(
    formula: str,
    data: Any,
    *,
    exposure: Any = None,
    cluster: Any = None,
    weights: Any = None,
    frequency: Any = None,
    offset: Any = None,
    fitted: Mapping[str, Fit] | None = None,
    missing: Missing = "drop",
) -> Fit:
    """Poisson regression of counts or other amounts that are not negative, with a log link.

    The expected response is proportional to `exposure`. If it is not whole, the errors are robust
    by default. Other arguments are as for `linear`.

    Returns:
        The fit. Its coefficients are log rate ratios.

    Examples:
        >>> bj.poisson("y ~ 1", {"y": [1, 5], "t": [1, 2]}, exposure="t").coef.round(2).tolist()
        [0.69]
    """
    return fit_model("poisson", **locals())


def choice(
    formula: str,
    data: Any,
    *,
    choice_set: Any,
    event: Any = None,
    cluster: Any = None,
    weights: Any = None,
    frequency: Any = None,
    offset: Any = None,
    missing: Missing = "drop",
) -> Fit:
    """Conditional logit: one row for each alternative, of which one in each set is chosen.

    `choice_set` is the column that tells the sets apart; resampling keeps them whole. There is no
    intercept. Other arguments are as for `logit`.

    Returns:
        The fit. Its coefficients are changes in utility.

    Examples:
        >>> data = {"y": [1, 0, 1, 0, 0, 1], "price": [1, 2] * 3, "trip": [1, 1, 2, 2, 3, 3]}
        >>> bj.choice("y ~ price", data, choice_set="trip").coef.round(2).tolist()
        [-0.69]
    """
    return fit_model("choice", **locals())
