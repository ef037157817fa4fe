"""Each learner and the screen inside the folds, against the literal formula."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.optimize import minimize

from xysieve.core.packed.calls import Calls, Samples
from xysieve.options import ScreeningOptions
from xysieve.pipeline.screen import data_of
from xysieve.prediction import blend, learners, rankings
from xysieve.prediction.folds import Contrasts, Responses
from xysieve.prediction.forward import forward, stagewise
from xysieve.prediction.pool import gather
from xysieve.prediction.shortlist import Rater
from xysieve.study import load_study


def scanning(X):
    return lambda work, add, *_: add(np.arange(X.shape[1]), work(X))


def prepared(p, gaps=0.0):
    """Uniform data, which no limit touches, with two covariates."""
    rng = np.random.default_rng(p)
    X, Z = rng.random((70, p)), rng.random((70, 2))
    X[:, 0] += Z[:, 0]
    Y = X[:, :3] + Z[:, [1]] + 0.5 * rng.random((70, 3))
    Y[rng.random(Y.shape) < gaps] = np.nan
    Y[:, 0] = np.nan_to_num(Y[:, 0], nan=1.5)
    data = data_of(load_study(X, Y, Z), ScreeningOptions())
    responses = Responses.of(data, 5)
    pool = gather(data, responses, scanning(X), None)
    return responses, pool


def training_of(fold):
    return np.delete(np.arange(70), fold.held)


def test_a_folds_cross_products_are_those_of_its_training_samples():
    responses, pool = prepared(30)
    contrasts = Contrasts.of(responses.folds)
    for number, _, products, _ in contrasts.with_rows(pool.rows):
        rows = training_of(responses.folds[number])
        Z, Y = responses.design[rows], contrasts.total.T[rows]
        left = Y - Z @ np.linalg.lstsq(Z, Y)[0]
        assert_allclose(products, left.T @ pool.rows.T[rows], atol=1e-5)


@pytest.mark.parametrize("p", [12, 200])
@pytest.mark.parametrize("gaps", [0, 0.2])
@pytest.mark.parametrize("name", ["ridge", "screened ridge"])
def test_ridge_solves_the_normal_equations_of_the_observed_cells(p, gaps, name):
    responses, pool = prepared(p, gaps)
    learner, fold = learners.learners_for(pool, responses.folds)[name], responses.folds[1]
    prior = np.ones(p) if name == "ridge" else learner.rankings.strength[1]
    X, Z, rows = pool.rows.T * np.sqrt(prior), responses.design, training_of(fold)
    size = ((X[rows] - Z[rows] @ np.linalg.lstsq(Z[rows], X[rows])[0]) ** 2).sum() / len(rows)
    both, predicted = np.hstack([Z, X]), learner.predictions(fold) + fold.baseline
    for setting in (0, 4, 8):
        penalty = np.diag([0] * 3 + [size * learners._PENALTIES[setting]] * p)
        for j, y in enumerate(responses.judged.T):
            A, b = both[seen := rows[~np.isnan(y[rows])]], y[seen]
            expected = both[fold.held] @ np.linalg.solve(A.T @ A + penalty, A.T @ b)
            assert_allclose(predicted[setting, :, j], expected, atol=0.02 if gaps else 1e-3)


@given(st.integers(0, 99), st.integers(1, 3))
def test_forward_selection_adds_what_lowers_the_error_most(seed, q):
    rng = np.random.default_rng(seed)
    X, Y = rng.normal(size=(2, 8, 30)), rng.normal(size=(2, 30, q))
    X[:, 7] = X[:, 0] - X[:, 1]
    steps = forward(X.astype("f"), Y.astype("f"), np.array([30, 30]), 4, 0)
    for x, y, directions, effects in zip(X, Y, steps.directions, steps.effects, strict=True):

        def fit(columns, x=x, y=y):
            return x[columns].T @ np.linalg.lstsq(x[columns].T, y)[0]

        chosen = []
        for size in range(1, 5):
            chosen.append(np.argmin([((y - fit([*chosen, k])) ** 2).sum() for k in range(8)]))
            assert_allclose((directions[:size] @ x).T @ effects[:size], fit(chosen), atol=1e-3)


def test_stagewise_takes_an_eighth_of_the_best_step():
    rng = np.random.default_rng(0)
    X, Y, B = rng.normal(size=(6, 30)), rng.normal(size=(30, 2)), np.zeros((6, 2))
    for _ in range(20):
        slopes = X @ (Y - X.T @ B) / (X**2).sum(axis=1, keepdims=True)
        best = ((slopes**2).sum(axis=1) * (X**2).sum(axis=1)).argmax()
        B[best] += slopes[best] / 8
    assert_allclose(stagewise(X.astype("f"), Y.astype("f"), (5, 20))[1], B, atol=1e-5)


@given(st.integers(5, 700), st.integers(1, 5))
def test_the_largest_of_each_row(width, count):
    rows = np.random.default_rng(width).random((3, width))
    found = np.sort(rankings._largest_of_each(rows, count))
    assert (found == np.sort(np.argsort(-rows)[:, :count])).all()


def test_packed_calls_are_rated_as_their_numbers():
    rng = np.random.default_rng(0)
    X, Z = rng.binomial(2, 0.4, (70, 9)), rng.random((70, 2))
    codes = np.pad(np.array([3, 2, 0])[X.T], [(0, 0), (0, 2)]).reshape(9, -1, 4)
    calls = Calls.of((codes @ 4 ** np.arange(4)).astype(np.uint8), Samples(70, np.arange(70)))
    study = load_study(X, X[:, :3] + rng.random((70, 3)), Z)
    responses = Responses.of(data_of(study, ScreeningOptions()), 5)
    rows = gather(data_of(study, ScreeningOptions()), responses, scanning(X), None).rows
    rater = Rater.of(responses, lambda _: rows, packs=True)
    assert_allclose(rater.rate(calls), rater.rate(X), atol=1e-5)


def test_the_weights_are_the_best_mean():
    errors = np.random.default_rng(0).normal(size=(6, 9)) + np.arange(6)[:, None]
    gram, sums_to_one = errors @ errors.T, {"type": "eq", "fun": lambda w: w.sum() - 1}
    best = minimize(
        lambda w: w @ gram @ w, np.ones(6), bounds=[(0, 1)] * 6, constraints=sums_to_one
    )
    assert_allclose(blend._best_mean(gram, np.ones(6, bool)), best.x, atol=1e-3)
