"""Some of a bootstrap's terms, with all that is known of each."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Annotated, Any, TypeAlias

import pandas as pd

from bootjack.arrays import Array
from bootjack.errors import BootjackError, unknown
from bootjack.inference.calibration import Calibration
from bootjack.run.estimator import Dependent, Estimator
from bootjack.run.provenance import NEVER_EVALUATED, ModelErrors
from bootjack.run.replicates import Replicates
from bootjack.run.terms import Levels
from bootjack.schemes.base import Scheme

Patterns: TypeAlias = Annotated[str | Iterable[str], NEVER_EVALUATED]


def as_patterns(given: Patterns) -> list[str]:
    patterns = (
        list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    )
    if not patterns or not all(isinstance(each, str) for each in patterns):
        raise BootjackError(f"Name one term or more, such as 'x' or 'C(lead)*', not {given!r}.")
    return patterns


def matching(names: Sequence[str], patterns: Patterns, kind: str = "term") -> list[int]:
    """The positions of some terms, in the order asked for. A `*` stands for any text."""
    found: list[int] = []
    for pattern in as_patterns(patterns):
        if pattern in names:
            found.append(names.index(pattern))
            continue
        # Each piece is taken at its first place, so that many stars cost no more than one.
        first, *pieces = map(re.escape, pattern.split("*"))
        middle = "".join(f"(?>.*?{piece})" for piece in pieces[:-1])
        shape = re.compile(f"{first}{middle}.*{pieces[-1]}" if pieces else first, re.DOTALL)
        own = [j for j, name in enumerate(names) if shape.fullmatch(name)]
        if not own:
            raise unknown(kind, pattern, names)
        found += own
    return list(dict.fromkeys(found))


def matching_terms(terms: Sequence[str], patterns: Patterns, *, kind: str = "term") -> list[str]:
    """Those of some terms that `Bootstrap.select` would keep.

    Args:
        terms: The names to choose from.
        patterns: A name or several, in which `*` stands for any text.
        kind: What an error calls a pattern that matches nothing.

    Returns:
        The names, in the order asked for.

    Examples:
        >>> bj.matching_terms(["x", "lead1", "lead2"], "lead*")
        ['lead1', 'lead2']
    """
    return [terms[j] for j in matching(terms, patterns, kind)]


def select(parent: Replicates, patterns: Patterns) -> Replicates:
    """The replicates of the terms that some names or patterns match."""
    kept, about = matching(parent.names, patterns), parent.provenance
    estimate, errors = parent.estimate[kept], parent.model_errors
    known = parent.calibrations()
    if all(abs(estimate) < float("inf")):
        about = replace(about, notes=tuple(n for n in about.notes if n not in about.problems))
    names = [parent.names[j] for j in kept]
    return replace(
        parent,
        terms=[parent.terms[j] for j in kept],
        estimate=estimate,
        draws=parent.draws[:, kept],
        provenance=about,
        estimator=parent.estimator and Selected(parent.estimator, kept, parent.draws, known),
        known=[known[j] for j in kept],
        textbook=[parent.textbook[j] for j in kept if parent.textbook],
        model_errors=errors and partial(_errors_of, errors, kept),
        likelihoods={name: each for name, each in parent.likelihoods.items() if name in names},
    )


def _errors_of(errors: Callable[[], ModelErrors], kept: list[int]) -> ModelErrors:
    whole = errors()
    floors = whole.floors and tuple(whole.floors[j] for j in kept)
    return replace(whole, errors=tuple(whole.errors[j] for j in kept), floors=floors)


class Selected(Dependent):
    """Some terms of a parent, of which `draws` and `known` describe all."""

    def __init__(
        self, parent: Estimator, kept: list[int], draws: Array, known: list[Calibration]
    ) -> None:
        self.parent, self.kept, self.draws, self.known = parent, kept, draws, known
        self.run, self.estimate = parent.run, parent.estimate[kept]
        self.terms = [parent.terms[j] for j in kept]

    def replicates(self, start: int, stop: int, keep: Callable[[Array], None] | None) -> Array:
        relay = None if keep is None else lambda values: keep(values[:, self.kept])
        return self.parent.replicates(start, stop, relay)[:, self.kept]

    def pilot(self, number: int) -> Array:
        return self.parent.pilots[number][:, self.kept]

    def calibrations(self, draws: Array) -> list[Calibration]:
        return [self.known[j] for j in self.kept]

    def of_parents(self, values: Array) -> Array:
        return values[:, self.kept]

    def errors(self, count: int) -> tuple[Array, Array] | None:
        found = self.parent.errors(count)
        return found and (found[0][self.kept], found[1][:, self.kept])

    def anew(self, scheme: str | Scheme, seed: int, *, on_resample: bool = False) -> "Selected":
        parent = self.parent.anew(scheme, seed, on_resample=on_resample)
        return Selected(parent, self.kept, self.draws, self.known)

    def in_memory(self, reason: str) -> "Selected":
        return Selected(self.parent.in_memory(reason), self.kept, self.draws, self.known)

    def unordered_rows(self) -> Array | None:
        return self.parent.unordered_rows()

    def levels(self) -> list[Levels]:
        return self.parent.levels()

    def model_loadings(self) -> Array | None:
        whole = self.parent.model_loadings()
        return None if whole is None else whole[self.kept]

    def likelihood_cost(self) -> float:
        return self.parent.likelihood_cost()

    def notes(self, draws: Array) -> list[str]:
        return self.parent.notes(self.draws)

    def weights(self, i: int) -> pd.Series:
        return self.parent.weights(i)

    def resample(self, i: int) -> Any:
        return self.parent.resample(i)
