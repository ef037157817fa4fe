"""Intervals of effects that also change the noise."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats

from xysieve.roles.select import select_responses

pytestmark = pytest.mark.filterwarnings("error")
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


def test_a_noisier_group_of_equal_size_gets_the_interval_of_welch():
    x = groups(8, 8)
    y = np.random.default_rng(0).normal(20 * x, 1 + 1.5 * x) - 5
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
