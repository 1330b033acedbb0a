"""The scheme that the options describe, and the cluster that it runs on."""

import contextlib
import logging
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from typing import Any

import bootjack as bj
from bootjack.cli import terminal
from bootjack.cli.options import OPTIONS
from bootjack.cli.request import Request, flag, parsed
from bootjack.errors import BootjackError, unknown

_REQUIRED = {"survey": "replicate_weights", "weights": "law"}
_PATIENCE = 10  # seconds in which a scheduler must answer


def scheme_of(request: Request, columns: Sequence[str]) -> "bj.schemes.Scheme":
    """The scheme with its options. `columns` are those of the data."""
    name = request.scheme or "case"
    if name in _REQUIRED and not request.given([_REQUIRED[name]]):
        raise BootjackError(f"--scheme {name} needs {flag(_REQUIRED[name])}.")
    given = request.given(key for key, option in OPTIONS.items() if option.scheme == name)
    arguments = {OPTIONS[key].keyword: value for key, value in given.items()}
    for argument in arguments.keys() & {"law", "sampler"}:
        arguments[argument] = parsed(bj.dist.parse, arguments[argument], f"--{argument}")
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
    scheme: bj.schemes.Scheme = getattr(bj.schemes, name.title())(**arguments)
    if scheme.fixed_count:
        for key in request.given(
            ("n_resamples", "precision", "implied_prior", "prior", "sceptical_prior")
        ):
            raise BootjackError(
                f"--scheme {name} cannot honour {flag(key)}: its replicates are fixed in number, "
                "and only their spread has a meaning. Use --scheme case."
            )
    if scheme.deletes and request.save is not None:  # as saving would, but before the run
        raise BootjackError(
            f"Cannot save the {name} scheme: its replicates give the data away. Use --scheme case "
            "with --method jackknife, for the same interval."
        )
    return scheme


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
