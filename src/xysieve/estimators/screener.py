"""The screen as a scikit-learn feature selector."""

from typing import Any, Literal, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from xysieve.core.arrays import Mask
from xysieve.core.threads import thread_count
from xysieve.design.resampling import seed_from
from xysieve.estimators._validation import (
    check_same_index,
    checked_responses,
    column_names,
    refuse_text,
    with_regressor_tags,
)
from xysieve.screening import BadCell, Settings, Sieve, Workers
from xysieve.study import load_study


class Screener(SelectorMixin, BaseEstimator):
    """Keep the predictors that matter to the responses taken together.

    The parameters are those of `xysieve.screen`. Covariates belong to the samples, so they go to
    `fit`. A sparse or Dask X is read a block at a time.

    Attributes
    ----------
    scores_, n_observed_ : ndarray of shape (p,)
    pvalues_, qvalues_ : ndarray of shape (p,), or None unless `pvalues` or `fdr` is set
    frequency_ : ndarray of shape (p,), or None unless `subsamples` is set
    ranking_, selected_ : ndarray
        Column positions, best first. `transform` keeps the columns in X's order.
    correlations_ : ndarray of shape (len(selected_), q)
        Signed correlations with the responses.
    shrinkage_ : float
    set_aside_predictors_, set_aside_responses_ : dict
        The reason for each position that could not be used.
    """

    def __init__(
        self,
        method: str = "mrcc2",
        *,
        keep: int | None = None,
        threshold: float | None = None,
        fdr: float | None = None,
        pvalues: bool = False,
        iterate: bool = False,
        shrinkage: float | Literal["auto"] = "auto",
        standardize: bool = True,
        missing: str = "allow",
        subsamples: int = 0,
        subsample_fraction: float = 0.8,
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.method = method
        self.keep = keep
        self.threshold = threshold
        self.fdr = fdr
        self.pvalues = pvalues
        self.iterate = iterate
        self.shrinkage = shrinkage
        self.standardize = standardize
        self.missing = missing
        self.subsamples = subsamples
        self.subsample_fraction = subsample_fraction
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: Any, covariates: Any = None) -> Self:
        """Screen X (n, p) against y, (n,) or (n, q), given numeric or text covariates."""
        options = {name: getattr(self, name) for name in Settings.__dataclass_fields__}
        settings = Settings(**options | {"random_state": seed_from(self.random_state)})
        check_same_index(X, covariates, "covariates")
        refuse_text(X, "X")
        values = validate_data(
            self,
            X,
            skip_check_array=hasattr(X, "dask"),
            accept_sparse=("csc", "csr"),
            ensure_all_finite=False,
        )
        Y, _ = checked_responses(X, y, values.shape[0])
        study = load_study(values, Y, covariates, missing=self.missing)
        workers = Workers(thread_count(self.n_jobs))
        try:
            sieved = Sieve(study.X, study.Y, study.covariates, settings, workers).run()
        except BadCell as cell:
            raise cell.named("X", study.samples, column_names(X, "x", values.shape[1])) from None
        self.scores_, self.n_observed_ = sieved.table.scores, sieved.table.observed
        self.pvalues_, self.qvalues_ = sieved.pvalues, sieved.qvalues
        self.ranking_, self.selected_ = sieved.ranking, sieved.selected
        self.frequency_ = sieved.frequency
        self.correlations_ = sieved.correlations(study.X)
        self.shrinkage_ = sieved.scorer.statistic.shrinkage
        self.set_aside_responses_ = sieved.scorer.set_aside
        self.set_aside_predictors_ = {
            column: why
            for why, columns in sieved.set_aside().items()
            for column in columns.tolist()
        }
        return self

    def _get_support_mask(self) -> Mask:
        check_is_fitted(self)
        return np.isin(np.arange(len(self.scores_)), self.selected_)

    def __sklearn_tags__(self) -> Tags:
        tags = with_regressor_tags(super().__sklearn_tags__())
        tags.input_tags.allow_nan = self.missing == "allow"
        tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
