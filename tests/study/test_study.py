"""Covariates, gaps, groups and the inputs of a prediction."""

import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st

from xysieve.core.errors import InputError
from xysieve.io.formats.objects import matrix_store
from xysieve.study import (
    genomic_positions,
    load_study,
    read_table,
)


@pytest.fixture
def design(X):
    return pd.DataFrame({"age": np.arange(24.0) ** 2, "diet": ["b", "None", "a"] * 8}, X.index)


def coded(design):
    return np.column_stack([design["age"], design["diet"] == "a", design["diet"] == "b"])


def test_covariates_in_every_form(X, Y, design, write, holds):
    wider = write(Y.join(design), "wider.csv")
    for y, covariates in [
        (Y, design[::-1]),
        (Y[::-1], write(design, "c.csv")),
        (Y, write(design.T, "turned.csv")),
        (Y.to_numpy(), design[::-1]),
        (Y, design.to_dict("list")),
        (Y.join(design), ["age", "diet"]),
        (wider, ["AGE", "diet"]),
        (write(Y.join(design).T, "wider-turned.csv"), ["age", "diet"]),
    ]:
        study = load_study(X, y, covariates)
        holds(study, X, Y, names=False)
        assert study.coding.names == ("age", "diet[a]", "diet[b]")
        np.testing.assert_array_equal(study.covariates, coded(design))
    np.testing.assert_array_equal(load_study(X, Y, design.to_numpy()).covariates, coded(design))
    assert load_study(X, Y, design["diet"].tolist()).coding.names == ("c0[a]", "c0[b]")
    assert load_study(X, Y, design["diet"]).coding.names == ("diet[a]", "diet[b]")
    assert load_study(X, wider, "age").coding.names == ("age",)
    assert load_study(X, Y, []).covariates is None


def test_redundant_columns_are_dropped(X, Y, design):
    extra = design.assign(months=design["age"] * 12, copy=design["diet"], one=1, site="x")
    study = load_study(X, Y, extra)
    assert study.coding.names == ("age", "diet[a]", "diet[b]")
    assert study.coding.redundant == ["months", "copy[a]", "copy[b]", "one"]
    assert load_study(X, Y, np.ones(24)).covariates is None


def test_numbers_are_categories_only_if_they_say_so(X, Y, write):
    batch = pd.Series([1, 2, 10] * 8, X.index, name="b")
    assert load_study(X, Y, batch).coding.names == ("b",)
    for given_as in (batch.astype("category"), batch.astype(str)):
        assert load_study(X, Y, given_as).coding.names == ("b[2]", "b[10]")
    assert load_study(X, Y, write(batch.rename("b_id"))).coding.names == ("b_id[2]", "b_id[10]")


def test_incomplete_samples_are_dropped_before_coding(X, Y, design, holds):
    Y.iloc[0], Y.iloc[5, 1], design.iloc[1, 0], design.iloc[2, 1] = np.nan, np.nan, np.nan, None
    design.iloc[0, 1] = "rare"
    study = load_study(X, Y, design[:-1])
    holds(study, X[3:-1], Y[3:-1])
    np.testing.assert_array_equal(study.covariates, coded(design[3:-1]))
    assert study.dropped_samples == {
        "not in covariates": ["TCGA-ZZ-0024"],
        "no response": ["TCGA-ZZ-0001"],
        "missing covariate": ["TCGA-ZZ-0002", "TCGA-ZZ-0003"],
    }
    arrays = load_study(X.to_numpy(), Y.to_numpy())
    assert (arrays.dropped_samples, arrays.samples[0]) == ({"no response": ["0"]}, 1)


def test_faulty_responses_and_covariates_are_refused(X, Y, design, write, refusal):
    gap = Y.mask(Y.iloc[3, 1] == Y)
    assert "'trait2' of sample 'TCGA-ZZ-0004' is missing" in refusal(X, gap, missing="error")
    assert "'y1' of sample '3' is infinite" in refusal(X.to_numpy(), gap.fillna(np.inf).to_numpy())
    assert "covariate 'trait2'" in refusal(X, Y, gap, missing="error")
    assert "is infinite" in refusal(X, Y, gap.fillna(-np.inf))
    assert "no sample is left" in refusal(X, Y * np.nan)
    assert "for every sample" in refusal(X, Y, design.assign(age=np.nan))
    assert "'old' is not a number" in refusal(X, Y, write(design.astype(str).replace("4.0", "old")))
    assert "leave it out" in refusal(X, Y, design.assign(diet=X.index + "b"))
    assert "leave nothing" in refusal(X, Y, np.random.default_rng(0).normal(size=(24, 30)))
    assert "ambiguous" in refusal(X, Y[::-1], design.to_numpy())
    assert "no covariate 'sex'" in refusal(X, Y, ["sex"])
    assert "no such file" in refusal(X, Y, "design.csv")
    assert "unknown missing" in refusal(X, Y, missing="drop")


