"""Compiled loops that write calls in a .bed file's two-bit code."""

import numpy as np

from xysieve.core.arrays import Array, Indices
from xysieve.core.jit import jit


def pack(counts: Array) -> Array:
    """Pack int8 counts, variants × samples. A missing call ends in the bits 11, as 3 and −9 do."""
    if spare := -counts.shape[1] % 4:
        counts = np.pad(counts, [(0, 0), (0, spare)])
    packed = np.empty((len(counts), counts.shape[1] // 4), np.uint8)
    _pack(counts.reshape(-1).view(np.uint32), packed.reshape(-1))
    return packed


@jit
def _pack(fours: Array, packed: Array) -> None:
    for at in range(len(packed)):
        # The product moves the two low bits of each of the four bytes into the top byte.
        counts = np.uint8(np.uint32((fours[at] & 0x03030303) * 0x01041040) >> 24)
        # The counts 0, 1, 2 and 3 (missing) become the codes 11, 10, 00 and 01.
        packed[at] = ~(counts ^ ((counts >> 1) & 0x55))


@jit
def reordered(packed: Array, order: Indices) -> Array:
    """Packed calls whose sample i is the given ones' sample `order[i]`."""
    result = np.zeros_like(packed)
    for variant in range(len(packed)):
        old, new = packed[variant], result[variant]
        for sample, place in enumerate(order):
            new[sample >> 2] |= ((old[place >> 2] >> 2 * (place & 3)) & 3) << 2 * (sample & 3)
    return result
