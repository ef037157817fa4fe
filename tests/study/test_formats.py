"""Workbooks, Parquet, NumPy, AnnData, PLINK, polars and Dask."""

import pickle
import sys
from concurrent.futures import ThreadPoolExecutor

import anndata
import dask
import dask.array as da
import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse

from xysieve.io.formats import h5ad, npy
from xysieve.options import ReadOptions
from xysieve.study import load_study, read_table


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


@pytest.fixture
def genotypes():
    rng = np.random.default_rng(0)
    counts = rng.binomial(2, np.linspace(0.02, 0.98, 60), (37, 60)).astype(float)
    counts[rng.random(counts.shape) < 0.1] = np.nan
    counts[:, 5] = np.nan
    return pd.DataFrame(counts).add_prefix("rs").add_prefix("p", axis=0)


@pytest.fixture
def bed(genotypes, tmp_path):
    """A file set, written call by call as PLINK's manual describes it."""
    fam = [f"f{i // 2} {id_} 0 0 0 0\n" for i, id_ in enumerate(genotypes.index)]
    bim = [f"{'1X'[j // 30]}\t{id_}\t0\t{100 + j}\tT\tC\n" for j, id_ in enumerate(genotypes)]
    packed = bytearray([0x6C, 0x1B, 0x01])
    for _, counts in genotypes.items():
        calls = [{2: 0b00, 1: 0b10, 0: 0b11}.get(count, 0b01) for count in counts]
        packed += sum(call << 2 * i for i, call in enumerate(calls)).to_bytes(10, "little")
    (tmp_path / "set.1.fam").write_text("".join(fam))
    (tmp_path / "set.1.bim").write_text("".join(bim))
    (tmp_path / "set.1.bed").write_bytes(packed)
    return tmp_path / "set.1.bed"


def test_plink(bed, genotypes, holds):
    X = genotypes[3:]
    Y = pd.DataFrame({"y": np.arange(34.0)}, X.index)
    for path in (bed, bed.with_suffix(""), bed.with_suffix(".bim")):
        holds(study := load_study(path, Y[::-1]), X, Y)
    assert_blocks_travel(study, X)
    np.testing.assert_array_equal(study.X.take(np.array([59, 0])), X.iloc[:, [59, 0]])
    annotations = study.predictor_annotations
    assert annotations.iloc[31].tolist()[:4] == ["X", 131, "T", "C"]
    np.testing.assert_allclose(annotations["allele_frequency"], X.mean() / 2)


def test_maf_counts_the_matched_samples(bed, genotypes, holds, refusal):
    X, options = genotypes[10:], ReadOptions(maf=0.2)
    Y = pd.DataFrame({"y": np.arange(27.0)}, X.index)
    common = X.loc[:, (X.mean() / 2).between(0.2, 0.8)]
    for given in (bed, genotypes):
        holds(study := load_study(given, Y, options=options), common, Y)
        assert study.readings[0].rare == 60 - common.shape[1] > 0
    assert "allele counts" in refusal(X + 1, Y, options=options)


@pytest.mark.parametrize("header", ["", "FID IID y\n", "#FID\tIID\ty\n"])
def test_plink_samples_are_fid_plus_iid(header, bed, genotypes, write, holds):
    ids = [f"f{i // 2} {i % 2 + 1}" for i in range(37)]
    bed.with_suffix(".fam").write_text(
        "".join(f" {id_}  0 0 1 {i}.5\r\n" for i, id_ in enumerate(ids))
    )
    rows = [f"{id_} {-9 if i == 0 else i + 0.5}\n" for i, id_ in enumerate(ids)]
    study = load_study(bed, write(header + "".join(rows[::-1]), "y.txt"))
    holds(study, genotypes[1:], np.arange(1.5, 37)[:, None], names=False)
    assert study.dropped_samples == {"no response": ["f0 1"]}
    assert load_study(bed, bed.with_suffix(".fam")).Y[:2].tolist() == [[0.5], [1.5]]


def test_variants_without_ids_are_named_by_place(bed):
    bim = bed.with_suffix(".bim")
    bim.write_text(bim.read_text().replace("rs0\t", ".\t").replace("rs2\t", "rs1\t"))
    assert list(read_table(bed).features[:3]) == ["1:100", "rs1", "rs1.1"]


def test_damaged_plink_files_are_refused(bed, refusal):
    y, bim = np.arange(37.0), bed.with_suffix(".bim")
    bed.write_bytes(bed.read_bytes()[:-1])
    assert "cut short" in refusal(bed, y)
    bim.write_text(bim.read_text()[:-8])
    assert "set.1.bim" in (message := refusal(bed, y)) and "#60" in message
    bim.unlink()
    assert "no such file" in refusal(bed, y)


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
    for module in ("python_calamine", "anndata.io"):
        monkeypatch.setitem(sys.modules, module, None)
    for path, extra in [
        (write("", "x.xlsx"), "excel"),
        (write("", "x.h5ad"), "anndata"),
    ]:
        assert f"[{extra}]" in refusal(path, Y)
