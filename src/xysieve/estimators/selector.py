"""Response selection as a scikit-learn regressor."""

import warnings
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from xysieve.core.arrays import Floats
from xysieve.core.errors import InputError, XysieveWarning, listing
from xysieve.core.seeds import seed_from
from xysieve.design.adjustment import Adjustment
from xysieve.design.dependence.kinship import Kinship
from xysieve.design.resampling import Resampler
from xysieve.estimators._levels import text_coding, with_levels
from xysieve.estimators._scoring import observed_r2
from xysieve.estimators._validation import (
    check_same_index,
    checked_predictors,
    checked_responses,
    checked_subjects,
    column_names,
    with_regressor_tags,
)
from xysieve.estimators.summary import Summary, cautions
from xysieve.options import Penalties, is_word
from xysieve.roles.bootstrap import RoleBootstrap, bootstrap_roles
from xysieve.roles.given import roles_in_order
from xysieve.roles.result import Contrast
from xysieve.roles.select import select_responses
from xysieve.study import code_covariates
from xysieve.study.dependence.kinship import kinship_in_order

_WANTED = {"covariates": True}
_TOO_MANY_PREDICTORS = (
    "Reduce the predictors first: xysieve.analyze does so, with reduce='pca' or 'lasso', or by "
    "screening."
)


