"""A file that grows as replicates arrive, from which a killed run resumes.

It is a signature, a line of JSON that identifies the run, and then records. A record is the number
of its first replicate, its count of replicates, and their values before any rescaling. The values
are encrypted, and the whole record is authenticated, by AES-SIV (RFC 5297) under a key that the
data give. Whatever follows the last sound record is dropped and drawn again.
"""

import json
import os
import secrets
import struct
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, BinaryIO

import numpy as np
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESSIV

from bootjack.arrays import Array
from bootjack.display.formats import strict_json
from bootjack.errors import BootjackError, warn
from bootjack.run import drawing
from bootjack.run.estimator import Estimator
from bootjack.run.provenance import Call
from bootjack.saving import schema
from bootjack.saving.checks import reproduces, require_not_per_unit
from bootjack.saving.files import FilePath, as_path, explained, replacing, require_output
from bootjack.saving.keys import key_for, new_lock, new_secret, secret_of
from bootjack.saving.recipes import encoded
from bootjack.saving.records import as_fields, read_record

SIGNATURE = b"\x89bootjack checkpoint\n"
VERSION = 2
_CRC, _SPAN = struct.Struct("<I"), struct.Struct("<QQ")
_TAG = 16  # the bytes that AES-SIV adds
_MOST_VALUES = 2**23  # in a record, since the cipher takes under 2 GB at a time
_OLD_RULES = ("missing", "paired", "strata")  # version 1 lacks these, or spells them otherwise
_REMEDY = "Delete it to start afresh, or name another file."


@dataclass(frozen=True)
class _Header:
    version: int
    seed: int
    terms: tuple[str, ...]
    calls: tuple[Call, ...]
    lock: schema.Lock  # in version 1, its check is the hash of the data itself


def stored_seed(path: FilePath) -> int | None:
    """The seed of the run that a checkpoint holds, if it holds one."""
    header, _ = _read_header(path)
    return None if header is None else header.seed


def _read_header(path: FilePath) -> tuple[_Header | None, int]:
    """The header and its size. There is none if the file is absent, or ends within it."""
    target = require_output(path)
    if not target.exists():
        return None, 0
    foreign = BootjackError(
        f"{str(path)!r} is not a checkpoint, so it is left as it is. Name another file."
    )
    if not target.is_file():
        raise foreign
    with explained("read", path), target.open("rb") as file:
        if not SIGNATURE.startswith(file.read(len(SIGNATURE))):
            raise foreign
        line = file.readline()
    if not line.endswith(b"\n"):
        return None, 0
    try:
        fields = json.loads(line)
        if fields["version"] == 1:
            recipe = fields.pop("recipe")
            lock = {"secret": "version 1", "salt": "", "check": recipe["fingerprint"]}
            fields |= {"calls": recipe["calls"], "lock": lock}
        header = read_record(_Header, fields) if fields["version"] in (1, VERSION) else None
        if header is not None:
            bytes.fromhex(header.lock.salt)
    except (ValueError, TypeError, KeyError, RecursionError) as error:
        raise BootjackError(f"The checkpoint {str(path)!r} is damaged. {_REMEDY}") from error
    if header is None:
        raise BootjackError(f"Another version of bootjack wrote {str(path)!r}. {_REMEDY}")
    return header, len(SIGNATURE) + len(line)


