"""Text as predictors and covariates: levels, their spellings and their reference."""

import subprocess
import sys

import anndata
import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

import xysieve as xs
from xysieve.options import ReadOptions
from xysieve.study import code_covariates, load_study


@pytest.fixture
def design(X):
    columns = {"diet": ["fat", "chow", "fish"] * 8, "age": np.arange(24.0) ** 2 % 17}
    return pd.DataFrame(columns | {"sex": ["m", "f"] * 12}, X.index)


def columns_of(study):
    return pd.DataFrame(study.X.take(np.arange(study.X.shape[1])), columns=study.predictor_names)


@pytest.mark.parametrize(
    ("usual", "odd"),
    [
        ("male", "Male"),
        ("male", "MALE."),
        ("male", "ｍａｌｅ"),
        ("high fat", "High  Fat"),
        ("non smoker", "nonsmoker"),
        ("No", "no"),
    ],
)
def test_spellings_of_a_word_are_one_level(usual, odd, X, Y, write):
    column = pd.Series([odd, usual, usual, "a"] * 6, X.index, name="c")
    with pytest.warns(xs.XysieveWarning, match=f"read {odd!r} as {usual!r}"):
        study = load_study(X, Y, write(column))
    assert set(study.coding.levels["c"]) == {"a", usual} and len(study.notes) == 1
    new = pd.DataFrame({"c": [odd, usual.upper(), "a"]})
    np.testing.assert_array_equal(code_covariates(new, 3, study.coding)[1], study.covariates[1:4])


@pytest.mark.parametrize(
    "codes", ["AA Aa aa", "A/A A/a a/a", "AABB AaBb aabb", "B b c", "1.5 15 x"]
)
def test_short_codes_stay_apart(codes, X, Y):
    column = pd.Series(codes.split() * 8, X.index, name="c")
    assert len(load_study(X, Y, column).coding.names) == 2


@pytest.mark.parametrize("initials", ["MMmFFf", "yyYnnN"])
def test_initials_of_sex_and_of_yes_and_no_are_words(initials, X, Y):
    with pytest.warns(xs.XysieveWarning, match="read"):
        study = load_study(X, Y, pd.Series([*initials] * 4, X.index, name="c"))
    np.testing.assert_array_equal(study.covariates[:, 0], [1, 1, 1, 0, 0, 0] * 4)
    new = pd.DataFrame({"c": [initials[2]]})
    assert code_covariates(new, 1, study.coding)[1] == 1


def test_a_text_predictor_is_coded(design, Y, write):
    options = ReadOptions(predictors=["Diet"])
    for given in (design, write(design), write(design.T, "turned")):
        study = load_study(given, Y, ["age", "sex"], options=options)
        table = columns_of(study)
        assert list(table) == ["age", "diet[fat]", "diet[fish]"]
        assert study.filters.verdicts.astype(bool).tolist() == [True, False, False]
        np.testing.assert_array_equal(table.iloc[:, 1:], [[1, 0], [0, 0], [0, 1]] * 8)
        np.testing.assert_array_equal(np.hstack([load() for load in study.X.blocks(2)]), table)
        assert study.predictors.coding.terms(table.columns).tolist() == [0, 1, 1]
        assert study.readings[0].set_apart == ()


def test_a_table_of_text_alone_needs_no_option(design, Y, write):
    for given in (design["diet"], write(design[["diet"]]), write(design[["diet"]].T, "turned")):
        assert list(load_study(given, Y).predictor_names) == ["diet[fat]", "diet[fish]"]
    assert list(load_study(design, Y, ["age", "diet"]).predictor_names) == ["age", "sex[m]"]


def test_the_reference_is_the_first_level_or_a_chosen_one(design, Y, refusal):
    text = design[["diet", "sex"]]
    for reference in (["fish", "sex=m"], {"diet": "Fish", "sex": "m"}):
        study = load_study(text, Y, options=ReadOptions(reference=reference))
        assert list(study.predictor_names) == ["diet[chow]", "diet[fat]", "sex[f]"]
    ordered = design["diet"].astype(pd.CategoricalDtype(["fish", "none", "fat", "chow"]))
    assert list(load_study(ordered, Y).predictor_names) == ["diet[fat]", "diet[chow]"]
    assert "'diet=chow', 'diet=fat'" in refusal(text, Y, options=ReadOptions(reference="meat"))


