"""What the readings may ask of the data behind some replicates."""

from collections.abc import Collection

from bootjack.arrays import Array
from bootjack.bayes.evidence.joint import JointLikelihood
from bootjack.bayes.forms import Likelihood
from bootjack.bayes.priors import PseudoObservations


class Evidence:
    """Each answer is None unless the estimator's kind knows better.

    Attributes:
        methods: Its ways to remove nuisance parameters, if it has a choice.
        joint: The likelihood of all its terms at once.
    """

    methods: Collection[str] = ()
    joint: JointLikelihood | None = None

    def likelihood(self, j: int, cover: Array, method: str | None) -> Likelihood | None:
        """Term j's likelihood for independent rows, known at least between the ends of `cover`."""
        return None

    def resampled_values(self, j: int) -> tuple[Array, Array | None] | None:
        """The values and frequencies of which a term's replicates are resampled means."""
        return None

    def with_observations(self, j: int, prior: PseudoObservations, count: int) -> Array | None:
        """Replicates of a term by Rubin's bootstrap of the data and some imagined observations."""
        return None
