"""Kendall's numerator, Σ over pairs of sign(Δx)·sign(Δy), for many x and many y. All exact.

Three kernels share the work. Up to `BITS_UP_TO` samples, each pair is one bit, and x meets y by
XOR and popcount. Beyond, inversions are counted in a shallow tree. A few-valued x needs only a
running count per level, and many such x run side by side in vector lanes.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from xysieve.core.arrays import Array, Floats
from xysieve.core.bits import popcount
from xysieve.core.jit import intrinsic, jit
from xysieve.screening.kernels.ranks import Ranks, rank_rows
from xysieve.screening.kernels.scratch import Scratch

BITS_UP_TO = 1152
_FAN = 16  # children of a node in the counting tree
_TREES_AT_ONCE = 12  # responses whose trees are kept in cache together
_WORDS_AT_ONCE = 512  # of x's pair bits, which then stay in the fastest cache
_LANES = 32
_NO_LEVEL = 255
_STEPS_IN_A_BYTE = 28  # which make at most 14 × 14 rising pairs


@dataclass(frozen=True)
class Concordance:
    """The responses, in the forms that the kernels read."""

    ranks: Ranks
    walks: Array  # each response's order; then, for the tied ones, the order with ties reversed
    second_walk: Array  # (q,) the row of `walks` that holds the reversed order, or the same one
    tables: tuple[Array, ...]  # pair bits, or places in the order

    @classmethod
    def prepare(cls, rows: Floats) -> "Concordance":
        """From the responses, one to a row."""
        q, n = rows.shape
        ranks = rank_rows(rows, Scratch(), count_levels=False)
        tied = np.flatnonzero(~ranks.distinct)
        walks = np.full((q + len(tied), n + -n % 4), n, np.uint32)  # sample n has no level
        walks[:q, :n] = ranks.order
        second_walk = np.arange(q)
        second_walk[tied] = q + np.arange(len(tied))
        for j in tied:
            _reverse_ties(ranks.order[j], ranks.bounds[j], walks[second_walk[j]])
        if n <= BITS_UP_TO:
            return cls(ranks, walks, second_walk, _all_pair_bits(ranks))
        places = np.empty((len(walks), n), np.uint32)
        np.put_along_axis(places, walks[:, :n], np.arange(n, dtype=np.uint32), axis=1)
        return cls(ranks, walks, second_walk, _by_sample(places[:q], ranks))

    def count(self, x: Ranks, scratch: Scratch) -> Floats:
        """Concordant less discordant pairs, of shape (predictors, responses)."""
        w, n = x.centred.shape
        counts = np.empty((w, len(self.second_walk)))
        few, many = np.flatnonzero(x.levels), np.flatnonzero(x.levels == 0)
        if len(few):
            codes = empty_lanes(n, len(few), scratch)
            codes[:n, : len(few)] = x.codes[few].T
            counts[few] = self.count_levels(codes, int(x.levels.max()), x.untied[few])
        if len(many) and n <= BITS_UP_TO:
            bits, ties = self.tables
            _count_by_bits(x, many, bits, ties, self.ranks.untied, counts)
        elif len(many):
            for at, places in enumerate(self.tables):
                _count_inversions(x, many, places, counts, at * _TREES_AT_ONCE)
        return counts

    def count_levels(self, codes: Array, levels: int, untied: Floats) -> Floats:
        """The same for few-valued predictors, whose codes stand in `empty_lanes`."""
        rising = _count_rising(codes, levels, self.walks)[:, : len(untied)]
        # A pair that ties in y rises in exactly one of the two walks, so it adds nothing.
        return (rising[: len(self.second_walk)] + rising[self.second_walk] - untied).T


def empty_lanes(n: int, w: int, scratch: Scratch) -> Array:
    """Room for the codes of w predictors in its first n rows and w columns."""
    codes = scratch("lanes", (n + 1, w + -w % _LANES), np.uint8)
    codes[n], codes[:, w:] = _NO_LEVEL, _NO_LEVEL
    return codes


def _by_sample(places: Array, ranks: Ranks) -> tuple[Array, ...]:
    """For each group of responses, (n, 1 or 3, group): place, then the bounds of its ties."""
    q, n = places.shape
    groups = []
    for at in range(0, q, _TREES_AT_ONCE):
        group = slice(at, at + _TREES_AT_ONCE)
        layers = [places[group]]
        if not ranks.distinct[group].all():
            ordered = np.take_along_axis(ranks.centred[group], ranks.order[group], axis=1)
            starts = np.where(np.diff(ordered, prepend=-np.inf) > 0, np.arange(n), 0)
            start = np.take_along_axis(np.maximum.accumulate(starts, axis=1), layers[0], axis=1)
            layers += [start, ranks.centred[group] + n - start]
        trees = np.arange(len(layers[0]))[:, None] * 64 * _FAN ** _tree_depth(n)
        groups.append((np.array(layers) + trees).transpose(2, 0, 1).astype(np.uint32, order="C"))
    return tuple(groups)


@intrinsic
def _count_past(_: Any, counts: Any, offset: Any, child: Any) -> Any:
    """Add one to the later siblings of counts.flat[offset + child], as one portable vector."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        int32 = ir.IntType(32)
        vector = ir.VectorType(int32, _FAN)
        data = context.make_array(signature.args[0])(context, builder, args[0]).data
        node = builder.add(args[1], builder.and_(args[2], args[2].type(-_FAN)))
        address = builder.bitcast(builder.gep(data, [node]), vector.as_pointer())
        sibling = builder.and_(builder.trunc(args[2], int32), int32(_FAN - 1))
        first = builder.insert_element(vector(None), sibling, int32(0))
        child = builder.shuffle_vector(first, first, vector(None))
        past = builder.sext(builder.icmp_signed(">", vector(list(range(_FAN))), child), vector)
        builder.store(builder.sub(builder.load(address, align=4), past), address, align=4)
        return context.get_dummy_value()

    return types.void(counts, types.int64, types.int64), emit


