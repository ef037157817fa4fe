"""The F test of the predictors, with a guard for heavy tails on both sides.

When an outlier of a response falls on a sample with extreme predictors, or a rare outcome on a rare
genotype, the F test takes the coincidence for overwhelming evidence. Such a fit must also pass one
of two tests that are not fooled: the F test on the response's ranks, unless they are mostly tied,
or a likelihood ratio that knows the response's own distribution.
"""

import numpy as np
from scipy.special import betainc, chdtrc

from xysieve.core.arrays import Floats, Mask
from xysieve.core.linalg import COLLINEAR, midranks
from xysieve.design.regression import Factor

_FEW_TIES = 7 / 8  # the share of their variance that ranks keep when half of the values are tied
_SIZES = np.geomspace(1e-3, 1e3, 100)
_TILTS = np.concatenate([-_SIZES[::-1], [0.0], _SIZES])


def f_test(factor: Factor, values: Floats, given: Floats | None = None) -> Floats:
    """The p-value of the predictors for each column of `values` (rows, b), of norm about one.

    `given` (rows, b, k) holds each column's own further regressors.
    """
    given = np.empty((*values.shape, 0)) if given is None else given
    pvalues, rest, fitted = _plain_test(factor, values, given)
    doubtful = np.flatnonzero((pvalues < 0.1) & _heavy_tailed(rest, 2) & _heavy_tailed(fitted, 1))
    if len(doubtful):
        n, ranks = len(rest), midranks(rest[:, doubtful].round(11))  # rounded, so that ties stay
        on_ranks = _plain_test(factor, ranks / n, given[:, doubtful])[0]
        on_ranks[ranks.var(axis=0) < _FEW_TIES * (n * n - 1) / 12] = 1.0
        for j, robust in zip(doubtful, on_ranks, strict=True):
            if robust > pvalues[j]:
                tilted = chdtrc(factor.tested, _tilted_ratio(rest[:, j], fitted[:, j]))
                pvalues[j] = max(pvalues[j], min(robust, tilted))
    return np.maximum(pvalues, np.finfo(float).tiny)


def _plain_test(factor: Factor, values: Floats, given: Floats) -> tuple[Floats, Floats, Floats]:
    """The p-values, the residuals without the predictors, and what the predictors fit of those."""
    n, b, k = given.shape
    flat = given.reshape(n, b * k)
    rest = _less_own(factor.null_residuals(values), factor.null_residuals(flat).reshape(n, b, k))
    errors = _less_own(factor.residuals(values), factor.residuals(flat).reshape(n, b, k))
    null_rss, share = sum_of_squares(rest), np.ones(b)
    np.divide(sum_of_squares(errors), null_rss, out=share, where=null_rss > COLLINEAR**2)
    pvalues = betainc((factor.df - k) / 2, factor.tested / 2, np.minimum(share, 1.0))
    return pvalues, rest, rest - errors


def sum_of_squares(A: Floats) -> Floats:
    """The squared norm of each column."""
    return np.einsum("ij,ij->j", A, A)


def _less_own(values: Floats, given: Floats) -> Floats:
    """Residualise each column on its own regressors, by modified Gram–Schmidt."""
    remaining = [*given.transpose(2, 0, 1), values]
    while len(remaining) > 1:
        first, *others = remaining
        squares = sum_of_squares(first)
        scale = np.divide(1, squares, out=np.zeros_like(squares), where=squares > COLLINEAR**2)
        remaining = [A - first * (scale * np.einsum("ij,ij->j", first, A)) for A in others]
    return remaining[0]


def _heavy_tailed(A: Floats, margin: float) -> Mask:
    """Which centred columns have a kurtosis `margin` standard errors above the normal's."""
    n, squares = len(A), A * A
    return n * sum_of_squares(squares) > (3 + margin * np.sqrt(24 / n)) * squares.sum(axis=0) ** 2


def _tilted_ratio(y: Floats, fitted: Floats) -> float:
    """Twice the log likelihood ratio when sample i draws from y's values, tilted by t·fittedᵢ.

    With K the cumulant function of those values, it is the most that 2(t·fittedᵀy − ΣK(t·fittedᵢ))
    reaches. For normal y that is nR², and for binary y it is logistic regression's.
    """
    y, fitted = y / y.std(), fitted / y.std()
    peaks = np.maximum(_TILTS * y.min(), _TILTS * y.max())
    values, counts = np.unique(y, return_counts=True)
    cumulants = peaks + np.log(np.exp(np.outer(_TILTS, values) - peaks[:, None]) @ counts / len(y))
    tilts = np.outer(np.geomspace(0.02, 20, 40), fitted)
    gains = tilts @ y - np.interp(tilts, _TILTS, cumulants, np.inf, np.inf).sum(axis=1)
    return 2 * max(float(gains.max()), 0.0)
