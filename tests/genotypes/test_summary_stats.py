"""The files of `summary_stats`: their format, the ways to them, and what they must not harm."""

from hashlib import md5
from pathlib import Path

import msgspec
import numpy as np
import pandas as pd
import pytest
from distributed import LocalCluster
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy.stats import linregress

import xysieve as xs
from xysieve.cli import main
from xysieve.core.errors import InputError
from xysieve.results.summary_stats import tables
from xysieve.screening.engine import scorer, sweep

MANDATORY = (
    "chromosome base_pair_location effect_allele other_allele beta standard_error "
    "effect_allele_frequency p_value"
)


@pytest.fixture
def traits(traits):
    traits["ill"] = 1.0 * (traits["height"] > traits["height"].median())
    traits.iloc[:5, 1] = np.nan
    return traits


def read(path):
    return pd.read_csv(path, sep="\t", na_values="#NA", keep_default_na=False)


def metadata(path):
    return msgspec.yaml.decode(Path(f"{path}-meta.yaml").read_bytes())


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def test_each_response_has_a_table_and_its_metadata(bed, genotypes, traits):
    found = xs.screen(bed, traits, summary_stats="out")
    assert_allclose(found.scores, xs.screen(bed, traits).scores, rtol=0)
    assert set(contents("out")) == {f"{x}.tsv{end}" for x in traits for end in ("", "-meta.yaml")}
    table = read("out/weight.tsv")
    assert list(table) == [*MANDATORY.split(), "n", "rsid", "predictor"]
    varying = genotypes.columns[genotypes.iloc[5:].nunique() > 1]
    assert table["rsid"].tolist() == varying.tolist()
    x, y = pd.concat([genotypes["rs40"], traits["weight"]], axis=1).dropna().to_numpy().T
    fit, row = linregress(x, y), table.set_index("rsid").loc["rs40"].tolist()
    assert row[:4] == [2, 140, "T", "C"]
    assert_allclose(row[4:9], [fit.slope, fit.stderr, x.mean() / 2, fit.pvalue, len(x)], rtol=1e-5)
    about = metadata("out/ill.tsv")
    assert about["data_file_md5sum"] == md5(Path("out/ill.tsv").read_bytes()).hexdigest()
    assert about["is_sorted"]
    assert about["samples"][0].items() >= {"case_count": 18, "control_count": 19}.items()
    assert metadata("out/weight.tsv")["samples"][0]["sample_size"] == 32


def test_every_way_to_the_files_gives_the_same(bed, genotypes, traits, write_bed, monkeypatch):
    xs.screen(bed, traits, summary_stats="plain")
    monkeypatch.setattr(scorer.Scorer, "tile_width", 7)
    monkeypatch.setattr(scorer.Scorer, "packed_width", property(lambda x: 8 * x.method.packs))
    monkeypatch.setattr(tables, "_MOST_PENDING", 500)
    monkeypatch.setattr(tables, "_VARIANTS_AT_ONCE", 25)
    for name in ("BLOCK_CELLS", "CLUSTER_BLOCK_CELLS", "WORTH_THREADS"):
        monkeypatch.setattr(sweep, name, 1)
    xs.screen(bed, traits, summary_stats="threads", n_jobs=2, subsamples=2, iterate=True)
    xs.screen(bed, traits, summary_stats="dense", method="mnis")
    parts = [write_bed(genotypes.iloc[:, :30], "a"), write_bed(genotypes.iloc[::-1, 30:], "b", "2")]
    xs.screen(parts, traits, summary_stats="list")
    loopback = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": None}
    with LocalCluster(n_workers=1, processes=False, **loopback) as dask:
        xs.screen(bed, traits, summary_stats="dask", scheduler=dask)
    traits.to_csv("y.csv")
    for command in ("screen --out o.tsv", "run --out run"):
        with pytest.raises(SystemExit, match="0"):
            main([*command.split(), str(bed), "y.csv", "-q", "--summary-stats", command.split()[0]])
    for folder in ("threads", "dense", "list", "dask", "screen", "run"):
        for trait in traits:
            both = (read(f"{x}/{trait}.tsv") for x in ("plain", folder))
            found = (x.drop(columns="base_pair_location") for x in both)
            assert_frame_equal(*found, rtol=1e-4, obj=folder)


