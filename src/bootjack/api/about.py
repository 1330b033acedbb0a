"""What a result says about itself, as plain values."""

from dataclasses import dataclass
from typing import Any

from bootjack.inference.boundary import Boundary


@dataclass(frozen=True)
class ModelErrors:
    """A model's own standard errors, to show beside the bootstrap's."""

    vcov: str
    errors: tuple[float, ...]
    df: float | None  # of the t law for its intervals; None for the normal law
    floors: tuple[Boundary | None, ...] = ()  # by term, if any: the least that its interval spans


@dataclass(frozen=True)
class Call:
    """A function or method by name, and its arguments as `saving.values.encode` gives them."""

    name: str
    arguments: dict[str, Any]


@dataclass(frozen=True)
class Recipe:
    """How a run was made: a model and its `bootstrap`, or `bootstrap` alone; then any methods."""

    calls: tuple[Call, ...]


@dataclass(frozen=True)
class Loaded:
    """The recipe of a run read from a file. What is derived from it has another signature."""

    recipe: Recipe
    signature: bytes


@dataclass(frozen=True)
class About:
    """The heading and the notes of a result.

    Attributes:
        title: The statistic or the model.
        facts: Short phrases on the data, such as "189 rows" and "event: low = 1".
        scheme: How the replicates were drawn.
        seed: The `rng` that repeats the run.
        notes: Sentences about the data and the fit.
        nulls: By term, the value that a p-value tests, or NaN if it has none. None if all are 0.
        spread: The factor by which each replicate's distance from the estimate was multiplied.
        step: The method of a model's bootstrap that gave these terms, or those they derive from.
        loaded: For a run that came from a file without its data, how it was made.
        no_effect: By term, its values in some cases of no effect. None if they are the nulls.
    """

    title: str
    facts: tuple[str, ...] = ()
    scheme: str = "made elsewhere"
    seed: int | None = None
    notes: tuple[str, ...] = ()
    nulls: tuple[float, ...] | None = None
    spread: float = 1.0
    step: Call | None = None
    loaded: Loaded | None = None
    no_effect: tuple[tuple[float, ...], ...] | None = None
