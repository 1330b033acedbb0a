"""The calls that made a run, read off what stands behind it."""

import hashlib
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from bootjack.api.about import Call, Recipe
from bootjack.api.coefficients import Coefficients
from bootjack.api.derived import DerivedSource
from bootjack.api.fitted import KINDS
from bootjack.api.results import Bootstrap
from bootjack.api.saving_values import as_python, encode, keywords
from bootjack.api.source import Run, Source

POSITIONAL = ("formula", "statistic", "named")
STEPS = ("derive", "effect", "ratios", "predict", "willingness_to_pay", "shares")
UNKNOWN_STEP = Call("derive", {"named": {"omitted": "your own function"}})


def signature(boot: Bootstrap) -> bytes:
    """What tells a result from those derived from it, which share its `about`."""
    return hashlib.sha256(ascii(boot.terms).encode() + boot.tables.estimate.tobytes()).digest()


def recipe_of(boot: Bootstrap) -> Recipe | None:
    """None for replicates that were made elsewhere."""
    loaded = boot.about.loaded
    if boot.source is not None:
        return recipe_of_source(boot.source)
    if loaded is None:
        return None
    same = loaded.signature == signature(boot)
    return loaded.recipe if same else _followed(loaded.recipe, UNKNOWN_STEP)


def recipe_of_source(source: Source) -> Recipe:
    if isinstance(source, DerivedSource):
        return _followed(recipe_of_source(source.parent), UNKNOWN_STEP)
    assert isinstance(source, Coefficients)
    fitting, run = source.original, source.run
    calls = (
        _call(fitting.kind, {"formula": fitting.design.formula, **fitting.options}),
        _call("bootstrap", {"scheme": run.scheme, "strata": _strata(run)}),
    )
    return Recipe(calls, _fingerprint(run))


def _followed(recipe: Recipe, step: Call) -> Recipe:
    return replace(recipe, calls=(*recipe.calls, step))


def _call(name: str, arguments: Mapping[str, Any]) -> Call:
    encoded = {key: encode(value) for key, value in arguments.items() if value is not None}
    if encoded.get("missing") == "drop":
        del encoded["missing"]
    return Call(name, encoded)


def _strata(run: Run) -> Any:
    """The column that gives a model's strata, or their codes if no column does."""
    codes, labels = run.units.strata, run.units.stratum_labels
    if codes is None or labels is None or labels.name not in run.rows.source:
        return codes
    return labels.name


def _fingerprint(run: Run) -> str:
    digest = hashlib.sha256(run.rows.fingerprint().encode())
    if run.units.strata is not None:
        digest.update(run.units.strata.astype("<i8").tobytes())
    for column in getattr(run.scheme, "columns", ()):  # a survey's replicate weights
        digest.update(np.asarray(run.rows.numbers(column) + 0.0, "<f8").tobytes())
    return digest.hexdigest()


def first_step(recipe: Recipe) -> int:
    """Where the calls on the bootstrap itself begin; or a ValueError if the calls are not ours."""
    names = [call.name for call in recipe.calls]
    start = names.index("bootstrap") + 1
    models = names[: start - 1]
    if len(models) > 1 or not (set(models) <= set(KINDS) and set(names[start:]) <= set(STEPS)):
        raise ValueError("its recipe has a call that bootjack does not make")
    return start


def differences(one: Recipe, other: Recipe) -> list[str]:
    """The names of the arguments in which two recipes differ."""
    if [call.name for call in one.calls] != [call.name for call in other.calls]:
        return ["model or statistic"]
    return [
        name
        for first, second in zip(one.calls, other.calls, strict=True)
        for name in first.arguments | second.arguments
        if first.arguments.get(name) != second.arguments.get(name)
    ]


def python_lines(recipe: Recipe, n_resamples: int, seed: int | None) -> list[str]:
    """Code that makes `boot` from `data`, with `...` for whatever the recipe omits."""
    lines, start = ["import bootjack as bj", ""], first_step(recipe)
    for i, call in enumerate(recipe.calls):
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
