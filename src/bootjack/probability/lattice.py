"""Between tickets and the whole numbers in which their sums are counted."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from itertools import pairwise
from typing import Any

import numpy as np

from bootjack.errors import BootjackError
from bootjack.probability.laws import FiniteLaw
from bootjack.probability.sums import Whole, law_of_sum, too_large

MOST_TICKETS = 50_000  # distinct ones
_SIMPLE = 10_000  # the largest size, and denominator, of a float that is read as a fraction
_ROUNDING = 4 * float(np.finfo(float).eps)


def exact(ticket: Any) -> Fraction:
    """The number that a ticket stands for: 0.1 is one tenth, and 1 / 3 one third."""
    if not isinstance(ticket, float):
        return Fraction(ticket)
    short = f"{ticket:.15g}"
    if float(short) == ticket and abs(ticket) < 1e15:
        return Fraction(Decimal(short))
    if abs(ticket) < _SIMPLE:
        simple = Fraction(ticket).limit_denominator(_SIMPLE)
        if abs(float(simple) - ticket) <= 2 * math.ulp(ticket):
            return simple
    return Fraction(Decimal(short if float(short) == ticket and abs(ticket) > 2**53 else ticket))


@dataclass(frozen=True, eq=False)
class Lattice:
    """Distinct tickets, in order, as (base + step × offset) / denominator."""

    base: int
    step: int
    denominator: int
    offsets: list[int]
    copies: Whole

    @classmethod
    def of(cls, tickets: Sequence[Any], copies: Whole) -> "Lattice":
        if len(tickets) > MOST_TICKETS:
            raise too_large(f"the box has over {MOST_TICKETS:,} distinct tickets")
        numbers = [exact(ticket) for ticket in tickets]
        denominator = math.lcm(*{number.denominator for number in numbers})
        tally: dict[int, int] = {}
        for number, many in zip(numbers, copies.tolist(), strict=True):
            numerator = number.numerator * (denominator // number.denominator)
            tally[numerator] = tally.get(numerator, 0) + many
        ordered = sorted(tally)
        step = math.gcd(*(each - ordered[0] for each in ordered)) or 1
        offsets = [(each - ordered[0]) // step for each in ordered]
        return cls(ordered[0], step, denominator, offsets, np.array([tally[k] for k in ordered]))

    def law(self, n: int, replace: bool, divisor: int, name: str) -> FiniteLaw:
        """The law of the sum of `n` draws, over `divisor`."""
        unit, origin = self.denominator * divisor, n * self.base
        sizes = [abs(self.base + self.step * offset) for offset in self.offsets]
        largest = n * max(sizes)
        if largest > unit * 10**150:
            raise BootjackError("These tickets are too large. Write them in larger units.")
        rounding = _ROUNDING * (largest / unit)
        # Tickets such as √2 lie on no lattice that floats resolve. They are put on one 2**9 times
        # finer than floats are, and sums that differ only by rounding are then one value.
        spacings = [self.step * (b - a) for a, b in pairwise(self.offsets)]
        closest = min(filter(None, spacings + sizes), default=unit) / unit
        rounded = self.denominator > 1 and self.step / unit < rounding < closest / 1000
        coarser = max(1, -(-n * self.offsets[-1] // 2**62))
        if coarser > 1 and not rounded:
            raise _indistinct()
        offsets = np.array([(2 * each + coarser) // (2 * coarser) for each in self.offsets])
        sums, chances = law_of_sum(offsets, self.copies, n, replace)
        values = np.array([(origin + self.step * coarser * k) / unit for k in sums.tolist()])
        gaps = np.diff(values, prepend=-np.inf)
        if rounded:
            first = np.flatnonzero(gaps > rounding)
            values, chances = values[first], np.add.reduceat(chances, first)
        elif not gaps.all():
            raise _indistinct()
        mean, variance = self._moments(n, replace)
        low, high = ((origin + self.step * end) / unit for end in self._ends(n, replace))
        return FiniteLaw(
            values,
            chances,
            name=name,
            mean=float((origin + self.step * mean) / unit),
            variance=float(variance * Fraction(self.step, unit) ** 2),
            support=(low, high),
            tolerance=rounding if rounded else min(rounding, gaps.min() / 1000, closest / 1000),
        )

    def _moments(self, n: int, replace: bool) -> tuple[Fraction, Fraction]:
        """The mean and variance of the sum of the offsets drawn."""
        total = int(self.copies.sum())
        pairs = list(zip(self.offsets, self.copies.tolist(), strict=True))
        mean = Fraction(sum(value * many for value, many in pairs), total)
        variance = Fraction(sum(value**2 * many for value, many in pairs), total) - mean**2
        correction = 1 if replace else Fraction(total - n, max(total - 1, 1))
        return n * mean, n * variance * correction

    def _ends(self, n: int, replace: bool) -> list[int]:
        """The least and the greatest sum of offsets, however small their chances."""
        ends = []
        for direction in (1, -1):
            stock = np.full(len(self.copies), n) if replace else self.copies[::direction]
            used = np.clip(n - (np.cumsum(stock) - stock), 0, stock).tolist()
            ends.append(sum(a * b for a, b in zip(self.offsets[::direction], used, strict=True)))
        return ends


def _indistinct() -> BootjackError:
    return BootjackError(
        "Different sums of these tickets agree to 16 digits, so floating-point numbers cannot "
        "tell them apart. Subtract the tickets' common offset, or round them."
    )
