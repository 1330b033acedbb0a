"""Parquet and Feather files as one table, through an Arrow dataset."""

import contextlib
import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
from pyarrow import dataset, fs, parquet

from bootjack.data.columns import spellings
from bootjack.data.frames import declares_levels, with_sorted_levels
from bootjack.data.readers.folders import COLUMNAR, Files
from bootjack.data.stores.base import PARTS, Part, Store, gathered, piece_of
from bootjack.errors import BootjackError
from bootjack.memo import cached_property

_MERGED = 2**23  # rows: smaller files share a part, so that each part's fixed cost stays small
_KINDS = {"Parquet": dataset.ParquetFileFormat(), "Feather": dataset.IpcFileFormat()}


class InFiles(Store):
    """Files whose columns agree. A column takes the case that it has among the names `wanted`."""

    travels = True

    def __init__(self, data: Any, wanted: Collection[str] = ()) -> None:
        self.schema, self.sorts_levels = data.schema, not declares_levels(data.schema)
        self.files = [_File(each, _stamp(each)) for each in data.get_fragments()]
        own = _columns(data.schema)
        spelt = spellings(own, wanted)
        self.stored = {spelt.get(name, name): name for name in own}
        self.columns = list(self.stored)

    @classmethod
    def of(cls, files: Files, wanted: Collection[str] = ()) -> "InFiles":
        """Files with no rows are left out, unless all are such."""
        kind = _KINDS[COLUMNAR[files.paths[0].suffix.lower()]]
        tables, empty = dict[Path, Any](), dict[Path, Any]()
        for path in files.paths:
            with _naming(path):
                own = dataset.dataset(path, format=kind)
                (tables if own.count_rows() else empty)[path] = own
        files = replace(files, paths=list(tables or empty))
        schema = _common_schema(files, tables or empty)
        paths, root = list(map(str, files.paths)), str(files.root) if files.root else None
        with _naming(files.root or files.paths[0]):
            keys = [key for key in _keys(paths, kind, root) if key.name not in schema.names]
            hive = dataset.HivePartitioning(pa.schema(keys))
            schema = pa.schema([*schema, *keys], schema.metadata)
            data = dataset.dataset(paths, schema, kind, partitioning=hive, partition_base_dir=root)
        return cls(data, wanted)

    @cached_property
    def _spans(self) -> list["_Span"]:
        return [span for file in self.files for span in file.spans() if span.rows]

    @property
    def n_rows(self) -> int:
        return sum(span.rows for span in self._spans)

    def whole(self, names: Sequence[str]) -> pd.DataFrame:
        own, tables = [self.stored[name] for name in names], []
        schema = pa.schema(map(self.schema.field, own))
        for file in self.files:
            with file.watched():
                tables.append(
                    _cast(file.fragment.to_table(file.as_stored(self.schema), own), schema)
                )
        frame = frame_of(pa.concat_tables(tables).replace_schema_metadata(self.schema.metadata))
        frame.columns = frame.columns.map(lambda n: dict(zip(own, names, strict=True)).get(n, n))
        return frame

    def parts(self, names: Sequence[str], piece: int) -> Sequence[Part]:
        """A file is cut only if it has over its share of the rows, and only between row groups."""
        schema = pa.schema(self.schema.field(self.stored[name]) for name in names)
        share, first = max(self.n_rows // PARTS, piece), 1
        groups: list[list[_Span]] = []
        rows = share
        for span in self._spans:
            same = groups and span.file is groups[-1][-1].file
            if rows >= (share if same else min(share, max(_MERGED, piece))):
                groups, rows = [*groups, []], 0
            groups[-1].append(span)
            rows += span.rows
        found = []
        for spans in groups:
            found.append(_Part(spans, schema, tuple(names), first, piece))
            first += sum(span.rows for span in spans)
        return found


def _keys(paths: list[str], kind: Any, root: str | None) -> pa.Schema:
    """The columns that folders name. A dataset would merge them with the files' own, which polars
    writes in other types."""
    options = dataset.FileSystemFactoryOptions(root, dataset.HivePartitioning.discover())
    factory = dataset.FileSystemDatasetFactory(fs.LocalFileSystem(), paths, kind, options)
    return factory.inspect_schemas()[-1] if root else pa.schema([])


def _columns(schema: pa.Schema) -> list[str]:
    """An index that pandas has saved is no column, unless it has a name."""
    return [name for name in schema.names if not name.startswith("__index_level_")]


def _common_schema(files: Files, tables: dict[Path, Any]) -> pa.Schema:
    """With the metadata of the file that is most like it, since pandas takes types from those."""
    schemas = {path: table.schema for path, table in tables.items()}
    names = _columns(first := schemas[files.paths[0]])
    for path, own in schemas.items():
        files.require_alike(path, _columns(own), names)
    if all(own.equals(first) for own in schemas.values()):
        return first
    fields = [_common_field(name, tables, schemas) for name in names]
    like = max(schemas.values(), key=lambda own: sum(own.field(f.name) == f for f in fields))
    return pa.schema(fields, like.metadata)


def _common_field(name: str, tables: dict[Path, Any], schemas: dict[Path, pa.Schema]) -> pa.Field:
    """A file that has no value in a column has no say in its type. Labels without an order are
    plain values if some file has them so."""
    types = {path: own.field(name).type for path, own in schemas.items()}
    if len(set(types.values())) > 1:
        valued = {}
        for path, kind in types.items():
            with _naming(path):
                if tables[path].count_rows(dataset.field(name).is_valid()):
                    valued[path] = kind
        types = valued or types
    plain = not all(map(pa.types.is_dictionary, types.values()))
    common = pa.schema({name: pa.null()})
    for path, kind in types.items():
        decoded = plain and pa.types.is_dictionary(kind) and not kind.ordered
        own = pa.schema({name: kind.value_type if decoded else kind})
        with _naming(path):
            common = pa.unify_schemas([common, own], promote_options="permissive")
    return common.field(0)


@dataclass(frozen=True, eq=False)
class _File:
    fragment: Any
    stamp: tuple[int, int] | None

    @contextlib.contextmanager
    def watched(self) -> Iterator[None]:
        """Any error names the file, and a change to it is one, whatever else it caused."""
        try:
            with _naming(self.fragment.path):
                yield
        except Exception:  # not Ctrl-C, nor the closing of a reader that was left half way
            self._require_unchanged()
            raise
        self._require_unchanged()

    def _require_unchanged(self) -> None:
        if _stamp(self.fragment) != self.stamp:
            raise BootjackError(
                f"{self.fragment.path!r} has changed or gone since it was first read. Run "
                "again when nothing is writing to it."
            )

    def spans(self) -> list["_Span"]:
        with self.watched():
            if not isinstance(self.fragment, dataset.ParquetFileFragment):
                return [_Span(self, None, self.fragment.count_rows())]
            return [_Span(self, each.id, each.num_rows) for each in self.fragment.row_groups]

    def as_stored(self, schema: pa.Schema) -> pa.Schema:
        """The same columns, with the types that they have in this file."""
        own = {field.name: field for field in self.fragment.physical_schema}
        return pa.schema(own.get(field.name, field) for field in schema)

    def batches(self, groups: list[Any], schema: pa.Schema, size: int) -> Iterator[pa.RecordBatch]:
        """Parquet is not read through the dataset, which would run far ahead of its reader."""
        if groups == [None]:
            options = {"batch_size": size, "batch_readahead": 1, "use_threads": False}
            for batch in self.fragment.to_batches(self.as_stored(schema), **options):
                yield _cast(batch, schema)
            return
        keys = dataset.get_partition_keys(self.fragment.partition_expression)
        with parquet.ParquetFile(self.fragment.open(), buffer_size=2**20, pre_buffer=False) as file:
            own = [name for name in schema.names if name in file.schema_arrow.names]
            for batch in file.iter_batches(size, groups, own, use_threads=False):
                columns = [
                    batch[name] if name in own else pa.repeat(keys.get(name), len(batch))
                    for name in schema.names
                ]
                yield _cast(pa.record_batch(columns, schema.names), schema)


@dataclass(frozen=True)
class _Span:
    file: _File
    group: int | None  # a row group of Parquet, or else the whole file
    rows: int


@dataclass(frozen=True)
class _Part:
    spans: list[_Span]
    schema: pa.Schema
    names: tuple[str, ...]
    first: int
    piece: int

    def __call__(self) -> Iterator[pd.DataFrame]:
        first = self.first
        for table in gathered(self._batches(), self.piece // 2, cut=False):
            yield piece_of(table.rename_columns(self.names), first)
            first += len(table)

    def _batches(self) -> Iterator[pa.RecordBatch]:
        for file, own in groupby(self.spans, lambda span: span.file):
            spans = list(own)
            groups, rows = [span.group for span in spans], sum(span.rows for span in spans)
            size = math.ceil(rows / math.ceil(rows / self.piece))
            with file.watched():
                yield from file.batches(groups, self.schema, size)


def _cast(rows: Any, schema: pa.Schema) -> Any:
    """A table or a batch in other types. A column with no values can take any."""
    columns = [
        pa.nulls(len(own), kind) if own.null_count == len(own) else own.cast(kind)
        for own, kind in zip(rows.columns, schema.types, strict=True)
    ]
    return type(rows).from_arrays(columns, schema=schema)


def _stamp(fragment: Any) -> tuple[int, int] | None:
    if fragment.filesystem is None:
        return None
    found = fragment.filesystem.get_file_info(fragment.path)
    return found.size, found.mtime_ns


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
