"""The model of `analyze`, judged on new samples from a known truth."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.linear_model import RidgeCV

import xysieve as xs
from xysieve.core import memory
from xysieve.io.stores import View
from xysieve.options import ScreeningOptions
from xysieve.pipeline.predict import fit_model
from xysieve.pipeline.screen import data_of
from xysieve.prediction import learners, pool
from xysieve.prediction.validation import Validation
from xysieve.results.findings import about_prediction
from xysieve.study import load_study

N = 100


def simulated(truth, n=N, p=300, q=6, seed=0):
    """So many samples to learn from, and 400 new ones."""
    rng = np.random.default_rng(seed)
    X, B = rng.normal(size=(n + 400, p)), np.zeros((p, q))
    if truth == "dense":
        X += rng.normal(size=(n + 400, 10)) @ rng.normal(size=(10, p)) / 3
        B = rng.normal(size=(p, q)) / p**0.5
    elif truth == "shared":
        B[:4] = rng.normal(size=(4, q))
    elif truth == "own":
        B[np.arange(q), np.arange(q)] = 1.5
    return X, X @ B + rng.normal(size=(n + 400, q)), B


def error(predicted, Y):
    return np.mean(((np.asarray(predicted) - Y[-400:]) / np.nanstd(Y, axis=0)) ** 2)


def error_of(X, Y, **options):
    analysis = xs.analyze(X[:-400], Y[:-400], **options)
    return error(analysis.predict(X[-400:]), Y), analysis


@pytest.mark.parametrize("truth", ["shared", "own"])
def test_a_sparse_truth_is_nearly_recovered_with_few_predictors(truth):
    X, Y, B = simulated(truth)
    ours, analysis = error_of(X, Y)
    assert ours < 1.1 * error(X[N:] @ B, Y)
    assert analysis.validation.weights[f"{truth} selection"] > 0.5
    assert len(analysis.model.predictors) < 100


def test_a_dense_truth_does_as_well_as_ridge():
    X, Y, _ = simulated("dense")
    ridge = RidgeCV(np.geomspace(1, 1e4, 20)).fit(X[:N], Y[:N])
    assert error_of(X, Y)[0] < 1.02 * error(ridge.predict(X[N:]), Y)


@pytest.mark.parametrize("p", [40, 300])
def test_spectra_get_the_tiny_penalty_that_they_need(p):
    """The response is the difference of two broad peaks that nearly coincide."""
    rng, centres = np.random.default_rng(0), np.linspace(0, 1, 12)
    amounts = rng.normal(size=(N + 400, 12))
    peaks = np.exp(-(((np.linspace(0, 1, p) - centres[:, None]) / 0.2) ** 2))
    X = amounts @ peaks + 1e-5 * rng.normal(size=(N + 400, p))
    Y = amounts[:, 5:7] @ [[1], [-1]] + 0.1 * rng.normal(size=(N + 400, 1))
    ridge = RidgeCV(np.geomspace(1e-8, 100, 25), gcv_mode="svd").fit(X[:N], Y[:N])
    assert error_of(X, Y)[0] < 1.1 * error(ridge.predict(X[N:]).reshape(-1, 1), Y)


@pytest.mark.parametrize(("truth", "wanted"), [("dense", True), ("own", False)])
def test_costly_ridge_runs_only_on_a_sign_of_many_effects(monkeypatch, truth, wanted):
    monkeypatch.setattr(learners, "_RIDGE_ON_TRUST", 0)
    monkeypatch.setattr(learners, "_BUDGET", 1)
    tried, predictions = set(), learners.Ridge.predictions
    monkeypatch.setattr(
        learners.Ridge, "predictions", lambda *a: tried.add(type(a[0])) or predictions(*a)
    )
    error_of(*simulated(truth, n=200, p=1500)[:2])
    assert (learners.Ridge in tried) == wanted


@pytest.mark.parametrize("adjusted", [False, True])
@pytest.mark.parametrize("keep", [None, 30])
def test_noise_shows_no_gain(adjusted, keep):
    """With so many predictors, any look at the held-out samples would pass for one."""
    X, Y, _ = simulated("none", n=40, p=20_000, q=30)
    Z = np.random.default_rng(1).normal(size=(40, 8)) if adjusted else None
    validation = xs.analyze(X[:40], Y[:40], covariates=Z, keep=keep).validation
    assert validation.model_error > 0.99 * validation.baseline_error


@pytest.mark.parametrize(
    ("model", "covariates", "verdict"),
    [
        (1.019, 1.036, "no clear gain over the mean."),
        (0.511, 1.5, "50% less error than the mean."),
        (0.511, None, "50% less error than the mean."),
        (0.6, 0.8, "25% less error than the covariates alone."),
    ],
)
def test_the_model_must_beat_the_better_baseline(model, covariates, verdict):
    assert about_prediction(Validation(5, model, 1.022, covariates, 0.002)).endswith(verdict)


def test_the_report_judges_by_the_mean_if_covariates_do_harm():
    X, Y, _ = simulated("none", n=40, p=50, q=10)
    Z = np.random.default_rng(1).normal(size=(40, 12))
    analysis = xs.analyze(X[:40], Y[:40], covariates=Z)
    assert analysis.validation.covariates_error > analysis.validation.mean_error
    assert "not clearly better than such a guess" in xs.render_report(analysis)


def test_each_response_has_its_own_r_squared():
    X, Y, B = simulated("own", n=300)
    Y[:, 4], Y[:, 5] = Y[:, 4] - X @ B[:, 4], 7
    found = xs.analyze(X[:300], Y[:300]).responses["held_out_r2"]
    assert_allclose(found, [1.5**2 / (1 + 1.5**2)] * 4 + [0, np.nan], atol=0.07)


@pytest.mark.parametrize("truth", ["dense", "own"])
@pytest.mark.parametrize("unit", [1, 100])
@pytest.mark.filterwarnings("ignore:Took cells for missing")
def test_a_wild_cell_does_little_harm(truth, unit):
    X, Y = (unit * A for A in simulated(truth)[:2])
    clean, analysis = error_of(X, Y)
    for side, row in [(0, 3), (1, 3), (0, N)]:
        spoilt = [X.copy(), Y.copy()]
        spoilt[side][row, 0] = -999
        again = xs.analyze(spoilt[0][:N], spoilt[1][:N])
        assert error(again.predict(spoilt[0][N:]), Y) < 1.1 * clean
        assert again.validation.model_error > 0.95 * analysis.validation.model_error


@pytest.mark.parametrize("code", [-999, 9999])
def test_a_common_code_for_missing_is_a_gap(code):
    X, Y, _ = simulated("own")
    X[:15, 0] = Y[20:50, 1] = np.nan
    coded = xs.analyze(*(np.nan_to_num(A[:N], nan=code) for A in (X, Y)))
    assert error(coded.predict(X[N:]), Y) == pytest.approx(error_of(X, Y)[0], 0.03)


def test_wild_cells_are_named():
    X, Y, _ = simulated("own")
    X[3, 1] = Y[4, 2] = X[N, 0] = -999
    analysis = xs.analyze(X[:N], Y[:N])
    assert "1 predictor: 'x1'" in analysis.notes[-2] and "1 response: 'y2'" in analysis.notes[-1]
    with pytest.warns(xs.XysieveWarning, match="far outside those of training: 'x0'"):
        wild = analysis.predict(X[N:])
    X[N, 0] = np.nan
    assert wild.equals(analysis.predict(X[N:]))


def test_a_wild_covariate_does_little_harm():
    X, Y, _ = simulated("own", p=30)
    Z = pd.DataFrame({"age": np.random.default_rng(1).normal(50, 10, len(X)), "site": 0.0})
    Z.loc[[7, 8, N + 1], "site"] = 1  # a rare level is no mistake
    Y += Z.to_numpy() @ [[0.2], [5]]
    clean = xs.analyze(X[:N], Y[:N], covariates=Z[:N]).predict(X[N:], Z[N:])
    Z.loc[[3, N], "age"] = 5000, -999  # in training, a code would take its sample out
    analysis = xs.analyze(X[:N], Y[:N], covariates=Z[:N])
    assert any("for missing in 1 covariate: 'age'" in note for note in analysis.notes)
    with pytest.warns(xs.XysieveWarning, match="far outside those of training: 'age'\\.$"):
        predicted = analysis.predict(X[N:], Z[N:])
    assert error(predicted, Y) < 1.1 * error(clean, Y)
    assert_allclose(predicted.iloc[1], clean.iloc[1], atol=1)


def test_the_samples_of_a_subject_are_one_piece_of_evidence():
    """Four copies of each sample make the gain no more certain."""
    X, Y, _ = simulated("shared", p=20)
    once, options = load_study(X[:40], Y[:40]), ScreeningOptions()
    subjects = np.repeat(np.arange(40), 4)
    copied = load_study(X[subjects], Y[subjects], subjects=subjects)
    plain, repeated = (fit_model(data_of(x, options), options).validation for x in (once, copied))
    assert repeated.gain_std_error == pytest.approx(plain.gain_std_error, 0.15)


def test_a_model_too_large_for_memory_is_refused(monkeypatch):
    X, Y, _ = simulated("own", n=1000, q=1)
    data = data_of(load_study(X, Y), options := ScreeningOptions())
    monkeypatch.setattr(memory, "memory_limit", lambda: 3e6)
    with pytest.raises(xs.InputError, match=r"a model of 300 predictors on 1,400 samples.*keep"):
        fit_model(data, options)


def test_a_heavy_tail_that_is_real_is_followed():
    X, _, B = simulated("shared")
    X = np.exp(X)
    Y = X @ B + np.random.default_rng(1).normal(size=(len(X), 6))
    assert error_of(X, Y)[0] < 1.5 * error(X[N:] @ B, Y)


def test_rare_alleles_are_no_outliers():
    rng = np.random.default_rng(0)
    X = rng.binomial(2, 0.02, (700, 50)).astype(np.int8)
    Y = 4.0 * X[:, :2] + rng.normal(size=(700, 2))
    assert error_of(X, Y)[0] < 1.1 * error(4.0 * X[300:, :2], Y)


@pytest.mark.parametrize(("factor", "offset"), [(1e-200, 0), (1e200, 0), (1, 1e9), (-3, 5)])
@pytest.mark.filterwarnings("error")
def test_the_units_of_x_do_not_matter(factor, offset):
    X, Y, _ = simulated("dense", p=60)
    plain, moved = (xs.analyze(x[:N], Y[:N]).predict(x[N:]) for x in (X, X * factor + offset))
    assert_allclose(moved, plain, atol=2e-3)


def test_many_responses_are_saved_as_two_factors(tmp_path):
    X, Y, _ = simulated("dense", n=30, p=400, q=300)
    analysis = xs.analyze(X[:30], Y[:30])
    analysis.save(tmp_path)
    with np.load(tmp_path / "model.npz", allow_pickle=False) as arrays:
        assert arrays["coef"].size + arrays["axes"].size < 400 * 300 / 2
    assert xs.Analysis.load(tmp_path).predict(X).equals(analysis.predict(X))
    ridge = RidgeCV(np.geomspace(1, 1e4, 20)).fit(X[:30], Y[:30])
    assert error(analysis.predict(X[30:]), Y) < 1.02 * error(ridge.predict(X[30:]), Y)


def test_a_pool_too_small_for_x_keeps_what_matters(monkeypatch):
    X, Y, _ = simulated("own", p=2000)
    whole = error_of(X, Y)[0]
    monkeypatch.setattr(pool, "POOL_CELLS", 1)
    monkeypatch.setattr(pool, "_NARROWEST_POOL", 90)
    assert error_of(X, Y)[0] == pytest.approx(whole, 0.03)


def test_keep_limits_the_model():
    assert 0 < len(error_of(*simulated("dense")[:2], keep=20)[1].model.predictors) <= 20


COLUMNS = [
    lambda rng, n: rng.normal(size=n),
    lambda rng, n: np.exp(3 * rng.normal(size=n)),
    lambda rng, n: rng.binomial(2, 0.05, n),
    lambda rng, n: np.full(n, 3),
    lambda rng, n: np.arange(n) == 0,
    lambda rng, n: 1e12 + rng.normal(size=n),
]


@given(st.integers(0, 999), st.sampled_from([16, 40]), st.sampled_from([1, 30]), st.booleans())
@pytest.mark.filterwarnings("error::RuntimeWarning:xysieve.prediction", "ignore:Took cells")
def test_any_mix_of_awkward_columns_gives_finite_numbers(seed, n, p, adjusted):
    rng = np.random.default_rng(seed)
    table = np.column_stack([make(rng, n) for make in rng.choice(COLUMNS, p + 3)]).astype(float)
    table[rng.random(table.shape) < rng.choice([0, 0, 0.1, 0.6, 1], p + 3)] = np.nan
    X, Y = table[:, :p], np.column_stack([table[:, p:], rng.normal(size=n)])
    Z = np.column_stack([rng.normal(size=n), np.arange(n) == 1]) if adjusted else np.empty((n, 0))
    options = ScreeningOptions()
    model, validation, *_ = fit_model(
        data_of(load_study(X, Y, Z if adjusted else None), options), options
    )
    assert np.isfinite(validation.model_error)
    assert (np.isfinite(model.predict(X[:, model.columns], Z)) == ~np.isnan(Y).all(axis=0)).all()


def test_x_is_read_twice(monkeypatch, tmp_path):
    X, Y, _ = simulated("dense", p=10_000)
    np.save(tmp_path / "X.npy", X[:N])
    read, loader = [], View._loader
    monkeypatch.setattr(View, "_loader", lambda x, at: read.append(len(at)) or loader(x, at))
    xs.analyze(tmp_path / "X.npy", Y[:N])
    assert 20_000 <= sum(read) < 25_000


def test_a_minor_predictor_may_be_absent_or_wholly_missing():
    X, Y, _ = simulated("dense")
    X = pd.DataFrame(X).add_prefix("g")
    analysis, new = xs.analyze(X[:N], Y[:N]), X[N:].copy()
    minor = analysis.model.predictors[analysis.model.coefficients.influence.argmin()]
    with pytest.warns(xs.XysieveWarning, match=f"no value of 1 predictor.*{minor}"):
        assert_allclose(
            analysis.predict(new.assign(**{minor: np.nan})), analysis.predict(new), atol=0.1
        )
    with pytest.warns(xs.XysieveWarning, match=f"no value of 1 predictor.*{minor}"):
        absent, empty = map(
            analysis.predict, [new.drop(columns=minor), new.assign(**{minor: np.nan})]
        )
    assert absent.equals(empty)
    with pytest.raises(xs.InputError, match="lacks 100 predictors"):
        analysis.predict(new.iloc[:1, 100:])
    new.iloc[:, :100] = np.nan
    with pytest.raises(xs.InputError, match="no value of 100 predictors"):
        analysis.predict(new)
