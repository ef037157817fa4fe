"""Scores against the literal formulas, across the kernels' edges."""

import pickle
from pathlib import Path

import dcor
import numpy as np
import pandas as pd
import pytest
from literal import CANONICAL, FORMULAS, RANKED, varied_predictors
from numpy.testing import assert_allclose
from sklearn.covariance import ledoit_wolf_shrinkage

import xysieve as xs
from xysieve.screening.kernels.concordance import BITS_UP_TO
from xysieve.screening.kernels.ranks import SHORT_WORDS_UP_TO

FILES = Path(__file__).parents[1] / "files"
every_method = pytest.mark.parametrize("method", FORMULAS)


def agrees(method, X, Y):
    tolerance = 1e-8 if method in ("mnis", "dcs", "mccd") else 1e-10
    scores = xs.screen(X, Y, method=method).scores
    assert_allclose(scores, FORMULAS[method](X, Y), rtol=0, atol=tolerance)


@every_method
@pytest.mark.parametrize("n", [8, 31, 33, 63, 64, 65, 96, 97, 128, 129, 243, 400])
def test_formulas(method, n):
    rng = np.random.default_rng(n)
    X = varied_predictors(n, rng)
    Y = np.column_stack([X[:, 0] + rng.normal(size=n), rng.lognormal(size=n), np.arange(n) % 3])
    agrees(method, X, Y)


@pytest.mark.parametrize("method", ["mrcc2", "mrcc1"])
@pytest.mark.parametrize(
    "n",
    [
        BITS_UP_TO,
        BITS_UP_TO + 1,
        2047,
        2048,
        SHORT_WORDS_UP_TO - 1,
        SHORT_WORDS_UP_TO,
        SHORT_WORDS_UP_TO + 1,
    ],
)
@pytest.mark.parametrize("decimals", [1, 15])
def test_each_side_of_a_change_of_kernel(method, n, decimals):
    rng = np.random.default_rng(n)
    X = varied_predictors(n, rng)
    agrees(method, X, (X[:, :1] + rng.normal(size=(n, 2))).round(decimals))


@every_method
def test_many_responses_and_predictors(method):
    rng = np.random.default_rng(0)
    n = BITS_UP_TO + 7 if method == "mrrcs" else 70
    Y = np.hstack([rng.normal(size=(n, 13)), rng.poisson(3, (n, 14))])
    agrees(method, np.hstack([varied_predictors(n, rng) for _ in range(4)]), Y)


def test_splines_against_responses_that_outgrow_the_cache():
    rng = np.random.default_rng(0)
    agrees("mnis", varied_predictors(3000, rng), rng.normal(size=(3000, 100)))


@pytest.mark.parametrize("method", ["mrcc2", "mrcc1"])
def test_200_000_tied_rows(method):
    rng, n = np.random.default_rng(0), 200_000
    X = np.column_stack([rng.integers(levels, size=n) for levels in (2, 3, 50, 100_000)])
    agrees(
        method,
        X,
        np.column_stack([X[:, 0] * 9 + rng.integers(5, size=n), rng.integers(999, size=n)]),
    )


@pytest.mark.parametrize("method", RANKED)
@pytest.mark.parametrize("n", [50, 1300])
def test_values_that_barely_differ(method, n):
    rng = np.random.default_rng(1)
    steps, signs = rng.permutation(n), rng.choice([-1.0, 1.0], n)
    columns = [
        1 + steps * 2.0**-52,
        1 + steps * 2.0**-52 + (steps % 2),
        steps * 5e-324,
        np.where(steps % 3, 0.0 * signs, signs),
        np.where(steps % 2, 0.0 * signs, rng.normal(size=n)),
        signs * 10.0 ** rng.uniform(-300, 308, n),
    ]
    agrees(
        method, np.column_stack(columns), np.column_stack([rng.normal(size=n), columns[1][::-1]])
    )


@every_method
@pytest.mark.parametrize("dtype", [np.float32, np.int8, np.uint16, np.int64, bool, ">f8"])
def test_dtypes_and_layouts(method, dtype):
    rng = np.random.default_rng(2)
    X, Y = (
        (rng.random((60, 18)) * 9 * (rng.random((60, 18)) < 0.7)).astype(dtype),
        rng.normal(size=(60, 2)),
    )
    expected = FORMULAS[method](X.astype(float), Y)
    X.flags.writeable = False
    for view, columns in [
        (X, slice(None)),
        (np.asfortranarray(X), slice(None)),
        (X[:, ::-2], slice(None, None, -2)),
    ]:
        assert_allclose(xs.screen(view, Y, method=method).scores, expected[columns], atol=1e-10)


