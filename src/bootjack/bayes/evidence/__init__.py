"""The likelihoods that each kind of estimator brings. This is the one place that knows them."""

from functools import singledispatch

from bootjack.bayes.evidence.base import Evidence
from bootjack.bayes.evidence.coefficients import ModelEvidence
from bootjack.bayes.evidence.selected import SelectedEvidence
from bootjack.bayes.evidence.statistics import StatisticEvidence
from bootjack.errors import BootjackError
from bootjack.models.coefficients import Coefficients
from bootjack.run.estimator import Estimator
from bootjack.run.selection import Selected
from bootjack.stats.estimator import Statistics


@singledispatch
def evidence_of(estimator: Estimator | None) -> Evidence:
    """An estimator that is not registered still has posteriors, by the bootstrap's likelihood."""
    return Evidence()


@evidence_of.register
def _of_model(estimator: Coefficients) -> Evidence:
    try:
        return ModelEvidence(estimator)
    except BootjackError:  # its objective is no likelihood in linear predictors
        return Evidence()


@evidence_of.register
def _of_selection(estimator: Selected) -> Evidence:
    return SelectedEvidence(evidence_of(estimator.parent), estimator.kept)


evidence_of.register(Statistics, StatisticEvidence)
