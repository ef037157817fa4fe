"""What the default test finds: its power, its ranking, its pairs and its signals."""

import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from common import header, mean_and_error, row
from scipy import stats

import xysieve as xs
from xysieve.datasets import minimum_model_size, simulate_screening

CUT = 0.05 / 3000


def correlated(n, q, rho, rng):
    return np.sqrt(rho) * rng.normal(size=(n, 1)) + np.sqrt(1 - rho) * rng.normal(size=(n, q))


def effect(q, rho, sizes, n=100):
    """One normal predictor moves the first responses by these sizes."""

    def draw(rng):
        x, Y = rng.normal(size=(n, 1)), correlated(n, q, rho, rng)
        Y[:, : len(sizes)] += x * sizes
        return x, Y

    return draw


def rare_variant(rng, n=2000):
    x, Y = rng.binomial(2, 0.01, (n, 1)), correlated(n, 10, 0.3, rng)
    Y[:, :2] += 0.8 * x
    return x, Y


def zero_heavy(rng):
    x, Y = effect(50, 0.2, [0.85], 150)(rng)
    return (np.exp(2 * A) * (A > 0.3) for A in (x, Y))


def few_samples(rng):
    x, Y = effect(20, 0.2, [1.3], 500)(rng)
    Y[40:, 0] = np.nan
    return x, Y


EFFECTS = {
    "one of 30 responses, by 0.68": effect(30, 0, [0.68]),
    "one of 300, by 0.8": effect(300, 0, [0.8]),
    "one of 100 that correlate at 0.8, by 0.4": effect(100, 0.8, [0.4]),
    "all of 30 the same way, by 0.35, correlation 0.3": effect(30, 0.3, [0.35] * 30),
    "a contrast: 10 by ±0.12, correlation 0.8": effect(10, 0.8, [0.12, -0.12] * 5),
    "faint on all of 300, by 0.076": effect(300, 0, [0.076] * 300),
    "a variant with frequency 0.01 on 2 of 10, n = 2,000": rare_variant,
    "zero-heavy on both sides, one of 50, n = 150": zero_heavy,
    "one of 20, measured in 40 of 500 samples": few_samples,
}


def best_pair(x, Y):
    """Pearson's test of every response, with Bonferroni's correction."""
    if np.isnan(Y).any():
        return min(stats.pearsonr(x[y == y, 0], y[y == y]).pvalue for y in Y.T) * Y.shape[1]
    return stats.pearsonr(x, Y).pvalue.min() * Y.shape[1]


def power(draw):
    """From 200 runs, or 50 for `mrcc2`, whose p-values take simulation."""
    studies = [tuple(draw(np.random.default_rng(seed))) for seed in range(200)]
    pvalues = [
        [xs.screen(*x, method="mrcc2", pvalues=True, n_jobs=1).pvalues[0] for x in studies[:50]],
        [best_pair(*study) for study in studies],
        [xs.screen(*study, n_jobs=1).pvalues[0] for study in studies],
    ]
    return (f"{np.mean(np.less_equal(x, CUT)):.2f}" for x in pvalues)


def model_sizes(example, runs=100, **design):
    sizes = []
    for seed in range(runs):
        X, Y, truth = simulate_screening(example, random_state=seed, **design)
        rules = [{"method": "mrcc2"}, {}, {"iterate": True}]
        sizes.append(
            [minimum_model_size(xs.screen(X, Y, n_jobs=1, **x).ranking, truth) for x in rules]
        )
    return (f"{size:g}" for size in np.median(sizes, axis=0))


def false_pairs(kind, seed):
    rng = np.random.default_rng(seed)
    X, Y = rng.normal(size=(150, 1000)), correlated(150, 50, 0.5 * (kind == "correlated"), rng)
    Y[:, :25] += 0.6 * X[:, :25]
    if kind == "zero-heavy":
        X, Y = (np.exp(A) * (A > 0.5) for A in (X, Y))
    pairs = xs.screen(X, Y, n_jobs=1).pairs
    places = [pairs[side].str[1:].astype(int) for side in ("predictor", "response")]
    true = (places[0] == places[1]) & (places[0] < 25)
    return (~true).sum() / max(len(pairs), 1), true.sum() / 25


def one_predictor_each(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(380, 4000))
    roles = xs.analyze(X, 0.42 * X[:, :200] + rng.normal(size=(380, 200))).responses["role"]
    return (roles == "dynamic").sum()


