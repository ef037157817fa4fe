"""Sorting predictors into kinds whose scores have much the same null distribution."""

import numpy as np

from xysieve.core.arrays import Array, Floats
from xysieve.screening.engine.tile import Tile
from xysieve.screening.kernels.moments import kurtoses

_TAILS = np.array([4.5, 9, 20, 50, 150, 500, 2000])  # kurtosis: 1/f for a share f of carriers
_TIES = np.array([0.15, 0.45])  # share of tied pairs
_CONFOUNDING = np.array([0.15])  # share of variance that the covariates explain, beyond chance
_SHARED_GAPS = np.array([0.1, 0.4])  # correlation of x's gaps with the responses', beyond chance
_SHAPE = tuple(len(edges) + 1 for edges in (_TAILS, _TIES, _CONFOUNDING, _SHARED_GAPS))


def classify(tile: Tile, tied: Floats | None, gap_share: Floats) -> Array:
    """A small number for each predictor; 0 for light tails, few ties and nothing in common."""
    (n, w), c = tile.raw.shape, tile.adjustment.rank
    rows = tile.ranks.centred if tile.ranked else tile.rows
    unit = tile.scratch("unit", (w, n))
    tails = np.searchsorted(_TAILS, kurtoses(rows, unit))
    if tile.ranked:
        tied = 1 - tile.ranks.untied / (n * (n - 1) / 2)
    ties = confounding = shared = np.zeros(w, np.intp)
    if tied is not None:
        ties = np.searchsorted(_TIES, tied) * (tails == 0)  # heavy tails already say enough
    if c:
        explained = ((unit @ tile.adjustment.basis) ** 2).sum(axis=1)
        confounding = np.searchsorted(_CONFOUNDING, explained - (c + 3 * np.sqrt(2 * c)) / n)
    if gap_share.any() and (tile.observed < n).any():
        spread = np.sqrt(tile.observed * (1 - tile.observed / n) * n) * gap_share.std()
        overlap = (gap_share - gap_share.mean()) @ np.isnan(tile.raw) / np.maximum(spread, 1e-9)
        shared = np.searchsorted(_SHARED_GAPS, overlap - 3 / np.sqrt(n))
    return np.ravel_multi_index((tails, ties, confounding, shared), _SHAPE).astype(np.uint8)


def has_heavy_tails(kind: int) -> bool:
    """Whether a few samples hold much of the variance, as with a rare variant."""
    return bool(np.unravel_index(kind, _SHAPE)[0] >= 3)
