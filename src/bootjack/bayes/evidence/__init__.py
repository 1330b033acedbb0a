"""The likelihoods that each kind of estimator brings. This is the one place that knows them."""

from functools import singledispatch

from bootjack.arrays import Array
from bootjack.bayes.evidence.base import Evidence
from bootjack.bayes.evidence.coefficients import ModelEvidence
from bootjack.bayes.evidence.delta import DeltaEvidence
from bootjack.bayes.evidence.selected import SelectedEvidence
from bootjack.bayes.evidence.statistics import StatisticEvidence
from bootjack.bayes.forms import Likelihood
from bootjack.errors import BootjackError
from bootjack.models.coefficients import Coefficients
from bootjack.run.estimator import Estimator
from bootjack.run.selection import Selected
from bootjack.stats.estimator import Statistics
from bootjack.steps.chain import OnChain
from bootjack.steps.joint import Joint


@singledispatch
def evidence_of(estimator: Estimator | None) -> Evidence:
    """An estimator that is not registered still has posteriors, by the bootstrap's likelihood."""
    return Evidence() if estimator is None else DeltaEvidence(estimator)


@evidence_of.register
def _of_model(estimator: Coefficients) -> Evidence:
    try:
        return ModelEvidence(estimator)
    except BootjackError:  # its objective is no likelihood in linear predictors
        return DeltaEvidence(estimator)


@evidence_of.register
def _of_selection(estimator: Selected) -> Evidence:
    return SelectedEvidence(evidence_of(estimator.parent), estimator.kept)


evidence_of.register(Statistics, StatisticEvidence)
evidence_of.register(OnChain, DeltaEvidence)  # its terms are not those of its steps


@evidence_of.register(Joint)
class _OfSteps(Evidence):
    """A step's term has the likelihood that the step gives it."""

    def __init__(self, source: Joint) -> None:
        self.source = source

    def likelihood(self, j: int, cover: Array, method: str | None) -> Likelihood | None:
        for name, span in self.source.shown.items():
            if j < span.stop:
                own = evidence_of(self.source.members[name].estimator)
                return own.likelihood(j - span.start, cover, method)
        return DeltaEvidence(self.source).likelihood(j, cover, method)
