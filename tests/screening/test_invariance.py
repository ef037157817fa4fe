"""What no statistic may depend on."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from literal import CANONICAL, FORMULAS, RANKED, varied_predictors
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import xysieve as xs
from xysieve.screening.engine import sweep


@st.composite
def studies(draw):
    """Values in 1/64ths, which an offset of 1e9 keeps exact."""
    rng, n = np.random.default_rng(draw(st.integers(0, 2**32))), draw(st.integers(20, 140))
    X, Y = varied_predictors(n, rng).clip(-50, 50), rng.normal(size=(n, draw(st.integers(1, 5))))
    Z = rng.normal(size=(n, 1)) if draw(st.booleans()) else None
    if draw(st.booleans()):
        X[2:][rng.random((n - 2, X.shape[1])) < 0.05] = np.nan
        Y[:, 1:][rng.random(Y[:, 1:].shape) < 0.05] = np.nan
    return (X * 64).round() / 64, (Y * 64).round() / 64, Z, rng


def scores(method, X, Y, Z, **options):
    return xs.screen(X, Y, method=method, covariates=Z, **options).scores


@pytest.mark.parametrize("method", RANKED)
@given(studies())
def test_rank_statistics_ignore_increasing_transforms(method, study):
    X, Y, Z, _ = study
    assert_allclose(scores(method, X**3, np.exp(Y), Z), scores(method, X, Y, Z), atol=1e-10)


@pytest.mark.parametrize("method", FORMULAS)
@given(studies())
def test_units_offsets_and_row_order(method, study):
    X, Y, Z, rng = study
    expected, rows = scores(method, X, Y, Z), rng.permutation(len(X))
    x_units, y_units = (2.0 ** rng.integers(-600, 600, A.shape[1]) for A in (X, Y))
    assert_allclose(scores(method, X * x_units, Y * y_units, Z), expected, atol=1e-9)
    assert_allclose(scores(method, X * 0.3, Y * 7.1, Z), expected, atol=1e-9)
    assert_allclose(scores(method, X + 1e9, Y + 1e9, Z), expected, atol=1e-6)
    assert_allclose(
        scores(method, X[rows], Y[rows], None if Z is None else Z[rows]), expected, atol=1e-9
    )


@pytest.mark.parametrize("method", CANONICAL)
@pytest.mark.parametrize("shrinkage", ["auto", 0.2])
@given(studies())
def test_a_duplicated_response_changes_no_canonical_score(method, shrinkage, study):
    X, Y, Z, _ = study
    more = np.hstack([Y, *[Y[:, :1] * 3] * 70, -Y[:, :1]])
    expected = scores(method, X, Y, Z, shrinkage=shrinkage)
    assert_allclose(scores(method, X, more, Z, shrinkage=shrinkage), expected, atol=1e-9)


@pytest.mark.parametrize("method", FORMULAS)
def test_threads_blocks_and_sparsity(method, monkeypatch):
    rng = np.random.default_rng(0)
    X, Y = rng.normal(size=(40, 9000)) * (rng.random((40, 9000)) < 0.8), rng.normal(size=(40, 3))
    one = xs.screen(X, Y, method=method, n_jobs=1)
    monkeypatch.setattr(sweep, "BLOCK_CELLS", 1)
    for source, threads in [(X, 3), (sparse.csr_array(X), 1), (sparse.csc_array(X), 2)]:
        other = xs.screen(source, Y, method=method, n_jobs=threads)
        assert_allclose(other.scores, one.scores, rtol=0, atol=1e-13)
        assert_array_equal(other.ranking, one.ranking)
    assert_allclose(
        xs.screen(X[:, 7:12], Y, method=method).scores, one.scores[7:12], rtol=0, atol=1e-13
    )


@pytest.mark.parametrize("method", FORMULAS)
def test_constants(method):
    rng = np.random.default_rng(1)
    X, Y = rng.normal(size=(30, 4)), rng.normal(size=(30, 2))
    tenths = np.full((30, 1), 0.1)
    with pytest.warns(xs.XysieveWarning, match=r"constant.*'y0'"):
        found = xs.screen(
            np.hstack([tenths, X]), np.hstack([tenths, Y]), method=method, pvalues=True
        )
    assert_allclose(found.scores, [0, *FORMULAS[method](X, Y)], atol=1e-10)
    assert (found.pvalues[0], found.ranking[-1]) == (1, 0)
    assert sorted(found.selected) == [1, 2, 3, 4]
    assert found.set_aside_predictors == {"constant": ["x0"]}
    assert found.set_aside_responses == {"constant": ["y0"]}


@pytest.mark.parametrize("method", FORMULAS)
def test_without_ties_the_order_is_by_score_and_equal_scores_keep_column_order(method):
    rng = np.random.default_rng(2)
    X, Y = rng.normal(size=(60, 37)), rng.normal(size=(60, 3))
    expected = np.argsort(
        -np.tile(xs.screen(X, Y, method=method).scores, 3).round(12), kind="stable"
    )
    assert_array_equal(xs.screen(np.tile(X, 3), Y, method=method).ranking, expected)
