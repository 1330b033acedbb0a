"""A run: the resamples that one seed gives on some data, which estimators share."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from bootjack.arrays import Array
from bootjack.data.rows import Rows
from bootjack.data.units import Units
from bootjack.engine.execution import Execution
from bootjack.engine.jobs import BatchFunction, Job, replicate
from bootjack.errors import BootjackError
from bootjack.inference.calibration import Calibration
from bootjack.lanes import LANES
from bootjack.schemes.base import Batch, Sampler, Scheme
from bootjack.schemes.crossed import pilot_draw


@dataclass(frozen=True)
class Run:
    """The data, scheme and seed of a bootstrap, and where it is computed."""

    rows: Rows
    units: Units
    scheme: Scheme
    sampler: Sampler
    seed: int
    execution: Execution

    def __post_init__(self) -> None:
        if self.units.crossed and not self.scheme.crosses:
            raise BootjackError(
                f"The {self.scheme.name} scheme cannot honour two-way clusters. Use "
                "⟦scheme='case'⟧ or 'bayesian'."
            )

    def pilot(self, number: int) -> "Run":
        """The run that draws one of the pilots of two-way clusters."""
        sampler = replace(self.sampler, draw=partial(pilot_draw, self.sampler.draw, number))
        return replace(self, sampler=sampler, execution=replace(self.execution, progress=False))

    def through(
        self,
        estimator: BatchFunction,
        start: int,
        stop: int,
        keep: Callable[[Array], None] | None = None,
    ) -> Array:
        """An estimator's values on some of the replicates."""
        return replicate(Job(self.sampler.draw, estimator), start, stop, self.execution, keep)

    def batch_of(self, i: int) -> tuple[Batch, int]:
        """The batch that holds replicate i, and its place there."""
        return self.sampler.draw(i // LANES, 1), i % LANES

    @property
    def pooling(self) -> float:
        """How many of the data's units make one of the scheme's independent pieces."""
        return max(self.units.size / self.sampler.n_units, 1.0) if self.scheme.own_units else 1.0

    def calibration(self, **fields: Any) -> Calibration:
        """A term's interval constants, as far as the scheme fixes them."""
        strata = 1 if self.units.strata is None else int(self.units.strata.max()) + 1
        known = {"n_units": self.sampler.n_units, "n_strata": strata, "scheme": self.sampler.kind}
        return Calibration(**(known | fields), widening=self.sampler.widening)
