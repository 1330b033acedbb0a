"""From an estimator to a result: the one way in, for statistics and models alike."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from bootjack.api.results import Bootstrap
from bootjack.arrays import Array, Seed
from bootjack.engine import blas
from bootjack.engine.execution import Execution
from bootjack.interrupt import uninterrupted
from bootjack.run import drawing
from bootjack.run.estimator import Estimator
from bootjack.run.provenance import Call, Layout, ModelErrors, Provenance
from bootjack.run.replicates import Replicates
from bootjack.saving.files import FilePath
from bootjack.schemes.streams import choose_seed


def seed_for(rng: Seed, checkpoint: FilePath | None) -> int:
    """The seed of a run. With no `rng`, it is that of the checkpoint if one has been begun.

    Examples:
        >>> bj.seed_for(7, None)
        7
    """
    if rng is None and checkpoint is not None:
        with uninterrupted():
            from bootjack.saving.checkpoint import stored_seed

        rng = stored_seed(checkpoint)
    return choose_seed(rng)


def launch(
    estimator: Estimator,
    provenance: Provenance,
    *,
    n_resamples: int | None,
    precision: float | None,
    checkpoint: FilePath | None,
    model_errors: Callable[[], ModelErrors] | None = None,
) -> Bootstrap:
    """Draw the replicates. The provenance need not describe the scheme or the seed."""
    run, count = estimator.run, drawing.count_for(estimator, n_resamples)
    provenance = replace(
        provenance, scheme=run.sampler.description, seed=run.seed, spread=run.sampler.spread
    )
    provenance = replace(provenance, layout=provenance.layout or Layout.of(run.rows))
    first: Callable[[int], Array] = partial(drawing.draw, estimator, 0)
    if checkpoint is not None:
        with uninterrupted():
            from bootjack.saving.checkpoint import Checkpoint

        first = Checkpoint(checkpoint, estimator, provenance.calls).first
    stored = replace(Replicates.of(estimator, first(count), provenance), model_errors=model_errors)
    while precision is not None and (more := stored.shortfall(precision)):
        if checkpoint is None:
            stored = stored.extended(more)
        else:
            count = drawing.count_for(estimator, count + more)
            stored = replace(stored, draws=first(count))
    return Bootstrap(stored)


@dataclass(frozen=True)
class Resampling:
    """The arguments that the `bootstrap` methods share, but for the scheme."""

    n_resamples: int | None
    rng: Seed
    strata: Any
    precision: float | None
    workers: int | None
    executor: Any
    progress: bool | None
    checkpoint: FilePath | None

    def of(
        self,
        estimator_for: Callable[[int, Execution], Estimator],
        fitted: Provenance,
        model_errors: Callable[[], ModelErrors] | None = None,
    ) -> Bootstrap:
        """Draw an estimator's replicates. The provenance's calls are those before `bootstrap`."""
        with blas.one_thread():
            execution = Execution(self.workers, self.executor, self.progress)
            estimator = estimator_for(seed_for(self.rng, self.checkpoint), execution)
            drawn = Call("bootstrap", {"scheme": estimator.run.scheme, "strata": self.strata})
            return launch(
                estimator,
                replace(fitted, calls=(*fitted.calls, drawn)),
                n_resamples=self.n_resamples,
                precision=self.precision,
                checkpoint=self.checkpoint,
                model_errors=model_errors,
            )
