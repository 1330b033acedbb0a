"""The likelihoods of selected terms, which are those that they had before."""

from bootjack.arrays import Array
from bootjack.bayes.evidence.base import Evidence
from bootjack.bayes.forms import Likelihood
from bootjack.bayes.priors import PseudoObservations


class SelectedEvidence(Evidence):
    """Another's answers for the terms that were kept. The rest are nuisance parameters."""

    def __init__(self, whole: Evidence, kept: list[int]) -> None:
        self.whole, self.kept, self.methods = whole, kept, whole.methods

    def likelihood(self, j: int, cover: Array, method: str | None) -> Likelihood | None:
        return self.whole.likelihood(self.kept[j], cover, method)

    def resampled_values(self, j: int) -> tuple[Array, Array | None] | None:
        return self.whole.resampled_values(self.kept[j])

    def with_observations(self, j: int, prior: PseudoObservations, count: int) -> Array | None:
        return self.whole.with_observations(self.kept[j], prior, count)
