"""The graph of a schedule, and one pass through it."""

import hashlib
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from typing import Any

import numpy as np
import pandas as pd

from bootjack.errors import BootjackError, listing, unknown
from bootjack.schedules.variables import Column, Mechanism, as_mechanism, outputs
from bootjack.schemes.streams import generator

Key = tuple[int, int]  # the seed, and the number of a batch of units
Definitions = Mapping[Any, Any]  # by a name, or by a tuple of names for a group drawn jointly


@dataclass(frozen=True, eq=False)
class Node:
    """One mechanism, and the variables that it generates."""

    names: tuple[str, ...]
    mechanism: Mechanism
    replaces: Mapping[str, "Node"]  # empty unless it is an intervention
    categories: Mapping[str, pd.CategoricalDtype]

    @property
    def depth(self) -> int:
        """How many interventions lie between this node and the natural mechanism."""
        return 1 + max((node.depth for node in self.replaces.values()), default=-1)

    def stream(self, key: Key) -> np.random.Generator:
        """The node's own noise. An intervention's is independent of the noise that it replaces."""
        digest = hashlib.sha256(repr((self.names, self.depth)).encode(errors="replace")).digest()
        return generator(*key, int.from_bytes(digest[:16]))

    def generate(self, parents: dict[str, Column], key: Key, n: int) -> dict[str, Column]:
        rng = self.stream(key)
        columns = outputs(self.mechanism.function(parents, rng, n), self.names, rng, n)
        return {name: self._labelled(name, c) for name, c in zip(self.names, columns, strict=True)}

    def _labelled(self, name: str, column: Column) -> Column:
        dtype = self.categories.get(name)
        if dtype is None or dtype == column.dtype:
            return column
        codes = dtype.categories.get_indexer(column)
        if (codes < 0).any():
            raise unknown(f"level of {name!r}:", column[codes < 0].tolist()[0], dtype.categories)
        return pd.Categorical.from_codes(codes, dtype=dtype)


class World:
    """The mechanism of every variable. An intervention makes a new world."""

    def __init__(self, definitions: Definitions, base: "World | None" = None) -> None:
        """Natural mechanisms; or, given a base, interventions on it."""
        groups = {_names(key): definition for key, definition in definitions.items()}
        named = pd.Index([name for names in groups for name in names])
        if named.has_duplicates:
            twice = listing(named[named.duplicated()])
            raise BootjackError(f"{twice} is defined twice. Give each variable one definition.")
        if base:
            base.require(named)
        self.nodes: dict[str, Node] = dict(base.nodes) if base else {}
        variables = set(named) | set(self.nodes)
        for names, definition in groups.items():
            mechanism = as_mechanism(definition, listing(names), variables)
            replaces = {name: self.nodes[name] for name in names} if base else {}
            node = Node(names, mechanism, replaces, _categories(names, mechanism, replaces))
            self.nodes.update(dict.fromkeys(names, node))
        self._sorted(self.nodes)  # to refuse a cycle or an unknown parent at once
        self._base = base
        self._types: dict[str, Any] = {}

    def require(self, names: Collection[Any], kind: str = "variable") -> None:
        """Refuse a name that is not a variable."""
        for name in names:
            if not isinstance(name, str) or name not in self.nodes:
                raise unknown(kind, name, self.nodes)

    def run(self, key: Key, n: int, names: Collection[str]) -> dict[str, Column]:
        """Some variables of `n` units, whose noise the key decides."""
        done: dict[Node, dict[str, Column]] = {}
        for node in self._sorted(names):
            # Copies, since a user's function may work in place.
            parents = {name: done[by][name].copy() for name, by in self._sources(node).items()}
            done[node] = node.generate(parents, key, n)
            for name in node.replaces:
                done[node][name] = self._conformed(name, done[node][name])
        return {name: done[self.nodes[name]][name] for name in names}

    def _conformed(self, name: str, column: Column) -> Column:
        """Values that were set, in the variable's natural type if that loses nothing.

        Children are written for that type: `~x` is the opposite of True, but −2 of 1.
        """
        if column.dtype.kind not in "biu":
            return column
        dtype = self._natural_type(name, len(column))
        if dtype.kind in "bif" and ((cast := column.astype(dtype)) == column).all():
            return cast
        return column

    def _natural_type(self, name: str, n: int) -> Any:
        if self._base:
            return self._base._natural_type(name, n)
        if name not in self._types:
            self._types[name] = self.run((0, 0), n, [name])[name].dtype
        return self._types[name]

    def _sources(self, node: Node) -> dict[str, Node]:
        """Who supplies each parent. A rule that names its own variable gets the value replaced."""
        return {
            name: node.replaces.get(name) or self.nodes[name] for name in node.mechanism.parents
        }

    def _sorted(self, names: Collection[str]) -> list[Node]:
        """The nodes that these variables need, parents first."""
        graph: dict[Node, list[Node]] = {}
        waiting = [self.nodes[name] for name in names]
        while waiting:
            if (node := waiting.pop()) not in graph:
                self.require(node.mechanism.parents, f"parent of {listing(node.names)}:")
                graph[node] = list(self._sources(node).values())
                waiting += graph[node]
        try:
            return list(TopologicalSorter(graph).static_order())
        except CycleError as error:
            path = " → ".join(listing(node.names) for node in error.args[1])
            raise BootjackError(
                f"The variables form a cycle: {path}. None may depend on itself; give the earlier "
                "and later values of a variable different names."
            ) from None


def _names(key: Any) -> tuple[str, ...]:
    names = key if isinstance(key, tuple) else (key,)
    if not names or not all(isinstance(name, str) for name in names):
        raise BootjackError(f"A variable's name must be text, and a group's a tuple, not {key!r}.")
    return tuple(map(str, names))


def _categories(
    names: tuple[str, ...], mechanism: Mechanism, replaces: Mapping[str, Node]
) -> dict[str, pd.CategoricalDtype]:
    own = mechanism.categories
    found = {
        name: replaces[name].categories.get(name) if replaces else own.get(name, own.get(None))
        for name in names
    }
    return {name: dtype for name, dtype in found.items() if dtype is not None}
