"""The roles on real data: beside limma, shuffled, with planted effects, and split in two.

The comparison with limma needs Rscript and that package.
"""

import argparse
import shutil
import subprocess
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from common import mean_and_error, table
from role_robustness import covers, dynamic, groups, planted, rates
from scipy.stats import false_discovery_control, spearmanr

import xysieve as xs

SETS = ("breast_chr16", "gbm", "gut_metabolites", "nutrimouse", "yeast")
LIMMA = """
for (file in commandArgs(TRUE)) {
  table <- t(as.matrix(read.table(file)))
  fit <- limma::eBayes(limma::lmFit(table[-1, ], cbind(1, table[1, ])), trend = TRUE)
  write(fit$p.value[, 2], file, 1)
}
"""


def read(data, name, stem):
    return pd.read_csv(next((data / name).glob(f"{stem}.csv*")), index_col=0)


def limma(studies):
    """What limma with its trend finds in each study, at a false discovery rate of 5%."""
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, f"{k}.txt") for k in range(len(studies))]
        for file, (x, Y, *_) in zip(files, studies, strict=True):
            np.savetxt(file, np.hstack([x, Y]), "%.10g")
        subprocess.run(["Rscript", "-e", LIMMA.strip().replace("\n", ";"), *files], check=True)
        return [false_discovery_control(np.loadtxt(file)) <= 0.05 for file in files]


def knockout(data):
    """Log counts over size factors, of the genes with a mean of five or more, for each strain."""
    counts = read(data, "yeast_knockout", "counts").T
    mutant = read(data, "yeast_knockout", "design").loc[counts.index, "strain"] == "Snf2"
    logs = np.log2(counts.loc[:, counts.mean() >= 5].to_numpy() + 0.5)
    logs -= np.median(logs - logs.mean(axis=0), axis=1, keepdims=True)
    return logs[~mutant], logs[mutant]


def cultures(rng, strains, sizes):
    chosen = [rng.permutation(strain)[:size] for strain, size in zip(strains, sizes, strict=True)]
    return np.repeat([0.0, 1.0], sizes)[:, None], np.vstack(chosen)


def findings(strains, sizes, runs):
    studies = [cultures(np.random.default_rng(seed), strains, sizes) for seed in range(runs)]
    ours, theirs = np.sum([[dynamic(*x) for x in studies], limma(studies)], axis=2)
    means = f"{ours.mean():,.0f}", f"{theirs.mean():,.0f}"
    return "{} against {}".format(*sizes), runs, *means, f"{np.min(ours / theirs):.2f}"


def planted_in(wild, n, size, runs):
    rngs, count = map(np.random.default_rng, range(runs)), wild.shape[1] // 10
    studies = [planted(x, groups(x, n), x.permutation(wild)[:n], count, size) for x in rngs]
    cells = [n, size, runs]
    for found in [dynamic(X, Y) for X, Y, _ in studies], limma(studies):
        pairs = zip(found, studies, strict=True)
        false, power = np.transpose([rates(x, coef != 0) for x, (*_, coef) in pairs])
        cells += [mean_and_error(false), f"{power.mean():.2f}"]
    return cells


def beside_limma(data):
    strains = knockout(data)
    designs = ((2, 2), 10), ((3, 3), 10), ((6, 6), 10), ((3, 10), 10), ((42, 44), 1)
    names = "Cultures", "Draws", "xysieve", "limma", "Least ratio"
    table("Findings in yeast_knockout", names, (findings(strains, *x) for x in designs))
    names = "n", "Effect", "Runs", "FDR", "Power", "limma's FDR", "limma's power"
    rows = (planted_in(strains[0], *x) for x in ((42, 2.4, 30), (20, 3, 30), (12, 3.5, 30)))
    table("Effects planted in a tenth of the wild type's genes", names, rows)


