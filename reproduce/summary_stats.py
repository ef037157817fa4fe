"""Summary statistics beside those of plink2 --glm, and their p-values with few cases."""

import shutil
import subprocess
import tempfile
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd
from common import header, row
from scipy.special import expit

import xysieve as xs

LEVELS = [0.05, 1e-2, 1e-3, 1e-4]


def write_samples(name, table):
    ids = [f"s{i}" for i in range(len(table))]
    table = pd.concat([pd.DataFrame({"FID": ids, "IID": ids}), pd.DataFrame(table)], axis=1)
    table.to_csv(name, sep="\t", na_rep="NA", index=False, header=not name.endswith(".fam"))


def write_bed(G):
    """From counts (n, p), with 3 for a gap. n is a multiple of 4."""
    n, p = G.shape
    codes = np.array([3, 2, 0, 1], np.uint8)[G.T].reshape(p, -1, 4)
    packed = sum(codes[:, :, k] << 2 * k for k in range(4))
    Path("g.bed").write_bytes(b"\x6c\x1b\x01" + packed.tobytes())
    Path("g.bim").write_text("".join(f"1 rs{k} 0 {k + 1} A G\n" for k in range(p)))
    write_samples("g.fam", np.tile([0, 0, 1, -9], (n, 1)))


def genotypes(rng, frequencies, ancestry):
    """The frequencies vary with ancestry, which the covariates hold."""
    shifts = np.outer(rng.normal(0, 0.3, len(frequencies)), ancestry).astype(np.float32)
    chances = frequencies[:, None].astype(np.float32) * np.exp(shifts - shifts.var(axis=1)[:, None])
    draws = (rng.random(chances.shape, np.float32) < chances for _ in range(2))
    return sum(x.astype(np.uint8) for x in draws).T


def with_cases(rng, count, liability):
    """A logistic trait with so many cases, coded as PLINK does."""
    latent = liability + rng.logistic(size=len(liability))
    return 1 + (latent > np.sort(latent)[-count - 1])


def ours(traits):
    write_samples("y.txt", traits)
    xs.screen("g.bed", "y.txt", covariates="c.txt", summary_stats="ours", n_jobs=1)
    return {x: pd.read_csv(f"ours/{x}.tsv", sep="\t", index_col="rsid") for x in traits}


def plink2(traits):
    command = "plink2 --bfile g --pheno y.txt --covar c.txt --glm hide-covar omit-ref cols=+beta"
    subprocess.run([*command.split(), "--threads", "1"], check=True, stdout=subprocess.DEVNULL)
    files = {x: next(Path().glob(f"plink2.{x}.glm.*")) for x in traits}
    return {x: pd.read_csv(file, sep="\t", index_col="ID") for x, file in files.items()}


def agreement(rng, n=4000, p=3000):
    C = rng.normal(size=(n, 10))
    G = genotypes(rng, np.geomspace(0.01, 0.4, p), C[:, 0])
    write_samples("c.txt", pd.DataFrame(C).add_prefix("c"))
    causal = G[:, 100::200].astype(float)
    signal = causal @ (0.3 / causal.std(axis=0) * rng.choice([-1, 1], causal.shape[1]))
    signal += C[:, :2].sum(axis=1) / 2
    normal = signal + rng.normal(size=n)
    traits = pd.DataFrame(
        {
            "normal": normal,
            "a_third_missing": np.where(rng.random(n) < expit(C[:, 0] - 1), np.nan, normal),
            **{f"{k}_cases": with_cases(rng, k, signal) for k in (2000, 400, 80)},
        }
    )
    names = ["Missing calls", "Trait", "Variants", "Beta, median", "Beta, worst", "Where p < 0.05"]
    header("Differences from plink2, in its standard errors", *names, "SE, median", "SE, worst")
    for missing in (0, 0.05):
        write_bed(np.where(rng.random(G.shape) < missing, 3, G))
        found, wanted = ours(traits), plink2(traits)
        for name in traits:
            both = found[name].join(wanted[name]).query("ERRCODE == '.'")
            beta = (both["beta"] - both["BETA"]).abs() / both["SE"]
            error = (both["standard_error"] / both["SE"] - 1).abs()
            worst = beta.max(), beta[both["p_value"] < 0.05].max()
            cells = [f"{x:.1e}" for x in (beta.median(), *worst, error.median(), error.max())]
            row(f"{missing:.0%}", name, len(both), *cells)


def calibration(rng, n=2000, p=10_000, traits=10):
    names = ["Cases", "Minor alleles", "Tests", *LEVELS]
    header(f"Null p-values below a level, over that level, with {n:,} samples", *names)
    C = np.column_stack([rng.normal(size=(n, 4)), rng.random(n) < 0.5])
    write_samples("c.txt", pd.DataFrame(C).add_prefix("c"))
    for low, high in [(1, 5), (5, 20), (20, 200), (200, 1500)]:
        write_bed(genotypes(rng, np.geomspace(low, high, p) / (2 * n), C[:, 0]))
        for count in (20, 100, 1000):
            Y = {f"y{j}": with_cases(rng, count, C @ [0.5, 0.5, 0, 0, 1]) for j in range(traits)}
            values = pd.concat(ours(pd.DataFrame(Y)).values())["p_value"]
            rates = [f"{(values < level).mean() / level:.2f}" for level in LEVELS]
            row(count, f"{low} to {high}", len(values), *rates)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        if shutil.which("plink2"):
            agreement(np.random.default_rng(0))
        calibration(np.random.default_rng(0))
