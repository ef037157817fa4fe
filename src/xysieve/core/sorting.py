"""Sorting many short rows of integers at once, each in a lane of the processor's vectors.

All rows go through the same network of comparisons, so there is no branch to mispredict.
"""

from functools import lru_cache
from itertools import groupby
from operator import itemgetter

import numpy as np

from xysieve.core.arrays import Array
from xysieve.core.jit import WORTH_COMPILING, jit, jit_inline
from xysieve.core.lanes import VECTOR_BYTES, load, ordered, store, transpose_square

_LANES = VECTOR_BYTES // 4
# A row must fill a square. And with AVX-512, NumPy sorts up to 512 values in registers.
_SHORTEST = 513 if VECTOR_BYTES == 64 else _LANES
_LONGEST = 2**13  # beyond this, the network's n·log²n comparisons lose to quicksort
_BLOCK_BITS = 9  # 2⁹ places stay in the first cache


def sort_rows(rows: Array) -> None:
    """``rows.sort(axis=1)``, for a C-contiguous matrix."""
    suits = rows.dtype == np.int32 and _SHORTEST <= rows.shape[1] <= _LONGEST
    if suits and rows.size >= WORTH_COMPILING:
        _sort_in_lanes(rows, _network(rows.shape[1]))
        rows = rows[len(rows) // _LANES * _LANES :]
    rows.sort(axis=1)


@lru_cache(maxsize=8)
def _network(n: int) -> Array:
    """Sets of eight places. Sorting each set in turn sorts n values. Place n is a spare.

    It is Batcher's bitonic sort, three rounds at a time. Two sorted runs are merged by comparing
    the one with the other's mirror image, and then places whose numbers differ in one bit, from
    the highest bit down. The last three bits are always taken together: a repeat changes nothing.
    Successive rounds that stay within blocks of places are done one block after the other.
    """
    bits = max((n - 1).bit_length(), 3)
    rounds, within_blocks = [], []
    for run in range(3, bits + 1):
        places = np.arange(2**bits).reshape(-1, 2, 2 ** (run - 1))
        places = places[(places[:, 1, 0] < n) | (run == 3)]  # a run without a partner is done
        mirrored = places.copy()
        mirrored[:, 1] = mirrored[:, 1, ::-1]
        for top in range(run, 0, -3):
            sets = (mirrored if top == run else places).reshape(-1, 8, 2 ** max(top - 3, 0))
            rounds.append(np.sort(sets, axis=1).swapaxes(1, 2).reshape(-1, 8))
            within_blocks.append(top <= _BLOCK_BITS)
    stages = []
    for within, alike in groupby(zip(within_blocks, rounds, strict=True), itemgetter(0)):
        sets = np.concatenate([sets for _, sets in alike])
        blocks = sets[:, 0] >> _BLOCK_BITS
        stages.append(sets[np.argsort(blocks, kind="stable")] if within else sets)
    network = np.minimum(np.concatenate(stages), n)
    return (_LANES * network[network[:, 1] < n]).astype(np.uint32)


@jit
def _sort_in_lanes(rows: Array, network: Array) -> None:
    n = rows.shape[1]
    room = np.empty((n + 3) * _LANES, np.int32)  # with the spare place, and slack to align
    lanes = room[-room.ctypes.data % 64 // 4 :]  # starts on a cache line
    for lane in range(_LANES):
        lanes[n * _LANES + lane] = np.iinfo(np.int32).max
    for first in range(0, len(rows) - _LANES + 1, _LANES):
        for left in range(0, n, _LANES):
            i = min(left, n - _LANES)  # the last square overlaps the one before
            transpose_square(rows, first * n + i, n, lanes, i * _LANES, _LANES, _LANES)
        _run(network, lanes)
        for left in range(0, n, _LANES):
            i = min(left, n - _LANES)
            transpose_square(lanes, i * _LANES, _LANES, rows, first * n + i, n, _LANES)


@jit_inline
def _run(network: Array, lanes: Array) -> None:
    """Sort each set of eight in registers, by the 19 comparisons that this takes."""
    for step in range(len(network)):
        s, t, u, v = network[step, 0], network[step, 1], network[step, 2], network[step, 3]
        w, x, y, z = network[step, 4], network[step, 5], network[step, 6], network[step, 7]
        a, b = load(lanes, s, _LANES), load(lanes, t, _LANES)
        c, d = load(lanes, u, _LANES), load(lanes, v, _LANES)
        e, f = load(lanes, w, _LANES), load(lanes, x, _LANES)
        g, h = load(lanes, y, _LANES), load(lanes, z, _LANES)
        (a, c), (b, d), (e, g), (f, h) = ordered(a, c), ordered(b, d), ordered(e, g), ordered(f, h)
        (a, e), (b, f), (c, g), (d, h) = ordered(a, e), ordered(b, f), ordered(c, g), ordered(d, h)
        (a, b), (c, d), (e, f), (g, h) = ordered(a, b), ordered(c, d), ordered(e, f), ordered(g, h)
        (c, e), (d, f) = ordered(c, e), ordered(d, f)
        (b, e), (d, g) = ordered(b, e), ordered(d, g)
        (b, c), (d, e), (f, g) = ordered(b, c), ordered(d, e), ordered(f, g)
        store(lanes, s, a), store(lanes, t, b), store(lanes, u, c), store(lanes, v, d)
        store(lanes, w, e), store(lanes, x, f), store(lanes, y, g), store(lanes, z, h)
