"""What a model's replicates say beyond its coefficients: effects, ratios, predictions, shares."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial, singledispatch
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from bootjack.arrays import Array
from bootjack.effects import curves, panels, quantiles
from bootjack.effects.changes import Affected, inputs
from bootjack.effects.estimator import EffectEstimator
from bootjack.effects.plans import (
    EffectPlan,
    curve_plan,
    effect_plan,
    prediction_plan,
    shares_plan,
    variables_of,
)
from bootjack.engine import blas
from bootjack.errors import BootjackError, listing, unknown
from bootjack.models.coefficients import Coefficients
from bootjack.run import drawing
from bootjack.run.derived import derive
from bootjack.run.replicates import Replicates
from bootjack.run.terms import Term

Planner: TypeAlias = Callable[[Coefficients], EffectPlan]

CAUSAL = (
    "These compare the model's predictions. They are what an intervention would do only if the "
    "model is a response schedule."
)
_INSTRUMENTED = (
    "An endogenous regressor's is what an intervention would do only if the instruments act on the "
    "response through the regressors alone, and are as good as random."
)
_SEPARATED = (
    "Where the fit rules an outcome out, so do its replicates. The intervals add the uncertainty "
    "in those rows from exact limits for a count of 0."
)
_STEP = (
    "The outcomes are separated, so the response is a step that may lie anywhere between them. A "
    "slope across it, or a prediction within it, is NaN."
)
_RIVALS = "Each is on the chance of an alternative that changes while its rivals stay."
_OTHERS = ("average", "typical")
_SCALES = ("difference", "ratio")


def effect(boot: Replicates, variable: str | None, *, scale: str) -> Replicates:
    if scale not in _SCALES:
        raise unknown("scale", scale, _SCALES)
    source, ratio = _model(boot, "effect"), scale == "ratio"
    title = f"Average effects, as {scale}s"
    if source.fitting.solution.quantiles:
        with blas.one_thread():
            found, notes = quantiles.effects(boot, source, variable, ratio)
        return _retitled(found, title, [*notes, CAUSAL])

    if source.fitting.design.has_parts:
        with blas.one_thread():
            found, notes = panels.effects(boot, source, variable, ratio)
        causal = CAUSAL if source.fitting.design.instruments is None else _INSTRUMENTED
        return _retitled(found, title, [*notes, causal])

    planned = partial(effect_plan, variable=variable, ratio=ratio)
    made = _carried_out(boot, planned, title, float(ratio))
    notes = [_RIVALS] * (source.fitting.sets is not None)
    return made.described(notes=(*made.provenance.notes, *notes, CAUSAL))


def curve(boot: Replicates, name: str, at: Any, others: str) -> Replicates:
    if others not in _OTHERS:
        raise unknown("others=", others, _OTHERS)
    source = _model(boot, "curve")
    if (fitting := source.original).sets is not None:
        raise BootjackError(
            "A choice model's chances rest on the rivals. Use shares(by=, change=)."
        )
    (variable,) = variables_of(fitting, str(name))
    values = curves.points(fitting, variable, at)
    if others == "typical":
        whole = fitting.in_memory("others='typical' needs every row at once")
        frame, notes = curves.typical(whole, name, values)
        made = _predicted(boot, frame, average=False, offset=None, exposure=None)
    elif fitting.solution.quantiles:
        raise BootjackError("An average of quantiles is no quantile. Pass others='typical'.")
    else:
        planned = partial(curve_plan, variable=variable, values=values)
        made = _carried_out(boot, planned, "Predictions")
        notes = [f"Each averages over the rows of the fit, with {name!r} set in all of them."]
    made = made.described(notes=(*made.provenance.notes, *notes, CAUSAL))
    return replace(made, terms=curves.along(fitting, made.terms, name, values))


def predictions(
    boot: Replicates, data: Any, *, average: bool, offset: Any, exposure: Any
) -> Replicates:
    made = _predicted(boot, data, average=average, offset=offset, exposure=exposure)
    fitting, plain = _model(boot, "predict").original, offset is None and exposure is None
    if average or not plain or (found := curves.only_change(fitting, data)) is None:
        return made
    return replace(made, terms=curves.along(fitting, made.terms, *found))


def _predicted(
    boot: Replicates, data: Any, *, average: bool, offset: Any, exposure: Any
) -> Replicates:
    source = _model(boot, "predict")
    title = "Average prediction" if average else "Predictions"
    if source.fitting.solution.quantiles:
        with blas.one_thread():
            found, notes = quantiles.predictions(boot, source, data, average, offset, exposure)
        return _retitled(found, title, notes)
    if source.fitting.design.has_parts:
        with blas.one_thread():
            found, notes = panels.predictions(boot, source, data, average, offset, exposure)
        return _retitled(found, title, notes)
    if data is None:
        boot = replace(boot, estimator=source.in_memory("predict() has a value for each row"))
    given = {"data": data, "average": average, "offset": offset, "exposure": exposure}
    return _carried_out(boot, partial(prediction_plan, **given), title)


def shares(boot: Replicates, by: str, change: Mapping[str, Any] | None) -> Replicates:
    _choice_model(boot, "shares")
    notes = () if change is None else (CAUSAL,)
    return _carried_out(
        boot, lambda source: replace(shares_plan(source, by, change), notes=notes), "Shares"
    )


def ratios(boot: Replicates) -> Replicates:
    fitting = _model(boot, "ratios").fitting
    kind, name = fitting.spec.name, fitting.spec.ratio
    if name is None:
        raise BootjackError(
            f"The exponential of a {kind.replace('_', ' ')} model's coefficient is neither an "
            "odds ratio nor a rate ratio. Use ⟦effect(scale='ratio')|--effect --scale ratio⟧ for "
            "a ratio of averages."
        )
    terms = boot.names if fitting.spec.by_category else fitting.design.terms
    made = derive(boot, {term: _Exponential(term) for term in terms})
    notes = [CAUSAL]
    if "Intercept" in fitting.design.terms:
        notes.insert(0, f"An intercept gives the {name.lower()} where every other term is 0.")
    return _retitled(made, f"{name} ratios", notes)


def willingness_to_pay(boot: Replicates, price: str) -> Replicates:
    design = _choice_model(boot, "willingness_to_pay").fitting.design
    column = boot.position(price)
    names = inputs(*(factor for factor in design.factors if factor.name == price))
    if Affected.of(design, names).columns.tolist() != [column]:
        raise BootjackError(
            f"{price!r} is not a number that enters the model through one term alone, so money "
            "has no single value.⟦ Use derive() for the ratio that you need.|⟧"
        )
    others = {term: _Worth(term, price) for term in boot.names if term != price}
    if not others:
        raise BootjackError(f"The model has no term but {price!r} to pay for. Add an attribute.")
    notes, own = [CAUSAL], boot.rows(0.95, "normal", "two-sided", False)[column]
    if not own.conf_high < 0:
        notes.insert(
            0,
            f"The data do not show that a higher {price!r} deters: its coefficient may be 0 or "
            "more. These ratios may then be of any size.",
        )
    title = f"Willingness to pay, in units of {listing([price])}"
    return _retitled(derive(boot, others), title, notes)


@dataclass(frozen=True)
class _Exponential:
    term: str

    def __call__(self, coefficients: pd.DataFrame) -> Any:
        return np.exp(coefficients[self.term].to_numpy())


@dataclass(frozen=True)
class _Worth:
    term: str
    price: str

    def __call__(self, coefficients: pd.DataFrame) -> Any:
        return -coefficients[self.term].to_numpy() / coefficients[self.price].to_numpy()


def _model(boot: Replicates, action: str) -> Coefficients:
    source = boot.live(action)
    if not isinstance(source, Coefficients):
        raise BootjackError(
            f"{action} reads a model's coefficients.⟦ Call it on the result of fit.bootstrap().|⟧"
        )
    return source


def _choice_model(boot: Replicates, action: str) -> Coefficients:
    source = _model(boot, action)
    if source.fitting.sets is None:
        raise BootjackError(
            f"{action} is for a model from bj.choice. ⟦Use effect() or predict().|Use --effect.⟧"
        )
    return source


@singledispatch
def estimated(
    parent: Coefficients, stored: Array, planned: Planner, null: float
) -> tuple[EffectEstimator, EffectPlan]:
    """The estimator of some planned terms, in the way that suits a kind of refits."""
    plan = planned(parent)
    terms = planned_terms(plan, null)
    source = EffectEstimator(parent, stored, terms, plan.averages, plan.compare, ratios=null == 1)
    return source, plan


def planned_terms(plan: EffectPlan, null: float) -> list[Term]:
    cases = plan.no_effect or [None] * len(plan.terms)
    return [
        Term(name, null=null if own is None else math.nan, no_effect=own)
        for name, own in zip(plan.terms, cases, strict=True)
    ]


def _carried_out(boot: Replicates, planned: Planner, title: str, null: float = 0.0) -> Replicates:
    parent = _model(boot, title)
    with blas.one_thread():
        source, plan = estimated(parent, boot.raw, planned, null)
        draws = drawing.draw(source, 0, drawing.count_for(source, boot.n_resamples))
    notes = []
    if parent.model.ruled_out.size:
        undefined = np.isnan(source.estimate)
        notes = [_SEPARATED] * (not undefined.all()) + [_STEP] * int(undefined.any())
    return _retitled(Replicates.of(source, draws, boot.provenance), title, [*notes, *plan.notes])


def _retitled(made: Replicates, title: str, notes: list[str]) -> Replicates:
    before = made.provenance
    return made.described(title=f"{title}. {before.title}", notes=(*before.notes, *notes))
