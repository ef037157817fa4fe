"""A model counts the alleles that it was trained on, whichever the new file counts."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import xysieve as xs
from xysieve.cli import main
from xysieve.core.errors import InputError
from xysieve.results.analysis import load_model

OLD_RUN = Path(__file__).parent / "format-1"


@pytest.fixture
def analysis(bed, traits):
    return xs.analyze(bed, traits)


@pytest.fixture
def swapped(genotypes, write_bed):
    """The same samples, with the variants reversed and every third counting the other allele."""
    other = np.arange(60) % 3 == 1
    counts = pd.DataFrame(
        np.where(other, 2 - genotypes, genotypes), genotypes.index, genotypes.columns
    )
    alleles, chromosomes = np.where(other, "c\tt", "T\tC"), np.repeat(["1", "2"], 30)
    return write_bed(counts.iloc[:, ::-1], "swapped", chromosomes[::-1], alleles[::-1])


def test_alleles_are_aligned(analysis, bed, swapped, genotypes, traits):
    expected = analysis.predict(bed)
    assert expected["weight"].corr(traits["weight"]) > 0.8
    analysis.save("run")
    for model in (analysis, xs.Analysis.load("run")):
        assert_allclose(model.predict(swapped), expected)
    assert_allclose(analysis.predict(genotypes), expected)


@pytest.mark.filterwarnings("ignore:.*has no value of 1 predictor")
def test_alleles_are_aligned_beside_an_absent_variant(analysis, genotypes, write_bed):
    minor = analysis.model.predictors[analysis.model.coefficients.influence.argmin()]
    other = np.arange(60) % 2 == 0
    counts = genotypes.mask(np.tile(other, (37, 1)), 2 - genotypes)
    kept = genotypes.columns != minor
    new = write_bed(counts.loc[:, kept], "new", alleles=np.where(other, "C\tT", "T\tC")[kept])
    assert_allclose(analysis.predict(new), analysis.predict(genotypes.assign(**{minor: np.nan})))


def test_a_folder_of_version_1_has_its_alleles(bed, swapped, traits):
    old = xs.Analysis.load(OLD_RUN)
    assert old.predict(bed)["weight"].corr(traits["weight"]) > 0.8
    assert_allclose(old.predict(swapped), old.predict(bed))
    Path(shutil.copytree(OLD_RUN, "run"), "predictors.tsv").unlink()
    with pytest.raises(InputError, match=r"alleles are in its predictors\.tsv"):
        load_model(Path("run")).predict(swapped, None, xs.options.DEFAULTS)


def test_other_alleles_are_refused(analysis, genotypes, write_bed):
    for alleles in ("A\tG", "T\tG"):
        new = write_bed(genotypes, "new", alleles=np.where(np.arange(60) == 20, alleles, "T\tC"))
        with pytest.raises(InputError, match=f"'rs20': {alleles[0]}/G instead of T/C"):
            analysis.predict(new)


def test_an_allele_that_no_new_sample_has(analysis, genotypes, write_bed):
    alleles = np.array(["T\tC"] * 60)
    alleles[[20, 40]] = "0\tC", "0\tT"
    new = write_bed(genotypes.assign(rs20=0, rs40=0), "new", alleles=alleles)
    assert_allclose(analysis.predict(new), analysis.predict(genotypes.assign(rs20=0, rs40=2)))


def test_alleles_within_an_id_say_nothing_of_the_count(genotypes, traits, write_bed):
    bed = write_bed(genotypes := genotypes.add_suffix("_T_C"))
    for analysis in (xs.analyze(bed, traits), xs.analyze(genotypes, traits)):
        assert_allclose(analysis.predict(genotypes), analysis.predict(bed))


def test_variants_of_one_id_are_told_by_their_alleles(genotypes, traits, write_bed):
    genotypes = genotypes.rename(columns={"rs40": "rs20"})
    alleles = np.where(np.arange(60) == 40, "G\tC", "T\tC")
    analysis = xs.analyze(bed := write_bed(genotypes, alleles=alleles), traits)
    turned = write_bed(genotypes.iloc[:, ::-1], "turned", alleles=alleles[::-1])
    assert_allclose(analysis.predict(turned), analysis.predict(bed))


def test_every_format_serves(bed, swapped, traits, plink2):
    ages = pd.DataFrame({"age": np.arange(37.0)}, traits.index)
    analysis = xs.analyze(bed, traits, covariates=ages)
    expected = analysis.predict(bed, ages)
    plink2("--bfile set.1 --make-pgen --export A vcf --out out")
    plink2("--bfile set.1 --export Av --out out")
    plink2("--bfile set.1 --export bgen-1.2 ref-first --out out")
    for suffix in ("pgen", "vcf", "traw", "bgen", "raw"):
        assert_allclose(analysis.predict(f"out.{suffix}", ages[::-1]), expected)
    from_raw = xs.analyze("out.raw", traits)
    assert_allclose(from_raw.predict(swapped), from_raw.predict("out.raw"))


def test_the_commands_take_several_files(genotypes, traits, write_bed, capfd):
    def xysieve(line):
        with pytest.raises(SystemExit) as ended:
            main(line.split())
        printed = capfd.readouterr()
        assert ended.value.code == 0, printed.err
        Path("printed.tsv").write_text(printed.out)

    write_bed(genotypes.iloc[:, :30], "chr1", sexes=np.resize([1, 2], 37))
    write_bed(genotypes.iloc[::-1, 30:], "chr2", "2")
    design = pd.DataFrame(np.random.default_rng(2).normal(size=(37, 3)), traits.index, [*"abc"])
    for name in "ab":
        design[[name]].to_csv(f"{name}.csv")
    traits.join(design["c"]).to_csv("y.csv")
    design.to_csv("all.csv")
    covariates = "--covariates a.csv --covariates b.csv,c,SEX"
    xysieve(f"run chr1.bed chr2.bed y.csv {covariates} --maf 0.1 --out run")
    assert xs.Analysis.load("run").record.covariates == ["a", "b", "c", "SEX"]
    xysieve("predict run chr*.bed --covariates a.csv --covariates all.csv")
    design["SEX"] = np.resize([1, 2], 37)
    expected = xs.analyze(genotypes, traits, covariates=design, maf=0.1).predict(genotypes, design)
    assert_allclose(pd.read_csv("printed.tsv", sep="\t", index_col=0), expected, atol=1e-6)