@jit
def _reverse_ties(order: Array, bounds: Array, out: Array) -> None:
    for t in range(len(order)):
        out[t] = order[np.uint32(bounds[t] - 1 - t)]


@jit
def _triangle_words(n: int) -> int:
    words = 0
    for first in range(0, n, 64):
        words += max(n - first - 32, 32)
    return words


@jit
def _write_triangle(order: Array, work: Array, out: Array) -> None:
    """One bit for each pair of samples: which of the two comes first in `order`.

    The segment for samples first…first+63 holds, for each later sample, which of those 64 precede
    it. Pairs within the 64 would stand twice, so those words are folded into 32.
    """
    n = len(order)
    preceding, bit = work[0], work[1]
    end = 0
    for first in range(0, n, 64):
        for b in range(64):
            bit[first + b] = np.uint64(1) << np.uint64(b)
        seen = np.uint64(0)
        for t in range(n):
            sample = order[t]
            preceding[sample] = seen
            seen |= bit[sample]
        own, later, segment = preceding[first:], preceding[first + 64 : n], out[end:]
        for b in range(32):  # sample b keeps its 32 successors, and b + 32 takes the other bits
            lowest = np.uint64(1) << np.uint64(b)
            window = np.uint64(0x1_FFFF_FFFE) << np.uint64(b)
            segment[b] = (own[b] & window) | (own[b + 32] & ~(window | lowest))
        for b in range(len(later)):
            segment[32 + b] = later[b]
        for b in range(64):
            bit[first + b] = 0
        end += 32 + len(later)


@jit
def _pair_bits(ranks: Ranks, k: int, work: Array, bits: Array, ties: Array) -> bool:
    """Write row k's triangle and, if it has ties, which pairs tie. Returns whether it has."""
    n = ranks.order.shape[1]
    _write_triangle(ranks.order[k], work, bits)
    if ranks.distinct[k]:
        return False
    reversed_ties = np.empty(n, np.uint32)
    _reverse_ties(ranks.order[k], ranks.bounds[k], reversed_ties)
    _write_triangle(reversed_ties, work, ties)
    for b in range(len(ties)):
        ties[b] ^= bits[b]
    return True


def _all_pair_bits(ranks: Ranks) -> tuple[Array, Array]:
    q, n = ranks.order.shape
    words = _triangle_words(n)
    bits, ties = np.zeros((2, q, words + -words % 16), np.uint64)  # whole vectors
    work = np.zeros((2, n + 64), np.uint64)
    for j in range(q):
        _pair_bits(ranks, j, work, bits[j], ties[j])
    return bits, ties


@jit
def _count_by_bits(
    x: Ranks, many: Array, y_bits: Array, y_ties: Array, y_untied: Floats, counts: Floats
) -> None:
    n, (q, words) = x.order.shape[1], y_bits.shape
    pairs = n * (n - 1) / 2
    work = np.zeros((2, n + 64), np.uint64)
    bits, ties = np.zeros(words, np.uint64), np.zeros(words, np.uint64)
    for k in many:
        x_tied = _pair_bits(x, k, work, bits, ties)
        for j in range(q):
            counts[k, j] = (
                pairs if x_tied and y_untied[j] < pairs else min(x.untied[k], y_untied[j])
            )
        for start in range(0, words, _WORDS_AT_ONCE):
            part = range(np.uint64(start), np.uint64(min(start + _WORDS_AT_ONCE, words)))
            for j in range(q):
                discordant = tied = 0
                if x_tied and y_untied[j] < pairs:
                    for b in part:
                        either = ties[b] | y_ties[j, b]
                        tied += popcount(either)
                        discordant += popcount((bits[b] ^ y_bits[j, b]) & ~either)
                elif x_tied:
                    for b in part:
                        discordant += popcount((bits[b] ^ y_bits[j, b]) & ~ties[b])
                elif y_untied[j] < pairs:
                    for b in part:
                        discordant += popcount((bits[b] ^ y_bits[j, b]) & ~y_ties[j, b])
                else:
                    for b in part:
                        discordant += popcount(bits[b] ^ y_bits[j, b])
                counts[k, j] -= tied + 2 * discordant


