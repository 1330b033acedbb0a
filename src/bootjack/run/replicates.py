"""An estimator's stored replicates. Intervals, effects, priors, plots and files all read them."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from bootjack.arrays import Array
from bootjack.display.frames import frame_of, labels
from bootjack.engine import blas
from bootjack.errors import BootjackError, unknown, warn
from bootjack.inference import intervals
from bootjack.inference.calibration import Calibration, calibrate
from bootjack.inference.row import Row
from bootjack.memo import cached_property
from bootjack.run import drawing
from bootjack.run.estimator import Estimator
from bootjack.run.jackknife import Jackknife
from bootjack.run.provenance import ModelErrors, Provenance
from bootjack.run.terms import Term

_MOST_FOR_PRECISION = 10**7  # replicates: past this, more will not settle a limit
_NO_DATA = (
    "needs the data, and these replicates came without them. For a saved run, use ⟦bj.load(path, "
    "data=frame)|--data FILE⟧."
)


@dataclass(frozen=True, eq=False)
class Replicates:
    """The record behind a `Bootstrap`. What else a method needs is computed on first use.

    Attributes:
        draws: By (replicate, term), after any rescaling.
        estimator: None if the replicates came without their data; `why_not_live` then says so.
        known: The terms' interval constants so far; empty until any are needed.
        textbook: The same for the methods that name the jackknife, if the default's is sparing.
        likelihoods: By term, its default likelihood once Bayes has found it.
    """

    terms: Sequence[Term]
    estimate: Array
    draws: Array
    provenance: Provenance
    estimator: Estimator | None = None
    known: list[Calibration] = field(default_factory=list)
    model_errors: Callable[[], ModelErrors] | None = None
    likelihoods: dict[str, Any] = field(default_factory=dict)
    why_not_live: str = _NO_DATA
    textbook: list[Calibration] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.estimate.flags.writeable = self.draws.flags.writeable = False

    @classmethod
    def of(cls, estimator: Estimator, draws: Array, provenance: Provenance) -> "Replicates":
        """Replicates that a live estimator gave."""
        return cls(estimator.terms, estimator.estimate, draws, provenance, estimator)

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(term.name for term in self.terms)

    @property
    def nulls(self) -> list[float]:
        return [term.null for term in self.terms]

    @property
    def index(self) -> pd.Index:
        return labels(self.names, "term")

    @property
    def n_resamples(self) -> int:
        return len(self.draws)

    @property
    def raw(self) -> Array:
        """The replicates as the estimator gave them."""
        return drawing.rescaled(self.draws, self.estimate, 1 / self.spread)

    @property
    def spread(self) -> float | Array:
        """What multiplied the raw replicates' distances, as far as that is known."""
        return self.provenance.spread * (self.estimator.narrowing if self.estimator else 1)

    def frame(self) -> pd.DataFrame:
        return pd.DataFrame(self.draws, columns=self.index, copy=True)

    def position(self, term: str | None) -> int:
        """Where a term stands. None means the only one."""
        if term is None and len(self.terms) > 1:
            raise BootjackError(f"Name one of the terms, such as {self.names[-1]!r}.")
        if term is not None and term not in self.names:
            raise unknown("term", term, self.names)
        return 0 if term is None else self.names.index(term)

    def live(self, action: str) -> Estimator:
        """The estimator, for an action that needs the data."""
        if self.estimator is None:
            raise BootjackError(f"{action} {self.why_not_live}")
        return self.estimator

    def described(self, **changes: Any) -> "Replicates":
        """The same replicates with some fields of their provenance changed."""
        return replace(self, provenance=replace(self.provenance, **changes))

    def calibrations(self, method: str | None = None) -> list[Calibration]:
        """The interval constants that a method reads; by default, all but the jackknife's."""
        known, estimator, named = self.known, self.estimator, method in ("bca", "jackknife")
        if estimator is None:
            if method:
                intervals.needs_jackknife(method, known[0])  # refuses one that does not suit
            return (named and self.textbook) or known
        if not known:
            known[:] = estimator.with_crossed_df(estimator.calibrations(self.draws))
        if method in (None, "auto") and np.isinf(self.estimate).any():
            with blas.one_thread():
                known[:] = estimator.with_profiles(known)
        if not method:
            return known
        sparing = self._sparing
        if sparing and named:
            self.textbook[:] = self.textbook or self._without_jackknife()
            known, sparing = self.textbook, None
        if any([intervals.needs_jackknife(method, each) for each in known]):  # noqa: C419
            with blas.one_thread():
                left = (sparing or estimator.jackknife)()
            known[:] = [
                each
                if each.n_jackknife
                else calibrate(each, value, column, strata=left.strata, copies=left.copies)
                for each, value, column in zip(known, self.estimate, left.values.T, strict=True)
            ]
        return known

    @cached_property
    def _sparing(self) -> Callable[[], Jackknife] | None:
        return self.estimator.sparing_jackknife(self.n_resamples) if self.estimator else None

    def _without_jackknife(self) -> list[Calibration]:
        return [replace(c, n_jackknife=0, jackknife_se=None, acceleration=0.0) for c in self.known]

    @cached_property
    def _errors(self) -> tuple[Array, Array] | None:
        return None if self.estimator is None else self.estimator.errors(self.n_resamples)

    def _columns(self, method: str) -> list[Any]:
        """By term: its estimate, replicates, constants and, to studentize, its standard errors."""
        known = self.calibrations(method)
        errors = self._errors if method == "studentized" else None
        return [
            (self.estimate[j], self.draws[:, j], each, errors and (errors[0][j], errors[1][:, j]))
            for j, each in enumerate(known)
        ]

    def rows(
        self,
        level: float = 0.95,
        method: str = "auto",
        alternative: str = "two-sided",
        simultaneous: bool = False,
    ) -> list[Row]:
        intervals.require_level(level)
        columns = self._columns(method)
        if simultaneous:
            level = intervals.pointwise_level(self.draws, self.known, level, alternative)
        options: dict[str, Any] = {"level": level, "method": method, "alternative": alternative}
        return [intervals.summarise(*own, errors=errors, **options) for *own, errors in columns]

    def nulls_given(self, null: float | Mapping[str, float] | pd.Series | None) -> list[float]:
        """The terms' own nulls, or a user's in place of some or all."""
        nulls = self.nulls
        if isinstance(null, Mapping | pd.Series):
            for term, value in null.items():
                nulls[self.position(term)] = value
        elif null is not None:
            intervals.require_null(null)
            nulls = [null] * len(nulls)
        return nulls

    def p_values(self, nulls: Sequence[float], method: str, alternative: str) -> list[float]:
        return [
            intervals.p_value(
                *own, null=null, method=method, alternative=alternative, errors=errors
            )
            for (*own, errors), null in zip(self._columns(method), nulls, strict=True)
        ]

    def notes(self, rows: Sequence[Row] | None = None) -> list[str]:
        """What a reader should know of the data, the replicates and these rows of a summary."""
        own = [] if self.estimator is None else self.estimator.notes(self.draws)
        known = self.calibrations("normal")
        counted = intervals.notes(self.names, rows or self.rows(), known, self.n_resamples)
        return [*self.provenance.notes, *own, *counted]

    def extended(self, count: int) -> "Replicates":
        """With the replicates that a longer run would have drawn next."""
        draws = drawing.more(self.live("extend"), self.draws, count)
        known = self._without_jackknife() if self._sparing else self.known
        return replace(self, draws=draws, known=known, textbook=[])

    def shortfall(self, precision: float) -> int:
        """How many more replicates would bring each limit's Monte Carlo error within bounds."""
        if not (isinstance(precision, Real) and 0 < precision < 1):
            raise BootjackError(
                f"precision is a share of the standard error, such as 0.01, not {precision!r}."
            )
        rows, count = self.rows(), self.n_resamples
        shares = [row.mc_error / row.std_error for row in rows if 0 < row.std_error < math.inf]
        worst = max((share for share in shares if math.isfinite(share)), default=0.0)
        if worst <= precision:
            return 0
        if count >= _MOST_FOR_PRECISION:
            warn(
                f"After {count:,} replicates the Monte Carlo error is still {worst:.2g} of a "
                "standard error. The replicates may take few values, so that a limit jumps between "
                "two."
            )
            return 0
        wanted = min(1.1 * (worst / precision) ** 2, 10) * count  # the error falls as 1 / √B
        return min(math.ceil(wanted), _MOST_FOR_PRECISION) - count


def as_frame(rows: Sequence[Row], index: pd.Index) -> pd.DataFrame:
    return frame_of(intervals.COLUMNS, rows, index)
