"""The tables of particular programs, in their real layouts, with invented values."""

import numpy as np
import openpyxl
import pandas as pd
import pytest

from xysieve.options import ReadOptions
from xysieve.study import load_study, read_table

SAMPLES = [f"P{i:02}" for i in range(1, 13)]
LOOSE = ReadOptions(match_ids="loose")


def measured(seed, features=8):
    """Samples × features of intensities, in which the features have levels of their own."""
    rng = np.random.default_rng(seed)
    logs = rng.normal(10, 1.5, features) + rng.normal(0, 0.5, (len(SAMPLES), features))
    return pd.DataFrame(np.exp(logs).round(1), SAMPLES, [f"F{seed}_{j}" for j in range(features)])


def about(data, names):
    """Numeric annotations under these names, which a bar separates."""
    values = np.arange(data.shape[1])[:, None] + 7.5 + np.arange(names.count("|") + 1)
    return pd.DataFrame(values, data.columns, names.split("|"))


def joined(data, corner, *parts, sep="\t"):
    return pd.concat(parts, axis=1).rename_axis(corner).to_csv(sep=sep)


def under(data, form):
    return data.T.rename(columns=form.format)


def with_rows(data, names):
    return pd.concat([data.T, pd.DataFrame(7e5, names, data.index) + np.arange(12)])


def xcms(d):
    counts = about(d, "npeaks|KO|WT").assign(npeaks=12, KO=5, WT=6)
    peaks = about(d, "mzmed|mzmin|mzmax|rtmed|rtmin|rtmax")
    return joined(d, "", peaks, counts, about(d, "ms_level"), d.T, sep=",")


def camera(d):
    first = about(d, "fold|tstat|pvalue|mzmed|mzmin|mzmax|rtmed|rtmin|rtmax")
    counts = about(d, "npeaks|grp1|grp2").assign(npeaks=12, grp1=5, grp2=6)
    last = about(d, "isotopes|adduct|pcgroup").assign(isotopes="", adduct="[M+H]+ 200.1")
    return pd.concat([first, counts, d.T, last], axis=1).reset_index(names="name").to_csv()


def mzmine(d):
    first = about(d, "row m/z|row retention time|correlation group ID|neutral M mass")
    blocks = [under(d * 0.1, "{}.mzML Peak height"), under(d, "{}.mzML Peak area")]
    return joined(d, "row ID", first, *blocks, under(d * 0 + 3, "{}.mzML Peak RT"), sep=",")


def mzmine_3(d):
    first = about(d, "area|rt|mz_range:min|mz_range:max|charge|height|mz")
    blocks = [under(d * 0 + 3, "datafile:{}.mzML:rt"), under(d, "datafile:{}.mzML:area")]
    return joined(d, "id", first, *blocks, sep=",")


def ms_dial(d):
    first = about(d, "Average Rt(min)|Average Mz|Fill %|Dot product|MS/MS spectrum")
    first["MS/MS spectrum"] = "50.1:20 77.2:90"
    last = about(d, "Blank1|QC1|a|b|a|b")
    above = {
        "Class": [*"ab" * 6, "Blank", "QC", *["NA"] * 4],
        "File type": [*["Sample"] * 12, "Blank", "QC", *["NA"] * 4],
        "Injection order": [*map(str, range(1, 15)), *["NA"] * 4],
        "Batch ID": [*"1" * 7, *"2" * 7, "Average", "Average", "Stdev", "Stdev"],
    }
    top = "".join("\t" * 5 + "\t".join([name, *row]) + "\n" for name, row in above.items())
    return top + joined(d, "Alignment ID", first, d.T, last)


def maxquant(d):
    d = with_rows(d, ["REV__Q1", "Q2;CON__Q3", "Q4"]).T
    first = about(d, "Number of proteins|Peptides|Mol. weight [kDa]|Score|Intensity|iBAQ peptides")
    forms = ["Peptides {}", "Sequence coverage {} [%]", "Intensity {}", "iBAQ {}"]
    flags = ["Reverse", "Potential contaminant", "Only identified by site"]
    last = pd.DataFrame(np.where(np.eye(len(first), 3, 3 - len(first)), "+", ""), d.columns, flags)
    others = [under(d * 3, form) for form in forms]
    return joined(d, "Protein IDs", first, *others, under(d, "LFQ intensity {}"), last)


