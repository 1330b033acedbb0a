"""A user's function on plain arrays, whose resamples can be gathered many at a time."""

import contextlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bootjack.arrays import AnyArray, Array, Codes
from bootjack.data.rows import Rows
from bootjack.stats.functions.returns import Returns, parameter
from bootjack.stats.sample import GroupedSample
from bootjack.stats.stack import Stack


@dataclass(frozen=True)
class Arrays:
    """The function's arguments. If `along_axis`, it takes a stack of resamples and `axis=-1`."""

    function: Callable[..., Any]
    returns: Returns
    arrays: list[AnyArray]
    spans: list[slice]  # where each array's rows stand in a resample
    along_axis: bool = False

    @classmethod
    def of(
        cls, function: Callable[..., Any], returns: Returns, sample: GroupedSample
    ) -> "Arrays | None":
        """None if the function needs something other than NumPy arrays."""
        parts = sample.rows.parts if isinstance(sample.rows, Stack) else (sample.rows,)
        given, spans = [_whole(part) for part in parts], sample.table.spans
        if isinstance(given[0], tuple):  # paired samples, which take the same rows
            given, spans = list(given[0]), spans * len(given[0])
        if not all(type(each) in (np.ndarray, pd.Series) for each in given):
            return None
        arrays = [np.asarray(each) for each in given]
        stacked = cls(function, returns, arrays, spans, along_axis=True)
        if all(each.ndim == 1 for each in arrays) and stacked._agrees(given):
            return stacked
        plain = all(type(each) is np.ndarray for each in given)
        return cls(function, returns, arrays, spans) if plain else None

    def _agrees(self, given: list[Any]) -> bool:
        """Whether `axis=-1` gives, on three made-up resamples, what separate calls give."""
        if self.returns.labels is not None or parameter(self.function, "axis") is None:
            return False
        rng = np.random.default_rng(0)
        picks = [rng.integers(len(each), size=(3, len(each))) for each in self.arrays]
        with contextlib.suppress(Exception):
            together = self.together(
                [each[own] for each, own in zip(self.arrays, picks, strict=True)]
            )
            data = (
                [_rows(each, own[i]) for each, own in zip(given, picks, strict=True)]
                for i in range(3)
            )
            apart = np.array([self.returns.read(self.function(*each)) for each in data])
            return bool(np.allclose(together, apart, rtol=1e-12, atol=0, equal_nan=True))
        return False

    def gather(self, drawn: Codes) -> list[AnyArray]:
        """Each argument by (replicate, row), from rows by (replicate, place)."""
        return [
            each.take(drawn[:, span] - span.start if span.start else drawn[:, span], axis=0)
            for each, span in zip(self.arrays, self.spans, strict=True)
        ]

    def together(self, stacks: list[AnyArray]) -> Array:
        """Values by replicate, from one call."""
        values = np.asarray(self.function(*stacks, axis=-1), float)
        if values.shape != (*self.returns.shape, len(stacks[0])):
            raise ValueError("The last axis of the result must run over the resamples.")
        return values.reshape(-1, len(stacks[0])).T if self.returns.shape else values


def _rows(vector: Any, positions: Codes) -> Any:
    rows = vector.take(positions)
    return rows.reset_index(drop=True) if isinstance(rows, pd.Series) else rows


def _whole(rows: Rows) -> Any:
    return rows.native(np.arange(rows.units.n_rows))
