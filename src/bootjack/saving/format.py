"""The file of a saved run: a zip of `manifest.json` and `replicates.npy`. See docs/format.md."""

import json
import math
import operator
import struct
import tokenize
import zipfile
from dataclasses import dataclass
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy

from bootjack.arrays import Array
from bootjack.data.limits import memory_limit
from bootjack.display.formats import strict_json
from bootjack.errors import BootjackError
from bootjack.saving.faults import FAULTS
from bootjack.saving.files import FilePath, as_path, explained
from bootjack.saving.records import as_fields, read_record
from bootjack.saving.schema import FORMAT, VERSION, Manifest
from bootjack.saving.version1 import migrated

_MANIFEST, _REPLICATES = "manifest.json", "replicates.npy"
_DAMAGE = (  # what zipfile, json and NumPy's header parser raise on bytes that they cannot read
    zipfile.BadZipFile,
    struct.error,
    tokenize.TokenError,
    ArithmeticError,
    AttributeError,
    EOFError,
    LookupError,
    OSError,
    RuntimeError,
    SyntaxError,
    TypeError,
    ValueError,
)


@dataclass(frozen=True)
class Contents:
    """What a file holds. One of version 1 has its replicates as drawn, and shows its `secret`."""

    manifest: Manifest
    draws: Array
    secret: bytes | None


def write_run(file: IO[bytes], manifest: Manifest, draws: Array) -> None:
    """Nothing is compressed, so no member can be larger than the file. Nothing is dated."""
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr(_entry(_MANIFEST), strict_json(as_fields(manifest)))
        with archive.open(_entry(_REPLICATES), "w", force_zip64=True) as member:
            npy.write_array(member, np.asfortranarray(draws, "<f8"), (1, 0), allow_pickle=False)


def _entry(name: str) -> zipfile.ZipInfo:
    entry = zipfile.ZipInfo(name)
    entry.external_attr = 0o644 << 16
    return entry


def read_run(path: FilePath) -> Contents:
    with explained("read", path):
        file = as_path(path).open("rb")
    try:
        with file, zipfile.ZipFile(file) as archive:
            size = as_path(path).stat().st_size
            if any(e.compress_type or e.file_size > size for e in archive.infolist()):
                raise ValueError("a member is compressed, or larger than the file")
            fields, secret = _read_fields(archive, path), None
            draws = _read_replicates(archive, (fields["n_resamples"], len(fields["terms"])))
            if fields["version"] == 1:
                fields, secret = migrated(fields, draws)
            return Contents(_checked(read_record(Manifest, fields), secret), draws, secret)
    except BootjackError:
        raise
    except _DAMAGE as error:
        raise damaged(path, error) from error


def damaged(path: FilePath, reason: object) -> BootjackError:
    return BootjackError(
        f"{str(path)!r} is damaged, or is not a saved run ({reason!s:.200}). Use a file that "
        "⟦boot.save()|--save⟧ wrote; if this is one, copy or save it again."
    )


def _read_fields(archive: zipfile.ZipFile, path: FilePath) -> dict[str, Any]:
    fields = json.loads(archive.read(_MANIFEST))
    if fields["format"] != FORMAT or fields["version"] < 1:
        raise ValueError("it is in another format")
    if fields["version"] > VERSION:
        raise BootjackError(
            f"{str(path)!r} was saved by a later bootjack, in version {fields['version']} of the "
            f"format; this one reads up to version {VERSION}. Upgrade bootjack to load it."
        )
    return fields


def _checked(manifest: Manifest, secret: bytes | None) -> Manifest:
    count, errors = len(manifest.terms), manifest.model_errors
    if not count or manifest.n_resamples < 2 or (errors and len(errors.errors) != count):
        raise ValueError("its counts of terms or replicates are wrong")
    if errors and len(errors.floors) not in (0, count):
        raise ValueError("its count of floors is wrong")
    if not 0 < manifest.spread < math.inf:
        raise ValueError("its spread is not a positive number")
    if manifest.recipe is not None and secret is None:
        if manifest.lock is None:
            raise ValueError("it has no lock")
        bytes.fromhex(manifest.lock.salt)
    if not set(manifest.faults) <= set(FAULTS):
        raise ValueError("it names an unknown fault")
    return manifest


def _read_replicates(archive: zipfile.ZipFile, shape: tuple[int, int]) -> Array:
    needed = 8 * math.prod(map(operator.index, shape))
    with archive.open(_REPLICATES) as member:
        npy.read_magic(member)
        stated, _, dtype = npy.read_array_header_1_0(member)
        held = archive.getinfo(_REPLICATES).file_size - member.tell()
        if (stated, dtype, held) != (shape, np.dtype("<f8"), needed):
            raise ValueError("its replicates are not those that its manifest describes")
        if needed > memory_limit() / 2:
            raise BootjackError(
                f"The saved replicates need {needed / 1e9:,.1f} GB, over the limit of half the "
                "memory. Load them on a larger machine."
            )
        member.seek(0)
        return npy.read_array(member, allow_pickle=False)
