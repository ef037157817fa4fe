"""Logarithms, size factors and prevalence, and the stop at counts that can be read in two ways."""

import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import gmean

import xysieve as xs
from xysieve.options import ReadOptions
from xysieve.pipeline.counts import refuse_ambiguous_counts
from xysieve.study import load_study, transforms


def counts(depths, features=80, level=5.0, seed=0):
    rng = np.random.default_rng(seed)
    means = np.exp(rng.normal(level, 1, features)) * rng.gamma(10, 0.1, (len(depths), features))
    table = pd.DataFrame(rng.poisson(means * depths[:, None]))
    return table.add_prefix(f"g{seed}_").add_prefix("s", axis=0)


DEPTHS = np.exp(np.random.default_rng(9).normal(0, 0.5, 60))
NOISE = pd.DataFrame(np.random.default_rng(8).normal(size=(60, 2)), counts(DEPTHS).index)


def transformed(table, kind):
    """The table as X, read in blocks and by columns, and as Y."""
    options = ReadOptions(x_transform=kind, y_transform=kind)
    study = load_study(table, table, options=options)
    blocks = [pickle.loads(pickle.dumps(load))() for load in study.X.blocks(7)]
    np.testing.assert_allclose(np.hstack(blocks), study.Y)
    part = study.X.subset(np.array([5, 2])).take(np.array([3, 1]))
    np.testing.assert_allclose(part, study.Y[np.ix_([5, 2], [3, 1])])
    return study.Y


def test_the_transforms_are_their_formulas(monkeypatch):
    monkeypatch.setattr(transforms, "_CELLS_AT_ONCE", 1000)
    x = counts(DEPTHS).to_numpy() + 1
    np.testing.assert_allclose(transformed(x, "log"), np.log2(x))
    np.testing.assert_allclose(transformed(x, "clr"), np.log(x / gmean(x, axis=1)[:, None]))
    factors = np.median(x / gmean(x, axis=0), axis=1)[:, None]
    per_million = 1e6 / gmean(x.sum(axis=1))
    np.testing.assert_allclose(transformed(x, "cpm"), np.log2(x / factors * per_million))
    few = x[:, :10]
    np.testing.assert_allclose(transformed(few, "cpm"), np.log2(1e6 * few / few.sum(1)[:, None]))


def test_zeros_and_gaps():
    x = counts(DEPTHS, level=0.0).to_numpy(float)
    np.testing.assert_allclose(transformed(scipy.sparse.csr_array(x), "log"), np.log2(x + 1))
    np.testing.assert_allclose(transformed(x / 8, "log"), np.log2(x / 8 + 1 / 16))
    assert np.ptp(transformed(x, "cpm")[x == 0]) < 1e-12
    x[3, 4] = np.nan
    for kind in ("log", "cpm", "clr"):
        np.testing.assert_array_equal(np.isfinite(transformed(x, kind)), ~np.isnan(x))


@given(st.sampled_from(["cpm", "clr"]), st.integers(0, 59), st.integers(2, 50))
def test_a_samples_depth_changes_no_contrast(kind, sample, factor):
    x = counts(DEPTHS, 30).to_numpy() + 1
    deeper = x * np.where(np.arange(60) == sample, factor, 1)[:, None]
    assert np.ptp(transformed(deeper, kind) - transformed(x, kind)) < 1e-9


def test_what_cannot_be_transformed_is_named(refusal):
    X, options = counts(DEPTHS), ReadOptions(x_transform="cpm")
    faulty = X.copy()
    faulty.iloc[2, 5] = -1
    assert "-1 in 'g0_5' of sample 's2'" in refusal(faulty, NOISE, options=options)
    faulty.iloc[2] = 0
    assert "the sample 's2' of X has too few counts" in refusal(faulty, NOISE, options=options)


def test_sizes_come_from_all_features_and_no_covariate():
    Y, options = counts(DEPTHS), {"y_transform": "clr", "x_transform": "clr"}
    wider = Y.assign(age=np.arange(60) - 30)
    picked = ReadOptions(responses=["g0_9", "g0_2"], predictors=["g0_4"], **options)
    study = load_study(wider, wider.rename(columns={"age": "a"}), ["age", "a"], options=picked)
    np.testing.assert_allclose(study.Y, transformed(Y, "clr")[:, [9, 2]])
    np.testing.assert_allclose(study.X.take(np.array([4])), transformed(Y, "clr")[:, [4]])


