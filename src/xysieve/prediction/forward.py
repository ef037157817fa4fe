"""Forward selection and forward stagewise regression, both on cross-products."""

from typing import NamedTuple

import numpy as np
from scipy.linalg.blas import sger

from xysieve.core.arrays import Array

_COLLINEAR = 1e-3  # of a predictor's sum of squares, which earlier ones must leave unexplained
_STAGE = 0.125  # of the step that least squares would take


class Steps(NamedTuple):
    """Each step adds a direction of norm one, orthogonal to the earlier ones. Zero once stopped."""

    directions: Array  # (regressions, steps, m) as combinations of the predictors
    effects: Array  # (regressions, steps, responses) the responses' coordinates along them
    f: Array  # (regressions, steps) their F statistics


def forward(X: Array, Y: Array, df: Array, most: int, least_f: float) -> Steps:
    """Add the predictor that explains most, for `most` steps or until its F is below `least_f`.

    Many regressions run at once. X is (regressions, m, n) and Y (regressions, n, responses), with
    `df` degrees of freedom each.
    """
    count, m, _ = X.shape
    each = np.arange(count)
    most = min(most, m)
    gram, products = X @ X.transpose(0, 2, 1), X @ Y
    unexplained = np.einsum("bmm->bm", gram).copy()
    floor = _COLLINEAR * unexplained + 1e-8
    left = np.einsum("bnr,bnr->b", Y, Y)  # the residual sum of squares
    rounding = 1e-7 * left + 1e-10
    going = np.ones(count, bool)
    # A direction's image is its product with each predictor: a column of the Cholesky factor.
    directions, images = np.zeros((2, count, most, m), np.float32)
    effects, f = np.zeros((count, most, Y.shape[2]), np.float32), np.zeros((count, most))
    for step in range(most):
        gains = np.einsum("bmr,bmr->bm", products, products)
        gains /= np.where(unexplained > floor, unexplained, np.inf)
        best = gains.argmax(axis=1)
        gain = gains[each, best]
        left = np.maximum(left - gain, rounding)
        statistic = gain / left * (df - step - 1)
        going &= (statistic > least_f) & (gain > rounding) & (2 * step < df)
        if not going.any():
            return Steps(directions[:, :step], effects[:, :step], f[:, :step])
        scale = (going / np.sqrt(np.maximum(unexplained[each, best], 1e-8)))[:, None]
        overlap = images[each, None, :step, best]
        directions[each, step, best] = 1
        directions[:, step] = scale * (directions[:, step] - (overlap @ directions[:, :step])[:, 0])
        images[:, step] = scale * (gram[each, best] - (overlap @ images[:, :step])[:, 0])
        effects[:, step], f[:, step] = scale * products[each, best], statistic * going
        products -= images[:, step, :, None] * effects[:, step, None]
        unexplained -= images[:, step] ** 2
    return Steps(directions, effects, f)


def stagewise(X: Array, Y: Array, stops: tuple[int, ...]) -> Array:
    """Coefficients (stops, m, responses) for X (m, n) and Y (n, responses) after so many steps."""
    gram, products = (X @ X.T).astype(np.float32), (X @ Y).astype(np.float32)
    sizes = np.where(gram.diagonal() > 1e-6, gram.diagonal(), np.inf)
    path = np.zeros((len(stops), *products.shape), np.float32)
    for step in range(stops[-1] if len(X) else 0):
        best = (np.einsum("mr,mr->m", products, products) / sizes).argmax()
        change = products[best] * (_STAGE / sizes[best])
        products = sger(-1.0, change, gram[best], a=products.T, overwrite_a=True).T
        path[np.greater(stops, step), best] += change
    return path
