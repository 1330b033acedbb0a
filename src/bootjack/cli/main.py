"""The process: its streams, its signals, its messages and its exit status."""

import gc
import os
import sys
import warnings
from collections.abc import Sequence
from typing import NoReturn

import click

from bootjack import pauses
from bootjack.cli import terminal
from bootjack.cli.commands import bootjack
from bootjack.cli.options import spelt
from bootjack.errors import BootjackError, BootjackWarning

USER_ERROR = 2
_OBJECTS_BETWEEN_COLLECTIONS = 50_000


def main() -> NoReturn:
    """Run the command on the process's arguments, and exit."""
    terminal.take_over()
    if sys.platform != "win32":
        import resource

        caps = {resource.getrlimit(each)[0] for each in (resource.RLIMIT_AS, resource.RLIMIT_DATA)}
        if caps != {resource.RLIM_INFINITY}:  # Arrow's own allocator would reserve 1 GB of a cap
            os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    # The imports make few cycles but very many objects, and searching those takes a fifth of a
    # short run. So the collector runs seldom, and not at all on the way out.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    status = run(sys.argv[1:])
    gc.freeze()
    sys.exit(status)


def run(words: Sequence[str]) -> int:
    """Carry out a command line, and give its exit status."""
    session, problem = terminal.Session(list(words)), None
    with warnings.catch_warnings(record=True) as caught, pauses.announced:
        warnings.simplefilter("ignore", DeprecationWarning)  # of one library, by another
        warnings.simplefilter("always", BootjackWarning)
        try:
            bootjack.main(list(words) or ["--help"], "bootjack", standalone_mode=False, obj=session)
        except click.UsageError as error:
            where = "bootjack" if error.ctx is None else error.ctx.command_path
            problem = f"{error.format_message()} See '{where} --help'."
        except BootjackError as error:
            problem = spelt(error)
        except MemoryError:
            problem = "The memory ran out. Ask for fewer replicates, terms or --workers."
    for warning in caught:
        session.warn(spelt(warning.message))
    if problem is not None:
        terminal.say(f"Error: {problem}")
    return 0 if problem is None else USER_ERROR
