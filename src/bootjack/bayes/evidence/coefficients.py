"""The likelihoods of a regression model's coefficients."""

from dataclasses import replace

import numpy as np

from bootjack.arrays import Array
from bootjack.bayes.evidence.base import Evidence
from bootjack.bayes.evidence.joint import JointLikelihood
from bootjack.bayes.evidence.marginal import marginal, ratio_df
from bootjack.bayes.forms import Likelihood
from bootjack.bayes.likelihoods import student
from bootjack.bayes.numerics.tables import tabulate
from bootjack.engine import blas
from bootjack.models.coefficients import Coefficients
from bootjack.models.model import Model

METHODS = {
    "laplace": "other coefficients integrated out (Laplace)",
    "corrected": "other coefficients integrated out (Laplace, importance-corrected)",
    "profile": "other coefficients maximised out (profile)",
}
REACH = 9.0  # standard errors on each side; a normal log likelihood has then fallen by 40
_WORKING = "The response is 0 or 1, so the normal likelihood is only a working likelihood."
_AMOUNTS = "The response is not whole, so Poisson's likelihood is only a working likelihood."


class ModelEvidence(Evidence):
    """Each coefficient's marginal likelihood, and the joint one."""

    methods = METHODS
    joint: JointLikelihood

    def __init__(self, source: Coefficients) -> None:
        model, spec, run = source.model, source.fitting.spec, source.run
        name = spec.title + (" with normal errors" if spec.normal_errors else "")
        exact = (
            model.problem.family.canonical
            and not spec.working
            and run.scheme.simulates
            and not run.scheme.user_supplied
            and (spec.normal_errors or run.units.weights is None)
            and bool(np.isfinite(model.coef).all())
        )
        name = "normal working likelihood" if spec.working else name
        notes = (_WORKING,) * spec.working + (_AMOUNTS,) * source.fitting.solution.working
        self.joint = JointLikelihood(model, name, notes, exact)

    def likelihood(self, j: int, cover: Array, method: str | None) -> Likelihood | None:
        joint = self.joint
        with blas.one_thread():
            found = _of_coefficient(joint.model, j, method or "laplace", cover)
            if found is None:
                return None
            df = ratio_df(joint.model, j)
        return replace(found, name=f"{joint.name}, {found.name}", notes=joint.notes, ratio_df=df)


def _of_coefficient(model: Model, index: int, method: str, cover: Array) -> Likelihood | None:
    """The likelihood, known over its own range and over `cover`; None if it has no peak."""
    estimate, functional, n = model.coef[index], model.functionals[index], model.n_obs
    if not (np.isfinite(estimate) and model.dispersion > 0):
        return None
    unit_variance = functional @ model.bread @ functional
    if model.problem.quadratic:
        df = n - 1 if method == "profile" else model.residual_df
        exact = student(estimate, np.sqrt(unit_variance * model.rss / df), df, n=n)
        how = f"other coefficients and the variance integrated out (t on {df:,.0f} df)"
        return replace(exact, name=METHODS[method] if method == "profile" else how)
    reach = REACH * np.sqrt(unit_variance)
    table = tabulate(
        marginal(model, functional, method),
        min(estimate - reach, cover[0]),
        max(estimate + reach, cover[1]),
    )
    return Likelihood(METHODS[method], "table", table, n=n) if len(table) else None
