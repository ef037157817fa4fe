"""The two functions: `screen` and `analyze`."""

import warnings
from typing import Any, overload

from xysieve.core.declaring import takes
from xysieve.core.errors import XysieveWarning
from xysieve.io.registry import files_of
from xysieve.io.watch import unchanged
from xysieve.options import AnalyzeOptions, ScreenOptions
from xysieve.pipeline.analyze import analyze_inputs
from xysieve.pipeline.counts import refuse_ambiguous_counts
from xysieve.pipeline.screen import data_of, screen_study, study_of
from xysieve.pipeline.summary_stats import summaries_of
from xysieve.results.analysis import Analysis
from xysieve.results.findings import set_aside_notes
from xysieve.results.grouped import GroupedAnalysis
from xysieve.results.screening import Screening


@takes(ScreenOptions)
def screen(X: Any, Y: Any, **options: Any) -> Screening:
    """Score each predictor against all responses together, and keep the best.

    Parameters
    ----------
    X : array, sparse matrix, data frame, AnnData, Dask array or path, of shape (n, p)
    Y : the same, of shape (n, q) or (n,)
        Labelled inputs are matched by sample id, and arrays by position.
    {options}

    Returns
    -------
    Screening
        The scores, the ranking and the selected predictors. ``to_frame()`` has it all.

    References
    ----------
    He, Zhou and Zou (2021). On sure screening with multiple responses. Statistica Sinica 31.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(100, 2000))
    >>> Y = X[:, [7, 8]] @ [[1, 1, 0], [0, 1, 1]] + rng.normal(size=(100, 3))
    >>> sorted(xs.screen(X, Y, fdr=0.01).to_frame().query("selected")["predictor"])
    ['x7', 'x8']
    """
    chosen = ScreenOptions.given_to("screen", options)
    with summaries_of(chosen, X, Y) as summaries, unchanged(chosen, X, Y):
        study = study_of(X, Y, chosen)
        refuse_ambiguous_counts(study, chosen)
        screening = screen_study(study, chosen, data_of(study, chosen), summaries)
        if files_of(X):
            _ = screening.correlations  # now, as the file may be another by the time they are used
    if screening.selection.scorer.set_aside:
        for note in set_aside_notes("response", screening.set_aside_responses):
            warnings.warn(note, XysieveWarning, stacklevel=2)
    return screening


@overload
def analyze(X: Any, Y: Any, *, by: None = None, **options: Any) -> Analysis: ...
@overload
def analyze(X: Any, Y: Any, *, by: str, **options: Any) -> GroupedAnalysis: ...
@takes(AnalyzeOptions)
def analyze(X: Any, Y: Any, **options: Any) -> Analysis | GroupedAnalysis:
    """Find the predictors that matter and the responses that react, and fit a model to predict.

    Parameters
    ----------
    X : array, sparse matrix, data frame, AnnData, Dask array or path, of shape (n, p)
    Y : the same, of shape (n, q) or (n,)
        Labelled inputs are matched by sample id, and arrays by position.
    {options}

    Returns
    -------
    Analysis
        Its tables, with ``predict`` and ``save``. With `by`, a `GroupedAnalysis` of them.

    References
    ----------
    He, Zhou and Zou (2021). On sure screening with multiple responses. Statistica Sinica 31.

    Khare and Su (2024). Response variable selection in multivariate linear regression.
    Statistica Sinica 34.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> X, Y = rng.normal(size=(100, 500)), rng.normal(size=(100, 3))
    >>> Y[:, 0] += X[:, 7] + Y[:, 1]
    >>> analysis = xs.analyze(X, Y)
    >>> analysis.predictors.query("significant")["predictor"].tolist()
    ['x7']
    >>> analysis.responses["role"].tolist()
    ['dynamic', 'ancillary', 'static']
    """
    chosen = AnalyzeOptions.given_to("analyze", options)
    with summaries_of(chosen, X, Y) as summaries, unchanged(chosen, X, Y):
        return analyze_inputs(X, Y, chosen, summaries)
