"""What streamed statistics share, with clusters or without."""

from collections.abc import Sequence
from contextlib import nullcontext
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from bootjack.data.stream import Stream
from bootjack.engine.execution import Execution
from bootjack.errors import BootjackError
from bootjack.run.estimator import Estimator
from bootjack.run.run import Run
from bootjack.schemes import Scheme
from bootjack.schemes.base import Sampler, Setting
from bootjack.stats.declaration import Computation
from bootjack.stats.estimator import Statistics
from bootjack.stats.evaluator import Evaluator
from bootjack.stats.plan import DrawPlan
from bootjack.stats.request import StatisticsRequest
from bootjack.stats.sample import GroupedSample


class Streamed(Statistics):
    """Statistics whose sample only stands for the rows. What needs the rows loads them."""

    def __init__(
        self,
        stream: Stream,
        request: StatisticsRequest,
        scheme: Scheme,
        seed: int,
        execution: Execution,
        plan: DrawPlan,
    ) -> None:
        self.stream, self.request, self.plan = stream, request, plan
        self.sample, self.terms = plan.evaluator.sample, plan.evaluator.terms
        self.estimate, self._quiet, self._given = np.array(plan.estimate), nullcontext, None
        self.run = Run(self.sample.rows, self.sample.units, scheme, plan.sampler, seed, execution)
        self._loaded: Statistics | None = None

    def in_memory(self, reason: str) -> Statistics:
        if self._loaded is None:
            run, data = self.run, self.stream.load(reason)
            loaded = Statistics(data, self.request, run.scheme, run.seed, run.execution)
            slack = 1e-9 * np.abs(np.nan_to_num(self.estimate, posinf=0, neginf=0)).max()
            if not np.allclose(loaded.estimate, self.estimate, 1e-7, slack, equal_nan=True):
                raise BootjackError("The data have changed since this run read them. Run it again.")
            self._loaded = loaded
        return self._loaded

    def anew(self, scheme: str | Scheme, seed: int, *, on_resample: bool = False) -> Any:
        whole: Estimator = self.in_memory("The check of data dependence needs every row at once")
        return whole.anew(scheme, seed, on_resample=on_resample)

    def weights(self, i: int) -> pd.Series:
        return self.in_memory("weights() gives a value for each row").weights(i)

    def resample(self, i: int) -> Any:
        return self.in_memory("resample() gives every row at once").resample(i)


def bound(scheme: Scheme, sample: GroupedSample, seed: int) -> Sampler:
    """For a scheme that reads nothing but the units."""
    return scheme.bind(Setting(sample.units, seed, _unread, _unread))


def _unread(*given: Any) -> NoReturn:
    raise AssertionError("a streamed scheme reads no column")


def plan_with(sample: GroupedSample, sampler: Sampler, parts: Sequence[Computation]) -> DrawPlan:
    """The plan for statistics that were summed elsewhere."""
    evaluator = Evaluator(sample, fractional=sampler.fractional, scale=sampler.scale)
    evaluator.parts, evaluator.banks = list(parts), []
    return DrawPlan(sampler, evaluator, evaluator, evaluator.estimate(), sample.units.n_rows)
