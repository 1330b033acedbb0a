"""Writing a file so that it is whole or untouched, and never over an input."""

import contextlib
import os
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO, TypeAlias

from bootjack.errors import BootjackError

FilePath: TypeAlias = str | os.PathLike[str]

# In Python the input's name is not known, so no file that is named as data is replaced.
_DATA = re.compile(r"\.([ct]sv|xls[xmb]?|ods|parquet|pq|dta)(\.(gz|bz2|xz|zip))?$", re.IGNORECASE)


def as_path(path: FilePath) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise BootjackError(f"Give the name of a file, not a {type(path).__name__}.")
    return Path(os.path.expanduser(path))


@contextlib.contextmanager
def explained(verb: str, path: FilePath) -> Iterator[None]:
    """Turn the system's refusal to read or write a file into our error."""
    try:
        yield
    except OSError as error:
        raise BootjackError(f"Cannot {verb} {str(path)!r}: {error.strerror or error}.") from error


def require_output(path: FilePath, inputs: Iterable[FilePath] = ()) -> Path:
    """Refuse a path that cannot be a file, is an input under any name or link, or holds data.

    Examples:
        >>> bj.require_output("run.bj", ["data.csv"]).name
        'run.bj'
    """
    target = as_path(path)
    with explained("write", path):
        if target.is_dir():
            raise BootjackError(f"{str(path)!r} is a folder. Give the name of a file in it.")
        if not target.parent.is_dir():
            raise BootjackError(f"The folder {str(target.parent)!r} does not exist. Make it first.")
        for source in map(as_path, inputs):
            if target.exists() and source.exists() and target.samefile(source):
                raise BootjackError(
                    f"Writing {str(path)!r} would overwrite the input {str(source)!r}. Choose "
                    "another name."
                )
        if target.is_file() and _DATA.search(os.path.realpath(target)):
            raise BootjackError(
                f"Writing {str(path)!r} would overwrite a data file, which may be the input. "
                "Choose another name."
            )
    return target


@contextlib.contextmanager
def replacing(path: FilePath) -> Iterator[BinaryIO]:
    """A binary file that takes the path's place only when the block ends without an error.

    A link is followed, and the permissions of a file that was there are kept.
    """
    target = require_output(path)
    with explained("write", path):
        if target.exists() and not target.is_file():  # a pipe or a device must stay one
            with target.open("wb") as stream:
                yield stream
            return
        target = Path(os.path.realpath(target))
        if target.exists() and not os.access(target, os.W_OK):
            raise BootjackError(f"{str(path)!r} is read-only. Choose another name.")
        with tempfile.TemporaryDirectory(prefix=".bootjack-", dir=target.parent) as folder:
            with (draft := Path(folder, "draft")).open("wb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
