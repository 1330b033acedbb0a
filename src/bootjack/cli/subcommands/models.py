"""A subcommand for each model of `bj.MODELS`."""

from functools import partial
from typing import Any

import bootjack as bj
from bootjack.cli.options import levels_in
from bootjack.cli.request import FILE, Analysis, Request, Subcommand

_EXAMPLES = {
    "linear": [
        "engel.csv 'foodexp ~ income' --side-by-side",
        "anes96.csv 'selfLR ~ age + educ' --cluster TVnews --wild-test educ",
    ],
    "linear_probability": ["anes96.csv 'vote ~ selfLR + age' --scheme wild --p-values"],
    "logit": [
        "anes96.csv 'vote ~ selfLR + age' --ratios --effect selfLR",
        "anes96.csv 'vote ~ selfLR + age' --implied-prior age --plot prior.png",
    ],
    "probit": ["anes96.csv 'vote ~ selfLR + age' --effect --report report.html"],
    "multinomial": ["anes96.csv 'PID ~ selfLR' --base 0 --format csv"],
    "poisson": ["randhie.csv 'mdvis ~ idp + disea' --implied-prior idp"],
    "negative_binomial": ["randhie.csv 'mdvis ~ idp + disea' --ratios"],
    "gamma": ["engel.csv 'foodexp ~ log(income)'"],
    "ordered": ["anes96.csv 'selfLR ~ age + educ' --link probit"],
    "quantile_regression": ["engel.csv 'foodexp ~ income' --q 0.1,0.5,0.9 --plot quantiles.png"],
    "choice": ["modechoice.csv 'choice ~ gc + ttme' --choice-set individual --ratios"],
}


def _fit(spec: Any, request: Request) -> Analysis:
    data, formula = request.read(request.file), request.formula
    options = request.given(spec.options)
    if "q" in options:
        options["q"] = levels_in(options["q"])
    if request.strata is not None:
        formula = bj.formula_without(formula, request.strata, data.columns)
    if request.missing == "listwise":  # a model's rows are complete in all its columns
        options["missing"] = "drop"
    fit = getattr(bj, spec.name)(formula, data, **options)
    if request.vcov is not None:
        fit.covariance(request.vcov)  # refuses one that the fit cannot have
    return Analysis(data, partial(fit.bootstrap, vcov=request.vcov, strata=request.strata), fit)


def _subcommand(spec: Any) -> Subcommand:
    choice = spec.response == "choice"
    traits = {"linear": spec.least_squares, "ratios": spec.ratio, "willingness_to_pay": choice}
    return Subcommand(
        spec.name.replace("_", "-"),
        spec.about,
        f"{FILE} FORMULA is in quotes, such as 'y ~ x + log(z) + C(group)'.",
        ("file", "formula"),
        {"runs", "model", "effects", *spec.options, *filter(traits.get, traits)},
        _EXAMPLES.get(spec.name, ()),
        partial(_fit, spec),
        required=["choice_set"] * choice,
    )


MODELS = [_subcommand(spec) for spec in bj.MODELS.values()]
