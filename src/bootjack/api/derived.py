"""New quantities as functions of a bootstrap's terms."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from bootjack.api.source import Jackknife, Source
from bootjack.arrays import Array, Codes, Mask
from bootjack.errors import BootjackError, listing, unknown
from bootjack.inference.boundary import (
    NO_LIMITS,
    Boundary,
    MappedProfile,
    Profile,
    Tabulated,
    limits_at_scores,
)
from bootjack.inference.calibration import Calibration, Span


@dataclass(frozen=True)
class Derivation:
    """Functions of a frame that has a column for each term and a row for each replicate."""

    terms: tuple[str, ...]
    functions: Mapping[str, Callable[[pd.DataFrame], Any]]

    def __call__(self, values: Array) -> Array:
        out = np.empty((len(values), len(self.functions)), order="F")
        frame = pd.DataFrame(values, columns=self.terms, copy=False)
        for j, name in enumerate(self.functions):
            out[:, j] = self._column(name, frame.copy(deep=False))
        return out

    def _column(self, name: str, frame: pd.DataFrame) -> Array:
        function = self.functions[name]
        if not callable(function):
            raise BootjackError(f"{name!r} must be a function, such as lambda c: np.exp(c['x']).")
        try:
            with np.errstate(all="ignore"):
                column = np.asarray(function(frame), dtype=float)
        except KeyError as error:
            raise unknown("term", error.args[0], self.terms) from error
        if column.shape != (len(frame),):
            raise BootjackError(
                f"{name!r} must give one number for each row of the frame, which holds all the "
                f"replicates; for {len(frame):,} rows it gave shape {column.shape}."
            )
        return column

    def uses(self, estimate: Array) -> Mask:
        """By (term, new quantity), whether blanking the one changes the other."""
        blanked = self(np.where(np.eye(len(estimate), dtype=bool), np.nan, estimate))
        return ~np.isclose(blanked, self(estimate[None]), rtol=1e-13, atol=0)

    def calibrations(self, estimate: Array, parents: Sequence[Calibration]) -> list[Calibration]:
        """Each new quantity's constants, from those of the terms that it uses."""
        made = []
        for name, uses in zip(self.functions, self.uses(estimate).T, strict=True):
            used = [parent for parent, flag in zip(parents, uses, strict=True) if flag] or parents
            widest = max(used, key=lambda parent: parent.n_units or 0)
            made.append(
                Calibration(
                    n_units=widest.n_units,
                    n_strata=widest.n_strata,
                    kind="quantile" if any(each.kind == "quantile" for each in used) else "smooth",
                    scheme=widest.scheme,
                    n_parameters=widest.n_parameters,
                    rests_on=next((e.rests_on for e in used if e.rests_on is not None), None),
                    boundary=self._boundary(name, np.flatnonzero(uses), estimate, parents),
                    span=self._span(name, estimate),
                    widening=widest.widening,
                )
            )
        return made

    def nulls(self, parents: Sequence[float], known: Sequence[Calibration]) -> tuple[float, ...]:
        """Each new quantity's default null, from those of the terms."""
        pairs = zip(self.functions, known, strict=True)
        return tuple(self._null(name, each.span, parents) for name, each in pairs)

    def _null(self, name: str, span: Span, parents: Sequence[float]) -> float:
        """1 for a quotient of terms; if it cannot be negative, its value at their nulls; or 0."""
        points = [parents, *(np.full(len(parents), value) for value in (1.0, 2.0, 3.0))]
        try:
            at_nulls, *where_equal = self._column(name, pd.DataFrame(points, columns=self.terms))
        except Exception:  # it is the user's, and need not be defined there
            return 0.0
        if np.allclose(where_equal, 1, rtol=1e-12):
            return 1.0
        return float(at_nulls) if span != "line" and math.isfinite(at_nulls) else 0.0

    def _span(self, name: str, estimate: Array) -> Span:
        """What a function can give, judged by its values far on every side of the estimate."""
        centre = np.where(np.isfinite(estimate), estimate, 0)
        steps = np.random.default_rng(0).standard_cauchy((256, len(estimate)))
        try:
            values = self._column(
                name, pd.DataFrame(centre + (abs(centre) + 1) * 10 * steps, columns=self.terms)
            )
        except Exception:  # it is the user's, and need not be defined so far out
            return "line"
        if (values < 0).any() or np.isnan(values).all():
            return "line"
        return "positive" if (values > 1).any() else "unit"

    def _boundary(
        self, name: str, used: Codes, estimate: Array, parents: Sequence[Calibration]
    ) -> Boundary | None:
        """What gives the limits of a quantity that uses an estimate at or near an edge."""
        if not any(
            math.isinf(estimate[j]) or isinstance(parents[j].boundary, Profile) for j in used
        ):
            return self._near_edge(name, used, estimate, parents)
        profile = parents[used[0]].boundary
        if len(used) > 1 or not isinstance(profile, Profile):
            return NO_LIMITS
        order = np.argsort(profile.theta)
        if profile.deviance[order[0]] > profile.deviance[order[-1]]:
            order = order[::-1]  # from the estimate outwards
        path = [estimate[used[0]], *np.array(profile.theta)[order]]
        values = self._along(name, estimate, used[0], path)
        finite = np.isfinite(values[1:])
        table, deviances = values[1:][finite], np.array(profile.deviance)[order][finite]
        monotone = _is_monotone(np.array([values[0], *table]))
        if np.isnan(values).any() or not monotone or len(table) < 2 or table[0] == table[-1]:
            return NO_LIMITS
        return MappedProfile(tuple(table.tolist()), tuple(deviances.tolist()), float(values[0]))

    def _near_edge(
        self, name: str, used: Codes, estimate: Array, parents: Sequence[Calibration]
    ) -> Boundary | None:
        """The image of one term's limits; or none at all, if a count of 0 holds the value at 0."""
        edges = [edge for j in used if (edge := parents[j].boundary) is not None]
        if len(used) == len(edges) == 1:
            values = self._along(name, estimate, used[0], limits_at_scores(edges[0]))
            if _is_monotone(values):
                return Tabulated(tuple(np.sort(values).tolist()), edges[0].method, edges[0].rarer)
        if not any(edge.rarer <= 0 for edge in edges):
            return None
        held = len(edges) == len(used) and all(edge.rarer <= 0 for edge in edges)
        value = self._column(name, pd.DataFrame([estimate], columns=self.terms))[0]
        return NO_LIMITS if held or value == 0 else None

    def _along(self, name: str, estimate: Array, term: int, path: Sequence[float]) -> Array:
        """A quantity as one term moves and the others stay at their estimates."""
        points = np.tile(estimate, (len(path), 1))
        points[:, term] = path
        return self._column(name, pd.DataFrame(points, columns=self.terms))


