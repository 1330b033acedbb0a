"""P-values of a family of terms, adjusted for their number."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bootjack.arrays import Array
from bootjack.errors import Message, unknown
from bootjack.inference import multiplicity
from bootjack.inference.intervals import sides_of
from bootjack.run.replicates import Replicates


class Adjustment(NamedTuple):
    """A method of `multiplicity.ADJUSTMENTS`, and the places of the terms that it is for."""

    method: str
    family: list[int]

    @classmethod
    def of(cls, boot: Replicates, method: str | None, null: Any) -> "Adjustment | None":
        """The family is the contrasts and any term given a null by name; without contrasts, all."""
        if method is None:
            return None
        if not isinstance(method, str) or method not in multiplicity.ADJUSTMENTS:
            raise unknown("adjustment", method, multiplicity.ADJUSTMENTS)
        contrasts = {j for j, term in enumerate(boot.terms) if term.facets.contrast}
        named = map(boot.position, dict(null) if isinstance(null, Mapping | pd.Series) else ())
        return cls(method, sorted({*contrasts, *named} if contrasts else range(len(boot.terms))))

    def p_values(
        self,
        boot: Replicates,
        own: Sequence[float],
        nulls: Sequence[float],
        method: str,
        alternative: str,
    ) -> Array:
        """From each term's `own` p-value. One outside the family, or with none, gets NaN."""
        family, out = self._tested(own), np.full(len(own), math.nan)
        p = np.array(own)[family]
        if self.method == "holm":
            out[family] = multiplicity.holm(p)
        elif self.method == "fdr":
            out[family] = multiplicity.false_discovery_rate(p)
        else:
            known, sides = boot.calibrations(method), sides_of(alternative)
            finer = _resolved(boot, own, nulls, method, len(sides))[family]
            draws, constants = boot.draws[:, family], [known[j] for j in family]
            out[family] = np.maximum(multiplicity.step_down(finer, draws, constants, sides), p)
        return out

    def _tested(self, own: Sequence[float]) -> list[int]:
        return [j for j in self.family if not math.isnan(own[j])]

    def notes(self, boot: Replicates, own: Sequence[float], adjusted: Array) -> list[str]:
        """What was done, and whether too few replicates hide a result."""
        family, name = self._tested(own), multiplicity.ADJUSTMENTS[self.method]
        notes = [f"P-values are adjusted by {name}, for a family of {len(family):,}."]
        least = 2 / (boot.n_resamples + 1) * (1 + 1e-9)
        if any(own[j] <= least and adjusted[j] > 0.01 for j in family):
            notes.append(
                Message(
                    "Some p-values are as small as so few replicates can show, which holds up "
                    "their adjusted ones. Raise ⟦n_resamples=⟧."
                )
            )
        return notes


def _resolved(
    boot: Replicates, own: Sequence[float], nulls: Sequence[float], method: str, sides: int
) -> Array:
    """The p-values, with those at the replicates' floor of 1 / (B + 1) a side carried below it.

    Otherwise no term of a large family could be rejected, however far it lay from its null.
    """
    p, tail = np.array(own), 1 / (boot.n_resamples + 1)
    floored = np.flatnonzero(np.isclose(p, sides * tail, rtol=1e-9, atol=0))
    if not floored.size or tail > 0.01:
        return p
    rows, known = boot.rows(1 - 2 * tail, method), boot.calibrations(method)
    for j in floored.tolist():
        row, null = rows[j], nulls[j]
        limit = row.conf_low if null < row.estimate else row.conf_high
        p[j] = sides * multiplicity.past_the_replicates(
            tail, limit, row.estimate, null, known[j].df
        )
    return p
