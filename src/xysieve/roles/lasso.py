"""Khare and Su's two adaptive group lassos (their eqs. 3.2, 3.3, 3.7 and 3.8).

X is whitened and each response is divided by its residual sd, so that units do not matter.
"""

from collections.abc import Callable

import numpy as np
from scipy.special import betaincinv, gammaln

from xysieve.core.arrays import Floats, Indices
from xysieve.core.linalg import COLLINEAR, unit_columns
from xysieve.core.memory import require_memory
from xysieve.options import Penalties
from xysieve.roles.ols import LeastSquares
from xysieve.roles.stepwise.search import r2_cutoff
from xysieve.roles.variances import EXACT, sum_of_squares
from xysieve.solvers.checks import warn_unless_converged
from xysieve.solvers.concord import ConcordFit, solve_concord, tune_concord
from xysieve.solvers.group_lasso import Quadratic, group_lasso_path, solve_group_lasso
from xysieve.solvers.precision import rescaled_precision

_STEPS_PER_DECADE = 12
_TOL = 1e-4
_PATIENCE = 10  # active sets past the best one after which a path ends


def select_by_lasso(
    ols: LeastSquares, pvalues: Floats, penalties: Penalties
) -> tuple[Indices, Indices, dict[str, float]]:
    """The dynamic and the ancillary responses, and the penalties that selected them."""
    noisy = ols.noisy[ols.candidates]
    exact, responses = ols.candidates[~noisy], ols.candidates[noisy]
    if not len(responses):
        return exact, responses, {}
    n, df = len(ols.residuals), min(ols.design.shared.df, int(ols.df.max()))
    errors = unit_columns(ols.residuals[:, responses])
    precision, used = _precision(errors, df, penalties.concord_alpha)
    effects = _as_robust(ols, _whitened_effects(ols, responses), pvalues, responses)
    dynamic, used["lambda1"] = _step_one(effects, precision, n, penalties)
    others = np.setdiff1d(np.arange(len(responses)), dynamic)
    ancillary = others[:0]
    if len(dynamic) and len(others):
        ancillary, used["lambda2"] = _step_two(errors, precision, dynamic, others, df, penalties)
    used = {name: penalty for name, penalty in used.items() if penalty < np.inf}
    return np.union1d(exact, responses[dynamic]), responses[ancillary], used


def _precision(errors: Floats, df: int, alpha: float | None) -> tuple[Floats, dict[str, float]]:
    """Ω of the standardised errors: the inverse of their correlations if few, else CONCORD's."""
    q = errors.shape[1]
    require_memory(32.0 * q * q, f"method='lasso' with {q:,} responses", "use method='stepwise'")
    if alpha is None and q <= max(df / 4, 1):
        values, vectors = np.linalg.eigh(errors.T @ errors)
        if values[0] > COLLINEAR:
            return (vectors / values) @ vectors.T, {}
    fit = _tuned_graph(errors, df) if alpha is None else solve_concord(errors, alpha)
    return rescaled_precision(fit), {"concord_alpha": fit.alpha}


def _tuned_graph(errors: Floats, df: int) -> ConcordFit:
    """CONCORD at BIC's penalty, or lower, so that each response has one edge by chance.

    Step 2 can drop a false edge, but never finds an ancillary that has none, and with few samples
    BIC often prefers the empty graph.
    """
    fit = tune_concord(errors, df)[0]
    by_chance = float(np.sqrt(r2_cutoff(1 / max(errors.shape[1], 2), 1, max(df, 2))))
    return fit if fit.alpha <= by_chance else solve_concord(errors, by_chance, start=fit)


def _whitened_effects(ols: LeastSquares, responses: Indices) -> Floats:
    """OLS coefficients (q, p) on whitened X, whose errors all have variance 1/n."""
    design = ols.design
    whitened = design.shared.basis[:, design.nuisance :]
    effects = np.zeros((len(ols.df), whitened.shape[1]))
    for regression in design.regressions(ols.observed, responses):
        # The orthonormal basis on these rows that is nearest to the one on all rows.
        local = regression.factor.null_residuals(regression.take(whitened))
        left, values, right = np.linalg.svd(local, full_matrices=False)
        centred = regression.take(ols.centred[:, regression.responses])
        effects[regression.responses] = centred.T @ (left * (values > COLLINEAR)) @ right
    return effects[responses] / np.sqrt(ols.variance[responses, None] * len(whitened))


def _as_robust(ols: LeastSquares, effects: Floats, pvalues: Floats, responses: Indices) -> Floats:
    """Shorten each row until its F statistic claims no more than these p-values do."""
    df, p = ols.df[responses], effects.shape[1]
    unexplained = betaincinv(df / 2, p / 2, pvalues[responses])
    allowed = df * (1 / np.maximum(unexplained, EXACT) - 1) / len(ols.residuals)
    return (
        effects
        * np.sqrt(np.fmin(allowed / np.maximum(sum_of_squares(effects.T), EXACT), 1))[:, None]
    )


