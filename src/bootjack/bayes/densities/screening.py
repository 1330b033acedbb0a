"""One quantity's replicates, screened: which are usable, and whether they are discrete."""

from dataclasses import dataclass

import numpy as np

from bootjack.arrays import Array, Codes
from bootjack.bayes.numerics.support import REAL, Support
from bootjack.errors import BootjackError

FEWEST = 50  # replicates, under which a density is mostly noise
MOST_LOST = 0.01  # the share of replicates that can be set aside without changing the reading


@dataclass(frozen=True, eq=False)
class Screened:
    """One term's replicates, sorted, and those of them that a density can use."""

    total: int
    finite: Array
    values: Array  # those strictly inside the support
    support: Support
    on_bound: int
    atoms: Array  # the distinct values
    counts: Codes  # and how often each occurs
    tolerance: float  # values that are closer differ by rounding only
    step: float | None  # the spacing, if the values lie on a lattice

    @property
    def not_finite(self) -> int:
        return self.total - len(self.finite)

    @property
    def outside(self) -> int:
        return len(self.finite) - len(self.values) - self.on_bound

    @property
    def tied(self) -> bool:
        """Whether two replicates are equal with probability over 0.001."""
        size = len(self.values)
        return bool(self.counts @ (self.counts - 1) > 0.001 * size * (size - 1))

    def quantile(self, p: Array | list[float]) -> Array:
        """Order statistics of the usable replicates."""
        return self.values[np.rint(np.multiply(p, len(self.values) - 1)).astype(np.intp)]

    @property
    def span(self) -> Array:
        """Two distinct values that bracket most of the replicates."""
        ends = self.quantile([0.025, 0.975])
        return ends if np.ptp(ends) > self.tolerance else self.values[[0, -1]]

    def share(self, count: float) -> str:
        return f"{count:,.0f} of the {self.total:,} replicates ({100 * count / self.total:.3g}%)"

    def require_finite(self, wanted: str) -> None:
        if self.not_finite > MOST_LOST * self.total:
            raise BootjackError(
                f"There is no {wanted}: {self.share(self.not_finite)} are infinite or undefined, "
                "and the rest would give a biased picture. The 'bayesian' scheme keeps every row "
                "in every replicate, which usually avoids this."
            )


class NoSpread(BootjackError):
    """The replicates take one value, so they have no density."""


def no_solution(reason: str, kind: type[BootjackError] = BootjackError) -> BootjackError:
    return kind(f"There is no solution: {reason}")


def screen(draws: Array, support: Support = REAL) -> Screened:
    """Sort the replicates, and refuse those from which no density can be estimated."""
    finite = np.sort(draws[np.isfinite(draws)])
    if not len(finite):
        raise no_solution(
            "every replicate is infinite or undefined. Choose a quantity that the data determine."
        )
    if np.ptp(finite) <= 16 * np.spacing(abs(finite[0])):
        raise no_solution(
            f"the replicates have no spread (all are {finite[0]:g}), so they say nothing about "
            "other values. Use data that vary, or a smoothed or parametric scheme.",
            NoSpread,
        )
    trim = len(finite) // 100
    tolerance = 1e-9 * float(finite[-1 - trim] - finite[trim] or np.ptp(finite))
    # A computed proportion can miss its bound by rounding; a value just above zero can be real.
    low, high = support
    slack = [4 * np.spacing(abs(end)) if np.isfinite(end) else 0 for end in support]
    first, last = np.searchsorted(finite, [low - tolerance, high + tolerance])
    start = np.searchsorted(finite, low + slack[0], side="right")
    values = finite[start : np.searchsorted(finite, high - slack[1])]
    if len(values) < FEWEST <= len(finite):
        raise no_solution(
            f"{len(finite) - len(values):,} of the {len(draws):,} replicates are not inside the "
            f"parameter's range {support}, where a posterior must lie. Check that the "
            "likelihood, prior and statistic describe the same quantity."
        )
    if len(values) < FEWEST:
        raise BootjackError(
            f"Only {len(values)} replicates are finite, and a density needs {FEWEST}. Draw more, "
            "with ⟦n_resamples=9999⟧."
        )
    # Close to a bound, values are told apart relative to their distance from it.
    room = np.minimum(values[1:] - low, high - values[:-1]) if support != REAL else np.inf
    starts = np.flatnonzero(np.append(True, np.diff(values) > np.minimum(tolerance, 1e-6 * room)))
    atoms, counts = values[starts], np.diff(starts, append=len(values))
    if len(atoms) == 1:
        raise no_solution(
            f"inside the range {support} the replicates have no spread (all are {atoms[0]:g}). "
            "Use a smoothed or parametric scheme.",
            NoSpread,
        )
    on_bound = int(last - first) - len(values)
    return Screened(
        len(draws), finite, values, support, on_bound, atoms, counts, tolerance, _step(atoms)
    )


def _step(atoms: Array) -> float | None:
    """The smallest gap, if every gap is a multiple of it."""
    gaps = np.diff(atoms)
    if gaps.min() < 1e-7 * np.ptp(atoms):
        return None
    multiples = gaps / gaps.min()
    whole = np.rint(multiples)
    return float(np.ptp(atoms) / whole.sum()) if np.abs(multiples - whole).max() < 0.01 else None
