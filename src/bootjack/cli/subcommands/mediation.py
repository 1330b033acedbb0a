"""The direct and indirect effects of a treatment."""

from functools import partial
from typing import Any

import bootjack as bj
from bootjack.cli.request import FILE, Analysis, Request, Subcommand
from bootjack.cli.subcommands.steps import data_for, fit_for


def _mediated(fits: Any, request: Request, data: Any, **running: Any) -> "bj.Bootstrap":
    precision, values = running.pop("precision", None), None
    if request.values is not None:
        numeric = request.treatment in data and data[request.treatment].dtype.kind in "iuf"
        values = [_number(each) if numeric else each for each in request.values.split(",")]
    asked = {"treatment": request.treatment, "values": values, **request.given(["scale"])}
    boot = fits.bootstrap(strata=request.strata, **running)
    boot = boot.mediation("outcome", mediator="mediator", **asked)
    return boot if precision is None else boot.extend(precision=precision)


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise bj.BootjackError(f"--values takes two numbers, as in 0,1, not {text!r}.") from None


def _prepare(request: Request) -> Analysis:
    data = data_for(request)
    fits = bj.together(
        mediator=fit_for(request, data, request.mediator, request.mediator_model or "linear"),
        outcome=fit_for(request, data, request.outcome, request.outcome_model or "linear"),
    )
    return Analysis(data, partial(_mediated, fits, request, data))


MEDIATION = Subcommand(
    "mediation",
    "A treatment's direct effect, and its effect through a mediator.",
    f"{FILE} OUTCOME and MEDIATOR are formulas in quotes, such as 'y ~ t * m + x' and 'm ~ t + x'.",
    ("file", "outcome", "mediator"),
    {"runs", "treatment", "values", "outcome_model", "mediator_model", "scale"},
    ["randhie.csv 'mdvis ~ idp + disea' 'disea ~ idp' --treatment idp"],
    _prepare,
    required=["treatment"],
)
