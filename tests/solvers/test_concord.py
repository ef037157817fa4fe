from itertools import islice

import cvxpy as cp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.signal import lfilter

from xysieve import InputError, XysieveWarning
from xysieve.solvers.concord import concord_path, solve_concord, tune_concord
from xysieve.solvers.precision import refitted_precision, rescaled_precision


def chain(n, q, rho=0.5, seed=0):
    return lfilter([1], [1, -rho], np.random.default_rng(seed).normal(size=(n, q)))


def violation(R, fit):
    S, omega = np.atleast_2d(np.corrcoef(R.T)), fit.omega()
    gradient = (S @ omega + omega @ S) / 2 - np.diag(1 / omega.diagonal())
    penalty = fit.alpha * (1 - np.eye(len(S)))
    distance = np.abs(gradient + penalty * np.sign(omega)) - penalty * (omega == 0)
    return distance.max()


@pytest.mark.parametrize(("n", "q", "alpha"), [(40, 8, 0.1), (8, 12, 0.3), (50, 5, 0.0)])
def test_agrees_with_cvxpy(n, q, alpha):
    R = chain(n, q)
    Z = (R - R.mean(axis=0)) / R.std(axis=0)
    omega = cp.Variable((q, q), symmetric=True)
    penalty = alpha * cp.sum(cp.abs(cp.multiply(omega, 1 - np.eye(q))))
    loss = -cp.sum(cp.log(cp.diag(omega))) + cp.sum_squares(Z @ omega) / (2 * n)
    cp.Problem(cp.Minimize(loss + penalty)).solve(solver="CLARABEL")
    assert_allclose(solve_concord(R, alpha, tol=1e-8).omega(), omega.value, atol=3e-4)


@pytest.mark.parametrize(("n", "q", "rho", "alpha"), [(100, 900, 0.5, 0.25), (40, 300, 0.95, 0.2)])
def test_large_problems_meet_the_optimality_conditions(n, q, rho, alpha):
    R = chain(n, q, rho)
    fit = solve_concord(R, alpha)
    assert fit.residual <= 1e-4
    assert violation(R, fit) == pytest.approx(fit.residual, abs=1e-9)


@given(st.integers(3, 30), st.integers(1, 140), st.floats(0.2, 1.1))
def test_any_shape_is_solved(n, q, alpha):
    R = chain(n, q, seed=n + q)
    assert violation(R, solve_concord(R * np.geomspace(1e-6, 1e6, q), alpha)) < 1.01e-4


def test_path_starts_empty_and_matches_cold_starts():
    R = chain(60, 25)
    path = list(concord_path(R, tol=1e-7))
    assert path[0].alpha == pytest.approx(np.abs(np.triu(np.corrcoef(R.T), 1)).max())
    assert len(path[0].values) == 0 < len(path[1].values)
    cold = solve_concord(R, path[12].alpha, tol=1e-7)
    assert_allclose(path[12].omega(), cold.omega(), atol=1e-5)
    assert solve_concord(R, cold.alpha, start=cold).n_iter == 0


def test_bic_follows_its_formula_and_finds_the_chain():
    R = chain(400, 30)
    fit, alphas, bics = tune_concord(R, 399)
    omega, Z = fit.omega(), (R - R.mean(axis=0)) / R.std(axis=0)
    rss = np.mean((Z @ omega / omega.diagonal()) ** 2, axis=0)
    expected = 399 * np.log(rss).sum() + np.log(399) * (np.count_nonzero(omega) - 30)
    assert bics.min() == pytest.approx(expected)
    assert fit.alpha == alphas[bics.argmin()]
    assert omega.diagonal(1).all()
    assert len(fit.values) < 45


def test_bic_looks_past_its_first_rise():
    rises = 0
    for seed in range(8):
        R = chain(42, 600, seed=seed)
        bics = [fit.bic(41) for fit in islice(concord_path(R), 10)]
        rises += bics[1] > bics[0] > min(bics)
        assert tune_concord(R, 41)[0].bic(41) == pytest.approx(min(bics))
    assert rises


def test_precision_matrices():
    R = chain(20_000, 6)
    inverse = np.linalg.inv(np.corrcoef(R.T))
    assert_allclose(refitted_precision(solve_concord(R, 0.0), R), inverse, atol=1e-9)
    assert_allclose(refitted_precision(solve_concord(R, 0.05), R), inverse, atol=0.04)
    assert_allclose(rescaled_precision(solve_concord(R, 0.0)), inverse, atol=0.04)
    wide = chain(12, 60, 0.9)
    fit = solve_concord(wide, 0.05)
    assert np.linalg.eigvalsh(refitted_precision(fit, wide))[0] > 0
    assert np.linalg.eigvalsh(rescaled_precision(fit))[0] > 0


def test_constant_and_repeated_columns():
    R = chain(30, 5)
    with_constant = solve_concord(np.column_stack([R, np.full(30, 0.1)]), 0.2).omega()
    assert_allclose(with_constant[:5, :5], solve_concord(R, 0.2).omega(), atol=1e-3)
    assert_allclose(with_constant[5], np.eye(6)[5])
    repeated = np.column_stack([R, R[:, 0]])
    assert violation(repeated, solve_concord(repeated, 0.2)) <= 1e-4
    with pytest.raises(InputError, match="collinear"):
        solve_concord(repeated, 0)


def test_warns_when_cut_short():
    with pytest.warns(XysieveWarning, match="CONCORD did not converge"):
        fit = solve_concord(chain(30, 20), 0.05, max_iter=2)
    assert fit.residual > 1e-4
