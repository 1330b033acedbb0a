"""Jackknife influence: how far each unit's deletion moves a term."""

import math

import numpy as np
import pandas as pd

from bootjack.errors import BootjackError
from bootjack.run.replicates import Replicates


def most_influential(boot: Replicates, j: int, top: int | None) -> pd.DataFrame:
    """The units that move term j most, the furthest first."""
    source = boot.live("influence")
    if source.run.units.cluster is None:
        source = source.in_memory("influence has a value for each row")
    left = source.jackknife()
    if left.labels is None:
        raise BootjackError(
            "With over 1,000 units this statistic's jackknife deletes groups of them, so it "
            "cannot rank single units. Use a built-in mean, ratio or the like, or a model."
        )
    error, without = boot.rows(method="normal")[j].std_error, left.by_label(j)
    with np.errstate(all="ignore"):
        change = without - boot.estimate[j]
        order = np.argsort(-np.nan_to_num(np.abs(change), nan=math.inf), kind="stable")[:top]
        columns = {"without": without[order], "change": change[order]}
        columns["in_std_errors"] = change[order] / error
    return pd.DataFrame(columns, left.labels[order])
