"""Tells this bootjack from any other, whose workers could give other replicates unnoticed."""

import hashlib
from pathlib import Path

from bootjack.errors import BootjackError


def _digest() -> str:
    package = Path(__file__).parents[1]
    digest = hashlib.sha256()
    for file in sorted(package.rglob("*.py"), key=Path.as_posix):
        digest.update(file.read_bytes().replace(b"\r\n", b"\n"))
    return digest.hexdigest()


# Taken on import, so that a worker left running through an upgrade is known by the code it runs.
BUILD = _digest()


def mismatch(who: str) -> BootjackError:
    return BootjackError(
        f"{who} has another version of bootjack, or none, and could give other replicates. "
        "Install the same version on every machine, and restart the workers."
    )


def require(build: str) -> None:
    """Run on a worker, with the caller's `BUILD`."""
    if build != BUILD:
        raise mismatch("A worker")
