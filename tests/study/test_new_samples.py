"""A model finds its own predictors and covariates in a new table, or says why it cannot."""

from dataclasses import replace

import anndata
import msgspec
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from xysieve.core.errors import InputError, XysieveWarning
from xysieve.study import Coding, Trained, load_new_samples, load_study


def stored(record):
    return msgspec.json.decode(msgspec.json.encode(record), type=type(record))


def trained_on(X, Y, *columns):
    return stored(Trained.of(load_study(X, Y), np.array(columns, np.intp)))


def predictors(new, trained):
    return load_new_samples(new, None, trained).predictors


@pytest.fixture
def design(X):
    return pd.DataFrame({"age": np.arange(24.0) ** 2, "diet": ["b", "None", "a"] * 8}, X.index)


def coded(design):
    return np.column_stack([design["age"], design["diet"] == "a", design["diet"] == "b"])


def test_covariates_are_coded_as_in_training(X, Y, design, write):
    coding, trained = stored(load_study(X, Y, design).coding), trained_on(X, Y, 0)
    x, new = X.iloc[[5, 2]], design.iloc[[5, 2]]

    def covariates(given, x=x):
        return load_new_samples(x, given, trained, coding).covariates

    parts = [design[["diet"]], write(design["age"], "age.csv")]
    for given in (design, write(design), new.to_numpy(), design[["diet", "age"]], parts):
        assert_array_equal(covariates(given), coded(new))
    assert_array_equal(covariates(new, x.to_numpy()), coded(new))
    assert_array_equal(covariates(None, x.join(new)), coded(new))
    assert_array_equal(covariates(new["age"], anndata.AnnData(x, new[["diet"]])), coded(new))
    assert np.isnan(covariates(new.assign(diet=["a", None]))[1, 1:]).all()
    for given, cause in [
        (new.assign(diet="c"), "new level 'c'"),
        (new[:1], "lacks the samples 'TCGA-ZZ-0003'"),
        (new[["age"]], "no covariate 'diet'"),
        (None, "needs the covariates"),
    ]:
        with pytest.raises(InputError, match=cause):
            covariates(given)


def test_covariates_add_up(X, Y, design, write):
    age, diet = write(design["age"][::-1], "age.csv"), design[["diet"]]
    for x, y, given in [
        (X, Y, [age, diet]),
        (X, Y, (str(age), design, "age")),
        (X, Y.join(diet), ["diet", str(age)]),
        (X.join(diet), Y.join(design["age"]), ["age", "diet"]),
        (anndata.AnnData(X, design), Y[::-1], ["age", "DIET"]),
        (X, anndata.AnnData(Y[::-1], design[::-1]), ["age", "diet"]),
        (X, Y.join(diet), [design["age"].to_numpy(), "diet"]),
    ]:
        study = load_study(x, y, given)
        assert_array_equal(study.covariates, coded(design))
        assert (study.X.shape, study.Y.shape) == (X.shape, Y.shape)
    assert load_study(X, Y, [age, diet[1:]]).dropped_samples == {"not in covariates": [X.index[0]]}


def test_covariates_of_one_name_are_both_kept(X, Y, design):
    tables = [design[["age"]], np.sqrt(design[["age"]])]
    study = load_study(X, Y, tables)
    assert study.coding == Coding({"age": None, "age.1": None}, ("age", "age.1"))
    new = load_new_samples(X, tables, trained_on(X, Y), study.coding)
    assert_array_equal(new.covariates, np.hstack(tables))


def test_a_predictor_can_be_a_covariate(X, Y):
    study = load_study(X, Y, "GEN3")
    assert_array_equal(study.covariates, X[["GEN3"]])
    assert study.filters.settled(12).set_aside() == {"used as a covariate": [2]}


def test_a_predictor_stands_in_only_for_itself(X, Y):
    def covariates(study):
        trained = stored(Trained.of(study, np.array([0])))
        return load_new_samples(X, None, trained, study.coding).covariates

    assert_array_equal(covariates(load_study(X, Y, "GEN3")), X[["GEN3"]])
    for name in ("GEN3", "gen3"):
        with pytest.raises(InputError, match="'GEN3' in X is none of them"):
            covariates(load_study(X, Y.rename(columns={"trait1": name}), name))


