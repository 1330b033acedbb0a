"""What saved runs and checkpoints both ask: may these replicates be kept, and are they ours?"""

import numpy as np

from bootjack.arrays import Array
from bootjack.errors import BootjackError
from bootjack.inference.distribution import Distribution
from bootjack.run import drawing
from bootjack.run.estimator import Estimator

_REDRAWN = 8  # replicates at each end


def require_not_per_unit(kind: str, action: str) -> None:
    if kind == "jackknife":
        raise BootjackError(
            f"Cannot {action} the jackknife scheme: it has a replicate for each unit, and those "
            "give the data away. Use ⟦scheme='case'⟧ with ⟦method='jackknife'⟧, for the same "
            "interval."
        )


def reproduces(
    source: Estimator, stored: Array, *, spread: float | Array, every: bool = False
) -> bool:
    """Whether drawing the first and last replicates again, or `every` one, gives the stored ones.

    Another processor rounds differently, so they need agree only to a thousandth of their spread.
    """
    count = len(stored)
    with np.errstate(all="ignore"):
        scales = [_scale(column) for column in stored.T]
    slack = 1e-3 * np.nan_to_num(scales, posinf=0)
    ends = {(0, min(_REDRAWN, count)), (max(count - _REDRAWN, 0), count)}
    for start, stop in [*ends, (0, count)] if every else ends:
        fresh = drawing.rescaled(source.replicates(start, stop, None), source.estimate, spread)
        if not np.allclose(fresh, stored[start:stop], rtol=1e-12, atol=slack, equal_nan=True):
            return False
    return True


def _scale(draws: Array) -> float:
    """The replicates' spread or, if too many are not finite to give one, the size of the rest."""
    sd = Distribution(draws[:1000]).sd
    if np.isfinite(sd):
        return sd
    finite = draws[np.isfinite(draws)]
    return float(np.abs(finite).mean()) if finite.size else 0.0
