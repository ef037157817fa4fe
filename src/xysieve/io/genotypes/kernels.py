"""Compiled loops that turn genotypes from one form into another."""

import numpy as np

from xysieve.core.arrays import Array, Indices, Mask
from xysieve.core.jit import jit

_STEPS = 30_000  # to an allele, so that a dosage with four decimals is kept exactly
_NO_DOSAGE = 2**16 - 1
_MOST = 2.01  # rounded probabilities may add up to a little more than 2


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


@jit
def to_steps(dosages: Array) -> tuple[Array, Mask]:
    """Float32 dosages as uint16, and the rows that hold a number which is no dosage."""
    steps = np.empty(dosages.shape, np.uint16)
    impossible = np.zeros(len(dosages), np.bool_)
    for variant in range(len(dosages)):
        old, new, outside = dosages[variant], steps[variant], 0
        for sample in range(len(old)):
            x = old[sample]
            outside |= (x < 0) | (x > np.float32(_MOST))
            scaled = np.float32(_STEPS) * (x if x < 2 else np.float32(2)) + np.float32(0.5)
            new[sample] = np.int32(scaled) if x == x else _NO_DOSAGE
        impossible[variant] = outside
    return steps, impossible


@jit
def count_first_allele(others: Array, ploidy: Array, dosages: Array) -> None:
    """Fill `dosages` from the expected counts of the other alleles, as if all were diploid.

    They are rounded as plink2 rounds them, which makes a call whole again that was stored as two
    rounded probabilities.
    """
    steps = np.float32(2**14)
    for sample in range(len(dosages)):
        share = others[sample] / np.float32(ploidy[sample])
        dosages[sample] = np.rint((steps + steps) * (np.float32(1) - share)) / steps


@jit
def from_steps(steps: Array) -> Array:
    """Float32 dosages from what `to_steps` gave."""
    dosages = np.empty(steps.shape, np.float32)
    old, new = steps.reshape(-1), dosages.reshape(-1)
    for at in range(len(old)):
        x = np.float32(old[at]) / np.float32(_STEPS)
        new[at] = x if old[at] != _NO_DOSAGE else np.float32(np.nan)
    return dosages
