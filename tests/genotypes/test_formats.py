"""pgen, VCF, BCF, BGEN and .traw, alone and one to a chromosome."""

import gzip
import pickle
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import bgen
import numpy as np
import pandas as pd
import pgenlib
import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal

import xysieve as xs
from xysieve.io.genotypes.kernels import pack, reordered
from xysieve.io.registry import files_of
from xysieve.study import load_study

EXPORTS = {
    "out.pgen": "--make-pgen",
    "out.pvar.zst": "--make-pgen vzs",
    "out.vcf": "--export vcf vcf-dosage=DS",
    "out.vcf.gz": "--export vcf bgz vcf-dosage=GP",
    "out.bcf": "--export bcf vcf-dosage=DS-force",
    "out.bgen": "--export bgen-1.2",
    "./out.bgen": "--export bgen-1.1",
    "out.traw": "--export Av",
}


@pytest.fixture
def write_vcf(write):
    def write_vcf(name, samples, *records, formats="GT"):
        kinds = {"GT": "1,Type=String", "DS": "A,Type=Float", "GP": "G,Type=Float"}
        header = [f'##FORMAT=<ID={x},Number={kinds[x]},Description="">' for x in formats.split()]
        contigs = [f"##contig=<ID={x}>" for x in ("1", "X", "Y", "MT")]
        rows = [f"#CHROM POS ID REF ALT QUAL FILTER INFO FORMAT {samples}", *records]
        rows = ["\t".join(row.split()) for row in rows]
        return write(name, "##fileformat=VCFv4.3", *contigs, *header, *rows)

    return write_vcf


def counts_of(path):
    """The numbers, checked to be the same by `take`, by blocks that travel, and packed."""
    table = xs.read_table(path)
    counts = table.to_frame()
    source = load_study(table, np.arange(len(counts))).X.subset(np.arange(len(counts))[:0:-1])
    with ThreadPoolExecutor(2) as pool:
        blocks = pool.map(lambda load: pickle.loads(pickle.dumps(load))(), source.blocks(7))
        assert_array_equal(np.hstack([*blocks]), counts[:0:-1])
    if packed := source.packed():
        calls = unpacked(np.vstack([load() for load in packed.blocks(7)]))
        assert_array_equal(calls[:, packed.rows].T, counts[:0:-1])
    return counts


def unpacked(packed):
    bits = np.unpackbits(packed, axis=1, bitorder="little")
    return np.array([2, np.nan, 1, 0])[bits[:, ::2] + 2 * bits[:, 1::2]]


def packs(path):
    return xs.read_table(path).grid.numbers.source().packed() is not None


@given(
    arrays(
        np.int8,
        st.tuples(st.integers(1, 3), st.integers(1, 70)),
        elements=st.sampled_from([0, 1, 2, 3, -9]),
    )
)
def test_packing(counts):
    n, expected = counts.shape[1], np.where(np.isin(counts, [3, -9]), np.nan, counts)
    order = np.random.default_rng(n).permutation(n)
    assert_array_equal(unpacked(pack(counts))[:, :n], expected)
    assert_array_equal(unpacked(reordered(pack(counts), order))[:, :n], expected[:, order])


@pytest.mark.parametrize("name", EXPORTS)
def test_every_format_gives_the_results_of_the_bed(name, genotypes, traits, write_bed, plink2):
    sexes = np.resize([1, 2], 37)
    genotypes.iloc[::2, 45:] = genotypes.iloc[::2, 45:].replace(1, 2)
    bed = write_bed(genotypes, chromosomes=np.repeat(["1", "X"], [45, 15]), sexes=sexes)
    plink2(f"--bfile set.1 {EXPORTS[name]} --lax-chrx-import --out out")
    is_traw = name.endswith("traw")  # which counts REF, and knows no sexes
    assert_array_equal(counts_of(name), 2 - genotypes if is_traw else genotypes)
    with_families = traits.reset_index(names="IID").assign(FID="f_" + traits.index.str[-1])
    expected = xs.screen(bed, traits[1:]).to_frame()
    for y in (traits[:0:-1], with_families[:0:-1]):
        same = (
            ["predictor", "score", "n_observed", "chromosome", "position"]
            if is_traw
            else [*expected]
        )
        pd.testing.assert_frame_equal(xs.screen(name, y).to_frame()[same], expected[same])