def test_a_study_splits_by_a_shared_annotation(X, Y, write, holds):
    x = X.T.assign(Chr=["chr10", "chr2", "chrX", ""] * 3, pathway=[1, 2] * 6)
    y = Y.T.assign(chromosome=[2, 10, 3], pathway=[1, 1, 2])
    study = load_study(write(x, "x"), write(y, "y"), by="pathway")
    assert len(study.samples) == 24
    holds(study.split("pathway")["2"], X.iloc[:, 1::2], Y[["trait3"]])
    parts, left_out = study.split("chromosome"), "; ".join(study.left_out("chromosome"))
    assert re.search("3 predictors in 'X'.*without a value.*1 response in '3'", left_out)
    assert list(parts) == ["2", "10"]
    holds(parts["10"], X.iloc[:, ::4], Y[["trait2"]])
    assert parts["10"].predictor_annotations["Chr"].tolist() == ["chr10"] * 3
    with pytest.raises(InputError, match="no annotation 'arm'"):
        study.split("arm")


def test_genomic_positions(files):
    chromosome, position = genomic_positions(read_table(files / "qtl-bed" / "X.bed.gz").annotations)
    assert (chromosome[0], position[1]) == ("1", 2000)
    assert genomic_positions(pd.DataFrame({"chromosome": ["1"]})) is None


def test_a_table_can_be_used_directly(files, X):
    table = read_table(files / "gct-1.3" / "X.gct")
    assert table.shape == np.asarray(table).shape == (24, 12)
    assert table.to_frame().to_dict() == X.to_dict()
    assert table.annotations.loc["GEN2", "kind"] == "mrna"
    assert table.sample_annotations.loc["TCGA-ZZ-0002", "batch"] == "b2"
    assert read_table(files / "features-in-rows" / "X.tsv").shape == (24, 12)
    assert read_table(files / "clean" / "X.csv", samples="columns").shape == (12, 24)


@given(
    st.sampled_from([np.array, np.asfortranarray, scipy.sparse.csr_array, scipy.sparse.coo_matrix]),
    st.lists(st.integers(0, 8), min_size=1, max_size=12),
    st.sets(st.integers(0, 19), min_size=1),
    st.integers(1, 25),
)
def test_any_subset_of_a_source_reads_as_numpy_indexes(form, rows, columns, width):
    matrix = np.random.default_rng(0).poisson(1, (9, 20))
    expected = matrix[::-1][rows][:, sorted(columns)]
    source = (
        matrix_store(form(matrix), "X")
        .source()
        .subset(np.arange(9)[::-1])
        .subset(rows, sorted(columns))
    )
    np.testing.assert_array_equal(np.hstack([load() for load in source.blocks(width)]), expected)
    np.testing.assert_array_equal(source.take(np.arange(len(columns))[::-1]), expected[:, ::-1])


def test_real_data(real_data):
    breast = real_data / "breast"
    study = load_study(breast / "expression.tsv.gz", breast / "copy_number.tsv.gz")
    assert (study.X.shape, study.Y.shape) == ((89, 19672), (89, 2149))
    assert study.predictor_names.is_unique
    parts = study.split("chromosome")
    assert study.left_out("chromosome")
    assert list(parts) == [str(number) for number in range(1, 24)]
    alone = load_study(real_data / "breast_chr16" / "X.csv", real_data / "breast_chr16" / "Y.csv")
    np.testing.assert_allclose(parts["16"].X.take(np.arange(815)), alone.X.in_memory(), atol=1e-5)


def test_importing_loads_no_heavy_library():
    heavy = {"numba", "sklearn", "anndata", "dask", "python_calamine", "polars"}
    script = f"import sys, xysieve.study; sys.exit(bool({heavy} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


def test_opening_an_array_does_nothing_for_each_column():
    endless = np.broadcast_to(0.0, (10, 10**11))
    assert load_study(endless, np.arange(10.0)).X.shape == endless.shape
