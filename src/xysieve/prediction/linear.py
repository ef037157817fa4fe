"""The form that every model takes."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import coo_array

from xysieve.core.arrays import Floats, Indices, Mask
from xysieve.design.tails import Limits, beyond

_CELLS_AT_ONCE = 2**22


@dataclass(frozen=True)
class LinearMap:
    """A linear map from some columns of X, and the covariates, to all responses.

    The first five fields make a plain one. A blend has the others, as far as it needs them.
    """

    columns: Indices  # (k,)
    fill: Floats  # (k,) what stands in for a missing or a wild cell
    coef: Floats  # (q, k), or (q, r) on the `axes`; for X within its narrow limits
    covariate_coef: Floats  # (q, c)
    intercept: Floats  # (q,)
    axes: Floats | None = None  # (r, k) where two factors are smaller than their product
    limits: Floats | None = None  # (3, 2, k) as in `Limits`
    sparse_coef: Floats | None = None  # (s,) further coefficients, for X within its wide limits
    sparse_at: Indices | None = None  # (2, s) the response and the predictor of each
    influence: Floats | None = None  # (k,) shares of the squared standardised coefficients
    covariate_limits: Floats | None = None  # (2, c) beyond which a cell is wild
    covariate_fill: Floats | None = None  # (c,) what then stands in for it

    def wild(self, X: Floats) -> Mask:
        """The cells that `predict` takes for missing, though they are not."""
        if self.limits is None:
            return np.zeros(X.shape, bool)
        return beyond(X, Limits(*self.limits).wild)

    def wild_covariates(self, covariates: Floats) -> Mask:
        """The same among the covariates."""
        if self.covariate_limits is None:
            return np.zeros(covariates.shape, bool)
        return beyond(covariates, self.covariate_limits)

    def predict(self, X: Floats, covariates: Floats) -> Floats:
        """From the values of `columns`. The sums run in one fixed order, whatever the layout."""
        if self.covariate_fill is not None:
            covariates = np.where(self.wild_covariates(covariates), self.covariate_fill, covariates)
        parts = min(X.size // _CELLS_AT_ONCE + 1, max(len(X), 1))
        pieces = np.array_split(X, parts), np.array_split(covariates, parts)
        return np.vstack([*map(self._predict, *pieces)])

    def _predict(self, X: Floats, covariates: Floats) -> Floats:
        narrow = wide = np.ascontiguousarray(np.where(np.isnan(X) | self.wild(X), self.fill, X))
        if self.limits is not None:
            limits = Limits(*self.limits)
            narrow, wide = np.clip(narrow, *limits.narrow), np.clip(wide, *limits.wide)
        scores = narrow if self.axes is None else narrow @ self.axes.T
        inputs = np.ascontiguousarray(np.hstack([scores, covariates]))
        weights = np.ascontiguousarray(np.hstack([self.coef, self.covariate_coef]))
        predicted = self.intercept + np.einsum("ik,jk->ij", inputs, weights)
        if self.sparse_at is not None:
            shape = len(self.intercept), len(self.columns)
            predicted += wide @ coo_array((self.sparse_coef, tuple(self.sparse_at)), shape).T
        return predicted
