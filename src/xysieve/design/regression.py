"""Each response's regression: its samples, the adjustment, and its predictors."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from xysieve.core.arrays import Floats, Indices, Mask
from xysieve.core.linalg import (
    COLLINEAR,
    centred,
    independent_columns,
    residualise,
    thin_qr,
    unit_columns,
)
from xysieve.design.adjustment import Adjustment
from xysieve.design.dependence.errors import Errors, Whitener
from xysieve.design.dependence.sandwich import Robust, Sandwich
from xysieve.design.gaps import equal_rows, gap_patterns

_ALIASED = 1e-6  # the least weight of one column in another that is more than rounding


@dataclass(frozen=True)
class Factor:
    """The QR factors of a regression's columns, less those that the earlier ones explain."""

    basis: Floats  # (rows, rank), orthonormal
    triangle: Floats  # (rank, rank)
    kept: Indices  # (rank,) positions among the columns
    width: int  # the number of columns
    nuisance: int  # how many of the basis vectors span the intercept and the covariates

    @classmethod
    def of(cls, columns: Floats, nuisance: int) -> "Factor":
        """From columns of norm one at most, of which the first `nuisance` are not predictors."""
        kept = np.arange(columns.shape[1])
        basis, triangle = thin_qr(columns)
        if len(triangle) < len(kept) or np.abs(triangle.diagonal()).min() < COLLINEAR / 2:
            kept = np.append(0, 1 + independent_columns(columns[:, 1:])[0])
            basis, triangle = thin_qr(columns[:, kept])
        return cls(basis, triangle, kept, columns.shape[1], int(np.searchsorted(kept, nuisance)))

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

    @cached_property
    def leverage(self) -> Floats:
        """The diagonal of the hat matrix."""
        return np.einsum("ij,ij->i", self.basis, self.basis)

    def residuals(self, A: Floats) -> Floats:
        """What the whole design leaves of the columns of A."""
        return residualise(A, self.basis)

    def null_residuals(self, A: Floats) -> Floats:
        """What the intercept and the covariates leave of the columns of A."""
        return residualise(A, self.basis[:, : self.nuisance])

    def null_fit(self, A: Floats) -> Floats:
        """What they explain of those."""
        return A - self.null_residuals(A)

    def solve(self, A: Floats) -> Floats:
        """Least-squares coefficients, (width, columns of A)."""
        return self.inverse @ (self.basis.T @ A)

    def null_solve(self, A: Floats) -> Floats:
        """Like `solve`, with the predictors' coefficients held at zero."""
        return self.inverse[:, : self.nuisance] @ (self.basis[:, : self.nuisance].T @ A)

    def aliased(self, columns: Floats) -> Mask:
        """Which of its columns were left out, or have coefficients that also stand for one."""
        left_out = ~np.isin(np.arange(self.width), self.kept)
        return left_out | (np.abs(self.solve(columns[:, left_out])) > _ALIASED).any(axis=1)

    def unit_stderr(self) -> Floats:
        """The coefficients' standard errors when errors have variance one; NaN where left out."""
        norms = np.linalg.norm(self.inverse, axis=1)
        return np.where(norms > 0, norms, np.nan)


@dataclass(frozen=True)
class Regression:
    """Responses that have the same samples, the same predictors and one covariance of errors.

    If samples are dependent, its columns are whitened, and so are all residuals that come of it.
    """

    responses: Indices
    rows: Mask
    places: Indices  # of its columns in the design
    columns: Floats  # those, as `whitened` gives them
    factor: Factor
    whitener: Whitener | None = None

    def whitened(self, A: Floats) -> Floats:
        """Columns of data over all samples, as they enter this regression."""
        return self.whitener(self.take(A)) if self.whitener else self.take(A)

    def robust(self, directions: Floats, errors: Floats) -> Robust | None:
        """The errors' variance along these directions, if it must be summed by subject."""
        return self._sandwich(directions, errors) if self._sandwich else None

    @cached_property
    def _sandwich(self) -> Sandwich | None:
        return self.whitener.sandwich(self.factor.basis) if self.whitener else None

    def take(self, A: Floats) -> Floats:
        """Its rows of residuals."""
        return A if len(self.columns) == len(A) else A[self.rows]

    def put(self, A: Floats, values: Floats) -> None:
        """Store residuals in the responses' columns of A (n, q)."""
        if len(self.columns) == len(A):
            A[:, self.responses] = values
        else:
            A[np.ix_(self.rows, self.responses)] = values


