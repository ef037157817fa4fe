"""What the model makes of a few samples that differ: carriers count, and mistakes do not."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.linear_model import RidgeCV

import xysieve as xs
from xysieve.design.adjustment import Adjustment
from xysieve.design.tails import Limits, beyond
from xysieve.roles.wild import Tamed

N = 200
RARE = {  # what the others have, and what three carriers have
    "indicator": (0, [1, 1, 1]),
    "major allele": (2, [1, 1, 0]),
    "count": (0, [1, 2, 3]),
    "gain or loss": (0, [-1, 1, 1]),
    "imputed dosage": (np.linspace(0, 0.01, N), [0.9, 1, 1]),
}


def wild(values):
    return beyond(values[:, None], Limits.of(values[None])[0].wild)[:, 0]


def error_over_ridge(X, Y, n):
    fits = xs.analyze(X[:n], Y[:n]), RidgeCV(np.geomspace(1e-8, 100, 41)).fit(X[:n], Y[:n])
    ours, ridge = (np.mean((np.asarray(x.predict(X[n:])) - Y[n:]) ** 2) for x in fits)
    return ours / ridge


def three_carriers(kind):
    rng, (others, carriers) = np.random.default_rng(0), RARE[kind]
    X = rng.binomial(2, 0.3, (N, 20)).astype(float)
    X[:, 0], X[:3, 0] = others, carriers
    signal = 5 * X[:, [0, 0, 0]] / np.ptp(X[:, 0])
    return X, signal + rng.normal(size=(N, 3)) / 2 + X[:, [1]], signal + X[:, [1]]


@pytest.mark.parametrize("kind", RARE)
def test_three_carriers_get_their_effect(kind):
    X, Y, signal = three_carriers(kind)
    assert_allclose(xs.analyze(X, Y).predict(X), signal, atol=0.9)


@pytest.mark.parametrize("effect", [15, -60, 500])
def test_however_large_it_is(effect):
    X, Y, signal = three_carriers("indicator")
    Y[:3] += effect
    signal[:3] += effect
    Y[9, 0] = -8500
    assert_allclose(xs.analyze(X, Y).predict(X), signal, atol=0.9, rtol=0.05)


def test_so_do_those_of_a_rare_level():
    X, Y, signal = three_carriers("indicator")
    X = pd.DataFrame(X).add_prefix("g")
    X["g0"] = ["rare"] * 3 + ["a", "b"] * 98 + ["a"]
    assert_allclose(xs.analyze(X, Y, predictors=list(X)).predict(X), signal, atol=0.9)


def test_many_rare_indicators_do_as_well_as_ridge():
    rng = np.random.default_rng(0)
    X = (rng.random((3150, 40)) < 0.02) * 1.0
    Y = 4 * X[:, :20] @ rng.normal(size=(20, 4)) + rng.normal(size=(3150, 4))
    assert error_over_ridge(X, Y, 150) < 1.02


@pytest.mark.parametrize(("cases", "code"), [(0, -999), (1, -999), (2, -850), (2, -9), (3, 9999)])
def test_a_code_in_a_rare_response_is_a_gap(cases, code):
    X, Y, _ = three_carriers("indicator")
    Y[:, 0] = np.arange(N)[::-1] < cases
    Y[9, 0] = code
    assert np.abs(xs.analyze(X, Y).predict(X).iloc[:-3, 0]).max() < 0.2


@pytest.mark.parametrize("side", "XY")
@pytest.mark.parametrize("cells", [[-850] * 3, [-850] * 20, [700, -1200, 950, 2100]])
def test_stray_cells_are_gaps(side, cells):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(100, 30))
    tables = {"X": X.copy(), "Y": X[:, :3] @ rng.normal(size=(3, 4)) + rng.normal(size=(100, 4))}
    predicted = []
    for values in np.full(len(cells), np.nan), np.array(cells):
        tables[side][: len(cells), :3] = values[:, None]
        predicted.append(xs.analyze(*tables.values()).predict(X))
    assert np.mean((predicted[0] - predicted[1]) ** 2) < 0.02


def test_so_they_are_for_the_roles():
    rng = np.random.default_rng(0)
    X, Y = rng.normal(size=(100, 3)), rng.normal(size=(100, 8))
    X[:3] = Y[:3] = -850
    tamed = Tamed.of(X, Y, Adjustment.of(X[:, :0], 100), None)
    assert (np.isnan(tamed.Y) == (Y == -850)).all()
    assert np.abs(tamed.X).max() < 5


@given(st.integers(0, 999), st.integers(60, 2000), st.integers(6, 15))
def test_a_far_group_is_no_mistake(seed, n, size):
    rng = np.random.default_rng(seed)
    assert not wild(rng.normal(size=n) + 500 * (np.arange(n) < size)).any()
    assert not wild(rng.normal(500, size=n) * (np.arange(n) >= size)).any()


@pytest.mark.parametrize(
    ("levels", "counts"),
    [
        ([0.0, 1, 2, 100, 5000], 12),
        ([0, 0.25, 0.5, 1, 24], 12),
        ([0.0, 1, 2, 4, 168], 12),
        ([0.0, 1, 2, 500], [19, 19, 19, 3]),
    ],
)
def test_nor_is_a_high_dose_or_a_late_hour(levels, counts):
    assert not wild(np.repeat(levels, counts)).any()


def test_failed_samples_are_no_carriers():
    X, Y, _ = three_carriers("indicator")
    errors = []
    for value in np.nan, -850:
        X[:3], Y[:3] = value, value
        errors.append(xs.analyze(X, Y).validation.model_error)
    assert errors[1] == pytest.approx(errors[0], 0.1)


@given(st.integers(0, 999), st.integers(20, 2000), st.integers(1, 12))
def test_no_carrier_is_wild_or_clipped(seed, n, carriers):
    x = np.zeros(n)
    x[:carriers] = np.random.default_rng(seed).uniform(1, 1.2, carriers)
    assert not beyond(x[:, None], Limits.of(x[None])[0].narrow).any()


@pytest.mark.parametrize(("apart", "sign"), [(0.1, 1), (0.02, 1), (0.02, -1)])
def test_twins_may_act_through_their_difference(apart, sign):
    rng = np.random.default_rng(0)
    X, noise = rng.normal(size=(1150, 100)), 0.3 * rng.normal(size=(1150, 4))
    Y = X[:, [0]] + noise
    X[:, 0] = sign * X[:, 1] + apart * X[:, 0]
    analysis = xs.analyze(X[:150], Y[:150])
    error = np.mean((analysis.predict(X[150:]) - Y[150:]) ** 2 / Y[:150].var(axis=0))
    assert error < 1.15 * np.mean(noise**2 / Y[:150].var(axis=0))
    assert analysis.validation.model_error == pytest.approx(error, 0.25)


def test_twins_whose_difference_does_nothing_bear_a_gap_in_new_samples():
    rng = np.random.default_rng(1)
    X = rng.normal(size=(650, 200))
    X[:, 100:140] = X[:, :40] + 0.003 * X[:, 100:140]
    Y = X[:, :12] @ rng.normal(size=(12, 4)) / 2 + rng.normal(size=(650, 4))
    X[np.arange(150, 650), rng.integers(200, size=500)] = np.nan
    assert np.mean((xs.analyze(X[:150], Y[:150]).predict(X[150:]) - Y[150:]) ** 2) < 1.25


def test_so_does_a_total_whose_remainder_does_nothing():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(700, 30))
    X[:, 29] = X[:, :4].sum(axis=1) + 0.003 * X[:, 29]
    Y = X @ rng.normal(size=(30, 4)) / 2 + rng.normal(size=(700, 4))
    X[np.arange(200, 700), rng.integers(30, size=500)] = np.nan
    assert np.mean((xs.analyze(X[:200], Y[:200]).predict(X[200:]) - Y[200:]) ** 2) < 1.7


def test_a_total_may_act_through_what_its_main_parts_leave():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1200, 20))
    Y = X[:, [0]] + 0.5 * rng.normal(size=(1200, 4))
    X[:, 0] = X[:, 1:5].sum(axis=1) + 0.002 * X[:, 0]
    assert error_over_ridge(X, Y, 200) < 1.02


@pytest.mark.parametrize("seed", range(12))
def test_a_fold_without_the_only_carrier_breaks_no_blend(seed):
    rng = np.random.default_rng(seed)
    X, Y = np.eye(16)[:, [seed, seed]], rng.normal(size=(16, 3))
    Z = np.c_[rng.normal(size=16), np.arange(16) % 2]
    predicted = xs.analyze(X, Y, covariates=Z).predict(X, covariates=Z)
    assert np.mean((predicted.to_numpy() - Y) ** 2) <= Y.var(axis=0).mean()
