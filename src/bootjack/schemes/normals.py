"""Normal noise, about ten times as fast as NumPy draws it."""

import math
from typing import Any

import numpy as np

from bootjack import lanes
from bootjack.arrays import AnyArray, Array
from bootjack.compiled.functions import log, sin
from bootjack.compiled.jit import kernel
from bootjack.compiled.packs import sqrt, store
from bootjack.schemes.streams import WORDS, next_pack, start_stream, uniform


def normal(rng: np.random.Generator, size: int, mean: float = 0.0, sd: float = 1.0) -> Array:
    out, key = lanes.empty((size + -size % WORDS,)), rng.integers(2**64, dtype=np.uint64)
    _box_muller(key, mean, sd, out, np.empty((4, WORDS), np.uint64))
    return out[:size]


@kernel
def _box_muller(key: Any, mean: float, sd: float, out: Array, words: AnyArray) -> None:
    _, state = start_stream(key, 0, 0, words)
    for i in range(0, out.size, WORDS):
        state, first = next_pack(state)
        state, second = next_pack(state)
        score = sqrt(-2 * log(uniform(first))) * sin(math.pi * (uniform(second) - 0.5))
        store(out, (i,), mean + sd * score)
