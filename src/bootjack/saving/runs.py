"""Saving a run without its data, and loading it."""

import contextlib
import importlib.metadata
import re
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from bootjack.arrays import Array
from bootjack.errors import BootjackError
from bootjack.inference.calibration import Calibration
from bootjack.run.provenance import Provenance, Recipe
from bootjack.run.replicates import Replicates
from bootjack.run.terms import Term
from bootjack.saving import concealment, schema
from bootjack.saving.checks import require_not_per_unit
from bootjack.saving.files import FilePath, replacing, require_output
from bootjack.saving.format import Contents, damaged, read_run, write_run
from bootjack.saving.keys import secret_of
from bootjack.saving.likelihoods import restored_likelihood, saved_likelihoods
from bootjack.saving.old_rules import restore_or_keep
from bootjack.saving.recipes import lineage, python_lines, recipe_of
from bootjack.saving.restore import Origin, Then, require_complete
from bootjack.saving.translation import to_live, to_saved

UNNAMED_UNIT = "name not saved"
_FAILURE = re.compile(r"first failed in replicate \d+\. (\w+).*", re.DOTALL)


def versions() -> dict[str, str]:
    """The packages on which a run's random streams depend."""
    return {name: importlib.metadata.version(name) for name in ("bootjack", "numpy")}


def save(boot: Replicates, path: FilePath) -> None:
    """Write a run, whole or not at all."""
    require_not_per_unit(boot.calibrations("auto")[0].scheme, "save")
    require_output(path)
    about, recipe = boot.provenance, recipe_of(boot)
    order, lock, draws = _concealed(boot, recipe)
    by_term = (
        boot.names,
        boot.estimate.tolist(),
        boot.nulls,
        [term.no_effect for term in boot.terms],
        map(to_saved, _calibrations(boot)),
        saved_likelihoods(boot),
    )
    manifest = schema.Manifest(
        format=schema.FORMAT,
        version=schema.VERSION,
        written_by=versions(),
        title=about.title,
        facts=about.facts,
        scheme=about.scheme,
        notes=_notes(boot),
        faults=about.loaded.faults if isinstance(about.loaded, Origin) else (),
        seed=about.seed,
        n_resamples=boot.n_resamples,
        spread=about.spread,
        order=order,
        lock=lock,
        recipe=None if recipe is None else schema.Recipe(to_saved(recipe.calls)),
        model_errors=None if boot.model_errors is None else to_saved(boot.model_errors()),
        terms=tuple(schema.Term(*fields) for fields in zip(*by_term, strict=True)),
    )
    with replacing(path) as file:
        write_run(file, manifest, draws)


def _concealed(
    boot: Replicates, recipe: Recipe | None
) -> tuple[schema.Order, schema.Lock | None, Array]:
    """How the file holds the replicates, what checks the data, and the rows themselves."""
    draws, origin = boot.draws, boot.provenance.loaded
    if recipe is None:
        return "sorted", None, concealment.in_order(draws)
    if boot.estimator is not None:
        secret, kind = secret_of(lineage(boot.estimator)[-1]), "data"
    else:
        assert isinstance(origin, Origin)
        if origin.secret is None:  # the rows are as a file gave them
            return origin.order, origin.lock, draws
        secret, kind = origin.secret, "version 1"
    units = max(each.n_units or 0 for each in boot.calibrations())
    if concealment.needs_stand_ins(recipe.calls, units):
        draws = concealment.stand_ins(draws)
        return "stand-ins", concealment.locked(draws, secret, kind)[0], draws
    lock, key = concealment.locked(draws, secret, kind)
    return "shuffled", lock, concealment.shuffled(draws, key)


def _calibrations(boot: Replicates) -> list[Calibration]:
    """With the jackknife's constants if any method reads them, and without units' labels."""
    known = boot.calibrations("auto")
    with contextlib.suppress(BootjackError):  # where BCa is refused, a loaded run refuses it too
        known = boot.calibrations("bca")
    return [c if c.rests_on is None else replace(c, rests_on=UNNAMED_UNIT) for c in known]


def _notes(boot: Replicates) -> tuple[str, ...]:
    """The notes that cannot be made again from the file, less any cell or replicate they name."""
    notes = [note for note in boot.provenance.notes if note != concealment.STAND_INS]
    columns = []
    if boot.estimator is not None:
        rows = boot.estimator.run.rows
        notes += boot.estimator.notes(boot.draws)
        columns = [each for part in getattr(rows, "parts", [rows]) for each in part.used]
    for column in columns:
        withheld = f"Some labels of {column.name!r} may be mistyped or missing. They are not saved."
        for own in column.notes:
            if set(own.replace(repr(column.name), "")) & set("'\""):
                notes = [note.replace(own, withheld) for note in notes]
    failed = r"failed in some replicates. \1 (its message is not saved)."
    return tuple(dict.fromkeys(_FAILURE.sub(failed, note) for note in notes))


def load(path: FilePath, data: Any, then: Then | None, again: dict[str, Any]) -> Replicates:
    """Arguments are those of `bj.load`."""
    if data is None and (again or then):
        raise BootjackError(f"{next(iter(again), 'then')}= has no use without data=. Pass both.")
    contents = read_run(path)
    try:
        boot = _without_data(contents)
    except ValueError as error:
        raise damaged(path, error) from error
    if data is None:
        return boot
    if not isinstance(boot.provenance.loaded, Origin):
        raise BootjackError(
            "These replicates were made elsewhere, so data cannot restore them. Leave out data=."
        )
    require_complete(boot, boot.provenance.loaded.recipe, data, then, again)
    return restore_or_keep(boot, boot.provenance.loaded, data, then, again)


def _without_data(contents: Contents) -> Replicates:
    saved = contents.manifest
    terms, errors = saved.terms, to_live(saved.model_errors)
    about = Provenance(
        title=saved.title,
        facts=saved.facts,
        scheme=saved.scheme,
        seed=saved.seed,
        notes=(*saved.notes, *[concealment.STAND_INS] * (saved.order == "stand-ins")),
        spread=saved.spread,
    )
    boot = Replicates(
        [Term(term.name, null=term.null, no_effect=term.no_effect) for term in terms],
        np.array([term.estimate for term in terms]),
        contents.draws,
        about,
        known=[to_live(term.calibration) for term in terms],
        model_errors=None if errors is None else partial(replace, errors),
        likelihoods={t.name: restored_likelihood(t.likelihood) for t in terms if t.likelihood},
    )
    if saved.recipe is not None:
        recipe = Recipe(to_live(saved.recipe.calls))
        python_lines(recipe, saved.n_resamples, saved.seed)  # refuses a malformed recipe
        origin = Origin(recipe, saved.order, saved.lock, contents.secret, saved.faults)
        boot = boot.described(loaded=origin)
    return boot
