"""Studies that are sound as a whole, with ties, rare outcomes, odd units or unsteady files."""

import os

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal

import xysieve as xs
from xysieve.design.resampling import Resampler


@given(arrays(float, (12, 70), elements=st.sampled_from([0.0, 1.0, np.nan])), st.integers(1, 69))
def test_samples_are_sorted_by_one_column_after_another(table, q):
    resampler = Resampler(table[:, :q], 0, (table[:, q:],))
    assert_array_equal(resampler.order, np.lexsort(table.T[::-1]))
    assert_array_equal(resampler.on(np.arange(12) < 5).order, np.lexsort(table[:5].T[::-1]))


@pytest.mark.parametrize(
    "given_as", [lambda x: x, lambda x: x.to_numpy(), lambda x: x.reset_index(drop=True)]
)
def test_row_order_is_ignored_when_responses_tie(study, given_as):
    X, Y = study[0], (study[1].iloc[:, [0, 1, 5]] > 0) * 1.0
    one, other = (
        xs.analyze(given_as(X.iloc[rows]), given_as(Y.iloc[rows]), method="mrcc2", subsamples=3)
        for rows in (slice(None), np.random.default_rng(0).permutation(len(Y)))
    )
    for table in ("responses", "coefficients"):
        assert_frame_equal(getattr(one, table), getattr(other, table), rtol=1e-4)
    for column in ("p_value", "frequency"):
        assert_allclose(*(np.sort(x.predictors[column]) for x in (one, other)), rtol=1e-6)
    assert one.validation.model_error == pytest.approx(other.validation.model_error, rel=1e-4)


def test_estimators_ignore_row_order_when_responses_tie(study):
    X, Y = study[0].to_numpy()[:, :8], (study[1].to_numpy()[:, [0, 5]] > 0) * 1.0
    for kind, result in [(xs.MultiResponseLasso, "cv_errors_"), (xs.ResponseSelector, "stderr_")]:
        assert_allclose(*(getattr(kind().fit(X[::k], Y[::k]), result) for k in (1, -1)), rtol=1e-4)


@pytest.mark.parametrize("options", [{}, {"subsamples": 20}, {"reduce": "lasso"}])
@pytest.mark.parametrize("case", [0, 1])
def test_an_outcome_that_some_folds_lack(study, options, case):
    outcome = (np.arange(120) == case) * 1.0
    analysis = xs.analyze(study[0].to_numpy(), outcome, random_state=case, **options)
    assert not analysis.validation.beats_baseline
    assert_allclose(analysis.predict(study[0].to_numpy()).mean(), outcome.mean(), atol=0.01)


def test_an_unusable_group_is_left_out(study):
    X, Y = study[0].iloc[:, :20].T, study[1].iloc[:, :4].T.copy()
    Y.iloc[2, 3:], Y.iloc[3] = np.nan, 1.0
    X, Y = X.assign(chromosome=[1] * 10 + [2, 3] * 5), Y.assign(chromosome=[1, 1, 2, 3])
    grouped = xs.analyze(X, Y, by="chromosome")
    assert list(grouped.groups) == ["1"]
    assert "chromosome 2, where no response can be used: all are measured in" in grouped.notes[0]
    with pytest.raises(xs.InputError, match=r"no group can be analysed.*chromosome 2"):
        xs.analyze(X, Y[2:], by="chromosome")


@pytest.mark.parametrize("scale", [1e200, 1e-200])
@pytest.mark.filterwarnings("error")
def test_extreme_units(study, scale, tmp_path):
    X, Y = study
    assert_allclose(xs.screen(X, Y * scale).scores, xs.screen(X, Y).scores)
    xs.analyze(X, Y * scale).save(tmp_path)
    plain, scaled = xs.analyze(X, Y), xs.Analysis.load(tmp_path)
    assert scaled.responses["role"].tolist() == plain.responses["role"].tolist()
    assert_allclose(scaled.coefficients["std_error"] / scale, plain.coefficients["std_error"])
    assert_allclose(scaled.predict(X) / scale, plain.predict(X), atol=1e-4)
    assert scaled.validation.model_error == pytest.approx(plain.validation.model_error, rel=1e-4)


@pytest.mark.parametrize("job", [xs.screen, xs.analyze])
@pytest.mark.parametrize("name", ["X.npy", "Y.csv", "Z.csv"])
def test_an_input_that_changes_stops_the_run(study, tmp_path, job, name):
    X, Y, Z = (tmp_path / x for x in ("X.npy", "Y.csv", "Z.csv"))
    np.save(X, study[0].to_numpy())
    study[1].to_csv(Y)
    pd.Series(np.arange(120) % 7, study[1].index, name="age").to_csv(Z)

    def rewrite(*_):
        os.utime(tmp_path / name, (0, 0))

    with pytest.raises(xs.InputError, match=f"{name} changed while it was being read"):
        job(X, Y, covariates=Z, progress=rewrite)


def test_a_screening_outlives_its_file(study, tmp_path):
    X, Y = (x.to_numpy() for x in study)
    np.save(tmp_path / "X.npy", X)
    screening = xs.screen(tmp_path / "X.npy", Y)
    np.save(tmp_path / "X.npy", -X)
    assert_frame_equal(screening.to_frame(), xs.screen(X, Y).to_frame())
