"""A fit as weighted linear equations, which is all that the wild test reads of it."""

from collections.abc import Callable
from dataclasses import dataclass

from bootjack.arrays import Array


@dataclass(frozen=True, eq=False)
class Equations:
    """The estimates solve Σ weight · instruments · residual = 0, or come as near as they can.

    A family other than the normal gives its last step of reweighted least squares.

    Attributes:
        x: The regressors by (row, term), net of any absorbed effects. An aliased one is ignored.
        residuals: By row. For instruments they are y − xb, and for a family the working ones.
        weights: By row, with frequencies; for a family, the working weights.
        instruments: By (row, instrument), net of absorbed effects, the exogenous regressors among
            them. None if the regressors are their own instruments.
        within: Takes columns by (row, column) to their residuals from the absorbed effects, under
            these weights. None if nothing is absorbed.
    """

    x: Array
    residuals: Array
    weights: Array
    instruments: Array | None = None
    within: Callable[[Array], Array] | None = None
