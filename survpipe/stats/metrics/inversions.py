"""For each item of a sequence, how many earlier items have a greater key: O(n log n) in whole-array operations.

Keys are compared six bits at a time, from the highest, as in a radix sort. Each run of 64 items is one machine word,
so the items of a run that have a greater digit are a bit mask, and counting them is a population count.
"""

import numpy as np

from survpipe.base.arrays import Bools, Ints
from survpipe.stats.core.threads import slices

_DIGIT_BITS = 6
_WORD = 64
_CHUNK = 2048 * _WORD
_BIT = np.uint64(1) << np.arange(_WORD, dtype=np.uint64)
# An item is its key, then two bits that say how it counts.
_COUNTED, _SUBTRACTED, _FLAG_BITS = 1, 2, 2


def greater_before(keys: Ints, counted: Bools, subtracted: Bools | None = None) -> Ints:
    """The number of earlier `counted` items with a greater key, less that of `subtracted` ones.

    There are under 2^28 items, and keys run from 0 to below that.
    """
    size = len(keys)
    key_bits = max(int(keys.max()).bit_length(), 1)
    levels = -(-key_bits // _DIGIT_BITS)
    digit_bits = -(-key_bits // levels)
    items = np.zeros(size + -size % _WORD, dtype=np.int32)
    np.left_shift(keys, _FLAG_BITS, out=items[:size], casting="unsafe")
    items[:size] |= counted if subtracted is None else counted + subtracted * np.uint8(_SUBTRACTED)

    totals = np.empty(len(items), dtype=np.int32)
    counter, shift = _DigitCounter(digit_bits), _FLAG_BITS + (levels - 1) * digit_bits
    for chunk in slices(slice(0, len(items)), _CHUNK):
        totals[chunk] = counter.count(items[chunk] >> shift, items[chunk])
    by_key = np.bincount(keys.compress(counted), minlength=1 << (levels * digit_bits))
    if subtracted is not None:
        by_key -= np.bincount(keys.compress(subtracted), minlength=len(by_key))
    for _ in range(levels - 1):
        by_digit = by_key.reshape(-1, 1 << digit_bits, 1 << (shift - _FLAG_BITS - digit_bits)).sum(axis=2)
        _count_within_groups(items, totals, shift, digit_bits, _in_earlier_groups(by_digit))
        shift -= digit_bits
    return totals[:size]


def _count_within_groups(items: Ints, totals: Ints, low_bits: int, digit_bits: int, earlier: Ints) -> None:
    """Add the counts for the highest digit of the `low_bits`, among items that agree in all bits above it."""
    place_bits, shift = len(items).bit_length(), low_bits - digit_bits
    chunks = slices(slice(0, len(items)), _CHUNK)
    ordered = np.empty(len(items), dtype=np.int64)
    for chunk in chunks:
        group = np.left_shift(items[chunk] >> low_bits, place_bits, dtype=np.int64)
        ordered[chunk] = (group | np.arange(chunk.start, chunk.stop)) << low_bits | _low(items[chunk], low_bits)
    ordered.sort()  # groups become contiguous, and keep their order

    counter = _DigitCounter(digit_bits)
    for chunk in chunks:
        packed = ordered[chunk]
        digit = _low(packed >> shift, digit_bits)
        cell = packed >> (low_bits + place_bits) << digit_bits | digit
        totals[_low(packed >> low_bits, place_bits)] += counter.count(digit, packed) - earlier.take(cell)


class _DigitCounter:
    """Counts the earlier items with a greater digit, for one chunk of a sequence after another."""

    def __init__(self, digit_bits: int) -> None:
        self._digit_bits = digit_bits
        self._so_far = {flag: np.zeros((1 << digit_bits, 1), dtype=np.int32) for flag in (_COUNTED, _SUBTRACTED)}

    def count(self, digits: Ints, flags: Ints) -> Ints:
        """Only the low bits of `digits` and `flags` are read."""
        words, base = len(digits) // _WORD, 1 << self._digit_bits
        cell = _low(digits, self._digit_bits).reshape(words, _WORD) * words + np.arange(words)[:, None]
        masks = np.zeros((base + 1, words), dtype=np.uint64)
        np.add.at(masks.ravel(), cell.ravel(), np.tile(_BIT, words))
        for digit in range(base - 1, 0, -1):
            masks[digit] |= masks[digit + 1]
        counts = np.zeros(cell.shape, dtype=np.int32)
        for flag, combine in ((_COUNTED, np.add), (_SUBTRACTED, np.subtract)):
            flagged = np.packbits(flags.astype(np.uint8) & flag, bitorder="little").view("<u8")
            if not flagged.any() and not self._so_far[flag].any():
                continue
            greater = masks[1:] & flagged
            in_word = np.bitwise_count(greater)
            running = in_word.cumsum(axis=1, dtype=np.int32) + self._so_far[flag]
            self._so_far[flag] = running[:, -1:]
            found = (running - in_word).take(cell) + np.bitwise_count(greater.take(cell) & (_BIT - np.uint64(1)))
            combine(counts, found, out=counts)
        return counts.ravel()


def _low(values: Ints, bits: int) -> Ints:
    return values & ((1 << bits) - 1)


def _in_earlier_groups(histogram: Ints) -> Ints:
    """For each group and digit, the items with a greater digit in all earlier groups."""
    greater = histogram.sum(axis=1, keepdims=True) - histogram.cumsum(axis=1)
    return (greater.cumsum(axis=0) - greater).astype(np.int32)
