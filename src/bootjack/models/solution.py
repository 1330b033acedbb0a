"""What a fitted model must offer, whatever its objective, to stand behind a `Fit`.

Three methods give a summary and every scheme that weighs units, with the jackknife. The others are
faster ways or further abilities, which by default are absent or refused with a clear error.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Protocol, TypeAlias

import numpy as np

from bootjack.arrays import Array, Codes, Mask
from bootjack.data.design import Design
from bootjack.data.units import Units
from bootjack.engine.jobs import BatchFunction
from bootjack.errors import BootjackError, listing
from bootjack.inference.boundary import Boundary, Profile
from bootjack.inference.calibration import Calibration
from bootjack.models.choice import ChoiceSets
from bootjack.models.equations import Equations, ScoreEquations
from bootjack.models.influence import row_leverage
from bootjack.models.model import Model
from bootjack.models.specs import ModelSpec
from bootjack.run.jackknife import Shortcut
from bootjack.run.terms import Term

Factory: TypeAlias = Callable[
    [ModelSpec, Design, Array, Units, ChoiceSets | None, Mapping[str, Any]], "Solution"
]
"""Fits a model to a design, its matrix (which it may overwrite), units, sets and options."""


class CoefficientFloors(Protocol):
    def of_coefficients(self, unstable: Mask | None = None) -> list[Boundary | None]:
        """The least that each interval spans. The `unstable` have infinite replicates."""


class Solution(ABC):
    """An objective at its optimum. A method's `units` describe the rows that it was fitted to."""

    @property
    @abstractmethod
    def coef(self) -> Array:
        """The coefficients: NaN if aliased, and ±inf if there is no finite optimum."""

    @abstractmethod
    def covariance(self, units: Units, vcov: str) -> Array:
        """The coefficients' covariance, of one of the kinds in `influence.COVARIANCES`."""

    @abstractmethod
    def refits(self, units: Units, *, exchangeable: bool = False) -> BatchFunction:
        """Gives each replicate's coefficients. `exchangeable` is as for a `Sampler`."""

    @property
    def rank(self) -> int:
        """The number of free parameters."""
        return int((~np.isnan(self.coef)).sum())

    @property
    def df(self) -> float | None:
        """The degrees of freedom of its t statistics without clusters; None for the normal law."""
        return None

    @property
    def absorbed(self) -> tuple[str, ...]:
        """The factors whose effects are fitted without being terms."""
        return ()

    @property
    def quantiles(self) -> tuple[float, ...]:
        """The quantiles of the response that it fits, if it does not fit the mean."""
        return ()

    @property
    def irregular(self) -> bool:
        """Whether its own intervals need their floors even if the model's variances are right."""
        return False

    @property
    def dispersion(self) -> float:
        """For least squares, the variance of a response of weight 1."""
        return self.linear_predictors().dispersion

    def fitted(self) -> Array:
        """For least squares, each row's fitted value."""
        return self.linear_predictors().eta[:, 0]

    def residuals(self) -> tuple[Array, Array]:
        """For least squares, each row's residual and leverage."""
        model = self.linear_predictors()
        return model.problem.y - self.fitted(), row_leverage(model)

    def written_out(self, rows: Codes, frequency: Array) -> "Solution":
        """The same solution on `rows`, which repeat each row as often as its frequency."""
        raise _lacks("way to draw new responses for rows with ⟦frequency=⟧")

    def strengths(self, units: Units, vcov: str) -> dict[int, float]:
        """By the place of each endogenous regressor, the F of its first stage."""
        return {}

    @property
    def working(self) -> bool:
        """Whether these responses cannot follow its law, so that only its mean is believed."""
        return False

    def require_law(self) -> None:
        """Refuse, with the reason, if responses cannot be drawn from it."""
        if self.working:
            raise BootjackError(
                "The response is not whole, so Poisson's law cannot have drawn it and the model "
                "cannot be simulated. Bootstrap with ⟦scheme='case'⟧."
            )

    def names(self, design: Design) -> tuple[str, ...]:
        """The names of the coefficients."""
        return design.terms

    def described(self, design: Design, names: Sequence[str]) -> list[Term]:
        """The coefficients as terms, given their full names."""
        return [Term(name) for name in names]

    def notes(self, units: Units) -> tuple[str, ...]:
        """What a reader should know of the fit, short of its `problems`."""
        return ()

    def calibrations(self, units: Units, base: Calibration, together: float) -> list[Calibration]:
        """Each coefficient's interval constants, from the scheme's. `together` is `Run.pooling`."""
        return [base] * len(self.coef)

    def problems(self, terms: tuple[str, ...]) -> tuple[str, ...]:
        """Sentences that name the coefficients with no single finite estimate."""
        return ()

    def lone_units(self, units: Units) -> Codes:
        """The units that may alone determine some quantity."""
        return np.empty(0, np.intp)

    def deletions(self, units: Units) -> Shortcut | None:
        """A faster way to the jackknife than refitting."""
        return None

    def floors(
        self, units: Units, model_based: bool = False, together: float = 1.0
    ) -> CoefficientFloors | None:
        """Limits from theory, for what few units or events carry. The options are `Floors`'."""
        return None

    def profiles(self, indices: list[int], units: Units, together: float) -> list[Profile | None]:
        """The profile deviance of each of some infinite coefficients."""
        return [None] * len(indices)

    def influences(self, units: Units) -> Array:
        """The influence function by (unit, finite coefficient), for choosing a block length."""
        raise _lacks("influence function to choose a block length from")

    def equations(self) -> Equations | ScoreEquations:
        """The fit as weighted linear equations, for the wild test."""
        raise _lacks("wild test")

    def means(self, x: Array, offset: Array) -> Array:
        """The expected responses at some rows, arranged as by `choice.arrange`."""
        raise _lacks("predictions")

    def predict(self, design: Design, data: Any, x: Array, offset: Array) -> Array:
        """`means`, for a model that may read more of the data than their design."""
        return self.means(x, offset)

    def model_covariance(self, units: Units) -> Array | None:
        """The coefficients' covariance under the model, if a normal likelihood can stand on it."""
        return None

    def draw(
        self, units: Units, rows: Codes | slice, rng: np.random.Generator, count: int
    ) -> Array:
        """New responses for some rows, by (row, draw)."""
        raise _lacks("law to draw responses from")

    def draw_at(self, x: Array, offset: Array | None, columns: Array, rng: Any) -> Array:
        """For a model with no `family`, a response at each of some new rows; NaN if unknown."""
        raise _lacks("law to draw responses from")

    def loglik(self, units: Units) -> float:
        """The maximised log likelihood with all its constants; NaN if there is no likelihood."""
        return float("nan")

    def log_likelihood(self, units: Units, coef: Array) -> float:
        raise _lacks("likelihood")

    def derivatives(self, coef: Array) -> tuple[Array, Array]:
        """The gradient and the Hessian of `log_likelihood`."""
        raise _lacks("likelihood")

    def linear_predictors(self) -> Model:
        """The solver's record, which effects, schedules, residuals and Bayes read."""
        raise _lacks("likelihood in linear predictors, which this needs")


def row_weights(units: Units) -> Array:
    """Frequencies times weights, which are scaled to a mean of 1."""
    weights = np.ones(units.n_rows) if units.frequency is None else units.frequency.copy()
    if units.weights is not None:
        weights *= units.weights / units.weights.max()
        weights *= units.n_obs / weights.sum()
    return weights


def collinear(aliased: Any) -> tuple[str, ...]:
    """The sentence that names the aliased terms, if there are any."""
    text = (
        f"Collinear terms: the data cannot tell {listing(aliased)} from the rest of the model, so "
        "they are NaN. Remove or merge terms to estimate them."
    )
    return (text,) if len(aliased) else ()


def _lacks(what: str) -> BootjackError:
    return BootjackError(f"This model has no {what}.")
