"""The learners' coefficients, added up into one linear map in the units of X and Y."""

from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import coo_array

from xysieve.core.arrays import Array, Floats
from xysieve.design.adjustment import Adjustment
from xysieve.design.tails import Covariates
from xysieve.prediction.folds import Responses
from xysieve.prediction.learners import Factors
from xysieve.prediction.linear import LinearMap
from xysieve.prediction.pool import Pool


class _Sum(NamedTuple):
    """Coefficients on the pool's rows: loadings · axes on the narrow ones, `sparse` on the wide."""

    loadings: Floats
    axes: Array
    sparse: coo_array

    @classmethod
    def of(cls, parts: list[Factors | coo_array], q: int, k: int) -> Self:
        dense = [x for x in parts if isinstance(x, Factors)]
        loadings = np.hstack([np.empty((q, 0)), *(x.loadings for x in dense)])
        axes = np.vstack([np.empty((0, k), np.float32), *(x.axes for x in dense)])
        nothing = coo_array((q, k), dtype=np.float32)
        sparse = sum((x for x in parts if not isinstance(x, Factors)), nothing)
        return cls(loadings, axes, sparse.tocoo())

    def fitted(self, pool: Pool, design: Floats) -> Floats:
        """On the training samples, with the covariates' part of the predictors put back: (n, q)."""

        def times(coef: Array | coo_array) -> Floats:
            return coef @ pool.rows + (coef @ pool.standard.explained) @ design.T

        return (self.loadings @ times(self.axes) + times(self.sparse) + self.sparse @ pool.excess).T

    def squares(self) -> Floats:
        """Each predictor's sum of squared coefficients."""
        among = (self.loadings.T @ self.loadings).astype(np.float32)
        dense = np.einsum("rk,rk->k", self.axes, among @ self.axes)
        return dense + np.bincount(self.sparse.col, self.sparse.data**2, len(dense))


def as_linear_map(
    parts: list[Factors | coo_array], pool: Pool, responses: Responses, covariates: Covariates
) -> LinearMap:
    """On only the predictors that have a coefficient."""
    units, order = responses.units, responses.order
    total = _Sum.of(parts, len(units), len(pool.rows))
    left = responses.tamed[order] - total.fitted(pool, responses.design) * units
    intercept, slopes = Adjustment.of(covariates.values[order], len(order)).coefficients(left)

    sparse = total.sparse
    dense = total.axes.any(axis=0) & np.isfinite(pool.standard.scale)  # or it is rounding
    used = np.union1d(np.flatnonzero(dense), sparse.col)
    fill, scale = pool.standard.fill[used], pool.standard.scale[used]
    loadings = total.loadings * units[:, None]
    axes = total.axes[:, used] / scale
    response, predictor = at = np.array([sparse.row, np.searchsorted(used, sparse.col)], np.intp)
    values = sparse.data * units[response] / scale[predictor]
    sparse_at_fill = np.bincount(response, values * fill[predictor], len(units))
    intercept -= loadings @ (axes @ fill) + sparse_at_fill
    squares = total.squares()
    factored = loadings.size + axes.size < len(units) * len(used)
    return LinearMap(
        columns=pool.columns[used],
        fill=fill,
        coef=loadings if factored else loadings @ axes,
        covariate_coef=slopes,
        intercept=intercept,
        axes=axes if factored else None,
        limits=np.ascontiguousarray(pool.standard.limits[used].transpose(1, 2, 0)),
        sparse_coef=values,
        sparse_at=at,
        influence=squares[used] / squares.sum(),
        covariate_limits=covariates.limits,
        covariate_fill=covariates.medians,
    )
