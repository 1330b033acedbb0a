"""Keys that only the data give. No file holds a key, or a hash from which one follows."""

import hashlib
import hmac
from collections.abc import Iterator

import numpy as np

from bootjack.run.estimator import Estimator
from bootjack.run.run import Run
from bootjack.saving.schema import Lock
from bootjack.schemes.shortcuts import Ranked, Tied
from bootjack.stats.estimator import Statistics

# scrypt's setting for interactive use (Percival, 2009): 16 MB and some 50 ms for each guess.
_COST = {"n": 2**14, "r": 8, "p": 1}
_KEY_BYTES, _CHECK_BYTES = 64, 16


def secret_of(source: Estimator, kind: str = "data") -> bytes:
    """A hash of the data in use: the secret of a new file, or that of a "version 1" file.

    Version 1 published its hash, so the other does not follow from it.
    """
    digest = hashlib.sha256(b"bootjack secret" if kind == "data" else b"")
    unordered = isinstance(source.run.sampler.draw, Ranked | Tied)
    if kind == "data" and unordered and isinstance(source, Statistics):
        digest.update(_sorted_rows(source))
    else:
        for part in _rows_in_order(source.run):
            digest.update(part)
    return digest.digest()


def _rows_in_order(run: Run) -> Iterator[bytes]:
    yield run.rows.fingerprint().encode()
    if run.units.strata is not None:
        yield run.units.strata.astype("<i8").tobytes()
    for column in getattr(run.scheme, "columns", ()):  # a survey's replicate weights
        yield np.asarray(run.rows.numbers(column) + 0.0, "<f8").tobytes()


def _sorted_rows(source: Statistics) -> bytes:
    """For replicates that are drawn from counts or ranks, and so ignore which row has which value.

    The key must ignore that too, or trying each row in turn would find who had a rare event.
    """
    table = source.plan.evaluator.sample.table
    units = table.units
    columns = (*table.columns, table.group, units.strata, units.weights, units.frequency)
    values = np.array([each for each in columns if each is not None], "<f8") + 0.0
    return values[:, np.lexsort(values)].tobytes()


def new_lock(secret: bytes, kind: str, salt: bytes) -> tuple[Lock, bytes]:
    """What a file may hold, and the key that it may not."""
    derived = hashlib.scrypt(secret, salt=salt, dklen=_KEY_BYTES + _CHECK_BYTES, **_COST)
    lock = Lock(kind, salt.hex(), derived[_KEY_BYTES:].hex())  # type: ignore[arg-type]
    return lock, derived[:_KEY_BYTES]


def key_for(lock: Lock, source: Estimator) -> bytes | None:
    """None if these are other data."""
    own, key = new_lock(secret_of(source, lock.secret), lock.secret, bytes.fromhex(lock.salt))
    return key if hmac.compare_digest(own.check.encode(), lock.check.encode()) else None
