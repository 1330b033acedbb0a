"""The streams of `streams.generator` inside kernels, number for number.

To start a NumPy generator takes longer than all the draws of a small block, and each of its whole
numbers passes through two calls. These follow NumPy's `SeedSequence`, SFC64 (Doty-Humphrey),
bounded integers (Lemire, 2019) and exponential ziggurat (Marsaglia and Tsang, 2000).

A state is SFC64's four words, whether half of a word is spare, and that half.
"""

import math
from typing import Any

import numpy as np
from numba.np.random._constants import fe_double, ke_double, we_double, ziggurat_exp_r

from bootjack.arrays import AnyArray, Codes
from bootjack.compiled.jit import helper, inlined, kernel

_U = np.uint64
_0, _1, _16, _32, _HALF = _U(0), _U(1), _U(16), _U(32), _U(2**32 - 1)
_STIR_FROM, _STIR = 0x43B0D7E5, 0x931E8875  # the hash that takes a number into the pool
_READ_FROM, _READ = 0x8B51F9DD, 0x58F38DED  # and the one that reads a state from it
_READS = np.array([_READ_FROM * _READ**k % 2**32 for k in range(7)], _U)
_WARM_UP = 12  # words that a new generator discards
_FEW = 2048  # numbers, below which NumPy has drawn them before its state is copied out and back


def pool_of(seed: int) -> AnyArray:
    """What `state_of` needs of a seed: its pool of four words, and its hash's next five factors."""
    stirs = 4 * max(-(-seed.bit_length() // 32), 4)
    factors = [_STIR_FROM * pow(_STIR, stirs + k, 2**32) % 2**32 for k in range(5)]
    return np.array(np.random.SeedSequence(seed).pool.tolist() + factors, _U)


@inlined
def _hashed(value: Any, factors: AnyArray, k: int) -> Any:
    value = (value ^ factors[k]) * factors[k + 1] & _HALF
    return value ^ (value >> _16)


@helper
def state_of(pool: AnyArray, block: int) -> Any:
    """The state of `generator(seed, block)`."""
    a = b = c = _0
    for k in range(6):  # half a word each
        taken = _hashed(_U(block), pool, 4 + k % 4)
        mixed = (_U(0xCA01F9DD) * pool[k % 4] - _U(0x4973F715) * taken) & _HALF
        half = _hashed(mixed ^ (mixed >> _16), _READS, k)
        a, b, c = (a >> _32) | (b << _32), (b >> _32) | (c << _32), (c >> _32) | (half << _32)
    state = a, b, c, _1, _0, _0
    for _ in range(_WARM_UP):
        state = _word(state)[0]
    return state


@inlined
def _word(state: Any) -> tuple[Any, Any]:
    a, b, c, count, spare, half = state
    word = a + b + count
    turned = (c << _U(24)) | (c >> _U(40))
    return (b ^ (b >> _U(11)), c + (c << _U(3)), turned + word, count + _1, spare, half), word


@inlined
def below(state: Any, bound: int) -> tuple[Any, Any]:
    """The new state, and `integers(bound)` for a bound from 2 to 2³² − 1."""
    size = _U(bound)
    while True:
        a, b, c, count, spare, half = state
        if spare:
            state = a, b, c, count, _0, half
        else:
            (a, b, c, count, _, _), word = _word(state)
            state, half = (a, b, c, count, _1, word >> _32), word & _HALF
        product = half * size
        if product & _HALF >= size or product & _HALF >= (_HALF + _1) % size:
            return state, np.intp(product >> _32)


@inlined
def _uniform(state: Any) -> tuple[Any, float]:
    state, word = _word(state)
    return state, np.int64(word >> _U(11)) * 2.0**-53


@inlined
def geometric(state: Any, p: float, rate: float) -> tuple[Any, int]:
    """The new state, and `geometric(p)`. The rate is −log(1 − p)."""
    if p >= 1 / 3:
        state, u = _uniform(state)
        count, term, total = 1, p, p
        while u > total:
            term *= 1 - p
            count, total = count + 1, total + term
        return state, count
    while True:
        state, word = _word(state)
        layer, place = word >> _U(3) & _U(255), word >> _U(11)
        x = np.int64(place) * we_double[layer]
        if place < ke_double[layer]:
            break
        state, u = _uniform(state)
        if layer == 0:
            x = ziggurat_exp_r - math.log1p(-u)
            break
        if (fe_double[layer - _1] - fe_double[layer]) * u + fe_double[layer] < math.exp(-x):
            break
    return state, math.ceil(x / rate)


@kernel
def _fill(words: AnyArray, bounds: Codes, out: AnyArray) -> None:
    state = words[0], words[1], words[2], words[3], words[4], words[5]
    for i in range(out.shape[0]):
        bound, row, j = _U(bounds[i]), out[i], 0
        while j < row.size:
            if not state[4] and j + 1 < row.size and bound > _1:  # two from a word, as a rule
                after, word = _word(state)
                low, high = (word & _HALF) * bound, (word >> _32) * bound
                if low & _HALF >= bound and high & _HALF >= bound:
                    row[_U(j)], row[_U(j + 1)], state, j = low >> _32, high >> _32, after, j + 2
                    continue
            state, row[j] = below(state, bounds[i]) if bound > _1 else (state, 0)
            j += 1
    words[0], words[1], words[2], words[3], words[4], words[5] = state


def integers(rng: np.random.Generator, bounds: int | Codes, shape: tuple[int, int]) -> AnyArray:
    """`rng.integers`, with one bound or a bound for each row, in a third of the time."""
    if isinstance(bounds, int) and math.prod(shape) < _FEW:
        return rng.integers(bounds, size=shape, dtype=np.uint32)
    state, out = dict(rng.bit_generator.state), np.empty(shape, np.uint32)
    words = np.array([*state["state"]["state"], state["has_uint32"], state["uinteger"]], _U)
    _fill(words, np.full(shape[0], bounds, np.intp), out)
    state |= {"state": {"state": words[:4]}, "has_uint32": words.item(4), "uinteger": words.item(5)}
    rng.bit_generator.state = state
    return out