def maxquant_through_r(d):
    header, body = maxquant(d).split("\n", 1)
    return "".join(x if x.isalnum() or x == "\t" else "." for x in header) + "\n" + body


def dia_nn(d):
    first = about(d, "Genes|First.Protein.Description|N.Sequences|N.Proteotypic.Sequences")
    return joined(d, "Protein.Group", first.assign(Genes="G"), under(d, "D:\\raw\\{}.raw"))


def metabolon(d):
    first = about(d, "SUPER PATHWAY|COMP ID|RI|MASS|PUBCHEM|Group   HMDB")
    above = {
        "PARENT_SAMPLE_ID": map(str, range(5001, 5013)),
        "CLIENT IDENTIFIER": SAMPLES,
        "RUN DAY": "12" * 6,
    }
    top = "".join("\t" * 6 + "\t".join([name, *row]) + "\n" for name, row in above.items())
    groups = d.T.set_axis([*"ab" * 6], axis=1)
    return "ABCD-01-20VW" + top + joined(d, "BIOCHEMICAL", first, groups)


def biocrates(d):
    first = {"Plate Bar Code": "900-1", "Sample Type": "Sample", "Sample Identification": d.index}
    first |= {"Tissue": 2, "Well Position": range(12), "Measurement Time": "2021.03.04 10:10"}
    table = pd.concat([pd.DataFrame(first, d.index), d], axis=1)
    table.loc["qc"] = ["900-1", "QC Level 2", "MetaDis", 1, 90, "2021.03.04 11:10", *d.iloc[0]]
    header, body = table.to_csv(sep="\t", index=False).split("\n", 1)
    limits = [["Class", "Aminoacids"], ["LOD (calc.)", "0.5"]]
    rows = "".join("\t" * 5 + name + f"\t{cell}" * d.shape[1] + "\n" for name, cell in limits)
    return f"Concentration [µM]\n{header}\n{rows}{body}"


def feature_counts(d):
    first = about(d, "Chr|Start|End|Strand|Length").assign(Chr="1;1", Start="1;50", Strand="+;+")
    return "# Program:featureCounts\n" + joined(d, "Geneid", first, under(d, "star/{}/out.bam"))


def mothur(d):
    first = pd.DataFrame({"Group": d.index, "numASVs": d.shape[1]}, d.index)
    return (
        pd.concat([first, d], axis=1).set_axis(["ASV"] * 12).rename_axis("label").to_csv(sep="\t")
    )


def metaphlan(d):
    rows = with_rows(d.add_prefix("k__"), ["UNCLASSIFIED"])
    rows.insert(0, "NCBI_tax_id", range(2, len(rows) + 2))
    return "#mpa_vJan21\n" + rows.rename_axis("clade_name").to_csv(sep="\t")


def humann(d):
    rows = with_rows(d, ["UNMAPPED", "UNINTEGRATED", "UNINTEGRATED|g__A.s__B"])
    return joined(d, "# Gene Family", rows.add_suffix("_Abundance-RPKs"))


