"""The parts of a formula after `|`: absorbed factors and instruments, in fixest's notation."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from bootjack.arrays import AnyArray, Array, Mask
from bootjack.data.columns import as_labels
from bootjack.data.expressions import Expression, hide_quoted, parse_spec, reveal
from bootjack.data.rows import Rows
from bootjack.data.specs import Quantity
from bootjack.errors import BootjackError, listing

_FORMS = "'y ~ x | unit + year', 'y ~ w | x ~ z' or 'y ~ w | unit | x ~ z'"
_PIECES = re.compile(r"""'[^']*'|"[^"]*"|\*\*|.""", re.DOTALL)


@dataclass(frozen=True)
class Parts:
    """A formula cut at each `|`. Absent parts are empty."""

    main: str
    absorbed: tuple[tuple[str, ...], ...] = ()  # each is the columns whose combinations it spans
    endogenous: str = ""
    instruments: str = ""

    @property
    def structural(self) -> str:
        """The formula of the response on all the regressors."""
        return f"{self.main} + {self.endogenous}" if self.endogenous else self.main

    @property
    def reduced(self) -> str:
        """The formula of the response on the exogenous regressors and the instruments."""
        return f"{self.main} + {self.instruments}"

    def require_only(self, allowed: Collection[str]) -> None:
        """Refuse the parts that a model cannot have."""
        if self.absorbed and "absorbed" not in allowed:
            raise BootjackError(
                "Effects after | can be absorbed only by a linear, linear probability or Poisson "
                "model in one step. Add C(group) as terms, or for grouped rows pass ⟦cluster=⟧."
            )
        if self.instruments and "instruments" not in allowed:
            raise BootjackError(
                "Instruments after | are only for a linear or linear probability model in one step."
            )

    def groupings(self, names: tuple[str, ...]) -> list[list[Expression]]:
        """The columns of each absorbed factor."""
        return [[parse_spec(text, names, "id") for text in each] for each in self.absorbed]


def split_formula(formula: str) -> Parts:
    """Cut a formula at the bars that are outside brackets and quotes."""
    left, tilde, right = hide_quoted(formula).partition("~")
    first, *rest = _cut(right, "|")
    if not rest:
        return Parts(formula)
    stage = _cut(rest.pop(), "~") if len(_cut(rest[-1], "~")) > 1 else []
    sums = _cut(rest[0], "+") if rest and rest != ["0"] else []
    absorbed = [_cut(each, "^", ":") for each in sums]
    pieces = [first, *stage, *(name for each in absorbed for name in each)]
    if len(rest) > 1 or len(stage) > 2 or any(not p or len(_cut(p, "~")) > 1 for p in pieces):
        raise BootjackError(f"Cannot read the formula {formula!r}. With |, write {_FORMS}.")
    for name in pieces[1 + len(stage) :]:
        if len(_cut(name, "*", "/", "-")) > 1 or name.endswith("]"):
            raise BootjackError(
                f"Cannot absorb {reveal(name, '`')!r}. After |, join factors with +, and write "
                "a^b for their combinations. A slope for each level is a term, such as C(unit):t."
            )
    shown = tuple(tuple(reveal(name, "`") for name in each) for each in absorbed)
    main = reveal(f"{left}{tilde} {first}", "`")
    return Parts(main, tuple(dict.fromkeys(shown)), *(reveal(each, "`") for each in stage))


def _cut(text: str, *marks: str) -> list[str]:
    parts, depth = [""], 0
    for piece in _PIECES.findall(text):
        depth += (piece in ("(", "[", "{")) - (piece in (")", "]", "}"))
        if depth == 0 and piece in marks:
            parts.append("")
        else:
            parts[-1] += piece
    return [part.strip() for part in parts]


@dataclass(frozen=True, eq=False)
class Absorbed:
    """A factor whose levels have effects that are not terms."""

    columns: tuple[Quantity, ...]
    codes: AnyArray  # by row, from 0
    levels: int
    singletons: int = 0  # levels that were dropped for having one row
    eventless: int = 0  # levels that were dropped for having only counts of 0

    @property
    def name(self) -> str:
        return "^".join(column.name for column in self.columns)

    @classmethod
    def of(cls, columns: Sequence[Quantity], rows: Rows) -> "Absorbed":
        codes, *others = (as_labels(each.name, each.values(rows.kept))[0] for each in columns)
        for other in others:
            codes = pd.factorize(codes * (other.max() + 1) + other, sort=True)[0]
        return cls(tuple(columns), codes.astype(np.int32), int(codes.max()) + 1)


@dataclass(frozen=True, eq=False)
class Instruments:
    """The exogenous regressors and the excluded instruments, as columns."""

    names: tuple[str, ...]
    matrix: Array

    def require_enough(self, terms: Sequence[str]) -> None:
        """Refuse fewer instruments than endogenous regressors, or none of those."""
        endogenous = [term for term in terms if term not in self.names]
        excluded = [name for name in self.names if name not in terms]
        if not endogenous:
            raise BootjackError(
                "In 'y ~ w | x ~ z', x is endogenous, so it cannot also be among the other "
                "regressors or the instruments. Name it once."
            )
        if len(excluded) < len(endogenous):
            raise BootjackError(
                f"{listing(endogenous)} need{'s' * (len(endogenous) == 1)} at least "
                f"{len(endogenous)} of the instruments to be outside the model, and there are "
                f"{len(excluded)}. Add instruments, or make fewer terms endogenous."
            )


def informative(
    factors: Sequence[Absorbed], frequency: Array | None, events: Array | None
) -> tuple[Mask, list[tuple[int, int]]]:
    """The rows that say something about the terms, and each factor's singletons and empty levels.

    A level's effect fits its only row exactly, and fits counts that are all 0 in the limit. Taking
    such rows out can leave another factor with singletons, so this goes on until none is left.
    """
    kept, counts, changed = np.ones(len(factors[0].codes), bool), [[0, 0] for _ in factors], True
    while changed:
        changed = False
        for factor, count in zip(factors, counts, strict=True):
            sizes = np.bincount(factor.codes, kept if frequency is None else kept * frequency)
            single, empty = sizes == 1, np.zeros(len(sizes), bool)
            if events is not None:
                empty = (sizes > 1) & (np.bincount(factor.codes, kept * events) == 0)
            if (single | empty).any():
                kept &= ~(single | empty)[factor.codes]
                count[:] = count[0] + int(single.sum()), count[1] + int(empty.sum())
                changed = True
    return kept, [(single, empty) for single, empty in counts]


def dropped_note(factors: Sequence[Absorbed], count: int) -> str:
    """Why some rows were left out."""
    reasons = [
        f"{levels:,} level{'s' * (levels > 1)} of {factor.name!r} with {what}"
        for factor in factors
        for levels, what in ((factor.singletons, "one row"), (factor.eventless, "no events"))
        if levels
    ]
    return f"Dropped {count:,} of the rows, which say nothing of the terms: {', '.join(reasons)}."
