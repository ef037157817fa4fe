"""A penalised regression of Y on X, put in the group-lasso solver's terms and brought back."""

from functools import cached_property

import numpy as np

from xysieve.core.arrays import Floats, Mask
from xysieve.core.linalg import centred, column_dots, magnitudes, unit_columns
from xysieve.solvers.group_lasso import Quadratic

_GRAM_CELLS = 2**24  # the most that one Gram matrix per response may take together
_CONSTANT = 1e-12  # a column is constant on rows that hold less of its sum of squares than this


class Predictors:
    """X with centred columns of norm one, which all folds and gap patterns share."""

    def __init__(self, X: Floats) -> None:
        self.unit = unit_columns(X)
        norms = column_dots(self.unit, centred(X))
        self.inverse_norms = np.divide(1.0, norms, out=np.zeros(len(norms)), where=norms > 0)
        self.means = X.mean(axis=0)

    @cached_property
    def _gram(self) -> Floats:
        return self.unit.T @ self.unit

    def gram(self, rows: Mask) -> Floats:
        """The Gram matrix of some rows about their own means, by taking the other rows out."""
        others = self.unit[~rows]
        removed = np.vstack([others, others.sum(axis=0) / np.sqrt(max(rows.sum(), 1))])
        return self._gram - removed.T @ removed


class Regression:
    """The multi-response lasso on some rows, with X standardised on them.

    Its solutions B are coefficients on `predictors.unit`, for responses that are divided by `scale`
    and may be rotated.
    """

    def __init__(self, predictors: Predictors, Y: Floats, rows: Mask) -> None:
        self.predictors = predictors
        observed = ~np.isnan(Y) & rows[:, None]
        if observed.any():
            rows = np.asarray(observed.any(axis=1))
        unit, n = predictors.unit, np.count_nonzero(rows)
        counts = np.maximum(observed.sum(axis=0), 1)
        offsets = np.nan_to_num(np.fmin.reduce(Y[rows], axis=0))
        shifted = np.where(observed, Y - offsets, 0.0)
        levels = shifted.sum(axis=0) / counts
        linear = unit.T @ np.where(observed, shifted - levels, 0.0)
        self.scale = magnitudes(linear.ravel())
        linear /= self.scale
        self.y_means = offsets + levels
        self.rotation = None
        if observed[rows].all():
            self.x_means = (rows @ unit / n)[:, None]
            if linear.shape[1] > len(linear):
                # The penalty ignores rotations, and the solution lies in the row space of XᵀY.
                self.rotation, triangle = np.linalg.qr(linear.T)
                linear = triangle.T
            self.quadratic = self._complete(linear, rows)
            spread = self.quadratic.curvature
        else:
            self.x_means = unit.T @ observed / counts
            local = centred(unit[rows])
            self.quadratic = self._with_gaps(linear, local, observed, rows)
            spread = column_dots(local, local)
        self.weights = np.sqrt(n * np.where(spread > _CONSTANT, spread, np.inf)) / self.scale

    def _complete(self, linear: Floats, rows: Mask) -> Quadratic:
        if len(linear) <= 2 * np.count_nonzero(rows):
            return Quadratic.from_gram(self.predictors.gram(rows), linear)
        return Quadratic.from_samples(centred(self.predictors.unit[rows]), linear)

    def _with_gaps(self, linear: Floats, local: Floats, observed: Mask, rows: Mask) -> Quadratic:
        p, q = linear.shape
        if p > 2 * len(local) or q * p * p > _GRAM_CELLS:
            return Quadratic.from_samples(local, linear, observed[rows].astype(float))
        grams = np.empty((p, q, p))
        for response in range(q):
            grams[:, response] = self.predictors.gram(observed[:, response])
        return Quadratic.from_gram(grams, linear)

    def predict(self, solutions: Floats, unit: Floats) -> Floats:
        """Predictions (a, rows, q) of solutions (a, p, q) for some rows of `predictors.unit`."""
        used = np.flatnonzero(solutions.any(axis=(0, 2)))
        fitted = np.tensordot(unit[:, used], solutions[:, used], (1, 1)).transpose(1, 0, 2)
        fitted = fitted - self._at_means(solutions)
        return self._as_responses(fitted) + self.y_means

    def in_user_units(self, solutions: Floats) -> tuple[Floats, Floats]:
        """Coefficients (a, q, p) and intercepts (a, q) of solutions (a, p, q)."""
        coefs = self._as_responses(solutions).transpose(0, 2, 1) * self.predictors.inverse_norms
        levels = self.y_means - self._as_responses(self._at_means(solutions))[:, 0]
        return coefs, levels - coefs @ self.predictors.means

    def _at_means(self, solutions: Floats) -> Floats:
        if self.x_means.shape[1] == 1:
            return self.x_means.T @ solutions
        return np.einsum("akq,kq->aq", solutions, self.x_means)[:, None]

    def _as_responses(self, values: Floats) -> Floats:
        return self.scale * (values if self.rotation is None else values @ self.rotation.T)
