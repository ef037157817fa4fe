"""The prediction branch: a screen in each fold, then the model."""

from dataclasses import replace

from xysieve.core.arrays import Indices
from xysieve.design.data import Data
from xysieve.options import ScreeningOptions
from xysieve.prediction.linear import LinearMap
from xysieve.prediction.screened import fit_predictor
from xysieve.prediction.validation import Validation
from xysieve.screening.select import selected_on

_FOLDS = 5
_MOST_PREDICTORS = 2000  # unless `keep` asks for more


def top_rule(options: ScreeningOptions) -> ScreeningOptions:
    """Prediction takes the top d, whichever rule selects the predictors that are reported."""
    return replace(options, threshold=None, fdr=None)


def fit_model(data: Data, top: Indices, options: ScreeningOptions) -> tuple[LinearMap, Validation]:
    """The model on the best of the `top` predictors, and its held-out error."""
    folds, most = data.resampler.folds(_FOLDS), options.keep or _MOST_PREDICTORS
    tops = selected_on(data, [training for training, _ in folds], top_rule(options))
    return fit_predictor(data, top[:most], folds, (x[:most] for x in tops), options.progress)
