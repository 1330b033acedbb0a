"""A file that grows as replicates arrive, from which a killed run resumes.

It is a signature, a line of JSON that identifies the run, and then records. A record is a CRC-32
of the rest of it, the number of its first replicate, its count of replicates, and their values
before any rescaling. Whatever follows the last sound record is dropped and drawn again.
"""

import copy
import json
import os
import struct
import zlib
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import BinaryIO

import numpy as np

from bootjack.api import drawing
from bootjack.api.about import Recipe
from bootjack.api.saving.checks import reproduces, require_not_per_unit
from bootjack.api.saving.files import FilePath, as_path, explained, replacing, require_output
from bootjack.api.saving.recipes import differences, recipe_of_source
from bootjack.api.saving.records import read_record
from bootjack.api.saving.values import parts
from bootjack.api.source import Source
from bootjack.arrays import Array
from bootjack.display.formats import strict_json
from bootjack.errors import BootjackError, warn

SIGNATURE = b"\x89bootjack checkpoint\n"
VERSION = 1
_CRC, _SPAN = struct.Struct("<I"), struct.Struct("<QQ")
_REMEDY = "Delete it to start afresh, or name another file."


@dataclass(frozen=True)
class _Header:
    version: int
    seed: int
    terms: tuple[str, ...]
    recipe: Recipe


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
        header = read_record(_Header, fields) if fields["version"] == VERSION else None
    except (ValueError, TypeError, KeyError, RecursionError) as error:
        raise BootjackError(f"The checkpoint {str(path)!r} is damaged. {_REMEDY}") from error
    if header is None:
        raise BootjackError(f"Another version of bootjack wrote {str(path)!r}. {_REMEDY}")
    return header, len(SIGNATURE) + len(line)


class Checkpoint:
    """A run's replicates, read from its file as far as that goes, and from there on added to it."""

    def __init__(self, path: FilePath, source: Source, terms: Sequence[str]) -> None:
        require_not_per_unit(source.run.sampler.kind, "checkpoint")
        self.path, self.source = as_path(path), source
        own = _Header(VERSION, source.run.seed, tuple(terms), recipe_of_source(source))
        stored, self.end = _read_header(path)  # `end` is where the sound records read so far stop
        self.raw = np.empty((0, len(terms)))
        if stored is None:
            self._begin(own)
        elif _but_for_code(stored) != _but_for_code(own):
            raise self._refusal(_difference(_but_for_code(stored), _but_for_code(own)))
        elif stored != own:
            warn(
                "A function of yours was edited since the checkpoint was begun, so every stored "
                "replicate is drawn again to check it. To skip that, undo the edit."
            )
            self._take(drawing.MOST_RESAMPLES, every=True)
            self._begin(own)

    def first(self, count: int) -> Array:
        """The first replicates, as a result stores them."""
        self._take(count)
        if len(self.raw) < count:
            self.raw = _joined([self.raw, self._draw(len(self.raw), count)])
        source = self.source
        return drawing.rescaled(self.raw[:count], source.estimate, source.run.sampler.spread)

    def _begin(self, header: _Header) -> None:
        with replacing(self.path) as file:
            self.end = file.write(SIGNATURE + strict_json(asdict(header)).encode() + b"\n")
            if len(self.raw):
                self.end += file.write(_record(0, self.raw))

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
        crc, span = file.read(_CRC.size), file.read(_SPAN.size)
        if len(span) < _SPAN.size:
            return None
        (first, count), width = _SPAN.unpack(span), self.raw.shape[1]
        if first != start or 8 * width * count > os.fstat(file.fileno()).st_size - file.tell():
            return None
        values = file.read(8 * width * count)
        if crc != _CRC.pack(zlib.crc32(values, zlib.crc32(span))):
            return None
        self.end = file.tell()
        return np.frombuffer(values, "<f8").reshape(count, width)

    def _draw(self, start: int, stop: int) -> Array:
        done = start

        def append(piece: Array) -> None:
            nonlocal done
            with explained("write", self.path):
                self.end += file.write(_record(done, piece))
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


def _record(first: int, values: Array) -> bytes:
    rest = _SPAN.pack(first, len(values)) + values.astype("<f8", copy=False).tobytes()
    return _CRC.pack(zlib.crc32(rest)) + rest


def _but_for_code(header: _Header) -> _Header:
    """The header without the hashes of the user's functions."""
    bare = copy.deepcopy(header)
    for call in bare.recipe.calls:
        for part in parts({"dict": call.arguments}):
            if isinstance(part, dict) and "omitted" in part:
                part.pop("hash", None)
    return bare


def _joined(pieces: Sequence[Array]) -> Array:
    filled = [piece for piece in pieces if len(piece)]
    if len(filled) == 1:
        return np.asfortranarray(filled[0])
    shape = sum(map(len, filled)), filled[0].shape[1]
    return np.concatenate(filled, out=np.empty(shape, order="F"))


def _difference(stored: _Header, own: _Header) -> str:
    if changed := differences(stored.recipe, own.recipe):
        return f"it was made with another {', '.join(changed)}"
    if stored.recipe.fingerprint != own.recipe.fingerprint:
        return "it was made from other data"
    if stored.seed != own.seed:
        return f"its seed is {stored.seed}, not {own.seed}"
    return "it has other terms"