def test_min_prevalence_judges_the_counts_and_keeps_positions():
    X, Y = counts(DEPTHS, level=-1.0), counts(DEPTHS, 20, -1.0, seed=1)
    rare = (X > 0).mean() < 0.25
    for kind in ("none", "clr"):
        found = xs.screen(X, NOISE, x_transform=kind, min_prevalence=0.25)
        [names] = [x for why, x in found.set_aside_predictors.items() if "min_prevalence" in why]
        assert len(found.scores) == 80 and names == list(X.columns[rare])
    study = load_study(NOISE, Y, options=ReadOptions(y_transform="log", min_prevalence=0.25))
    common = Y.loc[:, (Y > 0).mean() >= 0.25]
    np.testing.assert_allclose(study.Y, np.log2(common + 1))
    assert list(study.response_names) == list(common)
    assert set(study.readings[1].mostly_zero) == set(Y) - set(common) != set()


@pytest.mark.parametrize(
    ("kind", "level"), [("log", 2.0), ("cpm", 5.0), ("cpm", 0.5), ("clr", 2.0)]
)
def test_a_saved_model_transforms_new_samples(kind, level, tmp_path):
    X = counts(DEPTHS, level=level)
    logs = pd.DataFrame(transformed(X, kind), X.index, X.columns)
    Y = NOISE * 0.1 + logs.iloc[:, [3, 7]].to_numpy()
    xs.analyze(X, Y, x_transform=kind).save(tmp_path / "run")
    model, expected = xs.Analysis.load(tmp_path / "run"), xs.analyze(logs, Y).predict(logs)
    assert expected.std().min() > 0.1
    for new in (X, X.iloc[:, ::-1], X[:1], X.to_numpy()):
        np.testing.assert_allclose(model.predict(new), expected[: len(new)], rtol=1e-6)
    with pytest.raises(xs.InputError, match="transformed already"):
        model.predict(-X)
    if kind != "log":
        with pytest.raises(xs.InputError, match="lacks"):
            model.predict(X.iloc[:, :10])


def test_counts_whose_totals_follow_the_other_table_stop_the_run():
    X, Y = counts(DEPTHS, 200), counts(DEPTHS, 60, seed=1)
    for job in (xs.screen, xs.analyze):
        with pytest.raises(xs.InputError, match=r"--x-transform cpm.*--y-transform cpm"):
            job(X, Y)
    with pytest.raises(xs.InputError, match=r"counts in Y .*y_transform"):
        xs.screen(NOISE.assign(dose=np.log(DEPTHS) + NOISE[0] / 4), Y)
    assert len(xs.screen(X, Y, x_transform="none", y_transform="none", fdr=0.05).selected) > 150
    for kind in ("cpm", "clr"):
        assert len(xs.screen(X, Y, x_transform=kind, y_transform=kind, fdr=0.05).selected) < 3


def test_estimated_counts_stop_the_run_too():
    X = counts(DEPTHS)
    shared_out = X + np.random.default_rng(0).random(X.shape).round(2) * (X % 2)
    with pytest.raises(xs.InputError, match="totals that follow"):
        xs.screen(shared_out, counts(DEPTHS, seed=1), y_transform="none")


def test_clr_makes_nothing_of_a_feature_that_is_never_present():
    table = counts(DEPTHS).assign(absent=0)
    with pytest.warns(xs.XysieveWarning, match="absent"):
        found = xs.screen(table, table, x_transform="clr", y_transform="clr")
    assert found.set_aside_predictors == {"zero in every sample": ["absent"]}
    assert found.set_aside_responses == {"constant": ["absent"]}


def test_other_tables_are_left_as_they_are():
    rng, follower = np.random.default_rng(0), np.log(DEPTHS)
    flat = counts(np.ones(60))
    genotypes = rng.binomial(2, np.clip(DEPTHS / 3, 0, 1)[:, None], (60, 80))
    for X, y, covariates in [
        (counts(DEPTHS), NOISE, None),
        (counts(DEPTHS), follower + NOISE[0], follower),
        (counts(DEPTHS) / 3, follower, None),
        (counts(DEPTHS, 10), follower, None),
        (genotypes, follower, None),
        (flat, flat.sum(axis=1), None),
    ]:
        study = load_study(X, y, covariates)
        refuse_ambiguous_counts(study, ReadOptions())
        np.testing.assert_array_equal(study.X.take(np.arange(X.shape[1])), X)
