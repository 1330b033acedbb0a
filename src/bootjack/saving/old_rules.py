"""Joining a run to its data, where a wrong rule of bootjack 0.1.0 may have drawn it."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd

from bootjack.errors import BootjackError
from bootjack.models.coefficients import Coefficients
from bootjack.run import drawing
from bootjack.run.replicates import Replicates
from bootjack.saving.faults import FAULTS, Fault
from bootjack.saving.restore import Mismatch, Origin, Then, restore
from bootjack.saving.values import omits

_UNREPEATABLE = (
    "needs resamples like the saved ones, and bootjack 0.1.0 drew those by a wrong rule, which the "
    "notes of this run name. Run the bootstrap again."
)


def restore_or_keep(
    saved: Replicates, origin: Origin, data: Any, then: Then | None, again: dict[str, Any]
) -> Replicates:
    """Restore it by the present rule, or else by the old one; failing both, keep it as it is."""
    repeated = partial(restore, saved, origin, data, then, again)
    try:
        return repeated()
    except BootjackError as error:
        faults = _suspected(saved, origin, data, error)
        if not faults or _tells(error, [FAULTS[name] for name in faults]):
            raise
    notes = [FAULTS[name].note for name in faults]
    old_rule = {key: each for name in faults for key, each in FAULTS[name].options.items()}
    try:
        boot = repeated(_with_whole_strata if "strata" in faults else None, **old_rule)
    except BootjackError as error:
        if _tells(error, [FAULTS[name] for name in faults if not FAULTS[name].options]):
            raise
    else:
        return boot.described(notes=(*boot.provenance.notes, *notes), loaded=origin)
    kept = saved.described(notes=tuple(dict.fromkeys((*saved.provenance.notes, *notes))))
    return replace(kept, why_not_live=_UNREPEATABLE)


def _tells(error: BootjackError, faults: Sequence[Fault]) -> bool:
    """Whether an error shows that these are other data, which none of the faults could mimic."""
    other_data = isinstance(error, Mismatch) and not error.same_data
    return other_data and not any(fault.moves_rows for fault in faults)


def _with_whole_strata(fresh: Replicates) -> Replicates:
    """A model's run with n drawn from each stratum of n, as groups without labels are."""
    source = fresh.estimator
    if not isinstance(source, Coefficients):
        return fresh
    run, fitting = source.run, source.original
    plain = replace(fitting, units=replace(fitting.units, stratum_labels=None))
    old = Coefficients(plain, run.scheme, run.seed, run.execution)
    old.original = fitting
    draws = drawing.draw(old, 0, fresh.n_resamples)
    return replace(fresh, draws=draws, estimator=old, known=[])


def _suspected(saved: Replicates, origin: Origin, data: Any, error: BootjackError) -> list[str]:
    """The faults that could keep a run from being repeated, with those that only its data show."""
    faults = [name for name in origin.faults if name != "derived null"]
    index = getattr(data, "index", None)
    shuffled = isinstance(index, pd.DatetimeIndex | pd.PeriodIndex) and (
        not index.is_monotonic_increasing
    )
    if origin.is_old and shuffled and saved.calibrations()[0].scheme == "dependent":
        faults.append("block order")
    given = origin.recipe.calls[0].arguments
    if origin.is_old and not faults and isinstance(error, Mismatch) and error.same_estimates:
        same_rows = error.same_data or "compare" in given  # the old hash held the groups as strata
        faults += ["function"] * (same_rows and omits(given.get("statistic")))
    return faults
