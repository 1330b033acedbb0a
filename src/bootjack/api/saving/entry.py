"""Saving a run without its data, and loading it."""

import contextlib
import importlib.metadata
import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from bootjack.api.about import About, Loaded
from bootjack.api.results import Bootstrap
from bootjack.api.saving.checks import require_not_per_unit
from bootjack.api.saving.files import FilePath, replacing, require_output
from bootjack.api.saving.format import (
    FORMAT,
    VERSION,
    Manifest,
    SavedTerm,
    damaged,
    read_run,
    write_run,
)
from bootjack.api.saving.likelihoods import restored_likelihood, saved_likelihoods
from bootjack.api.saving.recipes import python_lines, recipe_of, signature
from bootjack.api.saving.restore import restore
from bootjack.arrays import Array
from bootjack.errors import BootjackError
from bootjack.inference.calibration import Calibration

UNNAMED_UNIT = "name not saved"
_FAILURE = re.compile(r"(first failed in replicate \d+\. \w+): .*", re.DOTALL)


def versions() -> dict[str, str]:
    """The packages on which a run's random streams depend."""
    return {name: importlib.metadata.version(name) for name in ("bootjack", "numpy")}


def save(boot: Bootstrap, path: FilePath) -> None:
    """Write a run, whole or not at all."""
    require_not_per_unit(boot.tables.calibrations("auto")[0].scheme, "save")
    require_output(path)
    about = boot.about
    nulls = about.nulls or [0.0] * len(boot.terms)
    by_term = boot.tables.estimate.tolist(), nulls, _calibrations(boot), saved_likelihoods(boot)
    manifest = Manifest(
        format=FORMAT,
        version=VERSION,
        written_by=versions(),
        title=about.title,
        facts=about.facts,
        scheme=about.scheme,
        seed=about.seed,
        spread=about.spread,
        notes=_notes(boot),
        n_resamples=boot.n_resamples,
        recipe=recipe_of(boot),
        model_errors=None if boot.model_errors is None else boot.model_errors(),
        terms=tuple(SavedTerm(*fields) for fields in zip(boot.terms, *by_term, strict=True)),
    )
    with replacing(path) as file:
        write_run(file, manifest, boot.tables.draws)


def _calibrations(boot: Bootstrap) -> list[Calibration]:
    """With the jackknife's constants if any method reads them, and without units' labels."""
    known = boot.tables.calibrations("auto")
    with contextlib.suppress(BootjackError):  # where BCa is refused, a loaded run refuses it too
        known = boot.tables.calibrations("bca")
    return [c if c.rests_on is None else replace(c, rests_on=UNNAMED_UNIT) for c in known]


def _notes(boot: Bootstrap) -> tuple[str, ...]:
    """The notes that cannot be made again from the file, less any cells that they quote."""
    if boot.source is None:
        return boot.about.notes
    rows, notes = boot.source.run.rows, [*boot.about.notes, *boot.source.notes(boot.tables.draws)]
    for column in (each for part in getattr(rows, "parts", [rows]) for each in part.used):
        withheld = f"Some labels of {column.name!r} may be mistyped or missing. They are not saved."
        for own in column.notes:
            if set(own.replace(repr(column.name), "")) & set("'\""):
                notes = [note.replace(own, withheld) for note in notes]
    return tuple(dict.fromkeys(_FAILURE.sub(r"\1 (its message is not saved).", n) for n in notes))


def load(
    path: FilePath,
    data: Any = None,
    *,
    then: Callable[[Bootstrap], Bootstrap] | None = None,
    **again: Any,
) -> Bootstrap:
    """Read a run that `Bootstrap.save` wrote. No code in the file is ever run.

    Without the data it gives the same summaries, plots, implied priors and report.

    Args:
        path: The file.
        data: The data of the run. They are checked, and bring back what needs them: `extend`,
            `weights`, `resample`, `influence`, effects and the jackknife of derived quantities.
        then: If the saved quantities were derived by functions of yours, a function that derives
            them from the original bootstrap, such as `lambda boot: boot.derive(...)`.
        **again: The arguments of the run that a file does not hold: a function as `statistic`, a
            `scheme` with a function, or an array as `cluster`, say. The error names any that are
            needed. `workers`, `executor` and `progress` may be given too.
    """
    if data is None and (again or then):
        raise BootjackError(f"{next(iter(again), 'then')}= has no use without data=. Pass both.")
    manifest, draws = read_run(path)
    try:
        boot = _without_data(manifest, draws)
    except ValueError as error:
        raise damaged(path, error) from error
    if data is None:
        return boot
    if manifest.recipe is None:
        raise BootjackError(
            "These replicates were made elsewhere, so data cannot restore them. Leave out data=."
        )
    return restore(boot, manifest.recipe, data, then, again)


def _without_data(saved: Manifest, draws: Array) -> Bootstrap:
    terms, errors = saved.terms, saved.model_errors
    nulls = tuple(term.null for term in terms)
    boot = Bootstrap(
        [term.name for term in terms],
        np.array([term.estimate for term in terms]),
        draws,
        About(saved.title, saved.facts, saved.scheme, saved.seed, saved.notes, nulls, saved.spread),
        calibrations=[term.calibration for term in terms],
        model_errors=None if errors is None else partial(replace, errors),
    )
    boot.likelihoods = {t.name: restored_likelihood(t.likelihood) for t in terms if t.likelihood}
    if saved.recipe is not None:
        python_lines(saved.recipe, saved.n_resamples, saved.seed)  # refuses a malformed recipe
        boot.about = replace(boot.about, loaded=Loaded(saved.recipe, signature(boot)))
    return boot
