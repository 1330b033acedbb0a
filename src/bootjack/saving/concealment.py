"""Replicates as a file holds them, so that none can be matched with its weights.

The seed gives replicate i's weights, and enough pairs of weights and values give the data.
"""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import ndtri

from bootjack.arrays import Array, Codes
from bootjack.errors import BootjackError
from bootjack.run.provenance import Call
from bootjack.run.replicates import Replicates
from bootjack.saving.keys import new_lock
from bootjack.saving.schema import Lock, Secret

STAND_INS = (
    "These replicates would give the units' values away, so the file holds stand-ins with the same "
    "default intervals. Other methods, and what reads several terms at once, are approximate. The "
    "data restore the true replicates."
)
_FEW_UNITS = 12  # the exact replicates of a mean of 6 give each value; this leaves a margin
_UNITS_PER_TERM = 2  # at 1 the replicates span the weights, and so can be matched with them
_ROUNDS = 8  # of re-pairing, after which the correlations improve little


def locked(draws: Array, secret: bytes, kind: Secret) -> tuple[Lock, bytes]:
    """A lock and its key. The salt is a hash of what the file shows anyway, so that one run always
    gives one file, and runs of different lengths or seeds have unrelated orders."""
    salt = hashlib.sha256()
    for column in draws.T:
        salt.update((np.sort(column[np.isfinite(column)]) + 0.0).astype("<f8").tobytes())
    return new_lock(secret, kind, salt.digest())


def shuffled(draws: Array, key: bytes) -> Array:
    return draws.T[:, _permutation(key, len(draws))].T


def unshuffled(draws: Array, key: bytes) -> Array:
    ordered = np.empty(draws.shape, order="F")
    ordered[_permutation(key, len(draws))] = draws
    return ordered


def _permutation(key: bytes, count: int) -> Codes:
    tags = np.frombuffer(hashlib.shake_256(key).digest(8 * count), "<u8")
    return np.argsort(tags, kind="stable")


def in_order(draws: Array) -> Array:
    """Sorted by the first term, then the second and so on: for replicates that have no data."""
    return draws[np.lexsort(draws.T[::-1])]


def stand_ins(draws: Array) -> Array:
    """As many rows, which depend only on the mean and covariance of these.

    A term that is not always finite has no spread, so it keeps only its mean and its counts.
    """
    count, made = len(draws), np.sort(draws, axis=0)
    whole = np.isfinite(draws).all(axis=0)
    for column in (made[:, j] for j in np.flatnonzero(~whole)):
        if (finite := np.isfinite(column)).any():
            column[finite] = column[finite].mean()
    mean = draws[:, whole].mean(axis=0)
    centred = draws[:, whole] - mean
    scale = np.linalg.norm(centred, axis=0)
    unit = centred / np.where(scale > 0, scale, 1)
    # The root comes from the correlations alone. One from the rows could keep a trace of them.
    values, vectors = np.linalg.eigh(unit.T @ unit)
    rank = min(count - 1, len(values))
    root = (vectors * np.sqrt(values.clip(0))).T[::-1][:rank]
    scores = ndtri((np.arange(count) + 0.5) / count)
    rng = np.random.default_rng(0)
    axes = np.column_stack([np.ones(count), *(rng.permutation(scores) for _ in range(rank))])
    made[:, whole] = mean + np.linalg.qr(axes)[0][:, 1:] @ root * scale
    return made


def repaired(columns: Array, draws: Array) -> Array:
    """Each column's values, paired with the others' anew by the draws' correlations alone.

    This is Iman and Conover's (1982) method, repeated. A term that is not always finite is paired
    by its normal scores.
    """
    target, margins = _standardised(draws), np.sort(_standardised(columns), axis=0)
    root, guide = _power(target, 0.5), stand_ins(target)
    for _ in range(_ROUNDS):
        guide = _arranged(margins, guide)
        guide = guide @ _power(guide, -0.5) @ root
    return _arranged(np.sort(columns, axis=0), guide)


def _standardised(draws: Array) -> Array:
    scores = ndtri((np.arange(len(draws)) + 0.5) / len(draws))[:, None]
    ranked = _arranged(np.broadcast_to(scores, draws.shape), draws)
    values = np.where(np.isfinite(draws).all(axis=0), draws, ranked)
    values -= values.mean(axis=0)
    return values / np.where(values.any(axis=0), np.linalg.norm(values, axis=0), 1)


def _arranged(ordered: Array, like: Array) -> Array:
    return np.take_along_axis(ordered, like.argsort(axis=0).argsort(axis=0), axis=0)


def _power(columns: Array, power: float) -> Array:
    """A power of the matrix of their cross-products, within its range."""
    values, vectors = np.linalg.eigh(columns.T @ columns)
    kept = values > 1e-10 * values[-1]
    return vectors[:, kept] * values[kept] ** power @ vectors[:, kept].T


def substitutes(boot: Replicates, making: Sequence[Call]) -> Array | None:
    """Stand-ins, if even shuffled the replicates would spell out the data."""
    units = max(each.n_units or 0 for each in boot.calibrations())
    if _deletes(making[-1].arguments.get("scheme"), units):
        return stand_ins(boot.draws)
    draws, source = boot.draws, boot.estimator
    if source is not None and source.run.scheme.own_units:
        units = source.run.units.count
    if 0 < units <= _FEW_UNITS:  # normal ones, for each term whose interval they keep
        normal = stand_ins(draws)
        trial = replace(boot, draws=normal, estimator=None, known=boot.calibrations("auto"))
        old, new = (
            [(row.std_error, row.conf_low, row.conf_high) for row in each.rows()]
            for each in (boot, trial)
        )
        same = np.isclose(old, new, rtol=1e-9, atol=0).all(axis=1) & np.isfinite(draws).all(axis=0)
        if same.any():
            return normal if same.all() else repaired(np.where(same, normal, draws), draws)
    wide = len(boot.terms) > 1 and 0 < units <= _UNITS_PER_TERM * len(boot.terms)
    return repaired(draws, draws) if wide else None


def _deletes(scheme: Any, n_units: int) -> bool:
    """Whether a survey's replicates may be deletions. Refuses subsamples that single out a unit."""
    match scheme:
        case {"object": "schemes.Subsample", "arguments": {"m": m} as given}:
            if m == 1 or (m == n_units - 1 and not given.get("replace")):
                raise BootjackError(
                    f"Cannot save subsamples of {m:,}: each keeps or leaves out one unit, and so "
                    "they give the data away. Use another m."
                )
        case {"object": "schemes.Survey", "arguments": given}:
            return given.get("design") in ("jackknife", None)
    return False
