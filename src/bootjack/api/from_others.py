"""A model that statsmodels fitted, fitted again as one of ours."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bootjack.api.fit import Fit, fitting_of
from bootjack.api.models import fit_model
from bootjack.arrays import AnyArray, Array
from bootjack.data.design import build_design
from bootjack.data.statsmodels import Foreign, Written, read, refusal
from bootjack.errors import BootjackError, listing
from bootjack.models.specs import MODELS

_AGREE = 0.05  # standard errors: statsmodels' default optimisers stop within a few thousandths
_SAME_LOSS = 1e-3  # its quantile regression is approximate, and the minimum need not be unique
_AS_COLUMNS = (
    "The formula could not be repeated on its data, so each column of statsmodels' design is a "
    "variable of its own. Effects hold the other columns fixed, and predictions need them all."
)


def from_statsmodels(result: Any, *, cluster: Any = None) -> Fit:
    """The same model on the same rows as a fitted statsmodels result, ready to bootstrap.

    It takes OLS, WLS, Logit, Probit, Poisson, NegativeBinomial, MNLogit, QuantReg, and a GLM that
    is Gaussian, binomial with a logit or probit link, or Poisson or gamma with a log link. Weights,
    offsets, exposures, clusters and robust errors come along. The model is fitted again, and is
    refused unless the coefficients agree.

    Args:
        result: What the model's `fit` returned.
        cluster: A column of the formula's data, or a value for each row, if the result was not
            fitted with `cov_type="cluster"`.

    Returns:
        The fit, whose terms have statsmodels' names.

    Examples:
        >>> import statsmodels.formula.api as smf
        >>> data = pd.DataFrame({"y": [1, 3, 2, 6], "x": [0, 0, 1, 1]})
        >>> bj.from_statsmodels(smf.ols("y ~ x", data).fit()).coef.round(2).to_dict()
        {'Intercept': 2.0, 'x': 2.0}
    """
    foreign, written = read(result), Written.of(result.model)
    if cluster is not None:
        foreign = _clustered(foreign, written, cluster)
    if others := foreign.columns.keys() - set(MODELS[foreign.name].options):
        raise refusal(f"bj.{foreign.name} has no {listing(others)}", "Put its logarithm in offset=")
    found = written and _by_formula(foreign, written)
    formula, frame, options = found or _by_columns(foreign, result.model.data.row_labels)
    fit = fit_model(foreign.name, formula, frame, **options)
    _require_agreement(fit, foreign, result)
    remarks = (_AS_COLUMNS,) if not found and getattr(result.model, "formula", None) else ()
    return Fit(replace(fitting_of(fit), vcov=foreign.vcov, remarks=remarks))


def _clustered(foreign: Foreign, written: Written | None, cluster: Any) -> Foreign:
    if "cluster" in foreign.columns:
        raise BootjackError("The result has clusters of its own. Leave out ⟦cluster=⟧.")
    names = np.ravel(cluster).tolist() if np.size(cluster) <= 2 else []
    if written is not None and names and all(name in written.frame for name in names):
        cluster = written.frame[names].squeeze(axis=1)
    values = np.asarray(cluster)
    if written is not None and values.ndim and len(values) == len(written.frame):
        values, index = values[written.used], written.frame.index
        if isinstance(cluster, pd.Series) and not cluster.index.equals(index):
            raise BootjackError("⟦cluster=⟧ has another index than the data. Align the two.")
    if not values.ndim or len(values) != len(foreign.y) or pd.isna(values).any():
        raise BootjackError(
            "⟦cluster=⟧ must name a column of the formula's data, or give a value for each row. "
            f"Each of the {len(foreign.y):,} rows that the result used needs one."
        )
    return replace(foreign, columns=foreign.columns | {"cluster": values}, vcov=None)


def _by_formula(foreign: Foreign, written: Written) -> tuple[str, Any, dict[str, Any]] | None:
    """The result's own formula on its own frame, if we read it as the same rows and matrix."""
    frame, used, response = written.frame, written.used, written.response
    options = dict(foreign.settings)
    for option, values in foreign.columns.items():
        specs = [_in_frame(written, each, option == "cluster") for each in _ways(values)]
        options[option] = specs if len(specs) > 1 else specs[0]
    spec = MODELS[foreign.name].given(options)
    if "trials" in options:
        response = foreign.response
    elif response in frame and spec.response in ("binary", "category"):
        option, code = ("base", 0) if spec.by_category else ("event", 1)
        options[option] = frame[response].iloc[used[np.argmax(foreign.y == code)]]
    elif spec.by_category:
        return None
    columns = {name: each for name, each in options.items() if name not in spec.settings}
    counted = np.ones(len(used), bool)  # a row of weight 0 is in their matrix, and not in ours
    for option in ("weights", "frequency"):
        counted &= foreign.columns.get(option, 1) != 0
    found = None
    for side in written.sides:
        try:
            design, x = build_design(
                f"{response} ~ {side}", frame, response=spec.response, **columns
            )
        except BootjackError:  # it calls a function of the user's, say
            continue
        if sorted(design.terms) != sorted(foreign.terms) or len(x) != counted.sum():
            continue
        theirs = foreign.x[counted][:, [foreign.terms.index(term) for term in design.terms]]
        y = (design.y + 1) % len(foreign.labels) if foreign.labels else design.y  # base first
        if _same(x, theirs) and _same(y, foreign.y[counted]):
            found = design.formula, frame, options
            if list(design.terms) == foreign.terms:
                break
    return found


