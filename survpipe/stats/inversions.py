"""For each item of a sequence, how many earlier items have a greater key: O(n log n) in whole-array operations.

Keys are compared six bits at a time, from the highest, as in a radix sort. Each run of 64 items is one machine word,
so the items of a run that have a greater digit are a bit mask, and counting them is a population count.
"""

import numpy as np

from survpipe.arrays import Bools, Ints

_DIGIT_BITS = 6
_WORD = 64
_BIT = np.uint64(1) << np.arange(_WORD, dtype=np.uint64)


def greater_before(keys: Ints, counted: Bools, subtracted: Bools | None = None) -> Ints:
    """The number of earlier `counted` items with a greater key, less that of `subtracted` ones. Keys are 0 or more."""
    size = len(keys)
    padding = -size % _WORD
    key_bits = max(int(keys.max()).bit_length(), 1)
    levels = -(-key_bits // _DIGIT_BITS)
    digit_bits = -(-key_bits // levels)
    keys = np.append(keys, np.zeros(padding, dtype=keys.dtype))
    sign = counted.astype(np.int8) if subtracted is None else counted.astype(np.int8) - subtracted
    sign = np.append(sign, np.zeros(padding, dtype=np.int8))
    place_bits = len(keys).bit_length()

    histogram = np.bincount(keys, sign, 1 << (levels * digit_bits)).astype(np.int64)
    totals = np.zeros(len(keys), dtype=np.int64)
    for level in range(levels):
        shift = (levels - 1 - level) * digit_bits
        # Items that agree in all higher digits become neighbours, and keep their order.
        order: Ints | slice = slice(None)
        if level:
            order = np.sort((keys >> (shift + digit_bits) << place_bits) | np.arange(len(keys))) & (
                (1 << place_bits) - 1
            )
        prefix = keys[order] >> shift
        counts = _greater_digit_before(prefix & ((1 << digit_bits) - 1), sign[order], 1 << digit_bits)
        if level:
            counts -= _in_earlier_groups(histogram.reshape(-1, 1 << digit_bits, 1 << shift).sum(axis=2)).take(prefix)
        totals[order] += counts
    return totals[:size]


def _greater_digit_before(digits: Ints, sign: Ints, base: int) -> Ints:
    words = len(digits) // _WORD
    cell = (digits.reshape(words, _WORD) * words + np.arange(words)[:, None]).ravel()
    masks = np.zeros((base + 1, words), dtype=np.uint64)
    np.add.at(masks.ravel(), cell, np.tile(_BIT, words))
    for digit in range(base - 1, 0, -1):
        masks[digit] |= masks[digit + 1]
    greater = masks[1:]
    counts = np.zeros(len(digits), dtype=np.int64)
    for value in (1, -1) if sign.min() < 0 else (1,):
        chosen = greater & np.packbits(sign == value, bitorder="little").view("<u8")
        in_word = np.bitwise_count(chosen)
        found = (in_word.cumsum(axis=1, dtype=np.int32) - in_word).take(cell)
        found += np.bitwise_count(chosen.take(cell).reshape(words, _WORD) & (_BIT - np.uint64(1))).ravel()
        counts += found if value > 0 else -found
    return counts


def _in_earlier_groups(histogram: Ints) -> Ints:
    """For each group and digit, the items with a greater digit in all earlier groups."""
    greater = histogram.sum(axis=1, keepdims=True) - histogram.cumsum(axis=1)
    return greater.cumsum(axis=0) - greater