HTSEQ = ["__no_feature", "__ambiguous", "__too_low_aQual", "__not_aligned"]
STAR = ["N_unmapped", "N_multimapping", "N_noFeature", "N_ambiguous"]
WRITERS = {
    **{x.__name__: x for x in (xcms, camera, mzmine, mzmine_3, ms_dial, maxquant, dia_nn)},
    **{x.__name__: x for x in (maxquant_through_r, metabolon, biocrates, feature_counts)},
    **{x.__name__: x for x in (mothur, metaphlan, humann)},
    "metaphlan, by species": lambda d: with_rows(d, ["UNCLASSIFIED"]).to_csv(),
    "oxford": lambda d: pd.concat(
        [pd.DataFrame({"ID_2": d.index, "missing": 0.01}, d.index), d], axis=1
    ).to_csv(sep=" ", index_label="ID_1"),
    "maxquant, renamed": lambda d: joined(
        d, "Protein IDs", about(d, "Peptide counts (all)|Reverse").assign(Reverse=""), d.T
    ),
    "htseq": lambda d: with_rows(d, HTSEQ).to_csv(sep="\t"),
    "old htseq": lambda d: with_rows(d, ["no_feature", "ambiguous"]).to_csv(sep="\t"),
    "htseq, turned": lambda d: with_rows(d, HTSEQ).T.to_csv(),
    "star": lambda d: with_rows(d, STAR)[::-1].iloc[[*range(4), *range(11, 3, -1)]].to_csv(),
    "metaboanalyst": lambda d: d.assign(Label=[0, 1] * 6)[["Label", *d]].to_csv(),
    "metaboanalyst, turned": lambda d: d.assign(Class=[0, 1] * 6)[["Class", *d]].T.to_csv(
        index_label="metabolite"
    ),
    "biom": lambda d: (
        "# Constructed from biom file\n" + joined(d, "#OTU ID", d.T.assign(taxonomy="k__A"))
    ),
}


@pytest.mark.parametrize("tool", WRITERS)
def test_a_tools_table_gives_its_measurements_alone(tool, write, holds):
    X, Y = measured(0), measured(1)
    x, y = write(WRITERS[tool](X), "x.txt"), write(WRITERS[tool](Y), "y.txt")
    for study in (load_study(x, y), load_study(x, write(Y[::-1]), options=LOOSE)):
        holds(study, X, Y, names=False)
        assert [name.removeprefix("k__") for name in study.predictor_names] == list(X)
        assert study.dropped_samples == {}
    np.testing.assert_array_equal(read_table(x).to_frame(), X)


@pytest.mark.parametrize("tool", ["xcms", "maxquant", "htseq"])
def test_a_tools_table_that_pandas_has_read(tool, write, holds):
    X, Y = measured(0), measured(1)
    paths = write(WRITERS[tool](X), "x"), write(WRITERS[tool](Y), "y")
    x, y = (pd.read_csv(path, sep=None, engine="python", index_col=0) for path in paths)
    holds(load_study(x, y), X, Y)
    holds(load_study(x.reset_index(), y.reset_index()), X, Y)


def test_what_is_left_out_of_a_tools_table_is_named(write):
    Y = measured(1)
    sentence = load_study(write(maxquant(measured(0))), Y, options=LOOSE).readings[0].describe()
    assert "MaxQuant table" in sentence and "'REV__Q1', 'Q2;CON__Q3', 'Q4' set apart" in sentence
    assert "'Peptides P01', 'Peptides P02', 'Peptides P03' and 45 more passed over" in sentence
    reading = load_study(write(ms_dial(measured(0))), Y).readings[0]
    assert reading.passed_over[:2] == ("Blank1", "QC1")
    assert reading.set_apart == ("Class", "File type", "Injection order", "Batch ID")


def test_another_block_can_be_chosen(write, holds):
    X, Y = measured(0), measured(1)
    x, y = write(maxquant(X), "x"), write(maxquant(Y), "y")
    holds(load_study(x, y, options=ReadOptions(only_samples="iBAQ *")), X * 3, Y * 3)
    holds(load_study(x, Y.add_prefix("Intensity ", axis=0)), X * 3, Y)


def test_the_best_quantity_wins_though_another_has_more_columns(write, holds, refusal):
    def silac(d, *ratios):
        channels = [under(d * k, f"Intensity {x}{{}}") for k, x in [(3, ""), (1, "L "), (2, "H ")]]
        first = about(d, "Majority protein IDs|Intensity L|Intensity H")
        return joined(d, "Protein IDs", first, *channels, *(under(d, form) for form in ratios))

    X, Y, ratio = measured(0), measured(1), "Ratio H/L normalized {}"
    holds(load_study(write(silac(X, ratio), "x"), write(silac(Y, ratio), "y")), X, Y)
    assert "--only-samples" in refusal(write(silac(X), "x"), write(silac(Y), "y"))


