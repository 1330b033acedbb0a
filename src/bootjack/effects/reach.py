"""Which replicates with empty cells have averages that finite coefficients can give.

A row that stays in its sets has the limit that it has in the likelihood. One that enters a set
shares the fate of that set's rows. Either way it is enough to sink the empty cells very far.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from bootjack import lanes
from bootjack.arrays import Array, Codes, Mask
from bootjack.models.means import Scenarios
from bootjack.models.solver.basis import NEGLIGIBLE
from bootjack.models.solver.cells import Sets, through
from bootjack.models.solver.solved import Solved

_DEEP = 300.0  # a predictor this far down leaves a mean under `_VANISHED`
_VANISHED = 1e-100
_WHOLE = 1e-13  # an average of chances of 1 is within this of 1
_ROUNDING = 1e-11  # the share of a set's direction that is noise in a coefficient


@dataclass(frozen=True, eq=False)
class Reach:
    """How the rows of some scenarios lie in the sets that the solver follows."""

    touched: Mask  # by set, whether a row enters it, leaves it, or is in it and not the fit's
    entered: Mask  # by set, whether such a row ends in it
    blurred: Mask  # by set, whether a row is partly in it, or a slope runs along it
    members: Array  # by (kind of such row, set)
    longest: float  # at least the length of any changed row of z
    offset: float  # at least the size of any offset's change

    @classmethod
    def of(cls, scenarios: Scenarios, sets: Sets, *, weighed: bool) -> "Reach":
        """`weighed` says that row i is drawn when the fit's row i is."""
        model, count = scenarios.model, len(scenarios.slopes)
        x, lines, z = scenarios.moved_by_levels
        problem, p = model.problem, x.shape[1]
        to_beta = model.basis.coefficients[:p, : z.shape[1]]
        loads, lengths = sets.loads(to_beta)
        spans = np.linalg.norm(to_beta, axis=1)
        along = sparse.csr_array(loads * (np.abs(loads) > _ROUNDING * np.outer(spans, lengths)))

        own = np.zeros(len(x), bool)
        if weighed:  # equal rows have equal sums, under weights that are in no simple ratio
            mix = np.sqrt(np.arange(2.0, to_beta.shape[1] + 2)) % 1 + np.pi
            own = np.isclose(x @ (to_beta @ mix), z @ mix, NEGLIGIBLE, 1e-12)
        row = np.arange(len(x)).repeat(count)
        slope, foreign = np.tile(scenarios.slopes, len(x)), ~own[row]
        moved = _snapped(lines[:, :p] @ along)
        changed = np.flatnonzero(foreign | (np.diff(moved.indptr) > 0))
        row, slope, foreign, moved = row[changed], slope[changed], foreign[changed], moved[changed]
        used, place = np.unique(row, return_inverse=True)
        before = _snapped(sparse.csr_array(x[used]) @ along)[place]
        after = _snapped(before + moved.multiply(~slope[:, None]))

        def any_in(*indices: Codes) -> Mask:
            return np.bincount(np.concatenate(indices), minlength=len(lengths)) > 0

        strange = after[foreign].indices
        kinds = np.unique(after @ np.sqrt(np.arange(len(lengths)) + np.pi), return_index=True)[1]
        outside = np.linalg.norm(x[~own] @ to_beta, axis=1).max(initial=0)
        return cls(
            any_in(moved.indices, strange),
            any_in(moved.indices[moved.data > 0], strange),
            any_in(moved[slope].indices, after.indices[after.data != 1]),
            after[kinds[np.diff(after.indptr)[kinds] > 1]].toarray(),
            max(outside, np.sqrt(problem.lengths.max())) + (abs(lines[:, :p]) @ spans).max(),
            np.abs(scenarios.eta[~own]).max(initial=0) + abs(lines[:, [p]]).max(),
        )

    def finite(self, solved: Solved) -> tuple[Codes, Array]:
        """The gapped replicates that need no limit, and for each a theta that stands for it."""
        gaps, theta = solved.gaps, solved.theta
        assert gaps is not None
        empty, lost = (np.asarray(it.any(axis=2)) for it in (gaps.empty, gaps.empty & ~gaps.sunk))
        unclear = empty[:, self.blurred].any(axis=1) | lost[:, self.entered].any(axis=1)
        unclear |= empty[:, self.touched].any(axis=1) & ~gaps.plain
        if len(self.members):  # several sets can together rule out all that a row might do
            unclear |= through(self.members, gaps.sunk).min(axis=2).any(axis=1)
        clear = solved.gapped[~unclear.flat[solved.gapped]]
        depth = _DEEP + 2 * (self.offset + self.longest * np.linalg.norm(theta, axis=1))
        return clear, lanes.to_rows(theta + depth[:, None] * gaps.down)[clear]


def at_their_ends(averages: Array, shares: Mask) -> Array:
    """Averages at such a theta, with exact 0s, and exact 1s in the columns that are shares."""
    averages = np.where(np.abs(averages) < _VANISHED, 0, averages)
    return np.where(shares & (np.abs(averages - 1) < _WHOLE), 1, averages)


def _snapped(matrix: sparse.sparray) -> sparse.csr_array:
    """With whole numbers for the elements that are that to within rounding."""
    matrix = sparse.csr_array(matrix)
    whole = np.rint(matrix.data)
    matrix.data = np.where(np.abs(matrix.data - whole) < _ROUNDING, whole, matrix.data)
    matrix.eliminate_zeros()
    return matrix
