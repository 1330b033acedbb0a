"""What the subcommands of several models share."""

from typing import Any

import bootjack as bj
from bootjack.cli.request import Request

_SHARED = ("cluster", "weights", "frequency", "missing")


def data_for(request: Request) -> Any:
    """The table that all the models are fitted to."""
    if request.missing == "listwise":
        raise bj.BootjackError(
            "Each model keeps its own complete rows. Use --missing drop or raise."
        )
    return request.read(request.file)


def fit_for(request: Request, data: Any, formula: str, model: str, **own: Any) -> "bj.Fit":
    """One of the models, by the name of its subcommand."""
    if request.strata is not None:
        formula = bj.formula_without(formula, request.strata, data.columns)
    return getattr(bj, model.replace("-", "_"))(formula, data, **request.given(_SHARED), **own)
