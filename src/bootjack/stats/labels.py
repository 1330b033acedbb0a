"""The truth and the predictions of a classifier, coded together as numbers."""

from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from bootjack.arrays import Array
from bootjack.data.columns import as_labels, as_numbers
from bootjack.data.responses import binary, find_level
from bootjack.errors import BootjackError, listing, unknown
from bootjack.stats.declaration import Coded, Coding, Statistic

_ROUNDED = 0.02  # how far from 1 the sum of probabilities printed to two places may fall


def _classes(names: Sequence[str], values: Sequence[Any]) -> tuple[list[Array], list[Any]]:
    """Each column's codes, and the classes that they stand for, with the truth's first."""
    found = [as_labels(*each) for each in zip(names, values, strict=True)]
    levels = [each.tolist() for _, each in found]
    for name, own in zip(names, levels, strict=True):
        if any(isinstance(level, float) and level % 1 for level in own):
            raise BootjackError(
                f"{name!r} must hold classes, but holds fractions. For scores, give a threshold, "
                f"as in '{name} > 0.5', or use auc, average_precision, log_loss or brier."
            )
    if len({isinstance(own[0], Real) for own in levels}) > 1:
        raise BootjackError(
            f"{names[0]!r} holds {listing(levels[0])}, but {names[1]!r} holds "
            f"{listing(levels[1])}. Give both the same labels."
        )
    classes = list(dict.fromkeys(level for own in levels for level in own))
    place = {level: float(k) for k, level in enumerate(classes)}
    pairs = zip(found, levels, strict=True)
    return [np.array([place[level] for level in own])[codes] for (codes, _), own in pairs], classes


def _as_classes(statistic: Statistic, names: Sequence[str], values: Sequence[Any]) -> list[Coded]:
    codes, classes = _classes(names, values)
    return [Coded(each, None, tuple(classes)) for each in codes]


def _event(statistic: Statistic, classes: Sequence[Any]) -> Any:
    """As in scikit-learn, the event is 1 even beside a label that sorts after it."""
    return 1 if statistic.event is None and len(classes) == 2 and 1 in classes else statistic.event


def _as_events(statistic: Statistic, names: Sequence[str], values: Sequence[Any]) -> list[Coded]:
    """One class against the others."""
    codes, classes = _classes(names, values)
    event = _event(statistic, classes)
    if len(classes) <= 2:
        labels = values[0] if codes[0].max() == len(classes) - 1 else np.array(classes)
        outcomes = binary(labels, event, name=names[0])[1]
    elif event is None:
        raise BootjackError(
            f"{names[0]!r} and {names[1]!r} have {len(classes):,} classes: {listing(classes)}. "
            f"For the {statistic.name} of all, give ⟦average='macro'⟧ or ⟦average='weighted'⟧; "
            "for that of one, name it with ⟦event=⟧."
        )
    elif (place := find_level(event, classes)) is None:
        raise unknown("event", event, classes)
    else:
        outcomes = (None, classes[place])
    code = classes.index(outcomes[1]) if outcomes[1] in classes else -1
    return [Coded(codes[0] == code, outcomes), Coded(codes[1] == code, None, outcomes)]


def _truth(statistic: Statistic, names: Sequence[str], truth: Any, *, prefers_one: bool) -> Coded:
    """Events beside one column of scores; beside several, the place of each row's own column."""
    codes, found = as_labels(names[0], truth)
    seen, classes = found.tolist(), statistic.classes
    if len(names) == 2 and len(seen) > 2:
        raise BootjackError(
            f"{names[0]!r} has {len(seen):,} classes, so the {statistic.name} needs a column for "
            "each: ⟦give a matrix, or a dict from class to column|give them as in "
            "'cat=p_cat,dog=p_dog,fox=p_fox'⟧."
        )
    if len(names) == 2:
        event = _event(statistic, seen) if prefers_one else statistic.event
        return Coded(*binary(truth, event, name=names[0]))
    if statistic.event is not None:
        raise BootjackError("⟦event=⟧ is for one column of scores, not one for each class.")
    if not classes and len(seen) != len(names) - 1:
        raise BootjackError(
            f"{names[0]!r} has {len(seen):,} classes, and the predictions {len(names) - 1:,} "
            "columns. Give a dict from class to column."
        )
    if not classes and all(find_level(name, seen) is not None for name in names[1:]):
        classes = tuple(names[1:])
    classes = classes or tuple(pd.Index(seen).sort_values())
    places = {find_level(each, seen): float(k) for k, each in enumerate(classes)}
    if lacking := [each for k, each in enumerate(seen) if k not in places]:
        raise BootjackError(f"The predictions have no column for {listing(lacking)}.")
    return Coded(np.array([places[k] for k in range(len(seen))])[codes], None, classes)


def _as_scores(statistic: Statistic, names: Sequence[str], values: Sequence[Any]) -> list[Coded]:
    if len(names) == 3:
        raise BootjackError(
            f"For two classes, the {statistic.name} takes the event's scores alone. To compare "
            "two models, name their columns in a list."
        )
    return [_truth(statistic, names, values[0], prefers_one=True), *map(Coded, values[1:])]


def _as_chances(statistic: Statistic, names: Sequence[str], values: Sequence[Any]) -> list[Coded]:
    truth = _truth(statistic, names, values[0], prefers_one=False)
    chances = [as_numbers(*each) for each in zip(names[1:], values[1:], strict=True)]
    for name, own in zip(names[1:], chances, strict=True):
        if own.min() < 0 or own.max() > 1:
            raise BootjackError(
                f"The {statistic.name} needs probabilities, but {name!r} runs from "
                f"{own.min():.4g} to {own.max():.4g}. The truth goes first, then the prediction."
            )
    if len(chances) > 1 and np.abs(np.sum(chances, axis=0) - 1).max() > _ROUNDED:
        raise BootjackError(f"The probabilities in {listing(names[1:])} must add to 1 in each row.")
    return [truth, *map(Coded, chances)]


def _as_clipped(statistic: Statistic, names: Sequence[str], values: Sequence[Any]) -> list[Coded]:
    """scikit-learn keeps probabilities from 0 and 1 by the precision of their own type."""
    coded = _as_chances(statistic, names, values)
    for k, given in enumerate(values[1:], 1):
        if given.dtype in (np.float16, np.float32):
            eps = float(np.finfo(given.dtype).eps)
            coded[k] = Coded(coded[k].values.clip(eps, 1 - eps), None, eps)
    return coded


CLASSES = Coding(2, _as_classes)
EVENTS = Coding(2, _as_events)
SCORES = Coding(1, _as_scores, by_class=True)
CHANCES = Coding(1, _as_chances, by_class=True)
CLIPPED = Coding(1, _as_clipped, by_class=True)
