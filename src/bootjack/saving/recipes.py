"""The calls that made a run, as a file holds them and as Python."""

from collections.abc import Iterable

from bootjack.run.provenance import Call, Recipe
from bootjack.run.replicates import Replicates
from bootjack.saving.values import call_as_python, encode_call

UNKNOWN_STEP = Call("derive", {"functions": {"omitted": "your own function"}})


def encoded(calls: Iterable[Call]) -> tuple[Call, ...]:
    return tuple(UNKNOWN_STEP if c.name == UNKNOWN_STEP.name else encode_call(c) for c in calls)


def recipe_of(boot: Replicates) -> Recipe | None:
    """None for replicates that were made elsewhere."""
    about = boot.provenance
    if about.calls:
        return Recipe(encoded((*about.calls, *about.steps)))
    if about.loaded is None:
        return None
    return Recipe((*about.loaded.recipe.calls, *encoded(about.steps)))


def python_lines(recipe: Recipe, n_resamples: int, seed: int | None) -> list[str]:
    """Code that makes `boot` from `data`, with `...` for what is omitted; or a ValueError."""
    lines, receiver, start = ["import bootjack as bj", ""], "bj", len(recipe.making)
    for i, call in enumerate(recipe.calls, 1):
        if call == UNKNOWN_STEP:
            lines.append("boot = ...  # the quantities of this run, derived from boot")
            continue
        drawn = {"n_resamples": n_resamples, "rng": seed} if i == start else {}
        result = "fit" if i < start else "boot"
        lines.append(f"{result} = {call_as_python(receiver, call.name, call.arguments | drawn)}")
        receiver = result
    return lines
