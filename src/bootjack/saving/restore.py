"""A saved run joined to its data again, by repeating its calls for a few replicates."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

import bootjack
from bootjack.arrays import Array
from bootjack.data.frames import as_source
from bootjack.engine import blas
from bootjack.errors import BootjackError, unknown
from bootjack.models.fitting import KINDS
from bootjack.run.provenance import Call, Loaded, Recipe
from bootjack.run.replicates import Replicates
from bootjack.saving import concealment, schema
from bootjack.saving.checks import reproduces
from bootjack.saving.expressions import is_plain_formula, is_plain_spec
from bootjack.saving.keys import key_for, secret_of
from bootjack.saving.recipes import first_step, python_lines
from bootjack.saving.values import decode, omits, parts
from bootjack.stats.sample import samples_in

Then = Callable[[Replicates], Replicates]
_WHERE = ("workers", "executor", "progress")
_RECORDED = {  # all that a file may set; `checkpoint`, for one, would let it write files
    *("formula", "statistic", "scheme", "strata", "compare", "cluster", "weights", "frequency"),
    *("offset", "exposure", "event", "base", "choice_set", "missing", "paired"),
    *("variable", "scale", "price", "by", "average"),
}


@dataclass(frozen=True)
class Origin(Loaded):
    """What else a run keeps of its file, to be saved again or joined to its data.

    Attributes:
        secret: The hash of the data that a file of version 1 shows. Its replicates are as drawn.
        faults: The wrong rules of 0.1.0 that may have drawn it, as keys of `FAULTS`.
    """

    order: schema.Order
    lock: schema.Lock | None
    secret: bytes | None
    faults: tuple[str, ...]

    @property
    def is_old(self) -> bool:
        """Whether its numbers are those of a version 1 file, saved again or not."""
        return self.lock is None or self.lock.secret == "version 1"


class Mismatch(BootjackError):
    """The run that was repeated is not the saved one. The flags say what does agree."""

    same_data = same_estimates = False


def _mismatch(text: str, saved: Replicates, fresh: Replicates, *, same_data: bool) -> Mismatch:
    error = Mismatch(text)
    error.same_data = same_data
    error.same_estimates = fresh.names == saved.names and np.allclose(
        fresh.estimate, saved.estimate, rtol=1e-9, atol=0, equal_nan=True
    )
    return error


def restore(
    saved: Replicates,
    origin: Origin,
    data: Any,
    then: Then | None,
    again: dict[str, Any],
    redrawn: Then | None = None,
    **options: Any,
) -> Replicates:
    """The saved replicates in their order, with a live source that is seen to give the same.

    `options` are added to the saved ones, and `redrawn` replaces the bootstrap that they give.
    """
    calls, start = origin.recipe.calls, first_step(origin.recipe)
    # A derived term's constants read all of its parents' replicates. An old file lacks some.
    count = saved.n_resamples if origin.is_old and calls[start:] else 2
    fresh = _repeat(calls[:start], count, saved.provenance.seed, data, again | options)
    draws = _as_drawn(saved, origin, fresh)
    if redrawn is not None:
        with blas.one_thread():
            fresh = redrawn(fresh)
    if then is not None:
        fresh = then(fresh)
    else:
        for step in calls[start:]:
            fresh = getattr(bootjack.Bootstrap(fresh), step.name)(
                **decode({"dict": step.arguments})
            )._stored
    boot = _joined(saved, fresh, draws, every=bool(origin.faults))
    if not origin.is_old:
        boot.likelihoods.update(saved.likelihoods)
        if calls[start:]:
            pairs = zip(saved.calibrations(), boot.calibrations(), strict=True)
            boot.known[:] = [replace(a, rests_on=b.rests_on or a.rests_on) for a, b in pairs]
    return boot


def _as_drawn(saved: Replicates, origin: Origin, fresh: Replicates) -> Array | None:
    """The replicates in their first order; None if the file has only stand-ins for them."""
    draws, source = saved.draws, fresh.live("load")
    if origin.lock is None:
        if secret_of(source, "version 1") == origin.secret:
            return draws
    elif (key := key_for(origin.lock, source)) is not None:
        return None if origin.order == "stand-ins" else concealment.unshuffled(draws, key)
    text = (
        "These are not the data of the saved run: the columns in use differ in their values, "
        "rows or order. Pass the same data, or load the run without data=."
    )
    raise _mismatch(text, saved, fresh, same_data=False)


def require_complete(
    saved: Replicates, recipe: Recipe, data: Any, then: Then | None, again: Mapping[str, Any]
) -> None:
    """Refuse, before anything is computed, unless the file and the caller give every argument."""
    start, needed = first_step(recipe), {}
    own = {name for call in recipe.calls[:start] for name in call.arguments}
    for name in again.keys() - own - set(_WHERE):
        raise unknown("argument of this run", name, [*sorted(own), *_WHERE])
    columns = [as_source(each).names for each in samples_in(data)]
    for i, call in enumerate(recipe.calls if then is None else recipe.calls[:start]):
        for name, value in call.arguments.items():
            if (i >= start or name not in again) and (reason := _lack(name, value, columns)):
                needed["then" if i >= start else name] = reason
    if needed:
        reasons = "; ".join(f"{name}= {reason}" for name, reason in needed.items())
        made = "; ".join(python_lines(recipe, saved.n_resamples, saved.provenance.seed)[2:])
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
    calls: Sequence[Call], count: int, seed: int | None, data: Any, again: Mapping[str, Any]
) -> Replicates:
    """The run, with that many replicates unless its scheme fixes their number."""
    *model, options = (
        {name: again[name] if name in again else decode(each) for name, each in c.arguments.items()}
        for c in calls
    )
    options |= {name: again[name] for name in again.keys() - {*(model[0] if model else ())}}
    fixed = hasattr(options.get("scheme"), "columns")
    options |= {"rng": seed, "n_resamples": None if fixed else count}
    try:
        if calls[0].name in KINDS:
            return (
                getattr(bootjack, calls[0].name)(data=data, **model[0]).bootstrap(**options)._stored
            )
        return bootjack.bootstrap(data, **options)._stored
    except (BootjackError, TypeError) as error:
        raise BootjackError(f"The saved run cannot be repeated on these data. {error}") from error


def _joined(saved: Replicates, fresh: Any, draws: Array | None, *, every: bool) -> Replicates:
    if not isinstance(fresh, Replicates) or fresh.names != saved.names:
        raise BootjackError(
            "Repeating the run gives other terms than the saved ones. Pass the same data, with "
            "their levels in the same order, and the same functions."
        )
    source = fresh.live("load")
    if draws is None:  # a survey's replicates are few, and all were drawn again
        draws = fresh.draws
        old, new = (
            [row.std_error for row in each.rows(method="normal")] for each in (saved, fresh)
        )
        same = np.allclose(old, new, rtol=1e-3, atol=0, equal_nan=True)
    else:
        with blas.one_thread():
            same = reproduces(source, draws, spread=fresh.provenance.spread, every=every)
    if not same:
        text = (
            "Drawing the saved replicates again gives other values. The rows are in another order, "
            "a function or scheme that you passed differs, or this version of bootjack or NumPy "
            "draws differently. Load the run without data=, or run the bootstrap again."
        )
        raise _mismatch(text, saved, fresh, same_data=True)
    return replace(fresh, estimate=saved.estimate, draws=draws, known=[], likelihoods={})
