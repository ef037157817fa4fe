"""Text tables, as people and programs write them."""

import bz2
import csv
import gzip
import lzma
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from xysieve.io import stores
from xysieve.io.text import files as text
from xysieve.options import ReadOptions
from xysieve.study import load_study, read_table

FOLDERS = sorted(p.name for p in (Path(__file__).parents[1] / "files").iterdir() if p.is_dir())


def pair_in(folder):
    return next(folder.glob("X*")), next(folder.glob("Y*"))


@pytest.mark.parametrize("folder", FOLDERS)
def test_every_form_of_file_gives_the_clean_study(folder, files, X, Y, holds):
    holds(load_study(*pair_in(files / folder)), X, Y)
    holds(load_study(*map(read_table, pair_in(files / folder))), X, Y)


def reverse_columns(frame):
    return frame.reset_index().iloc[:, [*range(1, frame.shape[1] + 1), 0]].to_csv(index=False)


def below_header(frame, cell, corner=""):
    header, body = frame.to_csv().split("\n", 1)
    return f"{header}\n{corner}{f',{cell}' * frame.shape[1]}\n{body}"


SAVED_AS = {
    "tabs": lambda f: f.to_csv(sep="\t"),
    "bars": lambda f: f.to_csv(sep="|"),
    "aligned": lambda f: f.reset_index().to_string(index=False),
    "no-break spaces": lambda f: f.to_csv(sep=" ").replace(" ", "\xa0", 3),
    "space after comma": lambda f: f.to_csv().replace(",", ", "),
    "old mac": lambda f: f.to_csv(lineterminator="\r"),
    "all quoted": lambda f: f.to_csv(quoting=csv.QUOTE_ALL),
    "quoted decimal commas": lambda f: f.to_csv(decimal=","),
    "spaces and decimal commas": lambda f: f.to_csv(sep=" ", decimal=","),
    "trailing delimiters": lambda f: f.to_csv(lineterminator=",,\n"),
    "trailing in the body": lambda f: f.to_csv(lineterminator=",\n").replace(",\n", "\n", 1),
    "trailing in the header": lambda f: f.to_csv().replace("\n", ",\n", 1),
    "empty rows": lambda f: f.to_csv(lineterminator="\n\n  \n"),
    "empty first column": lambda f: "".join(f",{line}\n" for line in f.to_csv().splitlines()),
    "title": lambda f: "Table 1, with notes; final\n" + f.to_csv(),
    "export details": lambda f: "sep=,\nExported:,2024-05-01\nRows:,24\n\n" + f.to_csv(),
    "comments": lambda f: "# one\n# two, three\n" + f.to_csv() + "# end\n",
    "commented header": lambda f: "## tool 1.0\n#" + f.to_csv(),
    "code fence": lambda f: f"```csv\n{f.to_csv()}```\n",
    "groups above": lambda f: ",Panel" * f.shape[1] + "\n" + f.to_csv(),
    "units below": lambda f: below_header(f, "µg"),
    "typographic minus": lambda f: f.to_csv().replace(",-", ",−"),
    "ids last": reverse_columns,
    "row numbers": lambda f: f.reset_index().to_csv(),
    "row numbers as R writes them": lambda f: f.reset_index().to_csv(sep=" ", index_label=False),
    "remarks": lambda f: f.assign(remarks='a "b",\nc').to_csv(),
    "totals": lambda f: pd.concat([f, f.sum().to_frame("Total").T]).to_csv(),
}


@pytest.mark.parametrize("form", SAVED_AS)
@pytest.mark.parametrize("turned", [False, True])
def test_ordinary_variations_as_x_and_as_y(form, turned, X, Y, write, holds):
    x, y = (SAVED_AS[form](f.T.rename_axis("id") if turned else f) for f in (X, Y))
    for study in (
        load_study(write(x, "x.txt"), write(Y, "y.csv")),
        load_study(write(X, "x.csv"), write(y, "y.txt")),
        load_study(write(x, "x.txt"), write(y, "y.txt")),
    ):
        holds(study, X, Y)
        assert study.dropped_samples == {}


@pytest.mark.parametrize("form", SAVED_AS)
def test_ordinary_variations_of_a_single_response(form, X, Y, write, holds):
    if form != "groups above":
        y = Y[["trait2"]]
        holds(load_study(X, write(SAVED_AS[form](y))), X, y)


