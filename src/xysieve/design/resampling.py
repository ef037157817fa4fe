"""Every random draw of samples: folds, subsamples, halves and the bootstrap."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from xysieve.core.arrays import Array, Floats, Indices, Mask
from xysieve.core.source import Source

Split = tuple[Indices, Indices]  # the rows for training, and those held out

_COLUMNS_AT_ONCE = 32


@dataclass(frozen=True, eq=False)
class Resampler:
    """Draws that pick the same samples however the rows of a file were sorted.

    Samples are told apart by their responses, so that renaming them changes nothing either. The
    samples of a group, which is a subject or a family, are drawn together.
    """

    Y: Floats
    seed: int | np.random.Generator | None
    tiebreaks: tuple[Array | Source, ...] = ()  # further columns, such as covariates, ids and X
    groups: Indices | None = None  # a label for each sample

    @cached_property
    def order(self) -> Indices:
        """The rows, sorted by one column after another. All draws are made in this order."""
        places = np.zeros(len(self.Y), np.intp)  # of the first sample that each is tied with
        for columns in _in_blocks(self.Y, *self.tiebreaks):
            if not _break_ties(places, columns):
                break
        return np.argsort(places, kind="stable")

    def on(self, rows: Indices | Mask) -> Self:
        """The draws from these samples alone."""
        rows = np.arange(len(self.Y))[rows]
        tiebreaks = (x.subset(rows) if isinstance(x, Source) else x[rows] for x in self.tiebreaks)
        groups = None if self.groups is None else self.groups[rows]
        return replace(self, Y=self.Y[rows], tiebreaks=tuple(tiebreaks), groups=groups)

    @cached_property
    def _units(self) -> Indices:
        """What is drawn with each sample of `order`, numbered as they first appear there."""
        if self.groups is None:
            return np.arange(len(self.Y))
        _, first, units = np.unique(self.groups[self.order], return_index=True, return_inverse=True)
        return np.argsort(np.argsort(first))[units]

    @property
    def _count(self) -> int:
        return int(self._units.max()) + 1

    def _shuffled(self, rng: np.random.Generator, first: int) -> Split:
        """The samples of the `first` few units in a random order of them, and the others."""
        places = np.argsort(rng.permutation(self._count))[self._units]
        rows = self.order[np.argsort(places, kind="stable")]
        return rows[: (cut := np.count_nonzero(places < first))], rows[cut:]

    def _generator(self) -> np.random.Generator:
        return np.random.default_rng(self.seed)

    def folds(self, count: int) -> list[Split]:
        fold = self._generator().permutation(self._count)[self._units] % count
        return [(self.order[fold != k], self.order[fold == k]) for k in np.unique(fold)]

    def halves(self) -> Split:
        held_out, training = self._shuffled(self._generator(), (self._count + 1) // 2)
        return training, held_out

    def subsamples(self, count: int, fraction: float) -> Iterator[Indices]:
        rng, size = self._generator(), round(fraction * self._count)
        return (np.sort(self._shuffled(rng, size)[0]) for _ in range(count))

    def subsample_with(self, needed: Mask, size: int) -> Indices:
        """So many samples, among them those that are `needed`."""
        priority = np.where(needed[self.order], -1, self._generator().random(len(self.order)))
        return self.order[np.sort(np.argsort(priority)[:size])]

    def bootstrap(self, errors: Floats, count: int) -> Iterator[Floats]:
        """Rows of errors, drawn with replacement.

        Groups differ in size, so each keeps its own errors and draws their sign.
        """
        rng, n, place = self._generator(), len(self.order), np.argsort(self.order)
        for _ in range(count):
            if self.groups is None:
                yield errors[self.order[rng.integers(n, size=n)][place]]
            else:
                yield errors * rng.choice([-1, 1], self._count)[self._units[place], None]


def _in_blocks(*tables: Array | Source) -> Iterator[Array]:
    for table in tables:
        if isinstance(table, Source):
            yield from (load() for load in table.blocks(8 * _COLUMNS_AT_ONCE))
        else:
            starts = range(0, table.shape[1], _COLUMNS_AT_ONCE)
            yield from (table[:, at : at + _COLUMNS_AT_ONCE] for at in starts)


def _break_ties(places: Indices, columns: Array) -> bool:
    """Give tied samples places of their own by these columns. Returns whether any still tie."""
    tied = np.flatnonzero(np.bincount(places)[places] > 1)
    keys = np.column_stack([places[tied], np.nan_to_num(columns[tied], nan=np.inf)])
    order = np.lexsort(keys.T[::-1])
    tied, keys = tied[order], keys[order]
    differs = np.ones(len(tied), bool)
    differs[1:] = (keys[1:] != keys[:-1]).any(axis=1)
    first_of_new_tie = np.maximum.accumulate(np.where(differs, np.arange(len(tied)), 0))
    places[tied] += first_of_new_tie - np.searchsorted(places[tied], places[tied])
    return not differs.all()
