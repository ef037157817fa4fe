"""Workbooks, Parquet, NumPy, AnnData, polars and Dask."""

import os
import pickle
import sys
from concurrent.futures import ThreadPoolExecutor

import anndata
import dask
import dask.array as da
import numpy as np
import pandas as pd
import polars as pl
import psutil
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import scipy.sparse

from xysieve.io.formats import h5ad, npy
from xysieve.options import ReadOptions
from xysieve.study import load_study


def assert_blocks_travel(study, expected):
    """Each loader is small when pickled, and reads its own block from any thread."""
    pickled = [pickle.dumps(load) for load in study.X.blocks(4)]
    assert max(map(len, pickled)) < 1500
    with ThreadPoolExecutor(3) as pool:
        blocks = list(pool.map(lambda load: pickle.loads(load)(), pickled))
    np.testing.assert_array_equal(np.hstack(blocks), expected)


def test_workbooks(X, Y, tmp_path, holds, refusal):
    path = tmp_path / "book.XLSX"
    X.index = Y.index = pd.Index(range(101, 125), name="sample")
    with pd.ExcelWriter(path, engine="openpyxl") as book:
        pd.DataFrame({"About": ["Made up."]}).to_excel(book, sheet_name="Notes", index=False)
        X.T.to_excel(book, sheet_name="Genes", startrow=2, startcol=1)
        book.sheets["Genes"]["A1"] = "Expression"
    holds(load_study(path, Y[::-1]), X, Y)
    with pd.ExcelWriter(path, engine="openpyxl", mode="a") as book:
        Y.to_excel(book, sheet_name="Traits")
        Y.astype(object).mask(Y.iloc[2, 1] == Y, "high").to_excel(book, sheet_name="Faulty")
    assert "book.XLSX::Genes" in refusal(path, Y)
    holds(load_study(f"{path}::Genes", f"{path}::traits"), X, Y)
    assert "row 4 ('103'), column 'trait2'" in refusal(X, f"{path}::Faulty")
    assert "no sheet 'Other'" in refusal(X, f"{path}::Other")


def test_parquet(X, Y, tmp_path, holds):
    path = tmp_path / "x.parquet"
    X.columns = [f"a.{name}" for name in ["", *X.columns[1:]]]
    X.iloc[3, 2] = np.nan
    for frame in (X, X.rename_axis(None), X.reset_index(), X.convert_dtypes(), X.astype(str)):
        frame.to_parquet(path, row_group_size=10)
        study = load_study(path, Y[:1:-1])
        holds(study, X[2:], Y[2:])
        assert_blocks_travel(study, X[2:])
    pl.DataFrame(X.T.assign(chr=5).reset_index(names="gene")).write_parquet(path, row_group_size=5)
    holds(study := load_study(path, Y), X, Y)
    assert study.predictor_annotations["chr"].tolist() == ["5"] * 12
    X.reset_index(drop=True).to_parquet(path)
    holds(load_study(path, Y.reset_index(drop=True)), X, Y)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", ["<f8", ">f8", "f4", "i1"])
def test_npy(order, dtype, X, Y, tmp_path, holds, monkeypatch):
    monkeypatch.setattr(npy, "_WINDOW_BYTES", 500)
    matrix, y = np.array(X, dtype, order=order), Y["trait1"].to_numpy(copy=True)
    y[1] = np.nan
    for name, array in [("x", matrix), ("turned", matrix.T), ("y", y)]:
        np.save(tmp_path / name, array)
    kept = ~np.isnan(y)
    for name, samples in [("x.npy", None), ("turned.npy", "columns")]:
        study = load_study(tmp_path / name, tmp_path / "y.npy", options=ReadOptions(samples))
        holds(study, matrix[kept], y[kept, None], names=False)
        assert_blocks_travel(study, matrix[kept])


@pytest.fixture
def plain_strings():
    """Not every release of anndata can write the strings of pandas 3."""
    with pd.option_context("future.infer_string", False):
        yield


@pytest.mark.usefixtures("plain_strings")
@pytest.mark.parametrize("form", [np.array, scipy.sparse.csr_matrix, scipy.sparse.csc_matrix])
def test_anndata(form, X, Y, tmp_path, holds, monkeypatch):
    monkeypatch.setattr(h5ad, "_CHUNK_CELLS", 40)
    monkeypatch.setattr(h5ad, "comfortable_bytes", lambda: 100)
    X, path = X.clip(lower=0), tmp_path / "x.h5ad"
    obs = pd.DataFrame({"batch": ["a", "b"] * 12}, X.index.astype(object))
    var = pd.DataFrame({"chromosome": range(12)}, X.columns.astype(object))
    data = anndata.AnnData(form(X.to_numpy()), obs, var)
    data.write_h5ad(path)
    backed = anndata.read_h5ad(path, backed="r")
    for given in (data, backed, path):
        holds(study := load_study(given, Y[:1:-1]), X[2:], Y[2:])
        assert study.predictor_annotations["chromosome"].tolist() == list(range(12))
    assert_blocks_travel(study, X[2:])
    rows, columns = [9, 3, 4, 20, 21], [7, 1, 2]
    holds(load_study(backed[rows, columns], Y), X.iloc[rows, columns], Y.iloc[rows])
    holds(load_study(Y, path), Y, X)
    backed.file.close()


