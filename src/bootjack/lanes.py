"""The layout of a batch of replicates: arrays by (block, item, lane).

Replicate i is lane i % 64 of block i // 64, so that one vector instruction serves many replicates.
"""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import DTypeLike

from bootjack.arrays import AnyArray

LANES = 64
_CACHE_LINE = 64
_PIECE = 2**16  # values


def blocks_for(replicates: int) -> int:
    return -(-replicates // LANES)


def empty(shape: tuple[int, ...], dtype: DTypeLike = np.float64) -> AnyArray:
    """An uninitialised array that starts on a cache line, as vector loads prefer."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    raw = np.empty(size + _CACHE_LINE, np.uint8)
    return np.ndarray(shape, dtype, raw, -raw.__array_interface__["data"][0] % _CACHE_LINE)


def zeros(shape: tuple[int, ...], dtype: DTypeLike = np.float64) -> AnyArray:
    array = empty(shape, dtype)
    array.fill(0)
    return array


def to_rows(array: AnyArray) -> AnyArray:
    """(block, item, lane) to (replicate, item)."""
    return array.transpose(0, 2, 1).reshape(-1, array.shape[1])


def in_pieces(array: AnyArray) -> Iterator[AnyArray]:
    """As `to_rows`, a few replicates at a time, so that temporaries stay in cache."""
    count = max(_PIECE // array.shape[1], 8)  # fewer would waste part of each cache line
    blocks = max(count // LANES, 1)
    for block in range(0, len(array), blocks):
        for lane in range(0, LANES, count):
            piece = array[block : block + blocks, :, lane : lane + count]
            yield np.ascontiguousarray(to_rows(piece))


def from_rows(rows: AnyArray) -> AnyArray:
    """(replicate, item) to (block, item, lane). The last replicate fills any spare lanes."""
    blocks = blocks_for(len(rows))
    if spare := blocks * LANES - len(rows):
        rows = np.pad(rows, ((0, spare), (0, 0)), mode="edge")
    array = empty((blocks, rows.shape[1], LANES), rows.dtype)
    array[:] = rows.reshape(blocks, LANES, -1).transpose(0, 2, 1)
    return array


def select(array: AnyArray, replicates: AnyArray) -> AnyArray:
    """Pack some replicates of a batch into as few blocks as hold them."""
    return from_rows(array[replicates // LANES, :, replicates % LANES])
