"""Box models: tickets drawn at random, with or without replacement."""

import math
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping
from decimal import Decimal
from functools import partial
from itertools import islice
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from bootjack.arrays import AnyArray, Seed
from bootjack.data.limits import require_memory
from bootjack.errors import BootjackError, unknown
from bootjack.memo import cached_property
from bootjack.probability import checks
from bootjack.probability.counts import Counts
from bootjack.probability.lattice import Lattice, exact
from bootjack.probability.laws import FiniteLaw, WaitingLaw
from bootjack.probability.regions import Size, shape_of
from bootjack.probability.sums import MOST_VALUES, taken, too_large

MOST_TICKETS = 10_000_000  # distinct ones; reading them takes some microseconds each
_TICKET_BYTES = 300  # a distinct ticket, in the dicts that count it
_CHUNK = 2**16  # tickets that are read between checks of the limits


class Box:
    """A box of tickets, each as likely as any other to be drawn.

    Args:
        tickets: Numbers or labels, repeats included; or a mapping from each ticket to its number
            of copies. A decimal such as 0.1 is taken as written, not as its binary neighbour.

    Attributes:
        tickets: The distinct tickets: numbers in order, labels as they first appear.
        copies: How many there are of each.

    Examples:
        >>> round(float(bj.Box([1, 1, 2, 3, 5, 8, 13]).sum(3, replace=False).sf(14)) * 35)
        17
    """

    def __init__(self, tickets: Iterable[Any] | Mapping[Any, int]) -> None:
        tally = _tally(tickets)
        self._numeric = all(isinstance(ticket, Real | Decimal) for ticket in tally)
        self.tickets = tuple(sorted(tally) if self._numeric else tally)
        self.copies = np.array([tally[ticket] for ticket in self.tickets])
        self.copies.flags.writeable = False
        self._total = checks.count("The number of tickets", sum(tally.values()))

    def __len__(self) -> int:
        return self._total

    def __repr__(self) -> str:
        pairs = zip(self.tickets[:8], self.copies, strict=False)
        shown = ", ".join(f"{ticket!r}: {copies}" for ticket, copies in pairs)
        return f"Box({{{shown}{', ...' * (len(self.tickets) > 8)}}})"

    def sum(self, n: int = 1, *, replace: bool = True) -> FiniteLaw:
        """The exact law of the sum of `n` draws."""
        n = self._draws(n, replace)
        return self._lattice.law(n, replace, 1, f"Sum of {_manner(n, replace)}")

    def mean(self, n: int = 1, *, replace: bool = True) -> FiniteLaw:
        """The exact law of the mean of `n` draws. The box's own average is `box.mean().mean()`."""
        n = self._draws(n, replace)
        return self._lattice.law(n, replace, n, f"Mean of {_manner(n, replace)}")

    def count(self, success: Any, n: int = 1, *, replace: bool = True) -> FiniteLaw:
        """The exact law of the number of successes in `n` draws.

        Args:
            success: A ticket, a list or set of tickets, or a function that tests one ticket.
            n: The number of draws.
            replace: Whether each ticket goes back before the next draw.
        """
        n, good = self._draws(n, replace), self._good(success)
        indicators = Box({0: self._total - good, 1: good})
        return indicators._lattice.law(n, replace, 1, f"Successes in {_manner(n, replace)}")

    def counts(self, n: int = 1, *, replace: bool = True) -> Counts:
        """The exact joint law of the number of times that each ticket shows in `n` draws."""
        n = self._draws(n, replace)
        marginal = partial(self.count, n=n, replace=replace)
        return Counts(self.tickets, self.copies, n, replace, marginal)

    def draws_until(
        self, success: Any, times: int = 1, *, replace: bool = True
    ) -> FiniteLaw | WaitingLaw:
        """The exact law of the number of draws up to and including the `times`-th success.

        Args:
            success: A ticket, a list or set of tickets, or a function that tests one ticket.
            times: The number of successes to wait for.
            replace: Whether each ticket goes back before the next draw.
        """
        k, good, total = checks.count("times", times), self._good(success), self._total
        if good < (1 if replace else k):
            raise BootjackError(
                f"Success number {k:,} never comes: {good:,} of the tickets are successes. Count "
                "more tickets as successes" + ("." if not good else ", or draw with replacement.")
            )
        name = f"Draws {'with' if replace else 'without'} replacement until success {k:,}"
        if replace:
            return WaitingLaw(k, good / total, name=name)
        bad = total - good
        if bad >= MOST_VALUES:
            raise too_large(f"it has over {MOST_VALUES:,} values")
        t = np.arange(k, k + bad + 1)
        # k − 1 successes in the first t − 1 draws, and then one more.
        chances = taken(k - 1, t - 1, good, total, False) * (good - k + 1) / (total - t + 1)
        return FiniteLaw(
            t[chances > 0].astype(float),
            chances[chances > 0],
            name=name,
            mean=k * (total + 1) / (good + 1),
            variance=k * bad * (total + 1) * (good + 1 - k) / ((good + 1) ** 2 * (good + 2)),
            support=(k, k + bad),
        )

    def sample(
        self, n: int, *, replace: bool = True, runs: int | None = None, rng: Seed = None
    ) -> AnyArray:
        """Draw `n` tickets, in order.

        Args:
            n: The number of draws.
            replace: Whether each ticket goes back before the next draw.
            runs: Repeat the experiment this many times, and return one row for each.
            rng: A seed or a generator.
        """
        n, generator = self._draws(n, replace), np.random.default_rng(rng)
        rows = 1 if runs is None else checks.count("runs", runs)
        if replace:
            draws = self.rvs((rows, n), generator)
        else:
            places = np.empty(shape_of((rows, n)), np.int64)
            for row in places:
                row[:] = generator.choice(self._total, n, replace=False)
            draws = self._at(places)
        return draws[0] if runs is None else draws

    def rvs(self, size: Size = None, random_state: Seed = None) -> AnyArray:
        """Draws with replacement, called as SciPy's are: a box can be a variable of a schedule."""
        rng = np.random.default_rng(random_state)
        return self._at(rng.integers(self._total, size=shape_of(size)))

    @cached_property
    def _lattice(self) -> Lattice:
        if not self._numeric:
            raise BootjackError(
                "Only numbers have a sum or a mean, and this box holds labels. "
                "Use count(), counts() or draws_until()."
            )
        return Lattice.of(self.tickets, self.copies)

    @cached_property
    def _array(self) -> AnyArray:
        if not self._numeric:
            return np.fromiter(self.tickets, dtype=object)
        numbers = np.array(self.tickets)
        return numbers.astype(float) if numbers.dtype == object else numbers

    def _at(self, places: AnyArray) -> AnyArray:
        return self._array[np.searchsorted(np.cumsum(self.copies), places, side="right")]

    def _draws(self, n: int, replace: bool) -> int:
        n = checks.count("n", n)
        if not replace and n > self._total:
            raise BootjackError(
                f"Cannot draw {n:,} tickets without replacement from {self._total:,}. "
                "Draw fewer, or pass replace=True."
            )
        return n

    def _good(self, success: Any) -> int:
        """The number of tickets that count as a success."""
        if callable(success):
            return int(self.copies[[bool(success(ticket)) for ticket in self.tickets]].sum())
        several = pd.api.types.is_list_like(success) and not (
            isinstance(success, tuple) and success in self.tickets
        )
        held = [_meaning(ticket) for ticket in self.tickets]
        wanted = {_meaning(_plain(each)): each for each in (success if several else [success])}
        for absent in wanted.keys() - set(held):
            raise unknown("ticket", wanted[absent], self.tickets)
        return int(self.copies[[ticket in wanted for ticket in held]].sum())


