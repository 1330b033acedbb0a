"""A fitted statsmodels result, read as the arrays and options of one of our models.

statsmodels itself is never imported. Its classes are known by their exact names, since a subclass,
such as GEE of GLM, is another estimator.
"""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from bootjack.arrays import AnyArray, Array
from bootjack.errors import BootjackError, listing

_MODELS = {
    "OLS": "linear",
    "WLS": "linear",
    "GLM": "",
    "Logit": "logit",
    "Probit": "probit",
    "Poisson": "poisson",
    "NegativeBinomial": "negative_binomial",
    "MNLogit": "multinomial",
    "QuantReg": "quantile_regression",
}
_FAMILIES = {
    ("gaussian", "identity"): "linear",
    ("binomial", "logit"): "logit",
    ("binomial", "probit"): "probit",
    ("poisson", "log"): "poisson",
    ("gamma", "log"): "gamma",
}
_ROBUST = ("hc0", "hc1", "hc3")


@dataclass(frozen=True)
class Foreign:
    """What a statsmodels result was fitted to. Arrays have a value for each row that it used.

    Attributes:
        name: That of our model.
        y: Numbers, successes, or the codes of categories from 0.
        labels: The names of those categories, of which the first is the base.
        columns: The options that have a value for each row.
        settings: The other options.
        vcov: Our name for its covariance, if that is not our default.
    """

    name: str
    x: Array
    terms: list[str]
    y: AnyArray
    response: str
    labels: list[str] | None = None
    columns: dict[str, AnyArray] = field(default_factory=dict)
    settings: dict[str, Any] = field(default_factory=dict)
    vcov: str | None = None


def is_result(value: Any) -> bool:
    """Whether something comes from statsmodels and has a model."""
    return _from_statsmodels(value) and hasattr(value, "model")


def _from_statsmodels(value: Any) -> bool:
    return type(value).__module__.startswith("statsmodels.")


def refusal(what: str, remedy: str) -> BootjackError:
    return BootjackError(f"This statsmodels result cannot be taken over: {what}. {remedy}.")


def read(result: Any) -> Foreign:
    """Refuses a model or an option that none of ours honours."""
    if not is_result(result):
        raise BootjackError(
            f"This takes the result of a statsmodels model's fit(), not {type(result).__name__}."
        )
    name, model = _name(result), result.model
    if model.exog is None or model.endog is None:
        raise refusal("it has no covariates, or its data were removed", "Fit it again with them")
    x, y = np.asarray(model.exog, float), np.asarray(model.endog)
    response = str(np.ravel(model.endog_names)[0])
    columns, labels, settings = _columns(model), None, {}
    if name == "multinomial":
        labels = [str(label) for _, label in sorted(model._ynames_map.items())]
    elif name in ("logit", "probit"):
        y = _successes(model, columns)
    elif name == "quantile_regression":
        settings["q"] = result.q
    if y.ndim != 1:
        raise refusal("it has several responses", "Fit one at a time")
    kind = getattr(result, "cov_type", "nonrobust").lower()
    if kind == "cluster":
        columns["cluster"] = np.asarray(result.cov_kwds["groups"])
    terms = [str(term) for term in model.exog_names[: x.shape[1]]]
    vcov = _vcov(kind, model, "weights" in columns and name == "linear")
    if kind == "nonrobust" and name in ("logit", "probit", "poisson") and result.scale != 1:
        vcov = "hc1"  # a quasi-likelihood denies the family's variance
    return Foreign(name, x, terms, y, response, labels, columns, settings, vcov)