def test_rows_above_the_header_give_ids_and_covariates(write, holds):
    X, Y = measured(0), measured(1)
    holds(load_study(write(metabolon(X)), Y.set_axis(range(5001, 5013))[::-1]), X, Y)
    study = load_study(X, write(ms_dial(Y)), ["Class", "Injection order"])
    np.testing.assert_array_equal(study.covariates, np.c_[[0, 1] * 6, 1:13])
    unknown = ms_dial(X).replace("Alignment ID", "compound").replace("Dot product", "fit")
    holds(load_study(write(unknown), Y), X, Y)


def test_biocrates_values_outside_its_limits_are_missing(write, holds):
    X, Y = measured(0), measured(1)
    text = biocrates(X).replace(f"\t{X.iloc[4, 2]}\t", "\t< LOD\t")
    X.iloc[4, 2] = np.nan
    holds(load_study(write(text), Y), X, Y)


def test_the_types_that_qiime_declares_are_believed(write, holds):
    X, Y = measured(0), measured(1, 2).assign(donor=range(12))
    header, body = Y.assign(run=[1, 2, 3] * 4).rename_axis("#SampleID").to_csv().split("\n", 1)
    directives = "#q2:types,,numeric,Numeric,categorical\n#q2:missing,blank,INSDC:missing\n"
    path = write(f"{header}\n{directives}{body}".replace(",", "\t"))
    holds(study := load_study(X, path), X, Y)
    assert (study.dropped_samples, study.readings[1].set_apart) == ({}, ("run",))
    assert load_study(X, path, "run").coding.names == ("run[2]", "run[3]")


def test_a_design_keeps_its_numeric_group(write, holds):
    X, Y = measured(0).assign(group=[0, 1] * 6).iloc[:, ::-1], measured(1)
    Y = Y.set_axis(["ambiguous", "UNKNOWN", *Y.columns[2:]], axis=1)
    holds(load_study(write(X, "x"), write(Y, "y")), X, Y)


UNKNOWN = {
    "before": lambda d: joined(d, "compound", about(d, "Neutral mass|Charge|Fit"), d.T),
    "after": lambda d: joined(d, "compound", d.T, about(d, "Neutral mass")),
    "numbered": lambda d: joined(d, "compound", about(d, "Neutral mass MS1"), d.T),
    "in rows": lambda d: pd.concat([d, about(d, "Neutral mass").T]).to_csv(),
    "lettered": lambda d: joined(d, "", about(d, "Neutral mass|Fit"), d.T.rename(columns=lettered)),
}


def lettered(sample):
    return f"Pool {chr(64 + int(sample[1:]))}"


@pytest.mark.parametrize("features", [5, 60])
@pytest.mark.parametrize("form", UNKNOWN)
def test_an_unknown_tools_annotations_stop_the_run(form, features, write, holds, refusal):
    X, Y = measured(0, features), measured(1, features)
    x, y = write(UNKNOWN[form](X), "x"), write(UNKNOWN[form](Y), "y")
    assert "'Neutral mass" in (message := refusal(x, y)) and "--only-samples" in message
    holds(load_study(x, y, options=ReadOptions(only_samples="P*")), X, Y)
    assert len(load_study(x, y, options=ReadOptions(only_samples="*")).samples) > 12


def test_annotations_that_only_their_names_betray(write, refusal):
    x, y = (
        write(pd.concat([d[:2].set_axis(["Mass", "Elution"]) * 1.1, d]).T, name)
        for d, name in [(measured(0), "x"), (measured(1), "y")]
    )
    assert "share 'Mass', 'Elution', which" in refusal(x, y)


@pytest.mark.parametrize("in_rows", [False, True])
@pytest.mark.parametrize("name", ["SD", "mean_A1", "MS2 score", "Mass", "Blank1"])
def test_summaries_and_blanks_among_the_samples(name, in_rows, write, refusal):
    frames = measured(0), measured(1)
    for d in frames:
        d.loc[name] = d.mean() / (1000 if name == "Blank1" else 1)
    x, y = (write(d if in_rows else d.T, file) for d, file in zip(frames, "xy", strict=True))
    assert f"share {name!r}, which" in refusal(x, y)


