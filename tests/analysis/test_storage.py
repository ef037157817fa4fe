"""Saving, loading and predicting."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

import xysieve as xs
from xysieve.report import page
from xysieve.results import tsv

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
def test_any_text_and_number_comes_back(rows):
    frame = pd.DataFrame(rows, columns=["=name", "value"])
    written = b"".join(tsv.tsv_chunks(frame))
    read = tsv.read_tsv(written, tsv.column_types(frame), tsv.guarded_names(frame))
    assert_frame_equal(read, frame, check_exact=True)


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


def test_format_version_2_still_opens():
    folder = SAVED.with_name("format-2")
    analysis = xs.Analysis.load(folder)
    expected = pd.read_csv(folder / "predicted.tsv", sep="\t", index_col=0)
    np.testing.assert_allclose(predicted_by(analysis), expected, rtol=1e-12)
    for name in ("predictors", "signals", "pairs", "responses", "coefficients", "effects"):
        stored = pd.read_csv(folder / f"{name}.tsv", sep="\t")
        assert getattr(analysis, name).shape == stored.shape
    assert analysis.signals["predictor"][0] == "GEN2"
    assert "GEN2" in xs.render_report(analysis)


def test_version_1_opens_whole_and_is_saved_as_version_2(tmp_path):
    old, stored = xs.Analysis.load(SAVED), json.loads((SAVED / "run.json").read_bytes())
    old.save(tmp_path)
    assert json.loads((tmp_path / "run.json").read_bytes())["format_version"] == 2
    for name in stored["tables"]:
        assert (tmp_path / f"{name}.tsv").read_bytes() == (SAVED / f"{name}.tsv").read_bytes()
    new = xs.Analysis.load(tmp_path)
    assert new.record == old.record
    assert new.record.settings == stored["settings"]
    assert new.validation.model_error == stored["validation"]["model_error"]
    assert new.correlations.loc["GEN6", "trait2"] == 0.29165023847815413
    assert_frame_equal(predicted_by(new), predicted_by(old), check_exact=True)


def test_version_1_groups_open_and_are_replaced(analysis, tmp_path):
    shutil.copytree(SAVED, tmp_path / "arm_p")
    top = {"format_version": 1, "by": "arm", "groups": {"p": "arm_p"}, "notes": []}
    (tmp_path / "run.json").write_text(json.dumps(top))
    (tmp_path / "summary.tsv").write_text("group\tpredictors\n")
    assert xs.GroupedAnalysis.load(tmp_path).summary["top_predictor"].tolist() == ["GEN2"]
    analysis.save(tmp_path)
    assert {x.name for x in tmp_path.glob("arm_p/*")} == {"covariates.csv", "predicted.tsv"}
    assert not (tmp_path / "summary.tsv").exists()


def predicted_by(old):
    return old.predict(SAVED.parents[1] / "files" / "clean" / "X.csv", SAVED / "covariates.csv")


def test_a_newer_version_is_refused(tmp_path):
    (tmp_path / "run.json").write_text('{"format_version": 3}')
    with pytest.raises(xs.InputError, match=r"format version 3, which is newer.*upgrade"):
        xs.Analysis.load(tmp_path)


def damaged_copies(value):
    """With one entry at any depth made null, or gone. Of a list, only the first is tried."""
    keys = value if isinstance(value, dict) else [0] if isinstance(value, list) and value else []
    for key in keys:
        for inner in [*[None] * (value[key] is not None), *damaged_copies(value[key])]:
            copy = value.copy()
            copy[key] = inner
            yield copy
        copy = value.copy()
        del copy[key]
        yield copy


def test_a_damaged_version_1_record_works_or_is_refused(tmp_path, monkeypatch):
    without_figures = page._environment.__wrapped__()
    without_figures.globals["drawn"] = lambda *_: ""
    monkeypatch.setattr(page, "_environment", lambda: without_figures)
    shutil.copytree(SAVED, tmp_path, dirs_exist_ok=True)
    stored, refused = json.loads((SAVED / "run.json").read_bytes()), 0
    sound = xs.Analysis.load(SAVED)
    for damaged in damaged_copies(stored):
        (tmp_path / "run.json").unlink()  # some file systems wait for the disk to overwrite
        (tmp_path / "run.json").write_text(json.dumps(damaged))
        try:
            loaded = xs.Analysis.load(tmp_path)
            if loaded.record != sound.record or damaged["tables"] != stored["tables"]:
                assert "GEN2" in xs.render_report(loaded)
            if damaged["model"] != stored["model"]:
                assert predicted_by(loaded).shape == (24, 3)
        except xs.InputError:
            refused += 1
    assert refused > 100


def test_any_change_to_a_version_2_record_is_refused(analysis, tmp_path):
    analysis.save(tmp_path)
    stored = json.loads((record := tmp_path / "run.json").read_bytes())
    for text in ["", "{", "null", "[]", *map(json.dumps, [*damaged_copies(stored)][::7])]:
        record.unlink()
        record.write_text(text)
        with pytest.raises(xs.InputError, match=r"run\.json.* damaged"):
            xs.Analysis.load(tmp_path)
    record.write_text(json.dumps(stored, indent=4))
    assert xs.Analysis.load(tmp_path).record == analysis.record


@pytest.mark.parametrize("name", ["predictors.tsv", "coefficients.tsv", "model.npz"])
def test_a_file_that_is_cut_or_foreign_is_refused(analysis, tmp_path, name):
    analysis.save(tmp_path / "one")
    xs.Analysis.load(SAVED).save(tmp_path / "other")
    path = tmp_path / "one" / name
    for data in (path.read_bytes()[:-2], (tmp_path / "other" / name).read_bytes()):
        path.write_bytes(data)
        with pytest.raises(xs.InputError, match=f"{name} is damaged"):
            xs.Analysis.load(tmp_path / "one")


@pytest.mark.parametrize(
    "edit", [lambda x: x[:200], lambda x: b"", lambda x: x.replace(b"\t1\t", b"\tone\t")]
)
def test_a_damaged_version_1_table_is_refused(tmp_path, edit):
    shutil.copytree(SAVED, tmp_path, dirs_exist_ok=True)
    (tmp_path / "predictors.tsv").write_bytes(edit((SAVED / "predictors.tsv").read_bytes()))
    with pytest.raises(xs.InputError, match="damaged"):
        xs.Analysis.load(tmp_path)