def _name(result: Any) -> str:
    model, own = result.model, "To bootstrap it, pass bj.bootstrap a function that fits it"
    kind = type(model).__name__
    if kind not in _MODELS or not _from_statsmodels(model):
        raise refusal(f"its model is {kind}, which is none of {listing(_MODELS, 9)}", own)
    if not hasattr(result, "cov_params") or hasattr(result, "trimmed"):
        raise refusal("it was fitted with a penalty", own)
    if hasattr(result, "constraints"):
        raise refusal("it was fitted under constraints", own)
    if (method := getattr(model, "loglike_method", "nb2")) != "nb2":
        raise refusal(f"its variance is {method}, and ours is nb2", own)
    if kind != "GLM":
        return _MODELS[kind]
    family, link = type(model.family).__name__, type(model.family.link).__name__
    if (key := (family.lower(), link.lower())) not in _FAMILIES:
        known = ", ".join(f"{a} with {b}" for a, b in _FAMILIES)
        raise refusal(
            f"it is a {family} GLM with the {link} link",
            f"The GLMs that can be are {known}; NegativeBinomial, which estimates alpha, can too",
        )
    return _FAMILIES[key]


def _columns(model: Any) -> dict[str, AnyArray]:
    """The options by row that change anything. A GLM's own `weights` are its solver's."""
    weights = "weights" if type(model).__name__ == "WLS" else "var_weights"
    places = {"weights": weights, "frequency": "freq_weights", "offset": "offset"}
    found = {}
    for option, attribute in (places | {"exposure": "exposure"}).items():
        if (values := getattr(model, attribute, None)) is not None:
            values = np.broadcast_to(np.asarray(values, float), len(model.endog))
            if (values != (option in ("weights", "frequency"))).any():
                found[option] = np.exp(values) if option == "exposure" else values  # kept as a log
    return found


def _successes(model: Any, columns: dict[str, AnyArray]) -> Array:
    """Counts, from the shares that statsmodels keeps. Any trials are added to the columns."""
    shares, trials = np.asarray(model.endog, float), getattr(model, "n_trials", 1.0)
    if np.all(trials == 1):
        if np.isin(shares, (0, 1)).all():
            return shares
        trials = columns.pop("weights", trials)  # shares with var_weights are counts of trials
    counts = shares * trials
    if not np.allclose(counts, np.rint(counts), rtol=1e-9, atol=1e-6):
        raise refusal(
            "its response is a fraction that is no count of successes",
            "Give it successes and failures as two columns",
        )
    columns["trials"] = np.broadcast_to(trials, len(counts))
    return np.rint(counts)


def _vcov(kind: str, model: Any, precision_weights: bool) -> str | None:
    if kind in ("nonrobust", "cluster"):
        return "model" if precision_weights and kind == "nonrobust" else None
    if kind not in _ROBUST:
        raise refusal(
            f"its cov_type is {kind!r}",
            "Fit it with 'nonrobust', 'HC0', 'HC1', 'HC3' or 'cluster'. For a series, then "
            "bootstrap with ⟦scheme='block'⟧",
        )
    # For any other model, statsmodels gives HC0 under each of these names.
    return kind if type(model).__name__ in ("OLS", "WLS") else "hc0"


@dataclass(frozen=True)
class Written:
    """The formula of a result, and the frame that it was read on.

    Attributes:
        sides: The formula's right side as given, and with its terms in statsmodels' order.
        used: The places of the rows that the model used.
    """

    response: str
    sides: tuple[str, ...]
    frame: pd.DataFrame
    used: AnyArray

    @classmethod
    def of(cls, model: Any) -> "Written | None":
        """None if the model was given arrays, or its frame has since changed its length."""
        formula, frame = getattr(model, "formula", None), getattr(model.data, "frame", None)
        if not (isinstance(formula, str) and isinstance(frame, pd.DataFrame | dict)):
            return None
        frame, dropped = pd.DataFrame(frame), getattr(model.data, "missing_row_idx", [])
        if len(frame) != len(model.endog) + len(dropped):
            return None
        response, _, given = (side.strip() for side in formula.partition("~"))
        spec = getattr(model.data, "model_spec", None) or getattr(model.data, "design_info", None)
        names = list(getattr(spec, "term_names", ()))
        ordered = [name for name in names if name != "Intercept"]
        ordered = ordered if "Intercept" in names else ["0", *ordered]
        sides = (given, " + ".join(ordered)) if names and ordered else (given,)
        return cls(response, sides, frame, np.delete(np.arange(len(frame)), dropped))