def test_polars_and_sparse_inputs(X, Y, holds):
    x, y = pl.DataFrame(X.reset_index()), pl.DataFrame(Y[::-1].reset_index())
    holds(load_study(x, y), X, Y)
    holds(load_study(x.lazy(), Y[::-1]), X, Y)
    holds(load_study(x.drop("sample"), Y), X, Y)
    holds(load_study(x, y["trait1"].reverse()), X, Y[["trait1"]])
    holds(load_study(X.astype(pd.SparseDtype(float, 0)), Y), X, Y)
    holds(load_study(scipy.sparse.csr_array(X), scipy.sparse.coo_array(Y)), X, Y, names=False)
    masked = np.ma.masked_less(X.to_numpy(), 0)
    holds(load_study(masked, Y.to_numpy()), X.mask(X < 0), Y, names=False)


@pytest.mark.parametrize("chunks", [(5, 7), (-1, 1), (1, -1)])
def test_dask_arrays(chunks, X, Y, holds):
    Y.iloc[3] = np.nan
    expected = X.drop(X.index[3])
    with dask.config.set(scheduler="synchronous"):
        study = load_study(da.from_array(X.to_numpy(), chunks), Y)
        holds(study, expected, Y.dropna(), names=False)
        blocks = dask.compute(*study.X.delayed_blocks(5))
    assert [block.shape for block in blocks] == [(23, 5), (23, 5), (23, 2)]
    np.testing.assert_array_equal(np.hstack(blocks), expected)


@pytest.mark.usefixtures("plain_strings")
@pytest.mark.parametrize("form", [np.array, scipy.sparse.csr_matrix, scipy.sparse.csc_matrix])
def test_parts_of_anndata(form, X, Y, tmp_path, holds):
    data = anndata.AnnData(form(X.to_numpy()), X[[]], X.T[[]])
    data.raw = data.copy()
    data = data[:, :5].copy()
    data.write_h5ad(tmp_path / "x.h5ad")
    backed = anndata.read_h5ad(tmp_path / "x.h5ad", backed="r")
    for raw in (data.raw, backed.raw, data[::-1].raw):
        study = load_study(raw, Y)
        holds(study, X.loc[study.samples], Y.loc[study.samples])
    holds(load_study(backed.X, Y), X.iloc[:, :5], Y, names=False)
    holds(load_study(backed.raw.X, Y), X, Y, names=False)
    backed.file.close()


def test_parquet_whose_index_was_dropped(X, Y, tmp_path, holds):
    for frame, index in [(X, "sample"), (X.rename_axis(None), "__index_level_0__")]:
        pq.write_table(pa.Table.from_pandas(frame).drop_columns(index), tmp_path / "x.parquet")
        holds(load_study(tmp_path / "x.parquet", Y.to_numpy()), X, Y, names=False)
    ranged = pa.Table.from_pandas(X.reset_index()).slice(4)  # its metadata counts 24 rows
    pq.write_table(ranged, tmp_path / "x.parquet")
    holds(load_study(tmp_path / "x.parquet", Y), X[4:], Y[4:])


def test_parquet_is_neither_left_open_nor_remembered(X, Y, tmp_path, holds):
    path = tmp_path / "x.parquet"
    for frame in (X, X * 2):
        frame.to_parquet(path)
        os.utime(path, ns=(0, 0))
        holds(study := load_study(path, Y), frame, Y)
        assert str(path) not in [file.path for file in psutil.Process().open_files()]
    assert study.X.shape == X.shape


@pytest.mark.usefixtures("plain_strings")
def test_truncated_binary_files_are_refused(X, Y, tmp_path, refusal):
    X.to_parquet(tmp_path / "x.parquet")
    X.to_excel(tmp_path / "x.xlsx")
    np.save(tmp_path / "x.npy", X)
    anndata.AnnData(X.to_numpy()).write_h5ad(tmp_path / "x.h5ad")
    for path in tmp_path.iterdir():
        whole = path.read_bytes()
        for size in (len(whole) // 2, 0):
            path.write_bytes(whole[:size])
            assert path.name in refusal(path, Y)


def test_a_missing_extra_is_named(write, Y, refusal, monkeypatch):
    for module in ("python_calamine", "anndata.io", "pgenlib", "cyvcf2", "bgen"):
        monkeypatch.setitem(sys.modules, module, None)
    for path, extra in [
        (write("", "x.xlsx"), "excel"),
        (write("", "x.h5ad"), "anndata"),
        *((write("", f"x.{x}"), x) for x in ("pgen", "vcf", "bgen")),
    ]:
        assert f"[{extra}]" in refusal(path, Y)
