"""What every stage removes from predictors and responses before it relates them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from xysieve.core.arrays import Floats, Indices, Mask
from xysieve.core.linalg import centred, independent_columns, residualise, unit_columns
from xysieve.design.dependence.families import families
from xysieve.design.dependence.kinship import Kinship
from xysieve.design.dependence.subjects import Subjects
from xysieve.design.gaps import fitted_gaps, gap_patterns, medians, with_constant

_FEW_SUBJECTS, _FEW_SAMPLES = 20, 24
_WITHIN = 0.9  # of a predictor's variance: the rest is too little to be worth a random intercept


@dataclass(frozen=True, eq=False)
class Adjustment:
    """A constant and the covariates, and what ties the samples to each other."""

    covariates: Floats  # (n, c) as they were coded
    kept: Indices  # those that a constant and the ones before them do not explain
    basis: Floats  # (n, rank) orthonormal and centred, with the span of those
    subjects: Subjects | None = None  # if any has several samples
    kinship: Kinship | None = None

    @classmethod
    def of(cls, covariates: "Floats | Adjustment | None", n: int) -> "Adjustment":
        if isinstance(covariates, Adjustment):
            return covariates
        none = cls(np.empty((n, 0)), np.empty(0, np.intp), np.empty((n, 0)))
        return none if covariates is None else none.given(covariates)

    @property
    def n(self) -> int:
        return len(self.basis)

    @property
    def rank(self) -> int:
        """The degrees of freedom that the covariates take."""
        return self.basis.shape[1]

    @cached_property
    def design(self) -> Floats:
        """The constant and the basis, (n, 1 + rank)."""
        return with_constant(self.basis)

    def on(self, rows: Indices | Mask) -> "Adjustment":
        """The adjustment of these samples alone."""
        covariates = self.covariates[rows]
        part = Adjustment.of(covariates, len(covariates))
        part = part.among(self.subjects.codes[rows] if self.subjects else None)
        return replace(part, kinship=self.kinship.on(rows)) if self.kinship else part

    def among(self, labels: Indices | None) -> Self:
        """For samples of the subjects with these labels."""
        subjects = None if labels is None else Subjects.of(labels)
        return replace(self, subjects=subjects if subjects and subjects.repeat else None)

    @property
    def effective_n(self) -> int:
        """The samples, as far as they bear regressors that may vary only between subjects."""
        return min(self.n, max(2 * len(self.subjects.sizes), 12)) if self.subjects else self.n

    @cached_property
    def groups(self) -> Indices | None:
        """A label for each sample, equal for those that must be drawn together."""
        labels = None if self.subjects is None else self.subjects.codes
        if self.kinship is None:
            return labels
        return families(self.kinship, np.arange(self.n) if labels is None else labels)

    @property
    def dependent(self) -> bool:
        """Whether some samples are more alike than others."""
        return self.subjects is not None or self.kinship is not None

    def given(self, columns: Floats) -> Self:
        """With further covariates."""
        if not columns.shape[1]:
            return self
        kept, basis = independent_columns(columns, given=self.basis)
        return replace(
            self,
            covariates=np.hstack([self.covariates, columns]),
            kept=np.append(self.kept, self.covariates.shape[1] + kept),
            basis=np.hstack([self.basis, basis]) if self.rank else basis,
        )

    def means_suffice(self, X: Floats) -> bool:
        """Whether nothing but Y varies within subjects, and their means lose nothing to speak of.

        Few subjects gain, as responses can then share what they know of their variances.
        """
        if (subjects := self.subjects) is None:
            return False
        sizes, columns = subjects.sizes, np.hstack([unit_columns(X), self.basis])
        suits = len(sizes) <= _FEW_SUBJECTS or self.kinship or sizes.max() <= 1.5 * sizes.min()
        return bool(suits and np.abs(subjects.deviations(columns)).max(initial=0) < 1e-9)

    def for_testing(self, X: Floats) -> Self:
        """With an intercept for each subject, if they are few and X varies only within them.

        That is the paired analysis, which is exact.
        """
        subjects = self.subjects
        if subjects is None or len(subjects.sizes) > _FEW_SUBJECTS:
            return self
        if subjects.sizes.max() > 2 and self.n > _FEW_SAMPLES:  # they may have slopes of their own
            return self
        left = self.residuals(unit_columns(X))
        if ((subjects.deviations(left) ** 2).sum(axis=0) < _WITHIN * (left**2).sum(axis=0)).any():
            return self
        return replace(self, subjects=None, kinship=None).given(
            centred(np.eye(len(subjects.sizes))[subjects.codes])
        )

    def residuals(self, A: Floats, gaps: Mask | None = None) -> Floats:
        """What is left of each column, fitted outside its `gaps`, which get zero."""
        if gaps is None or not gaps.any():
            return residualise(centred(A), self.basis) if self.rank else centred(A)
        shifted = np.where(gaps, np.nan, A - np.fmin.reduce(A, axis=0))  # an offset costs digits
        return np.where(gaps, 0.0, self.residuals(fitted_gaps(shifted.T, self.basis).T))

    def filled(self, A: Floats) -> Floats:
        """With typical values in the gaps: each column's fit or, without covariates, its median."""
        if self.rank:
            return fitted_gaps(A.T, self.basis).T
        return np.where(np.isnan(A), medians(A), A)

    def coefficients(self, A: Floats) -> tuple[Floats, Floats]:
        """Intercepts (k,) and slopes (k, c) of each column's fit, from its observed cells."""
        intercepts = np.full(A.shape[1], np.nan)
        slopes = np.zeros((A.shape[1], self.covariates.shape[1]))
        observed = ~np.isnan(A)
        for rows, columns in gap_patterns(observed, np.flatnonzero(observed.any(axis=0))):
            part, a = self if rows.all() else self.on(rows), A[rows][:, columns]
            triangle = part.basis.T @ centred(part.covariates[:, part.kept])
            solved = np.linalg.solve(np.triu(triangle), part.basis.T @ centred(a))
            slopes[np.ix_(columns, part.kept)] = solved.T
            intercepts[columns] = a.mean(axis=0) - slopes[columns] @ part.covariates.mean(axis=0)
        return intercepts, slopes
