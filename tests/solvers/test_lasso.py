import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.linear_model import MultiTaskLasso
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from xysieve import InputError, XysieveWarning
from xysieve.prediction.lasso import cross_validate_lasso
from xysieve.solvers.group_lasso import Quadratic, group_lasso_path, solve_group_lasso
from xysieve.solvers.lasso import lasso_path, solve_lasso


def draw(n, p, q, seed=0, gaps=0.0, noise=1.0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, p)) + rng.normal(size=(n, 1))
    Y = X[:, :3] @ rng.normal(size=(min(p, 3), q)) + noise * rng.normal(size=(n, q)) + 5
    Y[rng.random(Y.shape) < gaps] = np.nan
    return X * rng.uniform(0.1, 10, p) + 3, Y


def objective(X, Y, coef, intercept, alpha):
    penalty = np.linalg.norm(coef, axis=0) @ X.std(axis=0)
    return np.nansum((Y - intercept - X @ coef.T) ** 2) / (2 * len(X)) + alpha * penalty


def violation(X, Y, coef, intercept, alpha):
    """The optimality conditions, from the data and in their textbook form."""
    errors = np.nan_to_num(Y - intercept - X @ coef.T)
    slopes = (X - X.mean(axis=0)).T @ errors / (len(X) * X.std(axis=0)[:, None] * alpha)
    used = coef.any(axis=0)
    directions = coef.T[used] / np.linalg.norm(coef.T[used], axis=1, keepdims=True)
    return max(
        np.linalg.norm(slopes[used] - directions, axis=1).max(initial=0),
        np.linalg.norm(slopes[~used], axis=1).max(initial=0) - 1,
        np.abs(errors.mean(axis=0)).max(),
    )


def test_weighted_problem_agrees_with_cvxpy():
    rng = np.random.default_rng(1)
    A, C, weights = rng.normal(size=(20, 9)), rng.normal(size=(9, 3)), rng.uniform(0.5, 3, 9)
    B = cp.Variable((9, 3))
    penalty = 0.8 * weights @ cp.norm(B, axis=1)
    cp.Problem(cp.Minimize(cp.sum_squares(A @ B) / 2 - cp.trace(B.T @ C) + penalty)).solve()
    for problem in (Quadratic.from_gram(A.T @ A, C), Quadratic.from_samples(A, C)):
        ours, residual, _ = solve_group_lasso(problem, weights, 0.8, 0 * C, tol=1e-9, max_iter=9999)
        assert residual < 1e-9
        assert 0 < ours.any(axis=1).sum() < 9
        assert_allclose(ours, B.value, atol=2e-5)


def test_infinite_weight_keeps_a_group_out():
    problem = Quadratic.from_gram(np.eye(2), np.full((2, 1), 3.0))
    (path,) = group_lasso_path(problem, np.array([np.inf, 1]), np.array([2.0, 1.0]), tol=1e-9)
    assert_allclose(path[:, :, 0], [[0, 1], [0, 2]])


@pytest.mark.parametrize("gaps", [0, 0.2])
@pytest.mark.parametrize("shape", [(30, 6, 4), (12, 30, 5), (20, 4, 9), (25, 5, 1)])
def test_lasso_agrees_with_cvxpy(shape, gaps):
    X, Y = draw(*shape, gaps=gaps)
    kept = ~np.isnan(Y).all(axis=1)
    fit = solve_lasso(X, Y, 0.3)
    X, Y = X[kept], Y[kept]
    B, a = cp.Variable(shape[1:]), cp.Variable((1, shape[2]))
    errors = cp.multiply(~np.isnan(Y), np.nan_to_num(Y) - np.ones((len(X), 1)) @ a - X @ B)
    best = cp.sum_squares(errors) / (2 * len(X)) + 0.3 * X.std(axis=0) @ cp.norm(B, axis=1)
    minimum = cp.Problem(cp.Minimize(best)).solve()
    assert objective(X, Y, fit.coef, fit.intercept, 0.3) == pytest.approx(minimum, rel=1e-6)
    assert_allclose(fit.coef, B.value.T, atol=5e-3)


@pytest.mark.parametrize(
    ("shape", "gaps"), [((100, 3000, 10), 0), ((2000, 200, 7), 0.1), ((60, 40, 900), 0)]
)
def test_large_paths_meet_the_optimality_conditions(shape, gaps):
    X, Y = draw(*shape, gaps=gaps)
    path = lasso_path(X, Y, 8, ratio=0.03)
    assert not path.coefs[0].any()
    assert path.coefs[1].any()
    for coef, intercept, alpha, residual in zip(
        path.coefs, path.intercepts, path.alphas, path.residuals, strict=True
    ):
        assert violation(X, Y, coef, intercept, alpha) == pytest.approx(residual, abs=1e-8)
        assert residual <= 1e-4


