"""Several files as one table: a folder, with any Hive partitions, a pattern or a list."""

import glob
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import pandas as pd

from bootjack.errors import BootjackError, listing

COLUMNAR = {
    **dict.fromkeys((".parquet", ".pq"), "Parquet"),
    **dict.fromkeys((".feather", ".arrow", ".ipc"), "Feather"),
}
_KINDS = dict.fromkeys("biuf", "numbers") | {"M": "dates"}


def local(path: str | os.PathLike[str]) -> Path:
    """A path that no library can take for a URL."""
    return Path(os.path.expanduser(path)).absolute()


def _is_no_data(path: Path) -> bool:
    """A README or a saved run, which people keep beside their data."""
    return path.stem.casefold() == "readme" or path.suffix.lower() == ".bj"


@dataclass(frozen=True)
class Files:
    """Files in order, and the folder under which `name=value` folders count as columns."""

    paths: list[Path]
    root: Path | None

    @classmethod
    def at(cls, places: Sequence[str | os.PathLike[str]]) -> "Files":
        found, roots = [], []
        for given in places:
            path = local(given)
            if path.is_file():
                found.append(path)
                continue
            pattern = f"{glob.escape(str(path))}/**" if path.is_dir() else str(path)
            matches = list(map(Path, glob.glob(pattern, recursive=True)))
            root = Path(os.path.commonpath([path, *matches]))
            own = [  # Spark and others leave such files as _SUCCESS
                each
                for each in matches
                if each.is_file()
                and "/_" not in f"/{each.relative_to(root).as_posix()}"
                and not (path.is_dir() and _is_no_data(each))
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
