"""A stable argsort by way of a plain sort, which NumPy vectorises and runs several times as fast."""

import numpy as np

from survpipe.arrays import Ints


def stable_order(values: np.ndarray) -> tuple[Ints, np.ndarray]:
    """The positions that sort finite or infinite numbers, with equal ones in their order, and the sorted numbers.

    Each number's position rides in the low bits of its sort key. Numbers that differed only in the bits that made
    room are then put right by a merge sort, which is linear on an array so nearly in order.
    """
    size = len(values)
    mask = (1 << size.bit_length()) - 1
    if values.dtype.kind == "i" and size and values.min() >= 0 and values.max() < 1 << (63 - size.bit_length()):
        keys = np.left_shift(values, size.bit_length(), dtype=np.int64)
    else:
        keys = np.add(values, 0.0, dtype=float).view(np.int64)  # adding 0 turns -0.0 into 0.0
        keys ^= (keys >> 63) & np.iinfo(np.int64).max  # negative floats count downwards
        keys &= ~mask
    keys |= np.arange(size)
    keys.sort()
    keys &= mask
    ascending = values.take(keys)
    if (ascending[1:] < ascending[:-1]).any():
        repair = np.argsort(ascending, kind="stable")
        return keys.take(repair), ascending.take(repair)
    return keys, ascending