def _is_monotone(values: Array) -> bool:
    return bool((values[1:] >= values[:-1]).all() or (values[1:] <= values[:-1]).all())


class DerivedSource(Source):
    """The parent's replicates and deletions, passed through a derivation."""

    def __init__(self, parent: Source, derivation: Derivation, known: list[Calibration]) -> None:
        self.parent, self.derivation, self.known = parent, derivation, known
        self.run, self.estimate = parent.run, derivation(parent.estimate[None])[0]

    def replicates(self, start: int, stop: int, keep: Callable[[Array], None] | None) -> Array:
        relay = None if keep is None else lambda values: keep(self.derivation(values))
        return self.derivation(self.parent.replicates(start, stop, relay))

    def calibrations(self, draws: Array) -> list[Calibration]:
        return self.known

    def notes(self, draws: Array) -> list[str]:
        pairs = zip(self.derivation.functions, self.known, strict=True)
        held = [name for name, each in pairs if each.boundary is NO_LIMITS]
        text = (
            "No limits for {}: replicates cannot show the uncertainty in an infinite estimate, or "
            "in a proportion of 0 or 1."
        )
        return [text.format(listing(held))] if held else []

    def jackknife(self) -> Jackknife:
        jackknife = self.parent.jackknife()
        return replace(jackknife, values=self.derivation(jackknife.values))

    def weights(self, i: int) -> pd.Series:
        return self.parent.weights(i)

    def resample(self, i: int) -> Any:
        return self.parent.resample(i)
