"""The models. Each is declared here once, and its callers read traits from the declaration.

The command's help reads this file, so it names the families and solvers without importing them.
"""

import pkgutil
from collections.abc import Collection
from dataclasses import KW_ONLY, dataclass, replace
from typing import TYPE_CHECKING, Any

from bootjack.interrupt import uninterrupted
from bootjack.memo import cached_property

if TYPE_CHECKING:
    from bootjack.data.design import Response
    from bootjack.models.families import Family


@dataclass(frozen=True)
class ModelSpec:
    """What sets one model apart from the others.

    Attributes:
        name: That of its function, such as `bj.logit`, and of its call in a saved run.
        title: What reports call it.
        about: One line of help.
        response: How the formula's left side is coded.
        law: The name in `families` of the response's law, given the linear predictors, if
            the model states one.
        own_options: Its keyword options, besides those of every model.
        ratio: What the exponential of a coefficient is a ratio of, if of anything.
        least_squares: Whether it is linear, and so has residuals to resample.
        working: Whether the family gives only a working likelihood, whose variances are wrong.
        additive: Whether its solver needs only sums over the rows, so that they can be streamed.
        mechanism: The one in `bj.mechanisms` under which a unit keeps its noise when a schedule
            intervenes, if the family's own draws do not.
        settings: Its own options that are for the solution, and are no part of the design.
        factory: The `solution.Factory` that fits it, as "module:name".
        panel_factory: The one for a formula with absorbed effects, if the model can have them.
            Least squares can then have instruments too.
    """

    name: str
    title: str
    about: str
    response: "Response"
    law: str | None
    own_options: tuple[str, ...] = ("offset",)
    _: KW_ONLY
    ratio: str | None = None
    least_squares: bool = False
    working: bool = False
    additive: bool = True
    mechanism: str | None = None
    settings: tuple[str, ...] = ()
    factory: str = "bootjack.models.glm:Glm.of"
    panel_factory: str | None = None

    @property
    def options(self) -> tuple[str, ...]:
        """The keyword options of its function."""
        return (*self.own_options, "cluster", "weights", "frequency", "missing")

    def given(self, options: Collection[str]) -> "ModelSpec":
        """The model that these options make of it: with trials, a response counts its events."""
        if "trials" not in options:
            return self
        return replace(self, response="count", law=None, factory=f"{_BY_DENSITY}:binomial")

    @cached_property
    def family(self) -> "Family":
        return _load(f"bootjack.models.families:{self.law}")

    @cached_property
    def solve(self) -> Any:
        return _load(self.factory)

    @cached_property
    def solve_panel(self) -> Any:
        return self.panel_factory and _load(self.panel_factory)

    @property
    def parts(self) -> tuple[str, ...]:
        """What its formula may have after a `|`."""
        return ("absorbed", "instruments")[: 1 + self.least_squares] if self.panel_factory else ()

    @property
    def by_category(self) -> bool:
        """Whether each category but the base has coefficients of its own."""
        return self.response == "category"

    @property
    def shares(self) -> bool:
        """Whether a row's prediction is a chance for each category."""
        return self.response in ("category", "ordered")

    @property
    def normal_errors(self) -> bool:
        """Whether a response is its predictor plus an error whose variance is estimated."""
        return self.least_squares and not self.working


def _load(name: str) -> Any:
    with uninterrupted():
        return pkgutil.resolve_name(name)


_PANEL = "bootjack.models.panels.solution:LinearPanel.of"
_BY_DENSITY = "bootjack.models.densities.factories"
_BINARY = ("event", "offset")
_SPECS = (
    ModelSpec(
        "linear",
        "Linear regression",
        "Least squares.",
        "number",
        "NORMAL",
        least_squares=True,
        panel_factory=_PANEL,
    ),
    ModelSpec(
        "linear_probability",
        "Linear probability model",
        "Least squares on a response with two outcomes.",
        "binary",
        "LINEAR_PROBABILITY",
        _BINARY,
        least_squares=True,
        working=True,
        mechanism="linear_probability",
        panel_factory=_PANEL,
    ),
    ModelSpec(
        "logit",
        "Logit",
        "Logistic regression.",
        "binary",
        "LOGIT",
        (*_BINARY, "trials"),
        ratio="Odds",
        mechanism="logit",
    ),
    ModelSpec(
        "probit",
        "Probit",
        "Probit regression.",
        "binary",
        "PROBIT",
        (*_BINARY, "trials"),
        mechanism="probit",
    ),
    ModelSpec(
        "multinomial",
        "Multinomial logit",
        "Multinomial logit, for a response with several categories.",
        "category",
        "CATEGORICAL",
        ("base",),
        ratio="Odds",
    ),
    ModelSpec(
        "poisson",
        "Poisson regression",
        "Poisson regression of counts or rates.",
        "count",
        "POISSON",
        ("exposure", "offset"),
        ratio="Rate",
        mechanism="poisson",
        panel_factory="bootjack.models.panels.solution:PoissonPanel.of",
    ),
    ModelSpec(
        "negative_binomial",
        "Negative binomial regression",
        "Regression of counts that vary more than Poisson's law says.",
        "count",
        None,
        ("exposure", "offset"),
        ratio="Rate",
        factory=f"{_BY_DENSITY}:negative_binomial",
    ),
    ModelSpec(
        "gamma",
        "Gamma regression",
        "Regression of positive amounts, with a log link.",
        "number",
        None,
        ratio="Mean",
        factory=f"{_BY_DENSITY}:gamma",
    ),
    ModelSpec(
        "ordered",
        "Ordered regression",
        "Ordered logit or probit, for ranked categories.",
        "ordered",
        None,
        ("link", "offset"),
        settings=("link",),
        factory=f"{_BY_DENSITY}:ordered",
    ),
    ModelSpec(
        "choice",
        "Conditional logit",
        "Conditional logit, with a row for each alternative.",
        "choice",
        "CATEGORICAL",
        ("choice_set", *_BINARY),
        ratio="Odds",
    ),
    ModelSpec(
        "quantile_regression",
        "Quantile regression",
        "Regression for the median, or for any quantiles.",
        "number",
        None,
        ("q", "offset"),
        additive=False,
        settings=("q",),
        factory="bootjack.models.quantiles.regression:Quantiles.of",
    ),
)
MODELS = {spec.name: spec for spec in _SPECS}
