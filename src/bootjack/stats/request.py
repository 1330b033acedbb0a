"""What a call of `bj.bootstrap` asks for, apart from its data."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np

from bootjack import stats
from bootjack.data.frames import Source, as_source
from bootjack.data.rows import Missing, Spec
from bootjack.errors import BootjackError, listing, unknown
from bootjack.memo import cached_property
from bootjack.stats import scikit, wide
from bootjack.stats.declaration import Statistic, several
from bootjack.stats.functions.returns import name_of
from bootjack.stats.terms import CONTRASTS

Function: TypeAlias = Callable[..., Any]


@dataclass(frozen=True, eq=False)
class StatisticsRequest:
    """Each statistic has the name that the user gave it, or None."""

    statistics: tuple[tuple[str | None, Statistic | Function], ...]
    compare: Spec
    options: dict[str, Spec]  # those of cluster, strata, weights and frequency that were given
    missing: Missing
    std_error: Function | None = None
    paired: bool | None = None  # of a tuple's samples; None leaves it to the statistics
    sums_rows: bool = False  # whether a function was found to give a total
    by: tuple[Spec, ...] = ()
    base: Any = None
    contrast: str | None = None  # a key of `CONTRASTS`; None if it was not given

    @classmethod
    def of(
        cls,
        statistic: Any,
        compare: Spec,
        missing: Missing,
        std_error: Any,
        paired: bool | None = None,
        **options: Spec,
    ) -> "StatisticsRequest":
        named: list[tuple[str | None, Any]] = [(None, statistic)]
        if isinstance(statistic, Mapping):
            named = [(str(name), each) for name, each in statistic.items()]
        elif isinstance(statistic, list | tuple):
            named = [(None, each) for each in statistic]
        if not named:
            raise BootjackError("No statistic was given. Name one, such as 'mean'.")
        if std_error is not None and not (callable(std_error) and len(named) == 1):
            raise BootjackError(
                "std_error= is a function of the data that returns the standard errors of one "
                "statistic. Pass one of each; both may return several values."
            )
        if paired not in (None, True, False):
            raise BootjackError(f"paired= is True or False, not {paired!r}.")
        given = {option: spec for option, spec in options.items() if spec is not None}
        statistics = tuple((name, _statistic(each)) for name, each in named)
        return cls(statistics, compare, given, missing, std_error, paired)

    def arranged(self, by: Any, base: Any, contrast: Any) -> "StatisticsRequest":
        """The same in each segment, and with this base group and contrast."""
        if contrast is not None and not (isinstance(contrast, str) and contrast in CONTRASTS):
            raise unknown("contrast", contrast, CONTRASTS)
        return replace(self, by=several(by), base=base, contrast=contrast)

    @property
    def labels(self) -> tuple[Spec, ...]:
        """The columns that divide or weight the rows."""
        given = (self.compare, *self.by, *self.options.values())
        return tuple(spec for spec in given if spec is not None)

    @property
    def mentions(self) -> list[Any]:
        """What names the columns in use; nothing if a statistic or a function may use any."""
        own = [spec for each in self.built_in for spec in (*each.columns, *each.adjust)]
        named = own and all(spec is not None for spec in own) and not self.has_functions
        return [*own, *self.labels] if named else []

    @cached_property
    def built_in(self) -> list[Statistic]:
        return [each for _, each in self.statistics if isinstance(each, Statistic)]

    @property
    def has_functions(self) -> bool:
        """Whether any of the user's own code needs the rows of each resample."""
        return self.std_error is not None or len(self.built_in) < len(self.statistics)

    @cached_property
    def has_entries(self) -> bool:
        """Whether models are compared, once the statistics are written out."""
        return any(each.entry for each in self.built_in)

    @property
    def has_totals(self) -> bool:
        return self.sums_rows or any(each.is_total for each in self.built_in)

    def for_errors(self) -> "StatisticsRequest":
        assert self.std_error is not None
        return replace(self, statistics=(("std_error", self.std_error),), std_error=None)

    def recognised(self, samples: tuple[Any, ...]) -> "StatisticsRequest":
        """The same, with NumPy's mean and median of vectors replaced by the built-in ones."""
        known = {np.mean: stats.mean, np.median: stats.median}
        found = [
            (name, next((known[f]() for f in known if f is each), each))
            for name, each in self.statistics
        ]
        if found == list(self.statistics) or "weights" in self.options:
            return self
        vectors = all(
            len(getattr(data, "shape", ())) == 1
            or (isinstance(data, list) and all(map(np.isscalar, data[:1])))
            for data in samples
        )
        return replace(self, statistics=tuple(found)) if vectors else self

    def with_metrics(self, samples: tuple[Any, ...]) -> "StatisticsRequest":
        """The same, with scikit-learn's metrics replaced by built-in ones of their names."""
        metrics = [scikit.metric_for(each) for _, each in self.statistics]
        if not any(metrics) or self.paired is False:
            return self
        sources: Sequence[Source] = [as_source(each) for each in samples]
        found = [
            (
                name or default_name(each, [*map(str, getattr(each, "columns", ()))]),
                metric if metric and scikit.suits(metric, sources) else each,
            )
            for (name, each), metric in zip(self.statistics, metrics, strict=True)
        ]
        return replace(self, statistics=tuple(found))

    def written_out(self, names: tuple[str, ...], *, truth_first: bool) -> "StatisticsRequest":
        """The same, with a statistic for each column, pair of columns or model."""
        free, found = self.free_columns(names), list[Any]()
        for name, each in self.statistics:
            if isinstance(each, Statistic):
                found += wide.each_of(name, each, free, truth_first=truth_first)
            else:
                found.append((name, each))
        return replace(self, statistics=tuple(found))

    def require_named(self, names: tuple[str, ...]) -> None:
        """Refuse columns that would not come with the rows of other data."""
        columns = [
            spec
            for each in self.written_out(names, truth_first=False).built_in
            for spec in (*each.columns, *each.adjust)
        ]
        in_data = all(isinstance(spec, str) and spec in names for spec in self.labels)
        if not (in_data and all(isinstance(spec, str | None) for spec in columns)):
            raise BootjackError(
                "Separate arrays cannot follow the rows into a new data set. Put them in the "
                "frame, and give bj.bootstrap their names."
            )

    def free_columns(self, names: tuple[str, ...]) -> tuple[str, ...]:
        """The data's columns that no option names."""
        covariates = (spec for each in self.built_in for spec in each.adjust)
        taken = [spec for spec in (*self.labels, *covariates) if isinstance(spec, str)]
        return tuple(name for name in names if name not in taken) or names

    def specs(self, statistic: Statistic, names: tuple[str, ...]) -> tuple[Spec, ...]:
        """A statistic's columns. If it names none, they are the free ones, in order."""
        if all(column is not None for column in statistic.columns):
            return statistic.columns
        free, wanted = self.free_columns(names), len(statistic.columns)
        if len(free) == wanted and all(column is None for column in statistic.columns):
            return free
        options = [f"{option}=0.9" for option in stats.REGISTRY[statistic.name].required]
        example = ", ".join([*map(repr, [*free, "y"][:wanted]), *options])
        raise BootjackError(
            f"The {statistic.name} needs {'one column' if wanted == 1 else 'two paired columns'}, "
            f"and the data have {listing(free)}. Pass a frame or a dict of arrays, and name the "
            f"columns, as in bj.stats.{statistic.name}({example})."
        )


def _statistic(given: Any) -> Statistic | Function:
    if isinstance(given, Statistic):
        return given
    if any(given is each.make for each in stats.REGISTRY.values()):  # bj.stats.mean, not called
        given = given.__name__
    if callable(given):
        return given
    if not isinstance(given, str):
        raise BootjackError(
            "The statistic must be a name such as 'mean', one from bj.stats, a function, or a dict "
            f"or list of these, not a {type(given).__name__}. Several samples go in one tuple."
        )
    if given not in stats.REGISTRY:
        raise unknown("statistic", given, stats.REGISTRY)
    for option in stats.REGISTRY[given].required:
        raise BootjackError(f"A {given} needs its level: pass bj.stats.{given}({option}=0.9).")
    return stats.REGISTRY[given].make()


def default_name(statistic: Statistic | Function, columns: list[str]) -> str:
    return statistic.title(columns) if isinstance(statistic, Statistic) else name_of(statistic)
