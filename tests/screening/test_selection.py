"""P-values, the fairness of the ranking, and the rules of selection."""

import numpy as np
import pytest
from literal import FORMULAS, RANKED
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import xysieve as xs
from xysieve.datasets import minimum_model_size, simulate_screening


@pytest.fixture
def graded():
    """Predictors from pure noise to strong signal."""
    rng = np.random.default_rng(0)
    X, Y = rng.normal(size=(80, 4000)), rng.normal(size=(80, 5))
    X[:, :400] += Y[:, :1] * np.linspace(0, 1, 400)
    return X, Y


def f_test(scores):
    return stats.f.sf(scores / (1 - scores) * 74 / 5, 5, 74)


def test_mrcc1_has_the_f_test(graded):
    found = xs.screen(*graded, method="mrcc1", pvalues=True)
    assert_allclose(found.pvalues, f_test(found.scores), rtol=1e-9)


def test_the_simulated_tail_matches_an_exact_one(graded):
    found = xs.screen(*graded, method="mcc", pvalues=True)
    exact = f_test(found.scores)
    assert np.abs(np.log(found.pvalues / exact))[exact > 1e-6].max() < np.log(1.6)
    assert (found.pvalues[exact < 1e-12] < 1e-9).all()


def test_a_rare_variant_has_the_p_value_of_its_own_permutations():
    y = np.random.default_rng(1).normal(size=60)
    x = np.isin(np.arange(60), np.argsort(y)[-2:])
    exact = 2 / (60 * 59 / 2)  # the two carriers are the top two, or the bottom two
    found = xs.screen(x[:, None], y, method="mrcc2", pvalues=True)
    assert found.pvalues[0] == pytest.approx(exact, rel=0.3)


@pytest.mark.parametrize("method", ["omnibus", *FORMULAS])
def test_calibration_with_batches_genotypes_and_shared_gaps(method):
    rng, n, p = np.random.default_rng(2), 90, 10_000
    batch = (np.arange(n) < 30)[:, None] * 1.0
    X = rng.binomial(2, rng.uniform(0.2, 0.4, p) + 0.3 * batch).astype(float)
    Y = rng.standard_t(3, (n, 4)) + 2 * batch
    X[::7][rng.random(X[::7].shape) < 0.7] = Y[::7, 1:] = np.nan
    pvalues = xs.screen(X, Y, method=method, covariates=batch, pvalues=True).pvalues
    assert 0.005 < (pvalues < 0.01).mean() < 0.015


@pytest.mark.parametrize("method", ["mrcc2", "mnis", "dcs"])
def test_calibration_from_a_subsample_of_a_large_study(method):
    rng, n = np.random.default_rng(3), 900 if method == "dcs" else 2600
    X = rng.normal(size=(n, 1500))
    X[:, :500] = rng.random((n, 500)) < 0.01
    pvalues = xs.screen(X, rng.normal(size=(n, 2)), method=method, pvalues=True).pvalues
    assert 0.06 < (pvalues[:500] < 0.1).mean() < 0.14
    assert 0.07 < (pvalues[500:] < 0.1).mean() < 0.13


@pytest.mark.parametrize("method", ["omnibus", *RANKED])
@pytest.mark.parametrize("binary", [False, True])
def test_a_skewed_covariate_is_no_association(method, binary):
    rng = np.random.default_rng(4)
    Z = rng.lognormal(size=(400, 1))
    X, Y = rng.normal(size=(400, 1000)) + Z, rng.normal(size=(400, 3)) + Z
    pvalues = xs.screen(
        X, Y > 2 if binary else Y, method=method, covariates=Z, pvalues=True
    ).pvalues
    assert (pvalues < 0.01).mean() < 0.025


def test_p_values_repeat_whatever_the_threads_and_the_row_order(graded):
    X, Y = graded[0].round(), graded[1]
    rows = np.random.default_rng(5).permutation(80)
    expected = xs.screen(X, Y, method="mrcc2", pvalues=True, n_jobs=1).pvalues
    assert_allclose(
        xs.screen(X[rows], Y[rows], method="mrcc2", pvalues=True, n_jobs=3).pvalues,
        expected,
        rtol=1e-6,
    )


@pytest.mark.parametrize("method", ["omnibus", "mrcc1", "mrcc2"])
def test_an_overwhelming_hit_never_has_p_zero(method):
    rng = np.random.default_rng(6)
    y = rng.normal(size=2000)
    found = xs.screen(
        y[:, None] + rng.normal(size=(2000, 2)) * [0.01, 0.1], y, method=method, pvalues=True
    )
    assert (found.pvalues > 0).all()
    assert -np.inf < found.log10_pvalues[0] < found.log10_pvalues[1] < -300


