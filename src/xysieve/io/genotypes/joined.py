"""Several files of genotypes, such as one for each chromosome, as one store."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from xysieve.core.arrays import Array, Indices
from xysieve.core.source import Loader
from xysieve.io.genotypes.calls import Genotypes
from xysieve.io.stores import Selection, Store, as_indices, compact, narrowed


@dataclass(frozen=True, eq=False)
class Joined(Genotypes):
    """The parts' variants in turn, on the samples of the first."""

    parts: Sequence[Store]
    orders: Sequence[Indices | None]  # where each part has those samples, if elsewhere
    starts: Indices  # each part's first variant, and then the total

    @classmethod
    def of(cls, parts: Sequence[Store], orders: Sequence[Indices | None]) -> "Joined":
        starts = np.cumsum([0, *(part.shape[1] for part in parts)])
        return cls(parts[0].shape[0], int(starts[-1]), parts, orders, starts)

    @property
    def packs(self) -> bool:
        return all(part.packs for part in self.parts)

    def loader(self, rows: Selection, columns: Selection) -> Loader:
        loaders = [
            part.loader(rows if order is None else narrowed(order, rows), own)
            for part, order, own in self._pieces(columns)
        ]
        return partial(_concatenated, loaders, 1)

    def packed_loader(self, columns: Selection) -> Loader:
        loaders = [
            partial(_reordered, part.packed_loader(own), order)
            for part, order, own in self._pieces(columns)
        ]
        return partial(_concatenated, loaders, 0)

    def _pieces(self, columns: Selection) -> Iterator[tuple[Store, Indices | None, Selection]]:
        """The parts that hold some ascending columns, with their own numbers for them."""
        columns = as_indices(columns)
        cuts = np.searchsorted(columns, self.starts)
        for k in np.flatnonzero(np.diff(cuts)).tolist():
            own = columns[cuts[k] : cuts[k + 1]] - self.starts[k]
            yield self.parts[k], self.orders[k], compact(own)


def _concatenated(loaders: Sequence[Loader], axis: int) -> Array:
    blocks = [load() for load in loaders]
    return blocks[0] if len(blocks) == 1 else np.concatenate(blocks, axis)


def _reordered(load: Loader, order: Indices | None) -> Array:
    from xysieve.io.genotypes.kernels import reordered

    return load() if order is None else reordered(np.array(load()), order)
