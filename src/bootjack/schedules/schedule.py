"""A response schedule, and what can be asked of it."""

import copy
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from bootjack.arrays import Mask, Seed
from bootjack.display.graphs import MOST_BOXES, Drawing
from bootjack.errors import BootjackError, listing
from bootjack.probability import checks
from bootjack.probability.rejection import accept
from bootjack.schedules.comparison import SelectionAndIntervention, compare
from bootjack.schedules.selection import Condition, condition, joint_condition
from bootjack.schedules.variables import Column
from bootjack.schedules.world import Definitions, World
from bootjack.schemes.streams import choose_seed, generator

_TOO_RARE = (
    "Widen it or ask for fewer units. A continuous variable needs a range, such as (0.9, 1.1); "
    "to set a variable rather than select on it, use do()."
)


class Schedule:
    """A claim about how each variable responds to the others.

    A variable is a function, a distribution or `Box`, a constant, a fitted model, or one of
    `mechanisms`. A function's parameters name its parents; it may also take `rng`, a generator, and
    `n`, the number of units. It returns `n` values, or a distribution to draw them from.

    Each variable has its own random stream, fixed by the seed and its name, so a seed stands for
    the same units under any intervention. A schedule never changes: `do` and `given` make new ones.

    Args:
        variables: Definitions by name, for names that are not identifiers. A tuple of names
            stands for a group that is drawn jointly.
        **named: Definitions by keyword, in any order.

    Examples:
        >>> world = bj.Schedule(x=bj.dist.normal(), y=lambda x: 2 * x)
        >>> world.do(x=3).sample(2, rng=1)["y"].tolist()
        [6.0, 6.0]
    """

    def __init__(self, variables: Definitions | None = None, /, **named: Any) -> None:
        definitions = _merged(variables, named)
        if not definitions:
            raise BootjackError("A schedule needs a variable, such as Schedule(x=dist.normal()).")
        self._world = World(definitions)
        self._conditions: tuple[Condition, ...] = ()

    @property
    def variables(self) -> tuple[str, ...]:
        """The names, in the order of definition."""
        return tuple(self._world.nodes)

    @property
    def parents(self) -> dict[str, tuple[str, ...]]:
        """The variables to which each one responds."""
        return {name: tuple(node.mechanism.parents) for name, node in self._world.nodes.items()}

    def __repr__(self) -> str:
        parts = []
        for name, node in self._world.nodes.items():
            parents = ", ".join(map(repr, node.mechanism.parents))
            label = f"do({name!r})" if node.replaces else repr(name)
            parts.append(f"{label} ← {parents}" if parents else label)
        parts += [f"given {each.text}" for each in self._conditions]
        return f"<Schedule: {'; '.join(parts)}>"

    def plot(self, ax: Any = None) -> Any:
        """Draw the graph, as a notebook does. Joint draws share a box. Gives the axes."""
        if (drawing := self._drawing()) is None:
            raise BootjackError(f"Only {MOST_BOXES} variables can be drawn. Read .parents instead.")
        return drawing.plot(ax)

    def _repr_svg_(self) -> str | None:
        return drawing.svg() if (drawing := self._drawing()) else None

    def _drawing(self) -> Drawing | None:
        nodes = self._world.nodes
        box = {
            name: tuple(k for k in node.names if nodes[k] is node) for name, node in nodes.items()
        }
        parents = {
            own: [*dict.fromkeys(box[k] for k in nodes[name].mechanism.parents if k not in own)]
            for name, own in box.items()
        }
        for name, own in box.items():  # a rule that reads its own variable keeps that one's causes
            node = nodes[name]
            while name in node.mechanism.parents and name in node.replaces:
                node = node.replaces[name]
                causes = (box[k] for k in node.mechanism.parents if k not in own)
                parents[own] = [*dict.fromkeys([*parents[own], *causes])]
        changed = [own for name, own in box.items() if nodes[name].replaces]
        given = [each.text for each in self._conditions]
        return Drawing(parents, changed, given) if len(parents) <= MOST_BOXES else None

    def sample(self, n: int, rng: Seed = None) -> pd.DataFrame:
        """`n` simulated units, with a column for each variable."""
        return self._draw([self._world], n, choose_seed(rng), self.variables)[0]

    def do(self, settings: Definitions | None = None, /, **named: Any) -> "Schedule":
        """The schedule after an intervention: the variables named ignore their old causes.

        Each takes a value, or a rule in any form that defines a variable. A rule that names its
        own variable, as in `do(x=lambda x: x + 1)`, gets the value that it would have had.
        Units already selected by `given` stay selected.
        """
        changed = copy.copy(self)
        changed._world = World(_merged(settings, named), self._world)
        return changed

    def given(
        self, conditions: Mapping[str, Any] | Callable[..., Any] | None = None, /, **named: Any
    ) -> "Schedule":
        """The schedule of the units that happen to meet every condition.

        A condition is a value; a range `(low, high)`, ends included, with `None` for an open end;
        a list or set of values; or a function that tests the variable.

        Args:
            conditions: Conditions by name, or a test of several variables, as `lambda x, z: x > z`.
            **named: Conditions by keyword.
        """
        added = []
        if callable(conditions):
            added, conditions = [joint_condition(self._world, conditions)], None
        added += [condition(self._world, *item) for item in _merged(conditions, named).items()]
        changed = copy.copy(self)
        changed._conditions = (*self._conditions, *added)
        return changed

    def potential_outcomes(
        self,
        outcome: str,
        interventions: Sequence[Definitions] | Mapping[str, Definitions] = (),
        /,
        *,
        n: int = 1000,
        rng: Seed = None,
        **values: Iterable[Any],
    ) -> pd.DataFrame:
        """The outcome of the same units under several interventions, a column for each.

        Row i is the unit in row i of `sample(n, rng)`.

        Args:
            outcome: The variable to record.
            interventions: What `do` takes, in a list or by column label. `{}` changes nothing.
            n: The number of units.
            rng: A seed or a generator.
            **values: Values for each variable, as `x=[0, 1]`; every combination is an intervention.
        """
        self._world.require([outcome])
        settings = _labelled(interventions, values)
        worlds = [World(setting, self._world) for setting in settings.values()]
        frames = self._draw(worlds, n, choose_seed(rng), [outcome])
        return pd.DataFrame({k: frame[outcome] for k, frame in zip(settings, frames, strict=True)})

    def compare(
        self,
        outcome: str,
        cause: str,
        *,
        at: Iterable[Any] | None = None,
        within: float | None = None,
        n: int = 200_000,
        rng: Seed = None,
    ) -> SelectionAndIntervention:
        """Selection beside intervention: the mean outcome where a cause is found, and where set.

        Args:
            outcome: The response. If it holds labels, the share of each is reported.
            cause: The variable to select on, and to set.
            at: Its values. By default, all if there are few; otherwise nine across its range.
            within: Select the units this close to each value. By default 0 for a discrete cause,
                and about a tenth of the standard deviation for a continuous one.
            n: The number of units simulated.
            rng: A seed or a generator.
        """
        self._world.require([outcome, cause])
        if outcome == cause:
            raise BootjackError(
                f"{outcome!r} is both the outcome and the cause. Name two variables."
            )
        seed = choose_seed(rng)

        def outcomes_under(value: Any) -> pd.Series:
            world = World({cause: value}, self._world)
            return self._draw([world], n, seed, [outcome])[0][outcome]

        found = self._draw([self._world], n, seed, [cause, outcome])[0]
        return compare(found[outcome], found[cause], outcomes_under, at, within)

    def _draw(
        self, worlds: Sequence[World], n: int, seed: int, names: Sequence[str]
    ) -> list[pd.DataFrame]:
        """The same `n` selected units in each world."""
        n = checks.count("n", n)
        checks.room_to_draw(n * len(names) * len(worlds))

        def propose(batch: int, size: int) -> tuple[list[pd.DataFrame], int]:
            key = (seed, batch)
            seen = {w: w.run(key, size, w.nodes) for w in {c.world for c in self._conditions}}
            keep = np.ones(size, dtype=bool)
            for each in self._conditions:
                keep &= each.holds(seen[each.world], size)
            frames = [_frame(seen.get(w) or w.run(key, size, names), names, keep) for w in worlds]
            return frames, int(keep.sum())

        if not self._conditions:
            return propose(0, n)[0]
        event = f"The condition ({'; '.join(each.text for each in self._conditions)})"
        batches = accept(propose, n, event=event, remedy=_TOO_RARE)
        # The surplus is dropped at random: a rule such as `np.arange(n) < n / 2` goes by position.
        pool = sum(len(frames[0]) for frames in batches)
        kept = np.sort(generator(seed, len(batches)).choice(pool, n, replace=False))
        pooled = (pd.concat([f for f in frames if len(f)]) for frames in zip(*batches, strict=True))
        return [frame.iloc[kept].reset_index(drop=True) for frame in pooled]


