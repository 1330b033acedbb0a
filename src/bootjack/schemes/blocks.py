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
from bootjack.schemes.streams import generator

KINDS = ("circular", "moving", "stationary")


@dataclass(frozen=True)
class Block(Scheme):
    """Join random runs of rows, in the data's order, or of clusters, in their labels' order.

    Args:
        length: The length of a run, or its mean. By default it is chosen from the data.
        kind: "circular" runs wrap round the end; "moving" runs do not; "stationary" runs wrap
            and have geometric lengths.
    """

    length: float | None = None
    kind: str = "circular"
    name = "block"

    def bind(self, setting: Setting) -> Sampler:
        units, n = setting.units, setting.units.count
        if self.kind not in KINDS:
            raise unknown("kind of block", self.kind, KINDS)
        self.refuse(units, strata="blocks run through one series")
        if units.copies is not None:
            self.refuse(units, frequency="repeated rows have no place in a series")
        length = self._length(setting)
        chosen = " (chosen from the data)" if self.length is None else ""
        mean = "mean " if self.kind == "stationary" else ""
        text = f"{self.kind} blocks of {mean}length {length:g}{chosen} from {describe(units)}"
        runs = partial(_draw, n, length, self.kind, setting.seed)
        draw = runs if length > 1 else with_replacement(units, setting.seed)
        return Sampler(draw, text, "dependent", max(2, round(n / length)))

    def _length(self, setting: Setting) -> float:
        longest = max(setting.units.count // 2, 1)
        if self.length is None:
            lengths = [best_length(series, self.kind) for series in setting.series().T]
            return min(math.ceil(max(lengths, default=1)), longest)
        length, whole = self.length, self.kind != "stationary"
        number = isinstance(length, Real) and not isinstance(length, bool)
        if not (number and 1 <= length <= longest) or (whole and length % 1):
            raise BootjackError(
                f"The block length must be a {'whole ' * whole}number from 1 to {longest:,}, "
                f"not {length!r}."
            )
        return length


def best_length(series: Array, kind: str) -> float:
    """The length that best estimates the variance of a series' mean.

    This is the rule of Politis and White (2004), as corrected by Patton, Politis and White (2009).
    """
    n, centred = len(series), series - series.mean()
    quiet_lags = max(5, int(math.log10(n)))
    most = math.ceil(math.sqrt(n)) + quiet_lags
    spectrum = np.fft.rfft(centred, 1 << (n + most).bit_length())
    covariances = np.fft.irfft(np.abs(spectrum) ** 2)[: most + 1] / n
    if not covariances[0] > 0:
        return 1.0
    small = np.abs(covariances) < 2 * math.sqrt(math.log10(n) / n) * covariances[0]
    quiet = np.flatnonzero(np.lib.stride_tricks.sliding_window_view(small, quiet_lags).all(axis=1))
    window = min(2 * quiet[0], most) if quiet.size else most
    lags = np.arange(1, window + 1)
    tapered = np.minimum(1, 2 * (1 - lags / window)) * covariances[lags]
    bias, variance = 2 * lags @ tapered, covariances[0] + 2 * tapered.sum()
    noise = (2 if kind == "stationary" else 4 / 3) * variance**2
    longest = math.ceil(min(3 * math.sqrt(n), n / 3))
    return max(1.0, min((2 * bias**2 / noise * n) ** (1 / 3), longest) if noise else longest)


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
