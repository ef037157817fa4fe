"""Saving, loading and predicting."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

import xysieve as xs
from xysieve.results import folder, tsv

SAVED = Path(__file__).parent / "format-1"
ODD_NAMES = [
    "<b>x</b>",
    "$\\frac$",
    "µg",
    "=1+1",
    "'=1+1",
    "NA",
    "007",
    'a"b',
    "a\tb",
    "-2+3",
    "@x",
    "-1",
]


@pytest.fixture(scope="module")
def analysis(study):
    X, Y = study
    names = dict(zip(X.columns, ODD_NAMES, strict=False))
    return xs.analyze(X.rename(columns=names), Y.set_axis(ODD_NAMES, axis=1))


def contents(path):
    return {file: file.read_bytes() for file in path.rglob("*") if file.is_file()}


def test_a_loaded_analysis_is_the_saved_one(analysis, study, tmp_path):
    analysis.save(tmp_path)
    loaded = xs.Analysis.load(tmp_path)
    for table in ("predictors", "responses", "coefficients", "correlations"):
        saved = getattr(analysis, table)
        assert getattr(loaded, table).columns.tolist() == saved.columns.tolist()
        assert (
            getattr(loaded, table).to_numpy().astype(str).tolist()
            == saved.to_numpy().astype(str).tolist()
        )
    assert loaded.record == analysis.record
    assert_frame_equal(
        loaded.predict(study[0].to_numpy()), analysis.predict(study[0].to_numpy()), check_exact=True
    )


def test_formulas_are_guarded_in_tables_and_exact_in_json(analysis, tmp_path):
    analysis.save(tmp_path)
    written = pd.read_csv(tmp_path / "responses.tsv", sep="\t", dtype=str, keep_default_na=False)
    guarded = {"=1+1": "'=1+1", "'=1+1": "''=1+1", "-2+3": "'-2+3", "@x": "'@x"}
    assert written["response"].tolist() == [guarded.get(name, name) for name in ODD_NAMES]
    assert "\t'=1+1\t" in (tmp_path / "correlations.tsv").read_text(encoding="utf-8").split("\n")[0]
    assert json.loads((tmp_path / "run.json").read_bytes())["model"]["responses"] == ODD_NAMES


@given(st.lists(st.tuples(st.text("ab'=+-@\t\r\n\" 1µ"), st.floats(allow_nan=True)), min_size=1))
def test_any_text_and_number_comes_back(tmp_path_factory, rows):
    frame, path = (
        pd.DataFrame(rows, columns=["=name", "value"]),
        tmp_path_factory.mktemp("t") / "t.tsv",
    )
    path.write_bytes(b"".join(tsv.tsv_chunks(frame)))
    assert_frame_equal(
        tsv.read_tsv(path, tsv.column_types(frame), tsv.guarded_names(frame)),
        frame,
        check_exact=True,
    )


def test_predictors_are_found_by_name(study):
    X, Y = study
    analysis = xs.analyze(X, Y)
    assert_frame_equal(analysis.predict(X.iloc[:, ::-1].assign(extra=1.0)), analysis.predict(X))
    assert_frame_equal(analysis.predict(X.T), analysis.predict(X))
    with pytest.raises(xs.InputError, match="lacks 1 predictor that the model uses: 'g2'"):
        analysis.predict(X.drop(columns="g2"))


def test_format_version_1_still_opens():
    analysis, files = xs.Analysis.load(SAVED), SAVED.parents[1] / "files" / "clean"
    expected = pd.read_csv(SAVED / "predicted.tsv", sep="\t", index_col=0)
    np.testing.assert_allclose(
        analysis.predict(files / "X.csv", SAVED / "covariates.csv"), expected, rtol=1e-12
    )
    assert analysis.predictors["predictor"][0] == "GEN2"
    assert "GEN2" in xs.render_report(analysis)


def test_newer_and_damaged_runs_are_refused(analysis, tmp_path):
    analysis.save(tmp_path)
    table, record = tmp_path / "predictors.tsv", tmp_path / "run.json"
    table.write_bytes(b"\n".join(table.read_bytes().split(b"\n")[:50]))
    with pytest.raises(xs.InputError, match=r"predictors\.tsv has \d+ rows, not 300"):
        xs.Analysis.load(tmp_path)
    record.write_bytes(record.read_bytes().replace(b'"format_version": 1', b'"format_version": 2'))
    with pytest.raises(xs.InputError, match=r"format version 2, which is newer.*upgrade"):
        xs.Analysis.load(tmp_path)
    record.write_text("{")
    with pytest.raises(xs.InputError, match="damaged"):
        xs.Analysis.load(tmp_path)


@pytest.mark.parametrize(("owner", "step"), [(folder, "_write"), (Path, "replace")])
@pytest.mark.parametrize("failure", [KeyboardInterrupt(), OSError(28, "No space left on device")])
def test_a_failed_save_leaves_earlier_results_whole(
    analysis, tmp_path, monkeypatch, owner, step, failure
):
    xs.Analysis.load(SAVED).save(tmp_path)
    before, real, calls = contents(tmp_path), getattr(owner, step), iter(range(99))

    def fail_the_third(*arguments):
        if next(calls) == 2:
            raise failure
        return real(*arguments)

    monkeypatch.setattr(owner, step, fail_the_third)
    with pytest.raises((KeyboardInterrupt, xs.InputError)):
        analysis.save(tmp_path)
    assert contents(tmp_path) == before


def test_other_files_are_neither_removed_nor_overwritten(analysis, tmp_path):
    for name in ("notes.txt", "summary.tsv", "report.html"):
        (tmp_path / name).write_text("mine")
    analysis.save(tmp_path)
    assert list(contents(tmp_path).values()).count(b"mine") == 3
    (tmp_path / "responses.tsv").write_text("sample\tbmi\n")
    with pytest.raises(xs.InputError, match=r"responses\.tsv was not written by xysieve"):
        analysis.save(tmp_path)
    assert (tmp_path / "responses.tsv").read_text() == "sample\tbmi\n"


def test_stale_results_go(analysis, tmp_path):
    grouped = xs.GroupedAnalysis("arm", {"../p": analysis, "..:P": analysis}, [])
    grouped.save(tmp_path, xs.render_report(grouped))
    assert_frame_equal(xs.GroupedAnalysis.load(tmp_path).summary, grouped.summary)
    assert len({path.name.lower() for path in tmp_path.iterdir() if path.is_dir()}) == 2
    with pytest.raises(xs.InputError, match="one analysis for each arm"):
        xs.Analysis.load(tmp_path)
    analysis.save(tmp_path)
    assert {path.name for path in tmp_path.iterdir()} == set(analysis.files())
