"""A saved run joined to its data again, by repeating its calls for a few replicates."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import bootjack
from bootjack.api.about import Call, Recipe
from bootjack.api.regression.fitted import KINDS
from bootjack.api.results import Bootstrap
from bootjack.api.saving.checks import reproduces
from bootjack.api.saving.expressions import is_plain_formula, is_plain_spec
from bootjack.api.saving.recipes import first_step, python_lines, recipe_of_source
from bootjack.api.saving.values import decode, omits, parts
from bootjack.api.statistics.sample import samples_in
from bootjack.data.frames import as_source
from bootjack.engine import blas
from bootjack.errors import BootjackError, unknown

Then = Callable[[Bootstrap], Bootstrap]
_WHERE = ("workers", "executor", "progress")
_RECORDED = {  # all that a file may set; `checkpoint`, for one, would let it write files
    *("formula", "statistic", "scheme", "strata", "compare", "cluster", "weights", "frequency"),
    *("offset", "exposure", "event", "base", "choice_set", "missing"),
    *("variable", "scale", "price", "by", "average"),
}


def restore(
    saved: Bootstrap, recipe: Recipe, data: Any, then: Then | None, again: Mapping[str, Any]
) -> Bootstrap:
    """The saved replicates with a live source, once it is seen to give the same ones."""
    start = first_step(recipe)
    own = {name for call in recipe.calls[:start] for name in call.arguments}
    for name in again.keys() - own - set(_WHERE):
        raise unknown("argument of this run", name, [*sorted(own), *_WHERE])
    columns = [as_source(each).names for each in samples_in(data)]
    _require_complete(saved, recipe, columns, then, again)

    fresh = _repeat(recipe.calls[:start], saved, data, again)
    if recipe_of_source(fresh.live("load")).fingerprint != recipe.fingerprint:
        raise BootjackError(
            "These are not the data of the saved run: the columns in use differ in their values, "
            "rows or order. Pass the same data, or load the run without data=."
        )
    if then is not None:
        fresh = then(fresh)
    else:
        for step in recipe.calls[start:]:
            fresh = getattr(fresh, step.name)(**decode({"dict": step.arguments}))
    return _joined(saved, fresh)


def _require_complete(
    saved: Bootstrap,
    recipe: Recipe,
    columns: Sequence[tuple[str, ...]],
    then: Then | None,
    again: Mapping[str, Any],
) -> None:
    """Refuse, before anything is computed, unless the file and the caller give every argument."""
    start, needed = first_step(recipe), {}
    for i, call in enumerate(recipe.calls if then is None else recipe.calls[:start]):
        for name, value in call.arguments.items():
            if (i >= start or name not in again) and (reason := _lack(name, value, columns)):
                needed["then" if i >= start else name] = reason
    if needed:
        reasons = "; ".join(f"{name}= {reason}" for name, reason in needed.items())
        made = "; ".join(python_lines(recipe, saved.n_resamples, saved.seed)[2:])
        example = ", ".join(
            "then=lambda boot: ..." if name == "then" else f"{name}=..." for name in needed
        )
        raise BootjackError(
            f"The file cannot restore this run by itself: {reasons}. Supply that yourself, as in "
            f"bj.load(path, data=data, {example}). The run was made by: {made}"
        )


def _lack(name: str, value: Any, columns: Sequence[tuple[str, ...]]) -> str | None:
    """Why an argument cannot be taken from the file, if it cannot."""
    if omits(value):
        return "held a function or values, which are never saved"
    texts = [part for part in parts(value) if isinstance(part, str)]
    is_plain = is_plain_formula if name == "formula" else is_plain_spec
    if name not in _RECORDED or not all(is_plain(t, names) for t in texts for names in columns):
        return "is more than plain arithmetic, and code from a file is never run"
    return None


def _repeat(
    calls: Sequence[Call], saved: Bootstrap, data: Any, again: Mapping[str, Any]
) -> Bootstrap:
    """The run, with as few replicates as its scheme allows."""
    *model, options = (
        {name: again[name] if name in again else decode(each) for name, each in c.arguments.items()}
        for c in calls
    )
    options |= {name: again[name] for name in _WHERE if name in again}
    fixed = hasattr(options.get("scheme"), "columns")
    options |= {"rng": saved.seed, "n_resamples": None if fixed else 2}
    try:
        if calls[0].name in KINDS:
            return getattr(bootjack, calls[0].name)(data=data, **model[0]).bootstrap(**options)
        return bootjack.bootstrap(data, **options)
    except (BootjackError, TypeError) as error:
        raise BootjackError(f"The saved run cannot be repeated on these data. {error}") from error


def _joined(saved: Bootstrap, fresh: Any) -> Bootstrap:
    if not isinstance(fresh, Bootstrap) or fresh.terms != saved.terms:
        raise BootjackError(
            "Repeating the run gives other terms than the saved ones. Pass the same data, with "
            "their levels in the same order, and the same functions."
        )
    source, draws = fresh.live("load"), saved.tables.draws
    with blas.one_thread():
        same = reproduces(source, draws, spread=fresh.about.spread)
    if not same:
        raise BootjackError(
            "The data are the same, but drawing the saved replicates again gives other values. A "
            "function or scheme that you passed differs, or this version of bootjack or NumPy "
            "draws differently. Load the run without data=, or run the bootstrap again."
        )
    boot = Bootstrap(
        saved.terms,
        saved.tables.estimate,
        draws,
        fresh.about,
        source=source,
        model_errors=fresh.model_errors,
    )
    boot.likelihoods = saved.likelihoods
    return boot
