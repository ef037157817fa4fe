"""Loops over packed calls, which visit only the samples that lack a variant's commonest call.

A word holds 32 calls in PLINK's code: 00 is two counted alleles, 01 is missing, 10 is one and 11
is none. Words are taken in twos. In their *marks*, bit 2i stands for call i of the first word, and
bit 2i + 1 for that of the second: a sample's *slot* is its bit, plus 64 for each earlier two.
"""

from typing import Any

import numpy as np

from xysieve.core.arrays import Array, Floats, Indices
from xysieve.core.bits import popcount, trailing_zeros
from xysieve.core.jit import jit
from xysieve.core.lanes import load, store

LANES = 24  # columns of a table that one walk serves, in three vectors of eight
_TWOS_AT_ONCE = 4  # whose 256 rows of a table stay in cache
_LOW_BITS = np.uint64(0x5555_5555_5555_5555)
_ONE = np.uint64(1)


@jit
def _marks(words: Array, two: int) -> tuple[Any, Any]:
    """The low and the high bits of 64 calls."""
    first, second = words[2 * two], words[2 * two + 1]
    low = (first & _LOW_BITS) | ((second & _LOW_BITS) << _ONE)
    return low, ((first >> _ONE) & _LOW_BITS) | (second & ~_LOW_BITS)


@jit
def _other_than(code: int, low: Any, high: Any) -> Any:
    """The marks of the calls with another code. The negative of a bit is that bit everywhere."""
    return (low ^ np.uint64(-(code & 1))) | (high ^ np.uint64(-(code >> 1)))


@jit
def _lowest_call(marks: Any, low: Any, high: Any, two: int) -> tuple[Any, Any]:
    """The slot and the code of the first marked call."""
    bit = trailing_zeros(marks)
    return 64 * two + np.int64(bit), ((low >> bit) & _ONE) | (((high >> bit) & _ONE) << _ONE)


@jit
def _load_row(table: Floats, row: int) -> tuple[Any, Any, Any]:
    return (
        load(table, row * LANES, 8),
        load(table, row * LANES + 8, 8),
        load(table, row * LANES + 16, 8),
    )


@jit
def _store_row(table: Floats, row: int, a: Any, b: Any, c: Any) -> None:
    store(table, row * LANES, a)
    store(table, row * LANES + 8, b)
    store(table, row * LANES + 16, c)


@jit
def count_codes(words: Array, used: Array) -> Array:
    """How many of the `used` samples have each of the four codes."""
    counts = np.empty((len(words), 4), np.int64)
    for k in range(len(words)):
        row = words[k]
        samples = lows = highs = both = 0
        for two in range(len(used)):
            low, high = _marks(row, two)
            samples += popcount(used[two])
            lows += popcount(low & used[two])
            highs += popcount(high & used[two])
            both += popcount(low & high & used[two])
        counts[k, 0], counts[k, 3] = samples - lows - highs + both, both
        counts[k, 1], counts[k, 2] = lows - both, highs - both
    return counts


@jit
def list_missing(words: Array, used: Array, sample_of: Indices, out: Array) -> None:
    """The samples with code 01, variant after variant."""
    done = 0
    for k in range(len(words)):
        row = words[k]
        for two in range(len(used)):
            low, high = _marks(row, two)
            left = low & ~high & used[two]
            while left:
                out[done] = sample_of[np.uint64(64 * two) + trailing_zeros(left)]
                done += 1
                left &= left - _ONE


@jit
def add_up_samples(
    words: Array, used: Array, common: Indices, weights: Floats, table: Floats, out: Floats
) -> None:
    """out[variant] += Σ weights[variant, code] · table[slot], over codes but the `common` one."""
    for start in range(0, len(used), _TWOS_AT_ONCE):
        for k in range(len(words)):
            row, weight = words[k], weights[k]
            a, b, c = _load_row(out, k)
            for two in range(start, min(start + _TWOS_AT_ONCE, len(used))):
                low, high = _marks(row, two)
                left = _other_than(common[k], low, high) & used[two]
                while left:
                    slot, code = _lowest_call(left, low, high, two)
                    x = weight[code]
                    d, e, f = _load_row(table, slot)
                    a, b, c = a + x * d, b + x * e, c + x * f
                    left &= left - _ONE
            _store_row(out, k, a, b, c)


@jit
def add_up_variants(
    words: Array, used: Array, common: Indices, weights: Floats, table: Floats, out: Floats
) -> None:
    """The transpose of `add_up_samples`: out[slot] += Σ weights[variant, code] · table[variant]."""
    for start in range(0, len(used), _TWOS_AT_ONCE):
        for k in range(len(words)):
            row, weight = words[k], weights[k]
            d, e, f = _load_row(table, k)
            for two in range(start, min(start + _TWOS_AT_ONCE, len(used))):
                low, high = _marks(row, two)
                left = _other_than(common[k], low, high) & used[two]
                while left:
                    slot, code = _lowest_call(left, low, high, two)
                    x = weight[code]
                    a, b, c = _load_row(out, slot)
                    _store_row(out, slot, a + x * d, b + x * e, c + x * f)
                    left &= left - _ONE


@jit
def transposed_bytes(words: Array) -> Array:
    """(bytes, variants). NumPy's transposition is up to five times slower on such rows."""
    by_byte = np.empty((8 * words.shape[1], len(words)), np.uint8)
    for place in range(words.shape[1]):
        for k in range(len(words)):
            word = words[k, place]
            for byte in range(8):
                by_byte[8 * place + byte, k] = np.uint8(word >> np.uint64(8 * byte))
    return by_byte


@jit
def by_sample(by_byte: Array, rows: Indices, levels: Array, out: Array) -> None:
    """out[sample, variant] = levels[code, variant], from the transposed bytes of a file."""
    a, b, c, d = levels[0], levels[1], levels[2], levels[3]
    for i in range(len(rows)):
        calls, line = by_byte[rows[i] // 4], out[i]
        low, high = np.uint8(1 << 2 * (rows[i] % 4)), np.uint8(2 << 2 * (rows[i] % 4))
        for k in range(len(calls)):
            of_00, of_01, of_10, of_11 = a[k], b[k], c[k], d[k]
            odd = np.uint8(calls[k] & low) != 0
            lower, upper = of_01 if odd else of_00, of_11 if odd else of_10
            line[k] = upper if np.uint8(calls[k] & high) != 0 else lower
