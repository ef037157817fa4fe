"""Pairing samples: by id, by position, and when neither is safe."""

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from xysieve.cli.commands import app
from xysieve.core.errors import InputError, XysieveWarning
from xysieve.options import ReadOptions
from xysieve.study import load_study

LOOSE = ReadOptions(match_ids="loose")


def test_arrays_and_float_frames_are_not_copied(X, Y):
    for matrix in (np.ascontiguousarray(X), np.asfortranarray(X, dtype=np.float32)):
        for given in (matrix, pd.DataFrame(matrix, X.index, X.columns, copy=False)):
            source = load_study(given, Y.to_numpy()[:, 0]).X
            assert np.shares_memory(source.in_memory(), matrix)
            assert np.shares_memory(next(source.blocks(3))(), matrix)


def test_arrays_get_default_labels(X, Y):
    study = load_study(X.to_numpy(), Y["trait1"].tolist())
    assert (study.predictor_names[11], *study.response_names) == (
        "x11",
        "y0",
    )
    assert list(study.samples) == list(range(24))
    assert study.predictor_annotations.shape == (12, 0)


def test_an_array_pairs_with_anything_of_its_length(X, Y, write, holds, refusal):
    study = load_study(X.to_numpy(), Y)
    assert study.samples.equals(Y.index)
    holds(load_study(write(X.T), Y.to_numpy()), X, Y, names=False)
    assert "X has 24 samples and Y has 23" in refusal(X, Y.to_numpy()[1:])
    assert "--x-samples columns" in refusal(X.to_numpy().T, Y.to_numpy())
    turned = load_study(X.to_numpy().T, Y, options=ReadOptions(x_samples="columns"))
    holds(turned, X, Y, names=False)


def test_frames_match_by_index_or_by_a_column_of_ids(X, Y, holds):
    shuffled = Y.sample(frac=1, random_state=0)
    for x in (X, X.reset_index(), X.T, X.T.rename_axis("gene").reset_index()):
        for y in (shuffled, shuffled.reset_index(), shuffled.T):
            holds(load_study(x, y), X, Y)


def test_equal_indexes_pair_by_position(X, Y, holds):
    for index in (range(24), [7] * 24, pd.date_range("2020-01-01", periods=24)):
        study = load_study(X.set_axis(index), Y.set_axis(index))
        holds(study, X, Y)
        assert study.samples.is_unique
    holds(load_study(X.reset_index(), Y.reset_index(drop=True)), X, Y)


def test_whole_numbers_in_a_frame_are_data(X, Y, holds):
    X, Y = X.assign(GEN1=range(24)), Y.assign(trait1=range(24, 0, -1))
    holds(load_study(X.reset_index(drop=True), Y.reset_index(drop=True)), X, Y)


def test_a_default_index_against_another_is_refused(X, Y, write, refusal):
    x, y = X.reset_index(drop=True), Y.reset_index(drop=True)
    for other in (Y, y[::-1], y[1:], y[:-1], y.set_axis(range(1, 25)), write(Y)):
        assert "ambiguous" in refusal(x, other)
    assert "ambiguous" in refusal(write(X, "x", index=False), write(Y, "y"))


def test_integer_indexes_are_ids(X, Y, write, holds):
    x, y = X.set_axis(range(101, 125)), Y.set_axis(range(101, 125))[::-1]
    holds(load_study(x, y), X, Y)
    holds(load_study(x, write(y)), X, Y)
    codes = pd.Index(np.arange(24) ** 2 + 5, name="mouse")
    holds(load_study(write(X.set_axis(codes), "x"), write(Y.set_axis(codes)[::-1], "y")), X, Y)


