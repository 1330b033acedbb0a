"""The errors, warnings and notes that users see."""

import inspect
import re
import unicodedata
import warnings
from collections.abc import Callable, Iterable
from difflib import get_close_matches
from typing import Self

_JOINERS = "\u200c\u200d"  # invisible, but part of the spelling in several scripts
_MARK = re.compile("⟦([^⟦⟧]*)⟧")


class Message(str):
    """An error's or a note's words for a Python user, which know the options that they name.

    In the text, ⟦cluster=⟧ or ⟦scheme='case'⟧ marks an option, and ⟦these|those⟧ marks words that
    differ for the command. Errors and warnings take marked text as it is; a note must be wrapped.
    """

    marked: str

    def __new__(cls, text: object) -> Self:
        """Take marked text, another message, or an error or a warning."""
        if isinstance(text, BootjackError | BootjackWarning):
            text = text.args[0]
        marked = text.marked if isinstance(text, Message) else str(text)
        self = super().__new__(cls, _MARK.sub(lambda mark: mark[1].partition("|")[0], marked))
        self.marked = marked
        return self

    def __add__(self, other: str) -> "Message":
        return Message(self.marked + Message(other).marked)

    def __radd__(self, other: str) -> "Message":
        return Message(other) + self

    def format(self, *values: object, **named: object) -> "Message":
        """As `str.format`, keeping the marks."""
        return Message(self.marked.format(*values, **named))

    def spelt(self, flag: Callable[[str], str | None]) -> str:
        """The words for a command. `flag` gives an option's spelling, or None if it has none."""

        def one(mark: re.Match[str]) -> str:
            python, differs, command = mark[1].partition("|")
            if differs:
                return command
            name, _, value = python.partition("=")
            return " ".join([found, value.strip("'")]).strip() if (found := flag(name)) else python

        return _MARK.sub(one, self.marked)


class BootjackError(ValueError):
    """A problem that the caller can correct; the message names the cause and the remedy."""

    def __init__(self, message: str) -> None:
        super().__init__(Message(message))


class BootjackWarning(UserWarning):
    """The result stands, but something about it needs the caller's attention."""


def warn(message: str) -> None:
    """Issue a `BootjackWarning` that points at the caller's own line."""
    level, frame = 1, inspect.currentframe()
    while frame and frame.f_globals.get("__name__", "").startswith("bootjack."):
        level, frame = level + 1, frame.f_back
    warnings.warn(BootjackWarning(Message(message)), stacklevel=level)


def printable(text: str) -> str:
    """Text with its control characters spelled out, so that a label cannot drive the terminal."""
    if text.isprintable():
        return text
    return "".join(c if _harmless(c) else c.encode("unicode_escape").decode() for c in text)


def _harmless(character: str) -> bool:
    return (
        character.isprintable() or unicodedata.category(character) == "Zs" or character in _JOINERS
    )


def listing(names: Iterable[object], most: int = 8) -> str:
    """Quoted names for a message, cut short if there are many."""
    quoted = [repr(str(name)) for name in names]
    rest = f" and {len(quoted) - most:,} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + rest


def unknown(kind: str, name: object, known: Iterable[object]) -> BootjackError:
    """The error for a name that is not among the known ones, with the nearest as a suggestion."""
    names = [str(each) for each in known]
    folded = {each.casefold(): each for each in names}
    close = get_close_matches(str(name).casefold(), folded, n=1)
    hint = f" Did you mean {folded[close[0]]!r}?" if close else ""
    return BootjackError(f"Unknown {kind} {name!r}.{hint} Choose from {listing(names, 12)}.")
