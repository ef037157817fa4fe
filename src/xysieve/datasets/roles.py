"""Simulated regressions whose responses have known roles, and Khare and Su's measures.

The paper's supplement, which holds its error covariance, was not available. The covariance here is
this project's own, with two constants for each q fitted to the paper's Table 1. Agreement with
that table is therefore a check of the code, and no independent replication.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from xysieve.core.arrays import Array, Floats, Indices
from xysieve.core.errors import InputError, check_choice

# q, then τ (the dynamic errors' variance off the ancillaries' plane) and v (the others' variance).
_FITTED = np.array([[200, 0.45, 0.66], [300, 0.55, 0.71], [500, 0.9, 0.81], [1000, 1.3, 0.93]])
_PLANE = np.array([[1, 1, 1, 1, 1, 1], [1, -1, 1, -1, 1, -1]]) / np.sqrt(6)
_PREDICTORS = ("independent", "weak", "correlated", "binary", "skewed")


@dataclass(frozen=True)
class RoleStudy:
    """A simulated data set and its truth."""

    X: Floats  # (n, p)
    Y: Floats  # (n, q)
    coef: Floats  # (q, p)
    roles: Array  # (q,) "dynamic", "ancillary" or "static"


@dataclass(frozen=True)
class _Design:
    n: int = 50
    q: int = 200
    predictors: str = "independent"
    errors: str = "table1"
    dynamic: str = "first"
    heavy_tails: bool = False
    rescaled: bool = False
    faint: str = ""


_DESIGNS = {
    "table1": _Design(q=1000),
    "null": _Design(dynamic="none"),
    "few_responses": _Design(n=100, q=20),
    "nearly_square": _Design(n=100, q=85),
    "autoregressive": _Design(errors="chain", dynamic="scattered"),
    "factors": _Design(errors="factors", dynamic="scattered"),
    "block": _Design(errors="chain", dynamic="block"),
    "half_dynamic": _Design(errors="chain", dynamic="half"),
    "binary": _Design(predictors="binary"),
    "heavy_tails": _Design(heavy_tails=True),
    "mixed_units": _Design(rescaled=True),
    "faint_aligned": _Design(faint="aligned"),
    "faint_unrelated": _Design(faint="unrelated"),
}
ROLE_DESIGNS = tuple(_DESIGNS)


def simulate_roles(
    design: str = "table1",
    *,
    n: int | None = None,
    q: int | None = None,
    predictors: str | None = None,
    noise: float = 0.15,
    missing: float = 0.0,
    random_state: int | np.random.Generator | None = 0,
) -> RoleStudy:
    """Draw one data set. The dynamic responses' coefficients are N(0, 0.5²).

    Parameters
    ----------
    design : str
        "table1" is Khare and Su's: n = 50, p = 8, q = 1000, six dynamic responses, then two
        ancillaries, then an AR(0.5) chain that runs on from each. The others have q = 200 and
        change one thing:

        - "null": no response is dynamic.
        - "few_responses", "nearly_square": n = 100, with q = 20 and 85.
        - "autoregressive", "factors": AR(0.9) errors, or three common factors.
        - "block", "half_dynamic": AR(0.9) errors, with 30 adjacent dynamic responses, or a
          random half.
        - "binary": one predictor, which splits the samples into two equal groups.
        - "heavy_tails": multivariate t errors on 3 degrees of freedom.
        - "mixed_units": the responses are scaled by 0.01 to 100.
        - "faint_aligned", "faint_unrelated": the first would-be ancillary is weakly dynamic
          (noncentrality 8 to 16), along the first response's effect or in a random direction.
    n, q : int, optional
        In place of the design's own.
    predictors : {"independent", "weak", "correlated", "binary", "skewed"}, optional
        Table 1's N(0, 0.5²I), N(0, 0.25²I) and N(0, (11ᵀ + I)/8); one binary predictor; or
        log-normal ones.
    noise : float
        The sd of the dynamic responses' errors.
    missing : float
        The chance that a cell of Y is NaN.

    Examples
    --------
    >>> study = xs.datasets.simulate_roles("few_responses")
    >>> study.Y.shape, str(study.roles[0])
    ((100, 20), 'dynamic')
    """
    check_choice("design", design, _DESIGNS)
    changes = {"n": n, "q": q, "predictors": predictors}
    plan = replace(_DESIGNS[design], **{k: v for k, v in changes.items() if v is not None})  # type: ignore[arg-type]
    check_choice("kind of predictors", plan.predictors, _PREDICTORS)
    if plan.q < (least := 30 if plan.dynamic == "block" else 8):
        raise InputError(f"the design {design!r} needs q of {least} or more, not {plan.q}")
    rng = np.random.default_rng(random_state)
    X = _draw_predictors(plan, rng)
    dynamic = _place_dynamic(plan, rng)
    errors, linked = _draw_errors(plan, dynamic, rng)
    errors *= noise
    coef = np.zeros((plan.q, X.shape[1]))
    coef[dynamic] = rng.normal(0, 0.5, (len(dynamic), X.shape[1]))
    if plan.faint:
        direction = coef[0] if plan.faint == "aligned" else rng.standard_normal(X.shape[1])
        size = noise * np.sqrt(_fitted_constants(plan.q)[1] * rng.uniform(8, 16))
        coef[6] = size * direction / np.linalg.norm((X - X.mean(axis=0)) @ direction)
        linked = np.append(linked, 8)
    if plan.heavy_tails:
        errors /= np.sqrt(rng.chisquare(3, (plan.n, 1)))  # which keeps the variance
    units = 10 ** rng.uniform(-2, 2, plan.q) if plan.rescaled else np.ones(plan.q)
    Y = (X @ coef.T + errors) * units
    Y[rng.random(Y.shape) < missing] = np.nan
    roles = np.full(plan.q, "static", dtype="<U9")
    if len(dynamic):
        roles[linked[(linked >= 0) & (linked < plan.q)]] = "ancillary"
    roles[coef.any(axis=1)] = "dynamic"
    return RoleStudy(X, Y, coef * units[:, None], roles)


def _draw_predictors(plan: _Design, rng: np.random.Generator) -> Floats:
    if plan.predictors == "binary":
        return rng.permutation(np.arange(plan.n) % 2.0)[:, None]
    X = rng.standard_normal((plan.n, 8))
    if plan.predictors == "skewed":
        return np.exp(X) / 4
    if plan.predictors == "correlated":
        return (X + rng.standard_normal((plan.n, 1))) / np.sqrt(8)
    return X * (0.25 if plan.predictors == "weak" else 0.5)


def _place_dynamic(plan: _Design, rng: np.random.Generator) -> Indices:
    if plan.dynamic == "block":
        return (plan.q - 30) // 2 + np.arange(30)
    if plan.dynamic in ("scattered", "half"):
        return rng.choice(plan.q, 6 if plan.dynamic == "scattered" else plan.q // 2, replace=False)
    return np.arange(6 if plan.dynamic == "first" else 0)


def _draw_errors(
    plan: _Design, dynamic: Indices, rng: np.random.Generator
) -> tuple[Floats, Indices]:
    """Errors (n, q), and the responses that share an entry of Ω with a dynamic one."""
    n, q = plan.n, plan.q
    if plan.errors == "chain":
        return _chain(rng.standard_normal((n, q)), 0.9), np.append(dynamic - 1, dynamic + 1)
    if plan.errors == "factors":
        loadings = rng.standard_normal((3, q))
        errors = rng.standard_normal((n, 3)) @ loadings + rng.standard_normal((n, q))
        return errors / np.sqrt(1 + np.sum(loadings**2, axis=0)), np.arange(q)
    tau, v = _fitted_constants(q)
    errors = rng.standard_normal((n, q))
    z, a = errors[:, :6], errors[:, 6:8]
    on_plane = z @ _PLANE.T @ _PLANE
    mixed = on_plane + np.sqrt(tau) * (z - on_plane) + (a * [3, np.sqrt(6)]) @ _PLANE
    errors[:, :6] = mixed / np.sqrt((17 + 4 * tau) / 6)
    for first in (6, 7):
        errors[:, first::2] = np.sqrt(v) * _chain(errors[:, first::2], 0.5)
    return errors, np.array([6, 7])


def _fitted_constants(q: int) -> tuple[float, float]:
    tau, v = (float(np.interp(q, _FITTED[:, 0], column)) for column in _FITTED.T[1:])
    return tau, v


def _chain(shocks: Floats, correlation: float) -> Floats:
    """A stationary AR(1) chain along the columns, which starts at the first column of shocks."""
    chain = shocks.T.copy()
    for j in range(1, len(chain)):
        chain[j] = correlation * chain[j - 1] + np.sqrt(1 - correlation**2) * chain[j]
    return chain.T


class RoleRates(NamedTuple):
    """How well one role was found. A rate is NaN when its denominator is zero."""

    tpr: float  # the share of the responses with that role that were given it
    ppv: float  # the share of the responses given that role that have it


def role_rates(truth: ArrayLike, found: ArrayLike, role: str) -> RoleRates:
    """The true positive rate and the positive predictive value of one role.

    Examples
    --------
    >>> xs.datasets.role_rates(["dynamic", "static"], ["dynamic", "dynamic"], "dynamic")
    RoleRates(tpr=1.0, ppv=0.5)
    """
    check_choice("role", role, ("dynamic", "ancillary", "static"))
    has, given = np.asarray(truth) == role, np.asarray(found) == role
    return RoleRates(
        tpr=float(given[has].mean()) if has.any() else np.nan,
        ppv=float(has[given].mean()) if given.any() else np.nan,
    )


def error_ratio(truth: Floats, ols: Floats, estimate: Floats) -> float:
    """‖ols − truth‖² / ‖estimate − truth‖². The paper's R_MSE is its median over replications.

    Examples
    --------
    >>> xs.datasets.error_ratio(np.zeros(2), np.full(2, 2.0), np.ones(2))
    4.0
    """
    return float(np.sum((ols - truth) ** 2) / np.sum((estimate - truth) ** 2))


def efficiency_ratios(ols_errors: ArrayLike, errors: ArrayLike) -> Floats:
    """Eq. 4.1 for each coefficient: OLS's variance over the estimator's, along the first axis.

    Examples
    --------
    >>> xs.datasets.efficiency_ratios([[-2.0], [2.0]], [[-1.0], [1.0]])
    array([4.])
    """
    return np.var(np.asarray(ols_errors), axis=0) / np.var(np.asarray(errors), axis=0)
