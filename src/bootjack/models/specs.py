"""The models. Each is declared here once, and its callers read traits from the declaration."""

from dataclasses import KW_ONLY, dataclass

from bootjack.data.design import Response
from bootjack.models.families import CATEGORICAL, LOGIT, NORMAL, POISSON, PROBIT, Family

_ROWS = ("cluster", "weights", "frequency", "missing")


@dataclass(frozen=True)
class ModelSpec:
    """What sets one model apart from the others.

    Attributes:
        name: That of its function, such as `bj.logit`, and of its call in a saved run.
        title: What reports call it.
        response: How the formula's left side is coded.
        family: The law of the response given the linear predictors.
        options: The keyword options of its function.
        ratio: What the exponential of a coefficient is a ratio of, if of anything.
        working: Whether the family gives only a working likelihood, whose variances are wrong.
    """

    name: str
    title: str
    response: Response
    family: Family
    options: tuple[str, ...]
    _: KW_ONLY
    ratio: str | None = None
    working: bool = False

    @property
    def by_category(self) -> bool:
        """Whether each category but the base has coefficients of its own."""
        return self.response == "category"

    @property
    def normal_errors(self) -> bool:
        """Whether a response is its predictor plus an error whose variance is estimated."""
        return self.family.least_squares and not self.working

    @property
    def canonical(self) -> bool:
        """Whether it is an exponential family with its canonical link."""
        return self.family.canonical and not self.working


_NUMBERS = (*_ROWS, "offset")
_EVENTS = (*_NUMBERS, "event")

MODELS = {
    spec.name: spec
    for spec in (
        ModelSpec("linear", "Linear regression", "number", NORMAL, _NUMBERS),
        ModelSpec(
            "linear_probability",
            "Linear probability model",
            "binary",
            NORMAL,
            _EVENTS,
            working=True,
        ),
        ModelSpec("logit", "Logit", "binary", LOGIT, _EVENTS, ratio="Odds"),
        ModelSpec("probit", "Probit", "binary", PROBIT, _EVENTS),
        ModelSpec(
            "multinomial",
            "Multinomial logit",
            "category",
            CATEGORICAL,
            (*_ROWS, "base"),
            ratio="Odds",
        ),
        ModelSpec(
            "poisson", "Poisson regression", "count", POISSON, (*_NUMBERS, "exposure"), ratio="Rate"
        ),
        ModelSpec(
            "choice",
            "Conditional logit",
            "choice",
            CATEGORICAL,
            (*_EVENTS, "choice_set"),
            ratio="Odds",
        ),
    )
}
