"""Blocks of consecutive units, for data that depend on their neighbours."""

import math
from dataclasses import dataclass
from functools import partial
from numbers import Real

import numpy as np

from bootjack import lanes
from bootjack.arrays import AnyArray, Array, Codes
from bootjack.compiled.jit import kernel
from bootjack.compiled.packs import load, store, zero_of
from bootjack.errors import BootjackError, unknown
from bootjack.lanes import LANES
from bootjack.schemes.base import Batch, Sampler, Scheme, Setting, describe
from bootjack.schemes.exchangeable import with_replacement
from bootjack.schemes.periods import in_time_order
from bootjack.schemes.persistence import best_length, shortfall
from bootjack.schemes.streams import generator

KINDS = ("circular", "moving", "stationary")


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
        runs = partial(_draw, n, length, self.kind, setting.seed)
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


def _runs(n: int, length: float, kind: str, rng: np.random.Generator) -> tuple[Codes, Codes]:
    """Starts and lengths by (run, lane). In each lane the lengths add up to n or more."""
    count = math.ceil(n / length)
    if kind == "stationary":
        lengths = np.empty((0, LANES), np.intp)
        while lengths.sum(axis=0).min() < n:
            more = (count if not len(lengths) else 0) + 3 * math.isqrt(count) + 1
            lengths = np.vstack([lengths, rng.geometric(1 / length, (more, LANES))])
    else:
        lengths = np.full((count, LANES), int(length))
    starts = rng.integers(n - int(length) + 1 if kind == "moving" else n, size=lengths.shape)
    return starts, lengths


def _draw(n: int, length: float, kind: str, seed: int, first: int, blocks: int) -> Batch:
    runs = [_runs(n, length, kind, generator(seed, first + block)) for block in range(blocks)]
    weights = lanes.zeros((blocks, n, LANES), np.uint8)
    for (starts, lengths), out in zip(runs, weights, strict=True):
        _cover(starts, lengths, out)

    def order(replicate: int) -> Codes:
        starts, lengths = (each[:, replicate % LANES] for each in runs[replicate // LANES])
        shifts = np.repeat(starts - (np.cumsum(lengths) - lengths), lengths)
        return (shifts + np.arange(n)) % n

    return Batch(blocks, lambda: [(0, weights)], order=order)


@kernel
def _cover(starts: Codes, lengths: Codes, out: AnyArray) -> None:
    """Cut each lane's runs off at n units in all, and count the runs that cover each unit.

    Marks go where runs start and end; their running sum, modulo 256, is the count.
    """
    n = out.shape[0]
    for lane in range(LANES):
        left = n
        for run in range(starts.shape[0]):
            lengths[run, lane] = min(lengths[run, lane], left)
            left -= lengths[run, lane]
            end = starts[run, lane] + lengths[run, lane]
            out[starts[run, lane], lane] += 1
            if end >= n:
                end -= n
                out[0, lane] += 1
            out[end, lane] -= 1
    count = zero_of(np.uint8, LANES)
    for i in range(n):
        count += load(out, (i, 0), count)
        store(out, (i, 0), count)
