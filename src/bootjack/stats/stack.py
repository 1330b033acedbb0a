"""The samples of a tuple, stacked so that they can be resampled as the groups of one."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from bootjack.arrays import Array, Codes
from bootjack.data.rows import Rows, Spec
from bootjack.data.units import Units
from bootjack.errors import BootjackError
from bootjack.notes import within


@dataclass(frozen=True, eq=False)
class Stack(Rows):
    """The rows of every sample in turn. A row's label is (sample, its label there)."""

    parts: tuple[Rows, ...]
    starts: list[int]  # each sample's first row, and the end
    sample: Codes  # by row
    levels: pd.Index
    paired: bool  # whether the samples' rows match one to one, and are drawn together

    @classmethod
    def of(cls, parts: Sequence[Rows], *, paired: bool) -> "Stack":
        names = [part.source.names[0] for part in parts if len(part.source.names) == 1]
        levels = pd.Index(names if len(set(names)) == len(parts) else range(len(parts)))
        sizes = [part.units.n_rows for part in parts]
        notes = tuple(
            within(f"Sample {level}: {{}}", note)
            for level, part in zip(levels, parts, strict=True)
            for note in part.notes
        )
        units = _stacked([part.units for part in parts], levels)
        if paired:
            units = _in_pairs(units, [part.units for part in parts])
        sample, starts = np.arange(len(parts)).repeat(sizes), np.cumsum([0, *sizes]).tolist()
        own = (tuple(parts), starts, sample, levels, paired)
        return cls(parts[0].source, None, (), units, notes, {}, *own)

    @property
    def n_dropped(self) -> int:
        return sum(part.n_dropped for part in self.parts)

    def numbers(self, spec: Spec = None) -> Array:
        return np.concatenate([part.numbers(spec) for part in self.parts])

    def native(self, positions: Codes, replace: Mapping[str, Any] | None = None) -> Any:
        drawn_from = self.sample[positions]
        masks = [drawn_from == k for k in range(len(self.parts))]
        return tuple(
            self.part(k, positions[own], {name: new[own] for name, new in (replace or {}).items()})
            for k, own in enumerate(masks)
        )

    def part(self, k: int, positions: Codes, replace: Mapping[str, Any]) -> Any:
        """Rows of one sample, in its own type."""
        part = self.parts[k]
        if replace and len(part.source.names) == 1:
            replace = dict.fromkeys(part.source.names, *replace.values())
        return part.native(positions - self.starts[k] if k else positions, replace)

    def fingerprint(self) -> str:
        return hashlib.sha256("".join(p.fingerprint() for p in self.parts).encode()).hexdigest()


def _in_pairs(stacked: Units, parts: list[Units]) -> Units:
    """Matching rows form a cluster, unless they are in one already."""
    first = parts[0]
    if first.copies is not None:
        raise BootjackError(
            "⟦frequency=⟧ cannot repeat the pairs of a tuple. Put the samples in a frame, and "
            "name the columns, as in bj.stats.mean('after - before')."
        )
    for name in ("n_rows", "cluster", "strata"):
        own = [getattr(part, name) for part in parts]
        if not all(np.array_equal(own[0], each) for each in own):
            raise BootjackError("Paired samples must have the same rows, clusters and strata.")
    codes = np.arange(first.n_rows) if first.cluster is None else first.cluster
    return replace(
        stacked,
        cluster=np.tile(codes, len(parts)),
        cluster_labels=first.labels,
        strata=first.strata,
        stratum_labels=first.stratum_labels,
        noun="pairs",
        rows_as_clusters=first.cluster is None,
    )


def _stacked(parts: list[Units], levels: pd.Index) -> Units:
    def labels(own: list[pd.Index]) -> pd.Index:
        samples = np.arange(len(own)).repeat([len(index) for index in own])
        codes, distinct = (
            own[0].to_flat_index().append([i.to_flat_index() for i in own[1:]]).factorize()
        )
        names = ["sample", own[0].name]
        return pd.MultiIndex(
            [levels, distinct], [samples, codes], names=names, verify_integrity=False
        )

    def codes(own: list[Any]) -> Codes:
        starts = np.cumsum([0, *(each.max() + 1 for each in own)])
        return np.concatenate([each + start for each, start in zip(own, starts, strict=False)])

    if any(part.crossed for part in parts):
        raise BootjackError("Two-way clusters need one table. Put the samples in one frame.")
    fields: dict[str, Any] = {}
    for option in ("cluster", "strata", "weights", "frequency"):
        own = [getattr(part, option) for part in parts]
        if all(each is not None for each in own):
            fields[option] = codes(own) if option in ("cluster", "strata") else np.concatenate(own)
        elif any(each is not None for each in own):
            raise BootjackError(f"⟦{option}=⟧ must be given for every sample or for none.")
    if "strata" in fields:
        fields["stratum_labels"] = pd.RangeIndex(fields["strata"].max() + 1)
    if "cluster" in fields:
        fields["cluster_labels"] = labels([part.labels for part in parts])
    return Units(labels([part.index for part in parts]), **fields)
