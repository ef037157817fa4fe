"""Responses that lie far off because of a rare predictor, and are therefore no mistakes."""

import numpy as np

from xysieve.core.arrays import Array, Mask

_FEWEST = 3  # samples: among many rare predictors, some pair agrees by chance
_AGREEMENT = 0.8  # a correlation
_CARRIER = 0.2  # in a row of norm one, which at most 25 samples can reach


def of_carriers(far: Mask, rows: Array) -> Mask:
    """Those of the `far` cells, (n, q), whose samples one predictor singles out, and hardly others.

    The predictors are centred rows of norm one.
    """
    explained = np.zeros_like(far)
    responses = np.flatnonzero(far.sum(axis=0) >= _FEWEST)
    if not len(responses):
        return explained
    rare = rows[np.maximum(rows.max(axis=1), -rows.min(axis=1)) > _CARRIER].T.copy()
    for response in responses:
        samples = np.flatnonzero(far[:, response])
        values = rare[samples]
        agreeing = np.abs(values.sum(axis=0)) > _AGREEMENT * np.sqrt(len(samples))
        carriers = np.abs(values[:, agreeing]) > _CARRIER
        explained[samples, response] = carriers[:, carriers.sum(axis=0) >= _FEWEST].any(axis=1)
    return explained
