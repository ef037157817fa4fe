"""Stores of genotypes: hard calls at two bits each, and dosages at sixteen."""

from abc import abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial

import numpy as np

from xysieve.core.arrays import Array
from xysieve.core.source import Loader
from xysieve.io.stores import Selection, Store, collected, indexer

# In a .bed file's code, 00 is two counted alleles, 01 is missing, 10 is one and 11 is none.
# These are the four calls in each possible byte, which starts at its low bits.
_CODES = (np.arange(256)[:, None] >> [0, 2, 4, 6]) & 3
_COUNTS = np.array([2, np.nan, 1, 0], dtype=np.float32)[_CODES]

_STEPS = 30_000  # to an allele, so that a dosage with four decimals is kept exactly
_NO_DOSAGE = 2**16 - 1


@dataclass(frozen=True, eq=False)
class Genotypes(Store):
    """Samples × variants, stored one variant after another."""

    samples: int
    variants: int
    holds_genotypes = True

    @property
    def shape(self) -> tuple[int, int]:
        return self.samples, self.variants


class HardCalls(Genotypes):
    """Genotypes that are read in two bits each, and expanded only if floats are asked for."""

    @property
    def packs(self) -> bool:
        return True

    @abstractmethod
    def packed_loader(self, columns: Selection) -> Loader: ...

    def loader(self, rows: Selection, columns: Selection) -> Loader:
        return partial(_unpacked, self.packed_loader(columns), rows)


def packed_width(samples: int) -> int:
    """The bytes that a variant takes."""
    return (samples + 3) // 4


def of_samples(by_variant: Array, rows: Selection) -> Array:
    """From variants × all samples to some samples × variants."""
    if isinstance(rows, range):
        return by_variant[:, indexer(rows)].T
    return by_variant.take(rows, axis=1).T


def _unpacked(load: Loader, rows: Selection) -> Array:
    packed = load()
    return of_samples(_COUNTS.take(packed, axis=0, mode="wrap").reshape(len(packed), -1), rows)


@dataclass(frozen=True, eq=False)
class KeptCalls(HardCalls):
    """The calls of a file that can only be read from its start, and so is read once."""

    packed: Store

    @classmethod
    def of(cls, batches: Iterable[Array], samples: int) -> "KeptCalls":
        """From counts, variants × samples, as `kernels.pack` takes them."""
        from xysieve.io.genotypes.kernels import pack

        kept = collected(map(pack, batches), packed_width(samples), np.uint8)
        return cls(samples, kept.shape[0], kept)

    def packed_loader(self, columns: Selection) -> Loader:
        return self.packed.loader(columns, range(self.packed.shape[1]))


@dataclass(frozen=True, eq=False)
class KeptDosages(Genotypes):
    """The dosages of such a file."""

    steps: Store

    @classmethod
    def of(cls, batches: Iterable[Array], samples: int) -> "KeptDosages":
        """From floats between 0 and 2, variants × samples."""
        steps = (np.fmin(np.minimum(batch, 2) * _STEPS + 0.5, _NO_DOSAGE) for batch in batches)
        kept = collected(steps, samples, np.uint16)
        return cls(samples, kept.shape[0], kept)

    def loader(self, rows: Selection, columns: Selection) -> Loader:
        return partial(_dosages, self.steps.loader(columns, range(self.samples)), rows)


def _dosages(load: Loader, rows: Selection) -> Array:
    steps = of_samples(load(), rows)
    dosages = steps / np.float32(_STEPS)
    np.copyto(dosages, np.nan, where=steps == _NO_DOSAGE)
    return dosages


def first_impossible(dosages: Array) -> int | None:
    """The first row that holds something other than gaps and numbers from 0 to 2."""
    lowest, highest = np.fmin.reduce(dosages, axis=1), np.fmax.reduce(dosages, axis=1)
    impossible = (lowest < 0) | (highest > 2.01)  # rounded probabilities may add up to a bit more
    return int(impossible.argmax()) if impossible.any() else None