def test_filtered_variants_have_no_row(bed, traits):
    xs.screen(bed, traits, summary_stats="all")
    found = xs.screen(bed, traits, summary_stats="some", maf=0.2, chromosomes="2").to_frame()
    passed = found.query("chromosome == '2' and 0.2 <= allele_frequency <= 0.8")["predictor"]
    wanted = read("all/height.tsv").query("predictor in @passed").reset_index(drop=True)
    assert 5 < len(wanted) == len(passed) < 30
    assert_frame_equal(read("some/height.tsv"), wanted)


def test_other_ids_and_chromosomes_stay_as_they_are(genotypes, traits, write_bed):
    X = genotypes.iloc[:, 20:24].set_axis(["rs1", "=1+1", 'a"é', "1:5:A:G"], axis=1)
    xs.screen(write_bed(X, "cow", ["chr29", "23", "X", "scaffold"]), traits, summary_stats="out")
    table = read("out/height.tsv")
    assert table["chromosome"].tolist() == ["29", "23", "X", "scaffold"]
    assert table["predictor"].tolist() == ["rs1", "'=1+1", 'a"é', "1:5:A:G"]
    assert table["rsid"].isna().tolist() == [False, True, True, True]
    assert not metadata("out/height.tsv")["is_sorted"]


def test_awkward_names_of_responses_get_files_of_their_own(bed, genotypes):
    names = ["a/b", "a_b", "A_B", "../up", "NUL", "é" * 300, "no: [x]\n# y", "-rf", "ENSG1.2"]
    Y = pd.DataFrame(np.random.default_rng(0).normal(size=(37, 9)), genotypes.index, names)
    for _ in range(2):
        xs.screen(bed, Y, summary_stats="out")
    files = {metadata(x)["trait_description"][0]: x.name for x in Path("out").glob("[!.]*.tsv")}
    assert set(files) == set(names)
    assert len({name.casefold() for name in files.values()}) == 9
    assert [files[x] for x in ("a_b", "NUL", "ENSG1.2")] == ["a_b.tsv", "NUL_.tsv", "ENSG1.2.tsv"]


def test_a_run_replaces_only_its_own_files(bed, traits):
    xs.screen(bed, traits, summary_stats="out")
    Path("out/notes.txt").write_text("mine")
    Path("out/.xysieve_summary-killed").mkdir()
    xs.screen(bed, traits, summary_stats="out", responses="height", chromosomes="1")
    assert len(contents("out")) == 7
    assert len(read("out/height.tsv")) < 30 < len(read("out/weight.tsv"))


@pytest.mark.parametrize("case", ["table", "metadata", "stranger", "namesake", "input"])
def test_a_file_in_the_way_stops_the_run_before_the_scan(bed, traits, case):
    traits, options = traits.rename(columns={"height": "a b"}), {}
    xs.screen(bed, traits, summary_stats="out")
    table, about = Path("out/a_b.tsv"), Path("out/a_b.tsv-meta.yaml")
    if case == "table":
        table.write_text(table.read_text().replace("rs20", "rs99"))
    elif case == "metadata":
        about.write_text(about.read_text().replace("assembly: NR", "assembly: GRCh38"))
    elif case == "stranger":
        about.unlink()
    elif case == "namesake":
        traits = traits.rename(columns={"a b": "a/b"})
    else:
        options = {"predictors": str(table)}
    before = contents("out")
    with pytest.raises(InputError, match=r"overwrit.* choose another folder"):
        xs.screen(bed, traits, summary_stats="out", progress=pytest.fail, **options)
    assert contents("out") == before


def test_a_run_that_fails_leaves_the_earlier_files(bed, traits):
    xs.screen(bed, traits, summary_stats="out")
    before = contents("out")
    with pytest.raises(InputError, match="changed while"):
        xs.screen(bed, -traits, summary_stats="out", progress=lambda *_: bed.touch())
    assert contents("out") == before


def test_two_runs_share_a_folder_at_once(bed, traits):
    def meanwhile(*_):
        xs.screen(bed, traits[["weight"]], summary_stats="out")

    xs.screen(bed, traits[["height"]], summary_stats="out", progress=meanwhile)
    assert len(contents("out")) == 4


