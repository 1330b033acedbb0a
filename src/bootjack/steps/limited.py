"""Expected responses in replicates with no single finite maximum, as when a level is lost."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from bootjack.arrays import Array, Codes
from bootjack.memo import cached_property
from bootjack.models.limits import Tracks, Verdicts
from bootjack.models.model import Model
from bootjack.models.separation import Limit

_KEPT = 64  # patterns: one or two small levels make fewer, and many make nearly all differ


@dataclass(frozen=True, eq=False)
class LooseRows:
    """Which rows of a design a limit leaves without a finite predictor, for a model with one.

    The other rows take their usual values at the limit's theta. Replicates that lack the same
    cells have the same loose rows, so each pattern is judged once.
    """

    model: Model
    x: Array
    _known: dict[tuple[bytes, bytes], tuple[Codes, Array]] = field(default_factory=dict)

    def mend(self, values: Array, limits: Mapping[int, Limit]) -> None:
        """Put the limits into expected responses by (row, lane)."""
        for lane, limit in limits.items():
            key = limit.free.tobytes(), limit.cone.tobytes()
            rows, ends = found = self._known.get(key) or self._judged(limit)
            if len(self._known) < _KEPT:
                self._known[key] = found
            values[rows, lane] = ends

    def _judged(self, limit: Limit) -> tuple[Codes, Array]:
        basis = self.model.basis
        vectors = np.hstack([np.zeros((self.x.shape[1], 1)), basis.coefficients @ limit.free])
        with np.errstate(all="ignore"):
            ends = Verdicts(limit)(
                Tracks(self.x @ np.hstack([vectors, basis.aliases]), self._sizes)
            )
            rows = np.flatnonzero(ends)
            return rows, self.model.problem.family.mean(ends[rows])

    @cached_property
    def _sizes(self) -> Array:
        basis = self.model.basis
        lengths = np.linalg.norm(self.x @ basis.coefficients, axis=1)
        return np.column_stack([lengths, np.abs(self.x) @ np.abs(basis.aliases)])
