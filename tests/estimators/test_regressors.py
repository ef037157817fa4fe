import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse, stats
from sklearn import config_context
from sklearn.linear_model import Lasso
from sklearn.metrics import r2_score
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, cross_val_score
from sklearn.utils.estimator_checks import check_estimator

from xysieve import (
    Concord,
    InputError,
    MultiResponseLasso,
    ResponseSelector,
    Screener,
    XysieveWarning,
)
from xysieve.datasets import simulate_roles

regressors = pytest.mark.parametrize("kind", [ResponseSelector, MultiResponseLasso])
STUDY = simulate_roles("few_responses")
X = pd.DataFrame(STUDY.X).add_prefix("gene")
Y = pd.DataFrame(STUDY.Y).add_prefix("trait")


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "estimator",
    [ResponseSelector(), ResponseSelector("lasso"), MultiResponseLasso(), Concord(), Concord(0.2)],
    ids=repr,
)
def test_scikit_learns_checks(estimator):
    outcomes = check_estimator(estimator, on_fail=None)
    assert len(outcomes) > 30
    assert {x["check_name"]: x["exception"] for x in outcomes if x["status"] == "failed"} == {}


@regressors
def test_a_vector_target(kind):
    model, column = kind().fit(X, Y["trait0"]), kind().fit(X, Y[["trait0"]])
    assert model.coef_.shape == (1, 8)
    assert_allclose(model.predict(X), column.predict(X)[:, 0])
    assert_allclose(kind().fit(sparse.csr_array(X), Y["trait0"]).coef_, model.coef_)


@regressors
def test_model_selection_with_gaps(kind):
    gappy = Y.iloc[:, :6].mask(np.random.default_rng(0).random((100, 6)) < 0.1)
    assert cross_val_score(kind(), X, gappy, cv=3, error_score="raise").min() > 0.8


@regressors
@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        (X, Y.iloc[::-1], "different indexes"),
        (X.assign(gene3=np.inf), Y, "infinite values in 'gene3'"),
        (X.assign(gene3=np.nan), Y, "NaN.* in 'gene3'"),
        (X.assign(gene3="high"), Y, "'gene3' of X must hold numbers, not 'high'"),
        (X, Y.assign(trait2=-np.inf), "infinite values in 'trait2'"),
        (X, Y.assign(trait2="<0.1"), "'trait2' of y must hold numbers"),
        (X, STUDY.Y[1:], "100 samples, and y has 99"),
    ],
)
def test_bad_input_is_named(kind, X, y, message):
    with pytest.raises(InputError, match=message):
        kind().fit(X, y)


def test_lasso_of_one_response_is_the_ordinary_lasso():
    Z, y = stats.zscore(STUDY.X), STUDY.Y[:, 0]
    ours = MultiResponseLasso(0.1).fit(Z, y)
    assert_allclose(ours.coef_[0], Lasso(0.1, tol=1e-10).fit(Z, y).coef_, atol=1e-4)
    assert ours.optimality_residual_ <= 1e-4


def test_lasso_grid_and_splitters():
    model = MultiResponseLasso(cv=KFold(5)).fit(X, Y)
    assert len(model.alphas_) == 100
    assert model.alphas_[-1] / model.alphas_[0] == pytest.approx(0.01)
    grid = {"alpha": model.alphas_[::33]}
    search = GridSearchCV(MultiResponseLasso(), grid, cv=KFold(5), scoring="neg_mean_squared_error")
    assert_allclose(-search.fit(X, Y).cv_results_["mean_test_score"], model.cv_errors_[::33], 2e-3)
    assert_allclose(model.path(X, Y).coefs[model.cv_errors_.argmin()], model.coef_, atol=1e-4)


def test_selector_reports_by_name():
    with pytest.warns(XysieveWarning, match="constant: 'flat'.*collinear.*'twin'"):
        model = ResponseSelector().fit(X.assign(twin=X.gene0), Y.assign(flat=1.0))
    model = pickle.loads(pickle.dumps(model))
    assert list(model.roles_) == [*STUDY.roles, "static"]
    assert model.set_aside_responses_ == {"flat": "it is constant"}
    assert model.conf_int().shape == (21, 9, 2)
    assert_allclose(model.cov_params([1]).diagonal()[:8], model.stderr_[1, :8] ** 2)
    assert model.bootstrap(5).frequencies[0, 0] == 1
    summary = model.summary(0.9)
    assert "6 dynamic, 2 ancillary, 13 static" in str(summary)
    assert "trait6; trait7" in str(summary)
    assert_allclose(summary.coefficients.ci_low[:8], model.conf_int(0.9)[0, :8, 0])


def test_summary_keeps_names_as_text():
    summary = ResponseSelector().fit(X, Y.rename(columns={"trait0": "<b>\x1b"})).summary()
    assert "&lt;b&gt;" in summary._repr_html_()
    assert "\x1b" not in str(summary)


def test_roles_by_name():
    named = ResponseSelector(roles={"trait0": "dynamic", "trait6": "ancillary"}).fit(X, Y)
    assert list(named.roles_[[0, 1, 6]]) == ["dynamic", "static", "ancillary"]
    with pytest.raises(InputError, match="lacks: 'trait99'"):
        ResponseSelector(roles={"trait99": "dynamic"}).fit(X, Y)


