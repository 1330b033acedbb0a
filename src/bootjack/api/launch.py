"""From a source of replicates to a result: the one way in, for statistics and models alike."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from bootjack.api import drawing
from bootjack.api.about import About, ModelErrors
from bootjack.api.results import Bootstrap
from bootjack.api.saving.files import FilePath
from bootjack.api.source import Source
from bootjack.arrays import Seed
from bootjack.interrupt import uninterrupted
from bootjack.schemes.streams import choose_seed


def seed_for(rng: Seed, checkpoint: FilePath | None) -> int:
    """The seed of a run. With no `rng`, it is that of the checkpoint if one has been begun."""
    if rng is None and checkpoint is not None:
        with uninterrupted():
            from bootjack.api.saving.checkpoint import stored_seed

        rng = stored_seed(checkpoint)
    return choose_seed(rng)


def launch(
    source: Source,
    terms: Sequence[str],
    about: About,
    *,
    n_resamples: int | None,
    precision: float | None,
    checkpoint: FilePath | None,
    model_errors: Callable[[], ModelErrors] | None = None,
) -> Bootstrap:
    """Draw the replicates. `about` need not describe the scheme or the seed."""
    sampler, count = source.run.sampler, drawing.count_for(source, n_resamples)
    about = replace(about, scheme=sampler.description, seed=source.run.seed, spread=sampler.spread)
    result = partial(
        Bootstrap, terms, source.estimate, about=about, source=source, model_errors=model_errors
    )
    if checkpoint is None:
        boot = result(drawing.draw(source, 0, count))
        return boot if precision is None else boot.extend(precision=precision)

    with uninterrupted():
        from bootjack.api.saving.checkpoint import Checkpoint

    kept = Checkpoint(checkpoint, source, terms)
    boot = result(kept.first(count))
    while precision is not None and (more := drawing.shortfall(boot.tables, precision)):
        count = drawing.count_for(source, count + more)
        boot = result(kept.first(count), calibrations=boot.tables.known)
    return boot
