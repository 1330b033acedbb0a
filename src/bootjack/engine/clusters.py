"""What is particular to a Dask cluster: checking its workers, sending data, and losing it."""

import contextlib
import sys
import warnings
from collections.abc import Iterator
from concurrent.futures import CancelledError
from typing import Any

import cloudpickle

from bootjack.engine import build
from bootjack.errors import BootjackError


def is_client(executor: Any) -> bool:
    distributed = sys.modules.get("distributed")
    return distributed is not None and isinstance(executor, distributed.Client)


def client_for(executor: Any) -> Any:
    """The client that computes a Dask frame: the executor, or else Dask's default, or None."""
    if is_client(executor):
        return executor
    with contextlib.suppress(KeyError, ValueError):
        return sys.modules["distributed"].default_client()
    return None


def send(work: Any, client: Any) -> Any:
    """A future of the work, once every worker is known to run this bootjack."""
    for address, answer in client.run(build.require, build.BUILD, on_error="return").items():
        if answer is not None and not isinstance(answer, OSError):  # a dying worker is no matter
            raise build.mismatch(f"The Dask worker at {address}")
    # As the result of a task, the data go to each worker once, and the scheduler can make them
    # again if every holder dies. Scattered data would be lost.
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        return client.submit(cloudpickle.loads, cloudpickle.dumps(work), pure=False)


@contextlib.contextmanager
def watched(client: Any) -> Iterator[None]:
    """Gives one error for the many ways in which Dask reports that its scheduler has gone."""
    try:
        yield
    except Exception as error:
        lost = sys.modules["distributed"].comm.CommClosedError
        if client.status == "running" and not isinstance(error, CancelledError | lost):
            raise
        raise BootjackError(
            "The connection to the Dask scheduler is lost or closed. Check that the scheduler is "
            "running, and run again with a new connection."
        ) from None
