"""What is resampled: rows or clusters, within strata."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from bootjack.arrays import Array, Codes


@dataclass(frozen=True, eq=False)
class Units:
    """The sampling structure of the kept rows. A unit is a cluster if there are any, or a row."""

    index: pd.Index  # the user's label for each kept row
    cluster: Codes | None = None  # by row: its cluster, from 0
    cluster_labels: pd.Index | None = None  # named after the cluster column
    strata: Codes | None = None  # by unit: its stratum, from 0
    stratum_labels: pd.Index | None = None  # named after the strata column
    weights: Array | None = None  # by row: sampling or precision weights, as given
    frequency: Array | None = None  # by row: the positive whole number of rows it stands for
    noun: str = "rows"  # what to call them
    rows_as_clusters: bool = False  # whether each cluster is just a row of the data, or a pair
    crossed: tuple["Units", ...] = ()  # two ways to cluster the rows; `cluster` is then their cells
    sampled: bool = False  # whether a frequency counts similar rows of any cluster, and not repeats

    @property
    def ways(self) -> tuple["Units", ...]:
        """Each way in which the rows are clustered: just these units, unless two are crossed."""
        return self.crossed or (self,)

    @property
    def fewest(self) -> int:
        """The independent units of the way that has fewest."""
        return min(way.size for way in self.ways)

    @property
    def counted(self) -> str:
        """How many they are, such as '48', or for crossed clusters '500 and 10'."""
        return " and ".join(f"{way.size:,}" for way in self.ways)

    def reached(self, cells: Codes) -> "pd.Index":
        """The labels of the clusters that hold some units, in the way that has fewest of them."""
        return min((way.labels[np.unique(self.of_cells(way)[cells])] for way in self.ways), key=len)

    def of_cells(self, way: "Units") -> Codes:
        """By unit, its cluster in one of the crossed ways."""
        assert way.cluster is not None
        codes = np.empty(self.count, np.intp)
        codes[self.cluster] = way.cluster
        return codes

    @property
    def n_rows(self) -> int:
        return len(self.index)

    @property
    def labels(self) -> pd.Index:
        """A label for each unit."""
        return self.index if self.cluster_labels is None else self.cluster_labels

    @property
    def count(self) -> int:
        """The number of distinct units, which is the length of a replicate's weights."""
        return len(self.labels)

    @property
    def stratified(self) -> bool:
        """Whether `strata=` was given. Groups that are resampled apart have no stratum labels."""
        return self.stratum_labels is not None

    @property
    def n_obs(self) -> int:
        """The number of rows, counting repeats."""
        return self.n_rows if self.frequency is None else round(self.frequency.sum())

    @property
    def copies(self) -> Array | None:
        """By unit, how many independent units it stands for. Repeats stay inside a cluster."""
        return self.frequency if self.cluster is None else None

    @property
    def size(self) -> int:
        """The number of independent units, counting copies."""
        return self.count if self.copies is None else self.n_obs

    def squares(self, values: Array) -> float:
        """The sum over independent units of their squared totals. Values count their repeats."""
        if self.frequency is not None and self.cluster is None:
            return float(values @ (values / self.frequency))
        totals = self.totals(values)
        if self.frequency is not None and self.sampled:  # Horvitz and Thompson's estimate
            return max(float(totals @ totals - values @ (values - values / self.frequency)), 0.0)
        return float(totals @ totals)

    def totals(self, values: Array) -> Array:
        """Sum an array over the rows of each unit."""
        if self.cluster is None:
            return values
        columns = values.reshape(self.n_rows, -1).T
        sums = [np.bincount(self.cluster, column, self.count) for column in columns]
        return np.stack(sums, axis=1, dtype=float).reshape(self.count, *values.shape[1:])