def test_what_cannot_have_summary_statistics_is_refused(bed, genotypes, traits):
    with pytest.raises(InputError, match="needs variants with alleles and positions"):
        xs.screen(genotypes, traits, summary_stats="out")
    with pytest.raises(InputError, match="needs variants with alleles and positions"):
        xs.screen(bed, traits, summary_stats="out", x_transform="log")
    with pytest.raises(InputError, match="one subject"):
        xs.screen(bed, traits.assign(who=np.arange(37) // 2), summary_stats="out", subjects="who")
    with pytest.raises(InputError, match="must name a folder"):
        xs.screen(bed, traits, summary_stats=True)
    with pytest.raises(InputError, match="is a file, not a folder"):
        xs.screen(bed, traits, summary_stats=bed)
    assert not Path("out").exists()


def test_the_screens_table_does_not_replace_a_responses(bed, traits, capfd):
    traits.to_csv("y.csv")
    with pytest.raises(SystemExit):
        main(["screen", str(bed), "y.csv", "--summary-stats", ".", "--out", "height.tsv"])
    assert "choose another name" in capfd.readouterr().err
    assert "beta" in read("height.tsv")


def test_each_group_writes_its_own_responses(bed, traits):
    genes = traits[["height", "weight"]].T.rename_axis("gene")
    genes.insert(0, "chromosome", ["chr1", "chr2"])
    genes.to_csv("genes.tsv", sep="\t", na_rep="NA")
    xs.screen(bed, traits, summary_stats="all")
    xs.analyze(bed, "genes.tsv", by="chromosome", summary_stats="cis")
    for chromosome, gene in enumerate(genes.index, 1):
        wanted = read(f"all/{gene}.tsv").query(f"chromosome == {chromosome}").reset_index(drop=True)
        assert_frame_equal(read(f"cis/{gene}.tsv"), wanted, rtol=1e-4)


def test_dosages_and_a_transform_of_the_traits(bed, genotypes, traits, write):
    dosages = (genotypes.iloc[:, 18:22] * 0.5 + 0.25).round(3)
    lines = [
        "\t".join(
            [*f"chr3 {k + 1} {name} A G . . . DS".split(), *x.astype(str).where(x.notna(), ".")]
        )
        for k, (name, x) in enumerate(dosages.items())
    ]
    header = "\t".join(
        [*["#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO", "FORMAT"], *dosages.index]
    )
    about = "##contig=<ID=chr3>", '##FORMAT=<ID=DS,Number=A,Type=Float,Description="Dosage">'
    vcf = write("d.vcf", "##fileformat=VCFv4.3", *about, header, *lines)
    xs.screen(vcf, 2 ** traits["height"], summary_stats="dosages", y_transform="log")
    xs.screen(bed, traits, summary_stats="calls", predictors=list(dosages))
    found, calls = read("dosages/height.tsv"), read("calls/height.tsv")
    assert found.iloc[0, :4].tolist() == [3, 1, "G", "A"]
    assert_allclose(found["beta"], 2 * calls["beta"], rtol=1e-4)
    assert_allclose(found["p_value"], calls["p_value"], rtol=1e-4)


@pytest.mark.filterwarnings("error::RuntimeWarning", "ignore::xysieve.XysieveWarning")
def test_traits_with_little_or_nothing_to_estimate(bed, genotypes, traits):
    age, first = pd.Series(np.arange(37.0), traits.index, name="age"), np.arange(37)
    Y = traits.assign(
        empty=np.nan,
        constant=3.0,
        explained=2 * age,
        separated=1.0 * (age > 20),
        three=traits["height"].where(first < 3),
        one_case=1.0 * (first == 9),
        mendelian=genotypes["rs30"],
        carrier=1.0 * (genotypes["rs30"] > 1),
    )
    xs.screen(bed, Y, covariates=age, summary_stats="out")
    found = {name: read(f"out/{name}.tsv").set_index("predictor") for name in Y}
    assert [x for x in Y if found[x].empty] == [
        "empty",
        "constant",
        "explained",
        "separated",
        "three",
    ]
    assert found["one_case"]["p_value"].between(0.01, 1).all()
    assert found["mendelian"].loc["rs30", "beta"] == 1
    assert found["carrier"]["p_value"].idxmin() == "rs30"
    assert 2 < found["carrier"].loc["rs30", "beta"] < 10


def test_a_trait_of_women_has_no_effects_on_y(genotypes, traits, write_bed):
    males = np.arange(37) < 15
    bed = write_bed(genotypes.iloc[:, 30:33], "sexed", ["1", "X", "Y"], sexes=2 - males)
    xs.screen(bed, traits.assign(menarche=traits["height"].mask(males)), summary_stats="out")
    assert read("out/menarche.tsv")["chromosome"].tolist() == [1, 23]
    assert read("out/height.tsv")["n"].iloc[2] == genotypes["rs32"][males].count()
