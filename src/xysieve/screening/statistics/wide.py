"""More responses than samples: single precision picks the pairs, and double measures them."""

from typing import NamedTuple, Self

import numpy as np

from xysieve.core.arrays import Array, Floats, Indices
from xysieve.screening.engine.scaled import Projection, Scaled
from xysieve.screening.kernels.products import paired_products
from xysieve.screening.statistics.single import ALL, Cells, Columns, Comparison


class Loadings(NamedTuple):
    """Columns in the coordinates of some orthonormal axes, a row for each."""

    double: Floats
    single: Array

    @classmethod
    def of(cls, columns: Floats) -> Self:
        rows = np.ascontiguousarray(columns.T)
        return cls(rows, rows.astype(np.float32))


class WideComparison(Comparison):
    """For a `fit` along the axes, and no gaps to heed. Its `sizes` and `plain` are rough."""

    def __init__(self, columns: Columns, loadings: Loadings, x: Scaled, fit: Projection) -> None:
        self.along, self.loadings = np.ascontiguousarray(fit.correlations), loadings.double
        super().__init__(columns, self.along.astype(np.float32) @ loadings.single.T, x, fit)

    def correlations(self, cells: Cells = ALL) -> Floats:
        if isinstance(cells, slice):
            return self.along @ self.loadings.T
        return paired_products(self.along, self.loadings, *cells)

    def strengths(self, cells: tuple[Indices, Indices]) -> Floats:
        r = self.correlations(cells)
        sizes = np.abs(r)
        if self.undiscounted is not None:
            some = ~self.undiscounted[cells]
            own = cells[0][some], cells[1][some]
            sizes[some] = self.columns.discounted(sizes[some], r[some], own, self.x, self.fit)
        return np.minimum(sizes, self.columns.most[cells[1]])
