"""Coefficients and inference, against the paper's formulas and statsmodels."""

import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import optimize, stats

from xysieve import InputError
from xysieve.datasets import simulate_roles
from xysieve.results.columns import coefficient_table, response_table
from xysieve.roles.bootstrap import bootstrap_roles
from xysieve.roles.intervals import Estimates
from xysieve.roles.select import select_responses


def regress(A, B):
    """Slopes and residuals of B on A and an intercept."""
    A, B = A - A.mean(axis=0), B - B.mean(axis=0)
    slopes = np.linalg.lstsq(A, B)[0]
    return slopes, B - A @ slopes


def statsmodels_fit(y, *regressors):
    return sm.OLS(y, sm.add_constant(np.hstack(regressors)), missing="drop").fit()


@pytest.fixture(scope="module")
def study():
    return simulate_roles("few_responses")


def test_propositions_2_3_and_4_give_the_same_estimate(study):
    X, D, A = study.X, study.Y[:, :6], study.Y[:, 6:8]
    (ols_d, errors_d), (ols_a, errors_a) = regress(X, D), regress(X, A)
    second = ols_d - ols_a @ regress(errors_a, errors_d)[0]
    third = regress(regress(A, X)[1], regress(A, D)[1])[0]
    fourth = regress(np.hstack([X, A]), D)[0][:8]
    fit = select_responses(X, study.Y, roles=study.roles)
    for estimate in (second, third, fourth):
        assert_allclose(fit.coef[:6], estimate.T, atol=1e-12)
    assert not fit.coef[6:].any()
    assert np.isnan(fit.stderr[6:]).all()
    assert_allclose(fit.intercept[6:], study.Y[:, 6:].mean(axis=0))


@pytest.mark.parametrize("gaps", [False, True])
def test_known_roles_give_the_ordinary_t_intervals(study, gaps):
    rng = np.random.default_rng(0)
    Z = rng.normal(size=(100, 2)) + study.X[:, :2] + 4
    Y = study.Y + Z @ rng.normal(size=(2, 20)) + 10
    Y[:, :6][gaps & (rng.random((100, 6)) < 0.2)] = np.nan
    fit = select_responses(study.X, Y, covariates=Z, roles=study.roles)
    ancillaries = regress(Z, Y[:, 6:8])[1]
    for j in range(6):
        full, plain = (
            statsmodels_fit(Y[:, j], study.X, Z, ancillaries),
            statsmodels_fit(Y[:, j], study.X, Z),
        )
        assert_allclose([fit.intercept[j], *fit.coef[j], *fit.covariate_coef[j]], full.params[:11])
        assert_allclose(fit.conf_int(0.9)[j], full.conf_int(0.1)[1:9])
        assert_allclose(fit.inference.pvalues[j], full.pvalues[1:9], rtol=1e-6)
        assert_allclose(fit.covariance([j]), full.cov_params()[1:9, 1:9], atol=1e-12)
        assert_allclose(fit.ols_coef[j], plain.params[1:9])
        assert_allclose(fit.efficiency[j], (plain.bse[1:9] / full.bse[1:9]) ** 2)
    assert_allclose(fit.predict(study.X, Z)[:, 10], statsmodels_fit(Y[:, 10], Z).fittedvalues)


def test_a_contrast_between_responses_is_the_regression_of_their_difference(study):
    fit = select_responses(study.X, study.Y, roles=study.roles)
    weights = np.zeros((20, 8))
    weights[0, 3], weights[2, 3] = 1, -1
    direct = statsmodels_fit(study.Y[:, 0] - study.Y[:, 2], study.X, study.Y[:, 6:8])
    assert_allclose(fit.contrast(weights), [direct.params[4], direct.bse[4], direct.pvalues[4]])
    with pytest.raises(InputError, match="were estimated"):
        fit.contrast(np.ones((20, 8)))
    with pytest.raises(InputError, match="only dynamic"):
        fit.covariance([0, 9])


@pytest.mark.parametrize("method", ["stepwise", "lasso"])
@pytest.mark.parametrize("missing", [0, 0.1])
def test_selected_roles_are_estimated_on_observed_values_by_proposition_4(method, missing):
    study = simulate_roles("few_responses", missing=missing)
    fit = select_responses(study.X, study.Y, method=method)
    filled = np.nan_to_num(study.Y - np.nanmean(study.Y, axis=0))
    assert all({6, 7} <= set(used) for used in fit.ancillaries[:6])
    for j in fit.dynamic:
        direct = statsmodels_fit(study.Y[:, j], study.X, filled[:, fit.ancillaries[j]])
        assert_allclose(fit.adjusted_coef[j], direct.params[1:9])
        if method == "lasso":
            assert_allclose([fit.intercept[j], *fit.coef[j]], direct.params[:9])
            assert_allclose(fit.conf_int()[j], direct.conf_int()[1:9])
    errors = study.Y - fit.predict(study.X)
    assert method == "lasso" or np.abs(np.nanmean(errors, axis=0)).max() < 1e-12
    assert_allclose(fit.covariance().diagonal(), fit.stderr[fit.dynamic].ravel() ** 2)
    assert np.linalg.eigvalsh(fit.covariance())[0] > 0


