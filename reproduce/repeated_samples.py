"""Repeated samples of subjects: false findings on real and simulated data, power and coverage."""

import sys
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from common import header, row
from scipy import stats
from statsmodels.regression.mixed_linear_model import MixedLM

import xysieve as xs
from xysieve.core.linalg import normal_scores
from xysieve.screening.null.analytic import log_r2_tail

SWAPS, NULL_RUNS, POWER_RUNS, SIZE_RUNS = 100, 40, 200, 200_000
LEVEL = 1e-3


def rejections(screening):
    """At `LEVEL` and over nominal: of the predictors, and of their pairs with the responses."""
    table, omnibus = screening.selection.table, screening.selection.scorer.statistic
    pairs = log_r2_tail(table.pairs["strength"] ** 2, 1, omnibus.responses.df) < np.log(LEVEL)
    shares = np.sum(screening.pvalues < LEVEL), pairs.sum() / len(omnibus.lengths)
    return np.array(shares) / table.tested / LEVEL


def swapped(rng, subjects):
    """Rows that give each subject the samples of another who has as many."""
    sizes, rows = np.bincount(subjects), np.arange(len(subjects))
    for size in np.unique(sizes):
        alike = rng.permutation(np.flatnonzero(sizes == size))
        for one, other in zip(alike, np.roll(alike, 1), strict=True):
            rows[subjects == one] = np.flatnonzero(subjects == other)
    return rows


def gut(folder):
    X, Y, design = (pd.read_csv(folder / f"{x}.csv.gz", index_col=0) for x in ("X", "Y", "design"))
    X, Y, subjects = X.to_numpy(), Y.to_numpy(), pd.factorize(design["Subject"])[0]
    header(
        "Gut genera and metabolites, with whole subjects swapped",
        *["Subjects", "Runs", "Predictors rejected at 0.001, over nominal", "Pairs"],
        *["Runs with a hit", "With a pair", "With a dynamic response", "Held-out gain, unswapped"],
    )
    for name, labels, runs in ("ignored", None, 3), ("allowed for", subjects, SWAPS):
        rng, found = np.random.default_rng(0), []
        for _ in range(runs):
            other = X[swapped(rng, subjects)]
            screening = xs.screen(other, Y, subjects=labels)
            few = other[:, rng.choice(X.shape[1], 3, replace=False)]
            roles = xs.ResponseSelector().fit(few, Y, subjects=labels).roles_
            counts = len(screening.signals), len(screening.pairs), np.sum(roles == "dynamic")
            found.append([*rejections(screening), *np.greater(counts, 0)])
        means, errors = np.mean(found, axis=0), xs.analyze(X, Y, subjects=labels).record.validation
        shares = *means[2:], 1 - errors.model_error / errors.mean_error
        row(name, runs, *(f"{x:.2f}" for x in means[:2]), *(f"{x:.0%}" for x in shares))


def draw(rng, subjects, columns, share, memory=0.0):
    """With this `share` of the variance between subjects, and an autoregression within them."""
    noise = rng.normal(size=(len(subjects), columns))
    for i in np.flatnonzero(np.diff(subjects) == 0) + 1 if memory else ():
        noise[i] = memory * noise[i - 1] + np.sqrt(1 - memory**2) * noise[i]
    own = rng.normal(size=(subjects.max() + 1, columns))[subjects]
    return np.sqrt(share) * own + np.sqrt(1 - share) * noise


def of_sizes(sizes):
    return np.repeat(np.arange(len(sizes)), sizes)


def with_slopes(rng, subjects, columns, following=0.0, among=1.0):
    """A share of the columns have subjects' own slopes in time, which may follow their levels."""
    time = np.arange(len(subjects)) - np.searchsorted(subjects, subjects)
    levels, own = rng.normal(size=(2, subjects.max() + 1, columns))[:, subjects]
    slopes = (following * levels + np.sqrt(1 - following**2) * own) * (rng.random(columns) < among)
    return levels + slopes * stats.zscore(time)[:, None] + 0.7 * rng.normal(size=levels.shape)


