"""The first pass of a fit: counts, levels, clusters and an abridged table."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any

import numpy as np
import pandas as pd

from bootjack.arrays import Array, Codes
from bootjack.data.columns import as_labels
from bootjack.data.design import Design
from bootjack.data.frames import as_source
from bootjack.data.reach import Reach
from bootjack.data.specs import resolve
from bootjack.data.stream import Stream, joined
from bootjack.data.units import Units
from bootjack.engine.execution import Execution
from bootjack.errors import BootjackError
from bootjack.notes import Tally
from bootjack.streaming.abridged import thinned
from bootjack.streaming.models.pieces import Coded, Reading
from bootjack.streaming.passes import Frames, Unstreamable, over
from bootjack.streaming.witnesses import Novel

MOST_COEFFICIENTS = 600  # past it the abridged table, and each lane's Hessian, are large
_ROWS = 2**15  # in the abridged table, which give a variance to about 1%
_ROWS_EACH = 100  # for each column and outcome: it then keeps every row of a level with under 50
_MOST_STRATA = 64  # each has its own abridged rows, and draws a slab of weights for every piece
_FIRST = 2000  # rows that are all kept: a jackknife's first values show whether it has few
_FLAT = 1e-13  # an eigenvalue of a correlation matrix that is only rounding


@dataclass(frozen=True)
class Survey:
    """What is known of some rows. Surveys of different rows add up.

    Attributes:
        coding: What must be the same in every piece.
        sums: The kept rows' weights and the logarithms of those, and the pieces.
        sizes: The kept rows of each stratum.
        clusters: Tables of their labels and strata, which may repeat each other.
        frame: The abridged rows, which the last three describe.
    """

    coding: tuple[Any, ...]
    notes: tuple[str, ...]
    sums: Array
    sizes: Codes
    clusters: list[pd.DataFrame]
    frame: pd.DataFrame
    features: Array
    cell: Codes
    counts: Array

    @classmethod
    def of(cls, coded: Coded) -> "Survey":
        design, rows, own = coded.design, coded.design.rows, slice(coded.lead, None)
        require_streamable(design)
        y, weights, clusters = design.y[own], rows.units.weights, []
        sums = np.array([len(y), 0, 1.0])
        if weights is not None:
            sums[:2] = weights[own].sum(), np.log(weights[own]).sum()
        if "cluster" in rows.options:
            ids = coded.frame[rows.options["cluster"].columns[0].name].array
            ids = (ids if rows.kept is None else ids[rows.kept])[own]
            clusters = [pd.DataFrame({"id": ids, "stratum": coded.strata}).drop_duplicates()]
        others = [each for each in (design.y, design.offset, weights) if each is not None]
        features = np.column_stack([coded.x, *others])[own]
        cell = y.astype(np.intp) if design.categories else _kinds(y)
        if not clusters:  # the jackknife takes each stratum's rows apart
            if len(coded.sizes) > _MOST_STRATA:
                raise Unstreamable(f"Over {_MOST_STRATA} strata of rows need every row at once")
            cell = cell * len(coded.sizes) + coded.strata
        chosen, counts = _abridged(features, cell, np.ones(len(y)), rows.units.index[own])
        places = chosen + coded.lead
        frame = coded.frame.iloc[places if rows.kept is None else rows.kept[places]]
        abridged = frame, features[chosen], cell[chosen], counts
        levels = None if coded.stratum_labels is None else coded.stratum_labels.tolist()
        coding = coding_of(design), levels, _wordings(rows.notes)
        return cls(coding, rows.notes, sums, coded.sizes, clusters, *abridged)

    def __add__(self, other: "Survey") -> "Survey":
        if self.coding != other.coding:
            raise Novel
        clusters = self.clusters + other.clusters
        if clusters and sum(map(len, clusters)) >= 2 * len(clusters[0]):
            clusters = [joined(clusters).drop_duplicates()]
        features, cell, counts = (
            np.concatenate([getattr(self, name), getattr(other, name)])
            for name in ("features", "cell", "counts")
        )
        frame = joined([self.frame, other.frame])
        sums = _plus(self.notes, other.notes), self.sums + other.sums, self.sizes + other.sizes
        chosen, counts = _abridged(features, cell, counts, frame.index)
        abridged = frame.iloc[chosen], features[chosen], cell[chosen], counts
        return Survey(self.coding, *sums, clusters, *abridged)

    def clustered(self, units: Units, *, sort: bool) -> Units:
        """Some rows' units among all the clusters, in the order that those have in memory."""
        known = joined(self.clusters, sort=sort)
        codes, labels = labels_of(known["id"].rename(units.labels.name))
        strata = None
        if units.stratified:
            strata, own = np.empty(len(labels), np.intp), known["stratum"].to_numpy()
            strata[codes] = own
            if (strata[codes] != own).any():
                raise Unstreamable("Clusters that cross ⟦strata=⟧ need every row at once")
        cluster = labels.get_indexer(units.labels)[units.cluster]
        if cluster.min() < 0:  # bytes that are text in these rows, but not in all
            raise Novel
        return replace(units, cluster=cluster, cluster_labels=labels, strata=strata)


