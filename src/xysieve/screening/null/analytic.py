"""Null distributions that have a formula."""

import numpy as np
from scipy.special import betainc, betaln

from xysieve.core.arrays import Floats


def log_r2_tail(r2: Floats, regressors: int, df: int) -> Floats:
    """log P(R² ≥ r2), by the tail's leading term where the probability underflows."""
    a, b = (df - regressors) / 2, regressors / 2
    if a <= 0:
        return np.zeros(len(r2))
    left = np.clip(1 - r2, 1e-16, 1 - 1e-16)
    p = betainc(a, b, left)
    leading = a * np.log(left) + (b - 1) * np.log1p(-left) - np.log(a) - betaln(a, b)
    return np.where(p > 1e-290, np.log(np.maximum(p, 1e-290)), leading)
