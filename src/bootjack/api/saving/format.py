"""The file of a saved run: a zip of `manifest.json` and `replicates.npy`. See docs/saving.md."""

import json
import math
import struct
import tokenize
import zipfile
from dataclasses import asdict, dataclass
from typing import IO

import numpy as np
from numpy.lib import format as npy

from bootjack.api.about import ModelErrors, Recipe
from bootjack.api.saving.files import FilePath, as_path, explained
from bootjack.api.saving.records import read_record
from bootjack.arrays import Array
from bootjack.data.limits import memory_limit
from bootjack.display.formats import strict_json
from bootjack.errors import BootjackError
from bootjack.inference.calibration import Calibration

FORMAT, VERSION = "bootjack run", 1
_MANIFEST, _REPLICATES = "manifest.json", "replicates.npy"
_DAMAGE = (  # what zipfile, json and NumPy's header parser raise on bytes that they cannot read
    zipfile.BadZipFile,
    struct.error,
    tokenize.TokenError,
    ArithmeticError,
    EOFError,
    KeyError,
    OSError,
    RuntimeError,
    SyntaxError,
    TypeError,
    ValueError,
)


@dataclass(frozen=True)
class SavedLikelihood:
    """The fields of a `bayes.forms.Likelihood`, with its parameters by row."""

    name: str
    form: str
    parameters: tuple[tuple[float, ...], ...]
    support: tuple[float, float]
    n: float | None
    notes: tuple[str, ...]


@dataclass(frozen=True)
class SavedTerm:
    name: str
    estimate: float
    null: float
    calibration: Calibration
    likelihood: SavedLikelihood | None


@dataclass(frozen=True)
class Manifest:
    """Everything about a run but its replicates."""

    format: str
    version: int
    written_by: dict[str, str]
    title: str
    facts: tuple[str, ...]
    scheme: str
    seed: int | None
    spread: float
    notes: tuple[str, ...]
    n_resamples: int
    recipe: Recipe | None
    model_errors: ModelErrors | None
    terms: tuple[SavedTerm, ...]


def write_run(file: IO[bytes], manifest: Manifest, draws: Array) -> None:
    """Nothing is compressed, so no member can be larger than the file. Nothing is dated."""
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr(_entry(_MANIFEST), strict_json(asdict(manifest)))
        with archive.open(_entry(_REPLICATES), "w", force_zip64=True) as member:
            npy.write_array(member, np.asfortranarray(draws, "<f8"), (1, 0), allow_pickle=False)


def _entry(name: str) -> zipfile.ZipInfo:
    entry = zipfile.ZipInfo(name)
    entry.external_attr = 0o644 << 16
    return entry


def read_run(path: FilePath) -> tuple[Manifest, Array]:
    with explained("read", path):
        file = as_path(path).open("rb")
    try:
        with file, zipfile.ZipFile(file) as archive:
            size = as_path(path).stat().st_size
            if any(e.compress_type or e.file_size > size for e in archive.infolist()):
                raise ValueError("a member is compressed, or larger than the file")
            manifest = _read_manifest(archive, path)
            return manifest, _read_replicates(archive, (manifest.n_resamples, len(manifest.terms)))
    except BootjackError:
        raise
    except _DAMAGE as error:
        raise damaged(path, error) from error


def damaged(path: FilePath, reason: object) -> BootjackError:
    return BootjackError(
        f"{str(path)!r} is damaged, or is not a saved run ({reason!s:.200}). Use a file that "
        "boot.save() wrote; if this is one, copy or save it again."
    )


def _read_manifest(archive: zipfile.ZipFile, path: FilePath) -> Manifest:
    fields = json.loads(archive.read(_MANIFEST))
    if fields["format"] != FORMAT or fields["version"] < 1:
        raise ValueError("it is in another format")
    if fields["version"] > VERSION:
        raise BootjackError(
            f"{str(path)!r} was saved by a later bootjack, in version {fields['version']} of the "
            f"format; this one reads up to version {VERSION}. Upgrade bootjack to load it."
        )
    manifest: Manifest = read_record(Manifest, fields)
    count, errors = len(manifest.terms), manifest.model_errors
    if not count or manifest.n_resamples < 2 or (errors and len(errors.errors) != count):
        raise ValueError("its counts of terms or replicates are wrong")
    if not 0 < manifest.spread < math.inf:
        raise ValueError("its spread is not a positive number")
    return manifest


def _read_replicates(archive: zipfile.ZipFile, shape: tuple[int, int]) -> Array:
    needed = 8 * math.prod(shape)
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
