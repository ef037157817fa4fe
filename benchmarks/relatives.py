"""The mixed model against BOLT-LMM, and what `subjects` costs."""

import shutil
import sys
import tempfile
from contextlib import chdir
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from genotypes import write_labels
from harness import COMMAND, heading, race, report, run_process

import xysieve as xs
from xysieve.io.genotypes.kernels import pack

SAMPLES, VARIANTS, TRAITS = 20_000, 50_000, 10
SIBLINGS = 4
LINKED = 500  # variants that a child inherits together


def write_families(stem, n, p):
    """Sets of siblings, and traits with heritabilities from 0.2 to 0.65.

    Allele frequencies are log-uniform from 0.01 to 0.5, and one variant in ten has an effect.
    """
    rng, genetic = np.random.default_rng(0), np.zeros((n, TRAITS))
    write_labels(stem, n, p)
    first = 4 * (np.arange(n) // SIBLINGS)  # of the four haplotypes of a child's parents
    with Path(f"{stem}.bed").open("wb") as file:
        file.write(b"\x6c\x1b\x01")
        for frequency in rng.permutation(np.geomspace(0.01, 0.5, p)).reshape(-1, LINKED, 1):
            parents = (rng.random((LINKED, first[-1] + 4), np.float32) < frequency).view(np.int8)
            calls = sum(parents.take(first + k + rng.integers(2, size=n), axis=1) for k in (0, 2))
            file.write(pack(calls))
            causal = calls[::10] / calls[::10].std(axis=1, keepdims=True)
            genetic += causal.T @ rng.normal(size=(len(causal), TRAITS))
    shares = np.linspace(0.2, 0.65, TRAITS)
    Y = (genetic - genetic.mean(axis=0)) / genetic.std(axis=0) * shares**0.5
    Y += rng.normal(size=Y.shape) * (1 - shares) ** 0.5
    ids = pd.MultiIndex.from_product([[0], [f"s{i}" for i in range(n)]], names=["FID", "IID"])
    pd.DataFrame(Y, ids).add_prefix("y").to_csv(f"{stem}.pheno", sep=" ")


def biobank():
    """BOLT-LMM takes one trait at a time, so its time for one counts ten times."""
    if not shutil.which("bolt"):
        return report("Families", "bolt", None, None)
    write_families("fam", SAMPLES, VARIANTS)
    inputs = "fam.bed", "fam.pheno"
    mine = run_process(*COMMAND, "screen", *inputs, "--threads", 1, "-q", "--out", "scores.tsv")
    arguments = "--bfile fam --phenoFile fam.pheno --phenoCol y5 --lmmInfOnly --noMapCheck"
    bolt = run_process("bolt", *arguments.split(), "--numThreads", 1, "--statsFile", "bolt.tsv")
    theirs = pd.read_csv("bolt.tsv", sep="\t").query("P_BOLT_LMM_INF < 1e-9")
    found = pd.read_csv("scores.tsv", sep="\t", low_memory=False).query("significant")["predictor"]
    job = f"`xysieve screen`, {SAMPLES:,} × {VARIANTS:,}, {TRAITS} traits"
    report(job, "BOLT-LMM, 10 × one", mine, bolt.scaled(TRAITS), theirs["SNP"].isin(found).all())


def subjects():
    rng = np.random.default_rng(0)
    for n, p, q in (500, 50_000, 20), (3000, 20_000, 30), (200, 20_000, 2000):
        X, labels = rng.normal(size=(n, p)), rng.integers(n // 4, size=n)
        Y = rng.normal(size=(n, q)) + rng.normal(size=(n, q))[labels]
        jobs = (partial(xs.screen, X, Y, subjects=x, n_jobs=1) for x in (labels, "none"))
        report(f"`screen` with subjects, {(n, p, q)}", "without", *race(*jobs, memory=False))


def main():
    heading("Relatives and repeated samples")
    for part in (subjects, biobank):
        if part.__name__ in sys.argv or len(sys.argv) == 1:
            with tempfile.TemporaryDirectory() as folder, chdir(folder):
                part()


if __name__ == "__main__":
    main()
