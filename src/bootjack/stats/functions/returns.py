"""Users' functions: how to call one, and how to read what it returns."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import numpy as np
import pandas as pd

from bootjack.arrays import Array
from bootjack.errors import BootjackError

_MOST_VALUES = 100_000


def name_of(function: Callable[..., Any]) -> str:
    name = getattr(getattr(function, "func", function), "__name__", "")
    return name if name.isidentifier() else "statistic"


def parameter(function: Callable[..., Any], name: str) -> inspect.Parameter | None:
    """A parameter that can be passed by name, if the function has it."""
    try:
        found = inspect.signature(function).parameters.get(name)
    except (TypeError, ValueError):  # some compiled functions have no signature
        return None
    named = found is not None and found.kind in (found.POSITIONAL_OR_KEYWORD, found.KEYWORD_ONLY)
    return found if named else None


def accepts(function: Callable[..., Any], count: int) -> bool:
    """Whether it may be called with that many arguments, besides any `weights`."""
    named = {"weights": None} if parameter(function, "weights") else {}
    try:
        inspect.signature(function).bind(*[None] * count, **named)
    except ValueError:  # no signature
        return True
    except TypeError:
        return False
    return True


def values_of(result: Any) -> Array:
    """The numbers in a function's result."""
    return _numbers(_labelled(result)[1])


def has_nan(result: Any) -> bool:
    return bool(np.isnan(values_of(result)).any())


def _labelled(result: Any) -> tuple[list[Any] | None, Any]:
    """A result's labels, if it has any, and its values."""
    if isinstance(result, pd.DataFrame):
        result = result.stack()
    if isinstance(result, pd.Series):
        return result.index.tolist(), result.to_numpy(float, na_value=np.nan)
    if isinstance(result, tuple) and hasattr(result, "_fields"):  # as SciPy's tests return
        result = dict(zip(result._fields, result, strict=False))
    if isinstance(result, Mapping):
        return list(result), list(result.values())
    return None, result


def _numbers(values: Any) -> Array:
    array = np.ma.filled(values.astype(float), np.nan) if np.ma.isMA(values) else np.asarray(values)
    duration = array.dtype.kind == "m" or isinstance(values, timedelta)
    if values is None or duration or array.dtype.kind not in "biufO":
        hint = " (divide a duration by its unit, such as pd.Timedelta(hours=1))" * duration
        raise TypeError(f"it returned {values!r:.60}, which is not a number{hint}")
    return array.astype(float, copy=False)


def _are_shares(values: Array) -> bool:
    return bool((values >= 0).all() and np.isclose(values.sum(), [1, 100], rtol=1e-12).any())


@dataclass(frozen=True)
class Returns:
    """The form of a function's result on the data, which every replicate's is matched to."""

    labels: list[Any] | None
    shape: tuple[int, ...]
    shares: bool = False  # whether the labels divide a whole, as in `value_counts(normalize=True)`
    totals: tuple[bool, ...] = ()  # by label, whether its value is a sum over rows

    @classmethod
    def of(cls, results: list[Any], name: str) -> "Returns":
        """The form that covers the results of all the groups."""
        try:
            found = [(labels, _numbers(v).shape) for labels, v in map(_labelled, results)]
            labels, shape = found[0]
            if labels is not None and len(set(labels)) == len(labels):
                labels = list(dict.fromkeys(key for keys, _ in found for key in keys or ()))
                shape = (len(labels),)
            returns = cls(labels, shape, all(_are_shares(values_of(each)) for each in results))
            for result in results:
                returns.read(result)
        except (TypeError, ValueError) as error:
            raise BootjackError(
                f"{name!r} must return a number, an array, or a dict or Series of numbers: {error}."
            ) from error
        if not 0 < np.prod(shape) <= _MOST_VALUES:
            raise BootjackError(
                f"{name!r} returned {np.prod(shape):,.0f} values. It must return from 1 to "
                f"{_MOST_VALUES:,}: a summary of the rows, not a value for each."
            )
        return returns

    @property
    def keys(self) -> list[str]:
        """What tells the values apart; none for a single number."""
        keys = self.labels or (np.ndindex(self.shape) if self.shape else ())
        return [", ".join(map(str, key)) if isinstance(key, tuple) else str(key) for key in keys]

    def read(self, result: Any) -> Any:
        """A result's values in order. A label that it lacks gets NaN, or 0 if a share or total."""
        if isinstance(result, float) and not self.shape:
            return result
        labels, values = _labelled(result)
        values = _numbers(values)
        if labels is not None and self.labels is not None and labels != self.labels:
            by_label = dict(zip(labels, values.tolist(), strict=True))
            shares = self.shares and _are_shares(values)
            zero = self.totals or [False] * len(self.labels)
            lacking = [0.0 if shares or each else np.nan for each in zero]
            values = np.array(list(map(by_label.get, self.labels, lacking)))
        if values.shape != self.shape:
            raise ValueError(f"it returned shape {values.shape}, where {self.shape} was expected")
        return values.ravel() if self.shape else float(values)
