"""The whole job, against simulations with a known truth."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from sklearn.decomposition import PCA

import xysieve as xs

TRUE_GENES = {"g0", "g1", "g2", "g3"}


def having(analysis, role):
    return analysis.responses.query("role == @role")["response"].tolist()


def test_it_finds_the_truth(study):
    analysis = xs.analyze(*study)
    assert set(analysis.predictors.query("significant")["predictor"]) == TRUE_GENES
    assert having(analysis, "dynamic") == ["m0", "m1", "m2", "m3", "m4"]
    assert analysis.record.ancillaries["m0"] == ["m5"]
    assert analysis.validation.beats_baseline
    X, Y = study
    fitted = sm.OLS(Y["m0"], sm.add_constant(X[sorted(TRUE_GENES)].join(Y["m5"]))).fit()
    rows = analysis.coefficients.query("response == 'm0'")
    assert_allclose(rows["adjusted_estimate"], fitted.params[rows["predictor"]])


def test_noise_gives_no_evidence_and_the_same_columns(study):
    X, Y = study
    noise, signal = xs.analyze(X.iloc[:, 4:], Y), xs.analyze(X, Y)
    assert (noise.responses["role"] == "static").all()
    assert noise.responses["inconclusive"].all()
    assert noise.coefficients.empty
    assert "no evidence" in repr(noise)
    assert not noise.validation.beats_baseline
    assert noise.validation.model_error < 1.02 * noise.validation.mean_error
    for table in ("predictors", "responses", "coefficients"):
        assert getattr(noise, table).columns.tolist() == getattr(signal, table).columns.tolist()


def test_noise_rarely_gives_a_dynamic_response():
    rngs = map(np.random.default_rng, range(20))
    runs = [xs.analyze(rng.normal(size=(60, 500)), rng.normal(size=(60, 10))) for rng in rngs]
    assert sum(bool(having(run, "dynamic")) for run in runs) <= 2


@pytest.mark.parametrize("gaps", [0, 0.1])
@pytest.mark.parametrize("adjusted", [False, True])
def test_the_held_out_error_is_that_of_new_samples(gaps, adjusted):
    rng = np.random.default_rng(1)
    X, Z = rng.normal(5, 2, (1300, 400)), rng.normal(3, 1, (1300, 1))
    X[:, :3] += adjusted * Z
    Y = (0.5 * X[:, :3] + 2 * adjusted * Z + rng.normal(size=(1300, 3))) * [1, 100, 0.01]
    X[rng.random(X.shape) < gaps] = np.nan
    seen = np.where(rng.random((300, 3)) < gaps, np.nan, Y[:300])
    analysis = xs.analyze(X[:300], seen, covariates=Z[:300] if adjusted else None)
    predicted = analysis.predict(X[300:], Z[300:] if adjusted else None).to_numpy()
    error = np.mean(((predicted - Y[300:]) / Y.std(axis=0)) ** 2)
    assert error == pytest.approx(analysis.validation.model_error, rel=0.15)
    assert error < 0.7 * analysis.validation.baseline_error


def test_results_ignore_row_order_and_threads(study):
    X, Y = study
    one, other = (
        xs.analyze(X, Y, n_jobs=1),
        xs.analyze(X.sample(frac=1, random_state=0), Y, n_jobs=2),
    )
    for table in ("predictors", "responses", "coefficients"):
        assert_frame_equal(getattr(one, table), getattr(other, table), rtol=1e-6)
    assert_frame_equal(one.predict(X), other.predict(X), rtol=1e-6)


@pytest.mark.parametrize("p", [40, 300])
def test_principal_components(study, p):
    X, Y = study[0].iloc[:, :p], study[1]
    analysis = xs.analyze(X, Y, reduce="pca", components=3, roles={"m0": "dynamic"})
    scores = PCA(3, svd_solver="full").fit_transform((X - X.mean()) / X.std())
    expected = sm.OLS(Y["m0"].to_numpy(), sm.add_constant(scores)).fit().params[1:]
    assert analysis.coefficients["predictor"].tolist() == ["PC1", "PC2", "PC3"]
    assert_allclose(analysis.coefficients["estimate"].abs(), np.abs(expected))
    shares = PCA().fit((X - X.mean()) / X.std()).explained_variance_ratio_.cumsum()
    assert len(xs.analyze(X, Y, reduce="pca").record.regressors) == min(
        (shares < 0.8).sum() + 1, 30
    )


def test_the_other_routes(study):
    X, Y = study
    split = xs.analyze(X, Y, reduce="lasso")
    assert set(split.record.regressors) >= TRUE_GENES
    assert split.responses["n_observed"].max() == 60
    assert xs.analyze(X.iloc[:, :30], Y).record.regressors == X.columns[:30].tolist()
    with pytest.raises(xs.InputError, match=r"300 regressors leave nothing.*reduce"):
        xs.analyze(X, Y, reduce="none")


def test_a_collinear_predictor_is_left_out_of_the_roles(study):
    X, Y = study
    analysis = xs.analyze(X.assign(twin=2 * X["g1"]), Y)
    assert set(analysis.record.regressors) == TRUE_GENES
    assert analysis.predictors.set_index("predictor")["signal"]["twin"] == "g1"


def test_covariates_reach_the_roles(study):
    X, Y = study
    site = pd.Series(np.where(X["g0"] > 0, "north", "south"), X.index, name="site")
    Y = Y.assign(m9=Y["m9"] + 3 * (site == "north"))
    assert "m9" in having(xs.analyze(X, Y), "dynamic")
    assert "m9" not in having(xs.analyze(X, Y, covariates=site), "dynamic")


def test_options_of_response_selection(study):
    analysis = xs.analyze(
        *study, response_method="lasso", bootstrap=5, penalties=xs.Penalties(gamma1=1)
    )
    assert having(analysis, "dynamic") == ["m0", "m1", "m2", "m3", "m4"]
    assert analysis.responses["frequency_dynamic"][:5].tolist() == [1] * 5
    with pytest.raises(xs.InputError, match="responses that Y lacks: 'nope'"):
        xs.analyze(*study, roles={"nope": "dynamic"})


@pytest.mark.parametrize("method", ["mrcc2", "mcc", "dcs"])
@pytest.mark.parametrize(("n", "p", "q"), [(10, 1, 1), (10, 50, 30), (12, 2, 80)])
def test_tiny_and_awkward_studies(method, n, p, q):
    rng = np.random.default_rng(2)
    X, Y = rng.integers(3, size=(n, p + 2)) * 1.0, rng.normal(size=(n, q + 2))
    X[:, -1], X[1:, -2], Y[:, -1], Y[1:, -2] = 1, np.nan, 2, np.nan
    analysis = xs.analyze(X, Y, method=method)
    assert_allclose(analysis.predict(X).iloc[:, -1], 2)
    assert np.isfinite(analysis.predict(X).to_numpy()).all()
    assert np.isfinite(analysis.validation.model_error)
    assert len(analysis.record.set_aside_predictors) == 2


def test_groups(study):
    X, Y = (frame.T for frame in study)
    X, Y = X.assign(chromosome=[1] * 150 + [2] * 149 + [3]), Y.assign(chromosome=[1] * 6 + [2] * 6)
    grouped = xs.analyze(X, Y, by="chromosome")
    alone = xs.analyze(study[0].iloc[:, :150], study[1].iloc[:, :6])
    assert_frame_equal(grouped.groups["1"].coefficients, alone.coefficients)
    assert grouped.summary[["group", "significant", "dynamic"]].to_numpy().tolist() == [
        ["1", 4, 5],
        ["2", 0, 0],
    ]
    assert "1 predictor in '3'" in repr(grouped)
