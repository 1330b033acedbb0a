"""Standard output, standard error and Ctrl-C."""

import codecs
import contextlib
import io
import os
import signal
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, TextIO

from bootjack import pauses
from bootjack.errors import BootjackError, printable

_SIGNS = {"±": "+/-", "−": "-", "×": "x", "√": "sqrt", "θ": "theta", "²": "^2", "½": "1/2"}


@dataclass
class Session:
    """One call of the command: its words, and the notes that it has shown."""

    words: list[str]
    shown: set[str] = field(default_factory=set)

    def warn(self, text: str) -> None:
        """Give a warning, unless a note or an earlier warning has said it."""
        if not any(text in each for each in self.shown):
            self.shown.add(text)
            say(f"Warning: {text}")


def take_over() -> None:
    """Let any text be printed in any locale, and let Ctrl-C end even compiled code at once."""
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    codecs.register_error("bootjack", _spelled_out)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="bootjack")


def _spelled_out(error: Any) -> tuple[str, int]:
    signs = (_SIGNS.get(c, ascii(c)[1:-1]) for c in error.object[error.start : error.end])
    return "".join(signs), error.end


@contextlib.contextmanager
def tidy_on_interrupt() -> Iterator[None]:
    """Within the block, Ctrl-C first unwinds, so that a half-written file is removed."""
    if signal.getsignal(signal.SIGINT) is not signal.SIG_DFL:
        yield
        return
    signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        yield
    except KeyboardInterrupt:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        signal.raise_signal(signal.SIGINT)
    finally:
        signal.signal(signal.SIGINT, signal.SIG_DFL)


def write(text: str, *, data: bool = False) -> None:
    """Put text on standard output. `data` is for programs, so it is UTF-8 in any locale."""
    if data and isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        _put(sys.stdout, text)
    except BrokenPipeError:  # the reader has had enough, but files may still be wanted
        pass
    except OSError as error:
        raise BootjackError(f"Cannot write the output: {error.strerror}.") from error


def say(*lines: str) -> None:
    """Put lines on standard error, with any control characters spelled out."""
    with contextlib.suppress(OSError):
        _put(sys.stderr, "".join(f"{printable(line)}\n" for line in lines))


def _put(stream: TextIO | None, text: str) -> None:
    pauses.explain(None)  # a pager may keep us waiting, and the screen is then its own
    try:
        if stream is not None:
            print(text, end="", file=stream, flush=True)
    except OSError:  # Python would flush again on exit, and complain
        assert stream is not None
        with open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), stream.fileno())
        raise
