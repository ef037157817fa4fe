"""Exact ranks, by sorting words that hold a coarse key above the sample's number.

NumPy sorts short integers several times faster than it finds an order. Samples whose keys collide
get a second look at their true values, and a predictor with few values is counted, not sorted.
"""

from typing import Any, NamedTuple

import numpy as np

from xysieve.core.arrays import Array, Floats, Indices, Mask
from xysieve.core.bits import trailing_zeros
from xysieve.core.jit import jit, jit_inline, jit_part
from xysieve.core.sorting import sort_rows
from xysieve.screening.kernels.scratch import Scratch

GAP = np.finfo(float).max  # stands for a missing value, and ranks above every other
FEW_LEVELS = 4
SHORT_WORDS_UP_TO = 2**14  # beyond this n, 32 bits leave the key so little room that most collide
_AT_ONCE = 64  # words whose collisions are noted in the bits of one number
_LONGEST_RUN = 8  # of colliding keys, beyond which it pays to gather all values


class Ranks(NamedTuple):
    """The ranks of w predictors over n samples. Matrices are (w, n), and vectors (w,)."""

    centred: Floats  # 2·midrank − n − 1, by sample
    untied: Floats  # pairs of samples whose values differ
    squares: Floats  # the sum of centred²
    distinct: Mask  # whether a predictor was sorted, and has no ties
    levels: Array  # distinct values of a few-valued predictor, else 0
    codes: Array  # where levels > 0: each sample's level
    order: Array  # where levels == 0: the samples, in ascending order of value
    bounds: Array  # where also tied: start + stop of the run of ties at each place in the order


def rank_rows(
    rows: Floats,
    scratch: Scratch,
    count_levels: bool = True,
    centre_untied: bool = True,
    in_place: bool = False,
) -> Ranks:
    """Rank each row of a finite, C-contiguous matrix.

    The `order` of a row without ties says all, so its `centred` ranks can be left unwritten.
    `in_place`, they replace the values, which leaves less to keep in cache.
    """
    w, n = rows.shape
    ranks = Ranks(
        centred=rows if in_place else scratch("centred", (w, n)),
        untied=np.full(w, n * (n - 1) / 2),  # these two stand unless ties are found
        squares=np.full(w, n * (n * n - 1.0) / 3),
        distinct=np.zeros(w, bool),
        levels=np.zeros(w, np.uint8),
        codes=scratch("codes", (w, n), np.uint8),
        order=scratch("order", (w, n), np.uint32),
        bounds=scratch("bounds", (w, n), np.int32),
    )
    if count_levels and _may_be_few_valued(rows):
        _rank_few_valued(rows, ranks)
    many = np.flatnonzero(ranks.levels == 0)
    words = scratch("words", (len(many), n), np.int32 if n <= SHORT_WORDS_UP_TO else np.int64)
    sample_bits = (n - 1).bit_length()
    largest_key = np.float32(2 ** min(8 * words.itemsize - 1 - sample_bits, 24) - 1)
    samples, offsets = np.arange(n, dtype=words.dtype), np.empty(n, np.float32)
    _pack(rows, many, words, words.dtype.type(2**sample_bits), largest_key, samples, offsets)
    sort_rows(words)
    _unpack(rows, many, words, 2**sample_bits - 1, ranks.order, ranks.distinct)
    if len(unsettled := many[~ranks.distinct[many]]):
        jumbled = _settle(rows, unsettled, ranks)
        ranks.order[jumbled] = np.argsort(rows[jumbled])
        _settle(rows, jumbled, ranks)
    if centre_untied:
        _centre_untied(ranks, np.arange(1.0 - n, n, 2))
    return ranks


def _may_be_few_valued(rows: Floats) -> bool:
    """From the first values alone. It spares data without ties a kernel's compilation."""
    first = rows[:, : FEW_LEVELS + 1].T.copy()
    repeats = np.count_nonzero(first == first[:, None]) - first.size
    return len(first) <= FEW_LEVELS or bool(repeats)


@jit
def _rank_few_valued(rows: Floats, ranks: Ranks) -> None:
    n = rows.shape[1]
    for k in range(len(rows)):
        x, codes, centred = rows[k], ranks.codes[k], ranks.centred[k]
        levels, a, b, c = _lowest_levels(x)
        if levels > FEW_LEVELS:
            continue
        above_a = above_b = above_c = 0
        for i in range(n):
            codes[i] = np.uint8(x[i] > a) + np.uint8(x[i] > b) + np.uint8(x[i] > c)
            above_a += x[i] > a
            above_b += x[i] > b
            above_c += x[i] > c
        # A centred rank is the number of samples below, less the number above.
        r0, r1 = float(-above_a), float(n - above_a - above_b)
        r2, r3 = float(n - above_b - above_c), float(n - above_c)
        for i in range(n):
            centred[i] = (r3 if codes[i] > 2 else r2) if codes[i] > 1 else (r1 if codes[i] else r0)
        n0, n1, n2, n3 = n - above_a, above_a - above_b, above_b - above_c, above_c
        ranks.levels[k] = levels
        ranks.untied[k] = n0 * above_a + n1 * above_b + n2 * above_c
        ranks.squares[k] = n0 * r0 * r0 + n1 * r1 * r1 + n2 * r2 * r2 + n3 * r3 * r3