def _manner(n: int, replace: bool) -> str:
    return "1 draw" if n == 1 else f"{n:,} draws {'with' if replace else 'without'} replacement"


def _plain(ticket: Any) -> Any:
    """A NumPy scalar as Python's own. A narrow float keeps the digits that it prints."""
    if isinstance(ticket, np.floating):
        return float(str(ticket))
    return ticket.item() if isinstance(ticket, np.number | np.bool_ | np.str_) else ticket


def _meaning(ticket: Any) -> Hashable:
    return exact(ticket) if isinstance(ticket, float) and math.isfinite(ticket) else ticket


def _require_room_to_hold(distinct: int) -> None:
    remedy = "Give copies of fewer tickets, such as {0: 10**9, 1: 10**9}, or use a law from dist"
    if distinct > MOST_TICKETS:
        raise BootjackError(f"A box holds at most {MOST_TICKETS:,} distinct tickets. {remedy}.")
    require_memory(_TICKET_BYTES * distinct, "The box", f"{distinct:,} distinct tickets", remedy)


def _counted(tickets: Iterable[Any] | Mapping[Any, int]) -> Counter[Any]:
    """`Counter(tickets)`, which stops as soon as they are known to be too many."""
    if isinstance(tickets, Mapping | range):
        _require_room_to_hold(
            len(tickets[: MOST_TICKETS + 1] if isinstance(tickets, range) else tickets)
        )
        return Counter(tickets)
    counts: Counter[Any] = Counter()
    rest = iter(tickets)
    while chunk := list(islice(rest, _CHUNK)):
        counts.update(chunk)
        _require_room_to_hold(len(counts))
    return counts


def _tally(tickets: Iterable[Any] | Mapping[Any, int]) -> Counter[Any]:
    """The number of copies of each ticket."""
    advice = (
        "Give a flat list of tickets, such as [0, 1], or copies, such as {'red': 3, 'blue': 5}."
    )
    if isinstance(tickets, str) or getattr(tickets, "ndim", 1) != 1:
        raise BootjackError(f"A box needs tickets one by one. {advice}")
    try:
        # Iterating over a Series would widen its narrow floats, and so change their digits.
        given = _counted(tickets.to_numpy() if isinstance(tickets, pd.Series) else tickets)
    except TypeError:
        raise BootjackError(f"Cannot read these as tickets. {advice}") from None
    copies = checks.whole("The number of copies of a ticket", list(given.values())).tolist()
    tally: Counter[Any] = Counter()
    for ticket, many in zip(map(_plain, given), copies, strict=True):
        if pd.isna(ticket) is True or ticket in (math.inf, -math.inf):
            raise BootjackError(f"A ticket is {ticket}. Remove the missing and infinite ones.")
        if many:
            tally[ticket] += many
    if not tally:
        raise BootjackError(f"The box is empty. {advice}")
    return tally
