"""The multi-response lasso as a scikit-learn regressor."""

from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.model_selection import GroupKFold, check_cv
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from xysieve.core.arrays import Floats
from xysieve.core.errors import InputError, counted
from xysieve.core.seeds import seed_from
from xysieve.design.resampling import Split
from xysieve.estimators._scoring import observed_r2
from xysieve.estimators._validation import (
    check_same_index,
    checked_predictors,
    checked_responses,
    with_regressor_tags,
)
from xysieve.prediction.lasso import cross_validate_lasso
from xysieve.solvers.lasso import LassoPath, lasso_path, solve_lasso


@dataclass(repr=False, eq=False)
class MultiResponseLasso(RegressorMixin, BaseEstimator):
    """A lasso that keeps or drops each predictor for all responses together.

    It minimises ‖Y − XB‖²/(2n) + α Σₖ‖Bₖ‖ on standardised predictors, with an intercept. Y's scale
    is left alone, so standardise responses that have different units. Y may hold NaN: the sum of
    squares then runs over its observed cells.

    Parameters
    ----------
    alpha : float, optional
        The penalty. By default, the one of `alphas` with the least cross-validated error.
    cv : int, splitter or iterable of splits
        A number means shuffled folds. Each training part is standardised by itself.
    alphas : int or sequence of float
        The penalties to compare, or how many to take on a log scale.
    ratio : float
        The smallest of those, as a share of the largest, which selects nothing.
    tol : float
        The largest optimality residual that counts as converged.
    max_iter : int
        The most sweeps over the predictors at one penalty.
    random_state : int, optional
        Draws the folds.

    Attributes
    ----------
    coef_ : array of shape (q, p)
        In X's units.
    intercept_ : array of shape (q,)
    alpha_ : float
    alphas_, cv_errors_ : arrays
        The penalties that were compared, and the held-out mean squared error of each.
    optimality_residual_ : float
        The largest violation of the optimality conditions, as a share of the penalty.
    n_iter_ : int
        The sweeps at `alpha_`.

    References
    ----------
    Yuan and Lin (2006). Model selection and estimation in regression with grouped variables.
    Journal of the Royal Statistical Society B 68.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(100, 5))
    >>> lasso = xs.MultiResponseLasso(alpha=0.1).fit(X, X[:, [1]] * [1, -2])
    >>> lasso.coef_.any(axis=0).tolist()
    [False, True, False, False, False]
    """

    alpha: float | None = None
    _: KW_ONLY
    cv: Any = 10
    alphas: Any = 100
    ratio: float = 0.01
    tol: float = 1e-4
    max_iter: int = 100_000
    random_state: Any = 0

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Fit X (n, p) to y, of shape (n, q) or (n,).

        `groups` labels the samples that belong together, such as a subject's. It goes to the
        splitter in `cv`. If that is a number, the folds keep each group whole.
        """
        values = checked_predictors(self, X, reset=True)
        Y, self._flat = checked_responses(X, y, len(values))
        check_same_index(X=X, y=y, groups=groups)
        if self.alpha is not None:
            fit = solve_lasso(values, Y, self.alpha, tol=self.tol, max_iter=self.max_iter)
        else:
            fit = cross_validate_lasso(
                values,
                Y,
                cv=self._folds(values, Y, groups),
                alphas=self.alphas,
                ratio=self.ratio,
                tol=self.tol,
                max_iter=self.max_iter,
                random_state=seed_from(self.random_state),
            )
        self.coef_, self.intercept_ = fit.coef, fit.intercept
        self.alpha_, self.alphas_, self.cv_errors_ = fit.alpha, fit.alphas, fit.cv_errors
        self.optimality_residual_, self.n_iter_ = fit.residual, fit.n_iter
        return self

    def predict(self, X: Any) -> Floats:
        """The fitted means, in the shape that y had."""
        check_is_fitted(self)
        fitted = self.intercept_ + checked_predictors(self, X, reset=False) @ self.coef_.T
        return fitted[:, 0] if self._flat else fitted

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The mean of the responses' R², each on its observed samples."""
        check_same_index(X=X, y=y)
        return observed_r2(y, self.predict(X), sample_weight)

    def path(self, X: Any, y: Any) -> LassoPath:
        """The coefficients at each of `alphas`. The estimator itself is left as it is."""
        values = checked_predictors(type(self)(), X, reset=True)
        Y, _ = checked_responses(X, y, len(values))
        return lasso_path(
            values, Y, self.alphas, ratio=self.ratio, tol=self.tol, max_iter=self.max_iter
        )

    def _folds(self, X: Floats, Y: Floats, groups: Any) -> int | Iterable[Split]:
        if groups is not None and np.shape(groups) != (len(Y),):
            raise InputError(f"groups needs one label for each of the {counted(len(Y), 'sample')}")
        if groups is not None and pd.isna(groups).any():
            raise InputError("groups has a missing label")
        if not isinstance(self.cv, int | np.integer):
            return check_cv(self.cv).split(X, Y, groups)
        if groups is None or self.cv < 2:
            return int(self.cv)
        if (count := len(set(groups))) < 2:
            raise InputError("cross-validation needs 2 groups or more, and all samples are in one")
        seed = seed_from(self.random_state)
        return GroupKFold(min(self.cv, count), shuffle=True, random_state=seed).split(X, Y, groups)

    def __sklearn_tags__(self) -> Tags:
        return with_regressor_tags(super().__sklearn_tags__())
