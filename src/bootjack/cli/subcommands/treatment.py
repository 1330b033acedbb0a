"""The effect of a treatment, by regression, by weighting and by both."""

from functools import partial

import bootjack as bj
from bootjack.cli.request import FILE, Analysis, Request, Subcommand
from bootjack.cli.subcommands.steps import data_for, fit_for


def _prepare(request: Request) -> Analysis:
    data, event = data_for(request), request.given(["event"])
    study = bj.treatment_effect(
        fit_for(request, data, request.outcome, request.outcome_model or "linear"),
        fit_for(request, data, request.propensity, request.treatment_model or "logit", **event),
        **request.given(["target", "scale"]),
    )
    bootstrap = partial(study.bootstrap, strata=request.strata)
    return Analysis(data, bootstrap, tables=[*study.tables().items()])


TREATMENT_EFFECT = Subcommand(
    "treatment-effect",
    "A treatment's raw, regression, weighted and doubly robust effects.",
    f"{FILE} OUTCOME and PROPENSITY are formulas in quotes, such as 'y ~ t + x' and 't ~ x'.",
    ("file", "outcome", "propensity"),
    {"runs", "outcome_model", "treatment_model", "event", "target", "scale"},
    ["randhie.csv 'mdvis ~ idp + disea + physlm' 'idp ~ disea + physlm' --plot study.png"],
    _prepare,
)