@pytest.mark.parametrize("ids", [np.arange(24) ** 2 + 5, np.arange(24) + 1.5])
def test_numbers_that_both_tables_have_under_one_name_are_ids(ids, X, Y, write, holds):
    x, y = (frame.set_axis(pd.Index(ids, name="plot")) for frame in (X, Y))
    holds(load_study(write(x, "x"), write(y[::-1], "y")), X, Y)
    x, y = (frame.assign(plot=ids.astype(int)).reset_index(drop=True) for frame in (X, Y))
    y = y[::-1].reset_index(drop=True)
    holds(load_study(x, y), X, Y)
    holds(load_study(write(x, "x", index=False), write(y, "y", index=False)), X, Y)


def test_shared_variables_do_not_make_two_cohorts_one(X, write, refusal):
    other = X.add_prefix("other-", axis=0)
    assert "no shared samples" in refusal(write(X, "x"), write(other, "y"))
    assert "no shared" in refusal(X.set_axis(range(12), axis=1), other.set_axis(range(12), axis=1))
    near = X.add_suffix("-01", axis=0).rename_axis(None)
    assert "ambiguous" in refusal(write(X, "x"), write(near, "y"))


def test_row_numbers_give_way_to_ids(X, Y, write, holds, refusal):
    x, y = X.reset_index(), Y[::-1].reset_index()
    holds(load_study(write(x, "x"), write(y, "y")), X, Y)
    y["sample"] = "other" + y["sample"]
    assert "no shared samples" in refusal(write(x, "x"), write(y, "y"))


def test_unmatched_samples_are_named(X, Y, write, holds):
    y = write(Y[2:].rename(index={"TCGA-ZZ-0024": ""}))
    study = load_study(X.drop("TCGA-ZZ-0003"), y)
    holds(study, X[3:-1], Y[3:-1])
    assert study.dropped_samples == {
        f"not in {y}": ["TCGA-ZZ-0001", "TCGA-ZZ-0002", "TCGA-ZZ-0024"],
        "not in X": ["TCGA-ZZ-0003"],
        f"no id in {y}": ["line 23"],
    }
    reading = study.readings[1]
    assert (
        "22 samples in rows and 3 responses; 20 matched by id and 2 dropped" in reading.describe()
    )


def test_repeated_ids_are_refused(X, Y, write, refusal):
    twice = X.rename(index={"TCGA-ZZ-0005": "TCGA-ZZ-0002"})
    assert "'TCGA-ZZ-0002' (first in line 3 and line 6)" in refusal(write(twice), Y)
    assert "column 3 and column 6" in refusal(Y, write(twice.T))
    assert "repeated sample ids" in refusal(twice, Y)


def test_labels_shared_on_both_axes_are_ambiguous(X, write, holds, refusal):
    x, y = write(X.T, "x"), write(-X.T, "y")
    assert '--x-samples rows (x_samples="rows" in Python)' in refusal(x, y)
    holds(load_study(x, y, options=ReadOptions(x_samples="columns")), X, -X)
    holds(load_study(X, -X[::-1]), X, -X)
    holds(load_study(write(X, "x"), write(X.iloc[:, :3], "y")), X, X.iloc[:, :3])


def test_genes_are_never_taken_for_samples(X, write, holds, refusal):
    genes = X.T.rename_axis("Hugo_Symbol")
    holds(load_study(write(genes, "x"), write(-genes, "y")), X, -X)
    assert "no shared samples" in refusal(write(genes, "x"), write(genes.add_prefix("b"), "y"))
    assert "nearly match" in refusal(write(genes, "x"), write(genes.add_suffix("-01"), "y"))


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("TCGA-ZZ-{:04}-01A-11R", "TCGA-ZZ-{:04}"),
        ("TCGA-ZZ-{:04}-01A", "TCGA.ZZ.{:04}.01"),
        ("X{}.b", "{}-b"),
        ("{:03}", "{}"),
        ("Mouse {}", "mouse_{}"),
        ("LFQ intensity P{}", "P{}"),
        ("P{}.mzML Peak area", "P{}.mzML"),
        ("sample{}", "{}"),
        ("/data/run{0}/P{0}_S{0}_L001.bam", "p{}"),
        ("C:\\raw\\2024_P{}.raw", "Abundance P{} F1"),
        ("star/P{}/Aligned.out.bam", "P{}.fastq.gz"),
        ("GTEX-{0}A-{0}26-SM-5G{0}", "GTEX-{}A"),
        ("{0}9_P{0}", "P{}"),
    ],
)
def test_near_ids_need_the_option(first, second, X, Y, write, holds, refusal):
    x = write(X.set_axis([first.format(i) for i in range(3, 27)]).T)
    y = Y.set_axis([second.format(i) for i in range(3, 27)])[::-1]
    assert "nearly match" in (message := refusal(x, y)) and "--match-ids loose" in message
    holds(load_study(x, y, options=LOOSE), X, Y)


