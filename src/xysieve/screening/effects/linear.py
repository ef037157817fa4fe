"""Quantitative traits: least squares and the t test."""

from dataclasses import dataclass

import numpy as np
from scipy.special import erfc

from xysieve.core.arrays import Array, Floats
from xysieve.core.linalg import COLLINEAR, centred, magnitudes
from xysieve.design.adjustment import Adjustment
from xysieve.screening.effects.variants import Traits, Variants
from xysieve.screening.null.analytic import log_r2_tail

_FEW_DF = 30


@dataclass(frozen=True)
class Linear:
    """Traits that were measured on the same samples."""

    traits: Traits
    scales: Floats  # (q,) the norms of their residuals; NaN if the covariates leave nothing

    @classmethod
    def fit(cls, Y: Floats, adjustment: Adjustment) -> "Linear":
        Y = centred(Y / (units := magnitudes(Y)))
        norms = np.linalg.norm(residuals := adjustment.residuals(Y), axis=0)
        norms[norms <= COLLINEAR * np.linalg.norm(Y, axis=0)] = np.nan
        return cls(Traits.of(adjustment.design, np.nan_to_num(residuals / norms)), norms * units)

    def estimates(self, variants: Variants) -> tuple[Floats, Floats, Floats]:
        """Slopes, standard errors and log p-values, each (w, q)."""
        sums = self.traits.sums(variants)
        xx = np.where(sums.varies & (sums.df > 1), sums.xx, np.nan)[:, None]
        yy = np.where(sums.yy > COLLINEAR**2, sums.yy, np.nan)
        return least_squares(xx, sums.xy, yy, sums.df[:, None] - 1.0, self.scales)


def least_squares(
    xx: Floats, xy: Floats, yy: Floats, df: Floats, scales: Floats
) -> tuple[Floats, Floats, Floats]:
    """Slopes, standard errors and log p-values, from the sums of y in units of its `scales`."""
    slopes = xy / xx
    r2 = np.minimum(slopes * xy / yy, 1 - 1e-16)
    errors = np.sqrt((1 - r2) * (yy / (df * xx)))
    return slopes * scales, errors * scales, log_t_test(r2, df)


def log_t_test(r2: Floats, df: Array) -> Floats:
    """The two-sided log p-value of squared partial correlations (w, q), on df (w, 1).

    Hill's (1970) expansion turns t into a normal deviate, many times faster than the incomplete
    beta function. That is used only where the expansion would lose the sixth digit.
    """
    y, b = np.log1p(-r2) * (0.5 - df), 48 * (df - 0.5) ** 2
    second = (((0.4 * y + 3.3) * y + 24) * y + 85.5) / (0.8 * y * y + (100 + b))
    log_p = np.log(erfc(np.sqrt(y / 2) * (1 + (y + 3 - second) / b)))
    if (exact := r2 > np.where(df < _FEW_DF, -1, np.minimum(0.25, 200 / df))).any():
        log_p[exact] = log_r2_tail(r2[exact], 1, np.broadcast_to(df + 1, r2.shape)[exact])
    return log_p
