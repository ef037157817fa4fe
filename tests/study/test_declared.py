"""What a format or a user declares is believed, and what is no data is named."""

import gzip
import struct
import zlib

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest

from xysieve.core.errors import InputError
from xysieve.options import ReadOptions
from xysieve.study import load_study, read_table


@pytest.mark.parametrize("batch", [[1, 2, 3] * 8, ["a", "b", "c"] * 8])
def test_a_covariate_named_as_an_id_is_used(batch, X, Y, write):
    x, y = X.reset_index(drop=True), Y.reset_index(drop=True)
    design = pd.DataFrame({"batch_id": batch, "age": np.arange(24.0) ** 2})
    files = [write(frame, name, index=False) for frame, name in [(x, "x"), (y, "y"), (design, "c")]]
    for inputs in [
        (x, y, design),
        (x.to_numpy(), y.to_numpy(), design),
        (x.to_numpy(), y.to_numpy(), pl.DataFrame(design)),
        (x, pd.concat([design, y], axis=1), ["batch_id", "age"]),
        (x.to_numpy(), y.to_numpy(), files[2]),
        files,
    ]:
        expected = np.c_[[0, 1, 0] * 8, [0, 0, 1] * 8, design["age"]]
        np.testing.assert_array_equal(load_study(*inputs).covariates, expected)


@pytest.mark.parametrize("name", ["patients", "individuals", "samples", "X", "obs", "Idx"])
@pytest.mark.parametrize("values", [np.arange(24), np.arange(24) % 5, np.arange(24) ** 2])
def test_whole_numbers_of_a_declared_type_are_data(name, values, X, Y, tmp_path, holds):
    Y.insert(0, name, values)
    x, y = X.reset_index(drop=True), Y.reset_index(drop=True)
    y.to_parquet(tmp_path / "y.parquet")
    for inputs in [(X, Y), (x, y), (x, tmp_path / "y.parquet"), (X, pl.DataFrame(y))]:
        holds(load_study(*inputs), X, Y)


def test_a_frame_with_an_index_has_no_other_ids_or_annotations(X, Y, holds):
    ids = ["ID", "Total", *X.index[2:-1], "RT"]
    X, Y = X.set_axis(ids), Y.set_axis(ids).assign(donor=range(24))
    holds(load_study(X, Y[::-1]), X, Y)


def test_counts_of_patients_in_a_file_are_data(X, Y, write, holds):
    Y["patients"] = np.arange(24) ** 2
    holds(load_study(X, write(Y)), X, Y)


def test_ids_that_are_taken_from_a_column_are_named(X, Y):
    study = load_study(X.to_numpy(), Y.reset_index(drop=True).assign(sample_id=range(5, 29)))
    assert "ids taken from 'sample_id'" in study.readings[1].describe()


def test_repeating_ids_never_pair_by_position(X, Y, write, refusal):
    x, y = (f.set_axis(pd.Index([*"abcdef"] * 4, name="subject")) for f in (X, Y))
    assert "repeated sample ids" in refusal(write(x, "x"), write(y[::-1], "y"))
    assert "repeated sample ids" in refusal(x.reset_index(), y[::-1].reset_index())
    assert "ambiguous" in refusal(write(x, "x"), write(y.rename(index=lambda id_: id_ * 2), "y"))


@pytest.mark.parametrize("index", [np.arange(24) ** 2, [f"s{i}" for i in range(24)]])
def test_the_index_that_pandas_stored_is_no_response(index, X, Y, tmp_path, holds):
    X, Y = X.set_axis(index), Y.set_axis(index)
    Y[::-1].to_parquet(tmp_path / "y.parquet")
    y = pl.read_parquet(tmp_path / "y.parquet")
    y.write_parquet(tmp_path / "again.parquet")
    for given in (y, tmp_path / "again.parquet"):
        holds(load_study(X, given), X, Y)
    holds(load_study(X.to_numpy(), y), X, Y[::-1], names=False)


@pytest.mark.parametrize(
    ("name", "place", "values"),
    [
        ("Idx", 0, np.arange(1, 25)),
        ("Idx", 0, np.arange(1, 49, 2)),
        ("S.No.", 4, np.arange(1, 25)),
        ("Idx", 2, np.arange(1, 49, 2)),
        ("Idx", 2, np.arange(24) * 5 % 24 + 1),
        ("S/N", 1, np.arange(1, 25)),
        ("Unnamed: 0", 3, np.arange(24)),
        ("Lfd", 0, np.arange(1, 25)),
        ("COSMICID", 2, 683000 + np.arange(24) ** 2),
        ("ModelId", 4, 683000 + np.arange(24) ** 2),
    ],
)
def test_counters_and_database_ids_are_no_data(name, place, values, X, Y, write, holds):
    y = Y.reset_index()
    y.insert(place, name, values)
    holds(study := load_study(X, write(y, index=False)), X, Y)
    assert study.readings[1].set_apart == (name,)


def test_a_counter_is_neither_a_sample_nor_a_covariate(X, Y, write, holds):
    x, y = (f.T.assign(Idx=range(1, f.shape[1] + 1)).rename_axis("gene") for f in (X, Y))
    holds(load_study(write(x, "x"), write(y, "y")), X, Y)
    design = pd.DataFrame({"Idx": range(1, 25), "day": range(1, 25)}, X.index)
    assert load_study(X, Y, write(design)).coding.names == ("day",)


@pytest.mark.parametrize("name", ["BID", "PPID", "URICACID", "STEROID", "time"])
def test_measurements_that_look_like_keys_are_data(name, X, Y, write, holds):
    Y[name] = np.arange(1, 25)
    holds(load_study(X, write(Y)), X, Y)


