"""Intervals of effects that also change the noise."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats

import xysieve as xs
from xysieve.roles.select import select_responses

REACTS = np.arange(1500) < 400


def groups(*sizes):
    return np.repeat([0.0, 1.0], sizes)[:, None]


def coverage(x, Y, truth):
    fit = select_responses(x, Y)
    low, high = fit.conf_int()[REACTS & (fit.roles == "dynamic"), 0].T
    assert len(low) > 200
    return np.mean((low < truth) & (truth < high))


@pytest.mark.parametrize(
    ("sizes", "fold", "unit", "shift"),
    [
        ((10, 10), 10, 1, 0),
        ((10, 10), 0.1, 1, 0),
        ((30, 30), 4, 1, 0),
        ((40, 8), 10, 1, 0),
        ((10, 10), 10, 1, -3),
        ((10, 10), 10, -1e-3, 5),
    ],
)
def test_fold_changes_of_log_normal_amounts_are_covered(sizes, fold, unit, shift):
    x, rng = groups(*sizes), np.random.default_rng(0)
    Y = rng.lognormal(size=(len(x), len(REACTS))) * np.where(x * REACTS, fold, 1)
    assert 0.92 <= coverage(x, unit * Y + shift, unit * (fold - 1) * np.exp(0.5)) <= 0.985


@pytest.mark.parametrize("each", [2, 3, 5])
def test_effects_that_make_a_few_samples_far_noisier_are_covered(each):
    x, rng = groups(each, each), np.random.default_rng(0)
    Y = rng.normal(size=(len(x), len(REACTS))) * np.where(x * REACTS, 5, 1) + 60 * x * REACTS
    assert 0.92 <= coverage(x, Y, 60) <= 0.985


@pytest.mark.parametrize(("each", "count"), [(2, 4), (3, 1)])
def test_a_few_such_effects_among_many_responses_are_covered(each, count):
    x, reacts, covered = groups(each, each), np.arange(100) < count, []
    for rng in map(np.random.default_rng, range(240 // count)):
        Y = rng.normal(size=(len(x), 100)) * np.where(x * reacts, 5, 1) + 60 * x * reacts
        low, high = select_responses(x, Y).effects.conf_int()[reacts, 0].T
        covered.append((low < 60) & (high > 60))
    assert np.mean(covered) >= 0.92


@pytest.mark.filterwarnings("ignore::xysieve.XysieveWarning")
def test_fold_changes_within_subjects_are_covered():
    x, subjects, rng = groups(10, 10), np.tile(np.arange(10), 2), np.random.default_rng(0)
    levels = rng.lognormal(-0.5, 1, (10, len(REACTS)))[subjects]
    Y = levels * rng.lognormal(-0.045, 0.3, levels.shape) * np.where(x * REACTS, 4, 1)
    fit = xs.ResponseSelector().fit(x, Y, subjects=subjects)
    low, high = fit.conf_int()[REACTS & (fit.roles_ == "dynamic"), 0].T
    assert np.mean((low < 3) & (high > 3)) >= 0.92


def test_counts_that_tie_in_each_group_keep_the_variance_that_they_borrow():
    x = groups(3, 3)
    Y = np.random.default_rng(0).poisson(np.where(x * REACTS, 100, 5)) * 1.0
    Y[:, :1] = 9 * x
    fit = select_responses(x, Y)
    assert fit.effects.stderr[0, 0] > 1
    assert fit.effects.conf_int()[0, 0, 1] > 11


def test_few_samples_with_covariates_keep_a_degree_of_freedom():
    x, rng = np.arange(12)[:, None] % 2.0, np.random.default_rng(12)
    Y = rng.lognormal(0, 0.3, (12, 40)) * (1 + 9 * x * (np.arange(40) < 10))
    Y[rng.random(Y.shape) < 0.15] = np.nan
    fit = select_responses(x, Y, covariates=rng.normal(size=(12, 2)))
    assert np.diff(fit.conf_int()[8, 0]) < 10


def test_a_difference_of_proportions_is_not_given_a_long_tail():
    x = groups(100, 8)
    y = 1.0 * (np.random.default_rng(0).random(x.shape) < 0.05 + 0.8 * x)
    effects = select_responses(x, y).effects
    assert effects.conf_int()[0, 0, 1] < effects.value[0, 0] + 3 * effects.stderr[0, 0]


def test_a_noisier_group_of_equal_size_gets_the_interval_of_welch():
    x = groups(8, 8)
    y = np.random.default_rng(0).normal(80 * x, 1 + 1.5 * x) - 5
    welch = stats.ttest_ind(y[8:, 0], y[:8, 0], equal_var=False)
    assert welch.df < 12
    assert_allclose(select_responses(x, y).conf_int()[0, 0], welch.confidence_interval(), rtol=1e-6)


@given(st.integers(0, 10**6), st.floats(1e-6, 1e6))
def test_intervals_follow_the_units_and_the_sign_of_a_predictor(seed, unit):
    rng = np.random.default_rng(seed)
    x = rng.binomial(2, 0.4, (40, 1)) * 1.0
    Y = rng.lognormal(x * [1, 0.5, 0], 0.7)
    limits = select_responses(x, Y, tame=False).effects.conf_int()
    mirrored = select_responses(-unit * x, unit * Y, tame=False).effects.conf_int()
    assert_allclose(-mirrored[..., ::-1], limits, rtol=1e-5, atol=1e-8)
