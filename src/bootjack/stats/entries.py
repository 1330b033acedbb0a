"""Models that are scored on the same rows: the names of their terms, and their contrasts."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bootjack.errors import unknown
from bootjack.inference.boundary import Difference
from bootjack.inference.calibration import Calibration
from bootjack.inference.propagation import Parents
from bootjack.run.terms import Facets
from bootjack.stats import counts
from bootjack.stats.declaration import Entry
from bootjack.stats.layout import Cell, Layout
from bootjack.stats.terms import StatisticTerm


def with_models(terms: list[StatisticTerm], layout: Layout, base: object) -> list[StatisticTerm]:
    """The terms, and after them each model's contrast with the base model, in each group.

    `base` names that model, unless there are groups for it to name. By default it is the first.
    """
    families: dict[tuple[str, int | None], dict[str, int]] = {}
    for j, term in enumerate(terms):
        if term.statistic and (entry := term.statistic.entry) and not term.contrast:
            families.setdefault((entry.statistic, term.group), {})[entry.model] = j
    found, contrast = terms.copy(), layout.contrast
    for (stem, group), places in families.items():
        cell = layout.cells[group or 0]
        first = next(iter(places)) if base is None or layout.pairs else str(base)
        if first not in places:
            raise unknown("base model", first, places)
        for model, j in places.items():
            name, facets = _named(Entry(stem, model), None, cell, layout)
            alike = terms[places[first]].no_effect
            found[j] = own = replace(terms[j], name=name, facets=facets, unit=stem, no_effect=alike)
            if model == first:
                continue
            assert own.statistic is not None
            name, facets = _named(Entry(stem, model), first, cell, layout)
            # The delta method works on one statistic's sums at a time.
            both = replace(own.statistic, studentized_by="jackknife")
            own = replace(own, name=name, facets=facets, statistic=both, part=None, no_effect=None)
            own = replace(own, contrast=contrast, base=group or 0, parents=(j, places[first]))
            found.append(replace(own, **contrast.traits(stem)))
    return found


def _named(entry: Entry, base: str | None, cell: Cell, layout: Layout) -> tuple[str, Facets]:
    """Models stand where groups do, as in 'f1[b - a | web]', or else before: 'f1[b - a][blue]'."""
    contrasted, outer = base is not None, cell.level is not None
    models = replace(layout, cells=(Cell(() if outer else cell.segment, entry.model),), base=base)
    name = models.name(entry.statistic, 0, contrasted=contrasted)
    facets = models.facets(entry.statistic, 0, contrasted=contrasted)
    if not outer:
        return name, facets
    facets = replace(facets, statistic=name, group=cell.level, base=None, segment=cell.segment)
    return replace(layout, cells=(cell,)).name(name, 0), facets


def of_disagreements(
    parents: Parents, pair: Sequence[counts.Counted], known: Calibration
) -> Calibration | None:
    """Limits for a difference of two classifiers, from the rows that only one of them gets right.

    They are counted as in McNemar's test, and the replicates say how far one moves the metric.
    None if they do not say.
    """
    if len(pair) < 2:
        return None
    group, (own, base) = pair[0].group, (np.equal(*each.columns) for each in pair)
    shares = Difference(*(counts.proportion(group, each) for each in (own > base, own < base)))
    draws = parents.draws[np.isfinite(parents.draws).all(axis=1)]
    if len(draws) < 2:
        return None
    estimate, gaps = np.subtract(*parents.estimate), np.subtract(*draws.T)
    varies = gaps.min() < estimate < gaps.max()
    if shares.rarer >= counts.THIN_CELL:
        return known if varies else None
    rows, moved = (own * 1.0 - base, gaps) if np.ptp(gaps) else (own * 1.0, draws[:, 0])
    departures = group.totals(rows - group.total(rows) / group.total(1.0))
    error = math.sqrt(group.copies @ departures**2 / group.independence) / group.total(1.0)
    if not (error and np.ptp(moved)):
        return None
    scale = moved.std() / error
    origin = estimate - scale * (shares.first.share - shares.second.share)
    limits = counts.moved(shares, origin, scale)
    return (
        replace(known, floor=limits) if varies and shares.rarer else replace(known, boundary=limits)
    )


def apart_if_alike(parents: Parents) -> Parents:
    """Two models that never differ one way in the data still may: take them as independent."""
    gaps = np.subtract(*parents.draws.T) - np.subtract(*parents.estimate)
    if (gaps < 0).any() and (gaps > 0).any():
        return parents
    first, second = parents.draws.T
    return replace(parents, draws=np.column_stack([first, np.roll(second, 1)]))