def _step_one(
    effects: Floats, precision: Floats, n: int, penalties: Penalties
) -> tuple[Indices, float]:
    linear = precision @ effects

    def loss(active: Indices) -> float:
        """The Ω-weighted residual sum of squares of the refit, less a constant."""
        refit = np.linalg.solve(precision[np.ix_(active, active)], linear[active])
        return -n * float(np.sum(refit * linear[active]))

    step = _Step(Quadratic.from_gram(precision, linear), effects, penalties.gamma1)
    if penalties.lambda1 is not None:
        return step.at(penalties.lambda1), penalties.lambda1
    return step.tune(loss, n, candidates=len(effects), most=len(effects))


def _step_two(
    errors: Floats,
    precision: Floats,
    dynamic: Indices,
    others: Indices,
    df: int,
    penalties: Penalties,
) -> tuple[Indices, float]:
    values, vectors = np.linalg.eigh(precision[np.ix_(dynamic, dynamic)])
    whitened = errors[:, dynamic] @ (vectors * np.sqrt(values))
    # Proposition 5. With Ω = S⁻¹ this is the OLS fit of the dynamic errors on the others.
    initial = -precision[np.ix_(others, dynamic)] @ (vectors / np.sqrt(values))
    linked = initial.any(axis=1)
    pool = errors[:, others[linked]]
    rank = np.linalg.matrix_rank(whitened, rtol=COLLINEAR)

    def loss(active: Indices) -> float:
        left = whitened - pool[:, active] @ np.linalg.lstsq(pool[:, active], whitened)[0]
        if len(dynamic) > df / 3:
            return df * float(np.sum(left**2))
        spread = np.linalg.svd(left, compute_uv=False)[:rank]
        return 2 * df * float(np.log(np.maximum(spread, COLLINEAR)).sum())

    step = _Step(Quadratic.from_samples(pool, pool.T @ whitened), initial[linked], penalties.gamma2)
    if penalties.lambda2 is not None:
        return others[linked][step.at(penalties.lambda2)], penalties.lambda2
    most = (df - len(dynamic)) // 2 if len(dynamic) <= df / 3 else df // 2
    active, chosen = step.tune(loss, len(errors), candidates=len(others), most=most)
    return others[linked][active], chosen


class _Step:
    """One adaptive group lasso. The paper's λ is twice the solver's α."""

    def __init__(self, problem: Quadratic, initial: Floats, gamma: float) -> None:
        self.problem = problem
        with np.errstate(divide="ignore", over="ignore"):
            self.weights = np.linalg.norm(initial, axis=1) ** -float(gamma)

    def at(self, penalty: float) -> Indices:
        """The groups that are active at one λ."""
        zero = np.zeros_like(self.problem.linear)
        B, residual, _ = solve_group_lasso(
            self.problem, self.weights, penalty / 2, zero, tol=_TOL, max_iter=10_000
        )
        warn_unless_converged("the adaptive group lasso", residual, _TOL)
        return np.flatnonzero(B.any(axis=1))

    def tune(
        self, loss: Callable[[Indices], float], n: int, candidates: int, most: int
    ) -> tuple[Indices, float]:
        """The active set on the path whose refit has the least extended BIC, and its λ."""
        entries = self.problem.entry_penalties(self.weights)
        entries = entries[entries > 0]
        best = np.empty(0, dtype=np.intp)
        if not len(entries):
            return best, np.inf
        top, bottom = entries.max() * (1 + 1e-9), entries.min() / 100
        alphas = np.geomspace(top, bottom, int(_STEPS_PER_DECADE * np.log10(top / bottom)))
        path = group_lasso_path(self.problem, self.weights, alphas, tol=_TOL, stack=1)
        least, best_alpha, previous, waited = loss(best), top, best, 0
        for alpha, (B,) in zip(alphas, path, strict=True):
            active = np.flatnonzero(B.any(axis=1))
            if np.array_equal(active, previous):
                continue
            if len(active) > most or waited == _PATIENCE:
                break
            previous, waited = active, waited + 1
            score = loss(active) + _complexity(len(active), B.shape[1], n, candidates)
            if score < least:
                least, best, best_alpha, waited = score, active, alpha, 0
        return best, 2 * float(best_alpha)


def _complexity(k: int, group_size: int, n: int, candidates: int) -> float:
    """Extended BIC's charge for k groups out of so many candidates."""
    subsets = gammaln(candidates + 1) - gammaln(k + 1) - gammaln(candidates - k + 1)
    return float(k * group_size * np.log(n) + 2 * subsets)
