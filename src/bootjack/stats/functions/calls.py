"""A user's function, called on the rows of each replicate."""

import contextlib
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from bootjack import interrupt
from bootjack.arrays import Array, Mask
from bootjack.data.rows import gaps_by_column
from bootjack.errors import BootjackError, Message
from bootjack.lanes import LANES
from bootjack.memo import cached_property
from bootjack.notes import Note
from bootjack.schemes.base import Batch
from bootjack.stats.functions.arrays import Arrays
from bootjack.stats.functions.returns import Returns, accepts, has_nan, parameter
from bootjack.stats.functions.selector import Selection, Selector
from bootjack.stats.pairs import Pairs
from bootjack.stats.stack import Stack


@dataclass(eq=False)
class Calls:
    """One of the user's functions. Values are by (term, group, replicate).

    Each call gets rows of its own, so a function may change its argument.
    """

    name: str
    function: Callable[..., Any]
    selector: Selector
    failure: tuple[int, str, str] | None = field(default=None, init=False)  # the earliest

    def __post_init__(self) -> None:
        sample, found = self.selector.sample, parameter(self.function, "weights")
        self.rows, self.joint = sample.rows, isinstance(sample.rows, Stack)
        self.spread = isinstance(sample.rows.source, Pairs)  # each sample is an argument
        self.n_groups = 1 if self.joint else len(sample.table.spans)
        needed = self.selector.fractional or sample.units.weights is not None
        if needed and found is None:
            cause = (
                "The scheme's weights are fractional"
                if self.selector.fractional
                else Message("You gave ⟦weights=⟧")
            )
            raise BootjackError(
                f"{cause}, so {self.name!r} needs a `weights` parameter, as in "
                "lambda y, weights: np.average(y, weights=weights). Add one, or use a built-in "
                "statistic."
            )
        self.weighted = needed or (found is not None and found.default is found.empty)

    def _call(self, parts: list[Selection], group: int) -> Any:
        if isinstance(self.rows, Stack):
            data = [self.rows.part(k, rows, new) for k, (rows, new, _) in enumerate(parts)]
            if self.weighted:
                return self.function(*data, weights=tuple(map(_weights, parts)))
            return self.function(*data)
        rows, new, _ = parts[group]
        given = self.rows.native(rows, new)
        data = list(given) if self.spread else [given]
        if self.weighted:
            return self.function(*data, weights=_weights(parts[group]))
        return self.function(*data)

    @property
    def _parts(self) -> list[Selection]:
        return self.selector.split(self.selector.whole(), in_order=False)

    @cached_property
    def results(self) -> list[Any]:
        """What it returns on the data, for each group. Its own errors pass through."""
        parts = self._parts
        try:
            return [self._call(parts, group) for group in range(self.n_groups)]
        except Exception as error:
            self._explain(error)
            raise

    def _explain(self, error: Exception) -> None:
        """Raise with the remedy, if the way that the data were passed may be at fault."""
        said, source = f"{type(error).__name__}: {error!s:.300}", self.rows.source
        count = len(source.parts) if isinstance(source, Pairs) else 1
        count = len(self.rows.parts) if isinstance(self.rows, Stack) else count
        if count > 1 and isinstance(error, TypeError):
            raise BootjackError(
                f"{self.name!r} was called with the {count} samples as its arguments, and failed "
                f"({said}). Pass a function of them all, such as lambda a, b: f(b) - f(a), or a "
                "built-in statistic."
            ) from error
        if isinstance(error, TypeError) and not accepts(self.function, count):
            raise BootjackError(
                f"{self.name!r} is called with the data as its one argument, and needs others "
                f"({said}). Pass the columns as a tuple, (data['a'], data['b']), or wrap it, as in "
                "lambda d: f(d['a'], d['b'])."
            ) from error
        self._refuse_gaps(f"failed ({said})", error)

    def _refuse_gaps(self, outcome: str, error: Exception | None = None) -> None:
        if where := gaps_by_column(self.selector.sample.gaps):
            raise BootjackError(
                f"{self.name!r} {outcome} on the data, which have missing values in {where}. Pass "
                "⟦missing='listwise'⟧ to leave out every row with a gap, or handle the gaps in "
                "the function."
            ) from error

    @cached_property
    def _form(self) -> Returns:
        form = Returns.of(self.results, self.name)
        if self.selector.sample.gaps and any(map(has_nan, self.results)):
            self._refuse_gaps("gave NaN")
        return form

    @cached_property
    def returns(self) -> Returns:
        # Only a Series or a dict can lack a label.
        return replace(self._form, totals=tuple(self.totals)) if self._form.labels else self._form

    @cached_property
    def totals(self) -> Mask:
        """By value, whether it is a total: one that doubles when every row is there twice."""
        once = _read(self._form, self.results)
        doubled = [
            (
                np.tile(rows, 2),
                {k: np.tile(v, 2) for k, v in new.items()},
                w if w is None else np.tile(w, 2),
            )
            for rows, new, w in self._parts
        ]
        try:
            twice = _read(
                self._form, [self._call(doubled, group) for group in range(self.n_groups)]
            )
        except Exception:  # as if it had failed on a resample
            return np.zeros(len(once), bool)
        doubles = np.isclose(twice, 2 * once, rtol=1e-6, atol=0, equal_nan=True).all(axis=1)
        return doubles & (np.isfinite(once) & (once != 0)).any(axis=1)

    def estimate(self) -> Array:
        return _read(self.returns, self.results)

    def __call__(self, batch: Batch, wanted: range) -> Array:
        returns, select, split = self.returns, self.selector, self.selector.split
        out = np.full((self.n_groups, len(wanted), len(returns.keys) or 1), np.nan)
        groups = list(enumerate(out if returns.shape else out[:, :, 0]))
        in_order = batch.chunks is not None and select.plain
        if in_order and self._arrays is not None:
            self._on_arrays(self._arrays, batch, wanted, groups[0][1])
            return out.transpose(2, 0, 1)
        for i, place in enumerate(wanted):
            interrupt.poll()
            parts = split(select(batch, place), in_order=in_order)
            for group, values in groups:
                try:
                    values[i] = returns.read(self._call(parts, group))
                except Exception as error:
                    self.record(batch, place, error)
        return out.transpose(2, 0, 1)

    @cached_property
    def _arrays(self) -> Arrays | None:
        if self.weighted or self.n_groups > 1:
            return None
        return Arrays.of(self.function, self.returns, self.selector.sample)

    def _on_arrays(self, arrays: Arrays, batch: Batch, wanted: range, out: Array) -> None:
        assert batch.chunks is not None
        assert batch.first is not None
        start, function, read = batch.first * LANES + wanted.start, self.function, self.returns.read
        for low, drawn in batch.chunks(start, start + len(wanted)):
            own = range(max(low - start, 0), min(low + len(drawn) - start, len(wanted)))
            part = slice(own.start + start - low, own.stop + start - low)
            if arrays.along_axis:
                interrupt.poll()
                with contextlib.suppress(Exception):  # to learn which replicates fail, call on each
                    out[own.start : own.stop] = arrays.together(arrays.gather(drawn))[part]
                    continue
            for i, data in zip(own, zip(*arrays.gather(drawn[part]), strict=True), strict=True):
                interrupt.poll()
                try:
                    out[i] = read(function(*data))
                except Exception as error:
                    self.record(batch, wanted[i], error)

    def record(self, batch: Batch, place: int, error: Exception) -> None:
        """Keep the first error in a replicate. Deletions have no number, and are not reported."""
        if isinstance(error, MemoryError):
            raise error
        if batch.first is not None:
            failure = batch.first * LANES + place, type(error).__name__, str(error)
            self.failure = min(self.failure or failure, failure)

    def notes(self, count: int) -> list[str]:
        """Its first failure among so many replicates."""
        if self.failure is None or self.failure[0] >= count:
            return []
        i, kind, message = self.failure
        text = f"{self.name!r} first failed in replicate {i}. " + f"{kind}: {message}"[:300]
        private = f"{self.name!r} failed in some replicates. {kind} (its message is not saved)."
        return [Note(text, private)]


def _read(returns: Returns, results: list[Any]) -> Array:
    """Values by (term, group)."""
    return np.array([np.ravel(returns.read(result)) for result in results]).T


def _weights(selection: Selection) -> Array:
    rows, _, weights = selection
    return np.ones(len(rows)) if weights is None else weights.copy()
