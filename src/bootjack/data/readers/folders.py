"""Several files as one table: a folder, with any Hive partitions, a pattern or a list."""

import contextlib
import glob
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import pandas as pd
import pyarrow as pa

from bootjack.data.frames import with_sorted_levels
from bootjack.data.limits import memory_limit
from bootjack.errors import BootjackError, listing
from bootjack.interrupt import uninterrupted

COLUMNAR = {".parquet": "parquet", ".pq": "parquet"} | dict.fromkeys(
    (".feather", ".arrow", ".ipc"), "ipc"
)
_KINDS = dict.fromkeys("biuf", "numbers") | {"M": "dates"}
_BYTES_A_CELL = 3 * 8  # a number, with room for the copies that an analysis makes


@dataclass(frozen=True)
class Files:
    """Files in order, and the folder under which `name=value` folders count as columns."""

    paths: list[Path]
    root: Path | None

    @classmethod
    def at(cls, places: Sequence[str | os.PathLike[str]]) -> "Files":
        found, roots = [], []
        for given in places:
            path = Path(os.path.expanduser(given)).absolute()  # never to be taken for a URL
            if path.is_file():
                found.append(path)
                continue
            pattern = f"{glob.escape(str(path))}/**" if path.is_dir() else str(path)
            matches = list(map(Path, glob.glob(pattern, recursive=True)))
            root = Path(os.path.commonpath([path, *matches]))
            own = [  # Spark and others leave such files as _SUCCESS
                each
                for each in matches
                if each.is_file() and "/_" not in f"/{each.relative_to(root).as_posix()}"
            ]
            if not own:
                raise BootjackError(
                    f"Cannot read {str(given)!r}: there is no such file, or the folder has none. "
                    "Check the name and the current folder."
                )
            found += sorted(own)
            roots.append(root)
        return cls(list(dict.fromkeys(found)), Path(os.path.commonpath(roots)) if roots else None)

    @property
    def are_columnar(self) -> bool:
        return all(path.suffix.lower() in COLUMNAR for path in self.paths)

    def partitions(self, path: Path) -> dict[str, str]:
        """The values that the folders above a file give it."""
        inside = self.root is not None and path.is_relative_to(self.root)
        parts = path.relative_to(self.root).parts[:-1] if self.root and inside else ()
        pairs = (part.split("=", 1) for part in parts if "=" in part)
        return {name: unquote(value) for name, value in pairs}

    def stacked(self, frames: Sequence[pd.DataFrame]) -> pd.DataFrame:
        """The files' tables, one under another. Each was read alone, so their types must agree."""
        kinds: dict[Any, tuple[str, Path]] = {}
        for path, frame in zip(self.paths, frames, strict=True):
            self.require_alike(path, list(frame), list(frames[0]))
            for name, values in frame.dropna(axis=1, how="all").items():
                kind = _KINDS.get(values.dtype.kind, "text")
                first, where = kinds.setdefault(name, (kind, path))
                if kind != first:
                    raise BootjackError(
                        f"{name!r} holds {kind} in {str(path)!r} and {first} in {str(where)!r}. "
                        "Make them agree."
                    )
        pairs = zip(self.paths, frames, strict=True)
        whole = pd.concat([frame.assign(**self.partitions(path)) for path, frame in pairs])
        return whole.set_axis(pd.RangeIndex(1, len(whole) + 1))

    def require_alike(self, path: Path, names: Sequence[Any], first: Sequence[Any]) -> None:
        if differing := sorted(map(str, set(names) ^ set(first))):
            raise BootjackError(
                f"{str(path)!r} and {str(self.paths[0])!r} differ in the columns "
                f"{listing(differing)}. Name only the files of one table."
            )


@dataclass(frozen=True)
class Dataset:
    """Parquet or Feather files whose columns agree."""

    data: Any

    @classmethod
    def of(cls, files: Files) -> "Dataset":
        with uninterrupted():
            from pyarrow import dataset

        kind, schema = COLUMNAR[files.paths[0].suffix.lower()], None
        for path in files.paths:
            with _naming(path):
                own = dataset.dataset(path, format=kind).schema
                files.require_alike(path, own.names, (schema or own).names)
                schema = pa.unify_schemas([schema or own, own], promote_options="permissive")
        options = {"format": kind, "partitioning": "hive" if files.root else None}
        options["partition_base_dir"] = None if files.root is None else str(files.root)
        paths = list(map(str, files.paths))
        assert schema is not None
        with _naming(files.root or files.paths[0]):
            found = dataset.dataset(paths, **options).schema
            fields = [*schema, *(field for field in found if field.name not in schema.names)]
            return cls(dataset.dataset(paths, pa.schema(fields, schema.metadata), **options))

    @property
    def names(self) -> list[str]:
        return [name for name in self.data.schema.names if not name.startswith("__index_level_")]

    def read(self, names: Sequence[str]) -> pd.DataFrame:
        """Some columns, file after file."""
        parts, rows, fragments = [], 0, list(self.data.get_fragments())
        for fragment in fragments:
            with _naming(fragment.path):
                rows += fragment.count_rows()
        if (needed := rows * len(names) * _BYTES_A_CELL) > memory_limit():
            raise BootjackError(
                f"{rows:,} rows of {listing(names)} need about {needed / 1e9:,.1f} GB, more than "
                "the memory. Sum the rows by cluster first, or take a sample."
            )
        for fragment in fragments:
            with _naming(fragment.path):
                parts.append(fragment.to_table(self.data.schema, list(names)))
        return frame_of(pa.concat_tables(parts).replace_schema_metadata(self.data.schema.metadata))


def frame_of(table: pa.Table) -> pd.DataFrame:
    """With any saved index as columns, and the rows numbered from 1."""
    frame = table.to_pandas(integer_object_nulls=True)  # as floats, long ids would merge
    for name in frame.select_dtypes("category"):
        frame[name] = with_sorted_levels(frame[name], table.schema)
    saved = [name for name in frame.index.names if name is not None and name not in frame]
    frame = frame.reset_index(saved) if saved else frame
    return frame.set_axis(pd.RangeIndex(1, len(frame) + 1))


@contextlib.contextmanager
def _naming(file: object) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError) as error:
        reason = str(error).strip().rstrip(".")
        raise BootjackError(f"Cannot read {str(file)!r}: {reason}. Check that file.") from error