def test_the_refusal_shows_the_pairing(X, Y, write, holds, refusal):
    ids = [f"77.{i}" for i in range(10, 34)]
    x, y = write(X.set_axis(ids), "x"), write(Y.set_axis(map(float, ids))[::-1], "y")
    assert "pair '77.10' with '77.1', '77.20' with '77.2', '77.30' with '77.3'" in refusal(x, y)
    holds(load_study(x, y, options=LOOSE), X, Y)


def test_two_tables_with_samples_in_columns_match_loosely(X, Y, write, holds):
    x, y = write(X.T.add_suffix(".bam"), "x"), write(Y[::-1].T.add_prefix("Area "), "y")
    holds(load_study(x, y, options=LOOSE), X, Y)


def test_an_id_is_not_found_within_another_word(X, Y, holds, refusal):
    people = [f"GTEX-{i}{'AB'[i % 2]}" for i in range(23)]
    x = X.set_axis([*people, "GTEX-111YS"]).add_suffix("-0226", axis=0)
    holds(load_study(x, Y.set_axis([*people, "GTEX-111"]), options=LOOSE), X[:-1], Y[:-1])
    other = Y.set_axis([f"rat_{i}" for i in range(24)])
    assert "nearly" not in refusal(X.set_axis([f"mouse_{i}" for i in range(24)]), other)


def test_only_some_samples_can_be_asked_for(X, Y, write, holds, refusal):
    ids, design = list(X.index[9:19]), np.arange(24.0) ** 2
    listed = write("\r\n".join([*ids, "", "absent"]), "keep.txt")
    for only in (ids, pd.Index(ids), listed, "*-001?", r"001\d$"):
        options = ReadOptions(only_samples=only)
        for x, y in [(X, Y), (write(X.T), Y), (X.to_numpy(), Y), (X, Y.to_numpy())]:
            holds(study := load_study(x, y, design, options=options), X[9:19], Y[9:19], names=False)
            np.testing.assert_array_equal(study.covariates[:, 0], design[9:19])
    assert list(study.dropped_samples) == ["not among only_samples"]
    assert (
        len(load_study(X, Y[::-1], options=options).dropped_samples["not among only_samples"]) == 14
    )
    assert "asks for 'typo'" in refusal(X, Y, options=ReadOptions(only_samples=[*ids, "typo"]))
    assert "asks for 'Q*'" in refusal(X, Y, options=ReadOptions(only_samples="Q*"))
    assert "No such file" in refusal(X, Y, options=ReadOptions(only_samples="absent.txt"))


def test_a_few_near_ids_are_not_lost_silently(X, Y, holds, refusal):
    y = Y.rename(index={"TCGA-ZZ-0001": "tcga-zz-0001"})
    assert "--match-ids exact" in refusal(X, y)
    holds(load_study(X, y, options=LOOSE), X, Y)
    holds(load_study(X, y, options=ReadOptions(match_ids="exact")), X[1:], Y[1:])


