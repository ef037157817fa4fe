"""Levels that look like numbers: doses, bands and group codes. And columns that are not used."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose, assert_array_equal

import xysieve as xs
from xysieve.options import ReadOptions
from xysieve.study import load_study

DIET = ReadOptions(predictors="diet")
LABELS = [
    ["0mg", "5mg", "10mg"],
    ["0", "5 mg", "10 mg"],
    ["0", "5mg"],
    ["5mg", "10mg", "vehicle"],
    ["0%", "10%"],
    ["<40", "40-60", ">60"],
    ["0mg", "0.25mg", "0.5mg"],
    ["6h", "24h"],
    [f"{hours} h" for hours in (0, 1, 2, 4, 8, 12, 24, 48)],
]
MEASURED = {
    "unit": [f"{12 + k % 20 / 10} mg" for k in range(24)],
    "typo": ["1", "2", "3"] * 7 + ["1", "2", "3o"],
    "limit": ["<0.01"] * 20 + ["0.5", "0.5", "0.7", "0.7"],
    "limit alone": ["<0.01"] * 24,
    "infinite": [*range(23), np.inf],
    "logs of zero": ["0", "-inf", "inf"],
    "failed formulas": ["0", "#DIV/0!", "#VALUE!"],
}


@pytest.fixture
def sheet(X):
    columns = {"diet": ["fat", "chow"] * 12, "age": np.arange(24.0) ** 2 % 17 + 4}
    return pd.DataFrame(columns | {"group": [1, 2, 3] * 8, "weight": np.sqrt(range(24))}, X.index)


@pytest.fixture(params=["frame", "file", "turned"])
def saved(request, write):
    return {"frame": lambda x: x, "file": write, "turned": lambda x: write(x.T)}[request.param]


def with_column(sheet, cells):
    return sheet.assign(dose=np.resize(np.array(cells, object), 24)).iloc[:, [0, 1, 2, 4, 3]]


def in_use(X, Y, covariates=None, **options):
    study = load_study(X, Y, covariates, options=ReadOptions(**options))
    table = pd.DataFrame(study.X.take(np.arange(study.X.shape[1])), columns=study.predictor_names)
    return table if study.filters.verdicts is None else table.loc[:, study.filters.verdicts == 0]


@pytest.mark.parametrize("labels", LABELS, ids=" ".join)
def test_a_few_repeated_labels_are_levels(labels, sheet, Y, saved):
    given = with_column(sheet, labels)
    dummies = given["dose"].to_numpy(object)[:, None] == np.array(labels[1:], object)
    named = in_use(saved(given), Y, predictors="dose")
    assert list(named) == [f"dose[{label}]" for label in labels[1:]]
    assert_array_equal(named, dummies)
    with pytest.warns(xs.XysieveWarning, match="set apart: 'diet', 'dose'"):
        assert list(in_use(saved(given), Y)) == ["age", "group", "weight"]


@pytest.mark.parametrize("labels", LABELS, ids=" ".join)
def test_so_they_are_in_a_covariate_and_in_a_sheet_without_numbers(labels, sheet, Y, write):
    given = with_column(sheet, labels)
    for X in (given, write(given)):
        assert set(load_study(X, Y, "dose", options=DIET).coding.levels["dose"]) == set(labels)
    for X in (given[["diet", "dose"]], write(given[["diet", "dose"]])):
        assert list(in_use(X, Y)) == ["diet[fat]", *(f"dose[{label}]" for label in labels[1:])]


def test_two_samples_to_a_dose_are_enough(sheet, Y, write):
    given = write(with_column(sheet, LABELS[0])[:6])
    assert list(in_use(given, Y[:6], predictors="dose")) == ["dose[5mg]", "dose[10mg]"]
    assert load_study(given, Y[:6], "dose", options=DIET).covariates.shape == (6, 2)


@pytest.mark.parametrize("cells", [["0"] * 21 + ["5mg"] * 3, ["5mg"] * 22 + ["10mg", "20mg"]])
def test_few_samples_may_have_a_dose(cells, sheet, Y, write):
    given = with_column(sheet, cells)
    for X in given, write(given):
        with pytest.warns(xs.XysieveWarning, match="set apart: 'diet', 'dose'"):
            assert list(in_use(X, Y)) == ["age", "group", "weight"]
        assert set(load_study(X, Y, "dose", options=DIET).coding.levels["dose"]) == set(cells)


def test_a_wide_table_of_percentages_is_badly_written(Y, refusal):
    shares = np.random.default_rng(0).choice(["0%", "50%", "100%"], (24, 300))
    assert "is not a number" in refusal(pd.DataFrame(shares, Y.index).add_prefix("g"), Y)


def test_a_table_that_was_read_sets_doses_apart(sheet, write):
    table = xs.read_table(write(with_column(sheet, LABELS[0])))
    assert list(table.to_frame()) == ["age", "group", "weight"]


@pytest.mark.parametrize("kind", [list, set, np.array, dict.fromkeys])
def test_a_column_of_lists_is_set_apart(kind, X, Y):
    tags = [kind([1, 2]), kind([3])] * 12
    with pytest.warns(xs.XysieveWarning, match="set apart: 'tags'"):
        found = xs.screen(X.assign(tags=tags), Y.assign(tags=tags))
    assert_allclose(found.pvalues, xs.screen(X, Y).pvalues)


def test_labels_beside_the_responses_are_none(X, Y, write):
    study = load_study(X, write(Y.assign(dose=LABELS[0] * 8)))
    assert list(study.response_names) == list(Y) and study.readings[1].set_apart == ("dose",)


@pytest.mark.parametrize("cells", MEASURED.values(), ids=MEASURED)
def test_a_faulty_column_stops_only_the_runs_that_use_it(cells, sheet, Y, saved):
    given, options = saved(with_column(sheet, cells)), {"predictors": ["diet", "age"]}
    clean, found = (xs.screen(x, Y, covariates="weight", **options) for x in (sheet, given))
    assert_allclose(np.delete(found.pvalues, 2), clean.pvalues)
    for use in ({"predictors": "age", "x_transform": "clr"}, {"predictors": ["age", "dose"]}):
        with pytest.raises(xs.InputError, match=r"'dose'.*(not a number|infinite|every sample)"):
            xs.screen(given, Y, **use)


def test_a_constant_word_is_no_predictor_unless_it_is_named(sheet, Y):
    with pytest.warns(xs.XysieveWarning, match="set apart: 'species'"):
        assert list(in_use(sheet[["diet"]].assign(species="mouse"), Y)) == ["diet[fat]"]


@pytest.mark.parametrize("kind", [int, float, str])
def test_a_categorical_of_numbers_has_levels(kind, sheet, Y, tmp_path):
    given = sheet[["group", "age"]].astype({"group": kind})
    given["group"] = pd.Categorical(given["group"], [*map(kind, (2, 1, 3))])
    fit = smf.ols("trait1 ~ group + age", given.join(Y)).fit()
    names = ["group[1]", "group[3]", "age"]
    model = xs.ResponseSelector().fit(given, Y)
    assert model.predictor_names_ == names
    assert_allclose(model.ols_coef_[0], fit.params[1:])
    assert_allclose(model.predict(sheet[["group", "age"]]), model.predict(given))
    assert_array_equal(in_use(given, Y)[names], fit.model.exog[:, 1:])
    if kind is str:  # Parquet keeps no other categories
        given.to_parquet(tmp_path / "sheet.parquet")
        assert set(in_use(tmp_path / "sheet.parquet", Y)) == set(names)


@pytest.mark.parametrize("reference", ["2", "2.0", "Group=2", {"group": 2}, 2])
@pytest.mark.parametrize("predictors", [None, ["group", "age"]])
def test_a_reference_makes_group_codes_levels(reference, predictors, sheet, Y, saved):
    found = in_use(saved(sheet[["age", "group"]]), Y, reference=reference, predictors=predictors)
    assert list(found) == ["age", "group[1]", "group[3]"]
    assert_array_equal(found.iloc[:, 1:], [[1, 0], [0, 0], [0, 1]] * 8)


def test_a_model_of_group_codes_predicts_each_groups_mean(sheet, Y, write):
    Y["trait1"] += 100 * (sheet["group"] == 2)
    run = xs.analyze(write(sheet.astype({"group": float})[["group"]]), Y, reference="1")
    assert set(run.effects["predictor"]) == {"group[2]", "group[3]"}
    means = Y["trait1"].groupby(sheet["group"]).mean()
    assert_allclose(run.predict(sheet[:3])["trait1"], means, atol=5)


def test_an_unclear_reference_names_the_way_out(sheet, Y, refusal):
    given = sheet.iloc[:, 1:].assign(cage=[0, 1] * 12)

    def message(reference, **options):
        return refusal(given, Y, options=ReadOptions(reference=reference, **options))

    assert "choose from 'group=1', 'cage=1'" in message("1")
    assert "choose from 'group=1', 'group=2', 'group=3'" in message("group=7")
    assert "as in group=1" in message("70")
    assert "--predictors" in message("group=1", predictors="age")


def test_the_estimator_calls_a_predictor_a_predictor(sheet, Y):
    model = xs.ResponseSelector().fit(sheet, Y)
    for gap in (None, "", "NA"):
        given = sheet.assign(diet=[gap, *sheet["diet"][1:]])
        for use in (model.predict, lambda X: xs.ResponseSelector().fit(X, Y)):
            with pytest.raises(xs.InputError, match="the predictor 'diet' has missing values"):
                use(given)


def test_the_estimator_tells_doses_from_measurements(sheet, Y):
    model = xs.ResponseSelector().fit(with_column(sheet, LABELS[1])[["dose"]], Y)
    assert model.predictor_names_ == ["dose[5 mg]", "dose[10 mg]"]
    with pytest.raises(xs.InputError, match="'dose' of X must hold numbers"):
        xs.ResponseSelector().fit(with_column(sheet, MEASURED["unit"]), Y)
