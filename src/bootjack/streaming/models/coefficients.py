"""The replicates of a model of a table that is read in pieces."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd

from bootjack import schemes
from bootjack.arrays import Array
from bootjack.engine import blas
from bootjack.engine.execution import Execution
from bootjack.models.coefficients import Coefficients, coefficients_of
from bootjack.run.estimator import Estimator
from bootjack.streaming.models.fitting import StreamedFitting
from bootjack.streaming.models.refits import StreamedRefits
from bootjack.streaming.models.weighing import Undrawn
from bootjack.streaming.weights import Places


class StreamedCoefficients(Coefficients):
    """Its run takes batches one after another, since the work is shared out within a pass."""

    fitting: StreamedFitting
    _loaded: Coefficients | None = None

    def __init__(
        self, fitting: StreamedFitting, scheme: schemes.Scheme, seed: int, execution: Execution
    ) -> None:
        super().__init__(fitting, scheme, seed, Execution(1, progress=False))
        self.execution = execution
        if not isinstance(self.refits, StreamedRefits):
            return
        sampler, table = self.run.sampler, self.refits.table
        weight_bytes = 8 if sampler.fractional else 1
        if fitting.units.cluster is None:
            places = Places(table.sizes, seed, sampler.fractional, fitting.units.stratified)
            weight_bytes = 0
            draw = partial(Undrawn.numbered, places, table, fitting.units)
            self.run = replace(self.run, sampler=replace(sampler, draw=draw))
        self.refits = replace(self.refits, weight_bytes=weight_bytes)

    def replicates(self, start: int, stop: int, keep: Callable[[Array], None] | None) -> Array:
        if isinstance(self.refits, StreamedRefits):
            return super().replicates(start, stop, keep)
        return replace(self.run, execution=self.execution).through(self.refits, start, stop, keep)

    def in_memory(self, reason: str) -> Coefficients:
        if self._loaded is None:
            fitting, run = self.fitting.in_memory(reason), self.run
            with blas.one_thread():
                self._loaded = Coefficients(fitting, run.scheme, run.seed, self.execution)
        return self._loaded

    def errors(self, count: int) -> tuple[Array, Array]:
        return self.in_memory("Method 'studentized' needs every row at once").errors(count)

    def anew(
        self, scheme: str | schemes.Scheme, seed: int, *, on_resample: bool = False
    ) -> Estimator:
        if on_resample:
            held = self.in_memory("A resample that is taken as new data needs every row at once")
            return held.anew(scheme, seed, on_resample=True)
        quiet = replace(self.execution, progress=False)
        return coefficients_of(self.fitting, None, scheme, seed, quiet)

    def weights(self, i: int) -> pd.Series:
        return self.in_memory("weights() has a value for each row").weights(i)

    def resample(self, i: int) -> Any:
        return self.in_memory("resample() gives every row at once").resample(i)


@coefficients_of.register
def _of_stream(
    fitting: StreamedFitting,
    strata: Any,
    scheme: str | schemes.Scheme,
    seed: int,
    execution: Execution,
) -> Coefficients:
    scheme = schemes.resolve(scheme)
    if scheme.weight_law is None:
        held = fitting.in_memory(f"The {scheme.name} scheme needs every row at once")
        return coefficients_of(held, strata, scheme, seed, execution)
    own = fitting.run_by(execution).stratified(strata)
    if isinstance(own, StreamedFitting):
        found = StreamedCoefficients(own, scheme, seed, execution)
        passes = isinstance(found.refits, StreamedRefits)
        if not passes or execution.executor is None or own.solution.table.stream.store.travels:
            return found
        own = own.in_memory("An executor cannot read a query, so it needs every row at once")
    return Coefficients(own, scheme, seed, execution)
