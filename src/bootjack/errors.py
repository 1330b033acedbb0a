"""The error and the warning that users see."""

import inspect
import warnings
from collections.abc import Iterable
from difflib import get_close_matches


class BootjackError(ValueError):
    """A problem that the caller can correct; the message names the cause and the remedy."""


class BootjackWarning(UserWarning):
    """The result stands, but something about it needs the caller's attention."""


def warn(message: str) -> None:
    """Issue a `BootjackWarning` that points at the caller's own line."""
    level, frame = 1, inspect.currentframe()
    while frame and frame.f_globals.get("__name__", "").startswith("bootjack."):
        level, frame = level + 1, frame.f_back
    warnings.warn(message, BootjackWarning, stacklevel=level)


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