def shuffled(X, Y, runs=200):
    """Three real predictors, dealt to the wrong samples."""
    found, least = [], []
    for rng in map(np.random.default_rng, range(runs)):
        fit = xs.ResponseSelector().fit(rng.permutation(X)[:, rng.permutation(X.shape[1])[:3]], Y)
        found.append("dynamic" in fit.roles_)
        least.append(fit.summary().effects["p_value"].min())
    return mean_and_error(found), f"{min(least):.0e}", f"{1 / (3 * runs * Y.shape[1]):.0e}"


def halves(X, Y, runs):
    """Each estimate's squared distance from the other half's least squares, as a ratio."""
    errors = np.zeros(3)
    for rng in map(np.random.default_rng, range(runs)):
        parts = np.array_split(rng.permutation(len(X)), 2)
        fits = [xs.ResponseSelector().fit(X[rows], Y[rows]) for rows in parts]
        units = np.outer(1 / Y.std(axis=0), X.std(axis=0))
        for fit, other in fits, fits[::-1]:
            estimates = np.array([fit.ols_coef_, fit.coef_, fit.adjusted_coef_])
            squares = ((estimates - other.ols_coef_) * units) ** 2
            errors += squares[:, fit.roles_ == "dynamic"].sum(axis=(1, 2))
    return f"{errors[0] / errors[1]:.2f}", f"{errors[0] / errors[2]:.2f}"


def multiplied(Y, n, fold, runs=30):
    """Coverage when a tenth of the responses are multiplied in half of n resampled rows."""
    covered = []
    for rng in map(np.random.default_rng, range(runs)):
        x, reacts = groups(rng, n), rng.random(Y.shape[1]) < 0.1
        fit = xs.ResponseSelector().fit(x, rng.choice(Y, n) * np.where(x * reacts, fold, 1))
        found = reacts & (fit.roles_ == "dynamic")
        covered.append(covers(fit.conf_int()[:, 0], (fold - 1) * Y.mean(axis=0))[found])
    return f"{np.concatenate(covered).mean():.3f}"


def raw_amounts(data):
    counts = read(data, "yeast_knockout", "counts").T
    wild = read(data, "yeast_knockout", "design").loc[counts.index, "strain"] != "Snf2"
    sets = {"yeast_knockout": counts[wild].iloc[:, ::10]}
    sets |= {name: read(data, name, "Y") for name in ("gut_metabolites", "nutrimouse")}
    designs = (20, 4), (20, 10), (60, 4), (60, 10)
    rows = (
        (f"`{name}`", *(multiplied(Y.to_numpy(float), *x) for x in designs))
        for name, Y in sets.items()
    )
    names = ("n = {}, {}-fold".format(*x) for x in designs)
    table("Coverage of fold changes planted in raw amounts", ("Set", *names), rows)


def other_sets(data):
    sets = {name: [read(data, name, stem).to_numpy(float) for stem in "XY"] for name in SETS}
    names = "Set", "Runs with a finding", "Least p of a coefficient", "By chance"
    table("Shuffled predictors", names, ((f"`{x}`", *shuffled(*sets[x])) for x in SETS))
    rows = []
    for name, (X, Y) in sets.items():
        best = xs.screen(X, Y).ranking[:3]  # the same in both halves, whose estimates it flatters
        rows.append((f"`{name}`", *halves(X[:, best], Y, 20)))
    strains = knockout(data)
    rows.append(
        ("`yeast_knockout`", *halves(*cultures(np.random.default_rng(0), strains, (42, 44)), 3))
    )
    table("Halves", ("Set", "Error ratio", "Adjusted ratio"), rows)
    X, Y = sets["gut_metabolites"]
    pairs = spearmanr(X, Y).pvalue[: X.shape[1], X.shape[1] :]
    ours = np.sum(xs.analyze(X, Y).responses["role"] == "dynamic")
    theirs = np.sum(pairs.min(axis=0) <= 0.05 / pairs.size)
    table("Reacting metabolites", ("`analyze`", "Spearman, Bonferroni"), [(ours, theirs)])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds yeast_knockout/ and " + ", ".join(SETS))
    folder = parser.parse_args().data
    warnings.simplefilter("ignore", xs.XysieveWarning)
    other_sets(folder)
    raw_amounts(folder)
    if shutil.which("Rscript"):
        beside_limma(folder)
