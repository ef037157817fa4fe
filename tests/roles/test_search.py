"""The stepwise method's parts, against slow and literal versions of them."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats

from xysieve.core.discoveries import qvalues
from xysieve.roles.stepwise.search import Search, regress_each, search_jointly


def residuals(A, B):
    return B - A @ np.linalg.lstsq(A, B)[0]


def literal_test(pool, targets, candidate, members, df):
    y = residuals(pool[:, members], pool[:, candidate])
    r2 = 1 - np.sum(residuals(residuals(pool[:, members], targets), y) ** 2) / (y @ y)
    d, left = targets.shape[1], df - len(members) - targets.shape[1]
    return stats.f.sf(r2 / (1 - r2) * left / d, d, left)


def literal_forward(pool, targets, levels, df, most):
    members = []
    while len(members) < most:
        others = set(range(pool.shape[1])) - set(members)
        outside = {i: literal_test(pool, targets, i, members, df) for i in others}
        if not (passing := [i for i in others if outside[i] < levels[i]]):
            break
        members.append(min(passing, key=lambda i: (-levels[i], outside[i])))
    return members


def literal_backward(pool, target, levels, df, members):
    while len(members) > 1:
        inside = {i: literal_test(pool, target, i, [*set(members) - {i}], df) for i in members}
        if not (failing := [i for i in members if inside[i] > levels[i]]):
            break
        members = [*set(members) - {max(failing, key=inside.get)}]
    return members


@given(st.integers(0, 10**6), st.integers(1, 3), st.sampled_from([0, 0.2]))
def test_searches_equal_their_literal_form(seed, d, gaps):
    rng = np.random.default_rng(seed)
    pool = rng.normal(size=(30, 12))
    targets = pool[:, :3] @ rng.normal(size=(3, d)) + rng.normal(size=(30, d))
    pool[:, 3] = pool[:, :3].sum(axis=1) + 0.5 * pool[:, 3]  # often added first, and dropped later
    joint = search_jointly(pool, targets, 30, 5, 0.05)
    assert list(joint) == literal_forward(pool, targets, np.full(12, 0.05), 30, 5)

    favoured, observed = rng.random(12) < 0.3, rng.random((30, d)) >= gaps
    levels, targets = np.where(favoured, 0.3, 0.02), targets * observed
    search = Search(pool, 30, 5, 0.02, np.flatnonzero(favoured), 0.3)
    added = search.members(targets, observed)
    kept = search.pruned(added, targets, observed)
    left = regress_each(pool, kept, targets, observed).residuals
    for j, rows in enumerate(observed.T):
        own = pool[rows], targets[rows][:, [j]], levels, rows.sum()
        members = literal_forward(*own, min(5, rows.sum() // 3))
        assert list(added[j][added[j] >= 0]) == members
        members = literal_backward(*own, members)
        assert set(kept[j]) - {-1} == set(members)
        assert_allclose(left[rows, j], residuals(own[0][:, members], own[1][:, 0]), atol=1e-8)


@given(st.integers(0, 10**6), st.integers(1, 60), st.integers(1, 10))
def test_uncounted_findings_only_make_the_cut_stricter(seed, count, uncounted):
    pvalues = np.random.default_rng(seed).random(count) ** 6
    assert_allclose(qvalues(pvalues), stats.false_discovery_control(pvalues))
    stricter = qvalues(pvalues, uncounted)
    assert (qvalues(pvalues) <= stricter).all()
    assert (stricter <= pvalues * count).all()
