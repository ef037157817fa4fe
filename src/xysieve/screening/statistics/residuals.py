"""The responses for the omnibus test: normal scores that tell nothing of the covariates."""

import numpy as np

from xysieve.core.arrays import Floats
from xysieve.core.linalg import normal_scores, unit_columns
from xysieve.design.scale import on_the_best_scale
from xysieve.screening.responses import Responses

_LEAST_VARIANCE = 0.2  # that a sample is taken to have, of a response's mean variance


def normal_residuals(responses: Responses) -> Floats:
    """(n, q) of norm one, with zero at the gaps."""
    if not responses.adjustment.rank:
        scores = responses.cleaned(normal_scores(responses.raw))
    else:
        raw, rank = responses.raw, responses.adjustment.rank
        best = on_the_best_scale(raw, responses.values, responses.coarse, responses.cleaned, rank)
        scores = responses.cleaned(normal_scores(best))
        scores = responses.cleaned(scores / _spread(scores, responses))
    return np.where(responses.gaps, 0, unit_columns(scores))


def _spread(residuals: Floats, responses: Responses) -> Floats:
    """Each cell's standard deviation as the covariates predict it, where they do beyond chance.

    A correlation varies more than its null allows if both sides spread most in the same samples.
    """
    observed, c = (~responses.gaps).sum(axis=0), responses.adjustment.rank
    squares = residuals**2 * (observed / np.maximum((residuals**2).sum(axis=0), 1e-300))
    left = responses.cleaned(squares)
    fit = np.where(responses.gaps, 0, squares - left - 1)
    noise = c * (left**2).sum(axis=0) / np.maximum(observed - 1 - c, 1)
    explained = np.maximum((fit**2).sum(axis=0), 1e-300)
    trust = (1 - noise / explained) * (explained > noise * (1 + 2 * np.sqrt(2 / c)))
    return np.sqrt(np.maximum(1 + trust * fit, _LEAST_VARIANCE))