def _ways(values: AnyArray) -> Iterator[AnyArray]:
    """The one column of an option, or each of two ways to cluster."""
    return iter(values.reshape(len(values), -1).T)


def _same(ours: Array, theirs: AnyArray) -> bool:
    return bool((np.abs(ours - theirs) <= 1e-12 * np.abs(theirs).max(axis=0)).all())


def _in_frame(written: Written, values: AnyArray, labels: bool) -> Any:
    """The name of the frame's column that holds some values; failing one, a value for each row."""
    frame = written.frame
    for name, column in frame.items():
        if isinstance(name, str) and (labels or column.dtype.kind in "biuf"):
            own = column.iloc[written.used]
            if own.notna().all() and (
                np.array_equal(own, values) if labels else _same(own.to_numpy(float), values)
            ):
                return name
    spread = np.full(len(frame), np.nan)
    spread[written.used] = pd.factorize(values)[0] if labels else values
    return spread


def _by_columns(foreign: Foreign, index: Any) -> tuple[str, Any, dict[str, Any]]:
    """A frame of the result's own arrays, and the formula that adds up its columns."""
    terms, options = foreign.terms, dict(foreign.settings)
    if len(set(terms)) < len(terms) or any("`" in name for name in [*terms, foreign.response]):
        raise refusal("its columns' names repeat, or hold backticks", "Rename them")
    frame = pd.DataFrame(foreign.x, index, terms)

    def added(name: str, values: Any) -> str:
        while name in frame:
            name += "_"
        frame[name] = values
        return name

    y: Any = foreign.y
    if foreign.labels:
        y, options["base"] = pd.Categorical.from_codes(y, foreign.labels), foreign.labels[0]
    response = added(foreign.response, y)
    for option, values in foreign.columns.items():
        names = [added(option, each) for each in _ways(values)]
        options[option] = names if len(names) > 1 else names[0]
    quoted = [f"`{term}`" for term in terms]
    intercept = terms[0] == "Intercept" and (foreign.x[:, 0] == 1).all()
    side = " + ".join(["1", *quoted[1:]] if intercept else ["0", *quoted])
    return f"`{response}` ~ {side}", frame, options


def _require_agreement(fit: Fit, foreign: Foreign, result: Any) -> None:
    """Compare what is finite: statsmodels gives arbitrary numbers for the rest."""
    fitting, p = fitting_of(fit), len(foreign.terms)
    theirs: Array = np.asarray(result.params, float)[:p].reshape(p, -1)
    if quantiles := fitting.solution.quantiles:
        both = foreign.y - foreign.x @ theirs[:, 0], fitting.design.y - fit.predict().to_numpy()
        loss, least = (r @ (quantiles[0] - (r < 0)) for r in both)
        if loss <= least * (1 + _SAME_LOSS) + 1e-6 * np.abs(foreign.y).sum():
            return
        differ = f"its check loss is {loss:.6g}, and the least is {least:.6g}"
    else:
        theirs = theirs[[foreign.terms.index(term) for term in fitting.design.terms]].T.ravel()
        ours = fit.coef.to_numpy()[: len(theirs)]
        errors = np.sqrt(np.abs(fitting.covariance("model").diagonal()[: len(theirs)]))
        allowed = _AGREE * np.nan_to_num(errors) + 1e-8 * np.abs(theirs).max()
        apart = np.isfinite(ours) & ~(np.abs(ours - theirs) <= allowed)
        if not apart.any():
            return
        j = int(np.argmax(apart))
        differ = f"{fit.terms[j]!r} is {theirs[j]:.6g} there, and {ours[j]:.6g} at the optimum"
    raise refusal(
        f"the coefficients do not agree, since {differ}",
        f"Check that it converged, or fit it with bj.{foreign.name}",
    )
