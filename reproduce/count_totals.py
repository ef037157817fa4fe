"""How often counts stop a run when they should, and when they should not.

Real counts of yeast genes, and counts drawn from real shares of gut genera, are thinned to depths
that follow the other table more or less. Usage: python reproduce/count_totals.py DATA_FOLDER
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats

from xysieve import InputError
from xysieve.options import ReadOptions
from xysieve.pipeline.counts import refuse_ambiguous_counts
from xysieve.study import load_study

RUNS = 100


def stops(X, Y):
    try:
        refuse_ambiguous_counts(load_study(X, Y), ReadOptions())
    except InputError:
        return True
    return False


def false_share(X, Y, **transforms):
    """The share of X's features that rank correlations with Y's then find, at 5% FDR."""
    study = load_study(X, Y, options=ReadOptions(**transforms))
    tables = (study.X.take(np.arange(X.shape[1])), study.Y)
    x, y = (stats.zscore(stats.rankdata(t[:, np.ptp(t, axis=0) > 0], axis=0)) for t in tables)
    n = len(x)
    r = np.abs(x.T @ y / n).max(axis=1).clip(max=0.999999)
    p = np.minimum(2 * stats.t.sf(r * np.sqrt((n - 2) / (1 - r**2)), n - 2) * y.shape[1], 1)
    return (stats.false_discovery_control(p) < 0.05).mean()


def main(folder):
    rng = np.random.default_rng(0)
    yeast = pd.read_csv(folder / "yeast_knockout" / "counts.csv.gz", index_col=0).T
    strain = yeast.index.str.startswith("WT")
    print(
        f"yeast_knockout as it is, against its strains: stops = {stops(strain * 1.0, yeast.values)}"
    )
    wild = yeast[strain].to_numpy()
    gut = pd.read_csv(folder / "gut_repeated" / "X.csv.gz", index_col=0).to_numpy()

    def sequenced(kind, depths, features=300):
        """Samples in a new order, so that they share nothing with another table but depth."""
        if kind == "gut":
            return rng.poisson(
                gut[rng.permutation(len(gut))[: len(depths)]] * 2e4 * depths[:, None]
            )
        counts = wild[rng.permutation(len(wild))[: len(depths)]]
        kept = np.minimum(depths / depths.max() * counts.sum(1).min() / counts.sum(1), 1)
        return rng.binomial(counts[:, rng.permutation(wild.shape[1])[:features]], kept[:, None])

    rows = []
    for kind, n in [("yeast", 6), ("yeast", 40), ("gut", 100)]:
        for case in ["independent", "trait, r = 0.3", "trait, r = 0.7", "twice as deep", "both"]:
            if n < 10 and case == "both":
                continue  # so few ranks often agree by chance
            stopped, false = [], []
            for _ in range(RUNS):
                logs, other = rng.normal(0, 0.5, n), rng.normal(0, 0.5, (n, 1))
                if case.startswith("trait"):
                    r = float(case.split()[-1])
                    other = r * logs[:, None] + np.sqrt(1 - r**2) * other
                elif case == "twice as deep":
                    other = (np.arange(n) % 2.0)[:, None]
                    logs = 0.4 * logs + np.log(2) * other[:, 0]
                X = sequenced(kind, np.exp(logs))
                Y = sequenced(kind, np.exp(logs))[:, :60] if case == "both" else other
                stopped.append(stops(X, Y))
                if len(false) < 50:
                    both = case == "both"
                    scaled = [
                        false_share(X, Y, x_transform=t, y_transform=t if both else None)
                        for t in ("none", "cpm", "clr")
                    ]
                    false.append([scaled[0] * (not stopped[-1]), *scaled])
            rows.append([kind, n, case, np.mean(stopped), *np.mean(false, axis=0)])
    columns = ["counts", "n", "case", "stops", "false: default", "none", "cpm", "clr"]
    print(pd.DataFrame(rows, columns=columns).round(3).to_string(index=False))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
