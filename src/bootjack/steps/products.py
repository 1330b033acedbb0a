"""The g-formula for a linear outcome and a linear mediator, from a few weighted sums.

A row's outcome is its value at the mediator's lower node, plus the rise to the upper node times how
far the mediator's mean lies between them. Both factors are linear in a model's coefficients, so the
rows enter only through the sums of products of their columns.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from bootjack.arrays import Array, Codes
from bootjack.steps.expected import Expected, Maxima
from bootjack.steps.grids import TwoPoints
from bootjack.steps.paths import Paths

_MOST_MOVED = 8  # columns of the outcome that read the mediator: each adds a design's worth of sums


@dataclass(frozen=True)
class _World:
    """One intervention. `base` and `rise`, by (moved column, mediator's column), number sums."""

    paths: Paths
    base: Codes
    rise: Codes

    def total(self, maxima: Mapping[str, Maxima], sums: Array) -> Array:
        assert isinstance(self.paths.last, tuple)
        (step, outcome), ((earlier, mediator, grid),) = self.paths.last, self.paths.stages
        assert isinstance(grid, TwoPoints)
        beta = outcome.model.basis.coefficients @ maxima[step].theta
        rises = sums[self.rise]
        pulls = (rises[:, 1:] * (mediator.model.basis.coefficients @ maxima[earlier].theta)).sum(1)
        pulls = (pulls - grid.low * rises[:, 0]) / (grid.high - grid.low)
        return np.asarray((sums[self.base] * beta).sum(0) + (pulls * beta[outcome.columns]).sum(0))


@dataclass(frozen=True, eq=False)
class Products:
    """`features` are by (row, sum), each once however many interventions read it."""

    features: Array
    worlds: Sequence[_World]

    @classmethod
    def of(cls, worlds: Sequence[Paths]) -> "Products | None":
        """None unless every intervention is of this kind."""
        if not all(map(_suits, worlds)):
            return None
        numbers: dict[bytes, int] = {}

        def numbered(columns: Array) -> Codes:
            own = [numbers.setdefault((each + 0.0).tobytes(), len(numbers)) for each in columns.T]
            return np.array(own, np.intp)

        found = []
        for paths in worlds:
            assert isinstance(paths.last, tuple)
            outcome, mediator = paths.last[1], paths.stages[0][1].whole()
            columns = np.column_stack([np.ones(len(mediator)), mediator])
            low, high = outcome.varying
            rise = [numbered(each[:, None] * columns) for each in (high - low).T]
            found.append(_World(paths, numbered(outcome.whole()[: len(low)]), np.array(rise)))
        return cls(np.column_stack([np.frombuffer(each) for each in numbers]), found)

    def totals(self, maxima: Mapping[str, Maxima], sums: Array) -> Array:
        """By (intervention, lane), given the features' sums by (sum, lane)."""
        return np.array([world.total(maxima, sums) for world in self.worlds])


def _suits(paths: Paths) -> bool:
    if not (paths.linear and isinstance(paths.last, tuple) and len(paths.stages) == 1):
        return False
    outcome, (_, mediator, grid) = paths.last[1], paths.stages[0]
    plain = _is_plain(outcome) and _is_plain(mediator)
    return plain and isinstance(grid, TwoPoints) and 0 < len(outcome.columns) <= _MOST_MOVED


def _is_plain(expected: Expected) -> bool:
    return expected.model.problem.quadratic and expected.offset is None
