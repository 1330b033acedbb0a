"""The calls that a file may ask for, read off the signatures of the public interface."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from bootjack.errors import BootjackError
from bootjack.run.provenance import NEVER_EVALUATED
from bootjack.run.replicates import Replicates

WHERE = ("workers", "executor", "progress")
_NEVER = {"self", "data", "n_resamples", "precision", "rng", *WHERE}  # nor any that takes a path


@dataclass(frozen=True)
class Interface:
    """Any public function or method that is declared to give one of the results can be repeated.

    Attributes:
        modules: Where the functions are.
        results: The classes of a fit and of a bootstrap.
        wrap: Makes the bootstrap that a user sees from its record.
        unwrap: Undoes that.
    """

    modules: Sequence[Any]
    results: Sequence[type]
    wrap: Callable[[Replicates], Any]
    unwrap: Callable[[Any], Replicates]

    def _named(self, name: str, owners: Sequence[Any]) -> list[Callable[..., Any]]:
        results = [*self.results, *(each.__name__ for each in self.results)]
        found = (vars(owner).get(name) for owner in owners if not name.startswith("_"))
        functions = [each for each in found if inspect.isfunction(each)]
        return [each for each in functions if inspect.signature(each).return_annotation in results]

    def settable(self, name: str) -> set[str]:
        """The arguments that a file may give in a call; a ValueError if it may not make it."""
        if not (functions := self._named(name, [*self.modules, *self.results])):
            raise ValueError("its recipe has a call that bootjack does not make")
        parameters = [p for f in functions for p in inspect.signature(f).parameters.values()]
        paths = {p.name for p in parameters if "Path" in str(p.annotation)}
        return {p.name for p in parameters} - paths - _NEVER

    def evaluates(self, name: str, argument: str) -> bool:
        """Whether text in a call's argument could be run as an expression."""
        functions = self._named(name, [*self.modules, *self.results])
        hints = (each.__annotations__.get(argument) for each in functions)
        return not any(NEVER_EVALUATED in getattr(hint, "__metadata__", ()) for hint in hints)

    def call(self, receiver: Any, name: str, arguments: Mapping[str, Any], data: Any = None) -> Any:
        """A method of an earlier result or, with none, a function: on the data, if it takes any."""
        functions = self._named(name, self.modules if receiver is None else [type(receiver)])
        if not functions:
            raise BootjackError(f"Its call of {name!r} is out of place.")
        if receiver is not None:
            return functions[0](receiver, **arguments)
        own = {"data": data} if "data" in inspect.signature(functions[0]).parameters else {}
        return functions[0](**own, **arguments)
