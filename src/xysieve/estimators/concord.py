"""CONCORD as a scikit-learn covariance estimator."""

import warnings
from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.linalg import pinvh
from sklearn.covariance import EmpiricalCovariance
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from xysieve.core.arrays import Floats
from xysieve.core.errors import XysieveWarning, listing
from xysieve.core.linalg import centred, is_constant
from xysieve.core.memory import require_memory
from xysieve.estimators._validation import checked_predictors, column_names
from xysieve.solvers.concord import ConcordFit, concord_path, solve_concord, tune_concord
from xysieve.solvers.precision import refitted_precision


@dataclass(repr=False, eq=False)
class Concord(EmpiricalCovariance):
    """A sparse graph of partial correlations, also for more variables than samples.

    With S the columns' correlation matrix, it minimises
    −Σᵢ log ωᵢᵢ + ½ tr(ΩSΩ) + α Σ_{i≠j} |ωᵢⱼ| (Khare, Oh and Rajaratnam's CONCORD).

    Parameters
    ----------
    alpha : float, optional
        The penalty; no pair with a smaller absolute correlation starts an edge. By default it is
        chosen on a path by BIC.
    tol : float
        The largest optimality residual that counts as converged.
    max_iter : int
        The most sweeps over the edges at one penalty.
    warm_start : bool
        With `alpha`, start from the last fit.

    Attributes
    ----------
    omega_ : array of shape (q, q)
        The minimiser, on standardised columns. Its zeros are the graph. It is not a precision
        matrix: its diagonal is in units of 1/σ.
    precision_, covariance_ : arrays of shape (q, q)
        In the data's units, computed on first use. Each column is regressed on its neighbours
        without a penalty, and the diagonal is raised if the result is not positive definite.
    location_ : array of shape (q,)
    alpha_ : float
    alphas_, bic_ : arrays
        The penalties that were compared, and the BIC of each.
    optimality_residual_ : float
    n_iter_ : int

    References
    ----------
    Khare, Oh and Rajaratnam (2015). A convex pseudolikelihood framework for high dimensional
    partial correlation estimation. Journal of the Royal Statistical Society B 77.

    Examples
    --------
    >>> chain = np.random.default_rng(0).normal(size=(500, 4)).cumsum(axis=1)
    >>> (xs.Concord(alpha=0.2).fit(chain).omega_[0] != 0).tolist()
    [True, True, False, False]
    """

    alpha: float | None = None
    _: KW_ONLY
    tol: float = 1e-4
    max_iter: int = 10_000
    warm_start: bool = False

    def fit(self, X: Any, y: Any = None) -> Self:
        """Find the graph of the columns of X (n, q). y is ignored."""
        values = checked_predictors(self, X, reset=True, least=2)
        n, q = values.shape
        require_memory(
            8.0 * q * q, f"omega_ for {q:,} columns", "use Concord.path, which is sparse"
        )
        if (constant := is_constant(values)).any():
            names = listing(np.array(column_names(X, "x", q), dtype=object)[constant])
            message = f"constant columns have no edges, and zeros in precision_: {names}"
            warnings.warn(message, XysieveWarning, stacklevel=2)
        if self.alpha is None:
            fit, alphas, bic = tune_concord(values, n - 1, tol=self.tol, max_iter=self.max_iter)
        else:
            last = getattr(self, "_fit", None) if self.warm_start else None
            start = last if last is not None and len(last.diagonal) == q else None
            fit = solve_concord(
                values, self.alpha, start=start, tol=self.tol, max_iter=self.max_iter
            )
            alphas, bic = np.array([fit.alpha]), np.array([fit.bic(n - 1)])
        for lazy in ("precision_", "covariance_"):
            self.__dict__.pop(lazy, None)
        self._fit, self._centred = fit, centred(values)
        self.omega_, self.location_ = fit.omega(), values.mean(axis=0)
        self.alpha_, self.alphas_, self.bic_ = fit.alpha, alphas, bic
        self.optimality_residual_, self.n_iter_ = fit.residual, fit.n_iter
        return self

    def path(self, X: Any, alphas: Iterable[float] | None = None) -> list[ConcordFit]:
        """The minimiser at each penalty as a list of edges, each started from the one before.

        By default the penalties fall in 30 steps from the largest absolute correlation to 1% of it.
        """
        values = checked_predictors(type(self)(), X, reset=True, least=2)
        return list(concord_path(values, alphas, tol=self.tol, max_iter=self.max_iter))

    @cached_property
    def precision_(self) -> Floats:
        check_is_fitted(self)
        inverse_sd = np.divide(1, self._sd, out=np.zeros_like(self._sd), where=self._sd > 0)
        return refitted_precision(self._fit, self._centred) * np.outer(inverse_sd, inverse_sd)

    @cached_property
    def covariance_(self) -> Floats:
        check_is_fitted(self)
        units = np.outer(self._sd, self._sd)
        return pinvh(self.precision_ * units) * units

    @property
    def _sd(self) -> Floats:
        return self._centred.std(axis=0)

    def get_precision(self) -> Floats:
        """The same as `precision_`."""
        return self.precision_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
