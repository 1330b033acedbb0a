"""Replicate weights that come with a survey."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from bootjack import lanes
from bootjack.arrays import Array
from bootjack.errors import BootjackError, unknown
from bootjack.schemes.base import Batch, Sampler, Scheme, Setting

DESIGNS = ("bootstrap", "brr", "jackknife", "sdr")


@dataclass(frozen=True)
class Survey(Scheme):
    """One replicate for each column of weights. Each column replaces `weights=`.

    The variance is `scale` times the sum of the R squared distances from the estimate, and the
    replicates are rescaled so that this is their mean square. The survey's guide names its design.

    Args:
        columns: The columns of replicate weights.
        design: Sets the scale: "bootstrap" 1 / R; "brr" 1 / (R (1 − fay)²); "jackknife"
            (R − 1) / R; "sdr" (successive differences) 4 / R.
        fay: Fay's coefficient, for "brr".
        scale: The scale itself, in place of a design.

    Examples:
        >>> data = {"y": [1, 2, 4], "a": [2, 0, 1], "b": [0, 2, 1]}
        >>> scheme = bj.schemes.Survey(["a", "b"], "brr")
        >>> bj.bootstrap(data, bj.stats.mean("y"), scheme=scheme).n_resamples
        2
    """

    columns: Sequence[Any]
    design: str | None = None
    fay: float = 0.0
    scale: float | None = None
    name = "survey"
    own_units = fixed_count = True

    @property
    def columns_read(self) -> Sequence[Any]:
        return self.columns

    draws_units = False

    def bind(self, setting: Setting) -> Sampler:
        units, reason = setting.units, "the replicate weights already carry the design"
        self.refuse(units, cluster=reason, strata=reason, frequency=reason)
        if isinstance(self.columns, str) or len(self.columns) < 2:
            raise BootjackError("Survey replicate weights need a list of at least two columns.")
        count = len(self.columns)
        spread = math.sqrt(self._scale(count) * count)
        weights = np.stack([setting.numbers(column) for column in self.columns])
        factors = weights if units.weights is None else weights / units.weights
        if not 0.5 < np.median(factors.mean(axis=1)) < 2:
            raise BootjackError(
                "The replicate weights are not on the scale of the full-sample weights. Pass "
                "those as ⟦weights=⟧, and multiply any replicate factors by them."
            )
        text = f"{count:,} survey replicate weights"
        draw = partial(_columns, factors)
        return Sampler(
            draw, text, "survey", count, count, spread=spread, fractional=True, widening=1.0
        )

    def _scale(self, count: int) -> float:
        if (self.design is None) == (self.scale is None):
            raise BootjackError(
                f"Give either the survey's design ({', '.join(DESIGNS)}) or its scale. The "
                "standard errors depend on it, and the weights do not show it."
            )
        if not 0 <= self.fay < 1 or (self.fay and self.design != "brr"):
            raise BootjackError("Fay's coefficient goes with ⟦design='brr'⟧, and lies in [0, 1).")
        if self.scale is not None:
            if not 0 < self.scale < math.inf:
                raise BootjackError(f"The scale must be a positive number, not {self.scale!r}.")
            return self.scale
        if self.design not in DESIGNS:
            raise unknown("survey design", self.design, DESIGNS)
        factors = {"bootstrap": 1, "brr": (1 - self.fay) ** -2, "jackknife": count - 1, "sdr": 4}
        return factors[self.design] / count


def _columns(factors: Array, first: int, blocks: int) -> Batch:
    return Batch.of(lanes.from_rows(factors[first * lanes.LANES : (first + blocks) * lanes.LANES]))
