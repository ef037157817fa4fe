"""The responses, made ready once for any statistic: gaps filled and covariates removed."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import fdtrc

from xysieve.core.arrays import Floats, Indices, Mask
from xysieve.core.errors import NothingToTest
from xysieve.core.linalg import COLLINEAR, is_constant, midranks, normal_scores, unit_columns
from xysieve.design.adjustment import Adjustment
from xysieve.design.scale import products
from xysieve.screening.engine.dense import filled_rows
from xysieve.screening.kernels.ranks import GAP, rank_rows
from xysieve.screening.kernels.scratch import Scratch
from xysieve.screening.statistics.whitening import distinct_columns

FEWEST_SAMPLES = 4
_SCARCE = f"measured in fewer than {FEWEST_SAMPLES} samples"
_EXPLAINED = "explained by the covariates"


@dataclass(frozen=True)
class Responses:
    """The usable responses, (n, q), and the covariates."""

    raw: Floats  # with NaN at the gaps
    values: Floats
    gaps: Mask
    coarse: Mask  # (q,) so heavily tied that subtracting covariates would sort the ties by them
    adjustment: Adjustment  # with the curved terms that ranks need
    uneven: bool  # whether the covariates still shape the spread of `values`
    kept: Indices
    set_aside: dict[int, str]

    @property
    def adjusted(self) -> bool:
        """Whether there are covariates or gaps to allow for."""
        return bool(self.adjustment.rank or self.gaps.any())

    def cleaned(self, A: Floats) -> Floats:
        """Remove constant and covariates from a version of `values`, with zero at the gaps."""
        return self.adjustment.residuals(A, self.gaps)

    @property
    def shaping(self) -> Floats:
        """An orthonormal basis of what would show in the samples' distances even after adjustment.

        That is a constant, the gaps, and covariates that shape the responses' spread.
        """
        n = len(self.values)
        shaping = self.adjustment if self.uneven else Adjustment.of(None, n)
        if self.gaps.any():
            shaping = shaping.given(self.gaps.mean(axis=1, keepdims=True))
        return np.hstack([np.full((n, 1), n**-0.5), shaping.basis])


def prepare_responses(Y: Floats, adjustment: Adjustment, ranked: bool, pairs: bool) -> Responses:
    """Set aside the responses that hold nothing, and adjust the others.

    `ranked` and `pairs` say whether the statistic works on ranks, and on distances.
    """
    # All that follows runs down columns, which is slow across short rows.
    n, Y = len(Y), np.array(Y, order="F") if Y.shape[1] < 32 else np.ascontiguousarray(Y)
    gaps = np.isnan(Y)
    missing = gaps.sum(axis=0) if gaps.any() else np.zeros(Y.shape[1])
    reasons = {_SCARCE: n - missing < FEWEST_SAMPLES, "constant": is_constant(Y)}
    if adjustment.rank:
        left = adjustment.residuals(Y, gaps)
        extent = np.fmax.reduce(Y, axis=0) - np.fmin.reduce(Y, axis=0)
        reasons[_EXPLAINED] = _size(left) <= COLLINEAR * extent
    kept, set_aside = _usable(reasons)
    if set_aside:
        Y, gaps = Y[:, kept], gaps[:, kept]

    coarse, straight = np.zeros(len(kept), dtype=bool), adjustment.rank
    if straight and (ranked or pairs):
        coarse = _tied_share(Y, gaps) > 0.5 / np.sqrt(n)
    if straight and not ranked:
        values = left[:, kept]
    else:
        values = filled_rows(Y.T, adjustment, ranked).T if gaps.any() else Y
    if straight and ranked:
        values, adjustment = _adjusted_scores(values, normal_scores(Y), coarse, adjustment)
        live = _size(adjustment.residuals(_ranks(values), gaps)) > COLLINEAR * n
        reasons[_EXPLAINED][kept[~live]] = True
        (kept, set_aside), coarse = _usable(reasons), coarse[live]
        Y, values, gaps = Y[:, live], values[:, live], gaps[:, live]
    uneven = coarse.any() or adjustment.rank > straight
    return Responses(Y, values, gaps, coarse, adjustment, bool(uneven), kept, set_aside)


def _usable(reasons: dict[str, Mask]) -> tuple[Indices, dict[int, str]]:
    """The responses to which no reason applies, and the first reason for each of the others."""
    set_aside = {int(j): why for why in reversed(reasons) for j in reasons[why].nonzero()[0]}
    kept = np.flatnonzero(sum(reasons.values()) == 0)
    if not len(kept):
        why = " or ".join(sorted({*set_aside.values()}))
        raise NothingToTest(f"no response can be used: all are {why}")
    return kept, set_aside


def _ranks(A: Floats) -> Floats:
    return rank_rows(np.array(A.T, order="C"), Scratch()).centred.T


def _size(A: Floats) -> Floats:
    return np.abs(A).max(axis=0)


def _tied_share(Y: Floats, gaps: Mask) -> Floats:
    """The share of each response's observed pairs that tie."""
    n, missing = len(Y), gaps.sum(axis=0)
    rows = np.ascontiguousarray(np.where(gaps, GAP, Y).T)
    untied = rank_rows(rows, Scratch()).untied - missing * (n - missing)
    return 1 - untied / ((n - missing) * (n - missing - 1) / 2)


def _adjusted_scores(
    values: Floats, scores: Floats, coarse: Mask, adjustment: Adjustment
) -> tuple[Floats, Adjustment]:
    """The residuals of the normal scores, and the adjustment that they were taken on.

    Ranks bend the effect of a skewed covariate in X and Y alike, which a straight line would leave
    behind as a false association. So a covariate gains curved terms where a response shows them.
    """
    gaps, n = np.isnan(scores), len(scores)

    def adjusted() -> Floats:
        # Rounding keeps the ties of equal samples, which arithmetic would break at random.
        return np.where(coarse, values, adjustment.residuals(scores, gaps).round(10))

    ranks = unit_columns(adjustment.residuals(_ranks(adjusted()), gaps))
    tests = distinct_columns(ranks).sum()
    for curves in _curves(adjustment.covariates):
        curved = adjustment.given(curves)
        bends = curved.basis[:, adjustment.rank :]
        added, left = bends.shape[1], n - 1 - curved.rank
        if added and left > n / 2:
            share = min(((bends.T @ ranks) ** 2).sum(axis=0).max(), 1 - 1e-12)
            if fdtrc(added, left, share / (1 - share) * left / added) * tests < 0.01:
                adjustment = curved
    return adjusted(), adjustment


def _curves(covariates: Floats) -> Iterator[Floats]:
    """Smooth functions of each many-valued covariate, then the products of pairs of covariates."""
    scores = normal_scores(covariates)
    for score in scores.T[:, :, None]:
        if len(np.unique(score)) > 2:
            yield np.hstack([midranks(score), score, score**2, score**3])
    yield products(scores)