def test_text_beside_numbers_is_never_passed_over_in_silence(X, Y, design, write):
    wider = X.join(design["diet"])
    for given in (wider, write(wider), write(wider.T, "turned")):
        with pytest.warns(xs.XysieveWarning, match="'diet': to test them, name them in --pred"):
            assert load_study(given, Y).X.shape == X.shape


def test_a_text_predictor_among_anndatas_annotations(X, Y, design):
    with pd.option_context("future.infer_string", False):
        data = anndata.AnnData(X.to_numpy(), design)
    study = load_study(data, Y, options=ReadOptions(predictors=["sex", "3"]))
    assert list(study.predictor_names[study.filters.verdicts == 0]) == ["3", "sex[m]"]


def test_unusable_text_predictors(design, Y, refusal):
    options = ReadOptions(predictors="diet")
    gap = load_study(design.replace({"diet": {"fat": None}}), Y, options=options)
    assert len(gap.dropped_samples["missing text predictor"]) == 8 and gap.X.shape == (16, 2)
    assert "'a' in every sample" in refusal(design.assign(diet="a"), Y, options=options)
    assert "both predictor and covariate" in refusal(design, Y, "diet", options=options)


def test_an_experiment_from_the_command_line(design, write, tmp_path):
    rng = np.random.default_rng(0)
    means = np.exp(rng.normal(6, 1, 80) + rng.normal(0, 0.1, (24, 80)))
    means[:, :4] *= np.where(design["diet"] == "fish", 4, 1)[:, None]
    counts = pd.DataFrame(rng.poisson(means * rng.uniform(1, 3, (24, 1))), design.index)
    files = write(design, "samples.csv"), write(counts.add_prefix("gene").T, "counts.csv")
    options = "--predictors diet --covariates age,sex --y-transform cpm --reference fat --out"
    command = [sys.executable, "-m", "xysieve", "responses", *files, *options.split()]
    subprocess.run([*command, tmp_path / "run"], check=True, capture_output=True)
    run = xs.Analysis.load(tmp_path / "run")
    assert set(run.responses.query("role == 'dynamic'")["response"]) >= {"gene0", "gene3"}
    effects = run.coefficients.set_index(["response", "predictor"])["ols_estimate"]["gene0"]
    y = load_study(np.ones(24), files[1], options=ReadOptions(y_transform="cpm")).Y[:, 0]
    fit = smf.ols("y ~ C(diet, Treatment('fat')) + age + sex", design.assign(y=y)).fit()
    np.testing.assert_allclose(effects[["diet[chow]", "diet[fish]"]], fit.params[1:3], rtol=1e-4)
    predicted = run.predict(design[2::-1])["gene0"]
    assert predicted.iloc[0] - predicted.iloc[2] == pytest.approx(2, abs=0.4)


def test_the_estimator_codes_text_and_tests_its_levels_together(design, Y):
    Y["trait1"] += 30 * (design["diet"] == "fish")
    model = xs.ResponseSelector().fit(design, Y)
    assert model.predictor_names_ == ["diet[fat]", "diet[fish]", "age", "sex[m]"]
    assert list(model.feature_names_in_) == list(design) and model.roles_[0] == "dynamic"
    fit = smf.ols("trait1 ~ diet + age + sex", design.join(Y)).fit()
    np.testing.assert_allclose(model.ols_coef_[0], fit.params.iloc[[1, 2, 4, 3]])
    np.testing.assert_allclose(model.predict(design[2:3]), model.predict(design)[2:3])
    with pytest.raises(xs.InputError, match="new level 'meat'"):
        model.predict(design.assign(diet="meat"))


def test_roles_do_not_depend_on_the_reference(design, Y):
    runs = [xs.analyze(design["diet"], Y, reference=level) for level in ("chow", "fish")]
    np.testing.assert_allclose(*(run.responses["p_value"] for run in runs), rtol=1e-6)


def test_all_levels_are_estimated_when_other_columns_are_set_aside(X, Y, design):
    Y["trait1"] += 30 * (design["diet"] == "fish")
    table = xs.analyze(X.join(design), Y, predictors="diet").coefficients
    assert table.query("response == 'trait1'")["predictor"].tolist() == ["diet[fat]", "diet[fish]"]
