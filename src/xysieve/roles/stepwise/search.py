"""Stepwise search of a pool of columns for those that predict one or more targets.

A candidate is tested against d targets, given k members, by its R² on the targets after both are
residualised on the members. With df degrees of freedom, R² is Beta(d/2, (df − k − d)/2) under the
null. The search works on inner products alone.
"""

from collections.abc import Iterator

import numpy as np
from scipy.special import betainccinv

from xysieve.core.arrays import Array, Floats, Indices, Mask
from xysieve.core.jit import jit_sums

# A column is used up when the members leave less than this share of its sum of squares.
_SPENT = 1e-9
_NOTHING = 1e-20  # a sum of squares that is rounding error
_BLOCK = 64


def r2_cutoff(level: Array | float, targets: int, df: Array | int) -> Floats:
    """The R² on so many targets that is significant at `level`, with df degrees of freedom."""
    return betainccinv(targets / 2, (df - targets) / 2, level)


class Pool:
    """Candidates, the columns of an (n, N) matrix, of which a search may take `most`."""

    def __init__(
        self, candidates: Floats, df: int, most: int, favoured: Mask | None = None
    ) -> None:
        self.vectors = np.ascontiguousarray(candidates.T)
        self.norms = np.einsum("ij,ij->i", self.vectors, self.vectors)
        self.favoured = np.zeros(len(self.norms), dtype=bool) if favoured is None else favoured
        self.df, self.most = df, most
        self.gram, self.taken = np.empty((0, 0)), 0

    def search_jointly(self, targets: Floats, level: float) -> Indices:
        """The members for all columns of `targets` together."""
        cutoffs = self._cutoffs((level, level), targets.shape[1])
        return self._run(targets.T @ self.vectors.T, targets.T @ targets, cutoffs, True, 0)

    def search_each(
        self,
        targets: Floats,
        levels: tuple[float, float],
        *,
        prune: bool = True,
        firsts: Indices | None = None,
    ) -> Iterator[Indices]:
        """The members for each column of `targets`. The second level is for favoured candidates.

        `firsts`, ascending, restricts each target to the candidates from that place on.
        """
        cutoffs = self._cutoffs(levels, 1)
        firsts = np.zeros(targets.shape[1], dtype=np.intp) if firsts is None else firsts
        norms = np.einsum("ij,ij->j", targets, targets).reshape(-1, 1, 1)
        for start in range(0, len(firsts), _BLOCK):
            block, offset = slice(start, start + _BLOCK), firsts[start]
            products = targets[:, block].T @ self.vectors[offset:].T
            for row, norm, first in zip(
                products, norms[block], firsts[block].tolist(), strict=True
            ):
                yield self._run(row[None, first - offset :], norm, cutoffs, prune, first)

    def _cutoffs(self, levels: tuple[float, float], targets: int) -> Floats:
        """What a candidate must pass at each level, given 0, 1, … members."""
        members = np.arange(min(self.most, self.df - targets, len(self.norms)))
        return r2_cutoff(np.array(levels)[:, None], targets, self.df - members)

    def _run(
        self, products: Floats, gram: Floats, cutoffs: Floats, prune: bool, first: int
    ) -> Indices:
        size, n = self.vectors.shape
        # Each member costs a row of the pool's Gram matrix. Once those have cost as much as the
        # whole would, it is formed, unless it is large and larger than the data.
        if 20 * self.taken > size and not self.gram.size and size <= max(n, 2000):
            self.gram = self.vectors @ self.vectors.T
        tail = (self.vectors[first:], self.norms[first:], self.favoured[first:])
        members = _search(*tail, self.gram, products, gram, cutoffs, prune)
        self.taken += len(members)
        return members + first