@jit_part
def _lowest_levels(x: Floats) -> tuple[int, float, float, float]:
    """Count distinct values until there are too many, and return the lowest three."""
    levels, a, b, c, d = 0, np.inf, np.inf, np.inf, np.inf
    for start in range(0, len(x), 64):
        part = x[start : start + 64]
        unknown = 0
        for i in range(len(part)):
            unknown += (part[i] != a) & (part[i] != b) & (part[i] != c) & (part[i] != d)
        if not unknown:
            continue
        for i in range(len(part)):
            v = part[i]
            if np.int64(v == a) + np.int64(v == b) + np.int64(v == c) + np.int64(v == d) == 0:
                levels += 1
                if levels > FEW_LEVELS:
                    return levels, a, b, c
                a, b, c, d = min(a, v), min(b, max(a, v)), min(c, max(b, v)), max(c, v)
    return levels, a, b, c


@jit
def _pack(
    rows: Floats,
    many: Array,
    words: Array,
    step: Any,
    largest_key: Any,
    samples: Array,
    offsets: Array,
) -> None:
    """Keys follow a sigmoid through the bulk of the values, so any offset or tail spreads well.

    Every operation on the way is monotone after rounding: keys may collide, but never cross.
    """
    n = rows.shape[1]
    for slot in range(len(many)):
        x, word = rows[many[slot]], words[slot]
        first, middle, last = _value_near(x, 0), _value_near(x, n // 2), _value_near(x, n - 1)
        centre = max(min(first, middle), min(max(first, middle), last))
        spread = 0.0
        for i in range(0, n, max(n // 12, 1)):
            spread += abs(_value_near(x, i) - centre) / 12
        if spread == 0:
            for i in range(n):
                spread = max(spread, abs(x[i] - centre) * (x[i] != GAP))
        scale = 1 / min(max(spread, 1e-300), 1e300)
        for i in range(n):
            offsets[i] = (x[i] - centre) * scale
        for i in range(n):
            size = largest_key - largest_key / (np.float32(1) + abs(offsets[i]))
            word[i] = np.int32(np.copysign(size, offsets[i])) * step + samples[i]


@jit_inline
def _value_near(x: Floats, i: int) -> float:
    """The value at i or, if that is a gap, the last one before it."""
    for back in range(len(x)):
        if x[i - back] != GAP:
            return x[i - back]
    return 0.0


@jit
def _unpack(
    rows: Floats, many: Array, words: Array, samples: int, orders: Array, distinct: Mask
) -> None:
    """Read the orders off sorted words. That of a row that is not `distinct` is nearly right."""
    for slot in range(len(many)):
        k, word = many[slot], words[slot]
        order = orders[k]
        for t in range(len(order)):
            order[t] = word[t] & samples
        distinct[k] = _untangle(rows[k], word, samples, order)


@jit_part
def _untangle(x: Floats, word: Array, samples: int, order: Array) -> bool:
    """Order by value the few samples whose keys collide. Gives up at a tie or a long run."""
    for start in range(0, len(x) - 1, _AT_ONCE):
        part, collisions = word[start : start + _AT_ONCE + 1], np.int64(0)
        for t in range(len(part) - 1):
            collisions |= np.int64((part[t] | samples) == (part[t + 1] | samples)) << t
        while collisions:
            place = t = start + 1 + trailing_zeros(collisions)
            collisions &= collisions - 1
            while place > 0 and x[order[place]] <= x[order[place - 1]]:
                if x[order[place]] == x[order[place - 1]] or t - place == _LONGEST_RUN:
                    return False
                order[place], order[place - 1] = order[place - 1], order[place]
                place -= 1
    return True


@jit
def _centre_untied(ranks: Ranks, in_order: Floats) -> None:
    """Deal out the centred ranks that all rows without ties have."""
    w, n = ranks.centred.shape
    for k in range(w):
        if ranks.distinct[k]:
            order, centred = ranks.order[k], ranks.centred[k]
            for t in range(n):
                centred[order[t]] = in_order[t]


def _settle(rows: Floats, which: Indices, ranks: Ranks) -> Indices:
    """Returns those of these rows that were too jumbled."""
    settled = np.empty(len(which), bool)
    _settle_each(rows, which, ranks, np.empty(rows.shape[1]), settled)
    return which[~settled]


@jit
def _settle_each(rows: Floats, which: Indices, ranks: Ranks, values: Floats, settled: Mask) -> None:
    for slot in range(len(which)):
        settled[slot] = _settle_row(rows[which[slot]], which[slot], ranks, values)


@jit_part
def _settle_row(x: Floats, k: int, ranks: Ranks, values: Floats) -> bool:
    """Finish a nearly right order by insertion, and rank its ties. Gives up if it is far off."""
    n = len(x)
    order, centred, bounds = ranks.order[k], ranks.centred[k], ranks.bounds[k]
    budget = 16 * n
    values[0] = x[order[0]]
    for t in range(1, n):
        sample = order[t]
        values[t] = value = x[sample]
        if value < values[t - 1]:
            place = t
            while place > 0 and value < values[place - 1]:
                values[place], order[place] = values[place - 1], order[place - 1]
                place -= 1
            values[place], order[place] = value, sample
            budget -= t - place
            if budget < 0:
                return False
    tied = False
    for t in range(n - 1):
        tied |= values[t] == values[t + 1]
    if not tied:
        ranks.distinct[k] = True
        return True
    start = untied = bounds[0] = 0
    for t in range(n - 1):  # the products keep unpredictable branches out of both passes
        start = max(start, (t + 1) * (values[t] != values[t + 1]))
        bounds[t + 1] = start
        untied += start
    stop, following, squares = n, n, 0.0
    for back in range(n):
        last = np.uint64(n - 1 - back)
        start = bounds[last]
        stop += (following - stop) * (start != following)
        bounds[last], following = start + stop, start
        centred[order[last]] = rank = float(start + stop - n)
        squares += rank * rank
    ranks.untied[k], ranks.squares[k] = untied, squares
    return True
