"""The likelihood of a function of a model's coefficients, by the delta method."""

import math
from dataclasses import replace

import numpy as np

from bootjack.arrays import Array
from bootjack.bayes.evidence.base import Evidence
from bootjack.bayes.forms import Likelihood
from bootjack.bayes.likelihoods import normal
from bootjack.bayes.numerics.support import POSITIVE
from bootjack.engine import blas
from bootjack.run.estimator import Estimator

_NAME = "normal{}, with the model's own standard error (delta method)"


class DeltaEvidence(Evidence):
    """For any estimator that knows the covariance which its model gives its terms."""

    def __init__(self, source: Estimator) -> None:
        self.source = source

    def likelihood(self, j: int, cover: Array, method: str | None) -> Likelihood | None:
        source = self.source
        with blas.one_thread():
            variances = source.model_variances()
        estimate, n = float(source.estimate[j]), source.run.units.n_obs
        if variances is None or not (math.isfinite(estimate) and 0 < variances[j] < math.inf):
            return None
        error = math.sqrt(variances[j])
        if source.terms[j].null == 1 and min(estimate, cover[0]) > 0:  # a ratio
            parameters = np.array([estimate, error / estimate])
            return Likelihood(_NAME.format(" in the logarithm"), "log", parameters, POSITIVE, n)
        return replace(normal(estimate, error, n=n), name=_NAME.format(""))
