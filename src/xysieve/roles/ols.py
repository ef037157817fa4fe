"""Ordinary least squares for every response on its own observed samples."""

from dataclasses import dataclass

import numpy as np

from xysieve.core.arrays import Floats, Indices, Mask
from xysieve.core.linalg import COLLINEAR, first_copies, is_constant
from xysieve.design.regression import Design, Factor
from xysieve.roles.variances import (
    EXACT,
    are_moderated,
    ratio_noise,
    sample_variances,
    sum_of_squares,
)


@dataclass(frozen=True)
class LeastSquares:
    """The regressions of all responses, with and without the predictors.

    Each response is in units of `scales`, in which its column of `centred` has norm one.
    Matrices of samples hold zero in the gaps.
    """

    design: Design
    observed: Mask  # (n, q)
    means: Floats  # (q,) subtracted before anything else
    scales: Floats  # (q,)
    centred: Floats  # (n, q) residuals from the intercept and the covariates
    residuals: Floats  # (n, q) residuals from the whole design
    null_coef: Floats  # (width, q) the fit that leaves `centred`
    coef: Floats  # (width, q) the fit of `centred` that leaves `residuals`
    unit_stderr: Floats  # (width, q) for errors of variance one; NaN where there is no estimate
    aliased: Mask  # (width, q) effects that the response's gaps leave undetermined
    ratio: Floats  # (width, q) HC2's variance over the classical one
    ratio_noise: Floats  # (width, q) see `ratio_noise`
    df: Indices  # (q,) residual degrees of freedom; zero for a response that cannot be tested
    original: Indices  # (q,) the first response that this one repeats, or its own position
    set_aside: dict[int, str]

    @property
    def candidates(self) -> Indices:
        """The responses that take part in the selection."""
        return np.flatnonzero((self.original == np.arange(len(self.df))) & (self.df > 0))

    @property
    def variance(self) -> Floats:
        """Each response's residual mean square."""
        return sum_of_squares(self.residuals) / np.maximum(self.df, 1)

    @property
    def stderr(self) -> Floats:
        """The classical standard errors, (width, q)."""
        return self.unit_stderr * np.sqrt(self.variance)

    @property
    def noisy(self) -> Mask:
        """Which responses the design does not fit exactly."""
        return sum_of_squares(self.residuals) > EXACT

    def robust(self, variance: Floats, df: Floats) -> tuple[Floats, Floats]:
        """Standard errors at this error variance, HC2's where those are larger, and their df."""
        stderr = self.unit_stderr * np.sqrt(variance * np.maximum(self.ratio, 1.0))
        return stderr, 1 / (1 / np.maximum(df, 1) + self.ratio_noise)

    def with_repeats(self, responses: Indices) -> Indices:
        """These responses, and those that repeat them."""
        return np.flatnonzero(np.isin(self.original, responses))


def fit_least_squares(design: Design, Y: Floats) -> LeastSquares:
    """Regress each column of Y (n, q), which may hold NaN, on the design."""
    q = Y.shape[1]
    observed = ~np.isnan(Y)
    values, means, scales = _standardised(Y, observed)
    centred, residuals = np.zeros((2, *Y.shape))
    null_coef, coef, ratio, noise = np.zeros((4, design.width, q))
    unit_stderr, df = np.full((design.width, q), np.nan), np.zeros(q, dtype=np.intp)
    aliased = np.zeros((design.width, q), dtype=bool)
    constant = is_constant(Y)
    set_aside = dict.fromkeys(np.flatnonzero(constant).tolist(), "it is constant")
    set_aside |= dict.fromkeys(np.flatnonzero(~observed.any(axis=0)).tolist(), "it has no values")

    for regression in design.regressions(observed, np.flatnonzero(~constant)):
        factor, columns = regression.factor, regression.responses
        block = regression.whitened(values[:, columns])
        cells = np.s_[: factor.width, columns]
        rest = factor.null_residuals(block)
        norms = np.sqrt(sum_of_squares(rest))
        varies = norms > COLLINEAR
        norms[~varies] = 1.0
        scales[columns] *= norms
        null_coef[cells] = factor.null_solve(block) / norms
        if factor.df < 1 or factor.tested < 1:
            if design.shared.df > 0 and len(design.predictors):
                set_aside |= dict.fromkeys(columns.tolist(), "it has too few values to be tested")
            continue
        set_aside |= dict.fromkeys(columns[~varies].tolist(), "the covariates explain it exactly")
        rest *= varies / norms
        errors, unit = factor.residuals(rest), factor.unit_stderr()[:, None]
        regression.put(centred, rest)
        regression.put(residuals, errors)
        coef[cells] = factor.solve(rest)
        unit_stderr[cells] = np.where(varies, unit, np.nan)
        if len(factor.kept) < factor.width and not regression.rows.all():
            as_given = design.columns[:, regression.places][regression.rows]
            aliased[cells] = Factor.of(as_given, design.nuisance).aliased(as_given)[:, None]
        directions = np.nan_to_num(factor.inverse @ factor.basis.T / unit)
        weights = directions**2
        ratio[cells] = weights @ sample_variances(factor, errors)
        noise[cells] = ratio_noise(factor, weights.T)[:, None]
        for place in range(design.nuisance, factor.width) if regression.whitener else ():
            if robust := regression.robust(directions[place, :, None], errors):
                ratio[place, columns] = robust.modelled * np.maximum(robust.ratio, 1)
                noise[place, columns] = np.maximum(robust.noise, robust.least_noise)
        df[columns] = factor.df * varies

    # Under moderation units matter, so that a multiple of a response is no repeat of it.
    original = (
        np.arange(q) if are_moderated(df[df > 0]) else first_copies(centred, np.flatnonzero(df))
    )
    repeats = np.flatnonzero(original != np.arange(q))
    set_aside |= dict.fromkeys(repeats.tolist(), "it repeats an earlier response")
    return LeastSquares(
        design=design,
        observed=observed,
        means=means,
        scales=scales,
        centred=centred,
        residuals=residuals,
        null_coef=null_coef,
        coef=coef,
        unit_stderr=unit_stderr,
        aliased=aliased,
        ratio=ratio,
        ratio_noise=noise,
        df=df,
        original=original,
        set_aside=dict(sorted(set_aside.items())),
    )


def _standardised(Y: Floats, observed: Mask) -> tuple[Floats, Floats, Floats]:
    """Y centred and scaled to a range of one, with zero in the gaps; the means and the scales."""
    lowest = np.fmin.reduce(Y, axis=0)
    values = np.where(observed, Y - lowest, 0.0)
    scales = values.max(axis=0)
    scales[scales == 0] = 1.0
    values /= scales
    shifts = values.sum(axis=0) / np.maximum(observed.sum(axis=0), 1)
    return (values - shifts) * observed, lowest + shifts * scales, scales