@pytest.mark.parametrize(("suffix", "module"), [("GZ", gzip), ("bz2", bz2), ("xz", lzma)])
def test_compressed_files_and_their_truncation(suffix, module, X, Y, tmp_path, holds, refusal):
    path, packed = tmp_path / f"x.csv.{suffix}", module.compress(X.to_csv().encode())
    path.write_bytes(packed)
    holds(load_study(path, Y), X, Y)
    path.write_bytes(packed[:-40])
    assert "cut short" in refusal(path, Y)


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=3, max_size=20))
def test_numbers_are_parsed_exactly(tmp_path_factory, numbers):
    path = tmp_path_factory.mktemp("exact") / "x.csv"
    for form in ("{!r}", "{:.25e}"):
        path.write_text(
            "id,a\n" + "".join(f"s{i},{form.format(x)}\n" for i, x in enumerate(numbers))
        )
        assert read_table(path).to_frame()["a"].tolist() == numbers


NAMES = st.text('aB7µé中 ,;"|#.-', min_size=1, max_size=6).map(lambda name: f"g{name}z")


@given(
    st.lists(NAMES, min_size=8, max_size=14, unique=True),
    st.sampled_from(",;\t"),
    st.sampled_from(["\n", "\r\n"]),
    st.booleans(),
    st.permutations(range(6)),
)
def test_any_names_survive(tmp_path_factory, names, delimiter, ending, turned, order):
    values = np.random.default_rng(0).normal(size=(6, len(names) - 6))
    X = pd.DataFrame(values, pd.Index(names[:6], name="id"), names[6:])
    Y = pd.Series(np.arange(6.0), names[:6]).iloc[order]
    path = tmp_path_factory.mktemp("names") / "x.txt"
    (X.T.rename_axis("id") if turned else X).to_csv(path, sep=delimiter, lineterminator=ending)
    study = load_study(path, Y)
    assert (list(study.samples), list(study.predictor_names)) == (names[:6], names[6:])
    np.testing.assert_array_equal(study.X.in_memory(), values)
    assert study.Y[:, 0].tolist() == list(range(6))


@pytest.mark.parametrize("gap", ["", "NA", "NaN", "null", "#N/A", "[Not Available]", " n/a", "."])
@pytest.mark.parametrize("decimal", ".,")
def test_spellings_of_missing(gap, decimal, X, Y, write, holds):
    X.iloc[0, 0] = X.iloc[3, -1] = Y.iloc[1, 2] = np.nan
    x, y = (
        write(f, name, na_rep=gap, sep=";", decimal=decimal) for f, name in [(X, "x"), (Y, "y")]
    )
    holds(load_study(x, y), X, Y)


def test_minus_nine_is_missing_only_in_plink_files(write):
    X, rows = np.eye(3), ["a 1.5 2", "b -9 1", "c 2.5 -9.0"]
    plain = write("id t u\n" + "\n".join(rows))
    assert load_study(X, plain).Y[1, 0] == -9
    plink = write("#FID IID t u\n" + "\n".join(f"0 {row}" for row in rows))
    assert np.isnan(load_study(X, plink).Y).tolist() == [[0, 0], [1, 0], [0, 1]]


def test_names_stay_text_and_become_unique(write):
    table = read_table(
        write("id,NA,A,A,,A.1,007,1e5,id\nNA,1,2,3,4,5,6,7,.5\n007,2,3,4,5,6,7,8,.5")
    )
    assert list(table.samples) == ["NA", "007"]
    assert list(table.features) == ["NA", "A", "A.2", "unnamed", "A.1", "007", "1e5", "id"]


def test_accents_match_however_they_are_stored(write):
    x, y = write("id,a\nZoe\u0308,1\nRene\u0301,2\n", "x"), write("id,b\nRené,4\nZoë,3\n", "y")
    assert load_study(x, y).Y.tolist() == [[3], [4]]


@pytest.mark.parametrize("delimiter", ", ")
def test_tables_without_a_header_keep_their_first_row(delimiter, X, Y, write, holds):
    bare = {"header": False, "sep": delimiter}
    x, y = write(X, "x", index=False, **bare), write(Y, "y", index=False, **bare)
    holds(load_study(x, y), X, Y, names=False)
    study = load_study(write(X, "x", **bare), write(Y[::-1], "y", **bare))
    holds(study, X, Y, names=False)
    assert study.predictor_names[0] == "x0"


def test_a_header_of_wavelengths_is_a_header(X, Y, write, holds):
    X.columns = [f"{400.5 + step}" for step in range(12)]
    holds(load_study(write(X.rename_axis("Spectrum 1")), Y), X, Y)


