"""New quantities as functions of a bootstrap's terms."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from bootjack.arrays import Array, Codes
from bootjack.data.copies import snapshot
from bootjack.errors import BootjackError, listing, unknown
from bootjack.inference.borrowed import APPROXIMATE, borrowed
from bootjack.inference.boundary import NO_LIMITS
from bootjack.inference.calibration import Calibration, joint_kind
from bootjack.inference.propagation import Parents, inherited
from bootjack.memo import cached_property
from bootjack.run import drawing
from bootjack.run.estimator import Dependent, Estimator
from bootjack.run.replicates import Replicates
from bootjack.run.terms import Term, function_of
from bootjack.schemes.base import Scheme

_ULPS = 16 * np.finfo(float).eps  # what a term may have lost to rounding
_NUDGE = 1e-3  # standard errors, for central differences


@dataclass(frozen=True)
class Derivation:
    """Functions of a frame that has a column for each term and a row for each replicate.

    `several` names the quantities of each function that gives more than a column.
    """

    terms: tuple[str, ...]
    functions: Mapping[str, Callable[[pd.DataFrame], Any]]
    several: Mapping[str, tuple[str, ...]] = field(default_factory=dict)

    @classmethod
    def of(cls, parent: Replicates, functions: Mapping[str, Any]) -> "Derivation":
        """Such as 'share[a]' for a column `a`; that of a function with no name is 'a'."""
        bare, several = cls(parent.names, functions), {}
        frame = pd.DataFrame(parent.estimate[None], columns=parent.names, copy=True)
        for name in functions:
            found = bare._result(name, snapshot(frame))
            if np.ndim(found) == 2:
                labels = map(str, getattr(found, "columns", range(np.shape(found)[1])))
                several[name] = tuple(f"{name}[{each}]" if name else each for each in labels)
        made = replace(bare, several=several)
        if not (all(made.names) and 0 < len(made.names) == len(set(made.names))):
            raise BootjackError(
                "Each derived quantity needs a name of its own, as in odds=lambda c: "
                f"np.exp(c['x']). These have {listing(made.names) or 'none'}."
            )
        return made

    @cached_property
    def _places(self) -> dict[str, tuple[str, int]]:
        """By quantity, its function and its column there."""
        own = ((name, self.several.get(name, (name,))) for name in self.functions)
        return {each: (name, k) for name, names in own for k, each in enumerate(names)}

    @property
    def names(self) -> list[str]:
        return [each for name in self.functions for each in self.several.get(name, (name,))]

    def __call__(self, values: Array) -> Array:
        frame = pd.DataFrame(values, columns=self.terms, copy=False)
        return np.concatenate([self._columns(name, snapshot(frame)).T for name in self.functions]).T

    def _result(self, name: str, frame: pd.DataFrame) -> Any:
        function = self.functions[name]
        if not callable(function):
            raise BootjackError(f"{name!r} must be a function, such as lambda c: np.exp(c['x']).")
        try:
            with np.errstate(all="ignore"):
                found = function(frame)
        except KeyError as error:
            raise unknown("term", error.args[0], self.terms) from error
        return pd.DataFrame(found, index=frame.index) if isinstance(found, Mapping) else found

    def _columns(self, name: str, frame: pd.DataFrame) -> Array:
        found = np.asarray(self._result(name, frame), dtype=float)
        width = (len(self.several[name]),) if name in self.several else ()
        if found.shape != (len(frame), *width):
            raise BootjackError(
                f"{name!r} must give one number for each row of the frame, which holds all the "
                f"replicates, or the same columns of them; for {len(frame):,} rows it gave shape "
                f"{found.shape}."
            )
        return found if width else found[:, None]

    def _probe(self, quantity: str, estimate: Array, used: Codes, points: Array) -> Array:
        """A quantity at points of our choosing, where a user's function need not be defined."""
        values, (name, k) = np.tile(estimate, (len(points), 1)), self._places[quantity]
        values[:, used] = points
        try:
            return self._columns(name, pd.DataFrame(values, columns=self.terms, copy=False))[:, k]
        except Exception:
            return np.full(len(points), np.nan)

    def _reading(self, estimate: Array) -> list[tuple[Codes, Callable[[Array], Array]]]:
        """Each quantity's terms, found by blanking each in turn, and itself as their function."""
        stand_in = np.where(np.isfinite(estimate) & (estimate != 0), estimate, 0.37)
        blanked = self(np.where(np.eye(len(estimate), dtype=bool), np.nan, stand_in))
        reads = ~np.isclose(blanked, self(stand_in[None]), rtol=1e-13, atol=0)
        used = [np.flatnonzero(own if own.any() else ~own) for own in reads.T]
        pairs = zip(self.names, used, strict=True)
        return [(own, partial(self._probe, name, estimate, own)) for name, own in pairs]

    def without_rounding(self, estimate: Array, draws: Array) -> Array:
        """The quantities' replicates, made constant where only the terms' rounding moves them."""
        values, centre = self(draws), self(estimate[None])
        with np.errstate(invalid="ignore"):
            nudged = self(estimate * (1 + _ULPS * np.eye(len(estimate))))
            rounding = np.abs(nudged - centre).sum(axis=0)
            constant = (np.abs(values - centre) <= rounding).all(axis=0) & np.isfinite(rounding)
        values[:, constant] = centre[:, constant]
        return values

    def calibrations(self, parent: Replicates) -> list[Calibration]:
        """Each new quantity's constants, from those of the terms that it uses."""
        made, known = [], parent.calibrations()
        for used, function in self._reading(parent.estimate):
            own = [known[j] for j in used]
            widest = max(own, key=lambda parent: parent.n_units or 0)
            base = Calibration(
                n_units=widest.n_units,
                n_strata=widest.n_strata,
                kind=joint_kind(own),
                scheme=widest.scheme,
                n_parameters=widest.n_parameters,
                rests_on=next((each.rests_on for each in own if each.rests_on is not None), None),
                widening=widest.widening,
                tail_df=min(filter(None, (each.tail_df for each in own)), default=None),
            )
            full = partial(_with_jackknife, parent, used)
            parents = Parents(parent.estimate[used], parent.draws[:, used], own, full)
            if parent.estimator is None:
                base = borrowed(function, parents, base)
            made.append(inherited(function, parents, base))
        return made

    def new_terms(self, parent: Replicates) -> list[Term]:
        return [
            function_of([parent.terms[j] for j in used], name, function)
            for name, (used, function) in zip(
                self.names, self._reading(parent.estimate), strict=True
            )
        ]


