"""Replicates as a file holds them, so that none can be matched with its weights.

The seed gives replicate i's weights, and enough pairs of weights and values give the data.
"""

import hashlib
from collections.abc import Sequence

import numpy as np
from scipy.special import ndtri

from bootjack.arrays import Array, Codes
from bootjack.errors import BootjackError
from bootjack.run.provenance import Call
from bootjack.saving.keys import new_lock
from bootjack.saving.schema import Lock

STAND_INS = (
    "A replicate that deletes one unit would give that unit's values away, so the file holds "
    "stand-ins with the same mean and covariance. Quantities derived from them are right to first "
    "order. The data restore the true replicates."
)


def locked(draws: Array, secret: bytes, kind: str) -> tuple[Lock, bytes]:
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


def needs_stand_ins(calls: Sequence[Call], n_units: int | None) -> bool:
    """Whether a survey's replicates may be deletions. Refuses subsamples that single out a unit."""
    scheme = next(call for call in calls if call.name == "bootstrap").arguments.get("scheme")
    if not isinstance(scheme, dict):
        return False
    name, given = scheme.get("object"), scheme.get("arguments", {})
    lone = [1] if given.get("replace") or n_units is None else [1, n_units - 1]
    if name == "schemes.Subsample" and given.get("m") in lone:
        raise BootjackError(
            f"Cannot save subsamples of {given['m']:,}: each keeps or leaves out one unit, and so "
            "they give the data away. Use another m."
        )
    return name == "schemes.Survey" and given.get("design") in ("jackknife", None)
