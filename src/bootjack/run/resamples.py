"""A replicate's weights as rows of data."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bootjack.arrays import Codes
from bootjack.data.limits import MAX_COLUMNS, memory_limit, require_room
from bootjack.data.units import Units
from bootjack.errors import BootjackError
from bootjack.lanes import LANES
from bootjack.run.run import Run
from bootjack.schemes.orders import listed


def require_whole_weights(run: Run) -> None:
    if run.sampler.fractional:
        raise BootjackError(
            f"The {run.scheme.name} scheme has fractional weights, so a replicate is not a set of "
            "rows. Use weights(i)."
        )


def drawn_units(run: Run, i: int) -> Codes:
    """The units of replicate i, each as often as it was drawn."""
    require_whole_weights(run)
    batch, place = run.batch_of(i)
    if batch.order is not None:
        return batch.order(place)
    counts = batch.column(place)
    require_room(int(counts.sum()), min(len(run.rows.source.names), MAX_COLUMNS), "The resample")
    return listed(counts)


@dataclass(frozen=True)
class Members:
    """The rows of each group, such as a cluster or a choice set."""

    order: Codes  # the rows, group by group
    starts: Codes
    sizes: Codes

    @classmethod
    def of(cls, codes: Codes, count: int = 0) -> "Members":
        """`count` includes any last groups that have no rows."""
        sizes = np.bincount(codes, minlength=count)
        return cls(np.argsort(codes, kind="stable"), np.cumsum(sizes) - sizes, sizes)

    def rows_of(self, drawn: Codes) -> tuple[Codes, Codes]:
        """The rows of the drawn groups, and which draw each belongs to."""
        lengths = self.sizes[drawn]
        draw = np.arange(len(drawn)).repeat(lengths)
        first = self.starts[drawn] - (lengths.cumsum() - lengths)
        return self.order[first[draw] + np.arange(len(draw))], draw


def rows_of(drawn: Codes, codes: Codes) -> tuple[Codes, Codes]:
    """As `Members.rows_of`, given each row's group."""
    return Members.of(codes, int(drawn.max(initial=0)) + 1).rows_of(drawn)


def data_rows(
    drawn: Codes, units: Units, members: Members | None = None
) -> tuple[Codes, Codes | None]:
    """The rows of some drawn units with their repeats written out, and each one's new cluster.

    A cluster drawn twice is two clusters. Pass its `members` to save finding them on each call.
    """
    if units.cluster is None:
        return drawn, None
    rows, copy = (members or Members.of(units.cluster, units.count)).rows_of(drawn)
    if units.frequency is None:
        return rows, copy
    again = listed(units.frequency[rows])
    return rows[again], copy[again]


def own_column(run: Run, name: Any, values: Any) -> dict[str, Any]:
    """A replacement for a column, if the data have one of that name."""
    return {name: values} if name in run.rows.source.names else {}


def repeated_rows(units: Units) -> Codes:
    """Each row, as many times as its frequency says."""
    rows = np.arange(units.n_rows)
    return rows if units.frequency is None else rows.repeat(units.frequency.astype(np.intp))


def written_out(units: Units) -> Units:
    """The units with every repeat a row of its own, for a scheme that draws a value for each."""
    if 8 * units.n_obs * 4 * LANES > memory_limit() / 2:
        raise BootjackError(
            f"This scheme draws {LANES} values at a time for each of {units.n_obs:,} rows, which "
            "would take over half the memory. Use ⟦scheme='case'⟧."
        )
    if units.frequency is None:
        return units
    rows, by_row = (
        repeated_rows(units),
        ("weights", "strata" if units.cluster is None else "cluster"),
    )
    spread = {name: each[rows] for name in by_row if (each := getattr(units, name)) is not None}
    return replace(units, index=units.index[rows], frequency=None, **spread)
