"""The default test: its formula, its null, and what it finds."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from literal import FORMULAS, varied_predictors
from numpy.testing import assert_allclose
from scipy import integrate, sparse, stats

import xysieve as xs
from xysieve.screening.null.analytic import QuadraticTail
from xysieve.screening.statistics.omnibus import Omnibus


def unit(A):
    return (A - A.mean(axis=0)) / np.linalg.norm(A - A.mean(axis=0), axis=0)


def scores(A):
    return unit(stats.norm.ppf(stats.rankdata(A, axis=0) / (len(A) + 1)))


def imhof(weights):
    """P(Σ weights·χ²₁ > 0), by numerical inversion."""
    weights = weights / np.abs(weights).max()

    def integrand(u):
        angle = np.arctan(weights * u).sum() / 2
        return np.sin(angle) / u * np.exp(-np.log1p((weights * u) ** 2).sum() / 4)

    return 0.5 + integrate.quad(integrand, 0, np.inf, limit=500)[0] / np.pi


def literal_pvalue(x, Y):
    n, q = Y.shape
    s = min(q / n, 0.5) / 2
    given_others = Y @ np.linalg.inv((1 - s) * Y.T @ Y + s * np.eye(q))
    parts = []
    for H in (given_others @ Y.T, Y @ Y.T):
        parts.append(imhof(np.linalg.eigvalsh(H)[1:] - x @ H @ x))
    for columns in (Y, given_others):
        best = min(stats.pearsonr(x, column).pvalue for column in columns.T)
        parts.append(1 - (1 - best) ** q)
    return stats.cauchy.sf(stats.cauchy.isf(np.minimum(parts, 0.99)).mean())


@pytest.mark.parametrize("q", [4, 70])
def test_the_formula(q):
    rng = np.random.default_rng(q)
    Y = rng.normal(size=(50, q)) + rng.normal(size=(50, 1))
    X = np.exp(rng.normal(size=(50, 6)) + np.linspace(0, 0.5, 6) * Y[:, :1])
    found = xs.screen(X, Y)
    assert_allclose(found.pvalues, [literal_pvalue(x, scores(Y)) for x in scores(X).T], rtol=0.06)
    assert_allclose(found.scores, -np.log10(found.pvalues))


@pytest.mark.parametrize("d", [2, 10, 90])
def test_the_quadratic_tail_is_a_beta_for_equal_eigenvalues(d):
    p = 10.0 ** -np.array([0.5, 2, 5, 10, 30])
    values = 3 * stats.beta.isf(p, d / 2, (100 - d) / 2)
    assert_allclose(np.exp(QuadraticTail.of(np.full(d, 3.0), 100)(values)), p, rtol=0.1)


def test_genotypes_enter_as_they_are_and_on_their_own_samples():
    rng = np.random.default_rng(0)
    calls, y = rng.binomial(2, 0.3, (400, 3)) * 1.0, rng.normal(size=400)
    X = np.column_stack([calls, np.abs(calls[:, 0] - 0.1 * rng.random(400))])
    y += 0.4 * X[:, 0]
    X[np.argsort(y)[-30:], 1] = np.nan
    expected = [stats.pearsonr(x[x == x], scores(y)[x == x]).pvalue for x in X.T]
    assert_allclose(xs.screen(X, y).pvalues, expected, rtol=0.01)
    assert_allclose(xs.screen(np.exp(calls), y).scores, xs.screen(calls, y).scores)


def test_shares_are_ranked_however_near_to_one_they_come():
    rng = np.random.default_rng(9)
    x, y = rng.beta(0.5, 20, (100, 1)), rng.normal(size=100)
    x[0] = 0.99
    assert_allclose(xs.screen(x, y).scores, xs.screen(100 * x, y).scores)


def test_a_response_with_few_samples_is_screened_on_them():
    rng = np.random.default_rng(1)
    X, Y = rng.normal(size=(300, 500)), rng.normal(size=(300, 3))
    Y[:, 0] = X[:, 7] + 0.2 * Y[:, 0]
    Y[20:, 0] = np.nan
    found = xs.screen(X, Y)
    exact = stats.pearsonr(scores(X)[:20, 7], scores(Y[:20, 0]))
    assert not found.set_aside_responses
    assert found.pairs.iloc[0].tolist()[:3] == ["x7", "y0", pytest.approx(exact.statistic)]
    assert np.log10(found.pairs["p_value"][0] / exact.pvalue) == pytest.approx(0, abs=0.3)
    assert found.pvalues[7] < 1e-8


@given(st.integers(0, 2**32), st.integers(20, 140), st.integers(1, 5), st.booleans())
def test_units_row_order_and_other_predictors_do_not_matter(seed, n, q, awkward):
    rng = np.random.default_rng(seed)
    X, Y, Z = varied_predictors(n, rng), rng.normal(size=(n, q)), rng.normal(size=(n, 1))
    if awkward:
        X[rng.random(X.shape) < 0.05] = np.nan
        Y[:, 1:][rng.random((n, q - 1)) < 0.1] = np.nan
    found, rows = xs.screen(X, Y, covariates=Z), rng.permutation(n)
    moved = xs.screen(X[rows], 1e200 * Y[rows], covariates=Z[rows] + 5, random_state=1)
    by_formula = found.selection.table.kind == 0
    assert_allclose(moved.scores[by_formula], found.scores[by_formula], atol=1e-6)
    assert xs.screen(X[:, :1], Y, covariates=Z).scores[0] == pytest.approx(found.scores[0])


def test_threads_and_sparse_input_change_nothing():
    rng = np.random.default_rng(2)
    X, Y = (rng.poisson(0.3, (60, k)) * rng.random((60, k)) for k in (5000, 3))
    one, other = xs.screen(X, Y, n_jobs=1), xs.screen(sparse.csr_array(X), Y, n_jobs=3)
    assert_allclose(other.scores, one.scores, atol=1e-9)


def rare_on_both_sides(rng, n=200):
    return *(rng.random((n, k)) < rng.uniform(0.02, 0.06, k) for k in (20_000, 8)), None


def all_but_explained(rng, n=120):
    Z = rng.normal(size=(n, 1))
    return *(Z + 0.03 * rng.normal(size=(n, k)) for k in (20_000, 8)), Z


def spread_by_batch(rng, n=120):
    Z = np.arange(n)[:, None] < 40
    return *((1 + 2 * Z) * rng.normal(size=(n, k)) for k in (20_000, 8)), Z


def gaps_on_both_sides(rng, n=30):
    X, Y = rng.normal(size=(n, 20_000)), rng.normal(size=(n, 8))
    X[rng.random(X.shape) < 0.3] = Y[rng.random(Y.shape) < 0.5] = np.nan
    return X, Y, rng.normal(size=(n, 1))


def measured_where_the_predictors_spread(rng, n=300):
    Z = np.arange(n)[:, None] < 100
    X, Y = (1 + Z) * rng.normal(size=(n, 20_000)) + 2 * Z, rng.normal(size=(n, 8))
    Y[100:, 1:] = np.nan
    return X, Y, Z


NULLS = [
    rare_on_both_sides,
    all_but_explained,
    spread_by_batch,
    gaps_on_both_sides,
    measured_where_the_predictors_spread,
]


def test_no_p_value_is_below_one_in_the_orders_of_its_predictor():
    group = np.arange(8) % 2
    Y = np.random.default_rng(0).normal(size=(8, 200)) + 9 * group[:, None]
    assert xs.screen(group[:, None], Y).pvalues[0] == pytest.approx(1 / 70)


@pytest.mark.parametrize("design", NULLS)
def test_the_null(design):
    X, Y, Z = design(np.random.default_rng(3))
    found = xs.screen(X, Y, covariates=Z)
    assert 0.005 < (found.pvalues < 0.01).mean() < 0.014
    assert found.pvalues.min() > 1e-6


@pytest.mark.filterwarnings("ignore:Set aside")
@pytest.mark.parametrize("n", [8, 12, 16, 20, 24])
def test_sparse_counts_that_agree_in_a_few_samples_are_no_pairs(n):
    found = []
    for rng in map(np.random.default_rng, range(20)):
        X, Y = (rng.poisson(rng.lognormal(-3, 2, (n, k))) for k in (300, 10))
        found.append(len(xs.screen(X, Y, covariates=rng.normal(size=n)).pairs))
    assert np.count_nonzero(found) <= stats.binom.ppf(0.95, 20, 0.05)


def test_gaps_that_follow_the_response_leave_pearsons_correlation():
    rng = np.random.default_rng(0)
    x = rng.integers(3, size=300) * 1.0
    y = x + rng.normal(size=300) / 2
    x[np.abs(y - 1) > 0.9] = np.nan
    seen, found = ~np.isnan(x), xs.screen(x[:, None], y).pairs["correlation"].item()
    assert found == pytest.approx(stats.pearsonr(x[seen], scores(y)[seen]).statistic)


@pytest.mark.parametrize("tied", "XY")
def test_one_tied_side_puts_no_floor_under_a_pair(tied):
    rng, group = np.random.default_rng(0), np.arange(12) % 2
    X, Y = group[:, None], 9 * group[:, None] + rng.normal(size=(12, 1))
    found = xs.screen(*((X, Y) if tied == "X" else (Y, X)), covariates=rng.normal(size=12))
    r = found.pairs["correlation"].item()
    assert found.pairs["p_value"].item() == pytest.approx(stats.beta.sf(r**2, 0.5, 4.5), 0.01)


@pytest.mark.filterwarnings("ignore:Set aside")
@pytest.mark.parametrize(("n", "q"), [(30, 5), (30, 60), (100, 5)])
def test_gaps_that_take_a_rare_responses_cases_are_no_association(n, q):
    least = []
    for rng in map(np.random.default_rng, range(25)):
        X = rng.normal(size=(n, 300))
        X[rng.random(X.shape) < 0.15] = np.nan
        Y, Z = rng.random((n, q)) < 2 / n, np.c_[rng.normal(size=n), np.arange(n) % 2]
        least.append(np.nanmin(xs.screen(X, Y, covariates=Z).pvalues))
    assert min(least) > 0.01 / (25 * 300)


@pytest.mark.parametrize(
    ("n", "cases", "gaps", "shift"),
    [(1000, 10, 40, 2), (200, 10, 8, 4), (1000, 10, 200, 2)],
)
def test_a_responses_gaps_do_not_stand_in_for_its_lost_cases(n, cases, gaps, shift):
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=n), (np.arange(n) < cases) * 1.0
    x[:cases] = y[cases : cases + gaps] = np.nan
    x[cases : cases + gaps] += shift
    found = xs.screen(x[:, None], np.c_[y, rng.normal(size=n)])
    assert found.pvalues[0] > 0.01 and found.pairs.empty


def test_ranks_that_a_covariate_all_but_fixes_are_no_association():
    X, Y, Z = all_but_explained(np.random.default_rng(3))
    found = xs.screen(X[:, :3000], Y, covariates=Z, method="mrcc2", pvalues=True)
    assert 0.005 < (found.pvalues < 0.01).mean() < 0.016


@pytest.mark.parametrize("method", ["omnibus", *FORMULAS])
def test_chromosome_x_does_not_follow_a_trait_that_differs_by_sex(method):
    rng, n = np.random.default_rng(4), 500
    male, (first, second) = rng.random((n, 1)) < 0.5, rng.random((2, n, 400)) < 0.3
    X, Y = 1.0 * first + np.where(male, first, second), rng.normal(size=(n, 2)) + 3 * male
    Y[:, 1] += 0.8 * X[:, 0]
    found = xs.screen(X, Y, method=method, pvalues=True)
    assert (found.pvalues < 0.01).mean() < 0.03
    assert found.ranking[0] == xs.screen(X, Y, method=method).ranking[0] == 0


@pytest.mark.parametrize("method", ["omnibus", *FORMULAS])
def test_calls_that_fail_in_cases_are_no_association(method):
    rng, n = np.random.default_rng(5), 2000
    X, case = rng.binomial(2, 0.28, (n, 100)) * 1.0, rng.random(n) < 0.5
    X[:, :10][(rng.random((n, 10)) < 0.4) & case[:, None]] = np.nan
    assert xs.screen(X, case, method=method, pvalues=True).pvalues[:10].min() > 1e-3


def test_a_rare_pair_is_near_fishers_mid_p():
    n, carriers, cases = 2000, 20, 60
    X = np.zeros((n, 4))
    for x, shared in zip(X.T, [3, 5, 8, 12], strict=True):
        x[cases - shared : cases - shared + carriers] = 1
    tail = stats.hypergeom(n, cases, carriers)
    mid_p = tail.sf([3, 5, 8, 12]) + tail.pmf([3, 5, 8, 12]) / 2
    assert_allclose(xs.screen(X, np.arange(n) < cases).log10_pvalues, np.log10(mid_p), rtol=0.08)


@pytest.mark.parametrize("method", ["omnibus", *FORMULAS])
def test_coincidences_do_not_outrank_evidence(method):
    rng, n = np.random.default_rng(6), 150
    X, Y = np.zeros((n, 40)), np.zeros((n, 6))
    X[:, 10:], Y[:, 5] = rng.normal(size=(n, 30)), rng.normal(size=n)
    X[range(10), range(10)] = Y[range(5), range(5)] = 3
    X[:, 20] += 0.6 * Y[:, 5]
    found = xs.screen(X, Y, method=method, pvalues=True)
    assert (np.diff(found.log10_pvalues[found.ranking]) > -1e-9).all()
    if method != "mnis":  # a spline fits such responses by chance, so it has no evidence here
        assert found.ranking[0] == xs.screen(X, Y, method=method).ranking[0] == 20


def test_the_rare_features_case(real_data):
    case = real_data.parent / "cases" / "rare-features-outrank"
    for method in ["omnibus", *FORMULAS]:
        assert (
            xs.screen(case / "X.csv", case / "Y.csv", method=method).to_frame()["predictor"][0]
            == "real"
        )


@pytest.mark.parametrize(("method", "heavy"), [("mrcc2", False), ("omnibus", True)])
def test_a_strong_hit_hardly_moves_with_the_seed(method, heavy):
    rng = np.random.default_rng(7)
    X, Y = rng.normal(size=(200, 50)), rng.normal(size=(200, 5))
    Y[:, 0] += 2 * X[:, 0]
    X, Y = (np.maximum(A, 1) if heavy else A for A in (X, Y))
    runs = (xs.screen(X, Y, method=method, pvalues=True, random_state=seed) for seed in range(4))
    log10_p = [found.log10_pvalues[0] for found in runs]
    assert max(log10_p) < -15
    assert np.ptp(log10_p) < 0.5


def test_inflation():
    rng = np.random.default_rng(8)
    batch = rng.normal(size=(200, 1))
    X, Y = (rng.normal(size=(200, k)) + 0.3 * batch for k in (3000, 5))
    assert xs.screen(X, Y, covariates=batch).inflation == pytest.approx(1, abs=0.06)
    assert xs.screen(X, Y).inflation > 1.5
    assert any("a batch" in sentence for sentence in xs.screen(X, Y).findings)


@pytest.mark.parametrize("sparse_counts", [False, True])
def test_single_precision_leaves_no_trace_with_many_responses(sparse_counts, monkeypatch):
    rng = np.random.default_rng(0)
    X, Y = rng.normal(size=(60, 400)), rng.normal(size=(60, 300))
    Y[:, :20] += X[:, :20]
    if sparse_counts:
        X, Y = (np.maximum(A, 0.8) for A in (X, Y))
    quick = xs.screen(X, Y)
    monkeypatch.setattr(Omnibus, "_compare_along_axes", Omnibus._compare_each)
    double = xs.screen(X, Y)
    assert len(double.pairs) > 1
    assert_allclose(quick.pvalues, double.pvalues, rtol=1e-9)
    pd.testing.assert_frame_equal(quick.pairs, double.pairs, rtol=1e-9, atol=0)


def test_a_gap_or_a_code_late_in_a_large_table_counts_as_in_a_small_one():
    rng = np.random.default_rng(0)
    X, Y = rng.normal(size=(400, 1200)), rng.normal(size=(400, 8))
    X[:30, 1100], X[:5, 700], X[:300, 1150] = np.nan, -999, np.nan
    large, small = (xs.screen(A, Y).pvalues[-500:] for A in (X, X[:, -500:][:, ::-1]))
    assert_allclose(large, small[::-1], rtol=1e-9)
