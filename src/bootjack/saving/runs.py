"""Saving a run without its data, and loading it."""

import contextlib
import importlib.metadata
from dataclasses import fields, replace
from functools import partial
from typing import Any

import numpy as np

from bootjack.arrays import Array
from bootjack.errors import BootjackError
from bootjack.inference.calibration import Calibration
from bootjack.notes import private
from bootjack.run.provenance import Provenance, Recipe
from bootjack.run.replicates import Replicates
from bootjack.run.terms import Term
from bootjack.saving import concealment, schema
from bootjack.saving.checks import require_not_per_unit
from bootjack.saving.files import FilePath, replacing, require_output
from bootjack.saving.format import Contents, damaged, read_run, write_run
from bootjack.saving.interface import Interface
from bootjack.saving.keys import new_secret
from bootjack.saving.likelihoods import restored_likelihood, saved_likelihoods
from bootjack.saving.old_rules import restore_or_keep
from bootjack.saving.recipes import python_lines, recipe_of
from bootjack.saving.restore import Origin, Restoring, Then
from bootjack.saving.values import parts

UNNAMED_UNIT = "name not saved"


def versions() -> dict[str, str]:
    """The packages on which a run's random streams depend."""
    return {name: importlib.metadata.version(name) for name in ("bootjack", "numpy")}


def save(boot: Replicates, path: FilePath) -> None:
    """Write a run, whole or not at all."""
    require_not_per_unit(boot.calibrations("auto")[0].scheme, "save")
    require_output(path)
    about, recipe = boot.provenance, recipe_of(boot)
    order, lock, draws = _concealed(boot, recipe)
    by_term = (boot.terms, boot.estimate.tolist(), _calibrations(boot), saved_likelihoods(boot))
    textbook: list[Calibration | None] = [*boot.textbook] or [None] * len(boot.terms)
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
        recipe=recipe,
        layout=about.layout,
        model_errors=None if boot.model_errors is None else boot.model_errors(),
        terms=tuple(map(_saved_term, *by_term, textbook)),
    )
    with replacing(path) as file:
        write_run(file, manifest, draws)


def _saved_term(
    term: Term, value: float, known: Calibration, likelihood: Any, textbook: Calibration | None
) -> schema.SavedTerm:
    own = {each.name: getattr(term, each.name) for each in fields(Term)}
    own |= {"calibration": _unlabelled(known), "textbook": textbook and _unlabelled(textbook)}
    return schema.SavedTerm(**own, estimate=value, likelihood=likelihood)


def _unlabelled(known: Calibration) -> Calibration:
    return known if known.rests_on is None else replace(known, rests_on=UNNAMED_UNIT)


def _concealed(
    boot: Replicates, recipe: Recipe | None
) -> tuple[schema.Order, schema.Lock | None, Array]:
    """How the file holds the replicates, what checks the data, and the rows themselves."""
    draws, origin = boot.draws, boot.provenance.loaded
    if recipe is None:
        return "sorted", None, concealment.in_order(draws)
    kind: schema.Secret
    if boot.provenance.calls:
        secret, kind = new_secret(boot.live("save"))
    else:
        assert isinstance(origin, Origin)
        if origin.secret is None:  # the rows are as a file gave them
            return origin.order, origin.lock, draws
        secret, kind = origin.secret, "version 1"
    if (made := concealment.substitutes(boot, recipe.making)) is not None:
        return "stand-ins", concealment.locked(made, secret, kind)[0], made
    lock, key = concealment.locked(draws, secret, kind)
    return "shuffled", lock, concealment.shuffled(draws, key)


def _calibrations(boot: Replicates) -> list[Calibration]:
    """With the jackknife's constants if any method reads them."""
    known = boot.calibrations("auto")
    with contextlib.suppress(BootjackError):  # where BCa is refused, a loaded run refuses it too
        pairs = zip(known, boot.calibrations("bca"), strict=True)
        known = [own if own.n_jackknife else other for own, other in pairs]
    return known


def _notes(boot: Replicates) -> tuple[str, ...]:
    """The notes that cannot be made again from the file, less any cell or replicate they name."""
    own = [] if boot.estimator is None else boot.estimator.notes(boot.draws)
    notes = (note for note in (*boot.provenance.notes, *own) if note != concealment.STAND_INS)
    return tuple(dict.fromkeys(map(private, notes)))


def load(
    path: FilePath, interface: Interface, data: Any, then: Then | None, again: dict[str, Any]
) -> Replicates:
    """Arguments are those of `bj.load`."""
    if data is None and (again or then):
        raise BootjackError(
            f"⟦{next(iter(again), 'then')}=⟧ has no use without ⟦data=⟧. Pass both."
        )
    contents = read_run(path)
    try:
        boot = _without_data(contents, interface)
    except (ValueError, RecursionError) as error:
        raise damaged(path, error) from error
    if data is None:
        return boot
    if not isinstance(origin := boot.provenance.loaded, Origin):
        raise BootjackError(
            "These replicates were made elsewhere, so data cannot restore them. Leave out ⟦data=⟧."
        )
    return restore_or_keep(Restoring(boot, origin, interface, data, then, again))


def _without_data(contents: Contents, interface: Interface) -> Replicates:
    saved, origin = contents.manifest, None
    if saved.recipe is not None:  # refuse one that is malformed, or has calls that are not ours
        python_lines(saved.recipe, saved.n_resamples, saved.seed)
        for call in saved.recipe.calls:
            for part in parts({"call": call.name, "arguments": call.arguments}):
                if isinstance(part, dict) and "call" in part:
                    interface.settable(part["call"])
        numpy = saved.written_by.get("numpy", "unknown")
        origin = Origin(saved.recipe, saved.order, saved.lock, contents.secret, saved.faults, numpy)
    terms, errors = saved.terms, saved.model_errors
    about = Provenance(
        title=saved.title,
        facts=saved.facts,
        scheme=saved.scheme,
        seed=saved.seed,
        notes=(*saved.notes, *[concealment.STAND_INS] * (saved.order == "stand-ins")),
        spread=saved.spread,
        loaded=origin,
        layout=saved.layout,
    )
    return Replicates(
        terms,
        np.array([term.estimate for term in terms]),
        contents.draws,
        about,
        known=[term.calibration for term in terms],
        textbook=[t.textbook or t.calibration for t in terms] * any(t.textbook for t in terms),
        model_errors=None if errors is None else partial(replace, errors),
        likelihoods={t.name: restored_likelihood(t.likelihood) for t in terms if t.likelihood},
    )