@jit_sums
def _search(
    pool: Floats,
    norms: Floats,
    favoured: Mask,
    pool_gram: Floats,
    products: Floats,
    gram: Floats,
    cutoffs: Floats,
    prune: bool,
) -> Indices:
    """Add the strongest candidate that passes, and with `prune` drop members that no longer do.

    `products` (d, N) are the targets' inner products with the pool, and `gram` (d, d) with each
    other. Favoured candidates go first, and are held to the second row of `cutoffs`.
    """
    size = len(pool)
    most = min(cutoffs.shape[1], size)
    members = np.empty(most, np.intp)
    member_products = np.empty((most, size))
    count = 0
    for _ in range(5 * most):  # adding and dropping could go round in a circle
        whitener = _whitener(members, count, member_products, products, gram)
        weakest = _weakest_failing(whitener, members, count, favoured, cutoffs) if prune else -1
        if weakest >= 0:
            count -= 1
            members[weakest] = members[count]
            for i in range(size):
                member_products[weakest, i] = member_products[count, i]
            continue
        if count == most:
            break
        r2 = _candidate_r2(whitener, count, member_products, products, norms)
        best, priority = -1, 0.0
        for i in range(size):
            if r2[i] + 2 * favoured[i] > priority and r2[i] > cutoffs[int(favoured[i]), count]:
                best, priority = i, r2[i] + 2 * favoured[i]
        if best < 0:
            break
        members[count] = best
        count += 1
        if r2[best] > 1 - _SPENT or (count == most and not prune):
            break
        _products(pool, pool_gram, best, member_products[count - 1])
    return members[:count]


@jit_sums
def _products(pool: Floats, pool_gram: Floats, member: int, out: Floats) -> None:
    """A member's inner products with the pool, which may be a tail of that in `pool_gram`."""
    first = len(pool_gram) - len(pool)
    if first >= 0:
        for i in range(len(pool)):
            out[i] = pool_gram[first + member, first + i]
        return
    vector = pool[member]
    for i in range(len(pool)):
        total = 0.0
        for t in range(len(vector)):
            total += pool[i, t] * vector[t]
        out[i] = total


@jit_sums
def _whitener(
    members: Indices, count: int, member_products: Floats, products: Floats, gram: Floats
) -> Floats:
    """Gram–Schmidt on the members, then the targets: row r gives the r-th orthonormal vector."""
    size = count + len(gram)
    whitener = np.zeros((size, size))
    inner = np.empty(size)
    for r in range(size):
        for s in range(r + 1):
            if r < count:
                inner[s] = member_products[r, members[s]]
            elif s < count:
                inner[s] = products[r - count, members[s]]
            else:
                inner[s] = gram[r - count, s - count]
        left = inner[r]
        whitener[r, r] = 1.0
        for s in range(r):
            along = 0.0
            for t in range(s + 1):
                along += whitener[s, t] * inner[t]
            left -= along * along
            for t in range(s + 1):
                whitener[r, t] -= along * whitener[s, t]
        scale = 1 / np.sqrt(left) if left > _SPENT / 2 * inner[r] else 0.0
        for t in range(r + 1):
            whitener[r, t] *= scale
    return whitener


@jit_sums
def _weakest_failing(
    whitener: Floats, members: Indices, count: int, favoured: Mask, cutoffs: Floats
) -> int:
    """The place of the weakest member that fails its test given the others, or −1."""
    weakest, lowest = -1, 1.0
    for s in range(count):
        on_targets = total = 0.0
        for r in range(s, len(whitener)):
            total += whitener[r, s] ** 2
            if r >= count:
                on_targets += whitener[r, s] ** 2
        r2 = on_targets / total if whitener[s, s] > 0 else 0.0
        if r2 < lowest and r2 < cutoffs[int(favoured[members[s]]), count - 1]:
            weakest, lowest = s, r2
    return weakest


@jit_sums
def _candidate_r2(
    whitener: Floats, count: int, member_products: Floats, products: Floats, norms: Floats
) -> Floats:
    """Each candidate's R² on the targets given the members; 0 if the members explain it."""
    size = len(norms)
    sums = np.zeros((3, size))
    on_members, on_targets, along = sums[0], sums[1], sums[2]
    for r in range(len(whitener)):
        for s in range(r + 1):
            source = member_products[s] if s < count else products[s - count]
            weight = whitener[r, s]
            for i in range(size):
                along[i] += weight * source[i]
        explained = on_members if r < count else on_targets
        for i in range(size):
            explained[i] += along[i] * along[i]
            along[i] = 0.0
    for i in range(size):
        left = norms[i] - on_members[i]
        on_targets[i] = on_targets[i] / left if left > _SPENT * norms[i] + _NOTHING else 0.0
    return on_targets
