"""A bootstrap's stored replicates as tables: intervals, p-values and notes."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from bootjack.api.source import Source
from bootjack.arrays import Array
from bootjack.engine import blas
from bootjack.inference import intervals
from bootjack.inference.calibration import Calibration, calibrate
from bootjack.inference.row import Row
from bootjack.memo import cached_property


@dataclass(eq=False)
class Tables:
    """Computes what a method needs besides the replicates when it is first asked for."""

    estimate: Array
    draws: Array
    source: Source | None
    known: list[Calibration] | None = field(default=None)

    def calibrations(self, method: str | None = None) -> list[Calibration]:
        """The interval constants that a method reads; by default, all but the jackknife's."""
        if self.known is None:
            assert self.source is not None
            self.known = self.source.calibrations(self.draws)
        if self.source is not None and method in (None, "auto") and np.isinf(self.estimate).any():
            with blas.one_thread():
                self.known = self.source.with_profiles(self.known)
        needed = [method and intervals.needs_jackknife(method, each) for each in self.known]
        if self.source is not None and any(needed):
            with blas.one_thread():
                left = self.source.jackknife()
            self.known = [
                each
                if each.n_jackknife
                else calibrate(each, value, column, strata=left.strata, copies=left.copies)
                for each, value, column in zip(
                    self.known, self.estimate, left.values.T, strict=True
                )
            ]
        return self.known

    @cached_property
    def _errors(self) -> tuple[Array, Array] | None:
        return None if self.source is None else self.source.errors(len(self.draws))

    def _errors_of(self, term: int, method: str) -> tuple[float, Array] | None:
        if method != "studentized" or self._errors is None:
            return None
        return float(self._errors[0][term]), self._errors[1][:, term]

    def rows(self, level: float, method: str, alternative: str, simultaneous: bool) -> list[Row]:
        intervals.require_level(level)
        calibrations = self.calibrations(method)
        if simultaneous:
            return intervals.simultaneous(
                self.estimate,
                self.draws,
                calibrations,
                level=level,
                method=method,
                alternative=alternative,
                errors=self._errors if method == "studentized" else None,
            )
        return [
            intervals.summarise(
                self.estimate[j],
                self.draws[:, j],
                calibration,
                level=level,
                method=method,
                alternative=alternative,
                errors=self._errors_of(j, method),
            )
            for j, calibration in enumerate(calibrations)
        ]

    def p_values(self, nulls: Sequence[float], method: str, alternative: str) -> list[float]:
        return [
            intervals.p_value(
                self.estimate[j],
                self.draws[:, j],
                calibration,
                null=nulls[j],
                method=method,
                alternative=alternative,
                errors=self._errors_of(j, method),
            )
            for j, calibration in enumerate(self.calibrations(method))
        ]


def as_frame(rows: Sequence[Row], index: pd.Index) -> pd.DataFrame:
    columns = zip(intervals.COLUMNS, zip(*rows, strict=True), strict=False)
    return pd.DataFrame({name: np.array(values) for name, values in columns}, index, copy=False)
