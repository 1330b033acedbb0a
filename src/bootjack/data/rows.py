"""The rows that are kept: those that can be used, and the units that they form."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, TypeAlias, get_args

import numpy as np
import pandas as pd

from bootjack.arrays import Array, Codes, Mask
from bootjack.data.columns import BadRows, Column, Role, as_labels, gaps_in, is_numbers, require
from bootjack.data.copies import snapshot
from bootjack.data.crossing import Crossing, clustered, resolve_clusters
from bootjack.data.frames import Source
from bootjack.data.responses import binary, require_counts
from bootjack.data.specs import Quantity, Spec, resolve
from bootjack.data.units import Units
from bootjack.errors import BootjackError, listing, unknown
from bootjack.memo import cached_property
from bootjack.notes import Tally

Missing: TypeAlias = Literal["drop", "listwise", "raise"]
_CROSSED_STRATA = "Two-way clusters cannot be drawn within strata. Leave out ⟦strata=⟧."


@dataclass(frozen=True, eq=False)
class Rows:
    """The kept rows of the user's data. A spec of None means the data's only column."""

    source: Source
    kept: Codes | None  # positions among the original rows; None if all are kept
    used: tuple[Column, ...]
    units: Units
    notes: tuple[str, ...]
    options: Mapping[str, Quantity]  # cluster=, weights= and their like

    @property
    def n_dropped(self) -> int:
        """The number of rows left out, for missing values or for a weight of zero."""
        return len(self.source.index) - self.units.n_rows

    @cached_property
    def frame(self) -> pd.DataFrame:
        """The kept rows, with every column and the user's index."""
        if len(self.read.columns) == len(self.source.names):
            return self.read
        return self._kept_of(self.source.table).set_axis(self.read.index)

    @cached_property
    def read(self) -> pd.DataFrame:
        """The same with the columns in use, and only such others as are in memory."""
        return self._kept_of(self.source.loaded)

    def _kept_of(self, table: pd.DataFrame) -> pd.DataFrame:
        frame = snapshot(table) if self.kept is None else table.take(self.kept)
        for column in filter(self.source.owns, self.used):
            if is_numbers(column.values) and frame[column.name].dtype.kind not in "biuf":
                frame[column.name] = column.at(self.kept)  # numbers that were held as text
        return frame

    def name(self, spec: Spec = None) -> str:
        """What to call a spec in a table."""
        return resolve(spec, self.source, "untouched").name

    def numbers(self, spec: Spec = None) -> Array:
        """A new float64 array, with a finite value for each kept row."""
        return resolve(spec, self.source, "number").numbers(self.kept)

    def labels(self, spec: Spec = None, option: str = "values") -> tuple[Codes, pd.Index]:
        """A code for each kept row, and the sorted levels that the codes point to."""
        return _labels(resolve(spec, self.source, "label", option), self.kept)

    def binary(self, spec: Spec = None, event: Any = None) -> tuple[Array, tuple]:
        """0 or 1 for each kept row, and the labels (non-event, event)."""
        quantity = resolve(spec, self.source, "label")
        return binary(quantity.values(self.kept), event, name=quantity.name)

    def stratified(self, strata: Spec) -> Units:
        """The same units within strata, and then those of their strata that have no kept row.

        How many of a stratum's units fall in a subpopulation varies from sample to sample.
        """
        quantity = resolve(strata, self.source, "label", "strata")
        units, cluster = self.units, self.options.get("cluster")
        by_row = units.weights is not None and units.frequency is None
        if isinstance(cluster, Crossing):
            raise BootjackError(_CROSSED_STRATA)
        if self.kept is None or "choice_set" in self.options or not (cluster or by_row):
            return _stratify(units, quantity, self.kept)
        own = quantity.values(self.kept)
        design = [quantity, *filter(None, [cluster, self.options.get("frequency")])]
        sampled = ~gaps_in([c for each in design for c in each.columns], len(self.source.index))
        sampled[self.kept] = False
        others = np.flatnonzero(sampled)
        if "frequency" in self.options:
            others = others[self.options["frequency"].numbers(others) > 0]
        rows = np.append(self.kept, others)
        rows = rows[pd.Index(quantity.values(rows)).isin(pd.unique(own))]
        if len(rows) == len(self.kept):
            return _stratify(units, quantity, self.kept)
        if cluster is None:
            codes, labels = np.arange(len(rows)), self.source.index[rows].rename(None)
        else:
            codes, labels = _labels(cluster, rows)
        whole = Units(self.source.index[rows], codes, labels, rows_as_clusters=cluster is None)
        whole = _stratify(whole, quantity, rows)
        kept = {name: getattr(units, name) for name in ("index", "weights", "frequency")}
        return replace(whole, cluster=codes[: len(self.kept)], **kept)

    def native(self, positions: Codes, replace: Mapping[str, Any] | None = None) -> Any:
        """Kept rows in the user's own type, with a fresh index and some columns replaced."""
        original = positions if self.kept is None else self.kept[positions]
        return self.source.take(original, replace or {})

    def fingerprint(self) -> str:
        """A hash of the kept values in use and of the units, whichever library held them."""
        digest, units = hashlib.sha256(), self.units
        parts = [column.at(self.kept) for column in self.used]
        for values in (*parts, units.cluster, units.strata, units.weights, units.frequency):
            if values is not None and not is_numbers(values):
                values, levels = _canonical(values)
                digest.update(ascii(levels).encode())
            digest.update(b"|" if values is None else (values + 0.0).astype("<f8").tobytes())
        return digest.hexdigest()


