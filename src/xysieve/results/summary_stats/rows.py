"""The text of the rows. A scan has many millions, so their numbers are spelt by compiled code.

Text moves in words of eight characters, the first in the lowest byte. What a word writes past the
end of its text is overwritten by the next.
"""

from math import exp, floor, isfinite, log

import numpy as np

from xysieve.core.arrays import Array, Floats, Indices
from xysieve.core.jit import jit, jit_inline

MOST_BYTES = 96  # of the numbers of a row, with their tabs
PADDING = bytes(8)  # must follow the text, as its last word may reach past it

_LEAST_EXPONENT = -308
_POWERS = np.array([float(f"1e{k}") for k in range(_LEAST_EXPONENT, 310)])
_TRIPLES = np.array([int.from_bytes(b"%03d" % k, "little") for k in range(1000)])
_LEADING_ZEROS = int.from_bytes(b"0.000", "little")
_TAB, _POINT, _MINUS, _PLUS, _ZERO, _E = b"\t.-+0e"
_LOG10_E, _LOG10_2 = 1 / log(10), log(2) / log(10)


@jit
def write_rows(
    out: Array, text: Array, starts: Array, variants: Indices, numbers: Floats, observed: Array
) -> tuple[int, int]:
    """Write a row for each variant whose `numbers` are finite. Returns the bytes and the rows.

    Those are beta, its standard error, the frequency and log p, (4, w). A variant v has the cells
    before them in `text` from starts[2v], and those after n from starts[2v + 1].
    """
    at = rows = 0
    for k in range(len(variants)):
        if isfinite(numbers[0, k] + numbers[1, k] + numbers[2, k] + numbers[3, k]):
            v = variants[k]
            at = _copy(out, at, text, starts[2 * v], starts[2 * v + 1])
            for column in range(3):
                at = _put(out, _number(out, at, numbers[column, k]), _TAB, 1)
            at = _put(out, _exponential(out, at, numbers[3, k]), _TAB, 1)
            at = _whole(out, at, observed[k], 1)
            at = _copy(out, at, text, starts[2 * v + 1], starts[2 * v + 2])
            rows = rows + 1
    return at, rows


@jit_inline
def _put(out: Array, at: int, word: int, length: int) -> int:
    """Like all that follow, it returns the place after what it wrote."""
    for byte in range(8):
        out[np.uint64(at) + np.uint64(byte)] = word >> 8 * byte
    return at + length


@jit_inline
def _copy(out: Array, at: int, text: Array, start: int, stop: int) -> int:
    for place in range(start, stop, 8):
        word = 0
        for byte in range(8):
            word |= int(np.int64(text[np.uint64(place) + np.uint64(byte)])) << 8 * byte
        _put(out, at + place - start, word, 8)
    return at + stop - start


@jit_inline
def _six_digits(number: int) -> int:
    high = np.uint32(number) // np.uint32(1000)
    return _TRIPLES[high] | _TRIPLES[np.uint32(number) - np.uint32(1000) * high] << 24


@jit_inline
def _whole(out: Array, at: int, number: int, least_digits: int) -> int:
    """Of at most twelve digits."""
    digits = least_digits
    while number >= _POWERS[digits - _LEAST_EXPONENT]:
        digits += 1
    if digits > 6:
        at = _put(out, at, _six_digits(number // 10**6) >> 8 * (12 - digits), digits - 6)
        number, digits = number % 10**6, 6
    return _put(out, at, _six_digits(number) >> 8 * (6 - digits), digits)


@jit_inline
def _number(out: Array, at: int, x: float) -> int:
    if abs(x) < _POWERS[0]:
        return _put(out, at, _ZERO, 1)
    at, x = _put(out, at, _MINUS, int(x < 0)), abs(x)
    binary_exponent = (np.float64(x).view(np.int64) >> 52) - 1023
    exponent = floor(binary_exponent * _LOG10_2)
    exponent += x >= _POWERS[exponent + 1 - _LEAST_EXPONENT]
    return _decimal(out, at, x / _POWERS[exponent - _LEAST_EXPONENT], exponent)


@jit_inline
def _exponential(out: Array, at: int, log_x: float) -> int:
    """The number with this logarithm, even if it is too small for a float."""
    exponent = floor(log_x * _LOG10_E)
    return _decimal(out, at, exp(log_x - exponent * log(10)), exponent)


@jit_inline
def _decimal(out: Array, at: int, mantissa: float, exponent: int) -> int:
    """mantissa × 10^exponent to six digits: 0.00123450, 1.23450 or 1.23450e+01."""
    rounded = int(mantissa * 1e5 + 0.5)
    if rounded >= 10**6:
        rounded, exponent = 10**5, exponent + 1
    digits = _six_digits(rounded)
    if -4 <= exponent < 0:
        return _put(out, _put(out, at, _LEADING_ZEROS, 1 - exponent), digits, 6)
    at = _put(out, at, digits & 0xFF | _POINT << 8 | digits >> 8 << 16, 7)
    if exponent == 0:
        return at
    at = _put(out, at, _E | (_MINUS if exponent < 0 else _PLUS) << 8, 2)
    return _whole(out, at, abs(exponent), 2)
