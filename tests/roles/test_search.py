"""The stepwise method's parts, against slow and literal versions of them."""

import numpy as np
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats

from xysieve.datasets import simulate_roles
from xysieve.roles.select import select_responses
from xysieve.roles.stepwise.dynamic import discoveries
from xysieve.roles.stepwise.search import Pool


def residuals(A, B):
    return B - A @ np.linalg.lstsq(A, B)[0]


def literal_test(pool, targets, candidate, members, df):
    y = residuals(pool[:, members], pool[:, candidate])
    r2 = 1 - np.sum(residuals(residuals(pool[:, members], targets), y) ** 2) / (y @ y)
    d, left = targets.shape[1], df - len(members) - targets.shape[1]
    return stats.f.sf(r2 / (1 - r2) * left / d, d, left)


def literal_search(pool, targets, levels, df, most, prune):
    members = []
    for _ in range(5 * most):
        inside = {
            i: literal_test(pool, targets, i, [m for m in members if m != i], df) for i in members
        }
        failing = [i for i in members if prune and inside[i] > levels[i]]
        if failing:
            members.remove(max(failing, key=inside.get))
            continue
        others = set(range(pool.shape[1])) - set(members) if len(members) < most else ()
        outside = {i: literal_test(pool, targets, i, members, df) for i in others}
        passing = [i for i in others if outside[i] < levels[i]]
        if not passing:
            break
        members.append(min(passing, key=lambda i: (-levels[i], outside[i])))
    return members


@given(st.integers(0, 10**6), st.integers(1, 3), st.booleans())
def test_searches_equal_their_literal_form(seed, d, prune):
    rng = np.random.default_rng(seed)
    pool = rng.normal(size=(30, 12))
    targets = pool[:, :3] @ rng.normal(size=(3, d)) + rng.normal(size=(30, d))
    pool[:, 3] = pool[:, :3].sum(axis=1) + 0.5 * pool[:, 3]  # often added first, and dropped later
    joint = Pool(pool, 30, 5).search_jointly(targets, 0.05)
    assert set(joint) == set(literal_search(pool, targets, np.full(12, 0.05), 30, 5, True))
    favoured = rng.random(12) < 0.3
    levels = np.where(favoured, 0.3, 0.02)
    each = Pool(pool, 30, 5, favoured).search_each(targets, (0.02, 0.3), prune=prune)
    for found, target in zip(each, targets.T, strict=True):
        assert set(found) == set(literal_search(pool, target[:, None], levels, 30, 5, prune))


@given(st.integers(0, 10**6), st.integers(1, 60))
def test_discoveries_are_those_of_scipy(seed, count):
    pvalues = np.random.default_rng(seed).random(count) ** 6
    expected = stats.false_discovery_control(pvalues, method="by") <= 0.05
    assert list(discoveries(pvalues, 0.05)) == list(expected)


def test_pvalues_equal_their_literal_form():
    study = simulate_roles("autoregressive", q=24, noise=1.2, random_state=1)
    X, Y = study.X, study.Y - study.Y.mean(axis=0)
    plain = np.array([sm.OLS(y, sm.add_constant(X)).fit().f_pvalue for y in Y.T])
    order, k0 = np.argsort(plain), np.sum(stats.false_discovery_control(plain, method="by") <= 0.05)
    expected, kurtosis = plain.copy(), stats.kurtosis(Y)
    for place, j in enumerate(order):
        pool = Y[:, order[max(place + 1, k0) :]]
        levels = np.full(24, 0.5 / (24 - k0))
        given_ = sm.add_constant(pool[:, literal_search(pool, Y[:, [j]], levels, 49, 10, False)])
        full, null = sm.OLS(Y[:, j], np.hstack([given_, X])).fit(), sm.OLS(Y[:, j], given_).fit()
        expected[j] = min(plain[j], full.compare_f_test(null)[1])
        kurtosis[j] = max(kurtosis[j], stats.kurtosis(null.resid))
    fit = select_responses(X, study.Y)
    light = kurtosis <= 2 * np.sqrt(24 / 50)  # the others may be held to a second test
    assert light.sum() >= 22
    assert_allclose(fit.pvalues[light], expected[light], rtol=1e-7)
    assert np.all(fit.pvalues >= expected * (1 - 1e-7))
    found = stats.false_discovery_control(expected, method="by") <= 0.05
    assert list(fit.roles == "dynamic") == list(found)
    assert found.sum() > k0 > 0
    assert list(fit.inconclusive) == list(~found & (expected <= 0.01))