@dataclass(repr=False, eq=False)
class ResponseSelector(RegressorMixin, BaseEstimator):
    """Sorts responses into dynamic, ancillary and static, and estimates the dynamic ones' effects.

    A dynamic response depends on the predictors. An ancillary one does not, but shares noise with
    a dynamic one, whose estimates it sharpens. For a static one, neither was detected.

    X must have fewer columns than rows, and must not have been picked for its fit to y:
    `xysieve.analyze` takes care of both. y may hold NaN. The fit keeps a copy of the data, for
    `bootstrap`. A text column of a frame gets a 0/1 column for each level but its first, and these
    are tested together. Make it categorical to choose the first.

    Parameters
    ----------
    method : {"stepwise", "lasso"}
        Tests, or Khare and Su's two adaptive group lassos.
    fdr : float
        The false discovery rate among the dynamic responses, for "stepwise".
    roles : sequence or mapping, optional
        Known roles, in y's order or by name; a response that is not named is static. Nothing is
        then selected.
    covariate_columns : list, optional
        The names or, for an array, the positions of columns of X that are covariates. They then
        pass through any cross-validation or pipeline. `coef_` covers the other columns.
    random_state : int, optional
        Draws the folds behind `adjusted_stderr_` in "stepwise". Roles do not depend on it.
    lambda1, lambda2, gamma1, gamma2, concord_alpha : float, optional
        For "lasso": see `Penalties`.

    Attributes
    ----------
    roles_ : array of shape (q,)
        "dynamic", "ancillary" or "static".
    pvalues_, qvalues_, inconclusive_ : arrays of shape (q,)
        A response is inconclusive if it is not dynamic, and has p ≤ 0.01 or could not be tested.
    coef_, stderr_ : arrays of shape (q, p)
        Of the dynamic responses; 0 and NaN for the others. With "stepwise", the estimate moves
        from least squares' a safe way toward the adjusted one, and the standard error is least
        squares' robust one. With "lasso" or known roles, both are the adjusted ones.
    adjusted_coef_, adjusted_stderr_ : arrays of shape (q, p)
        Khare and Su's estimator, which assumes that the ancillaries do not react at all.
    ols_coef_, ols_stderr_ : arrays of shape (q, p)
        Classical least squares, for every response.
    efficiency_ : array of shape (q, p)
        The variance of OLS over that of `adjusted_coef_`.
    predictor_names_ : list
        The p columns of `coef_`, such as ``diet[fish]``.
    intercept_ : array of shape (q,)
    covariate_coef_ : array of shape (q, c)
        For the columns in `covariate_names_`.
    ancillaries_ : tuple of q arrays
        The positions of the ancillaries that each response uses.
    set_aside_responses_, set_aside_predictors_ : dict
        The reason, by name.
    penalties_ : dict
        Those that "lasso" used.

    References
    ----------
    Khare and Su (2024). Response variable selection in multivariate linear regression.
    Statistica Sinica 34.

    Examples
    --------
    >>> study = xs.datasets.simulate_roles("few_responses")
    >>> model = xs.ResponseSelector().fit(study.X, study.Y)
    >>> model.roles_[4:9].tolist()
    ['dynamic', 'dynamic', 'ancillary', 'ancillary', 'static']
    """

    method: str = "stepwise"
    _: KW_ONLY
    fdr: float = 0.05
    roles: Any = None
    lambda1: float | None = None
    lambda2: float | None = None
    gamma1: float = 2.0
    gamma2: float = 2.0
    concord_alpha: float | None = None
    covariate_columns: Any = None
    random_state: Any = 0

    # With scikit-learn's metadata routing, covariates that are passed reach all three methods.
    __metadata_request__fit = _WANTED | {"subjects": True}
    __metadata_request__predict = __metadata_request__score = _WANTED

    def fit(
        self, X: Any, y: Any, covariates: Any = None, subjects: Any = None, kinship: Any = None
    ) -> Self:
        """Fit X (n, p) to y, of shape (n, q) or (n,).

        `covariates`, numeric or text, enter every regression, and are neither tested nor penalised.
        `subjects` has a label for each sample, equal for those that belong together. By default,
        an index or a column that plainly names them is used, unless it is "none".
        `kinship` is a matrix (n, n) in the samples' order.
        """
        X, covariates = self._apart(X, covariates)
        check_same_index(X=X, y=y, covariates=covariates, subjects=subjects, kinship=kinship)
        self._levels, self._columns = text_coding(X), list(getattr(X, "columns", ()))
        values, predictors = self._predictors(X, reset=True)
        Y, self._flat = checked_responses(X, y, len(values))
        responses = column_names(y, "y", Y.shape[1])
        self._coding, coded = code_covariates(covariates, len(Y))
        grouping = checked_subjects(subjects, len(Y), X=X, y=y, covariates=covariates)
        samples = Adjustment.of(coded, len(Y)).among(grouping.subjects if grouping else None)
        is_given = kinship is not None and not is_word(kinship, "auto", "none")
        matrix = kinship_in_order(kinship, len(Y), np.arange(len(Y))) if is_given else None
        if matrix is not None:
            order = Resampler(Y, None, (values,)).order
            tested = np.arange(values.shape[1])
            samples = replace(samples, kinship=Kinship.given(matrix, tested, order))
        self._problem = (values.copy(), Y.copy(), self._options(responses, predictors, samples))
        self._names = (responses, predictors, self._coding.names)
        fit = self._fit = select_responses(values, Y, **self._problem[2])
        if sentences := cautions(fit, *self._names):
            advice = [] if fit.testable else [_TOO_MANY_PREDICTORS]
            warnings.warn(" ".join(sentences + advice), XysieveWarning, stacklevel=2)

        self.roles_, self.pvalues_, self.inconclusive_ = fit.roles, fit.pvalues, fit.inconclusive
        self.coef_, self.stderr_, self.intercept_ = fit.coef, fit.stderr, fit.intercept
        self.ols_coef_, self.ols_stderr_ = fit.ols_coef, fit.ols_stderr
        self.adjusted_coef_, self.adjusted_stderr_ = fit.adjusted_coef, fit.adjusted_stderr
        self.qvalues_, self.predictor_names_ = fit.qvalues, predictors
        self.efficiency_, self.ancillaries_ = fit.efficiency, fit.ancillaries
        self.covariate_coef_, self.covariate_names_ = fit.covariate_coef, self._coding.names
        self.set_aside_responses_ = {responses[j]: r for j, r in fit.set_aside_responses.items()}
        self.set_aside_predictors_ = {predictors[j]: r for j, r in fit.set_aside_predictors.items()}
        self.penalties_ = fit.penalties
        return self

    def predict(self, X: Any, covariates: Any = None) -> Floats:
        """The fitted means, in the shape that y had."""
        check_is_fitted(self)
        X, covariates = self._apart(X, covariates)
        values, coded = self._predictors(X, reset=False)[0], None
        if self._coding.names:
            check_same_index(X=X, covariates=covariates)
            _, coded = code_covariates(covariates, len(values), self._coding)
        fitted = self._fit.predict(values, coded)
        return fitted[:, 0] if self._flat else fitted

    def score(self, X: Any, y: Any, sample_weight: Any = None, covariates: Any = None) -> float:
        """The mean of the responses' R², each on its observed samples."""
        check_same_index(X=X, y=y, covariates=covariates)
        return observed_r2(y, self.predict(X, covariates), sample_weight)

    def conf_int(self, level: float = 0.95) -> Floats:
        """Lower and upper confidence limits, (q, p, 2). NaN where nothing was estimated."""
        check_is_fitted(self)
        return self._fit.conf_int(level)

    def cov_params(self, responses: ArrayLike | None = None) -> Floats:
        """The covariance of ``coef_[responses].ravel()``; by default, of all dynamic responses."""
        check_is_fitted(self)
        return self._fit.covariance(responses)

    def contrast(self, weights: ArrayLike) -> Contrast:
        """Estimate ``(weights * coef_).sum()``, and test that it is zero."""
        check_is_fitted(self)
        return self._fit.contrast(weights)

    def bootstrap(self, n_resamples: int = 200) -> RoleBootstrap:
        """Repeat the selection on resampled residuals: each role's frequency, and the spread."""
        check_is_fitted(self)
        X, Y, options = self._problem
        return bootstrap_roles(X, Y, n_resamples=n_resamples, **options)

    def summary(self, level: float = 0.95) -> Summary:
        """The roles and the coefficients beside OLS: print it, or take its three DataFrames."""
        check_is_fitted(self)
        how = self.method if self.roles is None else "known roles"
        return Summary.of(self._fit, how, *self._names, level)

    def _predictors(self, X: Any, reset: bool) -> tuple[Floats, list[Any]]:
        """X as numbers, and the names of their columns."""
        if not self._levels.names:
            values = checked_predictors(self, X, reset=reset, least=1 + reset)
            return values, column_names(X, "x", values.shape[1])
        validate_data(self, X, reset=reset, skip_check_array=True)
        coded = with_levels(X, self._columns, self._levels)
        return checked_predictors(clone(self), coded, reset=True), list(coded.columns)

    def _apart(self, X: Any, covariates: Any) -> tuple[Any, Any]:
        """The predictors and the covariates."""
        if self.covariate_columns is None:
            return X, covariates
        if covariates is not None:
            raise InputError("give covariates or covariate_columns, not both")
        frame, wanted = pd.DataFrame(X), np.ravel(self.covariate_columns).tolist()
        if lacking := [name for name in wanted if name not in frame]:
            raise InputError(f"X lacks the covariate_columns {listing(lacking)}")
        parts = frame.drop(columns=wanted), frame[wanted]
        return parts if isinstance(X, pd.DataFrame) else (parts[0].to_numpy(), parts[1].to_numpy())

    def _options(
        self, responses: list[Any], predictors: list[Any], covariates: Adjustment
    ) -> dict[str, Any]:
        return {
            "covariates": covariates,
            "terms": self._levels.terms(predictors),
            "method": self.method,
            "fdr": self.fdr,
            "roles": roles_in_order(self.roles, responses),
            "penalties": Penalties(
                self.lambda1, self.lambda2, self.gamma1, self.gamma2, self.concord_alpha
            ),
            "random_state": seed_from(self.random_state),
        }

    def __sklearn_tags__(self) -> Tags:
        return with_regressor_tags(super().__sklearn_tags__())