def test_annotations_are_never_data(X, Y, write, holds):
    def annotated(frame):
        about = {"CHROM": 1, "mappability": 0.5, "Gene start (bp)": 500, "Length": 70, "kind": "a"}
        about = pd.DataFrame(about, frame.columns)
        return about.join(frame.T).assign(GC_content=0.4).rename_axis("gene")

    study = load_study(write(annotated(X), "x"), write(annotated(Y), "y"))
    holds(study, X, Y)
    assert study.dropped_samples == {}
    assert study.response_annotations.iloc[0].tolist() == ["1", "0.5", 500, "70", "a", "0.4"]
    turned = load_study(write(annotated(X).T.rename_axis("id"), "x"), Y)
    holds(turned, X, Y)
    assert turned.predictor_annotations["CHROM"].tolist() == ["1"] * 12


def test_a_sample_may_follow_the_annotations_under_any_name(X, Y, write, holds):
    X, Y = (frame.rename({"TCGA-ZZ-0001": "control"}) for frame in (X, Y))
    holds(load_study(write(pd.DataFrame({"chr": 1}, X.columns).join(X.T)), Y), X, Y)


def test_features_may_be_named_by_numbers(X, Y, write, holds):
    X.columns = pd.Index([f"{100.5 + 3 * step}" for step in range(12)], name="wavelength")
    holds(study := load_study(write(X.T), Y), X, Y)
    assert study.dropped_samples == {}


def test_counts_without_ids_keep_their_first_column(X, Y, write, holds):
    X = (X.abs() * 10).round().astype(int)
    for options in [{}, {"index": False}, {"index": False, "header": False}]:
        x, y = (write(pd.DataFrame(f.to_numpy()), n, **options) for f, n in [(X, "x"), (Y, "y")])
        holds(load_study(x, y), X, Y, names=False)


def test_the_header_may_be_one_of_several_comments(X, Y, write, holds):
    text = "#" + Y.to_csv().replace("\n", "\n#types,numeric,numeric,numeric\n", 1)
    holds(load_study(X, write(text)), X, Y)


def test_features_may_have_the_names_of_annotations(X, Y, write, holds):
    Y.columns = ["length", "Position", "Total"]
    holds(load_study(X, write(Y.round())), X, Y.round())
    holds(load_study(X, write(Y.T)), X, Y)


def test_samples_without_digits_may_look_like_annotations(write):
    x = write("state,a\n" + "".join(f"{s},{i}.5\n" for i, s in enumerate(["AK", "ID", "MT", "WY"])))
    assert list(read_table(x).samples) == ["AK", "ID", "MT", "WY"]


@pytest.mark.parametrize("cell", ["high", "<0.5", "#DIV/0!", "inf", "-Infinity", "1e999"])
@pytest.mark.parametrize("width", [1, 3])
def test_a_faulty_cell_is_named(cell, width, X, Y, write, refusal):
    Y = Y.iloc[:, :width].astype(object)
    Y.iloc[4, 0] = cell
    kind = "infinite" if "inf" in cell.lower() or cell == "1e999" else "not a number"
    message = refusal(X, write(Y, "y.csv"))
    assert f"y.csv, line 6 ('TCGA-ZZ-0005'), column 'trait1': '{cell}' is {kind}" in message
    assert "line 2 ('trait1'), column 'TCGA-ZZ-0005'" in refusal(write(Y.T), X)


def test_a_column_of_percentages_is_not_set_apart(X, Y, write, refusal):
    assert "'2%' is not a number" in refusal(X, write(Y.assign(share="2%")))


def test_faults_outside_the_study_do_no_harm(X, Y, write, holds):
    wider = Y.assign(stage=["1", "2", "2b"] * 8)
    wider = wider.astype(object)
    wider.loc["other-1"] = ["failed", 1, 2, "1"]
    holds(load_study(X, write(wider), options=ReadOptions(responses=list(Y))), X, Y)


@pytest.mark.parametrize("line", [2, 9, 25])
@pytest.mark.parametrize("ending", ["\n", ",\n"])
def test_a_ragged_row_is_named(line, ending, X, Y, write, refusal):
    for damage in (lambda row: row.rpartition(",")[0], lambda row: row + ",7", lambda row: row[:9]):
        rows = X.to_csv().splitlines()
        rows[line - 1] = damage(rows[line - 1])
        assert f"line {line}: this row has" in refusal(write(ending.join(rows) + ending), Y)


