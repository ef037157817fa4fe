"""When X cannot be held whole: each fold's best predictors, judged on its own training samples."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from xysieve.core.arrays import Array, Floats, Indices
from xysieve.core.packed.calls import Calls
from xysieve.prediction.folds import Contrasts, Responses

_PACKED_TILE_CELLS = 2**24
_WIDEST_TABLE = 192  # beyond so many columns, it is faster to unpack the calls


@dataclass(frozen=True)
class Rater:
    """Rates the predictors of a tile in every fold. It pickles."""

    contrasts: Contrasts
    standardised: Callable[[Array], Array]  # a tile as rows of the pool
    table: Floats | None  # for packed calls, in X's order: each fold's responses, then the design

    @classmethod
    def of(cls, responses: Responses, standardised: Callable[[Array], Array], packs: bool) -> Self:
        contrasts, table = Contrasts.of(responses.folds), None
        if packs and len(responses.folds) * len(contrasts.total) <= _WIDEST_TABLE:
            parts = [contrasts.total.T.copy() for _ in responses.folds]
            for part, (held, Y) in zip(parts, contrasts.held_out, strict=True):
                part[held] -= Y.T
                part -= responses.design @ (responses.design.T @ part)
            table = np.hstack([*parts, responses.design])[np.argsort(responses.order)]
        return cls(contrasts, standardised, table)

    @property
    def packed_width(self) -> int | None:
        return None if self.table is None else max(_PACKED_TILE_CELLS // len(self.table), 1)

    def rate(self, tile: Array | Calls) -> Array:
        """Each predictor's summed and its largest squared correlation: (folds, 2, predictors)."""
        ratings = np.zeros((len(self.contrasts.held_out), 2, tile.shape[1]), np.float32)
        for fold, correlations in self._correlations(tile):
            squares, (summed, largest) = correlations**2, ratings[fold]
            summed += squares.sum(axis=0)
            np.maximum(largest, squares.max(axis=0), out=largest)
        return ratings

    def _correlations(self, tile: Array | Calls) -> Iterator[tuple[int, Array]]:
        if not isinstance(tile, Calls):
            products = self.contrasts.with_rows(self.standardised(tile))
            return ((x.fold, x.training) for x in products)
        assert self.table is not None
        values = tile.centred()
        folds = len(self.contrasts.held_out)
        q = len(self.contrasts.total)
        with_y, with_design = np.split(tile.products(values, self.table).T, [folds * q])
        left = (tile.counts * values**2).sum(axis=1) - (with_design**2).sum(axis=0)
        return enumerate(np.split(with_y / np.sqrt(np.where(left > 1e-6, left, np.inf)), folds))


def shortlists(ratings: list[Array], count: int) -> Iterator[Indices]:
    """For each fold, so many predictors, taken from the top of its two rankings in turn."""
    for fold in range(len(ratings[0])):
        both = np.hstack([part[fold] for part in ratings])
        in_turn = np.argsort(-both, axis=1, kind="stable")[:, :count].T.ravel()
        yield in_turn[np.sort(np.unique(in_turn, return_index=True)[1])[:count]]
