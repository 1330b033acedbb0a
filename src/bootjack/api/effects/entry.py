"""What a model's replicates say beyond its coefficients: effects, ratios, predictions, shares."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from bootjack.api import drawing
from bootjack.api.effects.changes import Affected, inputs
from bootjack.api.effects.plans import Plan, effect_plan, prediction_plan, shares_plan
from bootjack.api.effects.source import EffectSource
from bootjack.api.regression.coefficients import Coefficients
from bootjack.api.results import Bootstrap
from bootjack.api.saving.recipes import made_by
from bootjack.engine import blas
from bootjack.errors import BootjackError, listing, unknown

CAUSAL = (
    "These compare the model's predictions. They are what an intervention would do only if the "
    "model is a response schedule."
)
_SEPARATED = (
    "Where the fit rules an outcome out, so do its replicates. The intervals add the uncertainty "
    "in those rows from exact limits for a count of 0."
)
_STEP = (
    "The outcomes are separated, so the response is a step that may lie anywhere between them. A "
    "slope across it, or a prediction within it, is NaN."
)
_SCALES = ("difference", "ratio")
_RATIOS = {"logit": "Odds", "multinomial": "Odds", "choice": "Odds", "poisson": "Rate"}


def effect(boot: Bootstrap, variable: str | None, *, scale: str) -> Bootstrap:
    if scale not in _SCALES:
        raise unknown("scale", scale, _SCALES)
    source, ratio = _model(boot, "effect"), scale == "ratio"

    def plan() -> Plan:
        made = effect_plan(source, variable, ratio=ratio)
        notes = list(made.notes)
        if ratio and not all(term.endswith("]") for term in made.terms):
            notes.append("The ratio for a number x compares x + 1 with x.")
        if source.fitting.sets is not None:
            notes.append(
                "Each is on the chance of an alternative that changes while its rivals stay."
            )
        return replace(made, notes=[*notes, CAUSAL])

    made = _carried_out(boot, plan, f"Average effects, as {scale}s", float(ratio))
    return made_by(made, "effect", variable=variable, scale=scale)


def predictions(
    boot: Bootstrap, data: Any, *, average: bool, offset: Any, exposure: Any
) -> Bootstrap:
    fitting = _model(boot, "predict").original
    title = "Average prediction" if average else "Predictions"
    made = _carried_out(
        boot, lambda: prediction_plan(fitting, data, average, offset, exposure), title
    )
    return made_by(made, "predict", data=data, average=average, offset=offset, exposure=exposure)


def shares(boot: Bootstrap, by: str, change: Mapping[str, Any] | None) -> Bootstrap:
    source = _choice_model(boot, "shares")
    notes = () if change is None else (CAUSAL,)
    made = _carried_out(
        boot, lambda: replace(shares_plan(source, by, change), notes=notes), "Shares"
    )
    return made_by(made, "shares", by=by, change=change)


def ratios(boot: Bootstrap) -> Bootstrap:
    kind = _model(boot, "ratios").fitting.kind
    if kind not in _RATIOS:
        raise BootjackError(
            f"The exponential of a {kind.replace('_', ' ')} model's coefficient is neither an odds "
            "ratio nor a rate ratio. Use effect(scale='ratio') for a ratio of averages."
        )
    made, name = boot.derive({term: _Exponential(term) for term in boot.terms}), _RATIOS[kind]
    notes = [CAUSAL]
    if "Intercept" in _model(boot, "ratios").fitting.design.terms:
        notes.insert(0, f"An intercept gives the {name.lower()} where every other term is 0.")
    return made_by(_retitled(made, f"{name} ratios", notes, null=1.0), "ratios")


def willingness_to_pay(boot: Bootstrap, price: str) -> Bootstrap:
    design = _choice_model(boot, "willingness_to_pay").fitting.design
    column = boot.position(price)
    names = inputs(*(factor for factor in design.factors if factor.name == price))
    if Affected.of(design, names).columns.tolist() != [column]:
        raise BootjackError(
            f"{price!r} is not a number that enters the model through one term alone, so money has "
            "no single value. Use derive() for the ratio that you need."
        )
    others = {term: _Worth(term, price) for term in boot.terms if term != price}
    if not others:
        raise BootjackError(f"The model has no term but {price!r} to pay for. Add an attribute.")
    notes, own = [CAUSAL], boot.tables.rows(0.95, "normal", "two-sided", False)[column]
    if not own.conf_high < 0:
        notes.insert(
            0,
            f"The data do not show that a higher {price!r} deters: its coefficient may be 0 or "
            "more. These ratios may then be of any size.",
        )
    title = f"Willingness to pay, in units of {listing([price])}"
    return made_by(_retitled(boot.derive(others), title, notes), "willingness_to_pay", price=price)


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


def _model(boot: Bootstrap, action: str) -> Coefficients:
    source = boot.live(action)
    if not isinstance(source, Coefficients):
        raise BootjackError(
            f"{action} reads a model's coefficients. Call it on the result of fit.bootstrap()."
        )
    return source


def _choice_model(boot: Bootstrap, action: str) -> Coefficients:
    source = _model(boot, action)
    if source.fitting.sets is None:
        raise BootjackError(f"{action} is for a model from bj.choice. Use effect() or predict().")
    return source


def _carried_out(
    boot: Bootstrap, planned: Callable[[], Plan], title: str, null: float = 0.0
) -> Bootstrap:
    parent = _model(boot, title)
    stored = drawing.rescaled(boot.tables.draws, boot.tables.estimate, 1 / boot.about.spread)
    with blas.one_thread():
        plan = planned()
        source = EffectSource(parent, stored, plan.averages, plan.compare, ratios=null == 1)
        draws = drawing.draw(source, 0, drawing.count_for(source, boot.n_resamples))
    notes = []
    if parent.model.limit.separated.size:
        undefined = np.isnan(source.estimate)
        notes = [_SEPARATED] * (not undefined.all()) + [_STEP] * int(undefined.any())
    made = Bootstrap(plan.terms, source.estimate, draws, boot.about, source=source)
    made = _retitled(made, title, [*notes, *plan.notes], null)
    if (cases := plan.no_effect) is not None:
        nulls = tuple(each[0] if len(set(each)) == 1 else math.nan for each in cases)
        made.about = replace(made.about, nulls=nulls, no_effect=tuple(cases))
    return made


def _retitled(made: Bootstrap, title: str, notes: list[str], null: float = 0.0) -> Bootstrap:
    about = made.about
    made.about = replace(
        about,
        title=f"{title}. {about.title}",
        notes=(*about.notes, *notes),
        nulls=(null,) * len(made.terms) if null else None,
    )
    return made
