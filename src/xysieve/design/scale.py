"""Removing covariates from a variable that is ranked, which bends their effects."""

from collections.abc import Callable

import numpy as np

from xysieve.core.arrays import Floats, Mask
from xysieve.core.linalg import normal_scores, unit_columns
from xysieve.design.adjustment import Adjustment

_MOST_INTERACTING = 6  # covariate columns


def products(scores: Floats) -> Floats:
    """Of each pair of covariates, if those are few. Effects that add up do not do so in ranks."""
    count = scores.shape[1]
    first, second = np.triu_indices(count if count <= _MOST_INTERACTING else 0, 1)
    return scores[:, first] * scores[:, second]


def on_the_best_scale(
    raw: Floats, usual: Floats, coarse: Mask, cleaned: Callable[[Floats], Floats], rank: int
) -> Floats:
    """The residuals of the values or their logs, where covariates fit those better than the scores.

    The ranks of a variable that covariates all but fix follow theirs in a way that no curve
    removes, and so link it with any other such variable. The other columns are the `usual` ones,
    as are the `coarse`, whose ties must stay. `cleaned` removes covariates of this `rank`.
    """
    gaps, n = np.isnan(raw), len(raw)

    def fitted(scale: Floats) -> tuple[Floats, Floats]:
        residuals = cleaned(unit_columns(Adjustment.of(None, n).residuals(scale, gaps)))
        return residuals, np.einsum("ij,ij->j", residuals, residuals)

    values, least = usual, fitted(normal_scores(raw))[1]
    dependent = (least < 0.9 * (1 - rank / n)) & ~coarse
    logs = np.log(np.where((raw <= 0).any(axis=0), 1, raw))
    for residuals, left in map(fitted, (raw, logs) if dependent.any() else ()):
        better = dependent & (left > 0) & (left < 0.97 * least)
        values = np.where(better, residuals.round(12), values)
        least = np.where(better, left, least)
    return np.where(gaps, np.nan, values)
