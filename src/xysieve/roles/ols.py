"""Ordinary least squares for every response on its own observed samples."""

from dataclasses import dataclass

import numpy as np

from xysieve.core.arrays import Floats, Indices, Mask
from xysieve.core.linalg import COLLINEAR, first_copies, is_constant
from xysieve.design.gaps import gap_patterns
from xysieve.design.regression import Design
from xysieve.roles.ftest import f_test, sum_of_squares

# A share of a sum of squares below this is rounding error.
EXACT = 1e-24
# A response that is not dynamic, yet has a p-value this small, is inconclusive.
DOUBT = 0.01


@dataclass(frozen=True)
class LeastSquares:
    """The regressions of all responses, with and without the predictors.

    Each response is in units of `scales`, in which its column of `centred` has norm one.
    Matrices of samples hold zero in the gaps.
    """

    design: Design
    observed: Mask  # (n, q)
    offsets: Floats  # (q,) subtracted before anything else
    scales: Floats  # (q,)
    centred: Floats  # (n, q) residuals from the intercept and the covariates
    residuals: Floats  # (n, q) residuals from the whole design
    null_coef: Floats  # (width, q) the fit that leaves `centred`
    coef: Floats  # (width, q) the fit of `centred` that leaves `residuals`
    stderr: Floats  # (width, q)
    df: Indices  # (q,) residual degrees of freedom
    pvalues: Floats  # (q,) from the F test of all predictors; NaN if there is none
    original: Indices  # (q,) the first response that this one repeats, or its own position
    set_aside: dict[int, str]

    @property
    def candidates(self) -> Indices:
        """The responses that take part in the selection."""
        distinct = self.original == np.arange(len(self.original))
        return np.flatnonzero(distinct & ~np.isnan(self.pvalues))

    @property
    def noisy(self) -> Mask:
        """Which responses the design does not fit exactly."""
        return sum_of_squares(self.residuals) > EXACT


def fit_least_squares(design: Design, Y: Floats) -> LeastSquares:
    """Regress each column of Y (n, q), which may hold NaN, on the design."""
    q = Y.shape[1]
    observed = ~np.isnan(Y)
    values, offsets, scales = _standardised(Y, observed)
    centred, residuals = np.zeros((2, *Y.shape))
    null_coef, coef = np.zeros((2, design.width, q))
    stderr, pvalues = np.full((design.width, q), np.nan), np.full(q, np.nan)
    df = np.zeros(q, dtype=np.intp)
    constant = is_constant(Y)
    set_aside = dict.fromkeys(np.flatnonzero(constant).tolist(), "it is constant")
    set_aside |= dict.fromkeys(np.flatnonzero(~observed.any(axis=0)).tolist(), "it has no values")

    for rows, columns in gap_patterns(observed, np.flatnonzero(~constant)):
        factor = design.on(rows)
        block = values[:, columns][rows]
        rest = factor.null_residuals(block)
        norms = np.sqrt(sum_of_squares(rest))
        varies = norms > COLLINEAR
        norms[~varies] = 1.0
        scales[columns] *= norms
        null_coef[:, columns] = factor.null_solve(block) / norms
        if factor.df < 1 or factor.tested < 1:
            if design.whole.df > 0 and design.whole.tested > 0:
                set_aside |= dict.fromkeys(columns.tolist(), "it has too few values to be tested")
            continue
        set_aside |= dict.fromkeys(columns[~varies].tolist(), "the covariates explain it exactly")
        columns, rest = columns[varies], rest[:, varies] / norms[varies]
        errors = factor.residuals(rest)
        rss = sum_of_squares(errors)
        cells = np.ix_(rows, columns)
        centred[cells], residuals[cells] = rest, errors
        coef[:, columns] = factor.solve(rest)
        stderr[:, columns] = np.outer(factor.unit_stderr(), np.sqrt(rss / factor.df))
        df[columns] = factor.df
        pvalues[columns] = f_test(factor, rest)

    original = first_copies(centred, np.flatnonzero(df))
    repeats = np.flatnonzero(original != np.arange(q))
    set_aside |= dict.fromkeys(repeats.tolist(), "it repeats an earlier response")
    return LeastSquares(
        design=design,
        observed=observed,
        offsets=offsets,
        scales=scales,
        centred=centred,
        residuals=residuals,
        null_coef=null_coef,
        coef=coef,
        stderr=stderr,
        df=df,
        pvalues=pvalues,
        original=original,
        set_aside=dict(sorted(set_aside.items())),
    )


def _standardised(Y: Floats, observed: Mask) -> tuple[Floats, Floats, Floats]:
    """Y shifted and scaled into [0, 1] with zero in the gaps, the offsets and the scales."""
    offsets = np.fmin.reduce(Y, axis=0)
    values = np.where(observed, Y - offsets, 0.0)
    scales = values.max(axis=0)
    scales[scales == 0] = 1.0
    return values / scales, offsets, scales
