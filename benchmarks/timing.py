"""Timing one job beside its peers, and the table of results."""

import math
import sys
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field

PATIENCE = 0.1  # seconds spent on a side in each round, unless one call takes longer
GLANCE = 0.03  # the same, to find which peers could be the fastest
CONTENDER = 1.5  # times the fastest peer's time: noise seldom hides a gap this wide
ROUNDS = 3  # the sides take turns, so that a busy spell on the machine does not fall on just one
LONG = 2.0  # seconds, over which a call averages out the noise by itself
FEWEST = 2  # steps that every peer accepts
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


def best(call, *args, patience=PATIENCE):
    """The shortest of as many calls as there is time for, less one that compiled or imported."""
    from numba.core import event

    compiled, modules = [], len(sys.modules)
    with event.install_timer("numba:compile", compiled.append):
        times = [once(call, *args)]
    if compiled or len(sys.modules) > modules:
        times = [once(call, *args)]
    while sum(times) < patience and len(times) < 50:
        times.append(once(call, *args))
    return min(times)


def in_turn(*calls):
    """The shortest time of each call."""
    rounds = [[best(call) for call in calls]]
    for _ in range(1 if sum(rounds[0]) > LONG else ROUNDS - 1):
        rounds.append([best(call) for call in calls])
    return map(min, zip(*rounds, strict=True))


class Scaled:
    """A peer's time for `size` steps, on the line through a run of `FEWEST` steps and a longer one.

    Its set-up then counts once, however short the runs are.
    """

    def __init__(self, peer, size):
        self.peer, self.size, self.count = peer, size, min(FEWEST, size)
        self.start = best(peer, self.count, patience=0)
        if self.start < LONG:  # the first call may have imported or loaded something
            self.start = min(self.start, best(peer, self.count, patience=GLANCE / 3))
        self.seconds = self.start * size / self.count
        if self.start < LONG / 2 and self.count < size:
            self.seconds = self._run(GLANCE)

    def _run(self, patience):
        enough = max(patience, self.start)  # so that noise in the set-up does not tilt the line
        if self.count == FEWEST:
            self.count, self.gain = min(2 * FEWEST + 1, self.size), 0
        elif self.gain < enough:
            self._lengthen(enough)
        while True:
            self.gain = once(self.peer, self.count) - self.start
            if self.gain >= enough or self.count == self.size:
                return self.start + self.gain * (self.size - FEWEST) / (self.count - FEWEST)
            self._lengthen(enough)

    def _lengthen(self, enough):
        factor = 1.2 * enough / max(self.gain, enough / 30)
        self.count = min(self.size, math.ceil(self.count * factor))

    def again(self):
        """Another round. It overrules a glance, whose few steps may not be typical."""
        if self.count == self.size:
            self.seconds = min(self.seconds, best(self.peer, self.size))
        elif self.count > FEWEST:
            before = self.seconds if self.gain >= PATIENCE else math.inf
            self.seconds = min(before, self._run(PATIENCE))


def run(race):
    with warnings.catch_warnings(action="ignore"):
        seconds = best(race.ours)
        peers, baselines = (
            {name: Scaled(peer, race.size) for name, peer in side.items()}
            for side in (race.peers, race.baselines)
        )
        for each in baselines.values():
            each.again()
        for _ in range(ROUNDS - 1):
            if seconds < LONG:
                seconds = min(seconds, best(race.ours))
            fastest = min(each.seconds for each in peers.values())
            for each in peers.values():
                if each.seconds <= CONTENDER * fastest and each.start < LONG:
                    each.again()
    found = ({name: each.seconds for name, each in side.items()} for side in (peers, baselines))
    return Result(race.name, race.group, race.target, seconds, *found)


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
