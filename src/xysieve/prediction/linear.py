"""The form that every model takes."""

from dataclasses import dataclass

import numpy as np

from xysieve.core.arrays import Floats, Indices


@dataclass(frozen=True)
class LinearMap:
    """A linear map from some columns of X, and the covariates, to all responses."""

    columns: Indices  # (k,)
    fill: Floats  # (k,) what stands in for a missing cell
    coef: Floats  # (q, k)
    covariate_coef: Floats  # (q, c)
    intercept: Floats  # (q,)

    def predict(self, X: Floats, covariates: Floats) -> Floats:
        """From the values of `columns`. The sums run in one fixed order, whatever the layout."""
        X = np.where(np.isnan(X), self.fill, X)
        inputs = np.ascontiguousarray(np.hstack([X, covariates]))
        weights = np.ascontiguousarray(np.hstack([self.coef, self.covariate_coef]))
        return self.intercept + np.einsum("ik,jk->ij", inputs, weights)