def labels_of(stored: pd.Series) -> tuple[Codes, pd.Index]:
    """The ids that all the pieces have kept, as they are read in memory."""
    ids = resolve("id", as_source(stored.to_frame("id")), "id")
    if ids.columns[0].missing is not None:  # text such as "NA" that some piece took for an id
        raise Novel
    return as_labels(str(stored.name), ids.values(None))


def surveyed(stream: Stream, reading: Reading, execution: Execution) -> tuple[Survey, Codes]:
    """All the rows, and the `Coder`'s starts."""
    sizes: list[Codes | int] = [0]

    def counted(parts: Iterable[Survey | None]) -> Iterable[Survey]:
        for part in parts:
            sizes.append(0 if part is None else part.sizes)
            yield from filter(None, [part])

    parts = over(stream, partial(_of_part, reading), execution, ordered=reading.ordered)
    whole = reduce(Survey.__add__, counted(parts))
    return _without_witnesses(whole, reading), np.cumsum(np.broadcast_arrays(*sizes), axis=0)


def _of_part(reading: Reading, k: int, frames: Frames) -> Survey | None:
    found = None
    for each in map(Survey.of, reading.each(frames)):
        found = each if found is None else found + each
    return found


def coding_of(design: Design) -> tuple[Any, ...]:
    """Two designs that agree in this give a row the same numbers."""
    levels = [getattr(coding, "levels", None) for coding in design.layout.codings]
    return design.terms, levels, design.categories


def require_streamable(design: Design) -> None:
    rows = design.rows
    if "cluster" in rows.options and rows.options["cluster"].expression.code is not None:
        raise Unstreamable("Unless it names one column, ⟦cluster=⟧ needs every row at once")
    if any(each.expression.code is not None for f in design.absorbed for each in f.columns):
        raise Unstreamable("Unless it is one column, an absorbed factor needs every row at once")
    for each in (design.response, *design.factors, *rows.options.values()):
        if each.reach(rows.kept) is not Reach.ROW or each.state:
            raise Unstreamable(f"{each.name!r} is computed from every row at once")
    if len(design.terms) * max(len(design.categories or ()) - 1, 1) > MOST_COEFFICIENTS:
        raise Unstreamable(f"Over {MOST_COEFFICIENTS} coefficients need every row at once")


def _kinds(y: Array) -> Codes:
    """Zeros, ones, other whole numbers, fractions and negatives: laws and intervals ask which of
    them occur."""
    kinds = (y != 0).astype(np.intp) + ((y != 0) & (y != 1)) + (y != np.floor(y))
    return np.where(y < 0, 4, kinds)


def _abridged(features: Array, cell: Codes, counts: Array, index: pd.Index) -> tuple[Codes, Array]:
    """Some rows by their leverage among those of the same outcome, and how many each stands for."""
    first = int(index.searchsorted(_FIRST, "right"))
    if first == len(index):
        return np.arange(first), counts
    features, cell, rest = features[first:], cell[first:], counts[first:]
    sizes = np.bincount(cell)
    most = max(_ROWS // int((sizes > 0).sum()), _ROWS_EACH * features.shape[1])
    distances = np.zeros((1, len(cell)))
    for kind in np.flatnonzero(sizes > most):
        rows = np.flatnonzero(cell == kind)
        distances[0, rows] = _distances(features.take(rows, axis=0), rest[rows])
    rows, rest = thinned(distances, cell, rest, int(index.to_numpy().sum()), most)
    return np.append(np.arange(first), first + rows), np.append(counts[:first], rest)


def _distances(x: Array, counts: Array) -> Array:
    """Mahalanobis', signed by the side of the mean along one axis. It overwrites x."""
    x -= x[0]  # so that a constant column is 0 exactly
    x -= counts @ x / counts.sum()
    gram = (x.T * counts) @ x
    scale = 1 / np.sqrt(np.where(gram.diagonal() > 0, gram.diagonal(), np.inf))
    spectrum, axes = np.linalg.eigh(gram * np.outer(scale, scale))
    white = x @ (scale[:, None] * axes / np.sqrt(spectrum.clip(min=_FLAT)))
    return np.copysign(np.sqrt(np.einsum("ij,ij->i", white, white)), white[:, -1])


def _wordings(notes: Sequence[str]) -> list[Any]:
    return [note.wording if isinstance(note, Tally) else note for note in notes]


def _plus(notes: Sequence[str], others: Sequence[Any], times: int = 1) -> tuple[str, ...]:
    pairs = zip(notes, others, strict=True)
    return tuple(a.plus(b, times) if isinstance(a, Tally) else a for a, b in pairs)


def _without_witnesses(whole: Survey, reading: Reading) -> Survey:
    """The notes have counted the witnesses once for each piece. They are too few to be coded on
    their own, so their share is what they add to the abridged rows."""
    if not whole.notes:
        return whole
    try:
        once = reading.coded(whole.frame).design.rows.notes
        twice = reading.coded(joined([reading.witnesses, whole.frame])).design.rows.notes
    except BootjackError:
        raise Novel from None
    if _wordings(once) != _wordings(whole.notes):
        raise Novel
    pieces = int(whole.sums[2])
    return replace(whole, notes=_plus(_plus(whole.notes, twice, -pieces), once, pieces))
