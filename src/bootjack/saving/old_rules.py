"""Joining a run to its data, where a wrong rule of bootjack 0.1.0 may have drawn it."""

import copy
from collections.abc import Iterable
from dataclasses import replace
from typing import NoReturn

import numpy as np
import pandas as pd

from bootjack.errors import BootjackError, warn
from bootjack.run import drawing
from bootjack.run.estimator import Estimator
from bootjack.run.replicates import Replicates
from bootjack.saving.faults import FAULTS
from bootjack.saving.restore import Mismatch, Refused, Restoring
from bootjack.saving.values import omits
from bootjack.saving.version1 import MAY_BE_NARROW
from bootjack.schemes.base import Sampler, Setting

_UNREPEATABLE = (
    "needs resamples like the saved ones, and bootjack 0.1.0 drew those by a wrong rule, which the "
    "notes of this run name. Run the bootstrap again."
)


def restore_or_keep(task: Restoring) -> Replicates:
    """Restore it by the present rule, or else by the old one; failing both, keep it as it is."""
    task.require_complete()
    try:
        return task.restored()
    except BootjackError as error:
        first, faults = error, _suspected(task, error)
        if not faults and task.origin.is_old and isinstance(error, Refused):
            warn(f"The run is loaded without its data. {error}")
            return task.saved
        if not faults or _tells(error, faults):
            raise
    notes = [FAULTS[name].note for name in faults]
    old_rule = {key: each for name in faults for key, each in FAULTS[name].options.items()}
    try:
        boot = task.restored(_with_whole_strata if "strata" in faults else None, **old_rule)
    except BootjackError as error:
        if _tells(error, [name for name in faults if not FAULTS[name].options]):
            raise
    else:
        return boot.described(notes=(*boot.provenance.notes, *notes), loaded=task.origin)
    own = [note for note in task.saved.provenance.notes if note != MAY_BE_NARROW]
    kept = task.saved.described(notes=tuple(dict.fromkeys((*own, *notes))))
    return replace(kept, estimator=_without_resamples(kept, first), why_not_live=_UNREPEATABLE)


def _tells(error: BootjackError, faults: Iterable[str]) -> bool:
    """Whether an error shows that these are other data, which none of the faults could mimic."""
    other_data = isinstance(error, Mismatch) and not error.same_data
    return other_data and not any(FAULTS[name].moves_rows for name in faults)


def _same_estimates(saved: Replicates, fresh: Replicates) -> bool:
    return fresh.names == saved.names and np.allclose(
        fresh.estimate, saved.estimate, rtol=1e-9, atol=0, equal_nan=True
    )


def _drawing_by(source: Estimator, sampler: Sampler) -> Estimator:
    other = copy.copy(source)
    other.run = replace(source.run, sampler=sampler)
    return other


def _refuse(*_: object) -> NoReturn:
    raise BootjackError(f"This {_UNREPEATABLE}")


def _without_resamples(saved: Replicates, error: BootjackError) -> Estimator | None:
    """The estimator, for all that reads only the data, if its units and estimates are the same."""
    if not (isinstance(error, Mismatch) and _same_estimates(saved, error.fresh)):
        return None
    source = error.fresh.live("load")
    if error.fresh.calibrations()[0].n_units != saved.calibrations()[0].n_units:
        return None
    return _drawing_by(source, replace(source.run.sampler, draw=_refuse))


def _with_whole_strata(fresh: Replicates) -> Replicates:
    """The run with n drawn from each stratum of n, as groups without labels are."""
    run = (source := fresh.live("load")).run
    plain = Setting(replace(run.units, stratum_labels=None), run.seed, _refuse, _refuse)
    old = _drawing_by(source, run.scheme.bind(plain))
    return replace(fresh, draws=drawing.draw(old, 0, fresh.n_resamples), estimator=old, known=[])


def _suspected(task: Restoring, error: BootjackError) -> list[str]:
    """The faults that could keep a run from being repeated, with those that only its data show."""
    faults = [name for name in task.origin.faults if name != "derived null"]
    if not task.origin.is_old:
        return faults
    index = getattr(task.data, "index", None)
    dated = isinstance(index, pd.DatetimeIndex | pd.PeriodIndex)
    blocks = task.saved.calibrations()[0].scheme == "dependent"
    if dated and blocks and not index.is_monotonic_increasing:  # type: ignore[union-attr]
        faults.append("block order")
    given = task.origin.recipe.calls[0].arguments
    if not faults and isinstance(error, Mismatch) and _same_estimates(task.saved, error.fresh):
        same_rows = error.same_data or "compare" in given  # the old hash held the groups
        faults += ["function"] * (same_rows and omits(given.get("statistic")))
    return faults
