"""The function that fits a quantile regression."""

from collections.abc import Sequence
from typing import Any

from bootjack.api.fit import Fit
from bootjack.api.models import fit_model
from bootjack.data.rows import Missing
from bootjack.models.quantiles.regression import levels_of
from bootjack.run.provenance import Public


def quantile_regression(
    formula: str,
    data: Any,
    *,
    q: float | Sequence[float] = 0.5,
    cluster: Any = None,
    weights: Any = None,
    frequency: Any = None,
    offset: Any = None,
    missing: Missing = "drop",
) -> Fit:
    """Quantile regression (Koenker and Bassett), solved exactly as a linear program.

    Args:
        formula: Such as "y ~ x + C(group)".
        data: A pandas, polars or Arrow frame, or a dict of arrays.
        q: A quantile between 0 and 1, or several. Several share each resample, and their terms
            are named as in `0.25:x`.
        cluster: The column that groups dependent rows. Errors and resampling then go by cluster.
        weights: Weights on the rows' losses. Their scale does not matter.
        frequency: How many rows each row stands for.
        offset: A column added to the linear predictor.
        missing: "drop" leaves incomplete rows out and counts them; "raise" refuses them.

    Returns:
        The fit. Where several planes fit equally well, it is the lowest on average.

    Examples:
        >>> data = {"y": [1, 2, 9, 4, 7, 30], "x": [0, 0, 0, 1, 1, 1]}
        >>> bj.quantile_regression("y ~ x", data, q=[0.5, 0.9]).coef.to_dict()
        {'0.5:Intercept': 2.0, '0.5:x': 5.0, '0.9:Intercept': 9.0, '0.9:x': 21.0}
    """
    given, levels = dict(locals()), levels_of(q)
    given["q"] = Public(levels) if len(levels) > 1 else levels[0]
    return fit_model("quantile_regression", **given)
