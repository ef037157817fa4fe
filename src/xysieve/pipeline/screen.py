"""From a labelled study to the numbers that the stages take, and the screen on them."""

import numpy as np
import pandas as pd

from xysieve.core.arrays import Indices
from xysieve.design.adjustment import Adjustment
from xysieve.design.data import Data
from xysieve.design.resampling import Resampler
from xysieve.options import RunOptions, ScreeningOptions
from xysieve.results.screening import Screening
from xysieve.screening.engine.scorer import BadCell
from xysieve.screening.select import select_predictors
from xysieve.study import Study


def data_of(study: Study, options: RunOptions) -> Data:
    """The one place where a study gets its adjustment and its resampler."""
    adjustment = Adjustment.of(study.covariates, len(study.Y))
    tiebreaks = adjustment.covariates, _ranks_of_ids(study.samples), study.X
    resampler = Resampler(study.Y, options.random_state, tiebreaks)
    return Data(study.X, study.Y, adjustment, resampler, study.filters)


def _ranks_of_ids(ids: pd.Index) -> Indices:
    """As a column. There is none for ids that are mere numbers, which may count the rows."""
    if ids.dtype.kind in "iuf" or (text := ids.to_flat_index().map(str)).str.isdigit().all():
        return np.empty((len(ids), 0), np.intp)
    return text.argsort().argsort()[:, None]


def screen_study(study: Study, options: ScreeningOptions, data: Data | None = None) -> Screening:
    try:
        return Screening(study, select_predictors(data or data_of(study, options), options))
    except BadCell as cell:
        raise cell.named(study.readings[0].file, study.samples, study.predictor_names) from None
