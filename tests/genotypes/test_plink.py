"""PLINK's file sets and the conventions of its text files, held against plink2 where it is."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import xysieve as xs
from xysieve.options import ReadOptions
from xysieve.study import genomic_positions, load_study


def table_of(genotypes, header, *columns):
    """The lines of a file of samples, with the ids that `write_bed` gives them."""
    rows = zip(genotypes.index, *(np.resize(x, len(genotypes)) for x in columns), strict=True)
    return [header, *(f"f_{id_[-1]} {id_} {' '.join(map(str, cells))}" for id_, *cells in rows)]


def test_a_file_set_is_found_by_any_of_its_names(bed, genotypes, traits):
    for path in (bed, bed.with_suffix(""), bed.with_suffix(".bim")):
        study = load_study(path, traits[:2:-1])
        assert_array_equal(study.X.take(np.arange(60)), genotypes[3:])
        assert_array_equal(study.Y, traits[3:])
    assert_array_equal(study.X.take(np.array([59, 0])), genotypes.iloc[3:, [59, 0]])
    table = xs.screen(bed, traits[3:]).to_frame().set_index("predictor").loc[genotypes.columns]
    assert table.loc["rs31"].tolist()[-5:-1] == ["2", 131, "T", "C"]
    assert_allclose(table["allele_frequency"], genotypes[3:].mean() / 2)


@pytest.mark.parametrize("header", ["", "FID IID y", "#FID\tIID\ty"])
def test_a_sample_is_fid_plus_iid(header, bed, genotypes, write):
    ids = [f"f{i // 2} {i % 2 + 1}" for i in range(37)]
    write("set.1.fam", *(f" {id_}  0 0 1 {i}.5\r" for i, id_ in enumerate(ids)))
    rows = [f"{id_} {-9 if i == 0 else i + 0.5}" for i, id_ in enumerate(ids)]
    study = load_study(bed, write("y.txt", header, *rows[::-1]))
    assert_array_equal(study.X.take(np.arange(60)), genotypes[1:])
    assert_array_equal(study.Y[:, 0], np.arange(1.5, 37))
    assert study.dropped_samples == {"no response": ["f0 1"]}
    assert load_study(bed, bed.with_suffix(".fam")).Y[:2].tolist() == [[0.5], [1.5]]


def test_zero_is_missing_only_in_traits_coded_1_and_2(bed, genotypes, write):
    columns = [0, 1, 2, -9], [0, 1], [0, 1, 2, 3], [2, 1, 0]
    y = write("y.txt", *table_of(genotypes, "FID IID status binary count smoking", *columns))
    study = load_study(bed, y, "smoking")
    assert_array_equal(study.Y[:4].T, [[np.nan, 1, 2, np.nan], [0, 1, 0, 1], [0, 1, 2, 3]])
    assert_array_equal(study.covariates[:3, 0], [2, 1, 0])
    assert "0 is missing in 'status'," in study.readings[1].describe()


def test_traits_are_read_as_plink2_reads_them(bed, genotypes, write, plink2):
    columns = [0, 1, 2, -9, "NA"], [0, 1.5, 2, -9, "nan"], np.arange(37.0)
    y = write("y.txt", *table_of(genotypes, "FID IID status level age", *columns))
    plink2("--bfile set.1 --no-psam-pheno --pheno y.txt --make-just-psam --out seen")
    seen = pd.read_csv("seen.psam", sep="\t")
    assert_array_equal(load_study(bed, y).Y, seen[["status", "level", "age"]])


def test_unknown_status_makes_no_association(genotypes, write_bed, write):
    rng = np.random.default_rng(0)
    known = np.arange(400) % 2 == 0
    counts = pd.DataFrame({"rs1": rng.binomial(2, np.where(known, 0.2, 0.7))})
    bed = write_bed(counts := counts.add_prefix("p", axis=0))
    status = rng.integers(1, 3, 400) * known
    y = write("y.txt", *table_of(counts, "FID IID status", status))
    alone = xs.screen(counts[known], status[known], pvalues=True)
    assert_allclose(xs.screen(bed, y, pvalues=True).pvalues, alone.pvalues)
    assert alone.pvalues[0] > 0.05


def test_sex_and_sid_are_no_traits_and_unknown_sex_is_missing(bed, genotypes, write):
    columns = [0, 1], [1, 2, 0], np.arange(37.0), [0, 1]
    y = write("y.psam", *table_of(genotypes, "#FID IID SID SEX level male", *columns))
    assert list(load_study(bed, y).response_names) == ["level", "male"]
    assert list(load_study(bed, y, options=ReadOptions(responses="SEX")).response_names) == ["SEX"]
    for covariates in ("SEX", y):
        study = load_study(bed, y, covariates, options=ReadOptions(responses="level"))
        assert_array_equal(study.Y[:, 0], np.flatnonzero(np.arange(37) % 3 < 2))
    assert study.coding.covariates == ["SEX", "level", "male"]
    dummy = write("c.txt", *table_of(genotypes, "FID IID SEX", [0, 1]))
    assert len(load_study(bed, y, dummy).Y) == 37


def test_the_sex_of_the_genotypes_is_a_covariate(genotypes, traits, write_bed):
    study = load_study(write_bed(genotypes, sexes=np.resize([1, 2, 0], 37)), traits, "sex")
    assert_array_equal(study.covariates[:, 0], np.resize([1, 2], 25))


def test_none_is_a_missing_category(bed, genotypes, traits, write):
    sites = write("c.txt", *table_of(genotypes, "FID IID site", ["a", "NONE", "b", "none", "-9"]))
    study = load_study(bed, traits, sites)
    assert study.coding.levels == {"site": ("a", "b", "none")}
    assert study.dropped_samples["missing covariate"][:2] == ["p1", "p4"]


@pytest.mark.filterwarnings("error")
def test_minus_nine_is_missing_among_predictors(genotypes, traits, write):
    header = f"FID IID PAT MAT SEX PHENOTYPE {' '.join(genotypes)}"
    pedigree = [0], [0], [1, 2], [0, 1, 2]
    raw = write("x.raw", *table_of(genotypes, header, *pedigree, *genotypes.fillna(-9).T.values))
    assert_allclose(xs.screen(raw, traits).scores, xs.screen(genotypes, traits).scores)
    analysis = xs.analyze(raw, traits)
    assert_allclose(analysis.predict(raw), xs.analyze(genotypes, traits).predict(genotypes))
    as_responses = load_study(traits, raw)
    assert_array_equal(as_responses.Y[:3, 0], [np.nan, 1, 2])
    assert_array_equal(as_responses.Y[:, 1:], genotypes)


@pytest.mark.parametrize("numbered", [False, True])
@pytest.mark.parametrize("first", [np.arange(37) + 0.5, np.arange(37)[::-1], [1, 2]])
@pytest.mark.parametrize("further", [0, 2])
def test_one_id_column_without_a_header(numbered, first, further, genotypes, write_bed, write):
    genotypes = genotypes.rename(lambda id_: id_[1:]) if numbered else genotypes
    values = np.column_stack([np.resize(first, 37), *np.ones((further, 37)) / 4])
    values[3] = -9
    rows = (
        f"{id_} {' '.join(f'{x:g}' for x in row)}"
        for id_, row in zip(genotypes.index, values, strict=True)
    )
    study = load_study(write_bed(genotypes), write("y.txt", *rows))
    assert_array_equal(study.Y, np.delete(values, 3, axis=0))


@pytest.mark.parametrize("family", ["f_{}", "0", ""])
def test_a_first_row_without_numbers_is_no_header(family, bed, genotypes, write):
    def headerless(name, *cells):
        rows = zip(genotypes.index, np.resize(cells, 37), strict=True)
        return write(name, *(f"{family.format(id_[-1])} {id_} {x}".strip() for id_, x in rows))

    study = load_study(bed, headerless("y", "NA", "0.5", "1.5"), headerless("c", "a", "b"))
    assert list(study.response_names) == ["V1"] and study.coding.names == ("V1[b]",)
    assert list(study.dropped_samples) == ["no response"]


@pytest.mark.parametrize("delimiter", ",;")
def test_a_headerless_file_that_a_spreadsheet_has_saved(delimiter, bed, genotypes, write):
    lines = table_of(genotypes, "", [0, 1, 2, -9])[1:]
    study = load_study(bed, write("y.csv", *(line.replace(" ", delimiter) for line in lines)))
    assert_array_equal(study.Y[:, 0], [1, 2] * 9)


def test_unknown_sex_among_words(bed, genotypes, traits, write):
    sexes = write("c.txt", *table_of(genotypes, "FID IID SEX", ["M", "F", "0"]))
    assert load_study(bed, traits, sexes).coding.levels == {"SEX": ("F", "M")}


def test_the_file_sets_of_these_tests_are_those_of_plink2(bed, genotypes, write, plink2):
    calls = genotypes.replace({0: "C C", 1: "C T", 2: "T T"}).fillna("0 0")
    write("own.tfam", *bed.with_suffix(".fam").read_text().splitlines())
    write("own.tped", *(f"1 {x} 0 {j + 1} {' '.join(calls[x])}" for j, x in enumerate(calls)))
    write("alleles", *(f"{x} C" for x in calls))
    plink2("--tfile own --ref-allele force alleles --make-bed --out own")
    assert bed.read_bytes() == bed.with_name("own.bed").read_bytes()


def test_a_fam_file_may_hold_several_traits(bed, genotypes, write):
    columns = ["x:1(2)"], [0], [1, 2], ["NA", 0.5, 1.5], [0, 1], [-9, 3, 4]
    fam = write("set.1.fam", *table_of(genotypes, "", *columns)[1:])
    study = load_study(bed, fam)
    assert list(study.response_names) == ["V1", "V2", "V3"]
    assert_array_equal(study.Y[:2], [[np.nan, 0, np.nan], [0.5, 1, 3]])


def test_the_mice_run_with_all_traits_of_their_fam(real_data):
    bed, fam = (real_data / "related_mice" / f"mice.{x}" for x in ("bed", "fam"))
    expected = pd.read_csv(fam, sep="\t", header=None).iloc[:, 5:].dropna(how="all")
    found = xs.screen(bed, fam, chromosomes=17)
    assert_allclose(found.study.Y, expected)
    assert found.study.Y.shape[1] == 6 and not found.set_aside_responses
    assert 33e6 < found.to_frame()["position"][0] < 39e6  # CD8 cells follow the MHC


def test_variants_without_ids_are_named_by_place(bed):
    bim = bed.with_suffix(".bim")
    bim.write_text(bim.read_text().replace("rs0\t", ".\t").replace("rs2\t", "rs1\t"))
    assert list(xs.read_table(bed).features[:3]) == ["1:100", "rs1", "rs1.1"]


def test_unusual_bim_files(bed, monkeypatch):
    bim, usual = bed.with_suffix(".bim"), xs.read_table(bed).annotations
    text = bim.read_text()
    monkeypatch.setattr("xysieve.io.genotypes.plink_text._BYTES_AT_ONCE", 100)
    for variant in [
        text.replace("\t0\t", "\t"),
        text.replace("\t", "   ").replace("\n", " \r\n\r\n"),
        "\ufeff" + text.replace("\t100\t", "\t1e+02\t").rstrip(),
    ]:
        bim.write_text(variant, encoding="utf-8")
        pd.testing.assert_frame_equal(xs.read_table(bed).annotations, usual)
    bim.write_text(text.replace("\t110\tT", "\t110\t" + "T" * 3_000_000))
    assert len(xs.read_table(bed).annotations["counted_allele"]["rs10"]) == 3_000_000


def test_a_negative_position_excludes_a_variant(bed, traits):
    bim = bed.with_suffix(".bim")
    bim.write_text(bim.read_text().replace("\t120\t", "\t-120\t"))
    found = xs.screen(bed, traits, keep=60)
    assert found.set_aside_predictors["negative position"] == ["rs20"]
    assert 20 not in found.selected


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("chrM 25 24 23 22 2", "MT XY Y X 22 2"),
        ("26 chr23 chr2", "MT X 2"),
        ("29 26 23", "29 26 23"),  # cattle
        ("X 26 23", "X 26 23"),  # sheep
    ],
)
def test_numbered_sex_chromosomes(written, meant, genotypes, write_bed):
    haploid = genotypes.iloc[:, -len(written.split()) :].replace(1, 0)
    bed = write_bed(haploid, chromosomes=written.split())
    chromosomes, _ = genomic_positions(xs.read_table(bed).annotations)
    assert list(chromosomes) == meant.split() == list(chromosomes.categories)[::-1]


@pytest.mark.parametrize("numbers", [range(21, 27), range(23, 26), [24]])  # sheep, fish, one file
def test_heterozygous_chromosomes_are_autosomes(numbers, genotypes, traits, write_bed):
    numbers, sexes = np.repeat(numbers, 60 // len(numbers)), np.resize([1, 2], 37)
    xs.screen(write_bed(genotypes, chromosomes=numbers, sexes=sexes), traits, summary_stats="out")
    found = pd.read_csv("out/height.tsv", sep="\t", index_col="predictor")
    x, y = pd.concat([genotypes["rs40"], traits["height"]], axis=1).dropna().T.to_numpy()
    assert set(found["chromosome"]) == set(numbers)
    assert found.loc["rs40", "beta"] == pytest.approx(np.polyfit(x, y, 1)[0], 1e-5)
    assert_allclose(found["effect_allele_frequency"], genotypes[found.index].mean() / 2, 1e-5)


@pytest.mark.parametrize("method", ["omnibus", "dcs"])  # on packed calls, and on numbers
def test_only_males_can_miss_a_call_on_y(method, genotypes, traits, write_bed):
    males = np.arange(37) < 25
    calls = genotypes[["rs29", "rs30", "rs31"]].fillna(0).replace(1, 2)
    calls.loc[~males] = calls.iloc[:3, 1] = np.nan
    bed = write_bed(calls, chromosomes=["Y", "Y", "X"], sexes=2 - males)
    notes = xs.screen(bed, traits, method=method, max_missing=0.1).to_frame()
    assert set(notes.query("note == ''")["predictor"]) == {"rs29"}


@pytest.mark.parametrize("name", ["23", "chrX"])
def test_chromosome_23_is_grouped_with_x(name, genotypes, traits, write_bed):
    bed = write_bed(genotypes, chromosomes=np.repeat(["1", "23"], 30))
    traits.T.assign(chr=["1", name]).to_csv("y.csv", index_label="gene")
    assert list(load_study(bed, "y.csv", by="chr").split("chr")) == ["1", "X"]


def test_males_count_once_on_x(genotypes, traits, write_bed, plink2):
    sexes, chromosomes = np.resize([1, 2, 1, 0], 37), np.repeat(["1", "23", "Y", "25", "MT"], 12)
    bed = write_bed(genotypes, chromosomes=chromosomes, sexes=sexes)
    plink2("--bfile set.1 --freq --out counted")
    expected = pd.read_csv("counted.afreq", sep="\t", index_col="ID")["ALT_FREQS"]
    found = xs.screen(bed, traits, maf=0.3)
    table = found.to_frame().set_index("predictor").loc[expected.index]
    assert_allclose(table["allele_frequency"], expected, atol=1e-6)
    assert_array_equal(table["note"] == "rarer than maf", ~expected.between(0.3, 0.7))


@pytest.mark.parametrize("numbers", [1, 2, 3])
@pytest.mark.parametrize("family", ["", "f"])
def test_plink_1_dosages_are_refused(numbers, family, genotypes, traits, write, refusal):
    header = " ".join(f"{family}{id_} {id_}" for id_ in genotypes.index)
    rows = [
        f"{id_} T C " + " ".join(f"{int(x == 2 - k)}" for x in counts for k in range(numbers))
        for id_, counts in genotypes.items()
    ]
    assert "--import-dosage" in refusal(write("x.dosage", f"SNP A1 A2 {header}", *rows), traits)


def test_one_dosage_for_each_id_is_read(genotypes, traits):
    table = genotypes[1:].T.assign(A1="T", A2="C")[["A1", "A2", *genotypes.index[1:]]]
    table.to_csv("x.txt", sep=" ", index_label="SNP", na_rep="NA")
    assert_array_equal(load_study("x.txt", traits).X.take(np.arange(60)), genotypes[1:])


def test_damaged_file_sets_are_refused(bed, refusal):
    y, bim = np.arange(37.0), bed.with_suffix(".bim")
    bed.write_bytes(bed.read_bytes()[:-1])
    assert "cut short" in refusal(bed, y)
    bim.write_text(bim.read_text()[:-8])
    assert "set.1.bim is cut short or damaged: line 60" in refusal(bed, y)
    bim.write_text("")
    assert "no genotypes" in refusal(bed, y)
    bim.unlink()
    assert "no such file" in refusal(bed, y)
