"""The joint test of a bootstrap's terms, as a result."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from bootjack.display.shown import Shown
from bootjack.display.text import View, hypothesis, number, p_value
from bootjack.errors import BootjackError, listing
from bootjack.inference.intervals import require_null
from bootjack.inference.joint import wald
from bootjack.run.replicates import Replicates

_BONFERRONI = (
    "A covariance does not describe these terms, as with few units or events, so the p-value is "
    "the least of their own times their number."
)


@dataclass(frozen=True, repr=False)
class JointTest(Shown):
    """The result of `Bootstrap.test`.

    Attributes:
        terms: What was tested.
        null: Their values under the null hypothesis.
        method: "wald", "bonferroni", or for one term "interval": its own p-value.
        p_value: The chance of a distance from the null at least as great.
        statistic: Wald's statistic over `df`; NaN for Bonferroni's rule.
        df: The number of terms, less any that are functions of the others.
        df_covariance: The degrees of freedom of the covariance.
        scheme: The replicates, in words.
        notes: What a reader should know.

    Examples:
        >>> bj.bootstrap([1, 4, 2, 8], rng=1).test(null=3).df
        1
    """

    terms: tuple[str, ...]
    null: tuple[float, ...]
    method: str
    p_value: float
    statistic: float
    df: int
    df_covariance: float
    scheme: str
    notes: tuple[str, ...]

    def summary(self) -> pd.DataFrame:
        """The test as one row, indexed by the terms."""
        names = ("statistic", "df", "df_covariance", "p_value", "method")
        row = {name: getattr(self, name) for name in names}
        return pd.DataFrame(row, pd.Index([", ".join(self.terms)], name="term"))

    def view(self) -> View:
        """The test as a reader sees it."""
        cells = [number(self.statistic, 1), str(self.df), p_value(self.p_value)]
        header, title = ["method", "F", "df", "p-value"], hypothesis(self.terms, self.null)
        rows = [[self.method, *cells]]
        return View(f"Joint test of {title}", [self.scheme], header, rows, self.notes)


def joint_test(boot: Replicates, null: float | Mapping[str, float] | None) -> JointTest:
    """The test of all the terms of some replicates."""
    nulls, names = boot.nulls_given(null), boot.names
    if lacking := [name for name, each in zip(names, nulls, strict=True) if each != each]:
        raise BootjackError(f"There is no natural null for {listing(lacking)}. Give ⟦null=⟧.")
    for each in nulls:
        require_null(each)
    own, notes = boot.p_values(nulls, "auto", "two-sided"), boot.notes()
    unknown = [name for name, each in zip(names, own, strict=True) if math.isnan(each)]
    known = boot.calibrations("auto")
    found = None if unknown else wald(boot.estimate, boot.draws, known, np.array(nulls, float))
    statistic, rank, df, p = found or (math.nan, len(names), math.nan, math.nan)
    method = "wald" if len(names) > 1 else "interval"
    if unknown:
        notes.append(f"No test: {listing(unknown)} has no p-value of its own. Leave it out.")
    elif len(names) == 1:
        p = own[0]
    elif found is None:
        method, p = "bonferroni", min(len(own) * min(own), 1.0)
        notes.append(_BONFERRONI)
    scheme = f"{boot.n_resamples:,} replicates: {boot.provenance.scheme}"
    return JointTest(
        names, (*map(float, nulls),), method, p, statistic, rank, df, scheme, (*notes,)
    )
