"""From a labelled study to the numbers that the stages take, and the screen on them."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from xysieve.core.arrays import Indices
from xysieve.design.adjustment import Adjustment
from xysieve.design.data import Data
from xysieve.design.dependence.kinship import Kinship
from xysieve.design.resampling import Resampler
from xysieve.options import ResponsesOptions, RunOptions, ScreeningOptions, ScreenOptions
from xysieve.pipeline.summary_stats import select_and_summarise
from xysieve.results.screening import Screening
from xysieve.results.summary_stats.folder import SummaryFolder
from xysieve.screening.engine.scorer import BadCell
from xysieve.screening.select import select_predictors
from xysieve.study import Study, load_study


def study_of(
    X: Any, Y: Any, options: ScreenOptions | ResponsesOptions, by: str | None = None
) -> Study:
    return load_study(
        X,
        Y,
        options.covariates,
        missing=options.missing,
        by=by,
        subjects=options.subjects,
        kinship=options.kinship,
        options=options,
    )


def data_of(study: Study, options: RunOptions) -> Data:
    """The one place where a study gets its adjustment and its resampler."""
    subjects = study.grouping.subjects if study.grouping else None
    adjustment = Adjustment.of(study.covariates, len(study.Y)).among(subjects)
    tiebreaks = adjustment.covariates, _ranks_of_ids(study.samples), study.X
    resampler = Resampler(study.Y, options.random_state, tiebreaks, adjustment.groups)
    if study.kinship is not None:
        tested = np.flatnonzero(study.filters.settled(study.X.shape[1]).verdicts == 0)
        adjustment = replace(
            adjustment, kinship=Kinship.given(study.kinship, tested, resampler.order)
        )
    return Data(study.X, study.Y, adjustment, resampler, study.filters, study.predictors.autosomes)


def _ranks_of_ids(ids: pd.Index) -> Indices:
    """As a column. There is none for ids that are mere numbers, which may count the rows."""
    if ids.dtype.kind in "iuf" or (text := ids.to_flat_index().map(str)).str.isdigit().all():
        return np.empty((len(ids), 0), np.intp)
    return text.argsort().argsort()[:, None]


def screen_study(
    study: Study, options: ScreeningOptions, data: Data, summaries: SummaryFolder | None = None
) -> Screening:
    try:
        if summaries:
            return Screening(study, select_and_summarise(study, data, options, summaries))
        return Screening(study, select_predictors(data, options))
    except BadCell as cell:
        raise cell.named(study.readings[0].file, study.samples, study.predictor_names) from None