def two_loci(mice, seed):
    """Effects of 0.75 and 0.3 from common variants of two chromosomes, on two of four traits."""
    rng, (X, chromosomes) = np.random.default_rng(seed), mice
    common = np.abs(X.mean() - 1).to_numpy() < 0.6
    two = rng.choice(np.unique(chromosomes[common]), 2, replace=False)
    causes = X.columns[[rng.choice(np.flatnonzero(common & (chromosomes == x))) for x in two]]
    Y = pd.DataFrame(rng.normal(size=(len(X), 4)), X.index, list("abcd"))
    Y[["a", "b"]] += X[causes].to_numpy() * [0.75, 0.3]
    analysis = xs.analyze(X, Y)
    leads, covered = X[analysis.record.regressors], []
    truth = np.linalg.lstsq(leads - leads.mean(), X[causes] * [0.75, 0.3])[0]  # given these leads
    for name, effects in zip("ab", truth.T, strict=True):
        best = np.abs(effects).argmax()
        rows = analysis.coefficients.set_index(["response", "predictor"])
        low, high = rows[["ci_low", "ci_high"]].reindex([(name, leads.columns[best])]).iloc[0]
        covered.append(low <= effects[best] <= high)
    dynamic = (analysis.responses["role"][:2] == "dynamic").all()
    return (
        len(analysis.signals) == 2,
        dynamic,
        np.mean(covered),
        analysis.predictors["significant"].sum(),
    )


def real_data(folder):
    X, Y = (pd.read_csv(folder / "gut_metabolites" / f"{x}.csv.gz", index_col=0) for x in "XY")
    found, p = xs.screen(X, Y), X.shape[1]
    spearman = stats.spearmanr(X, Y).pvalue[:p, p:]
    rows, columns = np.nonzero(spearman < 0.05 / spearman.size)
    listed = {*zip(found.pairs["predictor"], found.pairs["response"], strict=True)}
    among = sum(pair in listed for pair in zip(X.columns[rows], Y.columns[columns], strict=True))
    significant = (found.pvalues[rows] <= 0.05 / p).sum()
    print(f"\nIn gut_metabolites, Spearman and Bonferroni find {len(rows)} pairs.")
    print(f"{among} of them are listed, and {significant} have a significant predictor.")
    orders = (np.random.default_rng(seed).permutation(len(Y)) for seed in range(600))
    shuffled = [xs.screen(X.to_numpy(), Y.to_numpy()[order], n_jobs=1) for order in orders]
    hits, pairs = np.mean([(x.pvalues.min() <= 0.05 / p, len(x.pairs) > 0) for x in shuffled], 0)
    print(f"Of 600 shuffles, {hits:.1%} have a significant predictor, and {pairs:.1%} a pair.")

    table = xs.read_table(folder / "related_mice" / "mice.bed")
    X, chromosomes = table.to_frame(), table.annotations["chromosome"].to_numpy()
    mice = X.fillna(X.mean()), chromosomes
    two, dynamic, covered, hits = np.mean([two_loci(mice, seed) for seed in range(40)], axis=0)
    print(f"\nWith two loci planted in related_mice, 40 runs have {hits:.0f} hits on average.")
    print(f"Two signals: {two:.0%}. Both dynamic: {dynamic:.0%}. Intervals cover {covered:.0%}.")


def main():
    warnings.simplefilter("ignore", xs.XysieveWarning)
    header("Power at 0.05/3000", "Effect", "`mrcc2`", "Every pair, corrected", "`omnibus`")
    for name, draw in EFFECTS.items():
        row(name, *power(draw))
    header("Median minimum model size", "Example", "`mrcc2`", "`omnibus`", "With `iterate`")
    for example, design in [
        (1, {"rho": 0.5}),
        (1, {"rho": 0.8}),
        (2, {"rho": 0.5}),
        (4, {}),
        (5, {}),
    ]:
        row(
            f"{example}" + "".join(f", ρ = {x}" for x in design.values()),
            *model_sizes(example, **design),
        )
    header("Pairs", "Responses", "False discovery rate", "Power")
    for kind in ("independent", "correlated", "zero-heavy"):
        row(kind, *map(mean_and_error, np.transpose([false_pairs(kind, x) for x in range(200)])))
    dynamic = [one_predictor_each(seed) for seed in range(5)]
    print(
        f"\nOf 200 responses with a predictor each, {min(dynamic)} to {max(dynamic)} are dynamic."
    )
    if len(sys.argv) > 1:
        real_data(Path(sys.argv[1]))


if __name__ == "__main__":
    main()
