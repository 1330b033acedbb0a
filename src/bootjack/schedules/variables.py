"""What defines a variable, and the one form to which every definition is reduced."""

import inspect
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Protocol, TypeAlias, runtime_checkable

import numpy as np
import pandas as pd

from bootjack.arrays import AnyArray, Array
from bootjack.errors import BootjackError, listing

Column: TypeAlias = AnyArray | pd.Categorical
Values: TypeAlias = Mapping[str, Column]


@dataclass(frozen=True, eq=False)
class Mechanism:
    """A way to generate a variable, with its parents stated rather than read from a signature.

    Attributes:
        parents: The names of the variables that it responds to; any text will do.
        function: Called as `function(values, rng, n)`, where `values` maps each parent to its `n`
            values. Returns `n` values, or for a group of variables one row for each unit.
        categories: The labels that each output can take, where known; an intervention must keep to
            them. A group's are keyed by name, and a lone variable's by `None`.

    Examples:
        >>> double = bj.mechanisms.Mechanism(["my x"], lambda values, rng, n: 2 * values["my x"])
        >>> bj.Schedule({"my x": 3, "y": double}).sample(2)["y"].tolist()
        [6, 6]
    """

    parents: Sequence[str]
    function: Callable[[Values, np.random.Generator, int], Any]
    categories: Mapping[str | None, pd.CategoricalDtype] = field(default_factory=dict, kw_only=True)

    def __post_init__(self) -> None:
        parents = (self.parents,) if isinstance(self.parents, str) else tuple(self.parents)
        object.__setattr__(self, "parents", parents)


@runtime_checkable
class _HasMechanism(Protocol):
    def mechanism(self) -> Mechanism: ...


def as_mechanism(definition: Any, label: str, variables: Collection[str]) -> Mechanism:
    """A fit, a function, a distribution, a constant or an array as a mechanism."""
    if isinstance(definition, _HasMechanism):
        return definition.mechanism()
    if isinstance(definition, Mechanism):
        return definition
    if hasattr(definition, "rvs"):
        return Mechanism((), partial(_sample, definition))
    if callable(definition):
        return from_function(definition, label, variables)
    if isinstance(definition, pd.DataFrame):
        raise BootjackError(f"To draw {label} from a table, use mechanisms.rows(table).")
    if definition is None or isinstance(definition, Mapping | set | frozenset | tuple):
        raise BootjackError(
            f"{label} must be a function, a distribution, one value, or a list with a value for "
            f"each unit, not {definition!r}. To draw among values, use a Box."
        )
    values = as_column(definition).copy()
    return Mechanism((), lambda parents, rng, n: values)


def from_function(
    function: Callable[..., Any], label: str, variables: Collection[str]
) -> Mechanism:
    """The mechanism whose parents are the parameters of `function`, other than `rng` and `n`."""
    names = parameters(function, label, {*variables, "rng", "n"})
    special = [name for name in names if name in ("rng", "n")]
    if clash := [name for name in special if name in variables]:
        raise BootjackError(
            f"The function for {label} takes {listing(clash)}, which is both a variable and an "
            "argument that the schedule supplies. Rename the variable, or use a Mechanism."
        )

    def call(values: Values, rng: np.random.Generator, n: int) -> Any:
        supplied = {"rng": rng, "n": n}
        result = function(**values, **{name: supplied[name] for name in special})
        if "rng" in special and n > 1 and np.isscalar(result):
            raise BootjackError(
                f"The function for {label} drew one value for all {n:,} units. Give it the "
                "parameter n, and draw with size=n."
            )
        return result

    return Mechanism([name for name in names if name not in special], call)


def parameters(function: Callable[..., Any], label: str, known: Collection[str]) -> list[str]:
    """The parameters to pass by name: those that are known, and those with no default."""
    advice = (
        f"Write the function for {label} with a named parameter for each variable that it uses."
    )
    try:
        found = inspect.signature(function).parameters.values()
    except ValueError:
        raise BootjackError(f"Cannot read the parameters of {function!r}. {advice}") from None
    if any(each.kind in (each.POSITIONAL_ONLY, each.VAR_POSITIONAL) for each in found):
        raise BootjackError(f"{function!r} takes its arguments by position. {advice}")
    return [
        each.name
        for each in found
        if each.kind != each.VAR_KEYWORD and (each.name in known or each.default is each.empty)
    ]


def as_column(values: Any) -> Column:
    """Numbers as an array; text as an array of objects; a categorical as it is."""
    if isinstance(getattr(values, "dtype", None), pd.CategoricalDtype):
        return pd.Categorical(values)
    array = np.asarray(values)
    if array.dtype.kind in "iu" and array.itemsize < 8:  # these would overflow in a child's x**2
        return array.astype(np.int64)
    return np.array(values, dtype=object) if array.dtype.kind == "U" else array


def uniforms(rng: np.random.Generator, n: int) -> Array:
    """Uniform draws strictly between 0 and 1, so that every quantile is finite."""
    return (rng.integers(2**52, size=n) + 0.5) / 2**52


def outputs(result: Any, names: Sequence[str], rng: np.random.Generator, n: int) -> list[Column]:
    """What a mechanism returned, as one column of `n` values for each name."""
    if hasattr(result, "ppf"):  # by inversion, so that a unit keeps its rank under intervention
        result = result.ppf(uniforms(rng, n))
    elif hasattr(result, "rvs"):
        result = result.rvs(size=n, random_state=rng)
    parts = _split(result, names)
    return [_sized(as_column(part), name, n) for part, name in zip(parts, names, strict=True)]


def _sample(distribution: Any, parents: Values, rng: np.random.Generator, n: int) -> Any:
    return distribution.rvs(size=n, random_state=rng)


def _split(result: Any, names: Sequence[str]) -> list[Any]:
    if isinstance(result, pd.DataFrame | Mapping):
        if missing := [name for name in names if name not in result]:
            raise BootjackError(
                f"The table for {listing(names)} has no column {listing(missing)}. "
                f"Name the variables after its columns: {listing(result)}."
            )
        return [result[name] for name in names]
    if len(names) == 1:
        return [result]
    parts = list(result if isinstance(result, tuple) else np.atleast_2d(result).T)
    if len(parts) != len(names):
        raise BootjackError(
            f"The group {listing(names)} needs {len(names)} columns, and was given {len(parts)}. "
            "Return one row for each unit, or a tuple of columns."
        )
    return parts


def _sized(column: Column, name: str, n: int) -> Column:
    if column.shape == (n,):
        return column
    if column.ndim:
        raise BootjackError(
            f"{name!r} needs one value for each of {n:,} units, but has shape {column.shape}. "
            "Size it by the parameter n; name several columns by a tuple, as {('a', 'b'): ...}."
        )
    if column[()] is None:
        raise BootjackError(f"The function for {name!r} returned None. Return its values.")
    return np.full(n, column)
