"""Stores of genotypes: hard calls at two bits each, and dosages at sixteen."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from xysieve.core.arrays import Array
from xysieve.core.errors import InputError
from xysieve.core.source import Loader
from xysieve.io.stores import Selection, Store, collected, indexer

# In a .bed file's code, 00 is two counted alleles, 01 is missing, 10 is one and 11 is none.
# These are the four calls in each possible byte, which starts at its low bits.
_CODES = (np.arange(256)[:, None] >> [0, 2, 4, 6]) & 3
_COUNTS = np.array([2, np.nan, 1, 0], dtype=np.float32)[_CODES]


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
    def of(
        cls, batches: Iterable[Array], samples: int, place: Callable[[int], str]
    ) -> "KeptDosages":
        """From float32, variants × samples. `place` tells a user where to find a variant."""
        kept = collected(_as_steps(batches, place), samples, np.uint16)
        return cls(samples, kept.shape[0], kept)

    def loader(self, rows: Selection, columns: Selection) -> Loader:
        return partial(_dosages, self.steps.loader(columns, range(self.samples)), rows)


def _as_steps(batches: Iterable[Array], place: Callable[[int], str]) -> Iterator[Array]:
    from xysieve.io.genotypes.kernels import to_steps

    done = 0
    for batch in batches:
        steps, impossible = to_steps(batch)
        if impossible.any():
            raise InputError(
                f"{place(done + int(impossible.argmax()))}: a genotype is no number from 0 to 2 "
                "or, for a haploid call, from 0 to 1"
            )
        done += len(batch)
        yield steps


def _dosages(load: Loader, rows: Selection) -> Array:
    from xysieve.io.genotypes.kernels import from_steps

    return of_samples(from_steps(np.array(load())), rows)
