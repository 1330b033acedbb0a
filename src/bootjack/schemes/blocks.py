"""Blocks of consecutive units, for data that depend on their neighbours."""

import math
from dataclasses import dataclass
from functools import cache, partial
from numbers import Real
from typing import Any

import numpy as np

from bootjack import lanes
from bootjack.arrays import AnyArray, Array, Codes
from bootjack.compiled.jit import helper, kernel
from bootjack.compiled.packs import load, store, zero_of
from bootjack.errors import BootjackError, unknown
from bootjack.lanes import LANES
from bootjack.schemes.base import Batch, Sampler, Scheme, Setting, describe
from bootjack.schemes.exchangeable import with_replacement
from bootjack.schemes.periods import in_time_order
from bootjack.schemes.persistence import best_length, shortfall
from bootjack.schemes.sfc import below, geometric, pool_of, state_of

KINDS = ("circular", "moving", "stationary")
_ROUNDS = 8  # of further runs: that these leave a lane short has a chance under 1e-20


@dataclass(frozen=True)
class Block(Scheme):
    """Join random runs of rows, in the data's order, or of clusters, in their labels' order.

    Args:
        length: The length of a run, or its mean. By default it is chosen from the data.
        kind: "circular" runs wrap round the end; "moving" runs do not; "stationary" runs wrap
            and have geometric lengths.

    Examples:
        >>> boot = bj.bootstrap(np.arange(20), scheme=bj.schemes.Block(3, "moving"))
        >>> np.diff(boot.resample(0)[:3])
        array([1, 1])
    """

    length: float | None = None
    kind: str = "circular"
    name = "block"
    serial = own_units = True

    @in_time_order
    def bind(self, setting: Setting) -> Sampler:
        units, n = setting.units, setting.units.count
        if self.kind not in KINDS:
            raise unknown("kind of block", self.kind, KINDS)
        self.refuse(units, strata="blocks run through one series")
        if units.copies is not None:
            self.refuse(units, frequency="repeated rows have no place in a series")
        series = setting.series().T
        length = self._length(series, n)
        chosen = " (chosen from the data)" if self.length is None else ""
        mean = "mean " if self.kind == "stationary" else ""
        text = f"{self.kind} blocks of {mean}length {length:g}{chosen} from {describe(units)}"
        runs = partial(_draw, n, length, self.kind, pool_of(setting.seed))
        draw = runs if length > 1 else with_replacement(units, setting.seed)
        factors, pieces = zip(
            (1.0, n / length), *(shortfall(s, length, self.kind) for s in series), strict=True
        )
        return Sampler(draw, text, "dependent", max(2, round(min(pieces))), widening=max(factors))

    def _length(self, series: Array, n: int) -> float:
        longest = max(n // 2, 1)
        if self.length is None:
            lengths = [best_length(each, self.kind) for each in series]
            return min(math.ceil(max(lengths, default=1)), longest)
        length, whole = self.length, self.kind != "stationary"
        number = isinstance(length, Real) and not isinstance(length, bool)
        if not (number and 1 <= length <= longest) or (whole and length % 1):
            raise BootjackError(
                f"The block length must be a {'whole ' * whole}number from 1 to {longest:,}, "
                f"not {length!r}."
            )
        return length


def _draw(n: int, length: float, kind: str, pool: AnyArray, first: int, blocks: int) -> Batch:
    count = math.ceil(n / length)
    more = (
        3 * math.isqrt(count) + 1 if kind == "stationary" else 0
    )  # three SDs of the number needed
    law = (pool, n - int(length) + 1 if kind == "moving" else n, float(length), count, more)

    def cover(first: int, blocks: int) -> tuple[AnyArray, AnyArray]:
        weights = lanes.zeros((blocks, n, LANES), np.uint8)
        runs = np.empty((2, count + _ROUNDS * more, LANES), np.int32)
        used = _cover(*law, first, runs, np.empty(LANES, np.intp), weights)
        return weights, runs[:, :used]

    weights, runs_of = cover(first, blocks)[0], cache(lambda block: cover(first + block, 1)[1])

    def order(replicate: int) -> Codes:
        starts, lengths = runs_of(replicate // LANES)[:, :, replicate % LANES]
        shifts = np.repeat(starts - (np.cumsum(lengths) - lengths), lengths)
        return (shifts + np.arange(n)) % n

    return Batch(blocks, lambda: [(0, weights)], order=order, balanced=True)


@helper
def _geometric_lengths(
    state: Any, length: float, count: int, more: int, lengths: AnyArray, left: Codes
) -> tuple[Any, int]:
    """Add runs, `more` at a time, until they fill every lane. Gives the state and their number."""
    used, short, rate = 0, True, -math.log1p(-1 / length)
    while short and count < lengths.shape[0]:
        count += more
        for run in range(used, count):
            for lane in range(LANES):
                state, drawn = geometric(state, 1 / length, rate)
                lengths[run, lane] = drawn if drawn < left[lane] else left[lane]
                left[lane] -= lengths[run, lane]
        used, short = count, False
        for lane in range(LANES):
            short |= left[lane] > 0
    return state, used


@kernel
def _cover(
    pool: AnyArray,
    places: int,
    length: float,
    count: int,
    more: int,
    first: int,
    runs: AnyArray,
    left: Codes,
    out: AnyArray,
) -> int:
    """Draw runs from the first `places`, n units in all, and count the runs that cover each unit.

    Marks go where runs start and end; their running sum, modulo 256, is the count. `runs` keeps the
    last block's starts and lengths by (run, lane), and their number is returned.
    """
    n, used, whole = out.shape[1], count, np.intp(length)
    for block in range(out.shape[0]):
        state, marks = state_of(pool, first + block), out[block]
        if more:
            for lane in range(LANES):
                left[lane] = n
            state, used = _geometric_lengths(state, length, count, more, runs[1], left)
        for run in range(used):
            for lane in range(LANES):
                if not more:
                    runs[1, run, lane] = whole if run < count - 1 else n - run * whole
                state, start = below(state, places)
                runs[0, run, lane], end = start, start + runs[1, run, lane]
                marks[np.uintp(start), lane] += 1
                marks[0, lane] += end >= n
                marks[np.uintp(end - n * (end >= n)), lane] -= 1
        total = zero_of(np.uint8, LANES)
        for i in range(n):
            total += load(marks, (i, 0), total)
            store(marks, (i, 0), total)
    return used