@pytest.mark.parametrize("method", FORMULAS)
@pytest.mark.parametrize("kind", ["binary", "zero-heavy"])
def test_noise_favours_no_kind_of_predictor(method, kind):
    shares = []
    for seed in range(6):
        rng = np.random.default_rng(seed)
        X, present = rng.normal(size=(150, 2000)), rng.random((150, 200)) < 0.3
        X[:, :200] = present if kind == "binary" else present * rng.lognormal(size=(150, 200))
        shares.append(
            (xs.screen(X, rng.normal(size=(150, 10)), method=method).selected < 200).mean()
        )
    assert 0.05 <= np.mean(shares) <= 0.2


def test_rules_of_selection(graded):
    found = xs.screen(*graded, fdr=0.1)
    assert_allclose(found.qvalues, stats.false_discovery_control(found.pvalues))
    assert set(found.selected) == set(np.flatnonzero(found.qvalues <= 0.1))
    assert len(xs.screen(*graded).selected) == 2 * np.ceil(80 / np.log(80))
    assert_array_equal(xs.screen(*graded, keep=7).selected, found.ranking[:7])
    assert_array_equal(
        xs.screen(*graded, method="omnibus", threshold=3).selected,
        found.ranking[: (found.pvalues <= 1e-3).sum()],
    )
    assert len(xs.screen(*graded, method="mrcc2", threshold=2).to_frame().query("selected")) == 0
    table = found.to_frame()
    assert table["significant"].tolist() == (table["p_value"] <= 0.05 / 4000).tolist()


def test_selection_frequency(graded):
    X, Y = graded
    found = xs.screen(X[:, 398:900], Y, keep=5, subsamples=20)
    assert found.frequency[:2].tolist() == [1, 1]
    assert found.frequency.sum() == pytest.approx(5)
    assert 5 < np.count_nonzero(found.frequency) < 60


@pytest.mark.parametrize(("example", "most"), [(1, 4), (2, 22)])
def test_iteration_finds_hidden_predictors(example, most):
    sizes = []
    for seed in range(5):
        X, Y, truth = simulate_screening(example, rho=0.5, random_state=seed)
        sizes.append(
            [minimum_model_size(xs.screen(X, Y, iterate=i).ranking, truth) for i in (False, True)]
        )
    marginal, iterated = np.median(sizes, axis=0)
    assert iterated <= most < marginal


@pytest.mark.parametrize("method", ["omnibus", *FORMULAS])
def test_iteration_survives_a_perfect_fit_and_gaps(method):
    rng = np.random.default_rng(7)
    X = rng.normal(size=(60, 30))
    Y = X[:, [4, 4]] * [1, -2]
    X[:5, 7], X[:, 9] = np.nan, 1
    found = xs.screen(X, Y, method=method, iterate=True)
    assert (found.ranking[0], found.ranking[-1]) == (4, 9)
    assert sorted(found.ranking) == list(range(30))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "kendall"}, "unknown method 'kendall': choose from omnibus, mrcc2"),
        ({"threshold": 0.2}, "a threshold is in the units of a method"),
        ({"keep": 3, "fdr": 0.1}, "not keep and fdr"),
        ({"keep": 0}, "keep must be"),
        ({"fdr": 5}, "fdr must be"),
        ({"shrinkage": 1}, "shrinkage must be"),
        ({"n_jobs": 0}, "threads"),
    ],
)
def test_bad_options(graded, options, message):
    with pytest.raises(xs.InputError, match=message):
        xs.screen(*graded, **options)


def test_too_little_data(graded):
    X, Y = graded
    with pytest.raises(xs.InputError, match="too few samples: 3 samples"):
        xs.screen(X[:3], Y[:3])
    with pytest.raises(xs.InputError, match="no response can be used: all are constant"):
        xs.screen(X, 0 * Y)


@pytest.mark.parametrize("method", ["mrcc2", "mrrcs", "mcc"])
def test_in_a_large_study_p_values_come_from_a_formula(method):
    rng, n = np.random.default_rng(8), 1200
    X, Y = rng.binomial(2, rng.uniform(0.05, 0.5, 5000), (n, 5000)), rng.normal(size=(n, 4))
    options = {"method": method, "pvalues": True, "covariates": rng.normal(size=n)}
    pvalues = xs.screen(X, Y + Y[:, :1], **options).pvalues
    assert stats.kstest(pvalues, "uniform").statistic < 0.04
    assert 0.006 < (pvalues < 0.01).mean() < 0.014
    assert_allclose(
        xs.screen(X[:, :9], Y + Y[:, :1], random_state=1, **options).pvalues, pvalues[:9]
    )
