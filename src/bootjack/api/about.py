"""What a result says about itself, as plain values."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ModelErrors:
    """A model's own standard errors, to show beside the bootstrap's."""

    vcov: str
    errors: tuple[float, ...]
    df: float | None  # of the t law for its intervals; None for the normal law


@dataclass(frozen=True)
class About:
    """Attributes:
    title: The statistic or the model.
    facts: Short phrases on the data, such as "189 rows" and "event: low = 1".
    scheme: How the replicates were drawn.
    seed: The `rng` that repeats the run.
    notes: Sentences about the data and the fit.
    nulls: By term, the value that a p-value tests, where that is not 0.
    spread: The factor by which each replicate's distance from the estimate was multiplied.
    """

    title: str
    facts: tuple[str, ...] = ()
    scheme: str = "made elsewhere"
    seed: int | None = None
    notes: tuple[str, ...] = ()
    nulls: tuple[float, ...] | None = None
    spread: float = 1.0