def test_predictors_are_found_by_name_on_either_axis(X, Y, write):
    X = X.rename(columns={"GEN7": "GEN2"})
    for columns in ([6, 0], []):
        trained = trained_on(X, Y, *columns)
        for new in (X, X[:1]):
            for given in (new, new.T, write(new, "x"), write(new.T, "turned"), new.reset_index()):
                found = load_new_samples(given, None, trained)
                assert list(found.ids) == list(new.index)
                assert_array_equal(found.predictors, new.iloc[:, columns])
    with pytest.raises(InputError, match="lacks 2 predictors that the model uses: 'GEN3', 'GEN4'"):
        predictors(X.iloc[:, :2], trained_on(X, Y, 2, 0, 3))


@pytest.mark.parametrize("rows", [2, 12, 20])
def test_written_names_count_for_more_than_default_ones(rows, X, Y):
    X = pd.DataFrame(X.to_numpy()).add_prefix("x")
    trained = trained_on(X, Y.reset_index(drop=True), 1)
    assert_array_equal(predictors(X.iloc[:rows, :3], trained), X.iloc[:rows, [1]])


def test_predictors_without_names_are_found_by_position(X, Y):
    trained = trained_on(X, Y, 2)
    assert_array_equal(predictors(X.to_numpy(), trained), X[["GEN3"]])
    with pytest.raises(InputError, match="fitted on 13"):
        predictors(X.to_numpy(), replace(trained, width=13))


@pytest.mark.parametrize("column", [0, 11])
def test_repeated_names_in_another_order(column, X, Y, write):
    twice, wanted = X.rename(columns={"GEN12": "GEN1"}), X.iloc[:, [column]]
    numbered, trained = X.rename(columns={"GEN12": "GEN1.1"}), trained_on(twice, Y, column)
    assert_array_equal(predictors(numbered.iloc[:, ::-1], trained), wanted)
    assert_array_equal(predictors(twice, trained_on(numbered, Y, column)), wanted)
    for new, known in [
        (twice.iloc[:, ::-1], trained),
        (twice.iloc[:, 1:], trained),
        (twice.iloc[:, ::-1], trained_on(numbered, Y, column)),
    ]:
        with pytest.raises(InputError, match="'GEN1' repeats"):
            predictors(new, known)
    located = twice.T.rename_axis("gene").assign(chr=1, start=range(12))
    trained = trained_on(write(located), Y, column)
    for new in (located[::-1], located.iloc[[column, 3]], located.assign(chr="chr1")[::-1]):
        assert_array_equal(predictors(write(new), trained), wanted)


def test_a_groups_model_finds_repeated_names_in_the_whole_table(X, Y, write):
    x = X.rename(columns={"GEN3": "GEN1"}).T.rename_axis("gene").assign(chr=[1, 2] * 6)
    y = Y.T.rename_axis("gene").assign(chr=1)
    group = load_study(write(x, "x"), write(y, "y"), by="chr").split("chr")["1"]
    trained = stored(Trained.of(group, np.array([1])))
    assert_array_equal(predictors(write(x), trained), X[["GEN3"]])
    with pytest.raises(InputError, match="'GEN1' repeats"):
        predictors(write(x[::-1]), trained)


def test_a_predictor_without_any_value(X, Y):
    trained, new = trained_on(X, Y, 0, 2), X.assign(GEN3=np.nan)
    with pytest.raises(InputError, match="no value of 1 predictor that the model uses: 'GEN3'"):
        predictors(new, trained)
    with pytest.warns(XysieveWarning, match="'GEN3'"):
        assert_array_equal(predictors(new[:1], trained), new.iloc[:1, [0, 2]])


def test_counts_and_shares_are_told_apart(X, Y):
    counts = np.round(100 * np.exp(X))
    shares = counts.div(counts.sum(axis=1), axis=0)
    for known, new in [
        (shares, counts),
        (100 * shares, counts),
        (shares, 100 * shares),
        (counts, shares),
    ]:
        trained = trained_on(known, Y, 0, 5)
        for sample in range(24):
            assert_array_equal(
                predictors(known[sample:][:1], trained), known.iloc[[sample], [0, 5]]
            )
        with pytest.raises(InputError, match="bring it to that scale"):
            predictors(new, trained)
    calls = counts % 3
    for known, new in [(calls, calls / 2.5), (calls / 2.5, calls), (X, counts)]:
        assert_array_equal(predictors(new, trained_on(known, Y, 0)), new[["GEN1"]])
