"""Seeds, and the random streams of a block of replicates.

Kernels use SplitMix64 (Steele, Lea and Flood, 2014) for single numbers and to seed sixteen
xoshiro256++ generators (Blackman and Vigna, 2021) that step together.
"""

import secrets
from typing import Any

import numpy as np

from bootjack.arrays import AnyArray, Seed
from bootjack.compiled.jit import helper, inlined
from bootjack.compiled.packs import bits_as, load, zero_of
from bootjack.errors import BootjackError

WORDS = 16  # 64-bit words in one step of the vector generator
_GAMMA = np.uint64(0x9E3779B97F4A7C15)


def choose_seed(rng: Seed) -> int:
    """The one number that repeats a run."""
    if rng is None:
        return secrets.randbelow(2**32)
    if isinstance(rng, int | np.integer) and rng >= 0:
        return int(rng)
    try:
        return int(np.random.default_rng(rng).integers(2**53))
    except (TypeError, ValueError) as error:
        raise BootjackError(
            f"The seed must be a whole number from 0 up or a NumPy Generator, not {rng!r}."
        ) from error


def generator(seed: int, *path: int) -> np.random.Generator:
    """The stream of one block, or of anything else that whole numbers can name."""
    return np.random.Generator(np.random.SFC64(np.random.SeedSequence(seed, spawn_key=path)))


def key(seed: int) -> np.uint64:
    """The seed, hashed to the word from which kernels derive their streams."""
    return np.random.SeedSequence(seed).generate_state(1, np.uint64)[0]


@helper
def _mix(z: Any) -> Any:
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return z ^ (z >> np.uint64(31))


@helper
def next_word(counter: Any) -> tuple[Any, Any]:
    """SplitMix64: the new counter, and 64 random bits."""
    counter += _GAMMA
    return counter, _mix(counter)


@helper
def start_counter(key: Any, number: int, purpose: int) -> Any:
    """A counter for `next_word`, for one use in one block or replicate."""
    return _mix(_mix(key + _GAMMA * np.uint64(number)) + _GAMMA * np.uint64(purpose))


@helper
def start_stream(key: Any, block: int, slab: int, scratch: AnyArray) -> tuple[Any, Any]:
    """A counter for `next_word` and a state for `next_pack`. Scratch is (4, WORDS) words."""
    counter = start_counter(key, block, slab)
    for i in range(4):
        for j in range(WORDS):
            counter, scratch[i, j] = next_word(counter)
    like = zero_of(np.uint64, WORDS)
    a, b = load(scratch, (0, 0), like), load(scratch, (1, 0), like)
    return counter, (a, b, load(scratch, (2, 0), like), load(scratch, (3, 0), like))


@helper
def next_pack(state: Any) -> tuple[Any, Any]:
    """xoshiro256++: the new state, and a pack of random words."""
    a, b, c, d = state
    words = (((a + d) << 23) | ((a + d) >> 41)) + a
    c, d, shifted = c ^ a, d ^ b, b << 17
    return (a ^ d, b ^ c, c ^ shifted, (d << 45) | (d >> 19)), words


@inlined
def uniform(words: Any) -> Any:
    """Random words as numbers strictly between 0 and 1."""
    one_to_two = bits_as((words >> 12) | 0x3FF0000000000000, np.float64)
    return one_to_two - (1 - 2.0**-53)