@dataclass(frozen=True)
class Design:
    """Columns of norm one: a constant, then covariates, then predictors.

    Either all responses share all predictors, or these are too many for one regression, and each
    response has a few of its `own`.
    """

    columns: Floats  # (n, width)
    covariates: Indices  # which of the user's covariates are among the columns
    predictors: Indices  # and which of the predictors
    terms: Indices  # for each of those, a label that the columns of one text predictor share
    means: Floats  # (width,) what was subtracted from each column
    scales: Floats  # (width,) and what it was then divided by
    own: Indices | None = None  # (q, slots) positions among the predictors, padded with −1
    errors: Errors | None = None  # if samples are dependent

    @classmethod
    def build(
        cls,
        X: Floats,
        adjustment: Adjustment,
        terms: Indices | None = None,
        own: Indices | None = None,
    ) -> "Design":
        """Standardise, and leave out each shared column that the columns before it explain."""
        n, p = X.shape
        kept = independent_columns(X, given=adjustment.basis)[0] if own is None else np.arange(p)
        raw = np.hstack([adjustment.covariates[:, adjustment.kept], X[:, kept]])
        unit = unit_columns(raw)
        return cls(
            columns=np.hstack([np.full((n, 1), n**-0.5), unit]),
            covariates=adjustment.kept,
            predictors=kept,
            terms=kept if terms is None else terms[kept],
            means=np.append(0.0, raw.mean(axis=0)),
            scales=np.append(n**0.5, np.einsum("ij,ij->j", unit, centred(raw))),
            own=own,
        )

    @property
    def nuisance(self) -> int:
        """The number of columns that come before the predictors."""
        return 1 + len(self.covariates)

    @property
    def width(self) -> int:
        """The most columns that one regression has."""
        return self.columns.shape[1] if self.own is None else self.nuisance + self.own.shape[1]

    @cached_property
    def shared(self) -> Factor:
        """The factors, on all samples, of the columns that every regression has."""
        last = self.width if self.own is None else self.nuisance
        return Factor.of(self.columns[:, :last], self.nuisance)

    def places(self, q: int) -> Indices:
        """The column behind each coefficient of each response, (width, q); −1 if there is none."""
        places = np.repeat(np.arange(self.width)[:, None], q, axis=1)
        if self.own is not None:
            places[self.nuisance :] = np.where(self.own < 0, -1, self.nuisance + self.own).T
        return places

    def with_predictors(self, values: Floats) -> "Design":
        """With other values in place of the predictors', to test them on another scale."""
        columns = np.hstack([self.columns[:, : self.nuisance], unit_columns(values)])
        return replace(self, columns=columns)

    def with_errors_of(self, Y: Floats, samples: Adjustment) -> "Design":
        """With the covariance that each response's errors have among these samples."""
        if not samples.dependent:
            return self
        shared = self.columns[:, self.nuisance : self.shared.width]
        return replace(self, errors=Errors.fit(samples, Y, shared))

    def regressions(self, observed: Mask, responses: Indices) -> Iterator[Regression]:
        """The regressions of these responses, each on the samples in which it was observed.

        Every test, estimate and interval of a response comes from here.
        """
        for plain in self._regressions(observed, responses):
            if self.errors is None:
                yield plain
                continue
            kept = plain.columns * np.isin(np.arange(plain.factor.width), plain.factor.kept)
            for alike, whitener in self.errors.groups(plain.rows, plain.responses):
                factor = Factor.of(columns := whitener.remembered(kept), self.nuisance)
                yield Regression(alike, plain.rows, plain.places, columns, factor, whitener)

    def _regressions(self, observed: Mask, responses: Indices) -> Iterator[Regression]:
        for rows, alike in gap_patterns(observed, responses):
            if self.own is None:
                yield self._regression(alike, rows, np.arange(self.width))
                continue
            for own, same in equal_rows(self.own, alike):
                places = np.append(np.arange(self.nuisance), self.nuisance + own[own >= 0])
                yield self._regression(same, rows, places)

    def _regression(self, responses: Indices, rows: Mask, places: Indices) -> Regression:
        if self.own is None and rows.all():
            return Regression(responses, rows, places, self.columns, self.shared)
        columns = self.columns[np.ix_(rows, places)]
        return Regression(responses, rows, places, columns, Factor.of(columns, self.nuisance))
