"""The scheme that the options describe, and the cluster that it runs on."""

import contextlib
import logging
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from typing import Any

from bootjack import schemes
from bootjack.cli import terminal
from bootjack.cli.request import SCHEME_OPTIONS, Request
from bootjack.errors import BootjackError, unknown

_PATIENCE = 10  # seconds in which a scheduler must answer


def law_of(text: str, option: str) -> Any:
    """The distribution that text such as 'normal(0, 1)' names."""
    from bootjack.probability.dist import parse as parse_distribution

    try:
        return parse_distribution(text)
    except BootjackError as error:
        raise BootjackError(f"In {option}: {error}") from None


def scheme_of(request: Request, columns: Sequence[str]) -> schemes.Scheme:
    """The scheme with its options. `columns` are those of the data."""
    name = request.scheme or "case"
    names = SCHEME_OPTIONS.get(name, {})
    arguments = {names[option]: value for option, value in request.given(names).items()}
    for argument in arguments.keys() & {"law", "sampler"}:
        arguments[argument] = law_of(arguments[argument], f"--{argument}")
    if "length" in arguments and arguments["length"].is_integer():  # only a mean may be fractional
        arguments["length"] = int(arguments["length"])
    if name == "survey":
        found = [each for given in arguments["columns"] for each in _matching(given, columns)]
        arguments["columns"] = list(dict.fromkeys(found))
        if request.weights in found:
            raise BootjackError(
                f"--replicate-weights takes in {request.weights!r}, the full-sample weights. "
                "Narrow the pattern, as in 'w[0-9]*'."
            )
    return getattr(schemes, name.title())(**arguments)


def _matching(pattern: str, columns: Sequence[str]) -> list[str]:
    found = [pattern] if pattern in columns else [c for c in columns if fnmatchcase(c, pattern)]
    if not found:
        raise unknown("column for --replicate-weights", pattern, columns)
    return found


@contextlib.contextmanager
def connected(address: str | None) -> Iterator[Any]:
    """A client of the Dask scheduler at an address, or None if there is no address."""
    if address is None:
        yield None
        return
    try:
        import distributed
    except ImportError:
        raise BootjackError("--scheduler needs Dask. Install the extra 'bootjack[dask]'.") from None
    logging.disable(logging.CRITICAL)  # Dask logs what it also raises
    remedy = "Check that it is running, and that its workers have this version of bootjack."
    try:
        if not address.strip():  # Dask would start a cluster of its own
            raise ValueError("the address is empty")
        client = distributed.Client(address, timeout=_PATIENCE, set_as_default=False)
    except (OSError, ValueError, RuntimeError) as error:
        raise BootjackError(f"Cannot reach the scheduler {address!r}: {error}. {remedy}") from error
    with client:
        if not client.nthreads():
            terminal.say("The scheduler has no workers yet. Waiting for one.")
        try:
            yield client
        except (OSError, ImportError, distributed.KilledWorker) as error:
            raise BootjackError(f"The run on {address!r} failed: {error!r}. {remedy}") from error
