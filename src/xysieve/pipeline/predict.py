"""The prediction branch, which makes its one pass over X with the screen's engine."""

from dataclasses import replace
from functools import partial
from typing import Any

from xysieve.core.arrays import Indices
from xysieve.design.data import Data
from xysieve.options import Progress, ScreeningOptions
from xysieve.prediction.blend import Blend, fit_blend
from xysieve.prediction.screened import kept_by_lasso
from xysieve.screening.engine.sweep import Task, sweep
from xysieve.screening.select import selected_on

_LASSO_FOLDS = 5
_MOST_FOR_LASSO = 2000  # predictors, unless `keep` asks for more


def fit_model(data: Data, options: ScreeningOptions) -> Blend:
    """The model and its held-out error."""
    renamed = replace(options, progress=options.progress and partial(_reading, options.progress))

    def scan(work: Any, reduce: Any, width: int, packed_width: int | None) -> None:
        sweep(data.X, data.filters, [Task(work, reduce, width, packed_width=packed_width)], renamed)

    return fit_blend(data, scan, options.keep, options.progress)


def _reading(progress: Progress, _: str, done: int, total: int) -> None:
    progress("Reading for the model", done, total)


def lasso_choice(data: Data, options: ScreeningOptions) -> Indices:
    """What a lasso keeps of the top d predictors, whichever rule selects those reported."""
    folds, most = data.resampler.folds(_LASSO_FOLDS), options.keep or _MOST_FOR_LASSO
    subsets = [data.resampler.order, *(training for training, _ in folds)]
    tops = selected_on(data, subsets, replace(options, threshold=None, fdr=None))
    return kept_by_lasso(data, next(tops)[:most], folds, (top[:most] for top in tops))
