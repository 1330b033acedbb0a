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
            loadings = source.model_loadings()
        estimate, n = float(source.estimate[j]), source.run.units.n_obs
        error = math.nan if loadings is None else float(np.linalg.norm(loadings[j]))
        if not (math.isfinite(estimate) and 0 < error < math.inf):
            return None
        if source.terms[j].null == 1 and min(estimate, cover[0]) > 0:  # a ratio
            name, constants = _NAME.format(" in the logarithm"), [estimate, error / estimate]
            return Likelihood(name, "log", np.array(constants), POSITIVE, n, asymptotic=True)
        return replace(normal(estimate, error, n=n), name=_NAME.format(""), asymptotic=True)
