"""Data at the edge of the model must give a sound result that names what was set aside."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from xysieve import InputError
from xysieve.datasets import simulate_roles
from xysieve.options import Penalties
from xysieve.roles.select import select_responses

pytestmark = pytest.mark.filterwarnings("error")
STUDY = simulate_roles("few_responses")
X, Y = STUDY.X, STUDY.Y


@pytest.fixture(params=["stepwise", "lasso"])
def select(request):
    return lambda X, Y, **options: select_responses(X, Y, method=request.param, **options)


def assert_sound(fit):
    dynamic = fit.roles == "dynamic"
    assert np.isfinite(fit.coef).all()
    assert not fit.coef[~dynamic].any()
    assert (np.nan_to_num(fit.stderr[dynamic], nan=-1).max(axis=1, initial=-1) >= 0).all()
    assert all((fit.roles[used] == "ancillary").all() for used in fit.ancillaries)
    assert_allclose(
        fit.covariance().diagonal(), np.nan_to_num(fit.stderr[dynamic]).ravel() ** 2, atol=1e-12
    )


def test_repeated_and_constant_responses_change_nothing_else(select):
    extra = [1 - 3 * Y[:, 0], Y[:, 6], np.full(100, 0.1), np.full(100, np.nan)]
    fit, plain = select(X, np.column_stack([Y, *extra])), select(X, Y)
    assert list(fit.roles) == [*plain.roles, "dynamic", "static", "static", "static"]
    assert_allclose(fit.coef[:20], plain.coef)
    assert_allclose(fit.coef[20], -3 * plain.coef[0])
    assert_allclose(fit.stderr[20], 3 * plain.stderr[0])
    assert fit.intercept[22] == 0.1
    assert list(fit.inconclusive[20:]) == [False, False, True, True]
    assert fit.set_aside_responses == {
        20: "it repeats an earlier response",
        21: "it repeats an earlier response",
        22: "it is constant",
        23: "it has no values",
    }


def test_collinear_predictors_are_set_aside(select):
    wide = np.column_stack([X[:, :4], X[:, 0] - X[:, 1], np.full(100, 0.1), X[:, 4:]])
    fit, plain = select(wide, Y), select(X, Y)
    assert_allclose(np.delete(fit.coef, [4, 5], axis=1), plain.coef)
    assert np.isnan(fit.stderr[:, 4:6]).all()
    assert fit.set_aside_predictors == {
        4: "it is collinear with earlier predictors",
        5: "it is constant",
    }
    assert_sound(fit)


def test_responses_that_sum_to_100(select):
    fit = select(X, np.column_stack([Y, 100 - Y.sum(axis=1)]))
    assert list(fit.dynamic) == [0, 1, 2, 3, 4, 5, 20]
    assert_sound(fit)


def test_nutrimouse(select, real_data):
    read = {
        name: pd.read_csv(real_data / f"nutrimouse/{name}.csv", index_col=0)
        for name in ("Y", "design")
    }
    design = pd.get_dummies(read["design"]).to_numpy(float)
    fit = select(design, read["Y"].to_numpy())
    assert len(fit.set_aside_predictors) == 2
    assert len(fit.dynamic) >= 15
    assert_sound(fit)


def test_none_or_all_dynamic(select):
    assert set(select(X, Y[:, 6:]).roles) == {"static"}
    fit = select(X, Y[:, :6])
    assert set(fit.roles) == {"dynamic"}
    assert_allclose(fit.coef, fit.ols_coef)


def test_one_response_and_one_predictor(select):
    x, y = X[:, :1], 2 * X[:, :1] + Y[:, 9:10]
    assert select(x, y).coef[0, 0] == pytest.approx(np.polyfit(x[:, 0], y[:, 0], 1)[0])


def test_more_ancillaries_than_samples():
    study = simulate_roles("half_dynamic", n=40, q=300)
    fit = select_responses(study.X, study.Y)
    assert np.sum(fit.roles == "ancillary") > 40
    assert np.nanmedian(fit.efficiency) > 2
    assert_sound(fit)


def test_exact_fits(select):
    Z = Y[:, 19:]
    fit = select(X, np.column_stack([Y[:, :19], X @ np.arange(8.0), 2 * Z]), covariates=Z)
    assert_allclose(fit.coef[19], np.arange(8), atol=1e-10)
    assert fit.set_aside_responses == {20: "the covariates explain it exactly"}
    assert fit.covariate_coef[20, 0] == pytest.approx(2)
    assert_sound(fit)


@pytest.mark.parametrize(("p", "testable"), [(0, True), (10, False), (300, False)])
def test_nothing_to_test(select, p, testable):
    fit = select(np.random.default_rng(0).normal(size=(11, p)), Y[:11])
    assert fit.testable is testable
    assert fit.inconclusive.all()
    assert set(fit.roles) == {"static"}
    assert_allclose(fit.intercept, Y[:11].mean(axis=0))
    assert len(fit.notes) == 1


def test_gaps_that_hide_a_predictor_or_most_of_a_response(select):
    rare, gappy = (np.arange(100) < 5)[:, None], Y.copy()
    gappy[:5, 0] = gappy[6:, 1] = np.nan
    fit = select(np.hstack([X, rare]), gappy)
    assert list(np.isnan(fit.stderr[0])) == [False] * 8 + [True]
    assert fit.set_aside_responses == {1: "it has too few values to be tested"}
    assert fit.inconclusive[1]
    assert "1 response" in fit.notes[0]
    assert_sound(fit)


def test_a_sample_without_responses_is_as_good_as_absent(select):
    gappy = np.where(np.arange(100)[:, None] < 30, np.nan, Y)
    assert_allclose(select(X, gappy).conf_int(), select(X[30:], Y[30:]).conf_int())


@pytest.mark.parametrize("method", ["stepwise", "lasso"])
@settings(max_examples=60)
@given(
    st.integers(2, 24),
    st.integers(1, 4),
    st.integers(1, 20),
    st.sampled_from([0, 0.3]),
    st.booleans(),
)
def test_tiny_and_tied_data(method, n, p, q, gaps, tied):
    rng = np.random.default_rng([n, p, q])
    X = rng.integers(0, 2, (n, p)).astype(float)
    Y = 9 * X[:, :1] * (np.arange(q) % 2) + rng.normal(size=(n, 1)) + rng.normal(size=(n, q)) / 3
    Y = Y.round() if tied else Y
    Y[1:][rng.random((n - 1, q)) < gaps] = np.nan
    assert_sound(select_responses(X, Y, method=method))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "ridge"}, "unknown method 'ridge'"),
        ({"fdr": 5}, "fdr must lie"),
        ({"roles": ["dynamic"]}, "each of the 20 responses"),
        ({"roles": ["dinamic"] * 20}, "unknown role 'dinamic'"),
        ({"penalties": Penalties(lambda1=1)}, "method='lasso'"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(InputError, match=message):
        select_responses(X, Y, **options)
