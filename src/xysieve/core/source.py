"""The predictors as the screen sees them: columns that can be read a block at a time."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from xysieve.core.arrays import Array, Floats, Indices

# Reads one block of adjacent columns, of shape (samples, columns), in any real dtype and layout,
# with NaN for a missing cell. The caller does not write to it. A loader is small and picklable
# where the format allows, so that a thread or a remote worker does the reading itself.
Loader = Callable[[], Array]


class Packed(NamedTuple):
    """Hard calls as they are stored, two bits each, with all samples of their file.

    A block is uint8, of shape (variants, ⌈samples/4⌉). Sample i has the two bits from 2·(i mod 4)
    in byte ⌊i/4⌋: 00 is two counted alleles, 01 is missing, 10 is one and 11 is none.
    """

    samples: int
    rows: Indices  # which of them are the source's, in its order
    blocks: Callable[[int], Iterator[Loader]]  # as the source's own


def evenly_spaced(count: int, most: int) -> Indices:
    """At most so many positions among `count`, which stand for all."""
    return np.arange(min(most, count)) * count // min(most, count)


class Source(ABC):
    """A samples × predictors matrix that need not fit in memory."""

    @property
    @abstractmethod
    def shape(self) -> tuple[int, int]:
        """The number of samples and of predictors."""

    @abstractmethod
    def blocks(self, width: int) -> Iterator[Loader]:
        """Loaders that cover all columns in order: `width` each, and the rest in the last."""

    @abstractmethod
    def take(self, columns: Indices) -> Floats:
        """A fresh float64 copy of the given columns, in the given order."""

    @abstractmethod
    def subset(self, rows: Indices | None = None, columns: Indices | None = None) -> "Source":
        """A lazy view of some rows (in any order) and some columns (ascending)."""

    @property
    def holds_genotypes(self) -> bool:
        """Whether the format says that every cell counts an allele, as a call or a dosage."""
        return False

    def packed(self) -> Packed | None:
        """The same numbers without expanding them, if they are hard calls."""
        return None

    def in_memory(self) -> Array | None:
        """The whole matrix, if it is at hand as a dense array."""
        return None
