"""The screen as a scikit-learn feature selector."""

import warnings
from dataclasses import KW_ONLY, dataclass, replace
from functools import partial
from itertools import compress
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from xysieve.core.arrays import Mask
from xysieve.core.declaring import with_help
from xysieve.core.errors import XysieveWarning
from xysieve.estimators._validation import (
    check_same_index,
    checked_responses,
    checked_subjects,
    column_names,
    refuse_text,
    with_regressor_tags,
)
from xysieve.options import KINSHIP_WORDS, ScreeningOptions, is_word
from xysieve.pipeline.screen import data_of
from xysieve.results.findings import code_notes
from xysieve.screening.engine.scorer import BadCell
from xysieve.screening.select import select_predictors
from xysieve.study import load_study
from xysieve.study.dependence.kinship import kinship_in_order


@dataclass(repr=False, eq=False)
class Screener(SelectorMixin, BaseEstimator):
    """Keep the predictors that matter to the responses taken together.

    Covariates belong to the samples, so they go to `fit`. A sparse or Dask X is read a block at a
    time.

    Parameters
    ----------
    {options}

    Attributes
    ----------
    scores_, n_observed_ : ndarray of shape (p,)
    pvalues_, qvalues_ : ndarray of shape (p,)
        For the papers' statistics, None unless `pvalues` or `fdr` is set. So is `inflation_`.
    inflation_ : float
        The median test statistic over its null median.
    frequency_ : ndarray of shape (p,), or None unless `subsamples` is set
    ranking_, selected_ : ndarray
        Column positions, best first. `transform` keeps the columns in X's order.
    correlations_ : ndarray of shape (len(selected_), q)
        Signed correlations with the responses.
    shrinkage_ : float
    set_aside_predictors_, set_aside_responses_ : dict
        The reason for each position that could not be used.

    References
    ----------
    He, Zhou and Zou (2021). On sure screening with multiple responses. Statistica Sinica 31.

    Examples
    --------
    >>> X, Y, truth = xs.datasets.simulate_screening(4)
    >>> screener = xs.Screener(keep=20).fit(X, Y)
    >>> screener.transform(X).shape, set(truth) <= set(screener.selected_)
    ((200, 20), True)
    """

    method: str | None = None
    _: KW_ONLY
    keep: int | None = None
    threshold: float | None = None
    fdr: float | None = None
    pvalues: bool = ScreeningOptions.pvalues
    iterate: bool = ScreeningOptions.iterate
    shrinkage: float | str = ScreeningOptions.shrinkage
    standardize: bool = ScreeningOptions.standardize
    missing: str = ScreeningOptions.missing
    subsamples: int = ScreeningOptions.subsamples
    subsample_fraction: float = ScreeningOptions.subsample_fraction
    n_jobs: int | None = None
    random_state: Any = ScreeningOptions.random_state

    def fit(
        self, X: Any, y: Any, covariates: Any = None, subjects: Any = None, kinship: Any = "auto"
    ) -> Self:
        """Screen X (n, p) against y, (n,) or (n, q), given numeric or text covariates.

        `subjects` has a label for each sample, equal for those that belong together. By default,
        an index or a column that plainly names them is used, unless it is "none".
        `kinship` is a matrix (n, n) in the samples' order, or a word as in `screen`.
        """
        options = ScreeningOptions(**self.get_params(deep=False), kinship=kinship)
        check_same_index(X=X, y=y, covariates=covariates, subjects=subjects, kinship=kinship)
        refuse_text(X, "X")
        values = validate_data(
            self,
            X,
            skip_check_array=hasattr(X, "dask"),
            accept_sparse=("csc", "csr", "coo"),
            ensure_all_finite=False,
        )
        Y, _ = checked_responses(X, y, values.shape[0])
        study = load_study(values, Y, covariates, missing=self.missing)
        if kinship is not None and not is_word(kinship, *KINSHIP_WORDS):
            study = replace(
                study, kinship=kinship_in_order(kinship, len(Y), np.array(study.samples))
            )
        grouping = checked_subjects(
            subjects, len(Y), study.samples, X=X, y=y, covariates=covariates
        )
        study = replace(study, grouping=grouping)
        predictors = partial(column_names, X, "x", values.shape[1])
        try:
            selection = select_predictors(data_of(study, options), options)
        except BadCell as cell:
            raise cell.named("X", study.samples, predictors()) from None
        if study.with_codes or selection.table.with_codes.any():
            own = dict(zip(study.response_names, column_names(y, "y", Y.shape[1]), strict=True))
            names = [own.get(name, name) for name in study.with_codes]
            names += compress(predictors(), selection.table.with_codes)
            warnings.warn(code_notes([*map(str, names)])[0], XysieveWarning, stacklevel=2)
        self.scores_, self.n_observed_ = selection.table.scores, selection.table.observed
        self.pvalues_, self.qvalues_ = selection.pvalues, selection.qvalues
        self.ranking_, self.selected_ = selection.ranking, selection.selected
        self.frequency_, self.inflation_ = selection.frequency, selection.inflation
        self.correlations_ = selection.correlations()
        self.shrinkage_ = selection.scorer.statistic.shrinkage
        self.set_aside_responses_ = selection.scorer.set_aside
        self.set_aside_predictors_ = {
            column: why
            for why, columns in selection.set_aside().items()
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


Screener.__doc__ = with_help(Screener.__doc__, ScreeningOptions, *Screener().get_params())
