"""One run of a coverage check: simulate, analyse, and read off the intervals."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import CancelledError
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bootjack.api.fit import Fit
from bootjack.api.results import Bootstrap, stored_in
from bootjack.arrays import Array
from bootjack.checks.quiet import collected
from bootjack.errors import BootjackError, listing
from bootjack.inference.intervals import METHODS
from bootjack.models.influence import COVARIANCES
from bootjack.schemes.streams import generator

Analysis = Callable[[Any, np.random.Generator], Any]
FIELDS = ("estimate", "conf_low", "conf_high", "null")


class Intervals(NamedTuple):
    """One method's answer in one run."""

    terms: Sequence[str]
    values: Array  # (terms, FIELDS)


class Outcome(NamedTuple):
    """What a run gave, by method; or else its error."""

    intervals: dict[str, Intervals]
    error: str | None
    warnings: list[str]


@dataclass(frozen=True)
class Study:
    """Everything that a run needs but its number."""

    draw: Callable[[np.random.Generator, Any], Any]
    n: int | None
    analysis: Analysis
    methods: tuple[str, ...]
    level: float
    seed: int
    coefficients_only: bool  # whether the truth is a model's coefficients, taken by default

    def data(self, i: int) -> Any:
        return self.draw(generator(self.seed, i, 0), self.n)

    def result(self, i: int) -> Any:
        return self.analysis(self.data(i), generator(self.seed, i, 1))

    def __call__(self, start: int, stop: int) -> list[Outcome]:
        return [self._outcome(i) for i in range(start, stop)]

    def _outcome(self, i: int) -> Outcome:
        with collected() as messages:
            try:
                return Outcome(self.intervals(i), None, messages)
            except (CancelledError, MemoryError):
                raise
            except Exception as error:  # the analysis is the user's; its failures are counted
                return Outcome({}, f"{type(error).__name__}: {error}", messages)

    def intervals(self, i: int) -> dict[str, Intervals]:
        result, found, used = self.result(i), {}, set()
        for name, part in _parts(result):
            for method, intervals in self._read(part):
                plain = method or _default_label(part)
                label = plain if name is None else f"{name}: {method}" if method else str(name)
                found[label] = intervals
                used.add(method)
        if unused := [method for method in self.methods if method not in used]:
            raise BootjackError(
                f"The analysis returns nothing that {listing(unused)} applies to. Interval "
                "methods need a Bootstrap, and covariances a Fit."
            )
        return found

    def _read(self, part: Any) -> Iterator[tuple[str | None, Intervals]]:
        """The intervals by each method that applies to this result, or else by its default."""
        if isinstance(part, Bootstrap):
            stored = stored_in(part)
            if (
                self.coefficients_only and stored.model_errors is None
            ):  # only coefficients have them
                raise BootjackError(
                    "The default truth is the fit's coefficients, and the analysis estimates "
                    "something else. Give its true values as truth=."
                )
            for method in self._among(METHODS):
                rows = stored.rows(self.level, method or "auto")
                limits = [(row.estimate, row.conf_low, row.conf_high) for row in rows]
                yield method, Intervals(part.terms, np.column_stack([limits, stored.nulls]))
        elif isinstance(part, Fit):
            for method in self._among(COVARIANCES):
                yield method, _from_frame(part.summary(method, level=self.level))
        else:
            yield None, _from_frame(part)

    def _among(self, known: Sequence[str]) -> Sequence[str | None]:
        chosen = [method for method in self.methods if method in known]
        return chosen or (None,)


def _parts(result: Any) -> list[tuple[Any, Any]]:
    """The results that an analysis returned, each with its name if it has one."""
    if isinstance(result, Mapping) and result:
        return list(result.items())
    paired = isinstance(result, tuple) and [type(each) for each in result] == [Fit, Bootstrap]
    return [(None, part) for part in (result if paired else [result])]


def _default_label(part: Any) -> str:
    return "auto" if isinstance(part, Bootstrap) else "wald" if isinstance(part, Fit) else "given"


def _from_frame(frame: Any) -> Intervals:
    if not (isinstance(frame, pd.DataFrame) and {"conf_low", "conf_high"} <= set(frame.columns)):
        raise BootjackError(
            "The analysis must return a Bootstrap, a Fit, a DataFrame with conf_low and conf_high, "
            f"or a dict of those. It returned a {type(frame).__name__} that is none of these."
        )
    terms = [str(term) for term in frame.get("term", frame.index)]
    if len(set(terms)) < len(terms):
        raise BootjackError("The analysis gave a term twice. Return a dict with a frame a method.")
    values = np.full((len(terms), len(FIELDS)), [np.nan, np.nan, np.nan, 0.0])
    for j, name in enumerate(FIELDS[:-1]):
        if name in frame:
            values[:, j] = frame[name].to_numpy(float, na_value=np.nan)
    if (values[:, 1] > values[:, 2]).any():
        raise BootjackError("The analysis gave a conf_low above its conf_high. Swap them.")
    return Intervals(terms, values)
