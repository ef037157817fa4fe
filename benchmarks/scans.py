"""The default screen and the whole analysis, beside MatrixEQTL and plink2."""

import shutil
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd
from genotypes import write_bed
from harness import COMMAND, Timing, has_r_package, heading, race, report, run_process

import xysieve as xs

SHAPES = {"M": (500, 50_000, 20), "L": (3000, 20_000, 30), "W": (200, 20_000, 2000)}
COHORTS = {"20,000 × 150,000": (20_000, 150_000), "2,000 × 1,000,000": (2000, 1_000_000)}
MATRIXEQTL = Path(__file__).resolve().with_name("matrixeqtl.R")


def study(n, p, q):
    """Ten responses have a predictor each."""
    rng = np.random.default_rng(0)
    X, Y = rng.normal(size=(n, p)), rng.normal(size=(n, q))
    Y[:, :10] += 12 / n**0.5 * X[:, :10]
    return X, Y


def pairs(X, Y, **options):
    return lambda: len(xs.screen(X, Y, n_jobs=1, **options).pairs)


def matrixeqtl():
    for name, shape in SHAPES.items():
        (X, Y), theirs, found = study(*shape), None, 0
        if has_r_package("MatrixEQTL"):
            X.tofile("X")
            Y.tofile("Y")
            process = run_process("Rscript", MATRIXEQTL, len(X), ".")
            seconds, found = map(float, process.answer.split()[-2:])
            theirs = Timing(seconds, process.peak)
        screen, whole = race(pairs(X, Y), lambda X=X, Y=Y: xs.analyze(X, Y, n_jobs=1), seconds=6)
        report(
            f"`screen` with pairs, {name}",
            "MatrixEQTL",
            screen,
            theirs,
            abs(screen.answer - found) < 3,
        )
        report(f"`analyze`, {name}", "MatrixEQTL", whole, theirs)


def growth():
    base = {"n": 500, "p": 5000, "q": 100}
    for name in base:
        larger = base | {name: 10 * base[name]}
        timings = race(pairs(*study(**larger)), pairs(*study(**base)), memory=False)
        report(
            f"`screen`, ten times {name}",
            "10 × (500, 5,000, 100)",
            timings[0],
            timings[1].scaled(10),
        )
    (X, Y), rng = study(3000, 5000, 10), np.random.default_rng(1)
    batch = pd.Series(rng.integers(300, size=len(X))).astype(str).radd("batch")
    gappy = np.where(rng.random(X.shape) < 0.05, np.nan, X)
    timings = race(*(pairs(A, Y, covariates=batch) for A in (gappy, X)), memory=False)
    report("`screen`, 300 levels, 5% of X missing", "none missing", *timings)


def write_cohort(n, p, missing=0):
    write_bed("cohort", n, p, missing)
    rng, ids = np.random.default_rng(1), pd.Index([f"s{i}" for i in range(n)], name="IID")
    for name in ("traits", "covariates"):
        pd.DataFrame(rng.normal(size=(n, 10)), ids).add_prefix(name).to_csv(f"{name}.tsv", sep="\t")


def command(*options, threads=1):
    inputs = "cohort.bed", "traits.tsv", "--covariates", "covariates.tsv"
    line = *COMMAND, "screen", *inputs, "-q", "--out", "out.tsv"
    runs = []
    for _ in range(2):
        shutil.rmtree("stats", ignore_errors=True)
        runs.append(run_process(*line, "--threads", threads, *options))
    return min(runs, key=lambda timing: timing.seconds)


def glm():
    if not shutil.which("plink2"):
        return None
    inputs = "--bfile", "cohort", "--pheno", "traits.tsv", "--covar", "covariates.tsv"
    return run_process("plink2", *inputs, "--glm", "hide-covar", "--threads", 1, "--silent")


def plink2():
    for name, shape in COHORTS.items():
        write_cohort(*shape)
        theirs, ours = glm(), command()
        report(f"`xysieve screen`, {name}", "`plink2 --glm`", ours, theirs)
        report(
            "with `--summary-stats`", "`plink2 --glm`", command("--summary-stats", "stats"), theirs
        )
        report("with `--method mrcc2`", "`plink2 --glm`", command("--method", "mrcc2"), theirs)
        report("on two threads", "one", command(threads=2), ours)
    write_cohort(20_000, 20_000, missing=0.01)
    report("`xysieve screen`, 20,000 × 20,000, 1% missing", "`plink2 --glm`", command(), glm())


def main():
    heading("The default beside MatrixEQTL and plink2")
    for part in (matrixeqtl, growth, plink2):
        if part.__name__ in sys.argv or len(sys.argv) == 1:
            with tempfile.TemporaryDirectory() as folder, chdir(folder):
                part()


if __name__ == "__main__":
    main()
