"""Dask arrays, whose blocks are computed where the scheduler sees fit."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from xysieve.core.arrays import Array
from xysieve.core.source import Loader
from xysieve.study.stores import Selection, Store, View, as_float, indexer


@dataclass(frozen=True, eq=False)
class Chunked(Store):
    """A Dask array, chunked in any way."""

    array: Any

    @property
    def shape(self) -> tuple[int, int]:
        return self.array.shape

    def select(self, rows: Selection, columns: Selection) -> Any:
        """These cells, as a lazy array of dense floats."""
        dtype = as_float(np.empty(0, self.array.dtype)).dtype
        part = self.array[:, indexer(columns)].map_blocks(_dense, meta=np.empty((0, 0), dtype))
        return part[indexer(rows)]

    def loader(self, rows: Selection, columns: Selection) -> Loader:
        return partial(np.asarray, self.select(rows, columns))

    def source(self, flipped: bool = False) -> "DaskView":
        store = Chunked(self.array.T) if flipped else self
        return DaskView(store, range(store.shape[0]), range(store.shape[1]))


@dataclass(frozen=True, eq=False)
class DaskView(View):
    """A source whose blocks can join a Dask graph."""

    store: Chunked

    def delayed_blocks(self, width: int) -> list[Any]:
        """One Delayed for each block of `width` columns, with all samples, in order."""
        array = self.store.select(self.rows, self.columns)
        return list(array.rechunk((-1, width)).to_delayed().ravel())


def _dense(chunk: Any) -> Array:
    return as_float(
        chunk.toarray() if hasattr(chunk, "toarray") else np.ma.filled(as_float(chunk), np.nan)
    )