class Checkpoint:
    """A run's replicates, read from its file as far as that goes, and from there on added to it."""

    def __init__(self, path: FilePath, source: Estimator, made_by: Sequence[Call]) -> None:
        require_not_per_unit(source.run.sampler.kind, "checkpoint")
        self.path, self.source = as_path(path), source
        stored, self.end = _read_header(path)  # `end` is where the sound records read so far stop
        terms, calls = tuple(term.name for term in source.terms), encoded(made_by)
        self.raw = np.empty((0, len(terms)))
        self.cipher: AESSIV | None = None  # none while a file of version 1 is read
        if stored is None:
            self._begin(terms, calls)
            return
        if stored.version == 1:  # its hash, and drawing again, check these
            for old, own in zip(stored.calls, calls, strict=False):
                old.arguments.update({k: v for k, v in own.arguments.items() if k in _OLD_RULES})
        self._unlock(stored, replace(stored, seed=source.run.seed, terms=terms, calls=calls))
        if edited := stored.calls != calls:
            warn(
                "A function of yours was edited since the checkpoint was begun, so every stored "
                "replicate is drawn again to check it. To skip that, undo the edit."
            )
        if edited or stored.version != VERSION:
            self._take(drawing.MOST_RESAMPLES, every=edited)
            self._begin(terms, calls)

    def _unlock(self, stored: _Header, own: _Header) -> None:
        """Make the cipher, or refuse a checkpoint of another run."""
        if changed := _differences(stored.calls, own.calls):
            raise self._refusal(f"it was made with another {', '.join(changed)}")
        if stored.version == 1:
            same = secret_of(self.source, "version 1").hex() == stored.lock.check
        else:
            key = key_for(stored.lock, self.source)
            same, self.cipher = key is not None, None if key is None else AESSIV(key)
        if not same:
            raise self._refusal("it was made from other data")
        if stored.seed != own.seed:
            raise self._refusal(f"its seed is {stored.seed}, not {own.seed}")
        if stored.terms != own.terms:
            raise self._refusal("it has other terms")

    def first(self, count: int) -> Array:
        """The first replicates, as a result stores them."""
        self._take(count)
        if len(self.raw) < count:
            self.raw = _joined([self.raw, self._draw(len(self.raw), count)])
        source = self.source
        spread = source.run.sampler.spread * source.narrowing
        return drawing.rescaled(self.raw[:count], source.estimate, spread)

    def _begin(self, terms: tuple[str, ...], calls: tuple[Call, ...]) -> None:
        """Write the file afresh under a new key, with the replicates that are in hand."""
        lock, key = new_lock(*new_secret(self.source), secrets.token_bytes(32))
        header = _Header(VERSION, self.source.run.seed, terms, calls, lock)
        self.cipher = AESSIV(key)
        with replacing(self.path) as file:
            self.end = file.write(SIGNATURE + strict_json(as_fields(header)).encode() + b"\n")
            self._write(file, 0, self.raw)

    def _write(self, file: BinaryIO, first: int, values: Array) -> None:
        assert self.cipher is not None
        step = max(_MOST_VALUES // values.shape[1], 1)
        for start in range(0, len(values), step):
            piece = values[start : start + step].astype("<f8", copy=False)
            span = _SPAN.pack(first + start, len(piece))
            self.end += file.write(span + self.cipher.encrypt(piece.tobytes(), [span]))

    def _take(self, count: int, *, every: bool = False) -> None:
        """Read on to that many replicates, and check that this run draws the same ones."""
        pieces, done = [], len(self.raw)
        with explained("read", self.path), self.path.open("rb") as file:
            while done < count and (piece := self._read(file, done)) is not None:
                pieces.append(piece)
                done += len(piece)
        if not pieces:
            return
        self.raw = _joined([self.raw, *pieces])
        if not reproduces(self.source, self.raw, spread=1.0, every=every):
            raise self._refusal(
                "this run's replicates are not the same. A function of yours has changed or draws "
                "random numbers of its own, or the version of bootjack or NumPy has changed"
            )

    def _read(self, file: BinaryIO, start: int) -> Array | None:
        """The next record's values, if it is whole, undamaged and in its place."""
        file.seek(self.end)
        crc, span = file.read(0 if self.cipher else _CRC.size), file.read(_SPAN.size)
        if len(span) < _SPAN.size:
            return None
        (first, count), width = _SPAN.unpack(span), self.raw.shape[1]
        left = os.fstat(file.fileno()).st_size - file.tell()
        if first != start or not 0 < 8 * width * count <= left:
            return None
        if self.cipher is None:
            values = file.read(8 * width * count)
            if crc != _CRC.pack(zlib.crc32(values, zlib.crc32(span))):
                return None
        elif count * width > max(_MOST_VALUES, width):
            return None
        else:
            try:
                values = self.cipher.decrypt(file.read(_TAG + 8 * width * count), [span])
            except InvalidTag:
                return None
        self.end = file.tell()
        return np.frombuffer(values, "<f8").reshape(count, width)

    def _draw(self, start: int, stop: int) -> Array:
        done = start

        def append(piece: Array) -> None:
            nonlocal done
            with explained("write", self.path):
                self._write(file, done, piece)
                file.flush()  # the system then keeps it, whatever becomes of this process
            done += len(piece)

        with explained("write", self.path):
            file = self.path.open("r+b")
        with file:
            file.truncate(file.seek(self.end))
            return self.source.replicates(start, stop, append)

    def _refusal(self, reason: str) -> BootjackError:
        return BootjackError(
            f"The checkpoint {str(self.path)!r} belongs to another run: {reason}. {_REMEDY}"
        )


def _but_for_code(value: Any) -> Any:
    """An encoded value without the hashes of the user's functions."""
    return json.loads(json.dumps(value), object_hook=lambda d: d.get("omitted", d))


def _differences(one: Sequence[Call], other: Sequence[Call]) -> list[str]:
    """The names of the arguments in which two runs differ."""
    if [call.name for call in one] != [call.name for call in other]:
        return ["model or statistic"]
    return [
        name
        for first, second in zip(one, other, strict=True)
        for name in first.arguments | second.arguments
        if _but_for_code(first.arguments.get(name)) != _but_for_code(second.arguments.get(name))
    ]


def _joined(pieces: Sequence[Array]) -> Array:
    filled = [piece for piece in pieces if len(piece)]
    if len(filled) == 1:
        return np.asfortranarray(filled[0])
    shape = sum(map(len, filled)), filled[0].shape[1]
    return np.concatenate(filled, out=np.empty(shape, order="F"))
