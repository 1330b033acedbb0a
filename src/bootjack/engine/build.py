"""Tells this bootjack from any other, whose workers could give other replicates unnoticed."""

import hashlib
import re
from pathlib import Path

import numpy as np

from bootjack.errors import BootjackError


def draws_as(numpy: str) -> bool:
    """Whether our NumPy has the random numbers of that version. In 2.5 a few binomials changed."""
    ours, theirs = ([*map(int, re.findall(r"\d{1,9}", each))] for each in (np.__version__, numpy))
    return (ours >= [2, 5]) == (theirs >= [2, 5])


def _digest() -> str:
    package = Path(__file__).parents[1]
    digest = hashlib.sha256(bytes([draws_as("2.5")]))
    for file in sorted(package.rglob("*.py"), key=Path.as_posix):
        digest.update(file.read_bytes().replace(b"\r\n", b"\n"))
    return digest.hexdigest()


# Taken on import, so that a worker left running through an upgrade is known by the code it runs.
BUILD = _digest()


def mismatch(who: str) -> BootjackError:
    return BootjackError(
        f"{who} has another version of bootjack or NumPy, or none, and could give other "
        "replicates. Install the same versions on every machine, and restart the workers."
    )


def require(build: str) -> None:
    """Run on a worker, with the caller's `BUILD`."""
    if build != BUILD:
        raise mismatch("A worker")