def test_words_with_a_stray_number_are_words(X, Y, write, holds, refusal):
    y = Y.assign(kind=["solid", "acinar", "0", "solid", "mixed", "solid"] * 4)
    for given in (write(y), write(y.T, "turned")):
        holds(study := load_study(X, given), X, Y)
        assert study.readings[1].set_apart == ("kind",)
    assert "kind[solid]" in load_study(X, write(y), "kind").coding.names
    assert "'ND' is not" in refusal(X, write(Y.assign(level=["ND"] * 16 + [*"12345678"])))


@pytest.mark.parametrize(
    "gap",
    ["[Pending]", "[Completed]", "[Null]", "not provided", "Not Collected", "missing: lab stock"],
)
def test_the_missing_codes_of_archives(gap, X, Y, write, holds):
    Y.iloc[:20, 1] = np.nan
    holds(load_study(X, write(Y, na_rep=gap)), X, Y)
    holds(load_study(X, write(Y.T, na_rep=gap)), X, Y)


def test_minus_666_is_missing_in_gct_alone(write):
    rows = "id\tkind\ts1\ts2\ndose\t-666\t-666\t5\ng1\t-666\t1.5\t-666.0\ng2\tmrna\t2.5\t3.5\n"
    table = read_table(write(f"#1.3\n2\t2\t1\t1\n{rows}"))
    np.testing.assert_array_equal(table.to_frame(), [[1.5, 2.5], [np.nan, 3.5]])
    assert table.annotations["kind"].tolist() == ["", "mrna"]
    assert table.sample_annotations["dose"].tolist() == ["", "5"]
    assert read_table(write("id,a\ns1,-666\ns2,1\n")).to_frame().iloc[0, 0] == -666


def bgzip_block(data):
    """A gzip member that states its own size, as the SAM specification lays it out."""
    packed = zlib.compress(data, wbits=-15)
    header = b"\x1f\x8b\x08\x04\0\0\0\0\0\xff\x06\0BC\x02\0" + struct.pack("<H", len(packed) + 25)
    return header + packed + struct.pack("<II", zlib.crc32(data), len(data))


def test_bgzip_without_its_end_block_is_cut_short(X, Y, tmp_path, holds, refusal):
    path, block = tmp_path / "x.csv.gz", bgzip_block(X.to_csv().encode())
    path.write_bytes(block + bgzip_block(b""))
    holds(load_study(path, Y), X, Y)
    path.write_bytes(block)
    assert gzip.decompress(block) and "cut short" in refusal(path, Y)


@pytest.mark.parametrize("header", ["", '"ID_REF"\t"GSM1"\t"GSM2"\n'])
def test_a_geo_series_without_values(header, Y, write, refusal):
    about = '!Series_title\t"A"\n\n!Sample_title\t"a"\t"b"\n'
    text = f"{about}!series_matrix_table_begin\n{header}!series_matrix_table_end\n"
    assert "supplementary files" in refusal(write(text), Y)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_the_encoding_is_passed_to_the_decoder(encoding, X, Y, tmp_path, holds, refusal):
    Y.columns = ["µg", "größe", "€"]
    Y.to_csv(path := tmp_path / "y.csv", encoding=encoding)
    assert "--encoding" in refusal(X, path)
    holds(load_study(X, path, options=ReadOptions(encoding=encoding)), X, Y)
    holds(load_study(X, read_table(path, encoding=encoding)), X, Y)
    with pytest.raises(InputError, match="encoding must name"):
        ReadOptions(encoding="windows")


def test_tabs_after_the_ids_and_spaces_between_the_traits(X, Y, write, holds):
    text = "".join(line.replace(" ", "\t", 1) for line in Y.to_csv(sep=" ").splitlines(True))
    holds(load_study(X, write(text)), X, Y)


def test_a_commented_header_above_trailing_tabs(X, Y, write, holds):
    text = "#" + Y.to_csv(sep="\t", lineterminator="\t\n").replace("\t\n", "\n", 1)
    holds(load_study(X, write(text)), X, Y)


def test_merged_cells_carry_their_value(X, Y, tmp_path, holds):
    book = openpyxl.Workbook()
    sheet = book.active
    sheet.append(["Table 1"])
    sheet.append(["sample", "cage", "dose", *Y])
    for i, (sample, traits) in enumerate(Y.iterrows()):
        sheet.append([sample, "ab"[i // 12], i // 8, *traits])
    for cells in ["A1:F1", "B3:B14", "B15:B26", "C3:C10", "C11:C18", "C19:C26", "H40:J41"]:
        sheet.merge_cells(cells)
    book.save(tmp_path / "y.xlsx")
    holds(study := load_study(X, tmp_path / "y.xlsx", ["cage", "dose"]), X, Y)
    np.testing.assert_array_equal(study.covariates, np.arange(24)[:, None] // [12, 8])


def test_a_far_cell_is_refused_before_the_sheet_is_read(X, Y, tmp_path, holds, refusal):
    path, book = tmp_path / "y.xlsx", openpyxl.Workbook()
    book.active["Z1048576"] = 1
    book.save(path)
    assert "no rows of data" in refusal(X, path)
    Y.to_excel(path)
    book = openpyxl.load_workbook(path)
    book.active["XFD1048576"].number_format = "0.0"
    book.save(path)
    holds(load_study(X, path), X, Y)
    book.active["XFD1048576"] = 1
    book.save(path)
    assert "XFD1048576" in refusal(X, path)