def first_with_slopes(rng, subjects, columns, following=0.0):
    return with_slopes(rng, subjects, columns, following, among=np.arange(columns) == 0)


def simulated_nulls():
    header(
        "5,000 null predictors and 10 responses",
        *["Design", "Predictors", "Pairs", "Roles", "Runs with a hit"],
    )
    uneven, rng = np.arange(50) % 8 + 1, np.random.default_rng(0)
    of_x, of_y = partial(draw, share=0.5), partial(draw, share=np.linspace(0, 0.9, 10))
    mild, series = ([partial(x, memory=m) for x in (of_x, of_y)] for m in (0.5, 0.9))
    following, some = partial(with_slopes, following=1), partial(with_slopes, among=0.1)
    more, few = partial(with_slopes, among=0.3), partial(with_slopes, among=0.05)
    both_follow = partial(more, following=1), partial(first_with_slopes, following=1)
    for name, sizes, sides, spoil in [
        ("50 subjects with 1 to 8 samples", uneven, (of_x, of_y), None),
        ("the same, 84% zeros on both sides", uneven, (of_x, of_y), "zeros"),
        ("the same, 30% of samples missing on both sides", uneven, (of_x, of_y), "gaps"),
        ("10 pairs", [2] * 10, (of_x, of_y), None),
        (
            "8 subjects × 6, predictors constant in each",
            [6] * 8,
            (partial(draw, share=1), of_y),
            None,
        ),
        ("30 subjects × 8, autoregressive at 0.5", [8] * 30, mild, None),
        ("the same, at 0.9", [8] * 30, series, None),
        ("30 subjects × 8 with their own slopes in time", [8] * 30, [with_slopes] * 2, None),
        ("the same, in a tenth of the predictors", [8] * 30, (some, with_slopes), None),
        ("the same, with 10 subjects", [8] * 10, (some, with_slopes), None),
        ("30 subjects × 8, slopes in a tenth of each side", [8] * 30, (some, some), None),
        ("30 subjects × 8, whose slopes follow their means", [8] * 30, [following] * 2, None),
        ("the same, with 50 subjects of 1 to 8 samples and gaps", uneven, [following] * 2, "gaps"),
        ("the same, with 60 pairs", [2] * 60, [following] * 2, None),
        ("30 subjects × 20, slopes in 30% of X and a tenth of Y", [20] * 30, (more, some), None),
        ("20 subjects × 15, the same with slopes that follow", [15] * 20, both_follow, None),
        (
            "20 subjects × 20, slopes in 5% of X and one of Y",
            [20] * 20,
            (few, first_with_slopes),
            None,
        ),
    ]:
        subjects, found = of_sizes(sizes), []
        for _ in range(NULL_RUNS):
            X, Y = sides[0](rng, subjects, 5000), sides[1](rng, subjects, 10)
            many = np.hstack([sides[1](rng, subjects, 10) for _ in range(100)])
            if spoil == "zeros":
                X, Y, many = (np.maximum(A, 1) for A in (X, Y, many))
            if spoil == "gaps":
                lost = rng.random(len(Y)) < 0.3
                X[lost, ::2], Y[lost, ::2], many[lost, ::2] = np.nan, np.nan, np.nan
            roles = xs.ResponseSelector().fit(X[:, [1]], many, subjects=subjects).pvalues_
            screening = xs.screen(X, Y, subjects=subjects)
            hit = stats.false_discovery_control(screening.pvalues).min() <= 0.05
            found.append([*rejections(screening), np.mean(roles < LEVEL) / LEVEL, hit])
        row(name, *(f"{x:.2f}" for x in np.mean(found, axis=0)))


