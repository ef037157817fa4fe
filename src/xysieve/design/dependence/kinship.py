"""The samples' kinship: a matrix or, for many samples, the variants that would make it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
from scipy.linalg.blas import ssymm

from xysieve.core.arrays import Array, Floats, Indices, Mask
from xysieve.design.dependence.variants import Variants
from xysieve.solvers.krylov import Product, spectra

NO_CHROMOSOME = -1
MOST_FOR_A_MATRIX = 4000  # samples, beyond which products with the variants are quicker
_PROBES = 24
_LEADING = 0.002  # the least share of the kinship's trace that makes an axis stand out
_POWER_STEPS = 3


@dataclass(frozen=True, eq=False)
class Kinship:
    """A covariance K of the samples, with a mean diagonal of one."""

    matrix: Array | None  # single precision in Fortran's order, of which the lower triangle counts
    variants: Variants | None  # if it was estimated
    chromosomes: Indices | None  # (p,) the one that is left out for each predictor, if any are
    tested: Indices  # the predictors that are tested under it
    probes: Floats  # (n, k) random signs, which do not depend on the order of the samples
    largest: float = 0.0  # a bound on the eigenvalues

    @classmethod
    def given(cls, matrix: Floats, tested: Indices, order: Indices) -> "Kinship":
        """From a covariance in any units. See `Resampler.order`."""
        means = matrix.mean(axis=0)
        centred = matrix - means - means[:, None] + means.mean()
        centred /= centred.diagonal().mean()
        return cls(
            np.asfortranarray(centred, np.float32), None, None, tested, _signs(order)
        )._bounded()

    @classmethod
    def estimated(
        cls, variants: Variants, chromosomes: Indices | None, tested: Indices, order: Indices
    ) -> "Kinship":
        small = variants.n <= MOST_FOR_A_MATRIX
        matrix = variants.gram(variants.n) / np.float32(variants.count) if small else None
        return cls(matrix, variants, chromosomes, tested, _signs(order))._bounded()

    def _bounded(self) -> "Kinship":
        nodes, _ = next(spectra(self.times, self.probes[:, :2], 10))
        return replace(self, largest=1.1 * nodes.max())

    def on(self, rows: Indices | Mask) -> "Kinship":
        everyone = np.arange(len(self.probes))
        if np.array_equal(rows := everyone[rows], everyone):
            return self
        matrix = None if self.matrix is None else self.full[np.ix_(rows, rows)].T
        variants = self.variants and self.variants.on(rows)
        return replace(self, matrix=matrix, variants=variants, probes=self.probes[rows])

    def among(self, columns: Indices) -> "Kinship":
        """For an X that has only these predictors."""
        chromosomes = None if self.chromosomes is None else self.chromosomes[columns]
        return replace(self, chromosomes=chromosomes, tested=np.arange(len(columns)))

    def testing(self, scored: Mask) -> "Kinship":
        """For these predictors. The others go with the first, only to be set aside again."""
        chromosomes, tested = self.chromosomes, np.flatnonzero(scored)
        if chromosomes is not None:
            chromosomes = np.where(scored, chromosomes, chromosomes[tested[0]])
        return replace(self, chromosomes=chromosomes, tested=tested)

    @cached_property
    def full(self) -> Array:
        """The matrix with both its triangles."""
        assert self.matrix is not None
        return np.tril(self.matrix) + np.tril(self.matrix, -1).T

    @cached_property
    def left_out(self) -> Indices:
        """For each of the `tested` predictors, the chromosome that its kinship lacks."""
        if self.chromosomes is None:
            return np.full(len(self.tested), NO_CHROMOSOME)
        return self.chromosomes[self.tested]

    def times(self, A: Floats) -> Floats:
        if self.matrix is not None:
            return _product(self.matrix, A)
        assert self.variants is not None
        return self.variants.times(A, np.full(A.shape[1], NO_CHROMOSOME))

    def leaving_out(self, chromosomes: Indices) -> Iterator[tuple[Mask, Product]]:
        """For columns that each go without a chromosome: some of them, and their product."""
        if self.matrix is None:
            assert self.variants is not None
            yield np.ones(len(chromosomes), bool), partial(self.variants.times, without=chromosomes)
            return
        for chromosome in np.unique(chromosomes).tolist():
            matrix = self.matrix
            if self.variants and (own := self.variants.of(chromosome)).count:
                # (all − own) / (the others' count), with both signs turned so as to work in place
                matrix = own.gram(len(matrix))
                matrix -= self.matrix * np.float32(self.variants.count)
                matrix /= np.float32(own.count - self.variants.count)
            yield chromosomes == chromosome, partial(_product, matrix)

    @cached_property
    def leading(self) -> tuple[Floats, Floats]:
        """The eigenvalues that stand out, as those of populations do, and their vectors."""
        image = self.probes
        for _ in range(_POWER_STEPS + 1):
            image = self.times(basis := np.linalg.qr(image)[0])
        values, vectors = np.linalg.eigh(basis.T @ image)
        kept = values > max(_LEADING * len(basis), 2)
        return values[kept], basis @ vectors[:, kept]


def _signs(order: Indices) -> Floats:
    return np.random.default_rng(0).choice([-1.0, 1.0], (len(order), _PROBES))[np.argsort(order)]


def _product(matrix: Array, A: Floats) -> Floats:
    return ssymm(1, matrix, A.astype(np.float32).T, side=1, lower=True).T.astype(float)
