"""The outcome of response selection."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from xysieve.core.arrays import Array, Floats, Indices, Mask
from xysieve.core.errors import InputError, listing
from xysieve.roles.covariance import coefficient_correlations
from xysieve.roles.intervals import Estimates
from xysieve.roles.ols import LeastSquares

ROLES = ("dynamic", "ancillary", "static")


class Contrast(NamedTuple):
    """A weighted sum of coefficients, and the t test that it is zero."""

    estimate: float
    std_error: float
    p_value: float


@dataclass(frozen=True)
class ResponseFit:
    """Each response's role, and the coefficients that follow from the roles.

    Tables of shape (q, p) have a column for each of X's, unless each response has a few predictors
    of its own: `regressors` says which. A coefficient that was not estimated (its response is not
    dynamic, or its predictor was set aside) is 0, and its standard error is NaN. One that
    a response's gaps leave undetermined is NaN too, except in `coef`, which must still predict.
    """

    roles: Array  # (q,) "dynamic", "ancillary" or "static"
    pvalues: Floats  # (q,) of "no predictor matters"
    qvalues: Floats  # (q,) those, adjusted for the number of responses
    ranked: Mask  # (q,) which were tested on normal scores
    logged: Mask  # whose tests are of logs, or of the ranks of those
    inconclusive: Mask  # (q,) not dynamic, but untested or with p ≤ 0.01
    regressors: Indices  # (q, p) the column of X behind each coefficient, or −1
    coef: Floats  # (q, p)
    inference: Estimates  # (q, p) behind its intervals and tests: `effects`, or the adjusted ones
    effects: Estimates  # (q, p) robust least squares for every response, whatever its role
    ols_stderr: Floats  # (q, p) the classical standard errors of those
    adjusted_coef: Floats  # (q, p) Khare and Su's estimator
    adjusted_stderr: Floats  # (q, p)
    intercept: Floats  # (q,)
    covariate_coef: Floats  # (q, c)
    ancillaries: tuple[Indices, ...]  # for each response, the positions of those that it uses
    trusts_ancillaries: bool  # whether `coef` and `inference` are the adjusted ones
    set_aside_responses: dict[int, str]  # position: reason
    set_aside_predictors: dict[int, str]
    wild_predictors: Indices  # those with a cell that was taken for missing
    wild_responses: Indices
    wild_covariates: Indices
    notes: tuple[str, ...]
    penalties: dict[str, float]  # those that method="lasso" used
    ols: LeastSquares = field(repr=False)

    @property
    def testable(self) -> bool:
        """False when the predictors and covariates left no residual degrees of freedom."""
        return self.ols.design.shared.df > 0

    @property
    def dynamic(self) -> Indices:
        """The positions of the dynamic responses."""
        return np.flatnonzero(self.roles == "dynamic")

    @property
    def stderr(self) -> Floats:
        return self.inference.stderr

    @property
    def ols_coef(self) -> Floats:
        return self.effects.value

    @property
    def efficiency(self) -> Floats:
        """The variance of OLS over the adjusted estimator's (Khare and Su's eq. 4.1), (q, p)."""
        plain, adjusted = self.ols_stderr, self.adjusted_stderr
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.where(plain == adjusted, 1.0, plain / adjusted) ** 2

    def conf_int(self, level: float = 0.95) -> Floats:
        """Lower and upper confidence limits, of shape (q, p, 2)."""
        return self.inference.conf_int(level)

    def covariance(self, responses: ArrayLike | None = None) -> Floats:
        """The covariance that goes with ``stderr[responses].ravel()``; by default, all dynamic."""
        chosen = (
            self.dynamic if responses is None else np.arange(len(self.roles))[np.ravel(responses)]
        )
        if len(others := np.setdiff1d(chosen, self.dynamic)):
            raise InputError(
                f"only dynamic responses have a covariance, and not those at {listing(others)}"
            )
        stderr = np.nan_to_num(self.stderr[chosen]).ravel()
        return self._correlations(chosen) * np.outer(stderr, stderr)

    def contrast(self, weights: ArrayLike) -> Contrast:
        """Test that ``(weights * coef).sum()`` is zero. `weights` has shape (q, p)."""
        weights = np.asarray(weights, dtype=float)
        if weights.shape != self.coef.shape or not weights.any():
            raise InputError(f"a contrast needs weights of shape {self.coef.shape}, not all zero")
        if np.isnan(self.stderr[weights != 0]).any():
            raise InputError("a contrast can weigh only the coefficients that were estimated")
        involved = np.flatnonzero(weights.any(axis=1))
        parts = np.nan_to_num(weights * self.stderr)[involved].ravel()
        parts /= (unit := np.abs(parts).max() or 1.0)  # whose squares cannot overflow
        std_error = unit * np.sqrt(max(parts @ self._correlations(involved) @ parts, 0.0))
        tested = np.sum(weights * self.inference.value)
        df = self.inference.df[weights != 0].min()
        p_value = Estimates(*np.array([tested, std_error, df, np.inf])).pvalues
        return Contrast(float(np.sum(weights * self.coef)), float(std_error), float(p_value))

    def predict(self, X: Floats, covariates: Floats | None = None) -> Floats:
        """The fitted means of all responses, (n, q)."""
        if self.ols.design.own is None:
            fitted = self.intercept + X @ self.coef.T
        else:
            slots = zip(self.regressors.T, self.coef.T, strict=True)
            fitted = self.intercept + sum(X[:, columns] * coef for columns, coef in slots)
        return fitted if covariates is None else fitted + covariates @ self.covariate_coef.T

    def _correlations(self, responses: Indices) -> Floats:
        design, p = self.ols.design, self.coef.shape[1]
        held_fixed = list(self.ancillaries) if self.trusts_ancillaries else None
        kept = np.isin(np.arange(p), design.predictors) | (design.own is not None)
        kept = np.tile(kept, len(responses))
        correlations = np.zeros((len(kept), len(kept)))
        correlations[np.ix_(kept, kept)] = coefficient_correlations(self.ols, responses, held_fixed)
        return correlations