@pytest.mark.parametrize("name", EXPORTS)
def test_dosages_and_haploid_calls_count_as_in_plink2(name, write_vcf, write, plink2):
    vcf = write_vcf(
        "in.vcf",
        "a b c d e",
        "1 10 calls A G . . . GT 0/0 0|1 1/1 ./. 1",
        "1 20 some A G . . . GT:DS 0/0:0.25 0/1:. 1/1:1.703 ./.:0.5 0|1",
        "X 3000000 x A G . . . GT:DS 0:0.1 1:0.8 0/1:1.1 1/1:2 .",
        "MT 30 mt A G . . . GT 0 1 1 . 0",
        formats="GT DS",
    )
    nan = np.nan
    expected = [
        [0, 1, 2, nan, 2],
        [0.25, 1, 1.703, 0.5, 1],
        [0.2, 1.6, 1.1, 2, nan],
        [0, 2, 2, nan, 0],
    ]
    assert_allclose(counts_of(vcf).T, expected, rtol=1e-7)
    write("in.psam", "#IID SEX", "a 1", "b 1", "c 2", "d 2", "e 1")
    plink2("--vcf in.vcf dosage=DS --psam in.psam --make-pgen --out imported")
    plink2(f"--pfile imported {EXPORTS[name]} --out out")
    counts = counts_of(name).T
    assert_allclose(2 - counts if name.endswith("traw") else counts, expected, atol=2e-3)
    assert not packs(name)


def test_several_alternative_alleles_count_together(write_vcf, plink2):
    vcf = write_vcf(
        "in.vcf",
        "a b c d e f",
        "1 10 two A G . . . GT 0/0 0|1 1/1 ./. 1|0 0/0",
        "1 20 three A G,T . . . GT 0/0 0/2 1/2 2/2 ./. 2",
        "1 30 one A . . . . GT 0/0 0/0 0/0 0/0 0/0 ./.",
    )
    plink2("--vcf in.vcf --make-pgen --export Av --out out")
    for path in (vcf, "out.pgen"):
        assert_array_equal(counts_of(path), 2 - counts_of("out.traw"))
        assert xs.read_table(path).annotations["counted_allele"].tolist() == ["G", "G,T", "."]
        assert packs(path)


def test_vcf_without_plink2(write_vcf):
    calls = write_vcf(
        "a.vcf", "a b c d", "1 5 . A G,T . . . GT 0/. 1/2 0|2 1", "1 6 . A G . . . GT 0/. ./1 0|1 1"
    )
    Path("a.vcf.gz").write_bytes(gzip.compress(calls.read_bytes()))
    for path in (calls, "a.vcf.gz"):
        assert_array_equal(counts_of(path).T, [[np.nan, 2, 1, 2], [np.nan, np.nan, 1, 2]])
    assert list(counts_of(calls)) == ["1:5", "1:6"]
    probabilities = write_vcf(
        "b.vcf",
        "a b c",
        "1 5 x A G . . . GT:GP 0/0:0.7,0.2,0.1 1:0.25,0.75 1/1:90,30,0",
        "1 6 y A G,T . . . GP 0,0,0,0.5,0.5,0 1,0,0,0,0,0 .",
        formats="GT GP",
    )
    haploid = ["1 5 x A G . . . GT:DS 0:0.25 1:1", "1 6 y A G . . . GT:DS 1:0.75 0:0"]
    assert_array_equal(
        counts_of(write_vcf("c.vcf", "a b", *haploid, formats="GT DS")), [[0.5, 1.5], [2, 0]]
    )
    assert_allclose(counts_of(probabilities).T, [[0.4, 1.5, 2], [1.5, 0, np.nan]], rtol=1e-6)


@pytest.mark.parametrize("phased", [False, True])
def test_bgen_with_several_alleles(phased):
    rows = [[1, 0, 0, 0, 0, 1], [0, 1, 0, 0, 1, 0], [1, 0, 0, 1, 0, 0]]  # 1|3, 2|2 and 1|1
    if not phased:
        rows = np.eye(6)[[3, 2, 0]]
    with bgen.BgenWriter("a.bgen", 3, ["a", "b", "c"]) as file:
        file.add_variant("v", "rs1", "1", 5, ["A", "C", "G"], np.array(rows, float), phased=phased)
    assert counts_of("a.bgen")["rs1"].to_dict() == {"a": 1, "b": 0, "c": 2}


@pytest.mark.parametrize("last", [1, 0.5])
def test_a_dosage_is_found_anywhere_in_a_pgen(last, write):
    p = 2**16 + 3
    with pgenlib.PgenWriter(b"a.pgen", 2, p, dosage_present=True) as file:
        file.append_biallelic_batch(np.ones((p - 1, 2), np.int8))
        file.append_dosages(np.array([last, 2.0]))
    write("a.psam", "#IID", "a", "b")
    write("a.pvar", "#CHROM POS ID REF ALT INFO", *(f"1 {j} rs{j} A G AF=0.5" for j in range(p)))
    assert xs.read_table("a").to_frame().iloc[:, -1].tolist() == [last, 2]
    assert packs("a") == (last == 1)


@pytest.fixture
def chromosomes(genotypes, write_bed):
    """Three files, whose samples are in three orders."""
    rng = np.random.default_rng(0)
    for k, name in enumerate(["1", "2", "10"]):
        part = genotypes.iloc[rng.permutation(37) if k else slice(None), 20 * k : 20 * (k + 1)]
        write_bed(part, f"chr{name}", name)
    return ["chr1.bed", "chr2.bed", "chr10.bed"]


