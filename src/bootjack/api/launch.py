"""From a source of replicates to a result: the one way in, for statistics and models alike."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace

from bootjack.api import drawing
from bootjack.api.about import About, ModelErrors
from bootjack.api.results import Bootstrap
from bootjack.api.source import Source
from bootjack.arrays import Seed
from bootjack.schemes.streams import choose_seed


def seed_for(rng: Seed, checkpoint: str | os.PathLike[str] | None) -> int:
    """The seed of a run."""
    return choose_seed(rng)


def launch(
    source: Source,
    terms: Sequence[str],
    about: About,
    *,
    n_resamples: int | None,
    precision: float | None,
    checkpoint: str | os.PathLike[str] | None,
    model_errors: Callable[[], ModelErrors] | None = None,
) -> Bootstrap:
    """Draw the replicates. `about` need not describe the scheme or the seed."""
    sampler = source.run.sampler
    about = replace(about, scheme=sampler.description, seed=source.run.seed, spread=sampler.spread)
    draws = drawing.draw(source, 0, drawing.count_for(source, n_resamples))
    boot = Bootstrap(terms, source.estimate, draws, about, source=source, model_errors=model_errors)
    return boot if precision is None else boot.extend(precision=precision)
