"""A stable argsort by way of a plain sort, which NumPy vectorises and runs several times as fast."""

import numpy as np

from survpipe.base.arrays import Ints
from survpipe.stats.core.threads import over_blocks


def stable_order(values: np.ndarray) -> tuple[Ints, np.ndarray]:
    """The positions that sort finite or infinite numbers, with equal ones in their order, and the sorted numbers.

    Each number's position rides in the low bits of its sort key. Numbers that differed only in the bits that made
    room are then put right by a merge sort, which is linear on an array so nearly in order.
    """
    size = len(values)
    mask = (1 << size.bit_length()) - 1
    fits = values.dtype.kind == "i" and size and values.min() >= 0 and values.max() < 1 << (63 - size.bit_length())
    keys = np.empty(size, dtype=np.int64)

    def pack(block: slice) -> None:
        high = np.left_shift(values[block], size.bit_length(), dtype=np.int64) if fits else _ordered_bits(values[block])
        keys[block] = high & ~mask | np.arange(block.start, block.stop)

    over_blocks(pack, size)
    keys.sort()
    keys &= mask
    ascending = gather(values, keys)
    if (ascending[1:] < ascending[:-1]).any():
        repair = np.argsort(ascending, kind="stable")
        return keys.take(repair), ascending.take(repair)
    return keys, ascending


def gather(values: np.ndarray, positions: Ints) -> np.ndarray:
    """values[positions] on every core, since scattered reads mostly wait for memory."""
    found = np.empty(len(positions), dtype=values.dtype)
    over_blocks(lambda block: values.take(positions[block], out=found[block], mode="clip"), len(positions))
    return found


def _ordered_bits(values: np.ndarray) -> Ints:
    """Whole numbers in the same order as the values."""
    bits = np.add(values, 0.0, dtype=float).view(np.int64)  # adding 0 turns -0.0 into 0.0
    return bits ^ (bits >> 63 & np.iinfo(np.int64).max)  # negative floats count downwards
