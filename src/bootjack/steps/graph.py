"""Fits as a graph: each models one column of the data, and the columns that it reads cause it."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from typing import TypeVar

from bootjack.data.expressions import parse_spec
from bootjack.effects.changes import inputs
from bootjack.errors import BootjackError, listing, unknown
from bootjack.models.fitting import Fitting

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Equation:
    """One fit, by the name of its step."""

    step: str
    fitting: Fitting
    variable: str  # the column that its response is computed from, or else the response itself
    parents: tuple[str, ...]

    @classmethod
    def of(cls, step: str, fitting: Fitting) -> "Equation":
        design = fitting.design
        parents = tuple(inputs(*design.factors, *design.offsets.values()))
        response = parse_spec(design.response_name, design.rows.source.names, "label")
        own = {each.column for each in response.inputs}
        own = own - set(parents) or own  # a change from a baseline that the model also reads
        return cls(step, fitting, own.pop() if len(own) == 1 else design.response_name, parents)


@dataclass(frozen=True)
class Graph:
    """The equations by variable, causes first."""

    equations: Mapping[str, Equation]

    @classmethod
    def of(cls, fits: Mapping[str, Fitting]) -> "Graph":
        found: dict[str, Equation] = {}
        for each in map(Equation.of, fits, fits.values()):
            if (other := found.setdefault(each.variable, each)) is not each:
                raise BootjackError(
                    f"{other.step!r} and {each.step!r} both model {each.variable!r}, and a "
                    "response schedule has one mechanism for each variable. Leave one out."
                )
        order = causes_first({name: each.parents for name, each in found.items()})
        return cls({name: found[name] for name in order if name in found})

    def written(self, name: str) -> str:
        """A step's name as the response of its formula, unless a variable has that name."""
        steps = {each.step: each.fitting.design.response_name for each in self.equations.values()}
        return (
            name if not isinstance(name, str) or name in self.equations else steps.get(name, name)
        )

    def outcome(self, name: str) -> Equation:
        """The equation of a variable, or of a response as its formula writes it."""
        known = {each.fitting.design.response_name: each for each in self.equations.values()}
        known |= self.equations
        if not isinstance(name, str) or name not in known:
            raise unknown("modelled variable", name, known)
        return known[name]

    def causes(self, names: Iterable[str], *, past: Collection[str] = ()) -> set[str]:
        """These variables and all that they respond to, by paths that avoid those in `past`."""
        found, waiting = set(), list(names)
        while waiting:
            if (name := waiting.pop()) not in found and name not in past:
                found.add(name)
                waiting += self.equations[name].parents if name in self.equations else ()
        return found


def causes_first(parents: Mapping[T, Iterable[T]]) -> list[T]:
    try:
        return list(TopologicalSorter(parents).static_order())
    except CycleError as error:
        path = " → ".join(listing([str(each)]) for each in error.args[1])
        raise BootjackError(
            f"The variables form a cycle: {path}. None may depend on itself; give the earlier "
            "and later values of a variable different names."
        ) from None