def _canonical(values: Any) -> tuple[Any, list[str]]:
    series = pd.Series(values)
    codes, levels = as_labels("", (series.astype(str) if series.dtype == object else series).array)
    return codes, [str(level) for level in levels]


def resolve_options(source: Source, specs: Mapping[str, Spec]) -> dict[str, Quantity]:
    """Resolve those of cluster=, weights= and their like that were given."""

    def role(option: str) -> Role:
        if option == "choice_set":
            return "id"
        return "label" if option == "strata" else "number"

    given = {option: spec for option, spec in specs.items() if spec is not None}
    return {
        option: resolve_clusters(spec, source)
        if option == "cluster"
        else resolve(spec, source, role(option), option)
        for option, spec in given.items()
    }


def keep_rows(
    source: Source,
    quantities: Sequence[Quantity],
    options: Mapping[str, Quantity],
    missing: Missing,
    *,
    required: Sequence[Quantity] | None = None,
    among: Mask | None = None,
    weightless: bool = False,
) -> Rows:
    """Drop the incomplete rows, and form the units.

    Args:
        source: The data.
        quantities: What is read from them.
        options: From `resolve_options`. A kept row is complete in all of these.
        missing: Whether a gap is an error.
        required: The quantities that a kept row must have; by default all of them.
        among: The only rows that may be kept.
        weightless: Whether to keep the rows of weight 0.
    """
    if missing not in get_args(Missing):
        raise unknown("missing=", missing, get_args(Missing))
    if not len(source.index):
        raise BootjackError("The data have no rows. Pass data with at least one row of values.")
    columns = columns_of([*quantities, *options.values()])
    for column in filter(source.owns, columns):
        source.require_current_labels(column)
    notes = list(dict.fromkeys(note for column in columns for note in column.notes))
    needed = columns if required is None else columns_of([*required, *options.values()])
    kept = _complete_rows(source.index, needed, options.get("choice_set"), missing, notes)
    if among is not None and not among.all():
        kept = np.flatnonzero(among) if kept is None else kept[among[kept]]
    kept, sizes = _weighted_rows(kept, options, notes, weightless)
    units = Units(source.index if kept is None else source.index[kept], **sizes)
    if group := options.get("cluster") or options.get("choice_set"):
        units = clustered(units, group, kept)
        if isinstance(group, Crossing) and not units.crossed:
            notes.append(f"The clusters are those of {units.labels.name!r}, which hold the others.")
    if "strata" in options:
        units = _stratify(units, options["strata"], kept)
    return Rows(source, kept, columns, units, tuple(notes), options)


def columns_of(quantities: Sequence[Quantity]) -> tuple[Column, ...]:
    return tuple(dict.fromkeys(column for each in quantities for column in each.columns))


def gaps_by_column(columns: Sequence[Column]) -> str:
    """Such as "'age' (3), 'income' (12)"; empty if there are no gaps."""
    counts = {each.name: int(each.missing.sum()) for each in columns if each.missing is not None}
    shown = [part for name, n in list(counts.items())[:8] for part in (", ", f"{name!r} (", n, ")")]
    return Tally(*shown[1:], f" and {len(counts) - 8} more" if len(counts) > 8 else "")


def _labels(quantity: Quantity, kept: Codes | None) -> tuple[Codes, pd.Index]:
    return as_labels(quantity.name, quantity.values(kept))