def test_one_file_to_a_chromosome(chromosomes, genotypes, traits):
    for files in (chromosomes, "chr*.bed", "chr*", [Path("chr1"), "chr2.bim", "chr1?.bed"]):
        assert_array_equal(counts_of(files), genotypes)
        assert packs(files)
        assert len(files_of(files)) == 9
    found = xs.screen(chromosomes, traits[:0:-1])
    assert_allclose(found.scores, xs.screen(genotypes, traits[1:]).scores)
    assert found.readings[0].file == "chr1.bed and 2 other files"


def test_the_files_may_differ_in_format(chromosomes, genotypes, traits, plink2):
    plink2("--bfile chr2 --make-pgen --out chr2")
    plink2("--bfile chr10 --export bgen-1.3 --out chr10")
    files = ["chr1.bed", "chr2.pgen", "chr10.bgen"]
    assert_array_equal(counts_of(files), genotypes)
    assert_array_equal(counts_of(files[:2]), genotypes.iloc[:, :40])
    analysis = xs.analyze(files, traits)
    assert_allclose(analysis.predict(files), xs.analyze(genotypes, traits).predict(genotypes))
    assert not [x.path for x in psutil.Process().open_files() if "chr" in Path(x.path).name]


def test_files_with_other_samples_are_refused(chromosomes, genotypes, traits, write_bed, refusal):
    write_bed(genotypes[1:], "chr2")
    assert "chr2.bed lacks 1 sample that chr1.bed has ('f_0 p0')" in refusal(chromosomes, traits)
    assert "chr2.bed lacks 1 sample" in refusal(chromosomes[1:], traits)
    traits.to_csv("y.csv")
    assert "only files of genotypes" in refusal(["chr1.bed", "y.csv"], traits)
    assert "chr3.bed: no such file" in refusal(["chr1.bed", "chr3.bed"], traits)
    assert "no such file" in refusal("chr*.pgen", traits)
    Path("chr1.vcf.gz").touch()
    assert "chr1.bed and chr1.vcf.gz seem to hold the same" in refusal("chr*", traits)


@pytest.mark.parametrize(
    "name", ["out.pgen", "out.vcf", "out.vcf.gz", "out.bcf", "out.bgen", "out.traw"]
)
def test_files_that_are_cut_short_are_refused(name, bed, traits, plink2, refusal, capfd):
    plink2(f"--bfile set.1 {EXPORTS[name]} --out out")
    whole = Path(name).read_bytes()
    for size in (len(whole) - 9, len(whole) - 28, len(whole) // 2, 30, 5, 0):
        Path(name).write_bytes(whole[:size])
        assert name in refusal(name, traits)
    assert capfd.readouterr().err == ""


def test_a_vcf_may_lack_its_last_line_end_but_no_more(write_vcf, refusal):
    path = write_vcf("a.vcf", "a b", "1 5 x A G . . . GT 1/1 0/1")
    path.write_bytes(whole := path.read_bytes().rstrip())
    assert counts_of(path)["x"].tolist() == [2, 1]
    for lost in range(1, 8):
        path.write_bytes(whole[:-lost])
        assert "cut short" in refusal(path, np.arange(2.0))


def test_files_without_genotypes_are_refused(write_vcf, write, refusal):
    y = np.arange(2.0)
    sites = write("a.vcf", "##fileformat=VCFv4.3", "#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO")
    for path in (
        sites,
        write_vcf("b.vcf", "a b"),
        write_vcf("c.vcf", "a b", "1 5 x A G . . . DP 7 9"),
        write("d.traw", "CHR SNP (C)M POS COUNTED ALT a b"),
    ):
        assert f"{path} has no genotypes" in refusal(path, y)
    assert "two alleles at 1:5" in refusal(
        write_vcf("e.vcf", "a b", "1 5 x A G . . . GT 0/0/1 0/1"), y
    )
    dosages = write_vcf("f.vcf", "a b", "1 5 x A G . . . DS 1 2.5", formats="DS")
    assert "f.vcf, 1:5: a genotype is no number from 0 to 2" in refusal(dosages, y)


def test_the_samples_of_a_bgen(bed, traits, plink2, refusal):
    plink2("--bfile set.1 --export bgen-1.2 --out out")
    lines = Path("out.sample").read_text().splitlines(keepends=True)
    Path("out.sample").write_text("".join(lines[:2] + lines[:1:-1]))
    assert "another order" in refusal("out.bgen", traits)
    Path("out.sample").write_text("".join(lines[:-1]))
    assert "each of the 37 samples" in refusal("out.bgen", traits)
    Path("out.sample").unlink()
    assert list(load_study("out.bgen", traits).samples) == list(traits.index)
    plink2("--bfile set.1 --export bgen-1.1 --out out")
    Path("out.sample").unlink()
    assert "put out.sample beside it" in refusal("out.bgen", traits)
