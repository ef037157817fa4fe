"""Every random draw of samples: folds, subsamples, halves and the bootstrap."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from xysieve.core.arrays import Floats, Indices, Mask

Split = tuple[Indices, Indices]  # the rows for training, and those held out


@dataclass(frozen=True, eq=False)
class Resampler:
    """Draws that pick the same samples however the rows of a file were sorted."""

    Y: Floats
    seed: int | np.random.Generator | None

    @cached_property
    def order(self) -> Indices:
        """The rows, sorted by their responses. All draws are made in this order."""
        return np.lexsort(self.Y[:, :32].T[::-1])

    def on(self, rows: Indices | Mask) -> Self:
        """The draws from these samples alone."""
        return replace(self, Y=self.Y[rows])

    def _generator(self) -> np.random.Generator:
        return np.random.default_rng(self.seed)

    def folds(self, count: int) -> list[Split]:
        fold = self._generator().permutation(len(self.order)) % count
        return [(self.order[fold != k], self.order[fold == k]) for k in np.unique(fold)]

    def halves(self) -> Split:
        held_out, training = np.array_split(self._generator().permutation(self.order), 2)
        return training, held_out

    def subsamples(self, count: int, fraction: float) -> Iterator[Indices]:
        rng, size = self._generator(), round(fraction * len(self.order))
        return (np.sort(rng.permutation(self.order)[:size]) for _ in range(count))

    def subsample_with(self, needed: Mask, size: int) -> Indices:
        """So many samples, among them those that are `needed`."""
        priority = np.where(needed[self.order], -1, self._generator().random(len(self.order)))
        return self.order[np.sort(np.argsort(priority)[:size])]

    def bootstrap(self, count: int) -> Iterator[Indices]:
        """For each resample and each row, the row that it draws, with replacement."""
        rng, n, place = self._generator(), len(self.order), np.argsort(self.order)
        return (self.order[rng.integers(n, size=n)][place] for _ in range(count))
