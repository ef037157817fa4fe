"""Binary traits: log odds ratios, with p-values that hold for few cases and rare variants.

The covariates are fitted once, and every variant gets the score test from that fit. Those that
come near significance get a fit of their own, and the score's tail by the saddlepoint method.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import expit, log_ndtr

from xysieve.core.arrays import Floats, Mask
from xysieve.core.linalg import column_dots, residualise
from xysieve.design.adjustment import Adjustment
from xysieve.screening.effects.variants import Traits, Variants

_NOTABLE = 1.9  # standard errors, so that no p-value below 0.05 is a normal approximation
_SHIFT = 0.1  # in the log odds of being a case, that a variant's gaps may cause unheeded
_NO_INFORMATION = 1e-4  # what is left of it when a fit separates cases from controls
_CONVERGED = 1e-7  # twice the log-likelihood that Newton's next step would gain
_MOST_STEPS = 200
_NEGLIGIBLE = 12  # a tail whose log lies so far below the other's


@dataclass(frozen=True)
class Logistic:
    """One trait."""

    null: "_Null"
    traits: Traits  # its Pearson residuals, weighted by the variances
    norm: float  # of those

    @classmethod
    def fit(cls, cases: Mask, adjustment: Adjustment) -> "Logistic":
        null = _Null.fit(np.ascontiguousarray(adjustment.design.T) * len(cases) ** 0.5, cases)
        weights, signs = null.variances[:, None], np.where(cases, 1, -1)
        design = np.linalg.qr(null.design.T * np.sqrt(weights))[0]
        pearson = residualise((signs * np.exp(-signs * null.log_odds / 2))[:, None], design)
        norm = max(float(np.linalg.norm(pearson)), 1e-100)
        return cls(null, Traits.of(design, pearson / norm, weights), norm)

    def estimates(self, variants: Variants) -> tuple[Floats, Floats, Floats]:
        """Log odds ratios, standard errors and log p-values, each (w, 1)."""
        x, null, sums = variants.centred, self.null, self.traits.sums(variants)
        usable = sums.varies & (sums.xx > _NO_INFORMATION * x.powers[0] / variants.observed)
        scores, variances = sums.xy[:, 0] * self.norm, np.where(usable, sums.xx, np.nan)
        z = np.abs(scores) / np.sqrt(variances)
        slopes, errors = _one_step(scores, variances, null.skew * x.powers[1] / x.powers[0])
        log_p, doubtful = np.log(2) + log_ndtr(-z), z > _NOTABLE
        if x.gaps is not None:
            doubtful |= np.abs(x.gaps @ null.residuals) > _SHIFT * null.variances.sum()
        for k in np.flatnonzero(doubtful & usable).tolist():
            slopes[k], errors[k], log_p[k] = null.test(variants.counts(k), slopes[k])
        return slopes[:, None], errors[:, None], log_p[:, None]


def _one_step(scores: Floats, variances: Floats, skews: Floats) -> tuple[Floats, Floats]:
    """Estimates and standard errors, if the log of the information is linear in the effect.

    Its slope is the score's third cumulant over its second. For a rare variant and a rare trait
    this gives log(observed/expected cases among carriers), which score/variance would overshoot.
    Where none is observed, half a case is added, as Firth's penalty would.
    """
    information, half = variances + skews * scores, skews**2 / 2
    information = np.where(information < half, np.maximum(information, 0) + half, information)
    slopes = np.log(information / variances) / skews
    return np.where(np.abs(skews) > 1e-6, slopes, scores / variances), information**-0.5


@dataclass(frozen=True)
class _Null:
    """The logistic regression of a trait on the covariates alone."""

    design: Floats  # (c, n)
    cases: Mask
    found: "_Fit"

    @classmethod
    def fit(cls, design: Floats, cases: Mask, start: Floats | None = None) -> "_Null":
        start = np.zeros(len(design)) if start is None else start
        return cls(design, cases, _maximise(design, design @ cases, start))

    @cached_property
    def log_odds(self) -> Floats:
        return self.found.coefficients @ self.design

    @cached_property
    def risks(self) -> Floats:
        return expit(self.log_odds)

    @cached_property
    def residuals(self) -> Floats:
        return self.cases - self.risks

    @cached_property
    def variances(self) -> Floats:
        return self.risks * expit(-self.log_odds)

    @cached_property
    def skew(self) -> float:
        """The third cumulant of the number of cases, over its second."""
        return float(self.variances @ (1 - 2 * self.risks) / self.variances.sum())

    def test(self, counts: Floats, guess: float) -> tuple[float, float, float]:
        """One variant's estimate, standard error and log p-value, on its observed samples."""
        if not (seen := ~np.isnan(counts)).all():
            own = self.fit(self.design[:, seen], self.cases[seen], self.found.coefficients)
            return own.test(counts[seen], guess)
        x = counts - self.found.covariance @ (self.design @ (self.variances * counts)) @ self.design
        if self.variances @ x**2 < _NO_INFORMATION * counts.var():
            return np.nan, np.nan, np.nan
        slope, error = self._estimate(x, guess)
        away = np.abs(counts - np.rint(counts.mean()))
        return slope, error, self._log_p(x, abs(guess), spacing=away @ away / away.sum())

    def _estimate(self, x: Floats, guess: float) -> tuple[float, float]:
        """By maximum likelihood or, where that is infinite, with Firth's penalty."""
        design = np.vstack([self.design, x])
        start = np.append(self.found.coefficients, guess)
        fit = _maximise(design, totals := design @ self.cases, start)
        if fit.covariance[-1, -1] * np.ptp(x) ** 2 > 1 / _NO_INFORMATION:
            fit = _maximise(design, totals, start, firth=True)
        return fit.coefficients[-1], np.sqrt(fit.covariance[-1, -1])

    def _log_p(self, x: Floats, guess: float, spacing: float) -> float:
        """The chance of a score as far from zero, on either side, by Barndorff-Nielsen's formula.

        The saddlepoint is the effect at which such a score would be expected, and the likelihood
        that it gains is Chernoff's bound. Scores come in steps of `spacing`, and one that equals
        the observed counts by half. Half the bound is exact for the most extreme score.
        """
        score, log_p = x @ self.residuals, -np.inf
        at_zero = _log_partition(self.log_odds, np.exp(-np.abs(self.log_odds)))
        if score**2 < _NOTABLE**2 * (variance := self.variances @ x**2) / 4:
            return float(np.log(2) + log_ndtr(-abs(score) / np.sqrt(variance)))
        for side in (np.sign(score) * x[None], -np.sign(score) * x[None]):
            enough = _NEGLIGIBLE - log_p - at_zero
            totals = side @ self.risks + abs(score)
            fit = _maximise(side, totals, np.array([guess]), self.log_odds, enough=enough)
            gain, effect = fit.value + at_zero, fit.coefficients[0]
            if fit.value < enough:
                w = np.sqrt(2 * gain)
                v = 2 / spacing * np.tanh(effect * spacing / 2) / np.sqrt(fit.covariance[0, 0])
                tail = np.fmin(log_ndtr(-w - np.log(v / w) / w), -gain - np.log(2))
                log_p = np.logaddexp(log_p, tail)
        return min(float(log_p), 0.0)


