"""Choice sets as rows of a categorical model: each alternative, less the last of its set."""

from dataclasses import dataclass

import numpy as np

from bootjack.arrays import AnyArray, Array, Codes
from bootjack.data.design import Design
from bootjack.data.limits import require_room
from bootjack.errors import BootjackError
from bootjack.models.problem import ABSENT
from bootjack.models.specs import ModelSpec

MOST_ALTERNATIVES = 200


@dataclass(frozen=True)
class ChoiceSets:
    """Where each row of long data stands. A set's last row is alternative m, with predictor 0."""

    codes: Codes  # by row, its set
    places: Codes  # by row, its alternative
    last: Codes  # by set, its last row
    m: int

    @classmethod
    def of(cls, codes: Codes) -> "ChoiceSets":
        order, sizes = np.argsort(codes, kind="stable"), np.bincount(codes)
        if sizes.max() > MOST_ALTERNATIVES:
            raise BootjackError(
                f"A choice set has {sizes.max():,} rows, and the limit is {MOST_ALTERNATIVES}. "
                "Check that ⟦choice_set=⟧ names one decision, not one person or study."
            )
        ends, places = np.cumsum(sizes), np.empty(len(codes), np.intp)
        places[order] = np.arange(len(codes)) - np.repeat(ends - sizes, sizes)
        last, m = order[ends - 1], int(sizes.max()) - 1
        places[last] = m
        return cls(codes, places, last, m)

    def differences(self, values: Array, absent: float = 0.0) -> Array:
        """Rows' values less those of their set's last row: (sets, m, ...)."""
        require_room(len(self.last) * (self.m + 1), values[0].size, "The table of choice sets")
        out = np.full((len(self.last), self.m + 1, *values.shape[1:]), absent)
        out[self.codes, self.places] = values - values[self.last[self.codes]]
        return np.ascontiguousarray(out[:, :-1])

    def offsets(self, offset: Array | None) -> Array:
        return self.differences(np.zeros(len(self.codes)) if offset is None else offset, ABSENT)

    def chosen(self, y: Array) -> Array:
        """By set, the alternative whose row has y = 1."""
        return np.bincount(self.codes, self.places * y).astype(float)

    def by_set(self, values: AnyArray | None) -> AnyArray | None:
        """Values that are the same throughout a set."""
        return None if values is None else values[self.last]


def arrange(
    spec: ModelSpec, design: Design, x: Array, offset: Array | None, sets: ChoiceSets | None
) -> tuple[Array, Array]:
    """A design matrix and offset, shaped as a `Problem`'s are."""
    if sets is not None:
        return sets.differences(x), sets.offsets(offset)
    m = len(design.categories or ()) - 1 if spec.by_category else 1
    return x[:, None], np.zeros((len(x), m)) if offset is None else offset[:, None].astype(float)
