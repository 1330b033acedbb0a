"""The samples of a tuple whose rows belong together, such as labels and predictions."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from bootjack.arrays import AnyArray, Array, Codes
from bootjack.data.frames import Source, require_same_order
from bootjack.data.rows import gaps_in
from bootjack.errors import BootjackError
from bootjack.stats.declaration import Statistic
from bootjack.stats.functions.returns import parameter, values_of
from bootjack.stats.request import StatisticsRequest

_SHUFFLES = 12  # a count, such as an accuracy, can survive one shuffle by chance
# What the order of a sum can do to it, as a share of what a resample does.
_ROUNDING, _SINGLE_ROUNDING = 1e-7, 1e-3


class Pairs(Source):
    """The samples side by side. Its rows are given back as a tuple, each part in its own type."""

    def __init__(self, parts: Sequence[Source]) -> None:
        self.parts = parts
        self.places = [(k, j) for k, part in enumerate(parts) for j in range(len(part.names))]
        names: list[str] = []
        for k, j in self.places:
            name = parts[k].names[j]
            names.append(f"{name} of sample {k}" if name in names else name)
        super().__init__(names, parts[0].index)

    def raw(self, position: int) -> AnyArray | pd.Series:
        k, j = self.places[position]
        values = self.parts[k].raw(j)
        return values.set_axis(self.index) if isinstance(values, pd.Series) else values

    def take(self, positions: Codes, replace: Mapping[str, Any]) -> Any:
        new: list[dict[str, Any]] = [{} for _ in self.parts]
        for name, values in replace.items():
            k, j = self.places[self.names.index(name)]
            new[k][self.parts[k].names[j]] = values
        return tuple(part.take(positions, own) for part, own in zip(self.parts, new, strict=True))


def vector_names(source: Source) -> list[str]:
    """The columns that a function gets as vectors, not inside a frame or a matrix."""
    if isinstance(source, Pairs):
        places = zip(source.names, source.places, strict=True)
        return [name for name, (k, _) in places if vector_names(source.parts[k])]
    if len(source.names) > 1:
        return []
    empty = source.take(np.arange(0), {})
    flat = not isinstance(empty, Mapping) and len(getattr(empty, "shape", (0,))) == 1
    return list(source.names) if flat else []


def are_paired(sources: Sequence[Source], request: StatisticsRequest) -> bool:
    """As `paired=` says; or else, whether some statistic reads the samples row by row."""
    if len(sources) == 1:
        if request.paired is not None:
            raise BootjackError("paired= is for a tuple of samples. Leave it out.")
        return False
    sizes, paired = [len(each.index) for each in sources], request.paired
    if paired is None:
        functions = [each for _, each in request.statistics if callable(each)]
        paired = len(set(sizes)) == 1 and (
            any(_spans_samples(each, sources) for each in request.built_in)
            or any(_reads_pairs(each, sources) for each in functions)
        )
    if paired and len(set(sizes)) > 1:
        raise BootjackError(f"Paired samples need the same number of rows, and have {sizes}.")
    for other in sources[1:] if paired else ():
        require_same_order(other, sources[0], "A sample of the tuple")
    return bool(paired)


def for_each_sample(sources: Sequence[Source], request: StatisticsRequest) -> bool:
    """Whether the statistics of paired samples are computed on each, and then compared."""
    apart = [not _spans_samples(each, sources) for each in request.built_in]
    if any(apart) and sum(apart) < len(request.statistics):
        raise BootjackError(
            "Some of these statistics are of each sample, and some of the pairs. Put the samples "
            "in a frame, and name the columns of each statistic."
        )
    return any(apart)


def _spans_samples(statistic: Statistic, sources: Sequence[Source]) -> bool:
    """Whether it takes a column from each sample, or the truth and all the predictions."""
    single = sources[:1] if statistic.compares_models else sources
    return len(statistic.columns) == len(sources) and all(len(each.names) == 1 for each in single)


def _reads_pairs(function: Callable[..., Any], sources: Sequence[Source]) -> bool:
    """Whether the value changes when the samples' rows are no longer matched."""
    pairs = Pairs(sources)
    columns = [pairs.column(name, "untouched") for name in vector_names(pairs)]
    rows = np.flatnonzero(~gaps_in(columns, len(pairs.index)))
    single = any(pairs.raw(j).dtype in (np.float32, np.float16) for j in range(len(pairs.names)))
    changes = partial(_changes, sources, rows, _SINGLE_ROUNDING if single else _ROUNDING)
    if parameter(function, "weights") is None:
        return changes(function)
    ones = np.ones(len(rows))
    forms = (ones, (ones,) * len(sources))
    return any(changes(partial(function, weights=each)) for each in forms)


def _changes(
    sources: Sequence[Source], rows: Codes, rounding: float, function: Callable[..., Any]
) -> bool:
    rng = np.random.default_rng(0)

    def value(choose: Callable[[Codes], Codes]) -> Array | None:
        try:
            return values_of(function(*(each.take(choose(rows), {}) for each in sources)))
        except Exception:  # the run itself reports any failure on the data
            return None

    if (base := value(lambda rows: rows)) is None:
        return False

    def change(other: Array | None) -> Array:
        if other is None or other.shape != base.shape:
            return np.full(base.shape, np.inf)
        with np.errstate(invalid="ignore"):
            same = (other == base) | (np.isnan(other) & np.isnan(base))
            return np.where(same, 0, np.nan_to_num(np.abs(other - base), nan=np.inf, posinf=np.inf))

    resampled = [change(value(lambda rows: rng.choice(rows, len(rows)))) for _ in range(3)]
    noise = rounding * np.nan_to_num(resampled, posinf=0).max(axis=0)
    noise += 1e-12 * np.nan_to_num(np.abs(base), posinf=0)
    return any((change(value(rng.permutation)) > noise).any() for _ in range(_SHUFFLES))
