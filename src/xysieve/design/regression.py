"""The right-hand side of a regression: the adjustment, followed by the predictors."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from xysieve.core.arrays import Floats, Indices, Mask
from xysieve.core.linalg import COLLINEAR, centred, independent_columns, residualise, unit_columns
from xysieve.design.adjustment import Adjustment


@dataclass(frozen=True)
class Factor:
    """The QR factors of a design on some of its rows, less the columns that are collinear there."""

    basis: Floats  # (rows, rank), orthonormal
    triangle: Floats  # (rank, rank)
    kept: Indices  # (rank,) positions among the design's columns
    width: int  # the number of the design's columns
    nuisance: int  # how many of the basis vectors span the intercept and the covariates

    @property
    def df(self) -> int:
        """The residual degrees of freedom."""
        return self.basis.shape[0] - self.basis.shape[1]

    @property
    def tested(self) -> int:
        """The degrees of freedom of the predictors."""
        return self.basis.shape[1] - self.nuisance

    @cached_property
    def inverse(self) -> Floats:
        """Maps coordinates in the basis to coefficients: (width, rank), zero where left out."""
        inverse = np.zeros((self.width, len(self.kept)))
        inverse[self.kept] = np.linalg.inv(self.triangle)
        return inverse

    def residuals(self, A: Floats) -> Floats:
        """What the whole design leaves of the columns of A."""
        return residualise(A, self.basis)

    def null_residuals(self, A: Floats) -> Floats:
        """What the intercept and the covariates leave of the columns of A."""
        return residualise(A, self.basis[:, : self.nuisance])

    def solve(self, A: Floats) -> Floats:
        """Least-squares coefficients, (width, columns of A)."""
        return self.inverse @ (self.basis.T @ A)

    def null_solve(self, A: Floats) -> Floats:
        """Like `solve`, with the predictors' coefficients held at zero."""
        return self.inverse[:, : self.nuisance] @ (self.basis[:, : self.nuisance].T @ A)

    def unit_stderr(self) -> Floats:
        """The coefficients' standard errors when errors have variance one; NaN where left out."""
        norms = np.linalg.norm(self.inverse, axis=1)
        return np.where(norms > 0, norms, np.nan)


@dataclass(frozen=True)
class Design:
    """Linearly independent columns of norm one: a constant, then covariates, then predictors."""

    columns: Floats  # (n, width)
    covariates: Indices  # which of the user's covariates are among the columns
    predictors: Indices  # and which of the predictors
    means: Floats  # (width,) what was subtracted from each column
    scales: Floats  # (width,) and what it was then divided by

    @classmethod
    def build(cls, X: Floats, adjustment: Adjustment) -> "Design":
        """Standardise, and leave out each column that the columns before it explain."""
        n = len(X)
        kept_predictors, _ = independent_columns(X, given=adjustment.basis)
        raw = np.hstack([adjustment.covariates[:, adjustment.kept], X[:, kept_predictors]])
        unit = unit_columns(raw)
        return cls(
            columns=np.hstack([np.full((n, 1), n**-0.5), unit]),
            covariates=adjustment.kept,
            predictors=kept_predictors,
            means=np.append(0.0, raw.mean(axis=0)),
            scales=np.append(n**0.5, np.einsum("ij,ij->j", unit, centred(raw))),
        )

    @property
    def nuisance(self) -> int:
        """The number of columns that come before the predictors."""
        return 1 + len(self.covariates)

    @property
    def width(self) -> int:
        """The number of columns."""
        return self.columns.shape[1]

    @cached_property
    def whole(self) -> Factor:
        """The factors on all rows."""
        return self._factor(self.columns)

    def on(self, rows: Mask, extra: Floats | None = None) -> Factor:
        """The factors on some rows, with further regressors (n, k) after the predictors."""
        if extra is not None and extra.size:
            return self._factor(np.hstack([self.columns[rows], extra[rows]]))
        return self.whole if rows.all() else self._factor(self.columns[rows])

    def in_user_units(self, coef: Floats) -> Floats:
        """Turn coefficients (width, q) on the columns into ones on the user's variables."""
        coef = coef / self.scales[:, None]
        coef[0] -= self.means @ coef
        return coef

    def _factor(self, columns: Floats) -> Factor:
        kept = np.arange(columns.shape[1])
        basis, triangle = np.linalg.qr(columns)
        if len(triangle) < len(kept) or np.abs(triangle.diagonal()).min() < COLLINEAR / 2:
            kept = np.append(0, 1 + independent_columns(columns[:, 1:])[0])
            basis, triangle = np.linalg.qr(columns[:, kept])
        nuisance = int(np.searchsorted(kept, self.nuisance))
        return Factor(basis, triangle, kept, columns.shape[1], nuisance)
