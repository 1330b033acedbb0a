"""Saving a run without its data, and loading it."""

import contextlib
import importlib.metadata
import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from bootjack.api.about import About, Recipe
from bootjack.api.results import Bootstrap
from bootjack.api.saving import concealment, schema
from bootjack.api.saving.checks import require_not_per_unit
from bootjack.api.saving.files import FilePath, replacing, require_output
from bootjack.api.saving.format import Contents, damaged, read_run, write_run
from bootjack.api.saving.keys import secret_of
from bootjack.api.saving.likelihoods import restored_likelihood, saved_likelihoods
from bootjack.api.saving.old_rules import restore_or_keep
from bootjack.api.saving.recipes import lineage, python_lines, recipe_of, signature
from bootjack.api.saving.restore import Origin, require_complete
from bootjack.api.saving.translation import to_live, to_saved
from bootjack.arrays import Array
from bootjack.errors import BootjackError
from bootjack.inference.calibration import Calibration

UNNAMED_UNIT = "name not saved"
_FAILURE = re.compile(r"first failed in replicate \d+\. (\w+).*", re.DOTALL)


def versions() -> dict[str, str]:
    """The packages on which a run's random streams depend."""
    return {name: importlib.metadata.version(name) for name in ("bootjack", "numpy")}


def save(boot: Bootstrap, path: FilePath) -> None:
    """Write a run, whole or not at all."""
    require_not_per_unit(boot.tables.calibrations("auto")[0].scheme, "save")
    require_output(path)
    about, recipe, count = boot.about, recipe_of(boot), len(boot.terms)
    order, lock, draws = _concealed(boot, recipe)
    by_term = (
        boot.terms,
        boot.tables.estimate.tolist(),
        about.nulls or [0.0] * count,
        about.no_effect or [None] * count,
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
    boot: Bootstrap, recipe: Recipe | None
) -> tuple[schema.Order, schema.Lock | None, Array]:
    """How the file holds the replicates, what checks the data, and the rows themselves."""
    draws, origin = boot.tables.draws, boot.about.loaded
    if recipe is None:
        return "sorted", None, concealment.in_order(draws)
    if boot.source is not None:
        secret, kind = secret_of(lineage(boot.source)[-1]), "data"
    else:
        assert isinstance(origin, Origin)
        if origin.secret is None:  # the rows are as a file gave them
            return origin.order, origin.lock, draws
        secret, kind = origin.secret, "version 1"
    units = max(each.n_units or 0 for each in boot.tables.calibrations())
    if concealment.needs_stand_ins(recipe.calls, units):
        draws = concealment.stand_ins(draws)
        return "stand-ins", concealment.locked(draws, secret, kind)[0], draws
    lock, key = concealment.locked(draws, secret, kind)
    return "shuffled", lock, concealment.shuffled(draws, key)


def _calibrations(boot: Bootstrap) -> list[Calibration]:
    """With the jackknife's constants if any method reads them, and without units' labels."""
    known = boot.tables.calibrations("auto")
    with contextlib.suppress(BootjackError):  # where BCa is refused, a loaded run refuses it too
        known = boot.tables.calibrations("bca")
    return [c if c.rests_on is None else replace(c, rests_on=UNNAMED_UNIT) for c in known]


def _notes(boot: Bootstrap) -> tuple[str, ...]:
    """The notes that cannot be made again from the file, less any cell or replicate they name."""
    notes = [note for note in boot.about.notes if note != concealment.STAND_INS]
    columns = []
    if boot.source is not None:
        rows = boot.source.run.rows
        notes += boot.source.notes(boot.tables.draws)
        columns = [each for part in getattr(rows, "parts", [rows]) for each in part.used]
    for column in columns:
        withheld = f"Some labels of {column.name!r} may be mistyped or missing. They are not saved."
        for own in column.notes:
            if set(own.replace(repr(column.name), "")) & set("'\""):
                notes = [note.replace(own, withheld) for note in notes]
    failed = r"failed in some replicates. \1 (its message is not saved)."
    return tuple(dict.fromkeys(_FAILURE.sub(failed, note) for note in notes))


def load(
    path: FilePath,
    data: Any = None,
    *,
    then: Callable[[Bootstrap], Bootstrap] | None = None,
    **again: Any,
) -> Bootstrap:
    """Read a run that `Bootstrap.save` wrote. No code in the file is ever run.

    Without the data it gives the same summaries, plots, implied priors and report, from the same
    replicates in another order.

    Args:
        path: The file.
        data: The data of the run. They are checked, and bring back the order of the replicates
            and what needs them: `extend`, `weights`, `resample`, `influence`, effects and the
            jackknife of derived quantities.
        then: If the saved quantities were derived by functions of yours, a function that derives
            them from the original bootstrap, such as `lambda boot: boot.derive(...)`.
        **again: The arguments of the run that a file does not hold: a function as `statistic`, a
            `scheme` with a function, or an array as `cluster`, say. The error names any that are
            needed. `workers`, `executor` and `progress` may be given too.
    """
    if data is None and (again or then):
        raise BootjackError(f"{next(iter(again), 'then')}= has no use without data=. Pass both.")
    contents = read_run(path)
    try:
        boot = _without_data(contents)
    except ValueError as error:
        raise damaged(path, error) from error
    if data is None:
        return boot
    if not isinstance(boot.about.loaded, Origin):
        raise BootjackError(
            "These replicates were made elsewhere, so data cannot restore them. Leave out data=."
        )
    require_complete(boot, boot.about.loaded.recipe, data, then, again)
    return restore_or_keep(boot, boot.about.loaded, data, then, again)


def _without_data(contents: Contents) -> Bootstrap:
    saved = contents.manifest
    terms, errors = saved.terms, to_live(saved.model_errors)
    no_effect = tuple(term.no_effect for term in terms if term.no_effect)
    if no_effect and np.shape(no_effect)[0] != len(terms):
        raise ValueError("only some of its terms have values under no effect")
    about = About(
        title=saved.title,
        facts=saved.facts,
        scheme=saved.scheme,
        seed=saved.seed,
        notes=(*saved.notes, *[concealment.STAND_INS] * (saved.order == "stand-ins")),
        nulls=tuple(term.null for term in terms),
        no_effect=no_effect or None,
        spread=saved.spread,
    )
    boot = Bootstrap(
        [term.name for term in terms],
        np.array([term.estimate for term in terms]),
        contents.draws,
        about,
        calibrations=[to_live(term.calibration) for term in terms],
        model_errors=None if errors is None else partial(replace, errors),
    )
    boot.likelihoods = {t.name: restored_likelihood(t.likelihood) for t in terms if t.likelihood}
    if saved.recipe is not None:
        recipe = Recipe(to_live(saved.recipe.calls))
        python_lines(recipe, saved.n_resamples, saved.seed)  # refuses a malformed recipe
        origin = Origin(
            recipe, signature(boot), saved.order, saved.lock, contents.secret, saved.faults
        )
        boot.about = replace(about, loaded=origin)
    return boot
