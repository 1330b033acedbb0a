"""What a result says about itself, as plain values."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from bootjack.data.rows import Rows
from bootjack.inference.boundary import Boundary

NEVER_EVALUATED = "names"  # annotates an argument whose text is only ever compared with names


@dataclass(frozen=True)
class Layout:
    """The rows used, the count of clusters in each way, and any factors that were absorbed."""

    n_obs: int
    clusters: tuple[int, ...] = ()
    absorbed: tuple[str, ...] = ()

    @classmethod
    def of(cls, rows: Rows, absorbed: tuple[str, ...] = ()) -> "Layout":
        ways = rows.units.ways if "cluster" in rows.options else ()
        return cls(rows.units.n_obs, tuple(way.count for way in ways), absorbed)


@dataclass(frozen=True)
class ModelErrors:
    """A model's own standard errors, to show beside the bootstrap's."""

    vcov: str
    errors: tuple[float, ...]
    df: float | None  # of the t law for its intervals; None for the normal law
    floors: tuple[Boundary | None, ...] = ()  # by term, if any: the least that its interval spans


@dataclass(frozen=True)
class Call:
    """A function or method by name, and its arguments. A `Call` among them stands for its fit."""

    name: str
    arguments: dict[str, Any]


@dataclass(frozen=True)
class Public:
    """A list or dict of names or settings, to be saved. An unmarked one could be data."""

    items: Sequence[Any] | Mapping[str, Any]


@dataclass(frozen=True)
class Recipe:
    """How a run was made: a model and its `bootstrap`, or `bootstrap` alone; then any methods."""

    calls: tuple[Call, ...]

    @property
    def making(self) -> tuple[Call, ...]:
        """The calls up to `bootstrap`; a ValueError if there is none."""
        return self.calls[: [call.name for call in self.calls].index("bootstrap") + 1]

    @property
    def steps(self) -> tuple[Call, ...]:
        return self.calls[len(self.making) :]


@dataclass(frozen=True)
class Loaded:
    """The recipe of a run read from a file."""

    recipe: Recipe


@dataclass(frozen=True)
class Provenance:
    """The heading and the notes of a result.

    Attributes:
        title: The statistic or the model.
        facts: Short phrases on the data, such as "189 rows" and "event: low = 1".
        scheme: How the replicates were drawn.
        seed: The `rng` that repeats the run.
        notes: Sentences about the data and the fit.
        spread: The factor by which each replicate's distance from the estimate was multiplied.
        calls: The calls that made the run, with their arguments as given.
        steps: The methods, such as `effect` and `derive`, that were then called in turn.
        loaded: For a run that came from a file without its data, how it was made.
        layout: The counts that a paper's table gives, if they are known.
        problems: Those of the notes that concern only terms with no finite estimate.
    """

    title: str
    facts: tuple[str, ...] = ()
    scheme: str = "made elsewhere"
    seed: int | None = None
    notes: tuple[str, ...] = ()
    spread: float = 1.0
    calls: tuple[Call, ...] = ()
    steps: tuple[Call, ...] = ()
    loaded: Loaded | None = None
    layout: Layout | None = None
    problems: tuple[str, ...] = ()