def test_damaged_files_are_refused(files, X, Y, write, refusal, tmp_path):
    assert "no such file" in refusal(tmp_path / "absent.csv", Y)
    assert "directory" in refusal(tmp_path, Y)
    assert "is empty" in refusal(write("\n\n"), Y)
    assert "no rows" in refusal(write("id,a,b\n"), Y)
    assert "line 2: this row has 13 cells" in refusal(write(X.to_csv().replace("GEN3,", "")), Y)
    unclosed = X.to_csv().replace("TCGA-ZZ-0003", '"TCGA-ZZ-0003')
    assert "line 4: a quotation mark" in refusal(write(unclosed), Y)
    assert "plink2" in refusal(write("", "x.gen"), Y)
    (tmp_path / "wide.txt").write_text(X.to_csv(), encoding="utf-16")
    assert "save it as UTF-8" in refusal(tmp_path / "wide.txt", Y)
    gct = (files / "gct-1.2" / "X.gct").read_text().splitlines(keepends=True)
    assert "promises 12 features" in refusal(write("".join(gct[:-1])), Y)
    turned = [*gct[:2], *("\t".join(line.strip().split("\t")[::-1]) + "\n" for line in gct[2:])]
    assert "no GCT file" in refusal(write("".join(turned)), Y)
    geo = gzip.decompress(pair_in(files / "geo-series-matrix")[0].read_bytes()).decode()
    assert "cut short" in refusal(write("".join(geo.splitlines(keepends=True)[:-2])), Y)


@pytest.mark.parametrize(
    ("delimiter", "cell", "as_point", "as_comma"),
    [("\t", "1,234", 1234, 1.234), (";", "1.234", 1.234, 1234)],
)
def test_an_unclear_decimal_mark_needs_the_option(
    delimiter, cell, as_point, as_comma, write, refusal
):
    path = write(f"id a\ns1 {cell}\ns2 999\n".replace(" ", delimiter))
    assert "--decimal" in refusal(path, [1, 2])
    assert read_table(path, decimal=".").to_frame()["a"].tolist() == [as_point, 999]
    assert read_table(path, decimal=",").to_frame()["a"].tolist() == [as_comma, 999]


def test_thousands_parted_by_spaces_that_do_not_break(write):
    table = read_table(write("id;a;b\ns1;1\xa0234,5;2\u202f000,25\ns2;11\xa0000,5;3\xa0000,5\n"))
    assert table.to_frame().to_numpy().tolist() == [[1234.5, 2000.25], [11000.5, 3000.5]]


def test_clear_thousands_and_truth_values_are_numbers(write):
    table = read_table(write("id;a;b\ns1;1.234,5;TRUE\ns2;0,5;false\ns3;1.000.000;True\n"))
    assert table.to_frame().to_numpy().tolist() == [[1234.5, 1], [0.5, 0], [1e6, 1]]


@pytest.fixture
def little_memory(monkeypatch):
    for module in (text, stores):
        monkeypatch.setattr(module, "comfortable_bytes", lambda: 100)


@pytest.mark.usefixtures("little_memory")
def test_large_text_stays_in_its_file(write, holds, monkeypatch, tmp_path):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(8, 300))).add_prefix("µ,\n").add_prefix("s", axis=0)
    Y = X.iloc[::2, :1].set_axis(["y"], axis=1)
    write("\ufeffTitle\r\n" + X.T.assign(chr=7).to_csv(lineterminator="\r\n\r\n"), "x.csv")
    monkeypatch.chdir(tmp_path)
    study = load_study("x.csv", Y)
    monkeypatch.chdir("/")
    holds(study, X[::2], Y)
    assert study.X.in_memory() is None
    pickled = pickle.dumps(list(study.X.blocks(20))[1])
    assert len(pickled) < 2000
    np.testing.assert_array_equal(pickle.loads(pickled)(), X.iloc[::2, 20:40])
    np.testing.assert_array_equal(study.X.take(np.array([299, 4, 4])), X.iloc[::2, [299, 4, 4]])


@pytest.mark.usefixtures("little_memory")
@pytest.mark.parametrize("folder", ["clean", "qtl-bed"])
def test_other_large_text_goes_to_a_temporary_file(folder, files, X, Y, holds):
    study = load_study(*pair_in(files / folder))
    holds(study, X, Y)
    assert study.X.in_memory() is None
