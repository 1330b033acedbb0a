"""Checks, before any work, that each output can be written and harms nothing else."""

import contextlib
import os
import stat
import sys
from pathlib import Path
from typing import TextIO

from bootjack.cli.request import Request, flag
from bootjack.errors import BootjackError, unknown
from bootjack.saving.files import as_path, explained, require_output

_PICTURES = ("png", "svg", "pdf", "jpg", "jpeg", "eps", "tif", "tiff", "webp")


def picture_format(path: str) -> str:
    """The format that a plot's name asks for."""
    if (ending := Path(path).suffix.lower().removeprefix(".")) not in _PICTURES:
        raise unknown("ending for --plot", ending, _PICTURES)
    return ending


def check_outputs(request: Request) -> None:
    """Refuse an output that cannot be written, or is an input or another output by any name."""
    inputs = [request.run, request.data] if request.command == "show" else [request.file]
    named = [path for path in inputs if path not in (None, "-")]
    read = [_identity(path) for path in named] + [_behind(sys.stdin)] * ("-" in inputs)
    taken = dict.fromkeys(read, "the input")
    taken.pop(None, None)
    for stream, name in ((sys.stdout, "standard output"), (sys.stderr, "standard error")):
        if (identity := _behind(stream)) is not None and identity in read:
            raise BootjackError(f"The input is also the {name}. Redirect that to another file.")
        taken[identity] = f"the {name}"
    for option, path in request.given(("checkpoint", "save", "report", "plot")).items():
        if path in ("", "-"):
            raise BootjackError(f"{flag(option)} takes the name of a file, not {path!r}.")
        _require_writable(path, require_output(path, named))
        if (identity := _identity(path)) is not None and identity in taken:
            raise BootjackError(
                f"{flag(option)} {path!r} would overwrite {taken[identity]}. Choose another name."
            )
        taken[identity] = f"the file of {flag(option)}"
    if request.plot is not None:
        picture_format(request.plot)


def _identity(path: str) -> object:
    """What is the same for every name of a file, whether or not it exists yet."""
    try:
        return _of_status(as_path(path).stat())
    except OSError:
        return os.path.normcase(os.path.realpath(as_path(path)))


def _behind(stream: TextIO | None) -> object:
    with contextlib.suppress(OSError, ValueError):  # it may be closed, or no file at all
        return stream and _of_status(os.fstat(stream.fileno()))
    return None


def _of_status(status: os.stat_result) -> object:
    """None for a terminal or the null device, which many streams may share."""
    kept = stat.S_ISREG(status.st_mode) or stat.S_ISFIFO(status.st_mode)
    return (status.st_dev, status.st_ino) if kept and status.st_ino else None


def _require_writable(path: str, target: Path) -> None:
    with explained("write", path):
        places = [target] if target.exists() else []
        if target.is_file() or not places:  # a new file is made beside it, and takes its place
            places.append(require_output(os.path.realpath(target)).parent)
    for place in places:
        if not os.access(place, os.W_OK):
            raise BootjackError(f"{str(place)!r} is read-only. Choose another place for {path!r}.")
