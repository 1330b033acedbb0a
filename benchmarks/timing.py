"""Timing one job beside its peers, and the table of results."""

import math
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field

PATIENCE = 0.25  # seconds spent on each side, unless one call takes longer
ROUNDS = 3  # the sides take turns, so that a busy spell on the machine does not fall on just one
COLUMNS = ("Job", "bootjack", "Fastest peer", "Its time", "Ratio", "Target", "Against baselines")


@dataclass
class Race:
    """`ours()` does the whole job. A peer's `(count)` does `count` of its `size` steps.

    A peer that returns a float has timed itself. Peers among the `baselines` are not libraries,
    and are reported apart.
    """

    name: str
    ours: Callable
    peers: dict
    size: int = 1
    target: float = 1.0
    group: str = ""
    baselines: dict = field(default_factory=dict)


@dataclass
class Result:
    name: str
    group: str
    target: float
    seconds: float
    peers: dict
    baselines: dict

    @property
    def fastest(self):
        return min(self.peers, key=self.peers.get)

    @property
    def ratio(self):
        return self.peers[self.fastest] / self.seconds


def once(call, *args):
    start = time.perf_counter()
    own = call(*args)
    return own if type(own) is float else time.perf_counter() - start


def best(call, *args):
    """The shortest of several calls. The first, which may compile, counts only if it is long."""
    times = [once(call, *args)]
    while len(times) < 2 or (sum(times[1:]) < PATIENCE and len(times) < 50):
        times.append(once(call, *args))
    return min(times)


def in_turn(*calls):
    """The shortest time of each call."""
    rounds = [[once(call) for call in calls] for _ in range(ROUNDS + 1)]
    return map(min, zip(*rounds, strict=True))


def scaled(peer, size):
    """A peer's time for `size` steps, from a run long enough that its set-up does not count."""
    if size == 1:
        return best(peer, 1)
    once(peer, 2)
    count, seconds = 2, once(peer, 2)
    while count < size and seconds < PATIENCE:
        count = min(size, math.ceil(count * min(20, 1.3 * PATIENCE / seconds)))
        seconds = once(peer, count)
    if seconds < 4 * PATIENCE:
        seconds = min(seconds, once(peer, count))
    return seconds * size / count


def run(race):
    with warnings.catch_warnings(action="ignore"):
        seconds = best(race.ours)
        peers, baselines = (
            {name: scaled(peer, race.size) for name, peer in side.items()}
            for side in (race.peers, race.baselines)
        )
        fastest = min(peers, key=peers.get)
        for _ in range(ROUNDS - 1 if seconds < 5 else 0):
            seconds = min(seconds, best(race.ours) if seconds < PATIENCE else once(race.ours))
            peers[fastest] = min(peers[fastest], scaled(race.peers[fastest], race.size))
    return Result(race.name, race.group, race.target, seconds, peers, baselines)


def duration(seconds):
    return f"{seconds * 1e3:.3g} ms" if seconds < 0.9995 else f"{seconds:,.{seconds < 100:d}f} s"


def times(ratio):
    return f"{ratio:,.{2 if ratio < 2 else 1 if ratio < 20 else 0}f}×"


def cells(result):
    others = ", ".join(
        f"{times(t / result.seconds)} {name}" for name, t in result.baselines.items()
    )
    missed = " **missed**" if result.ratio < result.target else ""
    ours = [result.name, duration(result.seconds)]
    theirs = [result.fastest, duration(result.peers[result.fastest])]
    return [*ours, *theirs, times(result.ratio), f"{result.target:.3g}×{missed}", others]


def geometric_mean(values):
    values = list(values)
    return math.exp(sum(map(math.log, values)) / len(values))
