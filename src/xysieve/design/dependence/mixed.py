"""The mixed model: each response's errors have the covariance h·K + s·ZZᵀ + (1 − h − s)·I.

K is the kinship, and ZZᵀ is one for two samples of a subject. No n × n matrix is factorised.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from xysieve.core.arrays import Floats, Indices, Mask
from xysieve.core.linalg import independent_columns, normal_scores, residualise
from xysieve.design.adjustment import Adjustment
from xysieve.design.dependence.kinship import Kinship
from xysieve.design.dependence.subjects import Subjects
from xysieve.design.gaps import gap_patterns, with_constant
from xysieve.solvers import krylov
from xysieve.solvers.krylov import Product

MOST_HERITABLE = 0.9  # in computations: more would slow them, and change little
_HERITABILITIES = np.arange(100) / 100
_STEPS_A_LOOK = 5
_TOLERANCE = 5e-3  # which moves a z value by about as much
_EXACT_CELLS = 2**16  # up to which every sample's unit vector serves as a probe
_FEWEST_PROBES, _PROBE_CELLS = 6, 2**22 // 15


class Shares(NamedTuple):
    """Of each response's variance, once covariates are removed."""

    heritability: Floats
    subjects: Floats  # what the samples of a subject share beyond that

    @classmethod
    def fit(cls, samples: Adjustment, Y: Floats) -> "Shares":
        """Y may hold NaN."""
        zeros, subjects = np.zeros(Y.shape[1]), samples.subjects
        between = subjects.shares(Y, samples.basis) if subjects else zeros
        if samples.kinship is None:
            return cls(zeros, between)
        if subjects:  # one sample of each, picked in a way that does not depend on their order
            order = np.lexsort(samples.kinship.probes.T)
            rows = np.sort(order[np.unique(subjects.codes[order], return_index=True)[1]])
            samples, Y = samples.on(rows), Y[rows]
        heritability = _reml_heritabilities(samples, Y)
        return cls(heritability, np.maximum(between - heritability, 0).round(3))

    @classmethod
    def of_scores(cls, samples: Adjustment, Y: Floats) -> "Shares":
        """On the scale that the screen has them on."""
        return cls.fit(samples, normal_scores(Y) if samples.dependent else Y)

    def of(self, responses: Indices) -> "Shares":
        return Shares(self.heritability[responses], self.subjects[responses])

    def capped(self) -> "Shares":
        scale = MOST_HERITABLE / np.maximum(self.heritability + self.subjects, MOST_HERITABLE)
        return Shares(self.heritability * scale, self.subjects * scale)

    def covariance_times(self, A: Floats, kinship: Product, subjects: Subjects | None) -> Floats:
        """V·A, with a column of A for each response or any number for one."""
        product = self.heritability * kinship(A) + (1 - self.heritability - self.subjects) * A
        if subjects:
            product += self.subjects * subjects.sums(A)[subjects.codes]
        return product


@dataclass(frozen=True)
class Patterns:
    """The responses' patterns of gaps, each with the covariates on its samples."""

    of_response: Indices
    observed: Mask  # (n, patterns)
    designs: list[Floats]  # each is orthonormal, (n, ·), with zero at the gaps

    @classmethod
    def of(cls, observed: Mask, basis: Floats) -> "Patterns":
        pattern, masks, designs = np.zeros(observed.shape[1], np.intp), [], []
        for place, (rows, alike) in enumerate(gap_patterns(observed, np.arange(len(pattern)))):
            design = np.zeros((len(rows), 1 + basis.shape[1]))
            if rows.any():
                own = with_constant(independent_columns(basis[rows])[1])
                design[rows, : own.shape[1]] = own
            pattern[alike] = place
            masks.append(rows)
            designs.append(design)
        return cls(pattern, np.transpose(masks), designs)

    @property
    def df(self) -> Floats:
        return self.observed.sum(axis=0) - np.round([(x**2).sum() for x in self.designs])

    @property
    def share_observed(self) -> Floats:
        """Of each response's samples."""
        return self.observed.mean(axis=0)[self.of_response]

    def residuals(self, patterns: Indices) -> Product:
        """What covariates leave of columns that have these patterns, with zero at the gaps."""
        observed = self.observed[:, patterns]
        groups = [(x, np.flatnonzero(patterns == k)) for k, x in enumerate(self.designs)]

        def residuals(A: Floats) -> Floats:
            if len(groups) == 1:
                return residualise(A * observed, self.designs[0])
            A = A * observed
            for design, columns in groups:
                A[:, columns] = residualise(A[:, columns], design)
            return A

        return residuals


