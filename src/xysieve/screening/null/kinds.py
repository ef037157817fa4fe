"""Sorting predictors into kinds whose scores have much the same null distribution."""

from typing import Any

import numpy as np

from xysieve.core.arrays import Array, Floats, Mask
from xysieve.screening.engine.tile import Tile
from xysieve.screening.statistics.base import Measures

_TAILS = np.array([4.5, 9, 20, 50, 150, 500, 2000])  # kurtosis: 1/f for a share f of carriers
_TIES = np.array([0.15, 0.45])  # share of tied pairs
_CONFOUNDING = np.array([0.15])  # share of variance that the covariates explain, beyond chance
_SHARED_GAPS = np.array([0.1, 0.4])  # correlation of x's gaps with the responses', beyond chance
_SHAPE = tuple(len(edges) + 1 for edges in (_TAILS, _TIES, _CONFOUNDING, _SHARED_GAPS))
STRAINED = np.int16(256)  # a flag that sets a kind apart from those for which a formula holds


def classify(tile: Tile, measures: Measures, gap_share: Floats) -> Array:
    """A small number for each predictor; 0 for light tails, few ties and nothing in common."""
    n, basis, explained, overlap = tile.n, tile.adjustment.basis, measures.explained, 0
    tied = 1 - tile.untied / (n * (n - 1) / 2) if tile.ranked else measures.tied
    if explained is None and basis.size:
        along, squares = tile.products(basis)
        explained = (along**2).sum(axis=1) / squares
    if gap_share.any() and (gaps := tile.gaps()) is not None:
        spread = np.sqrt(tile.observed * (1 - tile.observed / n) * n) * gap_share.std()
        overlap = gaps @ (gap_share - gap_share.mean()) / np.maximum(spread, 1e-9)
    share = 0 if explained is None else np.nan_to_num(explained)
    return kind_of(tile.kurtosis(), share, n, basis.shape[1], 0 if tied is None else tied, overlap)


def kind_of(
    kurtosis: Floats, explained: Any, n: int, c: int, tied: Any = 0, overlap: Any = 0
) -> Array:
    """The kinds of predictors with these measures, on n samples with c covariates."""
    tails = np.searchsorted(_TAILS, kurtosis)
    ties = np.searchsorted(_TIES, tied) * (tails == 0)  # heavy tails already say enough
    confounding = np.searchsorted(_CONFOUNDING, explained - (c + 3 * np.sqrt(2 * c)) / n)
    shared = np.searchsorted(_SHARED_GAPS, overlap - 3 / np.sqrt(n))
    return np.ravel_multi_index((tails, ties, confounding, shared), _SHAPE).astype(np.int16)


def excess_kurtosis(kinds: Array) -> Floats:
    """The least that a predictor of each kind has."""
    return np.append(0, _TAILS - 3)[np.unravel_index(kinds, _SHAPE)[0]]


def is_regular(kinds: Array, n: int) -> Mask:
    """Which have some ten carriers or more, and no gaps in common with the responses."""
    tails, _, confounding, shared = np.unravel_index(np.maximum(kinds, 0), _SHAPE)
    return (10 * np.append(_TAILS, n)[tails] <= n) & (confounding == 0) & (shared == 0)


def has_heavy_tails(kind: int) -> bool:
    """Whether a few samples hold much of the variance, as with a rare variant."""
    return bool(np.unravel_index(kind % STRAINED, _SHAPE)[0] >= 3)
