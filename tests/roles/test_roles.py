"""Roles and intervals on data with a known truth. The long simulations are in reproduce/."""

import tracemalloc

import cvxpy as cp
import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.linalg import sqrtm

from xysieve.datasets import (
    ROLE_DESIGNS,
    efficiency_ratios,
    error_ratio,
    role_rates,
    simulate_roles,
)
from xysieve.options import Penalties
from xysieve.roles.select import select_responses

methods = pytest.mark.parametrize("method", ["stepwise", "lasso"])


@pytest.mark.parametrize(
    ("design", "method", "missing"),
    [
        ("table1", "stepwise", 0),
        ("table1", "lasso", 0),
        ("few_responses", "stepwise", 0.1),
        ("few_responses", "lasso", 0.1),
        ("heavy_tails", "stepwise", 0),
    ],
)
def test_roles_are_found_and_intervals_cover(design, method, missing):
    rates, covered, ratios = [], [], []
    for seed in range(40):
        study = simulate_roles(design, q=20 if missing else 200, missing=missing, random_state=seed)
        fit = select_responses(study.X, study.Y, method=method)
        rates.append(
            [role_rates(study.roles, fit.roles, role) for role in ("dynamic", "ancillary")]
        )
        limits, truth = fit.conf_int()[:6], study.coef[:6]
        covered.append((limits[..., 0] <= truth) & (truth <= limits[..., 1]))
        estimates = fit.adjusted_coef[:6], fit.coef[:6]
        ratios.append([error_ratio(truth, fit.ols_coef[:6], each) for each in estimates])
    dynamic, ancillary = np.nanmean(rates, axis=0)
    assert dynamic.min() >= 0.95
    assert ancillary.min() >= 0.8
    assert 0.92 <= np.mean(covered) <= 0.98
    assert (np.median(ratios, axis=0) > [2.5, 2.5 if method == "lasso" else 1.9]).all()


def test_noise_has_no_dynamic_response():
    studies = (simulate_roles("null", q=50, random_state=seed) for seed in range(400))
    assert np.mean([len(select_responses(s.X, s.Y).dynamic) > 0 for s in studies]) <= 0.05


@pytest.mark.parametrize("shape", [np.exp, lambda z: 1.0 * (z > 1.3)], ids=["skewed", "rare"])
def test_heavy_tails_on_both_sides_are_no_evidence(shape):
    draws = shape(np.random.default_rng(0).normal(size=(200, 80, 43)))
    assert np.mean([len(select_responses(A[:, :3], A[:, 3:]).dynamic) > 0 for A in draws]) <= 0.05


def test_effects_of_heavy_tailed_predictors_are_still_found():
    rng, found, plain = np.random.default_rng(0), [], []
    for _ in range(200):
        X, y = rng.lognormal(size=(80, 3)), rng.lognormal(size=(80, 1))
        found.append(select_responses(X, y + X[:, :1]).pvalues[0] < 1e-4)
        plain.append(sm.OLS(y + X[:, :1], sm.add_constant(X)).fit().f_pvalue < 1e-4)
    assert np.mean(found) >= 0.9 * np.mean(plain) > 0.7


@methods
def test_covariates_are_neither_tested_nor_penalised(method):
    study, rng = simulate_roles("few_responses"), np.random.default_rng(0)
    Z = study.X[:, :2] + rng.normal(size=(100, 2))
    effects = 5 * rng.normal(size=(20, 2))
    fit = select_responses(study.X, study.Y, covariates=Z, method=method)
    confounded = select_responses(study.X, study.Y + Z @ effects.T, covariates=Z, method=method)
    assert list(confounded.roles) == list(fit.roles)
    assert list(fit.roles[:8]) == list(study.roles[:8])
    assert_allclose(confounded.coef, fit.coef, atol=1e-10)
    assert_allclose(confounded.covariate_coef, fit.covariate_coef + effects, atol=1e-10)


@methods
@given(seed=st.integers(0, 10**6), q=st.sampled_from([10, 40]), missing=st.sampled_from([0, 0.1]))
def test_units_and_row_order_do_not_matter(method, seed, q, missing):
    study = simulate_roles(q=q, noise=0.6, missing=missing, random_state=seed)
    rng = np.random.default_rng(seed)
    x_units = 10 ** rng.uniform(-8, 8, 8) * rng.choice([-1, 1], 8)
    y_units, rows = 10 ** rng.uniform(-8, 8, q), rng.permutation(50)
    fit = select_responses(study.X, study.Y, method=method)
    X, Y = (study.X[rows] + 1e4) * x_units, (study.Y[rows] - 1e4) * y_units
    other = select_responses(X, Y, method=method)
    assert list(other.roles) == list(fit.roles)
    assert_allclose(other.coef * x_units / y_units[:, None], fit.coef, atol=1e-7)
    assert_allclose(other.stderr * np.abs(x_units) / y_units[:, None], fit.stderr, rtol=1e-6)


