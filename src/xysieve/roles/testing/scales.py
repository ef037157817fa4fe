"""The scale on which each variable is tested: its values, or the normal scores of their ranks."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from xysieve.core.arrays import Floats, Indices, Mask
from xysieve.core.linalg import normal_scores, unit_columns
from xysieve.design.adjustment import Adjustment
from xysieve.design.regression import Design, Factor
from xysieve.design.scale import on_the_best_scale, products
from xysieve.roles.ols import LeastSquares
from xysieve.roles.variances import EXACT, sum_of_squares

_NOT_NORMAL = 10.0  # of Jarque and Bera's statistic, which one normal sample in 70 passes


@dataclass(frozen=True)
class Scales:
    """Both sides as the tests see them."""

    values: Floats  # (n, q) of norm one, with the covariates removed and zero in the gaps
    ranked: Mask  # (q,) which of those are normal scores
    sparse: Mask  # (q,) and which of these are mostly at their floor or ceiling, such as zero
    designs: tuple[Design, ...]  # with the scores of skewed predictors, if any; and as it was given


def choose_scales(ols: LeastSquares, Y: Floats) -> Scales:
    """Rank the variables that are skewed or have outliers."""
    design, ranked, values = ols.design, _irregular(ols, Y), ols.centred.copy()
    sparse = ranked & _mostly_at_one_end(Y)
    X = design.columns[:, design.nuisance :]
    skewed = _far_from_normal(X, len(X)) & (count_values(X) > 2)
    if not ranked.any() and not skewed.any():
        return Scales(values, ranked, sparse, (design,))
    curves, scores = _curves(design), np.zeros_like(values)
    scores[:, ranked] = np.nan_to_num(_scores(Y[:, ranked], curves))
    if design.errors and ranked.any():  # scores have a covariance of their own
        tested = np.where(ranked & ols.observed, scores, Y)
        design = design.with_errors_of(tested, design.errors.samples)
    for regression in design.regressions(ols.observed, np.flatnonzero(ranked)):
        factor = Factor.of(regression.whitened(curves), 0)
        rest = factor.residuals(regression.whitened(scores[:, regression.responses]))
        regression.put(values, rest / np.sqrt(np.maximum(sum_of_squares(rest), 1e-12)))
    if not skewed.any():
        return Scales(values, ranked, sparse, (design,))
    X = X.copy()
    X[:, skewed] = Factor.of(curves, 0).residuals(_scores(X[:, skewed], curves))
    return Scales(values, ranked, sparse, (design.with_predictors(X), design))


def _irregular(ols: LeastSquares, Y: Floats) -> Mask:
    """The responses that are far from normal, unless the predictors account for that.

    A large effect or a large variance in a small group makes a normal response look irregular, so
    it is judged by the errors of the other samples. But a fit can also match a lone outlier, or
    the few values that stand out from many ties, by chance.
    """
    leverage = ols.design.shared.leverage
    irregular = _far_from_normal(ols.centred, ols.observed.sum(axis=0))
    matched = leverage > 0.6
    judged = np.ix_(matched | (leverage < 2.1 * leverage.mean()), irregular)
    errors = np.where(matched[:, None], ols.centred, ols.residuals)[judged]
    tied = mostly_tied(Y[:, irregular])
    irregular[irregular] = tied | _far_from_normal(errors, ols.observed[judged].sum(axis=0))
    return irregular


def mostly_tied(A: Floats) -> Mask:
    """The columns in which most values repeat another."""
    ordered = np.sort(A, axis=0)
    return 2 * np.sum(ordered[1:] == ordered[:-1], axis=0) > np.sum(~np.isnan(A), axis=0)


def _mostly_at_one_end(A: Floats) -> Mask:
    ties = [np.sum(end.reduce(A, axis=0) == A, axis=0) for end in (np.fmin, np.fmax)]
    return np.asarray(2 * np.maximum(*ties) > np.sum(~np.isnan(A), axis=0))


def _scores(A: Floats, curves: Floats) -> Floats:
    """The normal scores of each column, or of what the covariates leave of it on a better scale."""
    adjustment = Adjustment.of(curves[:, 1:], len(A))
    if adjustment.rank and A.size:
        cleaned = partial(adjustment.residuals, gaps=np.isnan(A))
        A = on_the_best_scale(A, A, mostly_tied(A), cleaned, adjustment.rank)
    return normal_scores(A)


def _far_from_normal(A: Floats, counts: Floats | int) -> Mask:
    """Jarque and Bera's test of centred columns, which passes over tails that are too light."""
    squares = A * A
    total = np.maximum(squares.sum(axis=0), EXACT)
    squared_skewness = counts * np.einsum("ij,ij->j", squares, A) ** 2 / total**3
    kurtosis = np.maximum(counts * sum_of_squares(squares) / total**2 - 3, 0.0)
    return counts * (squared_skewness / 6 + kurtosis**2 / 24) > _NOT_NORMAL


def count_values(A: Floats) -> Indices:
    """How many distinct ones each column has."""
    return 1 + np.count_nonzero(np.diff(np.sort(A, axis=0), axis=0), axis=0)


def _curves(design: Design) -> Floats:
    """The nuisance columns, and cubics and products of their scores if the samples can bear them.

    Ranking bends a covariate's effect. Were the bend left in both sides, it would link them.
    """
    nuisance = design.columns[:, : design.nuisance]
    scores = normal_scores(nuisance[:, count_values(nuisance) > 2])
    pairs = products(normal_scores(nuisance[:, 1:]))
    powers = np.hstack([scores, scores**2, scores**3, pairs])[:, : design.shared.df // 4]
    return np.hstack([nuisance, unit_columns(powers)])
