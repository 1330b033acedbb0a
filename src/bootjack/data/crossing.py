"""Two-way clusters, given as ["firm", "year"] or as "firm + year"."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from bootjack.arrays import Codes
from bootjack.data.columns import as_labels, find_column
from bootjack.data.expressions import column_expression
from bootjack.data.frames import Source
from bootjack.data.specs import Quantity, Spec, bind, resolve
from bootjack.data.units import Units
from bootjack.errors import BootjackError, listing, unknown

_NAME = r"`[^`]+`|[^\W\d]\w*"
_SUM = re.compile(rf"\s*(?:{_NAME})(?:\s*\+\s*(?:{_NAME}))+\s*")


@dataclass(frozen=True, eq=False)
class Crossing(Quantity):
    """Two columns of labels. Its value is the cell in which a row's two labels meet."""

    ways: tuple[Quantity, ...] = ()

    def values(self, kept: Codes | None) -> Any:
        (one, _), (other, labels) = (as_labels(way.name, way.values(kept)) for way in self.ways)
        return one.astype(np.int64) * len(labels) + other


def resolve_clusters(spec: Spec, source: Source) -> Quantity:
    """What cluster= refers to: one grouping, or two that are crossed."""
    names = _names(spec, source)
    if names is None:
        return resolve(spec, source, "id", "cluster")
    for name in names:
        if find_column(name, source.names) is None:
            raise unknown("column", name, source.names)
    names = list(dict.fromkeys(str(find_column(name, source.names)) for name in names))
    if len(names) > 2:
        raise BootjackError(f"⟦cluster=⟧ takes one column or two, not {listing(names)}.")
    ways = tuple(bind(column_expression(name, source.names, "id"), source) for name in names)
    if len(ways) == 1:
        return ways[0]
    text = " + ".join(name if name.isidentifier() else f"`{name}`" for name in names)
    expression = replace(ways[0].expression, name=text, code=text)
    return Crossing(expression, (*ways[0].columns, *ways[1].columns), source.index, ways=ways)


def _names(spec: Spec, source: Source) -> list[str] | None:
    """The columns that a list or a sum names. A list with an item for each row is values."""
    if isinstance(spec, str):
        summed = find_column(spec, source.names) is None and _SUM.fullmatch(spec)
        return [name.strip("`") for name in re.findall(_NAME, spec)] if summed else None
    if not isinstance(spec, list | tuple) or len(spec) in (0, len(source.index)):
        return None
    named = all(isinstance(each, str) for each in spec) and str(spec) not in source
    return list(spec) if named and (len(spec) < 3 or spec[0] in source) else None


def clusters_as_text(given: Mapping[str, Spec], found: Mapping[str, Quantity]) -> dict[str, str]:
    """A list of clusters' columns as the text that means the same, which a file can hold."""
    listed = isinstance(given.get("cluster"), list | tuple) and "cluster" in found
    return {"cluster": found["cluster"].name} if listed and not found["cluster"].given else {}


def clustered(units: Units, group: Quantity, kept: Codes | None) -> Units:
    """The same rows in clusters. If one way lies within the other, only the wider counts."""
    if not isinstance(group, Crossing):
        codes, labels = as_labels(group.name, group.values(kept))
        if len(labels) < 2:
            raise BootjackError(
                f"{group.name!r} has one value, so there is only one cluster to resample. "
                "At least two are needed; choose another column."
            )
        return replace(units, cluster=codes, cluster_labels=labels)
    ways = tuple(clustered(units, way, kept) for way in group.ways)
    cells, codes = np.unique(group.values(kept), return_inverse=True)
    if len(cells) == max(way.count for way in ways):
        return min(ways, key=lambda way: way.count)
    levels = [way.labels for way in ways]
    labels = pd.MultiIndex(levels, np.divmod(cells, ways[1].count), names=[e.name for e in levels])
    return replace(units, cluster=codes, cluster_labels=labels, crossed=ways)