def test_given_penalties_solve_the_papers_two_problems():
    study = simulate_roles(n=80, q=12, noise=0.8, random_state=2)
    X, Y = study.X - study.X.mean(axis=0), study.Y - study.Y.mean(axis=0)
    X = np.linalg.qr(X)[0] * np.sqrt(80)
    R = Y - X @ X.T @ Y / 80
    sd = np.sqrt(np.sum(R**2, axis=0) / 71)
    Y, R = Y / sd, R / R.std(axis=0)

    def active(rows, loss, initial, penalty, gamma):
        weights = np.linalg.norm(initial, axis=1) ** -gamma
        cp.Problem(cp.Minimize(loss / 80 + penalty * weights @ cp.norm(rows, axis=1))).solve()
        return np.linalg.norm(rows.value, axis=1) > 1e-4

    beta = cp.Variable((12, 8))
    loss = cp.sum_squares((Y - X @ beta.T) @ sqrtm(np.linalg.inv(R.T @ R / 80)))
    dynamic = active(beta, loss, Y.T @ X / 80, 0.3, 1.5)
    ols = np.linalg.lstsq(R[:, ~dynamic], R[:, dynamic])[0]
    left = R[:, dynamic] - R[:, ~dynamic] @ ols
    whitener, B = sqrtm(np.linalg.inv(left.T @ left / 80)), cp.Variable(ols.shape)
    loss = cp.sum_squares(R[:, dynamic] @ whitener - R[:, ~dynamic] @ B)
    ancillary = active(B, loss, ols @ whitener, 0.5, 1.0)

    penalties = Penalties(lambda1=0.3, lambda2=0.5, gamma1=1.5, gamma2=1.0)
    fit = select_responses(study.X, study.Y, method="lasso", penalties=penalties)
    assert list(fit.roles == "dynamic") == list(dynamic)
    assert list(fit.roles[~dynamic] == "ancillary") == list(ancillary)
    assert set(fit.roles) == {"dynamic", "ancillary", "static"}


def test_reported_penalties_give_the_same_roles():
    study = simulate_roles(q=100)
    tuned = select_responses(study.X, study.Y, method="lasso")
    again = select_responses(
        study.X, study.Y, method="lasso", penalties=Penalties(**tuned.penalties)
    )
    assert set(tuned.penalties) == {"lambda1", "lambda2", "concord_alpha"}
    assert list(again.roles) == list(tuned.roles)


def test_stepwise_forms_no_matrix_of_all_pairs():
    study = simulate_roles(n=40, q=5000)
    select_responses(study.X, study.Y[:, :20])
    tracemalloc.start()
    select_responses(study.X, study.Y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * 5000**2 / 4


@pytest.mark.parametrize("design", sorted(set(ROLE_DESIGNS) - {"null", "factors", "heavy_tails"}))
def test_a_designs_truth_follows_from_its_precision_matrix(design):
    study = simulate_roles(design, n=20_000, q=36)
    precision = np.linalg.inv(np.corrcoef((study.Y - study.X @ study.coef.T).T))
    root, dynamic = np.sqrt(precision.diagonal()), study.coef.any(axis=1)
    linked = (np.abs(precision / np.outer(root, root))[dynamic] > 0.04).any(axis=0)
    assert list(study.roles) == list(
        np.select([dynamic, linked], ["dynamic", "ancillary"], "static")
    )


def test_measures():
    truth, found = (
        ["dynamic"] * 4 + ["static"],
        ["dynamic", "static", "static", "static", "dynamic"],
    )
    assert role_rates(truth, found, "dynamic") == (0.25, 0.5)
    assert np.isnan(role_rates(truth, found, "ancillary")).all()
    assert error_ratio(np.zeros(2), np.array([3, 4]), np.array([1, 2])) == 5
    assert_allclose(efficiency_ratios([[3, 1], [-3, -1]], [[1, 1], [-1, -1]]), [9, 1])
