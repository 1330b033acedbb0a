"""Sums by a key that is looked up row by row."""

from typing import Any

import numpy as np

from bootjack.arrays import AnyArray, Array, Codes
from bootjack.compiled.jit import kernel
from bootjack.compiled.packs import load, prefetch, store_sum, width, zero_for
from bootjack.lanes import LANES
from bootjack.schemes.streams import next_word

_AHEAD = 16  # rows, whose places in a table far larger than the cache are fetched early


@kernel
def hash_texts(content: AnyArray, offsets: Codes, out: AnyArray) -> None:
    """A word for the bytes between each pair of offsets, which are mixed in eight at a time."""
    for i in range(out.size):
        hashed = np.uint64(offsets[i + 1] - offsets[i])
        for start in range(offsets[i], offsets[i + 1], 8):
            word = np.uint64(0)
            for j in range(start, min(start + 8, offsets[i + 1])):
                word = word << np.uint64(8) | np.uint64(content[j])
            hashed = next_word(next_word(hashed)[1] ^ word)[1]
        out[i] = hashed


@kernel
def number_keys(keys: AnyArray, slots: AnyArray, count: int, out: Codes, new: Codes) -> Any:
    """Give each key a number, in a hash table with linear probing, and return how many there are.

    `slots` are by (place, 2): a key, and 1 more than its number. Their count is a power of two, and
    keys are well mixed. `new` gets the position of each key that had no number yet.
    """
    mask, known = np.uint64(len(slots) - 1), count
    for i in range(keys.size):
        prefetch(slots, (np.intp(keys[min(i + _AHEAD, keys.size - 1)] & mask), 0))
        place = keys[i] & mask
        while slots[place, 1] != 0 and slots[place, 0] != keys[i]:
            place = (place + np.uint64(1)) & mask
        if slots[place, 1] == 0:
            new[count - known] = i
            count += 1
            slots[place, 0], slots[place, 1] = keys[i], count
        out[i] = np.intp(slots[place, 1]) - 1
    return count


@kernel
def add_rows(entries: Codes, features: Array, out: Array) -> None:
    """Add features by (feature, row) to `out[entry, feature]`, which is one trip to memory."""
    for i in range(entries.size):
        later, entry = entries[min(i + _AHEAD, entries.size - 1)], entries[i]
        for k in range(0, out.shape[1] + 7, 8):
            prefetch(out, (later, min(k, out.shape[1] - 1)))
        for k in range(features.shape[0]):
            out[entry, k] += features[k, i]


@kernel
def add_weights(weights: AnyArray, bins: Codes, out: Array) -> None:
    """Add each row's weights to `out[block, bin, lane]`, unless its bin is −1."""
    zero = zero_for(out)
    for block in range(weights.shape[0]):
        for j in range(weights.shape[1]):
            if bins[j] >= 0:
                for lane in range(0, LANES, width(zero)):
                    weight = load(weights, (block, j, lane), zero)
                    store_sum(out, (block, bins[j], lane), weight, True)