@jit
def _tree_depth(n: int) -> int:
    depth = 2
    while 64 * _FAN**depth <= n:
        depth += 1
    return depth


@jit
def _count_inversions(x: Ranks, many: Array, places: Array, counts: Floats, first: int) -> None:
    """Walk up x, and ask of each response how many samples already passed lie below this one.

    A tree's leaves are words with a bit per place. Each level above holds, for each child of a
    node, the count in the children before it. Tied x are all asked before any is entered.
    """
    n, layers, q = places.shape
    depth = _tree_depth(n)
    leaves = np.empty(q * _FAN**depth, np.uint64)
    nodes = np.empty((depth, len(leaves)), np.int32)
    below = np.empty(q, np.int64)
    for k in many:
        order, bounds = x.order[k], x.bounds[k]
        tied = not x.distinct[k]
        for j in range(q):
            below[j] = 0
            for level in range(depth):
                start = j * _FAN ** (depth - level)
                nodes[level, start : start + n // (64 * _FAN**level) + _FAN].fill(0)
            leaves[j * _FAN**depth :][: n // 64 + 1].fill(0)
        entered = 0
        for t in range(n):
            sample = order[t]
            # Without ties in y, ask at its place. With them, ask at both bounds of its run.
            for layer in range(1 if layers > 1 else 0, layers):
                for j in range(q):
                    place = places[sample, layer, j]
                    # A place is a leaf's number, then 6 bits within it. A level drops 4 more.
                    lower = (np.uint64(1) << np.uint64(place & 63)) - np.uint64(1)
                    leaf, parent = np.uint64(place >> 6), np.uint64(place >> 10)
                    below[j] += popcount(leaves[leaf] & lower) + nodes[0, leaf] + nodes[1, parent]
                for level in range(2, depth):
                    for j in range(q):
                        child = np.uint64(places[sample, layer, j] >> (6 + 4 * level))
                        below[j] += nodes[level, child]
            if tied and bounds[t] != entered + t + 1:
                continue
            for passed in range(entered, t + 1):
                sample = order[np.uint64(passed)]
                for j in range(q):
                    place = places[sample, 0, j]
                    leaves[np.uint64(place >> 6)] |= np.uint64(1) << np.uint64(place & 63)
                    _count_past(nodes, 0, place >> 6)
                    _count_past(nodes, len(leaves), place >> 10)
                for level in range(2, depth):
                    for j in range(q):
                        node = places[sample, 0, j] >> (6 + 4 * level)
                        _count_past(nodes, level * len(leaves), node)
            entered = t + 1
        for j in range(q):
            counts[k, first + j] = below[j] * (1 if layers > 1 else 2) - x.untied[k]


@jit
def _count_rising(codes: Array, levels: int, walks: Array) -> Array:
    """For each walk and each column of codes, the pairs whose later sample has the higher code."""
    n, lanes = codes.shape
    rising = np.zeros((len(walks), lanes), np.int64)
    passed, recent = np.empty(lanes, np.int32), np.empty(lanes, np.int32)
    lower = np.zeros(lanes, np.uint8)
    equal = np.zeros(lanes, np.uint8)
    pairs = np.zeros(lanes, np.uint8)
    span = max(2**31 // n // _STEPS_IN_A_BYTE, 1) * _STEPS_IN_A_BYTE  # steps that 32 bits can count
    for j in range(len(walks)):
        for high in range(1, levels):
            passed.fill(0)
            for start in range(0, walks.shape[1], span):
                recent.fill(0)
                walk = walks[j, start : start + span]
                for at in range(0, len(walk), _STEPS_IN_A_BYTE):
                    _walk(
                        codes, walk[at : at + _STEPS_IN_A_BYTE], np.uint8(high), lower, equal, pairs
                    )
                    for k in range(lanes):
                        recent[k] += np.int32(pairs[k]) + np.int32(passed[k] * equal[k])
                        passed[k] += lower[k]
                        lower[k] = equal[k] = pairs[k] = 0
                for k in range(lanes):
                    rising[j, k] += recent[k]
    return rising


@jit
def _walk(codes: Array, walk: Array, level: Any, lower: Array, equal: Array, pairs: Array) -> None:
    """Count, in bytes, the codes below the level, those at it, and their rising pairs."""
    for t in range(0, len(walk), 4):
        a, b, c, d = walk[t], walk[t + 1], walk[t + 2], walk[t + 3]
        for k in range(codes.shape[1]):
            state = _step(
                codes[b, k], level, _step(codes[a, k], level, (lower[k], equal[k], pairs[k]))
            )
            lower[k], equal[k], pairs[k] = _step(
                codes[d, k], level, _step(codes[c, k], level, state)
            )


@jit
def _step(code: Any, level: Any, state: tuple[Any, Any, Any]) -> tuple[Any, Any, Any]:
    lower, equal, pairs = state
    at_level = code == level
    return (
        np.uint8(lower + (code < level)),
        np.uint8(equal + at_level),
        np.uint8(pairs + lower * at_level),
    )