def derive(
    parent: Replicates, functions: Mapping[str, Callable[[pd.DataFrame], Any]]
) -> Replicates:
    """The replicates of some named functions of the terms."""
    if not functions:
        raise BootjackError("Name a quantity to derive, such as odds=lambda c: np.exp(c['x']).")
    derivation = Derivation.of(parent, functions)
    estimate = derivation(parent.estimate[None])[0]
    raw = derivation.without_rounding(parent.estimate, parent.raw)
    terms, known = derivation.new_terms(parent), derivation.calibrations(parent)
    estimator = parent.estimator and Derived(parent.estimator, derivation, terms, known)
    spread = parent.provenance.spread * (estimator.narrowing if estimator else 1)
    draws = drawing.rescaled(raw, estimate, spread)
    known = estimator.with_crossed_df(known) if estimator else known
    about = parent.provenance
    if estimator is None and about.loaded and APPROXIMATE not in about.notes:
        about = replace(about, notes=(*about.notes, APPROXIMATE))
    return Replicates(terms, estimate, draws, about, estimator, known.copy())


def _with_jackknife(parent: Replicates, used: Codes) -> list[Calibration]:
    known = parent.calibrations("auto")
    return [known[j] for j in used]


class Derived(Dependent):
    """The parent's replicates and deletions, passed through a derivation."""

    def __init__(
        self,
        parent: Estimator,
        derivation: Derivation,
        terms: Sequence[Term],
        known: list[Calibration],
    ) -> None:
        self.terms = terms
        self.parent, self.derivation, self.known = parent, derivation, known
        self.run, self.estimate = parent.run, derivation(parent.estimate[None])[0]

    def replicates(self, start: int, stop: int, keep: Callable[[Array], None] | None) -> Array:
        relay = None if keep is None else lambda values: keep(self.derivation(values))
        return self.derivation(self.parent.replicates(start, stop, relay))

    def pilot(self, number: int) -> Array:
        return self.derivation(self.parent.pilots[number])

    def calibrations(self, draws: Array) -> list[Calibration]:
        return self.known

    def notes(self, draws: Array) -> list[str]:
        pairs = zip(self.derivation.names, self.known, strict=True)
        held = [name for name, each in pairs if each.boundary == NO_LIMITS]
        text = (
            "No limits for {}: replicates cannot show the uncertainty in a term that is infinite "
            "or does not vary."
        )
        return [text.format(listing(held))] if held else []

    def of_parents(self, values: Array) -> Array:
        return self.derivation(values)

    def anew(self, scheme: str | Scheme, seed: int, *, on_resample: bool = False) -> "Derived":
        parent = self.parent.anew(scheme, seed, on_resample=on_resample)
        return Derived(parent, self.derivation, self.terms, self.known)

    def in_memory(self, reason: str) -> "Derived":
        return type(self)(self.parent.in_memory(reason), self.derivation, self.terms, self.known)

    def model_loadings(self) -> Array | None:
        return self._loadings

    @cached_property
    def _loadings(self) -> Array | None:
        if (own := self.parent.model_loadings()) is None:
            return None
        up, down = (self.derivation(self.parent.estimate + h * own.T) for h in (_NUDGE, -_NUDGE))
        with np.errstate(invalid="ignore"):
            return (up - down).T / (2 * _NUDGE)

    def unordered_rows(self) -> Array | None:
        return self.parent.unordered_rows()

    def weights(self, i: int) -> pd.Series:
        return self.parent.weights(i)

    def resample(self, i: int) -> Any:
        return self.parent.resample(i)
