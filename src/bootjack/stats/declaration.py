"""What a built-in statistic declares of itself. No other code knows one by its name."""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from inspect import signature
from typing import Any, Literal, NamedTuple, Protocol, TypeAlias

from bootjack.arrays import Array
from bootjack.stats.counts import Theory
from bootjack.stats.table import Table


class Computation(Protocol):
    """A statistic, ready to be computed on every group of its table."""

    table: Table

    def estimate(self) -> Array:
        """On the data, by (term, group)."""

    def on_values(self, columns: Array) -> Array:
        """By (term, group, replicate), from new values by (column, block, row in order, lane)."""


Evaluate: TypeAlias = (
    "Callable[[Use, Table, bool], Computation]"  # the flag is for fractional weights
)


def is_names(spec: Any) -> bool:
    """Whether a list names columns. One that holds a label for each row repeats some."""
    texts = isinstance(spec, list) and all(isinstance(each, str) for each in spec)
    return texts and 0 < len(spec) == len(set(spec))


class Coded(NamedTuple):
    """A column as numbers."""

    values: Any
    outcomes: tuple[Any, Any] | None = None  # the labels that 0 and 1 stand for
    key: Any = None  # whatever else tells it from other readings of the same column


class Coding(NamedTuple):
    """How a statistic turns its columns, given their names and values, into numbers."""

    labels: int  # how many of the first columns may hold labels
    code: "Callable[[Statistic, Sequence[str], Sequence[Any]], list[Coded]]"
    by_class: bool = False  # whether a prediction may have a column for each class


class Entry(NamedTuple):
    """One of the models that a statistic compares."""

    statistic: str
    model: str


@dataclass(frozen=True, eq=False, repr=False)
class Statistic:
    """A built-in statistic and its columns. Make one with `bj.stats.mean` and the like.

    Examples:
        >>> bj.stats.auc("ill", "risk").null
        0.5
    """

    name: str
    columns: tuple[Any, ...]  # names, expressions or values; None stands for the data's own
    evaluator: Evaluate  # a formula of sums, a window of ranks or a concordance
    _: KW_ONLY
    q: tuple[float, ...] = ()  # the levels of a median or of quantiles
    trim: float = 0.0
    event: Any = None
    adjust: tuple[Any, ...] = ()  # covariates, which follow its columns in a `Use`
    average: str | None = None  # over the classes
    classes: tuple[Any, ...] = ()  # of the columns of predictions, if they were named
    entry: Entry | None = None
    coding: Coding | None = None  # None if its columns are numbers, or it `has_event`
    compares_models: bool = False  # whether its columns are the truth and a prediction
    is_symmetric: bool = False  # whether its two columns may change places
    shown: tuple[float | str, ...] = ()  # the options that appear in its name
    has_event: bool = False  # whether its first column holds two outcomes; others hold numbers
    null: float = 0.0
    null_in_group: bool = False  # whether the null holds within a group too, as an association's
    is_total: bool = False  # whether it grows with the number of rows
    is_mean: bool = False  # whether it is the mean of its one column
    can_be_undefined: bool = False  # for want of one unit, however many others there are
    studentized_by: Literal["delta method", "jackknife"] | None = "delta method"
    takes_residuals: bool = False  # whether the residual and wild schemes suit it
    takes_new_values: bool = True  # whether the parametric and smoothed schemes do
    likelihood: str | None = None  # the obvious one for a Bayesian reading, by its name there
    theory: Theory | None = None  # its limits where replicates cannot give them
    theory_reads_losses: bool = False  # whether that reads only the features that it sums

    @property
    def is_quantile(self) -> bool:
        return bool(self.q)

    @property
    def n_labels(self) -> int:
        """How many of its first columns may hold labels."""
        return self.coding.labels if self.coding else int(self.has_event)

    @property
    def width(self) -> int:
        """The number of values that it gives."""
        return len(self.q) or 1

    def own_null(self, *, in_group: bool) -> float:
        """The default null of its own value, as against a contrast."""
        return self.null if self.null_in_group or not in_group else float("nan")

    def title(self, columns: list[str]) -> str:
        """Such as 'mean', 'ratio(clicks, views)' or 'quantile(ms, 0.9)'."""
        named = any(column is not None for column in self.columns)
        own, covariates = columns[: len(self.columns)], columns[len(self.columns) :]
        options = (each if isinstance(each, str) else f"{each:.12g}" for each in self.shown)
        shown = [*(own if named else ()), *options]
        shown += [f"adjust={' + '.join(dict.fromkeys(covariates))}"] * bool(covariates)
        return f"{self.name}({', '.join(shown)})" if shown else self.name

    def __repr__(self) -> str:
        return f"<Statistic {self.title([f'{column!r:.40}' for column in self.columns])}>"


def several(given: Any) -> tuple[Any, ...]:
    """The columns of an option that takes one or a list. A list of labels or numbers is one."""
    if not isinstance(given, list | tuple):
        return () if given is None else (given,)
    names = [each for each in given if isinstance(each, str)]
    columns = all(isinstance(each, str) or hasattr(each, "__len__") for each in given)
    return tuple(given) if columns and len({*names}) == len(names) else (given,)


class Maker(NamedTuple):
    """A function of `bj.stats`, and what it takes."""

    make: Callable[..., Statistic]
    n_columns: int
    options: tuple[str, ...]  # its keyword arguments
    required: tuple[str, ...]  # those of them that have no default

    @classmethod
    def of(cls, make: Callable[..., Statistic]) -> "Maker":
        parameters = signature(make).parameters.values()
        options = [each for each in parameters if each.kind is each.KEYWORD_ONLY]
        required = tuple(each.name for each in options if each.default is each.empty)
        return cls(make, len(parameters) - len(options), tuple(o.name for o in options), required)


class Use(NamedTuple):
    """A statistic, and the numbers of its columns in a table."""

    statistic: Statistic
    columns: tuple[int, ...]

    def part(self, table: Table, fractional: bool = False) -> Computation:
        return self.statistic.evaluator(self, table.of(self.columns), fractional)
