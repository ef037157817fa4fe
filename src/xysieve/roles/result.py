"""The outcome of response selection."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtr, stdtrit

from xysieve.core.arrays import Array, Floats, Indices, Mask
from xysieve.core.errors import InputError, listing
from xysieve.roles.estimate import SamplingErrors

ROLES = ("dynamic", "ancillary", "static")


class Contrast(NamedTuple):
    """A weighted sum of coefficients, and the t test that it is zero."""

    estimate: float
    std_error: float
    p_value: float


@dataclass(frozen=True)
class ResponseFit:
    """Each response's role, and the coefficients that follow from the roles.

    A coefficient that was not estimated (its response is not dynamic, or its predictor was set
    aside) is 0, and its standard error, interval and efficiency are NaN.
    """

    roles: Array  # (q,) "dynamic", "ancillary" or "static"
    pvalues: Floats  # (q,) of "no predictor matters", not adjusted for the number of responses
    inconclusive: Mask  # (q,) not dynamic, but untested or with p ≤ 0.01
    coef: Floats  # (q, p)
    stderr: Floats  # (q, p)
    ols_coef: Floats  # (q, p) for every response, whatever its role
    ols_stderr: Floats  # (q, p)
    intercept: Floats  # (q,)
    covariate_coef: Floats  # (q, c)
    df: Indices  # (q,) of the t distribution behind each response's intervals
    ancillaries: tuple[Indices, ...]  # for each response, the positions of those that it uses
    set_aside_responses: dict[int, str]  # position: reason
    set_aside_predictors: dict[int, str]
    notes: tuple[str, ...]
    penalties: dict[str, float]  # those that method="lasso" used
    sampling: SamplingErrors = field(repr=False)

    @property
    def testable(self) -> bool:
        """False when the predictors and covariates left no residual degrees of freedom."""
        return self.sampling.design.whole.df > 0

    @property
    def dynamic(self) -> Indices:
        """The positions of the dynamic responses."""
        return np.flatnonzero(self.roles == "dynamic")

    @property
    def efficiency(self) -> Floats:
        """The variance of OLS over that of `coef` (Khare and Su's eq. 4.1), of shape (q, p)."""
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.where(self.ols_stderr == self.stderr, 1.0, self.ols_stderr / self.stderr) ** 2

    @property
    def coef_pvalues(self) -> Floats:
        """Two-sided t tests of the single coefficients, (q, p). They take the roles as given."""
        return _t_test(self.coef, self.stderr, self.df[:, None])

    def conf_int(self, level: float = 0.95) -> Floats:
        """Lower and upper confidence limits, of shape (q, p, 2)."""
        if not 0 < level < 1:
            raise InputError(f"level must lie between 0 and 1, such as 0.95, not {level!r}")
        margin = stdtrit(np.maximum(self.df, 1), (1 + level) / 2)[:, None] * self.stderr
        return np.stack([self.coef - margin, self.coef + margin], axis=-1)

    def covariance(self, responses: ArrayLike | None = None) -> Floats:
        """The covariance of ``coef[responses].ravel()``; by default, of all dynamic responses."""
        chosen = (
            self.dynamic if responses is None else np.arange(len(self.roles))[np.ravel(responses)]
        )
        if len(others := np.setdiff1d(chosen, self.dynamic)):
            raise InputError(
                f"only dynamic responses have a covariance, and not those at {listing(others)}"
            )
        d, p = len(chosen), self.coef.shape[1]
        kept, each = self.sampling.design.predictors, np.arange(d)
        among_kept = self.sampling.covariance(chosen)
        covariance = np.zeros((d, p, d, p))
        covariance[np.ix_(each, kept, each, kept)] = among_kept
        return covariance.reshape(d * p, d * p)

    def contrast(self, weights: ArrayLike) -> Contrast:
        """Test that ``(weights * coef).sum()`` is zero. `weights` has shape (q, p)."""
        weights = np.asarray(weights, dtype=float)
        if weights.shape != self.coef.shape or not weights.any():
            raise InputError(f"a contrast needs weights of shape {self.coef.shape}, not all zero")
        if np.isnan(self.stderr[weights != 0]).any():
            raise InputError("a contrast can weigh only the coefficients that were estimated")
        involved = np.flatnonzero(weights.any(axis=1))
        flat = weights[involved].ravel()
        value = np.sum(weights * self.coef)
        std_error = np.sqrt(max(flat @ self.covariance(involved) @ flat, 0.0))
        p_value = _t_test(value, std_error, self.df[involved].min())
        return Contrast(float(value), float(std_error), float(p_value))

    def predict(self, X: Floats, covariates: Floats | None = None) -> Floats:
        """The fitted means of all responses, (n, q)."""
        fitted = self.intercept + X @ self.coef.T
        return fitted if covariates is None else fitted + covariates @ self.covariate_coef.T


def _t_test(value: Array, std_error: Array, df: Array) -> Floats:
    with np.errstate(divide="ignore", invalid="ignore"):
        return 2 * stdtr(df, -np.abs(value / std_error))