def wald(X, Y, subjects):
    """The size of each column's z in a random-intercept model, by REML on a grid of shares."""
    sizes, n = np.bincount(subjects), len(subjects)
    averaging = np.eye(len(sizes))[subjects].T / sizes[:, None]
    x, y = averaging @ X, averaging @ Y
    X, Y = X - x[subjects], Y - y[subjects]
    shares = np.linspace(0, 0.98, 50)[:, None]
    weights = sizes / (1 + sizes * shares / (1 - shares))
    total = weights.sum(axis=1, keepdims=True)
    xx, xy, yy = (
        (A * B).sum(axis=0) + weights @ (a * b) - (weights @ a) * (weights @ b) / total
        for A, B, a, b in [(X, X, x, x), (X, Y, x, y), (Y, Y, y, y)]
    )
    errors = yy - xy**2 / xx
    deviance = (n - 2) * np.log(errors) + np.log(xx * total) - np.log(weights).sum(1, keepdims=True)
    z = np.abs(xy) / np.sqrt(xx * errors / (n - 2))
    return z[deviance.argmin(axis=0), np.arange(z.shape[1])]


def pairs(rng, subjects, count, share, effect):
    """Predictors, and the response of each. Without a `share`, every second sample is treated."""
    treated = np.tile(np.arange(len(subjects))[:, None] % 2.0, count)
    X = treated if share is None else draw(rng, subjects, count, share)
    return X, effect * X + draw(rng, subjects, count, 0.5)


def power():
    """statsmodels takes its z for normal. Its true size, and the cut that makes that 0.001, come
    from `wald`, which is the same model and quick enough for the null's tail.
    """
    header(
        "One pair: power at 0.001, and the coverage of 95% intervals",
        *["Design", "Screen", "Roles", "statsmodels", "Its size, over nominal", "At equal size"],
        *["On normal scores too", "Coverage", "In statsmodels"],
    )
    rng = np.random.default_rng(0)
    for name, sizes, share, effect in [
        ("50 subjects × 4", [4] * 50, 0.5, 0.24),
        ("60 subjects with 1 to 8 samples", np.arange(60) % 8 + 1, 0.8, 0.26),
        ("100 subjects × 3, predictor constant in each", [3] * 100, 1, 0.3),
        ("12 subjects × 5, predictor constant in each", [5] * 12, 1, 1.0),
        ("60 pairs, treated and not", [2] * 60, None, 0.48),
    ]:
        subjects, found = of_sizes(sizes), []
        nulls = (pairs(rng, subjects, 10_000, share, 0) for _ in range(SIZE_RUNS // 10_000))
        null = np.concatenate([wald(*x, subjects) for x in nulls])
        size, cut = np.mean(null > stats.norm.isf(LEVEL / 2)), np.quantile(null, 1 - LEVEL)
        for _ in range(POWER_RUNS):
            x, y = pairs(rng, subjects, 1, share, effect)
            on_scores, y = wald(normal_scores(x), normal_scores(y), subjects), y[:, 0]
            with warnings.catch_warnings(action="ignore"):
                peer = MixedLM(y, np.c_[x, np.ones(len(x))], subjects).fit()
            roles = xs.ResponseSelector(fdr=0.999999).fit(x, y, subjects=subjects)
            pvalues = xs.screen(x, y, subjects=subjects).pvalues, roles.pvalues_, peer.pvalues
            passed = [p[0] < LEVEL for p in pvalues] + [
                abs(z[0]) > cut for z in (peer.tvalues, on_scores)
            ]
            limits = roles.conf_int()[0, 0], peer.conf_int()[0]
            found.append(passed + [a < effect < b for a, b in limits])
        row(name, *(f"{x:.2f}" for x in np.insert(np.mean(found, axis=0), 3, size / LEVEL)))


def main():
    if (folder := Path(*sys.argv[1:2], "gut_repeated")).is_dir():
        gut(folder)
    simulated_nulls()
    power()


if __name__ == "__main__":
    main()