def test_properties_among_samples_without_numbers(write, holds, refusal):
    words = [
        "liver",
        "lung",
        "heart",
        "brain",
        "kidney",
        "spleen",
        "muscle",
        "skin",
        "colon",
        "testis",
        "SD",
    ]
    replicates = [f"{group}_{i}" for group in ("mass", "SD", "RT") for i in range(4)]
    X, Y = measured(0), measured(1)
    x, y = (write(d.set_axis([*words, "Mass"]).T, name) for d, name in [(X, "x"), (Y, "y")])
    assert "share 'Mass', which" in refusal(x, y)
    x, y = (write(d.set_axis(replicates).T, name) for d, name in [(X, "x"), (Y, "y")])
    holds(load_study(x, y), X, Y)


def test_a_tools_table_that_pandas_has_turned(write, holds, refusal):
    X, Y = measured(0), measured(1)
    x, y = (pd.read_csv(write(xcms(d)), index_col=0).T for d in (X, Y))
    assert "share 'mzmed', " in refusal(x, y)
    holds(load_study(x, y, options=ReadOptions(only_samples="P*")), X, Y)


def test_any_distinct_words_above_the_header_can_name_the_samples(write, holds):
    X, Y = measured(0), measured(1)
    above = {"SAMPLE NAME": [f"U-{i}" for i in range(12)], "TUBE": SAMPLES, "RUN": range(1, 13)}
    lines = [",".join(["", name, *map(str, cells)]) for name, cells in above.items()]
    table = joined(X, "BIOCHEMICAL", about(X, "COMP ID"), under(X, "a"), sep=",")
    holds(load_study(x := write("\n".join([*lines, table])), Y), X, Y)
    with pytest.raises(ValueError, match="ambiguous"):
        load_study(x, Y.set_axis([*map(str, range(1, 13))]))


def test_blocks_that_only_their_values_betray(write, refusal):
    x, y = (
        write(joined(d, "compound", under(d, "Top {}"), under(d / 1e3, "Fit {}")), name)
        for d, name in [(measured(0), "x"), (measured(1), "y")]
    )
    assert "blocks, as in 'Top P01', 'Fit P01'" in refusal(x, y)


def test_counts_without_a_header_have_their_samples_in_columns(write, holds):
    X, Y = measured(0), measured(1)
    x = write(with_rows(X, HTSEQ), header=False, sep="\t")
    holds(load_study(x, Y.to_numpy()), X, Y, names=False)


def test_samples_in_several_blocks_stop_the_run(write, holds, refusal):
    X, Y = measured(0), measured(1)
    x, y = (
        write(joined(d, "compound", under(d, "Area: {}"), under(d / 3, "Norm. Height: {}")), name)
        for d, name in [(X, "x"), (Y, "y")]
    )
    for other, loose in [(y, None), (Y, "loose")]:
        assert "'Area: P01', 'Norm. Height: P01'" in (message := refusal(x, other))
        assert "--only-samples" in message
        holds(
            load_study(x, other, options=ReadOptions(only_samples="Area*", match_ids=loose)), X, Y
        )


@pytest.mark.parametrize("seed", range(0, 20, 2))
def test_groups_and_named_controls_are_samples(seed, write, holds):
    ids = ["control", *(f"{group}_{i}" for group in ("WT", "KO") for i in range(1, 6)), "mix"]
    X, Y = (measured(seed + i, features).set_axis(ids) for i, features in [(0, 60), (1, 4)])
    X.iloc[6:11] *= 3
    holds(load_study(write(X.T, "x"), write(Y.T, "y")), X, Y)


def test_a_tools_table_in_a_workbook(tmp_path, holds):
    X, Y, book = measured(0), measured(1), openpyxl.Workbook()
    for line in metabolon(X).splitlines():
        book.active.append([cell or None for cell in line.split("\t")])
    book.save(tmp_path / "x.xlsx")
    holds(load_study(tmp_path / "x.xlsx", Y), X, Y)