def _complete_rows(
    index: pd.Index,
    columns: Sequence[Column],
    sets: Quantity | None,
    missing: Missing,
    notes: list[str],
) -> Codes | None:
    gaps = [column for column in columns if column.missing is not None]
    if not gaps:
        return None
    if missing == "raise":
        gaps[0].require_complete(None, index, "Fill it in, or pass ⟦missing='drop'⟧")
    dropped, where = gaps_in(gaps, len(index)), gaps_by_column(gaps)
    reason = "with missing values"
    if sets is not None:  # a row of no known set could belong to any, so that is an error
        codes, _ = _labels(sets, None)
        dropped = np.bincount(codes, dropped)[codes] > 0
        reason = "as whole choice sets with missing values"
    if dropped.all():
        raise BadRows(
            f"No rows are left: all {len(index):,} are dropped for missing values in {where}. "
            "Leave out or fill in the empty columns."
        )
    notes.append(
        Tally("Dropped ", dropped.sum(), " of ", len(index), f" rows {reason} in ", where, ".")
    )
    return np.flatnonzero(~dropped)


def _weighted_rows(
    kept: Codes | None, options: Mapping[str, Quantity], notes: list[str], weightless: bool
) -> tuple[Codes | None, dict[str, Any]]:
    """The rows that have weight, with their weights and frequencies."""
    sizes: dict[str, Array] = {}
    for option in ("weights", "frequency"):
        if (quantity := options.get(option)) is None:
            continue
        values, name, index = quantity.numbers(kept), quantity.name, quantity.rows(kept)
        require(values >= 0, values, index, f"⟦{option}=⟧ {name!r} is negative", "Correct them")
        if option == "frequency":
            require_counts(values, name, index, "For sampling weights, use ⟦weights=⟧")
            if values.sum() > 2**53:
                raise BootjackError(f"{name!r} adds up to over 2**53 rows. Use ⟦weights=⟧ instead.")
        if "choice_set" in options:
            by_group(values, *_labels(options["choice_set"], kept), name, "choice set")
        sizes[option] = values
        if not (positive := values > 0).all():
            if not positive.any():
                raise BootjackError(f"No rows are left: {name!r} is zero in all. Correct it.")
            if weightless and option == "weights":
                notes.append(Tally(f"{name!r} is zero in ", (~positive).sum(), " of the rows."))
                continue
            notes.append(
                Tally("Dropped ", (~positive).sum(), f" of the rows, where {name!r} is zero.")
            )
            kept = np.flatnonzero(positive) if kept is None else kept[positive]
            sizes = {key: each[positive] for key, each in sizes.items()}
    return kept, sizes


def by_group(
    values: Any, codes: Codes, levels: pd.Index, name: object, kind: str, example: str = ""
) -> Any:
    """The value of each group, which all of the group's rows must share."""
    shared = np.empty(len(levels), dtype=values.dtype)
    shared[codes] = values
    if (varies := shared[codes] != values).any():
        raise BootjackError(
            f"{name!r} must be the same throughout a {kind}, but varies within "
            f"{listing(levels[np.unique(codes[varies])], 3)} of {levels.name!r}. "
            f"Correct it, or give each {kind} a label of its own{example}."
        )
    return shared


def _crossed_key(name: str, strata: pd.Index, clusters: pd.Index) -> str:
    """How to tell apart clusters that are numbered afresh in each stratum."""
    if not all(each.dtype.kind in "iuf" for each in (strata, clusters)):
        return ", in a column that joins the two"
    step = 10 ** len(str(int(clusters.max())))
    one, other = (
        each if each.isidentifier() else f"`{each}`" for each in (name, str(clusters.name))
    )
    return f', as in cluster="{step} * {one} + {other}"'


def _stratify(units: Units, strata: Quantity, kept: Codes | None) -> Units:
    if units.crossed:
        raise BootjackError(_CROSSED_STRATA)
    codes, levels = _labels(strata, kept)
    if units.cluster is not None:
        key = _crossed_key(strata.name, levels, units.labels)
        codes = by_group(codes, units.cluster, units.labels, strata.name, "cluster", key)
    if (lone := np.bincount(codes, units.copies) < 2).any():
        unit = "row" if units.cluster is None or units.rows_as_clusters else "cluster"
        raise BootjackError(
            f"Stratum {listing(levels[lone])} of {strata.name!r} has only one {unit}, so its "
            "variation cannot be resampled. Merge it with a similar stratum."
        )
    return replace(units, strata=codes, stratum_labels=levels)