def _frame(columns: Mapping[str, Column], names: Sequence[str], keep: Mask) -> pd.DataFrame:
    return pd.DataFrame({name: columns[name][keep] for name in names}, copy=False)


def _merged(mapping: Definitions | None, named: Mapping[str, Any]) -> dict[Any, Any]:
    if mapping is None:
        return dict(named)
    if not isinstance(mapping, Mapping):
        raise BootjackError(f"Give variables by keyword or in a dict, not as {mapping!r}.")
    if twice := mapping.keys() & named.keys():
        raise BootjackError(f"{listing(twice)} is in the dict and also a keyword. Give it once.")
    return {**mapping, **named}


def _labelled(
    interventions: Sequence[Definitions] | Mapping[str, Definitions],
    values: Mapping[str, Iterable[Any]],
) -> dict[str, Definitions]:
    """The interventions of `potential_outcomes`, by the label of their column."""
    labels = list(interventions) if isinstance(interventions, Mapping) else []
    settings = list(interventions.values() if isinstance(interventions, Mapping) else interventions)
    listed = all(pd.api.types.is_list_like(each) for each in values.values())
    if values and listed:
        settings += [dict(zip(values, each, strict=True)) for each in product(*values.values())]
    if not (settings and listed and all(isinstance(each, Mapping) for each in settings)):
        raise BootjackError(
            "Give interventions as lists of values, x=[0, 1]; as a list of dicts, "
            "[{'x': 0}, {'x': 1}]; or with labels, {'control': {'x': 0}, 'treated': {'x': 1}}."
        )
    for setting in settings[len(labels) :]:
        shown = [f"{k}={str(v) if np.isscalar(v) else 'rule'}" for k, v in setting.items()]
        labels.append(", ".join(shown) or "natural")
    if len(set(labels)) < len(labels):
        raise BootjackError(
            f"The columns {listing(labels)} would share a label. Label the interventions "
            "yourself, as in {'low': {'x': rule}, 'high': {'x': other_rule}}."
        )
    return dict(zip(labels, settings, strict=True))