def test_loose_ids_must_not_collide(X, Y, refusal):
    both = pd.concat([X.add_suffix("-01", axis=0), X[:1].add_suffix("-11", axis=0)])
    assert "'TCGA-ZZ-0001-01', 'TCGA-ZZ-0001-11' collide" in refusal(both, Y, options=LOOSE)


def test_a_clinical_table_gives_its_best_ids_and_chosen_responses(X, Y, write, holds, refusal):
    clinical = Y.reset_index(names="SAMPLE_ID").assign(site="lung", age=range(24))
    clinical.insert(0, "PATIENT_ID", np.arange(24) // 2)
    path = write(clinical, index=False)
    assert load_study(X, path).readings[1].set_apart == ("PATIENT_ID", "site")
    chosen = ReadOptions(responses=["TRAIT3", "trait1"])
    holds(load_study(X, path, options=chosen), X, Y[["trait3", "trait1"]])
    assert "did you mean 'age'" in refusal(X, path, options=ReadOptions(responses=["ages"]))
    assert "'lung' is not a number" in refusal(X, path, options=ReadOptions(responses="site"))


def test_the_id_column_can_be_named(X, Y, write, holds, refusal):
    y = write(Y.reset_index(drop=True).assign(tag=np.arange(24) ** 2)[::-1], index=False)
    x = X.set_axis(pd.Index(np.arange(24) ** 2, name="tag"))
    holds(load_study(x, y, options=ReadOptions(id_column="Tag")), X, Y)
    assert "'other'" in refusal(x, y, options=ReadOptions(id_column="other"))


@pytest.mark.parametrize("order", [["sample", "name", "value"], ["name", "sample", "value"]])
def test_long_format_is_refused_with_advice(order, X, Y, write, refusal):
    long = Y.reset_index().melt("sample", var_name="name")[order]
    for given in (long, write(long, index=False)):
        assert "long format" in refusal(X, given)
        assert "long format" in refusal(given, X.to_numpy())


def test_text_in_memory(X, Y, holds, refusal):
    with pytest.warns(XysieveWarning, match="'batch'"):
        holds(load_study(X.assign(batch="a"), Y), X, Y)
    holds(load_study(X.astype(object), Y.convert_dtypes()), X, Y)
    faulty = X.astype(object)
    faulty.iloc[2, 1] = "high"
    assert "('TCGA-ZZ-0003'), column 'GEN2': 'high'" in refusal(faulty, Y)
    assert "row 2, column 1: 'high'" in refusal(faulty.to_numpy(), Y)
    assert "'a' is not a number" in refusal(X.assign(batch="a").to_numpy(), Y)
    assert "no numeric variables" in refusal(X, pd.Series(["a", "b"] * 12, X.index))


@pytest.mark.parametrize(
    ("X", "cause"),
    [
        (None, "must be an array"),
        (np.zeros((3, 0)), "empty"),
        (np.zeros((3, 2, 2)), "shape"),
        (np.zeros((3, 2), complex), "real numbers"),
        ([[1, 2], [3], [4]], "differ in length"),
        (pd.DataFrame(), "empty"),
    ],
)
def test_what_is_no_matrix_is_refused(X, cause, refusal):
    assert cause in refusal(X, np.arange(3.0))


@pytest.mark.parametrize("options", [{"x_samples": "row"}, {"match_ids": "near"}, {"maf": 0.6}])
def test_options_are_checked(options):
    with pytest.raises(InputError, match=next(iter(options))):
        ReadOptions(**options)


@pytest.mark.parametrize("only", ["*-001?", "TCGA-ZZ-000[1-9],TCGA-ZZ-0020", "keep.txt"])
def test_only_samples_on_the_command_line(only, X, Y, write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("\n".join(X.index[:10]), "keep.txt")
    arguments = ["screen", str(write(X, "x")), str(write(Y, "y")), "--only-samples", only]
    assert "10 matched by id and 14 dropped" in CliRunner().invoke(app, arguments).output
