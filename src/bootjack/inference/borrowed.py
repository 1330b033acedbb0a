"""The jackknife's constants for a function of terms, where the data are not at hand."""

from dataclasses import replace

import numpy as np

from bootjack.errors import Message
from bootjack.inference.calibration import Calibration
from bootjack.inference.propagation import Function, Parents

APPROXIMATE = Message(
    "These quantities were derived without the data, so their default limits are approximate, "
    "most of all for a function of several terms. Load the run with ⟦data=⟧ for the usual "
    "ones."
)


@np.errstate(all="ignore")
def borrowed(function: Function, parents: Parents, base: Calibration) -> Calibration:
    """`base` with its terms' constants, weighed by their shares of its variance.

    That is exact for a linear function of one term. For several it takes the fewest degrees of
    freedom of any, and adds their skewnesses as if they were independent.
    """
    known, values = parents.calibrations, function(parents.draws)
    finite = np.isfinite(values) & np.isfinite(parents.draws).all(axis=1)
    if finite.sum() <= len(known) + 1 or not all(each.jackknife_se for each in known):
        return base
    terms, values = parents.draws[finite], values[finite]
    spreads = terms.std(axis=0, ddof=1)
    if not (spreads.all() and values.std() > 0):
        return base
    slopes = np.linalg.lstsq((terms - terms.mean(axis=0)) / spreads, values - values.mean())[0]
    slopes /= np.linalg.norm(slopes) or 1
    excess = np.array([each.jackknife_se for each in known]) / spreads
    return replace(
        base,
        jackknife_se=float(values.std(ddof=1) * np.linalg.norm(slopes * excess)),
        acceleration=float(slopes**3 @ [each.acceleration for each in known]),
        jackknife_df=min(filter(None, (each.jackknife_df for each in known)), default=None),
        welch_df=min(filter(None, (each.welch_df for each in known)), default=None),
        stretch=max(filter(None, (each.stretch for each in known)), default=None),
        stepwise=any(each.stepwise for each in known),
        outlier=all(each.outlier for each in known),
    )