@every_method
def test_integers_beyond_the_reach_of_floats(method):
    rng = np.random.default_rng(3)
    X, Y = rng.integers(50, size=(40, 3)), rng.normal(size=(40, 2))
    assert_allclose(
        xs.screen(X + 2**62, Y, method=method).scores, FORMULAS[method](X, Y), atol=1e-10
    )


@every_method
@pytest.mark.parametrize("folder", sorted(path.name for path in FILES.iterdir() if path.is_dir()))
def test_expected_scores(method, folder):
    expected = pd.read_csv(FILES / "expected_scores.csv", index_col=0)[method]
    X, Y = (next((FILES / folder).glob(f"{side}*")) for side in "XY")
    found = xs.screen(X, Y, method=method).to_frame().set_index("predictor")["score"]
    assert_allclose(found[expected.index], expected, rtol=0, atol=1e-10)


@every_method
@pytest.mark.parametrize("name", ["breast_chr16", "nutrimouse"])
def test_real_data(real_data, method, name):
    X, Y = (pd.read_csv(real_data / name / f"{side}.csv", index_col=0).to_numpy() for side in "XY")
    agrees(method, X[:, :25], Y[:, :18])


def test_distance_correlation_equals_the_dcor_package():
    rng = np.random.default_rng(4)
    X, Y = varied_predictors(80, rng), rng.normal(size=(80, 3)) * [1, 10, 0.1]
    expected = [dcor.distance_correlation(x, Y, method="naive") for x in X.T]
    assert_allclose(xs.screen(X, Y, method="dcs", standardize=False).scores, expected, atol=1e-10)


@pytest.mark.parametrize("method", CANONICAL)
@pytest.mark.parametrize("q", [5, 25, 45])
def test_given_shrinkage(method, q):
    rng = np.random.default_rng(5)
    X, Y = rng.normal(size=(30, 4)), rng.normal(size=(30, q)) + rng.normal(size=(30, 1))
    found = xs.screen(X, Y, method=method, shrinkage=0.3)
    assert_allclose(found.scores, FORMULAS[method](X, Y, 0.3), atol=1e-10)


def test_automatic_shrinkage():
    rng = np.random.default_rng(6)
    X, Y = rng.normal(size=(30, 4)), rng.normal(size=(30, 40)) + rng.normal(size=(30, 1))
    found = xs.screen(X, Y, method="mcc")
    assert found.shrinkage == pytest.approx(ledoit_wolf_shrinkage(Y / Y.std(axis=0)))
    assert_allclose(found.scores, FORMULAS["mcc"](X, Y, found.shrinkage), atol=1e-10)
    assert xs.screen(X, Y[:, :15], method="mcc").shrinkage == 0
    assert xs.screen(X, Y, method="mrcc2").shrinkage == 0
    assert xs.screen(X[:8], Y[:8], method="mrcc2").shrinkage > 0


def test_collinear_responses_count_by_their_rank():
    rng = np.random.default_rng(7)
    X, Y = rng.normal(size=(50, 6)), rng.normal(size=(50, 3))
    closed = np.column_stack([Y, 100 - Y.sum(axis=1)])
    assert_allclose(xs.screen(X, closed, method="mcc").scores, FORMULAS["mcc"](X, Y), atol=1e-10)
    nearly = np.column_stack([Y[:, :2], Y[:, 0] + 1e-5 * Y[:, 2]])
    assert_allclose(xs.screen(X, nearly, method="mcc").scores, FORMULAS["mcc"](X, Y), atol=1e-9)


@every_method
def test_a_scorer_survives_pickling(method):
    rng = np.random.default_rng(8)
    X, Y = rng.normal(size=(40, 5)), rng.normal(size=(40, 2))
    found = xs.screen(X, Y, method=method)
    assert_allclose(
        pickle.loads(pickle.dumps(found.selection.scorer)).score_block(X).scores, found.scores
    )


@pytest.mark.parametrize(("method", "instead"), [("dcs", "mnis"), ("mccd", "mrcc2")])
def test_pair_sums_refuse_too_many_samples(method, instead):
    X = np.arange(30_001.0)[:, None]
    with pytest.raises(xs.InputError, match=f"at most 30,000 samples.*{instead}"):
        xs.screen(X, X, method=method)
