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
_HARDLY_NORMAL = 1.0
_SKEWED = 0.2  # the mean skewness of the responses' errors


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
    skewed = (_jarque_bera(X, len(X)) > _NOT_NORMAL) & (_count_values(X) > 2)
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
    cut = _HARDLY_NORMAL if _may_meet_by_chance(ols) else _NOT_NORMAL
    irregular = _jarque_bera(ols.centred, ols.observed.sum(axis=0)) > cut
    matched = leverage > 0.6
    judged = np.ix_(matched | (leverage < 2.1 * leverage.mean()), irregular)
    errors = np.where(matched[:, None], ols.centred, ols.residuals)[judged]
    tied = mostly_tied(Y[:, irregular])
    irregular[irregular] = tied | (_jarque_bera(errors, ols.observed[judged].sum(axis=0)) > cut)
    return irregular


def _may_meet_by_chance(ols: LeastSquares) -> bool:
    """Whether the tests hang on one sample, and the responses are skewed as a rule.

    That sample then has the top value of some. Among a dozen samples, no one response shows skew.
    """
    shared = ols.design.shared
    hangs = sum_of_squares(shared.basis[:, shared.nuisance :].T).max() > 0.5
    return bool(hangs) and skewed_as_a_rule(ols)


def skewed_as_a_rule(ols: LeastSquares) -> bool:
    """Whether the responses' errors lean to one side, taken together."""
    skewness = _skewness(ols.residuals, ols.observed.sum(axis=0))[ols.candidates]
    return bool(abs(skewness.sum()) > _SKEWED * len(skewness) + 2 * len(skewness) ** 0.5)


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


def _jarque_bera(A: Floats, counts: Floats | int) -> Floats:
    """Their statistic for centred columns, but passing over tails that are too light."""
    kurtosis = counts * sum_of_squares(A * A) / np.maximum(sum_of_squares(A), EXACT) ** 2
    return counts * (_skewness(A, counts) ** 2 / 6 + np.maximum(kurtosis - 3, 0.0) ** 2 / 24)


def _skewness(A: Floats, counts: Floats | int) -> Floats:
    cubes = np.einsum("ij,ij,ij->j", A, A, A)
    return np.asarray(cubes * np.sqrt(counts) / np.maximum(sum_of_squares(A), EXACT) ** 1.5)


def _count_values(A: Floats) -> Indices:
    """How many distinct ones each column has."""
    return 1 + np.count_nonzero(np.diff(np.sort(A, axis=0), axis=0), axis=0)


def _curves(design: Design) -> Floats:
    """The nuisance columns, and cubics and products of their scores if the samples can bear them.

    Ranking bends a covariate's effect. Were the bend left in both sides, it would link them.
    """
    nuisance = design.columns[:, : design.nuisance]
    scores = normal_scores(nuisance[:, _count_values(nuisance) > 2])
    pairs = products(normal_scores(nuisance[:, 1:]))
    powers = np.hstack([scores, scores**2, scores**3, pairs])[:, : design.shared.df // 4]
    return np.hstack([nuisance, unit_columns(powers)])
