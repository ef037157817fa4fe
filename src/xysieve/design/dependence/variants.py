"""The standardised variants that a kinship is estimated from, kept at two bits a call."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.linalg.blas import ssyrk

from xysieve.core.arrays import Array, Floats, Indices, Mask
from xysieve.core.memory import require_memory
from xysieve.core.packed.calls import Calls, Samples
from xysieve.core.source import Source

RAREST = 0.01  # minor allele frequency: a rarer variant would give its carriers a huge kinship
OFF_A_CALL = 0.02  # alleles, beyond which a value is no rounded call
_NEAR_THE_MEAN = 0.25  # alleles: a gap may have been filled with the mean of more samples
_CELLS_AT_ONCE = 2**25


class Block(NamedTuple):
    """Some variants of one chromosome."""

    calls: Calls
    values: Floats  # (w, 4) of variance one, or zero for a variant that is not used
    chromosome: int

    @property
    def used(self) -> int:
        return int(self.values.any(axis=1).sum())

    def expanded(self) -> Array:
        """(n, w) in single precision."""
        codes = np.empty(self.calls.shape, np.uint8)
        values = self.values.astype(np.float32)
        self.calls.write_levels(np.tile(np.arange(4), (len(values), 1)), codes)
        expanded = codes * (values[:, 1] - values[:, 0])
        expanded += values[:, 0]
        if self.calls.counts[:, 3].any():
            expanded *= codes != 3
        return expanded


@dataclass(frozen=True, eq=False)
class Variants:
    """A matrix G of samples × variants."""

    blocks: tuple[Block, ...]

    @classmethod
    def read(cls, X: Source, columns: Indices, chromosomes: Indices) -> "Variants":
        """These columns, which lie on these chromosomes. Dosages are rounded to calls."""
        n, blocks = X.shape[0], []
        require_memory(n * len(columns) / 3, "estimating the kinship", "set kinship to none")
        for chromosome in np.unique(chromosomes).tolist():
            for calls in _calls(X.subset(columns=columns[chromosomes == chromosome])):
                values = calls.centred()
                frequency = calls.alleles / np.maximum(2 * calls.observed, 1)
                spread = np.sqrt((calls.counts * values**2).sum(axis=1) / n)
                used = (np.minimum(frequency, 1 - frequency) >= RAREST) & (spread > 0)
                blocks.append(
                    Block(calls, values / np.where(used, spread, np.inf)[:, None], chromosome)
                )
        return cls(tuple(blocks))

    @property
    def n(self) -> int:
        return self.blocks[0].calls.shape[0]

    @property
    def count(self) -> int:
        return sum(block.used for block in self.blocks)

    def on(self, rows: Indices | Mask) -> "Variants":
        samples = self.blocks[0].calls.samples.on(rows)
        return replace(
            self, blocks=tuple(x._replace(calls=x.calls[samples, :]) for x in self.blocks)
        )

    def of(self, chromosome: int) -> "Variants":
        return Variants(tuple(block for block in self.blocks if block.chromosome == chromosome))

    def gram(self, n: int) -> Array:
        """G·Gᵀ in single precision. Only its lower triangle is filled."""
        total = np.zeros((n, n), np.float32, order="F")
        for block in self.blocks:
            ssyrk(1, block.expanded().T, 1, total, trans=True, lower=True, overwrite_c=True)
        return total

    def times(self, A: Floats, without: Indices) -> Floats:
        """G·Gᵀ·A over the number of variants. Each column goes `without` one chromosome."""
        total, counts, A = np.zeros(A.shape), np.zeros(A.shape[1]), A.copy()
        samples = self.blocks[0].calls.samples.on(np.arange(len(A)))  # with no tables of its own
        for calls, values, chromosome in self.blocks:
            calls, used = replace(calls, samples=samples), without != chromosome
            total += calls.combination(values, calls.products(values, A) * used)
            counts += used * np.count_nonzero(values.any(axis=1))
        return total / np.maximum(counts, 1)

    def thinned(self, most: int) -> Iterator[Array]:
        """About so many of the variants, evenly spaced and expanded, a block at a time."""
        step = max(self.count // most, 1)
        for calls, values, chromosome in self.blocks:
            yield Block(calls[:, ::step], values[::step], chromosome).expanded()


def without_gap_code(values: Array) -> Array:
    """With NaN for a number such as −9, −1 or 255, if it alone lies outside the range of calls.

    It may be a call itself if it is the last of 1/2/3 or 0/2/4, or the second of two values.
    """
    for low, high in (-1, 1), (0, 2):
        if not len(outside := values[(values < low) | (values > high)]):
            break
        code, calls = outside[0], values[(values >= low) & (values <= high)]
        if (outside == code).all() and (code < 0 or (code > 4 and (calls != calls[:1]).any())):
            return np.where(values == code, np.nan, values)
    return values


def as_allele_counts(values: Array) -> Floats:
    """Each column stretched from 0 to 2, whatever its coding, with NaN for a missing call.

    A column's only value between the calls fills its gaps, if it is about the column's mean.
    """
    values = without_gap_code(values)
    counts = values - np.fmin.reduce(values, axis=0).astype(float)
    counts = 2 * counts / np.fmax(np.fmax.reduce(counts, axis=0), 1e-300)
    if not (between := np.abs(counts - counts.round()) > OFF_A_CALL).any():
        return counts
    others = np.where(between, counts, np.nan)
    fill, mean = np.fmin.reduce(others, axis=0), np.ma.masked_invalid(counts).mean(axis=0).data
    is_filled = (fill == np.fmax.reduce(others, axis=0)) & (np.abs(fill - mean) < _NEAR_THE_MEAN)
    return np.where(between & is_filled, np.nan, counts)


def _calls(X: Source) -> Iterator[Calls]:
    n = X.shape[0]
    if packed := X.packed():
        samples = Samples(packed.samples, packed.rows)
        yield from (
            Calls.of(load(), samples) for load in packed.blocks(max(_CELLS_AT_ONCE // n, 512))
        )
    else:
        samples = Samples(n, np.arange(n))
        yield from (
            Calls.rounded(load() if X.holds_genotypes else as_allele_counts(load()), samples)
            for load in X.blocks(max(2**23 // n, 64))
        )
