"""Checks, before any work, that each output can be written and harms nothing else."""

import contextlib
import os
import stat
import sys
from pathlib import Path

import bootjack as bj
from bootjack.cli import paper
from bootjack.cli.request import Request, flag
from bootjack.errors import BootjackError, unknown

_PICTURES = ("png", "svg", "pdf", "jpg", "jpeg", "eps", "tif", "tiff", "webp")


def check_outputs(request: Request) -> None:
    """Refuse an output that cannot be written, or is an input or another output by any name."""
    inputs = list(request.given(("file", "run", "data")).values())
    inputs += request.beside or ()
    read = [_identity(sys.stdin if path == "-" else path) for path in inputs]
    taken = dict.fromkeys(filter(None, read), "the input")
    for stream, name in ((sys.stdout, "standard output"), (sys.stderr, "standard error")):
        if (identity := _identity(stream)) and identity in read:
            raise BootjackError(f"The input is also the {name}. Redirect that to another file.")
        taken[identity] = f"the {name}"
    for option, path in request.given(("checkpoint", "save", "report", "plot", "table")).items():
        if path in ("", "-"):
            raise BootjackError(f"{flag(option)} takes the name of a file, not {path!r}.")
        if (identity := _identity(path)) and identity in taken:
            raise BootjackError(
                f"{flag(option)} {path!r} would overwrite {taken[identity]}. Choose another name."
            )
        taken[identity] = f"the file of {flag(option)}"
        _require_writable(path)
    if request.plot and (ending := Path(request.plot).suffix.lower()[1:]) not in _PICTURES:
        raise unknown("ending for --plot", ending, _PICTURES)
    if request.table and (ending := Path(request.table).suffix.lower()[1:]) not in paper.FORMS:
        raise unknown("ending for --table", ending, paper.FORMS)


def _identity(file: object) -> object:
    """The same for every name of a file or pipe, made or not. None for a terminal or a device."""
    path = os.path.expanduser(file) if isinstance(file, str) else None
    with contextlib.suppress(OSError, ValueError, AttributeError):  # a stream may have no file
        status = os.stat(file.fileno() if path is None else path)  # type: ignore[attr-defined]
        kept = stat.S_ISREG(status.st_mode) or stat.S_ISFIFO(status.st_mode)
        return (status.st_dev, status.st_ino) if kept and status.st_ino else None
    return path and os.path.normcase(os.path.realpath(path))


def _require_writable(path: str) -> None:
    target = bj.require_output(path)
    places = [target] if target.exists() else []
    if target.is_file() or not places:  # a new file is made beside it, and takes its place
        places.append(bj.require_output(os.path.realpath(target)).parent)
    for place in places:
        if not os.access(place, os.W_OK):
            raise BootjackError(f"{str(place)!r} is read-only. Choose another place for {path!r}.")
