"""The one cell of a response that its regression cannot explain at all.

It need not be far from the response's other values: a large effect can spread those as widely.
"""

import numpy as np

from xysieve.core.arrays import Floats, Indices, Mask
from xysieve.core.linalg import magnitudes
from xysieve.design.regression import Design, Factor
from xysieve.roles.testing.scales import mostly_tied
from xysieve.roles.variances import EXACT, Variance, freedom, prior_variances, sum_of_squares

_FAR = 10  # times the largest error of the other samples, or twice their sd if that is more
_FAR_IN_LOGS = 3
_FEWEST_DF = 3
_SEVERAL = 3


def lone_outliers(design: Design, Y: Floats) -> tuple[Mask, Mask]:
    """The wild cells of Y, and the doubtful. The top of a skewed response is neither."""
    observed, units = ~np.isnan(Y), magnitudes(Y)
    values = np.where(observed, Y / units, 0.0)
    samples = np.zeros(len(units), np.intp)
    worst, usual, variance, df = np.zeros((4, len(units)))
    judged = observed.any(axis=0) & ~mostly_tied(Y)
    for regression in design.regressions(observed, np.flatnonzero(judged)):
        factor, at = regression.factor, regression.responses
        if factor.df > 1:
            rows, worst[at], errors = _leave_worst_out(factor, regression.take(values[:, at]))
            samples[at], usual[at] = np.flatnonzero(regression.rows)[rows], _reach(errors)
            variance[at], df[at] = sum_of_squares(errors) / (factor.df - 1), factor.df - 1
    means = units * values.sum(axis=0) / np.maximum(observed.sum(axis=0), 1)
    own = Variance(variance, df)
    prior = prior_variances(own, units, means, df > 0)
    variance, df = own.moderated(prior, own.doubt(prior))
    far = worst > _FAR * np.maximum(usual, 2 * np.sqrt(variance))
    far &= (df >= _FEWEST_DF) & (variance > EXACT)
    for regression in design.regressions(observed, np.flatnonzero(far & ~(Y < 0).any(axis=0))):
        amounts = regression.take(values[:, regression.responses])
        logs = np.log(amounts + amounts.min(axis=0, where=amounts > 0, initial=np.inf))
        _, largest, errors = _leave_worst_out(regression.factor, logs)
        far[regression.responses] = largest > _FAR_IN_LOGS * abs(errors).max(axis=0)
    cells = far & (samples == np.arange(len(Y))[:, None])
    # Where several responses leap at the end of a predictor, the straight line may be at fault.
    leaps = ((cells.sum(axis=1) >= _SEVERAL) & _alone_at_an_end(design))[:, None]
    return cells & ~leaps, cells & leaps


def _alone_at_an_end(design: Design) -> Mask:
    """The samples, such as a time course's first, that alone have a predictor's extreme value."""
    X = design.columns[:, design.nuisance :]
    ends = np.hstack([X.min(axis=0) == X, X.max(axis=0) == X])
    return np.asarray(ends[:, ends.sum(axis=0) == 1].any(axis=1))


def _leave_worst_out(factor: Factor, A: Floats) -> tuple[Indices, Floats, Floats]:
    """Each column's worst row, the size of its error, and the residuals of a fit without it.

    The size is zero where two rows share the blame, as those of a group of two do.
    """
    errors, free, columns = factor.residuals(A), freedom(factor), np.arange(A.shape[1])
    sizes = abs(errors) / np.sqrt(free)[:, None]
    rows, worst, moved = sizes.argmax(axis=0), sizes.max(axis=0), np.zeros_like(A)
    moved[rows, columns] = errors[rows, columns] / free[rows]
    alone = np.count_nonzero(sizes > 0.9 * worst, axis=0) == 1
    return rows, worst * alone, errors - factor.residuals(moved)


def _reach(errors: Floats) -> Floats:
    """The largest error of each column, and more where it shows a tail heavier than normal."""
    largest, mean = abs(errors).max(axis=0), abs(errors).mean(axis=0)
    return np.asarray(largest * np.maximum(largest / np.maximum(5 * mean, EXACT), 1) ** 2)
