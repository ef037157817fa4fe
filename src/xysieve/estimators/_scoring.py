"""R² for responses with gaps, so that cross-validation and grid searches work on them."""

from typing import Any

import numpy as np
from sklearn.metrics import r2_score

from xysieve.core.arrays import Floats
from xysieve.core.linalg import magnitudes
from xysieve.estimators._validation import checked_responses


def observed_r2(y: Any, fitted: Floats, sample_weight: Any) -> float:
    """The mean of the responses' R², each on its observed samples. scikit-learn's refuses NaN."""
    Y, _ = checked_responses(fitted, y, len(fitted))
    units, observed = magnitudes(Y), ~np.isnan(Y)
    Y, fitted = Y / units, fitted.reshape(len(Y), -1) / units
    if observed.all():
        return float(r2_score(Y, fitted, sample_weight=sample_weight))
    weights = np.ones(len(Y)) if sample_weight is None else np.asarray(sample_weight)
    scores = [
        r2_score(truth[rows], predicted[rows], sample_weight=weights[rows])
        for truth, predicted, rows in zip(Y.T, fitted.T, observed.T, strict=True)
        if rows.sum() > 1
    ]
    return float(np.mean(scores))
