"""Keys that only the data give. No file holds a key, or a hash from which one follows."""

import hashlib
import hmac
from collections.abc import Iterator

import numpy as np

from bootjack.data.checksums import checksum
from bootjack.run.estimator import Estimator
from bootjack.run.run import Run
from bootjack.saving.schema import Lock, Secret

# scrypt's setting for interactive use (Percival, 2009): 16 MB and some 50 ms for each guess.
_COST = {"n": 2**14, "r": 8, "p": 1}
_KEY_BYTES, _CHECK_BYTES = 64, 16


def new_secret(source: Estimator) -> tuple[bytes, Secret]:
    """The secret of a new file. A run that does not hold its rows has their checksum."""
    streamed = source.run.rows.source.checksum_of_whole(_names(source))
    kind: Secret = "checksum" if streamed else "data"
    return secret_of(source, kind), kind


def _names(source: Estimator) -> set[str]:
    rows = source.run.rows
    return {column.name for column in rows.used if column.name in rows.source}


def secret_of(source: Estimator, kind: Secret = "data") -> bytes:
    """A hash of the data in use, of the kind that a file names.

    Version 1 published its hash, so the other does not follow from it. Where the replicates ignore
    which row has which value so does the key, or trying each row would find who had a rare event.
    """
    if kind == "checksum":
        data, names = source.run.rows.source, _names(source)
        sums = data.checksum_of_whole(names) or checksum(data, names)
        return b"".join((each % 2**64).to_bytes(8) for each in sums)
    source = source.in_memory("This file was made with every row in memory")
    digest = hashlib.sha256(b"bootjack secret" if kind == "data" else b"")
    if kind == "data" and (rows := source.unordered_rows()) is not None:
        digest.update((rows[:, np.lexsort(rows)] + 0.0).astype("<f8").tobytes())
    else:
        for part in _rows_in_order(source.run):
            digest.update(part)
    return digest.digest()


def _rows_in_order(run: Run) -> Iterator[bytes]:
    yield run.rows.fingerprint().encode()
    if run.units.strata is not None:
        yield run.units.strata.astype("<i8").tobytes()
    for column in run.scheme.columns_read:  # a survey's replicate weights
        yield np.asarray(run.rows.numbers(column) + 0.0, "<f8").tobytes()


def new_lock(secret: bytes, kind: Secret, salt: bytes) -> tuple[Lock, bytes]:
    """What a file may hold, and the key that it may not."""
    derived = hashlib.scrypt(secret, salt=salt, dklen=_KEY_BYTES + _CHECK_BYTES, **_COST)
    lock = Lock(kind, salt.hex(), derived[_KEY_BYTES:].hex())
    return lock, derived[:_KEY_BYTES]


def key_for(lock: Lock, source: Estimator) -> bytes | None:
    """None if these are other data."""
    own, key = new_lock(secret_of(source, lock.secret), lock.secret, bytes.fromhex(lock.salt))
    return key if hmac.compare_digest(own.check.encode(), lock.check.encode()) else None
