"""One statistic of many columns, written out as a statistic for each column, pair or model."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import combinations, count, product
from typing import Any

from bootjack.data.frames import as_source
from bootjack.errors import BootjackError
from bootjack.stats.declaration import Entry, Statistic, is_names

MOST_PAIRS = 20_000  # of 200 columns; their 9,999 replicates take 1.6 GB

Named = tuple[str | None, Statistic]


def each_of(
    name: str | None, statistic: Statistic, free: tuple[str, ...], *, truth_first: bool
) -> Iterator[Named]:
    """`free` are the data's own columns. The first may be known to be the truth, as in a tuple."""
    own, columns = all(each is None for each in statistic.columns), statistic.columns
    by_class = statistic.coding is not None and statistic.coding.by_class
    if own and len(free) > len(columns):
        if truth_first and statistic.compares_models and by_class:
            yield name or statistic.title([]), replace(statistic, columns=free)
            return
        if truth_first and statistic.compares_models:
            columns = (free[0], list(free[1:]))
        elif len(columns) == 1 or statistic.is_symmetric:
            columns = (list(free), *columns[1:])
    first, *others = columns
    stem = name or statistic.title([first] if isinstance(first, str) else [])
    if statistic.is_symmetric and is_names(first) and others == [None]:
        yield from _each(name, statistic, _pairs(statistic, first))
    elif (
        statistic.compares_models
        and not is_names(first)
        and (models := _models(others[0], by_class))
    ):
        for model, column in models.items():
            one = replace(statistic, columns=(first, column), entry=Entry(stem, model))
            yield f"{stem}[{model}]", one
    elif any(map(is_names, columns)):
        choices = product(*(each if is_names(each) else [each] for each in columns))
        yield from _each(name, statistic, list(choices))
    elif by_class and len(others) == 1 and isinstance(others[0], Mapping):
        yield stem, replace(statistic, columns=(first, *others[0].values()), classes=(*others[0],))
    elif by_class and len(others) == 1 and _is_matrix(others[0]):
        source = as_source(others[0])
        yield stem, replace(statistic, columns=(first, *map(source.raw, range(len(source.names)))))
    else:
        yield name, statistic


def _models(spec: Any, by_class: bool) -> dict[str, Any]:
    """By name, the columns of a list, or of a matrix whose columns cannot be classes."""
    if is_names(spec):
        return dict(zip(spec, spec, strict=True))
    if isinstance(spec, list) and spec and all(getattr(each, "ndim", 0) == 1 for each in spec):
        names: list[Any] = [getattr(each, "name", None) for each in spec]
        return dict(zip(names if is_names(names) else map(str, count()), spec, strict=False))
    if by_class or not _is_matrix(spec) or len((source := as_source(spec)).names) == 1:
        return {}
    return {name: source.raw(k) for k, name in enumerate(source.names)}


def _is_matrix(spec: Any) -> bool:
    nested = isinstance(spec, list) and all(isinstance(row, list | tuple) for row in spec[:1])
    return nested or len(getattr(spec, "shape", ())) == 2


def _pairs(statistic: Statistic, names: list[str]) -> list[tuple[Any, ...]]:
    if not 1 <= (n := len(names) * (len(names) - 1) // 2) <= MOST_PAIRS:
        raise BootjackError(
            f"The {statistic.name} takes from 1 to {MOST_PAIRS:,} pairs of columns, and these "
            f"make {n:,}. Name {'fewer' if n else 'more'} columns."
        )
    return list(combinations(names, 2))


def _each(name: str | None, statistic: Statistic, choices: list[tuple[Any, ...]]) -> list[Named]:
    labels = (", ".join(each for each in own if isinstance(each, str)) for own in choices)
    return [
        (name and f"{name}[{label}]", replace(statistic, columns=own))
        for label, own in zip(labels, choices, strict=True)
    ]