@dataclass(frozen=True)
class MixedModel:
    """Responses of relatives, each with its own gaps and its own covariance V."""

    samples: Adjustment
    patterns: Patterns
    shares: Shares

    @property
    def kinship(self) -> Kinship:
        assert self.samples.kinship is not None
        return self.samples.kinship

    def distinct_responses(self) -> tuple[Indices, Indices]:
        """One response for each V that there is, and for every response the place of its own."""
        keys = [self.patterns.of_response, *self.shares]
        _, distinct, same_as = np.unique(keys, axis=1, return_index=True, return_inverse=True)
        return distinct, same_as.ravel()

    def precision_times(self, B: Floats, responses: Indices, kinship: Product) -> Floats:
        """V⁻¹ times the generalised residuals of B, each column as the response that is named."""
        shares = self.shares.of(responses)
        clean = self.patterns.residuals(self.patterns.of_response[responses])
        # V is far from I along the kinship's leading axes, so the rough inverse damps those.
        values, axes = self.kinship.leading
        excess = np.maximum(values[:, None] * self.patterns.share_observed[responses] - 2, 0)
        damping = 1 - 1 / (1 + shares.heritability * excess)
        return krylov.solve(
            lambda A: clean(shares.covariance_times(A, kinship, self.samples.subjects)),
            clean(B),
            _TOLERANCE,
            rough=lambda A: clean(A - axes @ (damping * (axes.T @ A))),
        )


def _reml_heritabilities(samples: Adjustment, Y: Floats) -> Floats:
    """Those that maximise the restricted likelihood, to a hundredth.

    It needs yᵀV⁻¹y and log det V among the residuals. One quadrature gives the first at every
    heritability, and its mean over random vectors gives the second.
    """
    kinship, patterns, (n, q) = samples.kinship, Patterns.of(~np.isnan(Y), samples.basis), Y.shape
    assert kinship is not None
    count = len(patterns.designs)
    probes = _probes(kinship, n, count)
    of_probes = np.repeat(range(count), probes.shape[1])  # every pattern gets all the probes
    clean = patterns.residuals(np.r_[patterns.of_response, of_probes])
    starts = clean(np.hstack([np.nan_to_num(Y), np.tile(probes, count)]))
    sizes = (starts[:, q:] ** 2).sum(axis=0).reshape(count, -1)
    sizes /= np.maximum(sizes.sum(axis=1, keepdims=True), 1e-300)

    def deviance(h: float, nodes: Floats, weights: Floats) -> Floats:
        """Of each response, for a degree of freedom: log yᵀV⁻¹y plus V's mean log eigenvalue."""
        variances = h * np.maximum(nodes, 0) + 1 - h
        squares = (weights[:q] / variances[:q]).sum(axis=1)
        logs = (weights[q:] * np.log(variances[q:])).sum(axis=1).reshape(count, -1)
        return np.log(squares) + (logs * sizes).sum(axis=1)[patterns.of_response]

    found = least = np.full(q, np.inf)
    for spectrum in krylov.spectra(lambda A: clean(kinship.times(A)), starts, _STEPS_A_LOOK):
        deviances = np.array([deviance(h, *spectrum) for h in _HERITABILITIES])
        before, found = found, _HERITABILITIES[deviances.round(7).argmin(axis=0)]
        earlier, least = least, deviances.min(axis=0)
        # Too few steps can favour the highest heritability twice running, but not by as much.
        if np.abs([found - before, least - earlier]).max() < 0.015:
            break
    return found


def _probes(kinship: Kinship, n: int, patterns: int) -> Floats:
    """Vectors b whose mean bᵀAb gives the trace of A: exactly, where that is cheap."""
    if patterns * n**2 <= _EXACT_CELLS:
        return np.eye(n)
    return kinship.probes[:, : max(_PROBE_CELLS // (n * patterns), _FEWEST_PROBES)]
