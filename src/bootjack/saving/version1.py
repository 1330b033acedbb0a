"""A manifest of version 1, as bootjack 0.1.0 wrote it, brought to the present schema.

The sentences that are matched here are those of 0.1.0, and so a fixed part of that format.
"""

import math
import re
from typing import Any

import numpy as np

from bootjack.arrays import Array
from bootjack.errors import Message
from bootjack.run.terms import common_value
from bootjack.saving.faults import FAULTS, faults_of, statistics_of
from bootjack.saving.schema import VERSION

Fields = dict[str, Any]
_NO_LIMITS = {"form": "none"}
_FORMS = {
    ("successes", "trials"): "proportion",
    ("first", "second"): "difference",
    ("deviance", "theta"): "profile",
    ("deviance", "edge", "theta"): "mapped profile",
    ("method", "rarer", "values"): "tabulated",
}
_IGNORED = {
    "Clusters do not": "clusters",
    "The likelihood treats the rows": "blocks",
    "Strata do not": "strata",
    "The weights enter": "weights",
}
_NULLS: dict[str | None, float] = {"ratio": 1.0, "auc": 0.5}  # of the statistics that 0.1.0 had
_ASSOCIATIONS = ("auc", "correlation", "covariance")  # each has a null within a group too
_SEPARATED = "Where the fit rules an outcome out, so do its replicates."
_HELD = Message(
    "The fit rules an outcome out, and so do its replicates, so these terms have no default "
    "limits. Load the run with ⟦data=⟧ for limits that allow for that."
)
MAY_BE_NARROW = Message(
    "This file is of the first format, which lacks what the default limits need to allow for "
    "the design, so they may be too narrow. Load it with ⟦data=⟧ to mend them."
)
_MAY_BE_FREE = "The data do not show that a higher"


def migrated(old: Fields, draws: Array) -> tuple[Fields, bytes | None]:
    """The fields of a present manifest, and the hash of the data that the old one held."""
    recipe, terms = old["recipe"], [_term(term) for term in old["terms"]]
    new = old | {"version": VERSION, "terms": terms, "lock": None, "faults": []}
    if recipe is None:
        return new | {"order": "sorted"}, None
    calls = recipe["calls"]
    faults = faults_of(old, any(map(_is_quotient, terms)))
    notes = [_HELD if note.startswith(_SEPARATED) else note for note in old["notes"]]
    if calls[-1]["name"] != "bootstrap":
        _mend_derived(terms, calls[-1]["name"], notes, draws)
    elif len(calls) == 1:
        _mend_statistics(terms, calls[0]["arguments"], old["facts"])
    notes += [MAY_BE_NARROW] * _rests_on_design(calls, terms[0]["calibration"]["scheme"])
    new |= {"order": "shuffled", "recipe": {"calls": calls}, "faults": faults}
    new["notes"] = [*notes, *(FAULTS[name].note for name in faults)]
    return new, bytes.fromhex(recipe["fingerprint"])


def _rests_on_design(calls: list[Fields], scheme: str) -> bool:
    """Whether blocks, leverage, uneven units or a weak denominator could widen a default limit."""
    given = calls[0]["arguments"]
    ratio = any(name == "ratio" for name, _ in statistics_of(given))
    uneven = len(calls) > 1 or ratio or bool(given.keys() & {"cluster", "weights"})
    return scheme == "dependent" or (uneven and scheme in ("case", "posterior", "wild"))


def _term(old: Fields) -> Fields:
    known = old["calibration"] | {"reach": [0, 0]}
    known["boundary"] = boundary = _boundary(known["boundary"])
    if boundary is not None and boundary.get("method") == "wald":
        known |= {"boundary": None, "floor": boundary}
    if known["scheme"] == "residual" and known["stretch"] == 1:  # adjusted for leverage
        known |= {"stretch": None, "widening": 1.0}
    if (likelihood := old["likelihood"]) is not None:
        notes = likelihood["notes"]
        ignores = [part for text, part in _IGNORED.items() if any(text in n for n in notes)]
        likelihood = likelihood | {"ignores": ignores}
    return old | {"calibration": known, "likelihood": likelihood}


def _boundary(old: Fields | None) -> Fields | None:
    if old is None:
        return None
    if old.get("edge") == "NaN":
        return _NO_LIMITS
    form = _FORMS[tuple(sorted(old))]
    parts = {key: _boundary(each) for key, each in old.items()} if form == "difference" else old
    return {"form": form, **parts}


def _mend_statistics(terms: list[Fields], arguments: Fields, facts: list[str]) -> None:
    """Give the terms their present nulls, and quantiles their reach."""
    statistics = statistics_of(arguments)
    names = [term["name"] for term in terms]
    grouped = any(re.search("^compared by |independent samples$", fact) for fact in facts)
    size = _family_size(names) if grouped else 1
    stems: list[tuple[str | None, float | None]] = []
    for name, levels in statistics:
        stems += [(name, q) for q in levels] or [(name, None)]
    if len(stems) * size != len(terms):  # a function with several values
        stems = [(None, None)] * len(terms)
    groups = (size + 1) // 2
    for j, term in enumerate(terms):
        (name, q), place, known = stems[j // size], j % size, term["calibration"]
        difference = place >= groups
        group = place - difference * (groups - 1)
        own_null = math.nan if size > 1 and name not in _ASSOCIATIONS else _NULLS.get(name, 0.0)
        term["null"] = 0.0 if difference else own_null
        term["no_effect"] = None if difference else list(common_value((j - place + 1) * (size > 1)))
        if q is None or known["n_units"] is None:
            continue
        if difference:
            own, base = (terms[j - place + g]["calibration"]["reach"] for g in (group, 0))
            known["reach"] = [max(own[0], base[1]), max(own[1], base[0])]
        else:
            known["reach"] = [(1 - q) ** known["n_units"], q ** known["n_units"]]


def _family_size(names: list[str]) -> int:
    """How many terms a statistic has: one for each of k groups, then k − 1 differences."""
    for k in range(2, (len(names) + 1) // 2 + 1):
        stem, _, base = names[0].rpartition("[")
        if names[k] == f"{names[1][:-1]} - {base}" and names[1].startswith(stem):
            return 2 * k - 1 if len(names) % (2 * k - 1) == 0 else 1
    return 1


def _is_quotient(term: Fields) -> bool:
    """Whether a derived term's null is 1 only because it is 1 where all the terms are equal."""
    return term["null"] == 1 and term["calibration"]["span"] == "line"


def _mend_derived(terms: list[Fields], step: str, notes: list[str], draws: Array) -> None:
    """Withdraw the nulls and the limits that the file cannot vouch for."""
    unbounded = _HELD in notes or any(note.startswith(_MAY_BE_FREE) for note in notes)
    for term, gaps in zip(terms, np.isnan(draws).T, strict=True):
        known = term["calibration"]
        if unbounded and known["boundary"] is None:
            known["boundary"] = _NO_LIMITS
        if step == "derive" and gaps.any():  # by either end of the domain, for all we know
            known["lost"] = [1, 1]
        if step == "derive" and _is_quotient(term):
            term["null"] = math.nan
    if step == "predict":
        for term in terms:
            term.update(null=math.nan, no_effect=list(common_value()))
