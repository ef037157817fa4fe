"""The roles, given what a screen found."""

import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose

import xysieve as xs
from xysieve.design.evidence import Evidence
from xysieve.roles.select import select_responses

pytestmark = pytest.mark.filterwarnings("error")


def evidence_of(support, best_pair=None, hits=None):
    q, leads = support.shape
    best_pair = np.full(q, np.nan) if best_pair is None else best_pair
    return Evidence(support, np.full(leads, 30.0), best_pair, hits or leads)


def test_each_response_is_fitted_on_its_own_leads_when_they_outnumber_the_samples():
    rng = np.random.default_rng(0)
    X, Y = rng.normal(size=(60, 80)), rng.normal(size=(60, 90))
    Y[:, :80] += 2 * X
    Y[:, 0] -= 3 * X[:, 5]
    support = np.eye(90, 80, dtype=bool)
    support[0, 5] = True
    fit = select_responses(X, Y, evidence=evidence_of(support))
    assert set(range(80)) <= set(fit.dynamic)
    assert len(fit.dynamic) <= 82
    assert fit.regressors[:2].tolist() == [[5, 0], [1, -1]]
    peer = sm.OLS(Y[:, 0], sm.add_constant(X[:, [5, 0]])).fit()
    assert_allclose(fit.ols_coef[0], peer.params[1:])
    assert_allclose(fit.predict(X)[:, 0], peer.fittedvalues)


@pytest.mark.parametrize(("n", "q", "effect", "least"), [(380, 200, 0.42, 190), (100, 120, 2, 120)])
def test_responses_that_each_have_their_own_predictor_are_dynamic(n, q, effect, least):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, 4000))
    analysis = xs.analyze(X, effect * X[:, :q] + rng.normal(size=(n, q)))
    assert np.sum(analysis.responses["role"] == "dynamic") >= least
    table = analysis.coefficients
    own = table[table["response"].str[1:] == table["predictor"].str[1:]]
    assert np.mean((own["ci_low"] < effect) & (effect < own["ci_high"])) > 0.9


def test_a_hit_that_is_no_lead_counts_towards_its_response():
    rng = np.random.default_rng(0)
    X, Y = rng.normal(size=(200, 1)), rng.normal(size=(200, 30))
    Y[:, 0] += X[:, 0]
    best_pair = np.log(np.r_[1e-30, 1e-12, np.full(28, 0.01)])
    evidence = evidence_of(np.eye(30, 1, dtype=bool), best_pair, hits=50)
    assert list(select_responses(X, Y, evidence=evidence).dynamic) == [0, 1]


def test_skewed_responses_with_a_variant_each_are_found_among_many_leads():
    rng = np.random.default_rng(0)
    X, logs = rng.binomial(2, 0.25, (100, 400)).astype(float), rng.normal(size=(100, 100))
    logs[:, :50] += 2 * X[:, :50]
    roles = xs.analyze(X, np.exp(logs)).responses["role"]
    assert (roles[:50] == "dynamic").sum() >= 48
