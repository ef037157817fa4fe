"""Reading genotypes in each format, against .bed or its library alone; and a biobank's pace.

plink2 writes the files. Allele frequencies are log-uniform from 0.01 to 0.5.
"""

import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import chdir
from functools import partial
from pathlib import Path

import numpy as np
from harness import duration, heading, optional, race, report

import xysieve as xs
from xysieve.io.contents import Request
from xysieve.io.genotypes.kernels import pack
from xysieve.io.registry import opened

SAMPLES, VARIANTS, TRAITS = 20_000, 2000, 10
BLOCK = 96  # variants, as in a screen of so many samples


def calls(n, p, missing=0):
    """Variants × samples, a few variants at a time."""
    rng = np.random.default_rng(0)
    for part in np.array_split(rng.permutation(np.geomspace(0.01, 0.5, p)), 1 + n * p // 10**6):
        counts = (rng.random((2, len(part), n), np.float32) < part[:, None]).sum(0, dtype=np.int8)
        counts.flat[rng.integers(counts.size, size=int(missing * counts.size))] = -9
        yield counts


def write_labels(stem, n, p):
    variants = (f"{1 + k * 22 // p}\trs{k}\t0\t{k + 1}\tA\tG\n" for k in range(p))
    Path(f"{stem}.bim").write_text("".join(variants))
    Path(f"{stem}.fam").write_text("".join(f"0 s{i} 0 0 1 -9\n" for i in range(n)))


def write_bed(stem, n, p, missing=0):
    write_labels(stem, n, p)
    with Path(f"{stem}.bed").open("wb") as file:
        file.write(b"\x6c\x1b\x01")
        file.writelines(map(pack, calls(n, p, missing)))


def write_dosages(stem, n, p):
    """As after imputation: none is missing, and a fifth are uncertain."""
    from pgenlib import PgenWriter

    write_labels(stem, n, p)
    rng = np.random.default_rng(1)
    with PgenWriter(f"{stem}.pgen".encode(), n, p, dosage_present=True) as file:
        for counts in calls(n, p):
            doubt = np.maximum(rng.random(counts.shape, np.float32) - 0.8, 0).round(3)
            file.append_dosages_batch(abs(counts - doubt))


def plink2(arguments):
    subprocess.run(["plink2", "--silent", "--memory", "1000", *arguments.split()], check=True)


def write_files():
    write_bed("calls", SAMPLES, VARIANTS)
    plink2("--bfile calls --make-pgen --export vcf bgz --out calls")
    plink2("--bfile calls --export bcf --out calls")
    write_dosages("dosages", SAMPLES, VARIANTS)
    plink2("--bpfile dosages --export vcf bgz vcf-dosage=DS-force --out dosages")
    plink2("--bpfile dosages --export bcf vcf-dosage=DS-force --out dosages")
    write_dosages("dosages", SAMPLES, 4 * VARIANTS)
    plink2("--bpfile dosages --export bgen-1.2 bits=8 --out dosages")


def ours(path):
    """Read the samples and the variants, and load every block as a screen takes it."""
    with opened(path, Request(path)) as (_, matrix):
        source = matrix.numbers.source()
    for load in (source.packed() or source).blocks(BLOCK):
        load()
    return source.shape[1]


def bare_vcf(path):
    from cyvcf2 import VCF

    dosages = path.startswith("dosages")
    records = VCF(path, gts012=True)
    return sum(len(x.format("DS") if dosages else x.gt_types) > 0 for x in records)


def bare_bgen(path):
    from bgen import BgenReader

    return sum(len(x.alt_dosage) > 0 for x in BgenReader(path, delay_parsing=True))


def formats():
    heading("Files of genotypes")
    if not (shutil.which("plink2") and all(map(optional, ("pgenlib", "cyvcf2", "bgen")))):
        return report("Genotypes", "plink2 and the extras", None, None)
    Y = np.random.default_rng(1).normal(size=(SAMPLES, TRAITS))
    write_files()
    write_bed("many", SAMPLES, 15 * VARIANTS)
    plink2("--bfile many --make-pgen --out many")
    jobs = (lambda x=x: xs.screen(f"many.{x}", Y, n_jobs=1).scores for x in ("pgen", "bed"))
    screens = race(*jobs, seconds=5)
    report(
        "`screen`, pgen", "`screen`, `.bed`", *screens, np.array_equal(*(x.answer for x in screens))
    )
    for job, path, library, bare in [
        ("VCF, calls", "calls.vcf.gz", "cyvcf2", bare_vcf),
        ("BCF, calls", "calls.bcf", "cyvcf2", bare_vcf),
        ("VCF, dosages", "dosages.vcf.gz", "cyvcf2", bare_vcf),
        ("BCF, dosages", "dosages.bcf", "cyvcf2", bare_vcf),
        ("BGEN, 8 bits", "dosages.bgen", "bgen", bare_bgen),
    ]:
        timings = race(partial(ours, path), partial(bare, path), seconds=5, memory=False)
        report(
            f"Reading {job}", f"{library} alone", *timings, timings[0].answer == timings[1].answer
        )


def seconds_a_variant(path, Y, **options):
    """Of the pass over X, from its first block to its last, so without preparing the traits."""
    stamps = []

    def note(stage, done, _):
        if stage == "Screening":
            stamps.append((time.process_time(), done))

    xs.screen(path, Y, n_jobs=1, progress=note, **options)
    seconds, variants = np.subtract(stamps[-1], stamps[0])
    return seconds / variants


def biobank(n=500_000, p=1500):
    print(f"\nProcessor time of a variant at {n:,} samples, {TRAITS} traits and 10 covariates:\n")
    Y, covariates = np.random.default_rng(1).normal(size=(2, n, TRAITS))
    write_bed("complete", n, p)
    write_bed("gappy", n, p, missing=0.01)
    jobs = [("complete.bed", "omnibus"), ("gappy.bed", "omnibus"), ("complete.bed", "mrcc2")]
    if optional("pgenlib"):
        write_dosages("dosages", n, p // 6)
        jobs.append(("dosages.pgen", "omnibus"))
    for path, method in jobs:
        seconds = seconds_a_variant(path, Y, covariates=covariates, method=method)
        print(f"- {path}, `{method}`: {duration(seconds)}", flush=True)


if __name__ == "__main__":
    for part in (formats, biobank):
        if part.__name__ in sys.argv or len(sys.argv) == 1:
            with tempfile.TemporaryDirectory() as folder, chdir(folder):
                part()
