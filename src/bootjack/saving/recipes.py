"""The calls that made a run, read off what stands behind it."""

import contextlib
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from bootjack.errors import BootjackError
from bootjack.models.coefficients import Coefficients
from bootjack.models.fitting import KINDS, Fitting
from bootjack.run.estimator import Estimator
from bootjack.run.provenance import Call, Recipe
from bootjack.run.replicates import Replicates
from bootjack.saving.values import as_python, encode, encode_statistics, keywords
from bootjack.stats.estimator import Statistics

POSITIONAL = ("formula", "statistic")
UNKNOWN_STEP = Call("derive", {"functions": {"omitted": "your own function"}})
_STEPS = ("derive", "effect", "ratios", "predict", "willingness_to_pay", "shares")


def lineage(source: Estimator) -> list[Estimator]:
    """The source, and those that it derives from, back to the one that reads the data."""
    parent = getattr(source, "parent", None)
    return [source] if parent is None else [source, *lineage(parent)]


def recipe_of(boot: Replicates) -> Recipe | None:
    """None for replicates that were made elsewhere."""
    source, loaded = boot.estimator, boot.provenance.loaded
    if source is not None:
        recipe = recipe_of_source(lineage(source)[-1])
    elif loaded is not None:
        recipe = loaded.recipe
    else:
        return None
    steps = (
        UNKNOWN_STEP if c.name == "derive" else _call(c.name, c.arguments)
        for c in boot.provenance.steps
    )
    return replace(recipe, calls=(*recipe.calls, *steps))


def recipe_of_source(source: Estimator) -> Recipe:
    """The recipe of a model's coefficients, or of statistics."""
    run = source.run
    if isinstance(source, Statistics):
        request = source.request
        given = {"compare": request.compare, **request.options, "missing": request.missing}
        given["paired"] = request.paired
        options = _call(
            "bootstrap", {"scheme": run.scheme, **given, "std_error": request.std_error}
        )
        arguments = {"statistic": encode_statistics(request.statistics), **options.arguments}
        return Recipe((Call("bootstrap", arguments),))
    assert isinstance(source, Coefficients)
    fitting = source.original
    calls = (
        _call(fitting.kind, {"formula": fitting.design.formula, **fitting.options}),
        _call("bootstrap", {"scheme": run.scheme, "strata": _strata(fitting)}),
    )
    return Recipe(calls)


def _call(name: str, arguments: Mapping[str, Any]) -> Call:
    encoded = {key: encode(value) for key, value in arguments.items() if value is not None}
    if encoded.get("missing") == "drop":
        del encoded["missing"]
    return Call(name, encoded)


def _strata(fitting: Fitting) -> Any:
    """The column that gives a model's strata, or their codes if no column does."""
    codes, labels, rows = fitting.units.strata, fitting.units.stratum_labels, fitting.design.rows
    if codes is not None and labels is not None and labels.name in rows.source:
        with contextlib.suppress(BootjackError):  # a Series may only share the column's name
            if np.array_equal(np.asarray(rows.stratified(labels.name).strata), codes):
                return labels.name
    return codes


def first_step(recipe: Recipe) -> int:
    """Where the calls on the bootstrap itself begin; or a ValueError if the calls are not ours."""
    names = [call.name for call in recipe.calls]
    start = names.index("bootstrap") + 1
    models = names[: start - 1]
    if len(models) > 1 or not (set(models) <= set(KINDS) and set(names[start:]) <= set(_STEPS)):
        raise ValueError("its recipe has a call that bootjack does not make")
    return start


def python_lines(recipe: Recipe, n_resamples: int, seed: int | None) -> list[str]:
    """Code that makes `boot` from `data`, with `...` for whatever the recipe omits."""
    lines, start = ["import bootjack as bj", ""], first_step(recipe)
    for i, call in enumerate(recipe.calls):
        if call == UNKNOWN_STEP:
            lines.append("boot = ...  # the quantities of this run, derived from boot")
            continue
        named = dict(call.arguments)
        leading = [as_python(named.pop(name)) for name in POSITIONAL if name in named]
        if i == start - 1:
            named |= {"n_resamples": n_resamples, "rng": seed}
        if i >= start:
            head = "boot = boot"
        elif call.name in KINDS:
            head, leading = "fit = bj", [*leading, "data"]
        else:
            head, leading = ("boot = fit", leading) if i else ("boot = bj", ["data", *leading])
        lines.append(f"{head}.{call.name}({', '.join([*leading, *keywords(named)])})")
    return lines
