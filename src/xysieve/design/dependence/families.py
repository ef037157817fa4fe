"""Close relatives, who must not end up on both sides of a split."""

from collections.abc import Iterator

import numpy as np

from xysieve.core.arrays import Array, Indices
from xysieve.design.dependence.kinship import Kinship

MOST_SAMPLES = 50_000  # since every pair is looked at
_CLOSE = 0.35  # between the kinship of the first degree, ½, and that of the second
_NEAREST = 4
_LARGEST = 0.1  # share of the samples in one family
_VARIANTS = 2000  # enough to tell the degrees apart
_CELLS_AT_ONCE = 2**23


def families(kinship: Kinship, labels: Indices) -> Indices:
    """Join the groups with these labels along their closest ties, while they stay small."""
    from scipy.cluster.hierarchy import DisjointSet

    if (n := len(labels)) > MOST_SAMPLES:
        return labels
    ties, groups = list[tuple[float, int, int]](), DisjointSet(range(n))
    for sample, first in enumerate(np.unique(labels, return_index=True)[1][labels].tolist()):
        groups.merge(sample, first)
    for first, rows in _rows(kinship):
        np.fill_diagonal(rows[:, first:], 0)
        nearest = np.argpartition(-rows, min(_NEAREST, n - 1), axis=1)[:, :_NEAREST]
        own, place = np.nonzero(np.take_along_axis(rows, nearest, axis=1) > _CLOSE)
        near = nearest[own, place]
        ties += zip(rows[own, near].tolist(), (first + own).tolist(), near.tolist(), strict=True)
    for _, one, other in sorted(ties, reverse=True):
        if groups.subset_size(one) + groups.subset_size(other) <= _LARGEST * n:
            groups.merge(one, other)
    return np.array([groups[sample] for sample in range(n)])


def _rows(kinship: Kinship) -> Iterator[tuple[int, Array]]:
    """The kinship matrix, a few rows at a time, with the place of the first."""
    if kinship.matrix is not None:
        yield 0, kinship.full.copy()
        return
    assert kinship.variants is not None
    G = np.hstack([*kinship.variants.thinned(_VARIANTS)])
    scale = len(G) / np.einsum("ij,ij->i", G, G).sum()
    step = max(_CELLS_AT_ONCE // len(G), 1)
    yield from ((at, G[at : at + step] @ G.T * scale) for at in range(0, len(G), step))