class _Fit(NamedTuple):
    coefficients: Floats
    value: float  # of the log-likelihood
    gradient: Floats
    covariance: Floats  # the inverse of the information


def _maximise(
    design: Floats,
    totals: Floats,
    start: Floats,
    offset: Floats | float = 0.0,
    firth: bool = False,
    enough: float = np.inf,
) -> _Fit:
    """Logistic regression by Newton's method, from the `totals` of the design over the cases.

    It stops early at a log-likelihood that is high `enough`.
    """

    def at(coefficients: Floats) -> _Fit:
        log_odds = offset + coefficients @ design
        lesser = np.exp(-np.abs(log_odds))  # odds, of whichever outcome is less likely
        risks = np.where(log_odds > 0, 1, lesser) / (1 + lesser)
        variances = lesser / (1 + lesser) ** 2
        information = (design * variances) @ design.T + 1e-10 * np.eye(len(design))
        covariance = np.linalg.inv(information)
        value = float(totals @ coefficients) - _log_partition(log_odds, lesser)
        if firth:
            value += np.linalg.slogdet(information)[1] / 2
            risks += variances * column_dots(covariance @ design, design) * (risks - 0.5)
        return _Fit(coefficients, value, totals - design @ risks, covariance)

    fit, share = at(start), 1.0
    for _ in range(_MOST_STEPS):
        step = fit.covariance @ fit.gradient
        if share * step @ fit.gradient < _CONVERGED or fit.value >= enough:
            break
        trial = at(fit.coefficients + share * step)
        fit, share = (trial, 1.0) if trial.value > fit.value else (fit, share / 2)
    return fit


def _log_partition(log_odds: Floats, lesser: Floats) -> float:
    """Σ log(1 + odds), without overflow."""
    return float(np.log1p(lesser).sum() + np.maximum(log_odds, 0).sum())