def test_text_covariates():
    covariates = pd.DataFrame({"batch": np.where(X.gene0 > 0, "b", "a"), "age": np.arange(100)})
    shifted = Y.add(3.0 * (X.gene0 > 0), axis=0)
    model = ResponseSelector().fit(X, shifted, covariates=covariates)
    assert list(model.roles_) == list(STUDY.roles)
    assert model.covariate_names_ == ("batch[b]", "age")
    assert_allclose(model.covariate_coef_[:, 0], 3, atol=0.15)
    assert model.score(X, shifted, covariates=covariates) > 0.98
    with pytest.raises(InputError, match="needs the covariates 'batch', 'age'"):
        model.predict(X)
    with pytest.raises(InputError, match="'age' has missing"):
        model.fit(X, shifted, covariates=covariates.assign(age=np.nan))


@pytest.mark.parametrize(
    ("kind", "name"),
    [(ResponseSelector, "covariates"), (Screener, "covariates"), (MultiResponseLasso, "groups")],
)
def test_indexes_are_compared_when_x_has_none(kind, name):
    with pytest.raises(InputError, match=f"y and {name} have different indexes"):
        kind().fit(STUDY.X, Y, **{name: X["gene0"][::-1]})


def test_covariates_in_cross_validation():
    Z = pd.DataFrame({"batch": ["a", "b"] * 50, "age": np.arange(100.0)})
    y = Y.add(3.0 * (Z["batch"] == "b") + Z["age"] / 20, axis=0)
    by_hand = []
    for fit, test in KFold(2).split(X):
        model = ResponseSelector().fit(X.iloc[fit], y.iloc[fit], Z.iloc[fit])
        by_hand.append(r2_score(y.iloc[test], model.predict(X.iloc[test], Z.iloc[test])))
    within = ResponseSelector(covariate_columns=["batch", "age"])
    assert_allclose(cross_val_score(within, X.join(Z), y, cv=2, scoring="r2"), by_hand)
    numbers = np.column_stack([Z["batch"] == "b", Z["age"], X])
    within.set_params(covariate_columns=[0, 1])
    assert_allclose(cross_val_score(within, numbers, y, cv=2), by_hand)
    with config_context(enable_metadata_routing=True):
        routed = cross_val_score(ResponseSelector(), X, y, cv=2, params={"covariates": Z})
    assert_allclose(routed, by_hand)


def test_the_lasso_keeps_groups_whole():
    """Each subject comes four times, so a model can pass by recognising them."""
    rng, groups = np.random.default_rng(0), np.repeat([f"s{i}" for i in range(20)], 4)
    noise, y = (np.repeat(rng.normal(size=(20, k)), 4, axis=0) for k in (60, 2))
    lasso = MultiResponseLasso(alphas=10)
    assert lasso.fit(noise, y).cv_errors_.min() < 0.1 * y.var()
    assert lasso.fit(noise, y, groups).cv_errors_.min() > 0.8 * y.var()
    by_splitter = lasso.set_params(cv=GroupKFold(4)).fit(noise, y, groups=groups).cv_errors_
    splits = list(GroupKFold(4).split(noise, y, groups))
    assert_allclose(by_splitter, lasso.set_params(cv=splits).fit(noise, y).cv_errors_)


@regressors
@pytest.mark.parametrize("scale", [1e200, 1e-200])
@pytest.mark.filterwarnings("error")
def test_extreme_units(kind, scale):
    plain, scaled = kind().fit(X, Y), kind().fit(X, Y * scale)
    assert_allclose(scaled.coef_ / scale, plain.coef_, atol=1e-5)
    assert scaled.score(X, Y * scale) == pytest.approx(plain.score(X, Y))


def test_too_many_predictors_give_the_intercept_and_a_pointer():
    with pytest.warns(XysieveWarning, match="no residual degrees.*reduce='pca'"):
        model = ResponseSelector().fit(X[:9], Y[:9])
    assert model.inconclusive_.all()
    assert_allclose(model.predict(X)[50], Y[:9].mean())


def test_concord_precision_is_in_the_datas_units():
    units = np.geomspace(1e-4, 1e4, 20)
    data = STUDY.Y * units + 7
    model = Concord(0).fit(data)
    assert_allclose(model.covariance_, np.cov(data.T, bias=True), rtol=1e-6)
    assert_allclose(model.omega_, Concord(0).fit(STUDY.Y).omega_, atol=1e-3)
    expected = stats.multivariate_normal(STUDY.Y.mean(axis=0), np.cov(STUDY.Y.T, bias=True))
    assert model.score(data) == pytest.approx(expected.logpdf(STUDY.Y).mean() - np.log(units).sum())
    model.set_params(alpha=0.3).fit(data)
    assert np.array_equal(model.precision_ == 0, model.omega_ == 0)


def test_concord_tuning_path_and_warm_start():
    tuned = Concord().fit(Y)
    assert tuned.alpha_ == tuned.alphas_[tuned.bic_.argmin()]
    assert_allclose(tuned.path(Y, [0.9, tuned.alpha_])[1].omega(), tuned.omega_, atol=2e-3)
    assert tuned.set_params(alpha=tuned.alpha_, warm_start=True).fit(Y).n_iter_ == 0
    with pytest.warns(XysieveWarning, match="'flat'"):
        assert not Concord(0.2).fit(Y.assign(flat=0.1)).precision_[-1].any()
