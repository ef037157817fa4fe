"""How the errors of the coefficients are correlated, within and between responses."""

import numpy as np

from xysieve.core.arrays import Floats, Indices, Mask
from xysieve.core.memory import require_memory
from xysieve.roles.estimate import with_ancillaries
from xysieve.roles.ols import LeastSquares
from xysieve.roles.variances import FEW_DF


def coefficient_correlations(
    ols: LeastSquares, responses: Indices, held_fixed: list[Indices] | None
) -> Floats:
    """The correlations (d·p, d·p) of the predictors' coefficients, one response after another.

    They are classical for the paper's estimator, whose ancillaries are `held_fixed`, and for few
    samples. Otherwise they are HC2's.
    """
    design, n = ols.design, len(ols.observed)
    d, p = len(responses), design.width - design.nuisance
    require_memory(
        8.0 * d * p * (3 * d * p + n),
        f"the joint covariance of {d * p:,} coefficients",
        "ask for fewer responses",
    )
    classical = held_fixed is not None or design.shared.df < FEW_DF
    weights, errors = np.zeros((d, p, n)), np.zeros((n, d))  # of each sample in each coefficient
    for place, response in enumerate(responses):
        (regression,) = design.regressions(ols.observed, responses[[place]])
        factor, rows = regression.factor, regression.rows
        if held_fixed is not None:
            factor = with_ancillaries(ols, regression, held_fixed[response])
        own = factor.inverse[design.nuisance : regression.factor.width] @ factor.basis.T
        errors[rows, place] = factor.residuals(regression.take(ols.centred[:, response]))
        if not classical:
            own *= _sample_sds(errors[rows, place], factor.leverage)
        weights[place][: len(own), rows] = own
    flat = weights.reshape(d * p, n)
    flat /= np.maximum(np.linalg.norm(flat, axis=1, keepdims=True), 1e-300)
    correlations = flat @ flat.T
    if classical:
        correlations *= np.kron(_between(errors, ols.observed[:, responses]), np.ones((p, p)))
    np.fill_diagonal(correlations, 1.0)
    return correlations


def _sample_sds(errors: Floats, leverage: Floats) -> Floats:
    """HC2's, and the pooled one for a sample that is fitted exactly."""
    free = 1 - leverage
    pooled = np.sqrt(errors @ errors / free.sum())
    return np.where(free < 1e-9, pooled, errors / np.sqrt(np.maximum(free, 1e-9)))


def _between(errors: Floats, observed: Mask) -> Floats:
    """The errors' correlations, each taken on the rows that a pair shares."""
    shared = np.sqrt((errors**2).T @ observed)
    spread = shared * shared.T
    return (errors.T @ errors) / np.where(spread > 0, spread, 1.0)
