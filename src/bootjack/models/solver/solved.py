"""The maxima of a batch. A replicate's limit is built only if someone asks for it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from bootjack.arrays import Array, Codes
from bootjack.lanes import LANES
from bootjack.memo import cached_property
from bootjack.models.separation import Limit
from bootjack.models.solver.gaps import Gaps


@dataclass(frozen=True, eq=False)
class Solved:
    """Replicates with no single finite maximum were either examined alone, or are `gapped`."""

    theta: Array  # by (block, coefficient, lane); NaN where the solver failed
    examined: dict[int, Limit]
    gaps: Gaps | None
    gapped: Codes  # the replicates in which all that is amiss is that some cells are empty

    @property
    def limits(self) -> Mapping[int, Limit]:
        """By replicate, where there is no single finite maximum."""
        return _Limits(self)

    @cached_property
    def plain(self) -> Codes:
        """The gapped replicates that their cells' signs can judge."""
        return self.gapped if self.gaps is None else self.gapped[self.gaps.plain.flat[self.gapped]]

    @property
    def intricate(self) -> list[int]:
        """The replicates that only their limits can judge."""
        if self.gaps is None:
            return list(self.examined)
        return [*self.examined, *np.setdiff1d(self.gapped, self.plain, True).tolist()]


@dataclass(frozen=True, eq=False)
class _Limits(Mapping[int, Limit]):
    solved: Solved

    def __getitem__(self, replicate: int) -> Limit:
        solved = self.solved
        if solved.gaps is None or replicate not in solved.gapped:
            return solved.examined[replicate]
        theta = solved.theta[replicate // LANES, :, replicate % LANES].copy()
        return solved.gaps.limit(theta, replicate)

    def __iter__(self) -> Iterator[int]:
        return iter([*self.solved.gapped.tolist(), *self.solved.examined])

    def __len__(self) -> int:
        return len(self.solved.gapped) + len(self.solved.examined)
