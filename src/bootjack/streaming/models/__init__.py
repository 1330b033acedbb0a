"""Models of tables that are read in pieces.

Coefficients, covariances, replicates and averages come from sums over all the rows. The ordinary
code finds the rest in an abridged table.
"""

from bootjack.streaming.models import effects  # a streamed fit's refits and effects are registered
from bootjack.streaming.models.fitting import fitted

__all__ = ["effects", "fitted"]
