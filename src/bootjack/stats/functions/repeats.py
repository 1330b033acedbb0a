"""A warning from a user's function is shown once, not once for each replicate."""

import contextlib
import warnings
from collections.abc import Iterator
from typing import Any


@contextlib.contextmanager
def once_each(seen: set[object]) -> Iterator[None]:
    """Show only the first warning of each kind from each line. The user's filters still apply.

    Python's own record of what it has shown is cleared whenever a library changes the filters,
    which scikit-learn and pandas do in every call.
    """
    show = warnings.showwarning

    def first(
        message: Any, category: Any, filename: str, lineno: int, *rest: Any, **named: Any
    ) -> None:
        if (key := (category, filename, lineno)) not in seen:
            seen.add(key)
            show(message, category, filename, lineno, *rest, **named)

    warnings.showwarning = first
    try:
        yield
    finally:
        warnings.showwarning = show
