"""The residual bootstrap of Khare and Su's §4.2: how firm the roles and the coefficients are."""

from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np

from xysieve.core.arrays import Floats
from xysieve.core.errors import InputError
from xysieve.design.adjustment import Adjustment
from xysieve.design.resampling import Resampler
from xysieve.roles.ols import LeastSquares
from xysieve.roles.result import ROLES
from xysieve.roles.select import as_fitted, select_responses, with_any_response


@dataclass(frozen=True)
class RoleBootstrap:
    """What repeating the whole selection on resampled residuals gave."""

    frequencies: Floats  # (q, 3) the share of resamples as dynamic, ancillary and static
    stderr: Floats  # (q, p) the sd of each coefficient, with selection's noise; NaN if OLS has none
    ols_stderr: Floats  # (q, p)
    efficiency: Floats  # (q, p) the ratio of the variances (eq. 4.1); NaN unless dynamic
    n_resamples: int


def bootstrap_roles(
    X: Floats,
    Y: Floats,
    *,
    covariates: Adjustment | Floats | None = None,
    n_resamples: int = 200,
    random_state: int | np.random.Generator | None = 0,
    resampler: Resampler | None = None,
    **options: Any,
) -> RoleBootstrap:
    """Add resampled rows of residuals to the fitted means, and select again each time.

    The residuals are those of OLS, scaled up for the degrees of freedom that it used. Gaps move
    with their row of residuals, and a resample in which they leave a coefficient undetermined does
    not count for its spread. `options` go to `select_responses`.
    """
    if not isinstance(n_resamples, Integral) or n_resamples < 2:
        raise InputError(f"n_resamples must be a whole number of 2 or more, not {n_resamples!r}")
    method = options.get("method", "stepwise")
    tamed = as_fitted(X, Y, covariates, options.get("terms"), method, options.get("roles"))
    X, Y, adjustment, resampler = with_any_response(
        tamed.X, tamed.Y, covariates, resampler or Resampler(Y, random_state, (X,))
    )
    options["covariates"] = adjustment
    options["tame"] = False  # a second look could drop a sample, which the design still has
    fit = select_responses(X, Y, **options, resampler=resampler)
    fitted, errors = fit.predict(X, adjustment.covariates), _errors(fit.ols, Y)
    options["design"] = fit.ols.design
    units = np.where(fit.ols_stderr > 0, fit.ols_stderr, 1.0)
    if evidence := options.get("evidence"):  # what the screen saw of the pairs is not seen again
        options["evidence"] = replace(evidence, best_pair=np.zeros_like(evidence.best_pair))
    counts = np.zeros((Y.shape[1], len(ROLES)))
    sums, squares = np.zeros((2, 2, *fit.coef.shape))
    estimates = np.zeros(fit.coef.shape)  # how many resamples gave one
    for drawn in resampler.bootstrap(errors, n_resamples):
        resampled = fitted + drawn
        again = select_responses(X, resampled, **options, resampler=replace(resampler, Y=resampled))
        counts += again.roles[:, None] == np.array(ROLES)
        deviations = (np.stack([again.coef, again.ols_coef]) - fit.coef) / units  # safe to square
        estimated = ~np.isnan(fit.ols_stderr + again.ols_stderr)
        estimates += estimated
        sums += np.where(estimated, deviations, 0.0)
        squares += np.where(estimated, deviations**2, 0.0)
    estimates[estimates < 2] = np.nan
    variance, ols_variance = np.maximum(squares - sums**2 / estimates, 0) / (estimates - 1)
    efficiency = np.full_like(variance, np.nan)
    np.divide(ols_variance, variance, out=efficiency, where=~np.isnan(fit.stderr) & (variance > 0))
    stderr, ols_stderr = np.sqrt([variance, ols_variance]) * units
    return RoleBootstrap(counts / n_resamples, stderr, ols_stderr, efficiency, n_resamples)


def _errors(ols: LeastSquares, Y: Floats) -> Floats:
    residuals, design = ols.residuals, ols.design
    if design.errors:  # its own are whitened
        coef = np.zeros((design.columns.shape[1], Y.shape[1]))
        places = design.places(Y.shape[1])
        np.add.at(coef, (places, np.arange(Y.shape[1])), ols.null_coef + ols.coef)
        residuals = (Y - ols.means) / ols.scales - design.columns @ coef
    inflation = np.sqrt(ols.observed.sum(axis=0) / np.maximum(ols.df, 1))
    return np.where(ols.observed, residuals * inflation * ols.scales, np.nan)