@pytest.mark.parametrize("shape", [(40, 8, 3), (24, 60, 4), (20, 6, 50)])
def test_held_out_errors_are_those_of_scikit_learn(shape):
    X, Y = draw(*shape)
    splits = list(KFold(4).split(X))
    fit = cross_validate_lasso(X, Y, cv=splits, alphas=6, ratio=0.05, tol=1e-8)
    expected = np.zeros(6)
    for place, alpha in enumerate(fit.alphas):
        model = make_pipeline(StandardScaler(), MultiTaskLasso(alpha, tol=1e-10, max_iter=10**5))
        for train, test in splits:
            expected[place] += np.sum(
                (model.fit(X[train], Y[train]).predict(X[test]) - Y[test]) ** 2
            )
    assert_allclose(fit.cv_errors, expected / Y.size, rtol=1e-5)
    assert fit.alpha == fit.alphas[expected.argmin()]
    default = cross_validate_lasso(X, Y, cv=splits, alphas=6, ratio=0.05)
    assert_allclose(default.cv_errors, fit.cv_errors, rtol=1e-2)


@pytest.mark.parametrize("shape", [(30, 5, 4), (15, 40, 3), (12, 4, 60)])
def test_held_out_errors_skip_the_gaps(shape):
    X, Y = draw(*shape)
    Y[::4, 0] = Y[1::5, 2] = np.nan
    splits = list(KFold(3).split(X))
    fit = cross_validate_lasso(X, Y, cv=splits, alphas=[1.0, 0.4], tol=1e-9)
    for alpha, error in zip(fit.alphas, fit.cv_errors, strict=True):
        errors = [solve_lasso(X[a], Y[a], alpha, tol=1e-9).predict(X[b]) - Y[b] for a, b in splits]
        assert error == pytest.approx(np.nanmean(np.vstack(errors) ** 2), rel=1e-5)


@given(st.integers(3, 25), st.integers(1, 60), st.integers(1, 9), st.sampled_from([0, 0.15]))
@example(n=3, p=14, q=1, gaps=0)  # nearly parallel predictors, which take many sweeps
def test_any_shape_is_solved(n, p, q, gaps):
    X, Y = draw(n, p, q, seed=n * p, gaps=gaps)
    Y[:, 0] = np.nan_to_num(Y[:, 0])
    fit = solve_lasso(X, Y, 0.2)
    assert violation(X, Y, fit.coef, fit.intercept, 0.2) < 1.01e-4


@given(st.integers(0, 1000), st.sampled_from([1e-8, 1.0, 1e8]))
def test_units_and_row_order_do_not_matter(seed, unit):
    X, Y = draw(30, 6, 3, seed)
    order = np.random.default_rng(seed).permutation(30)
    fit = cross_validate_lasso(X, Y, alphas=8, tol=1e-7)
    other = cross_validate_lasso(
        (X[order] + 1e5) / unit, (Y[order] + 1e5) * unit, alphas=8, tol=1e-7
    )
    assert other.alpha == pytest.approx(fit.alpha * unit)
    assert_allclose(other.coef / unit**2, fit.coef, atol=1e-5)


@pytest.mark.parametrize("noise", [0.01, 1.0])
def test_the_default_objective_is_within_1e_4_of_the_minimum(noise):
    X, Y = draw(50, 120, 6, noise=noise)
    X = X / X.std(axis=0) + 3 * X[:, :1] / X[:, 0].std()
    path = lasso_path(X, Y, 12)
    for alpha, coef, intercept in zip(path.alphas, path.coefs, path.intercepts, strict=True):
        best = solve_lasso(X, Y, alpha, tol=1e-7, max_iter=10**6)
        minimum = objective(X, Y, best.coef, best.intercept, alpha)
        assert objective(X, Y, coef, intercept, alpha) <= minimum * (1 + 1e-4)


def test_degenerate_columns():
    X, Y = draw(30, 4, 3)
    rare = np.eye(30)[:, :1]  # constant in one training part
    wide = np.hstack([X, X[:, :1], np.full((30, 1), 0.1), rare])
    fit = cross_validate_lasso(wide, np.hstack([Y, np.full((30, 1), 0.7)]))
    assert not fit.coef[:, 5].any()
    assert_allclose(fit.predict(wide)[:, 3], 0.7)
    assert_allclose(
        fit.predict(wide)[:, :3],
        solve_lasso(wide[:, 1:], Y, fit.alpha).predict(wide[:, 1:]),
        atol=1e-3,
    )
    assert_allclose(cross_validate_lasso(X[:, :0], Y).intercept, Y.mean(axis=0))
    assert not cross_validate_lasso(X, np.ones((30, 2))).coef.any()


def test_real_data(real_data):
    X, Y = (pd.read_csv(real_data / f"breast_chr16/{x}.csv", index_col=0).to_numpy() for x in "XY")
    fit = cross_validate_lasso(X[:, :200], Y, cv=3, alphas=20)
    assert violation(X[:, :200], Y, fit.coef, fit.intercept, fit.alpha) <= 1e-4


def test_warns_when_cut_short():
    with pytest.warns(XysieveWarning, match="did not converge"):
        fit = solve_lasso(*draw(30, 20, 3), 0.01, max_iter=1)
    assert fit.residual > 1e-4


@pytest.mark.parametrize(
    "options", [{"cv": 1}, {"alphas": [1, -1]}, {"alphas": []}, {"tol": 0}, {"max_iter": 0}]
)
def test_refuses_senseless_options(options):
    with pytest.raises(InputError, match=next(iter(options)).removesuffix("s")):
        cross_validate_lasso(*draw(10, 2, 2), **options)