def test_an_ancillary_that_reacts_moves_no_interval_and_the_estimate_only_so_far():
    study = simulate_roles("few_responses", predictors="binary", random_state=3)
    Y = study.Y[:, [np.abs(study.coef[:6]).argmax(), 6]]
    Y[:, 1] = regress(study.X, Y[:, 1])[1]
    clean = select_responses(study.X, Y, fdr=0.001)
    Y[:, 1] += 2.2 * clean.ols_stderr[1, 0] * study.X[:, 0]
    shifted = select_responses(study.X, Y, fdr=0.001)
    assert list(clean.roles) == list(shifted.roles) == ["dynamic", "ancillary"]
    assert_allclose(shifted.conf_int(), clean.conf_int())
    stderr = clean.ols_stderr[0, 0]
    assert abs(shifted.adjusted_coef - clean.adjusted_coef)[0, 0] > stderr
    assert abs(shifted.coef - clean.coef)[0, 0] < stderr / 10


def test_more_ancillaries_than_samples_fall_back_to_ols():
    study = simulate_roles(q=200)
    fit = select_responses(study.X, study.Y, roles=["dynamic"] * 6 + ["ancillary"] * 194)
    assert_allclose(fit.coef[:6], fit.ols_coef[:6])
    assert_allclose(fit.efficiency[:6], 1)
    assert "plain OLS" in fit.notes[0]


def test_bootstrap_agrees_with_the_formulas(study):
    known = select_responses(study.X, study.Y, roles=study.roles)
    resampled = bootstrap_roles(study.X, study.Y, roles=study.roles, n_resamples=400)
    assert_allclose(resampled.stderr[:6], known.stderr[:6], rtol=0.2)
    assert_allclose(resampled.ols_stderr, known.ols_stderr, rtol=0.2)
    assert np.mean(resampled.efficiency[:6] / known.efficiency[:6]) == pytest.approx(1, abs=0.15)
    frequencies = bootstrap_roles(study.X, study.Y, n_resamples=20).frequencies
    assert_allclose(frequencies.sum(axis=1), 1)
    assert list(frequencies.argmax(axis=1)) == [0] * 6 + [1] * 2 + [2] * 12


def test_bootstrap_keeps_every_sample_of_one_heavy_tailed_response():
    rng = np.random.default_rng(3)
    X = rng.normal(size=(60, 2))
    y = X[:, :1] + rng.standard_t(2, (60, 1)).clip(-25, 25)  # not so far as to be wild
    resampled = bootstrap_roles(X, y, n_resamples=30)
    assert_allclose(resampled.ols_stderr[0], statsmodels_fit(y, X).bse[1:], rtol=0.3)


@pytest.mark.parametrize("sizes", [[3, 20], [3, 10, 10]])
def test_bootstrap_passes_over_resamples_whose_gaps_cover_a_level(sizes):
    X = np.repeat(np.eye(len(sizes)), sizes, axis=0)[:, 1:]
    Y = np.random.default_rng(0).normal(0, 0.3, (23, 10))
    Y[:, 0] += 5 * X.sum(axis=1)
    Y[4::2, 0] = np.nan
    resampled = bootstrap_roles(X, Y, roles=["dynamic"] + ["static"] * 9, n_resamples=60)
    for spread in resampled.stderr, resampled.ols_stderr:
        assert_allclose(spread[0], statsmodels_fit(Y[:, 0], X).bse[1:], rtol=0.4)


def test_tables(study):
    names, predictors = [f"r{j}" for j in range(20)], list("abcdefgh")
    fit, empty = select_responses(study.X, study.Y), select_responses(study.X[:, :0], study.Y)
    responses, coefficients = response_table(fit, names), coefficient_table(fit, names, predictors)
    assert list(responses)[:4] == ["response", "role", "p_value", "inconclusive"]
    assert responses.ancillaries[0] == "r6; r7"
    row = coefficients.set_index(["response", "predictor"]).loc["r2", "d"]
    assert list(row[:5]) == [
        fit.coef[2, 3],
        fit.stderr[2, 3],
        *fit.conf_int()[2, 3],
        fit.ols_coef[2, 3],
    ]
    assert len(coefficients) == 48
    assert coefficient_table(empty, names, []).dtypes.equals(coefficients.dtypes)


@given(st.floats(3, 8), st.floats(0.1, 8))
def test_an_interval_near_a_cut_inverts_the_truncated_normal(z, margin):
    cut = np.sqrt(z * z - margin)

    def tail(mean):
        return stats.norm.sf(z - mean) / (stats.norm.sf(cut - mean) + stats.norm.cdf(-cut - mean))

    low = optimize.brentq(lambda mean: tail(mean) - 0.025, -3, z)
    estimates = Estimates(*np.array([[2 * z, -2 * z], [2, 2], [1e9] * 2, [margin] * 2]))
    limits = 2 * np.array([low, z + stats.norm.ppf(0.975)])
    assert_allclose(estimates.conf_int(), [limits, -limits[::-1]], atol=1e-3)
