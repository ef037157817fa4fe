"""Repeated samples of subjects: false findings on real and simulated data, power and coverage."""

import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from common import header, row
from scipy import stats
from statsmodels.regression.mixed_linear_model import MixedLM

import xysieve as xs
from xysieve.screening.null.analytic import log_r2_tail

SWAPS, NULL_RUNS, POWER_RUNS = 100, 20, 200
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


def simulated_nulls():
    header("5,000 null predictors and 10 responses", "Design", "Predictors", "Pairs")
    uneven, rng = np.arange(50) % 8 + 1, np.random.default_rng(0)
    for name, sizes, share, memory, spoil in [
        ("50 subjects with 1 to 8 samples", uneven, 0.5, 0, None),
        ("the same, 84% zeros on both sides", uneven, 0.5, 0, "zeros"),
        ("the same, 30% of samples missing on both sides", uneven, 0.5, 0, "gaps"),
        ("10 pairs", [2] * 10, 0.5, 0, None),
        ("8 subjects × 6, predictors constant in each", [6] * 8, 1, 0, None),
        ("30 subjects × 8, autoregressive at 0.5", [8] * 30, 0.5, 0.5, None),
    ]:
        subjects, found = of_sizes(sizes), []
        for _ in range(NULL_RUNS):
            X = draw(rng, subjects, 5000, share, memory)
            Y = draw(rng, subjects, 10, np.linspace(0, 0.9, 10), memory)
            if spoil == "zeros":
                X, Y = np.maximum(X, 1), np.maximum(Y, 1)
            if spoil == "gaps":
                lost = rng.random(len(Y)) < 0.3
                X[lost, ::2], Y[lost, ::2] = np.nan, np.nan
            found.append(rejections(xs.screen(X, Y, subjects=subjects)))
        row(name, *(f"{x:.2f}" for x in np.mean(found, axis=0)))


def power():
    header(
        "One pair: power at 0.001, and the coverage of 95% intervals",
        *[
            "Design",
            "Screen",
            "Roles",
            "statsmodels",
            "The same, by t",
            "Coverage",
            "In statsmodels",
        ],
    )
    # statsmodels takes its z for normal, which rejects too often. If the predictor is constant in
    # each subject, its true null is t on the subjects' degrees of freedom.
    rng = np.random.default_rng(0)
    for name, sizes, share, effect in [
        ("50 subjects × 4", [4] * 50, 0.5, 0.24),
        ("60 subjects with 1 to 8 samples", np.arange(60) % 8 + 1, 0.8, 0.26),
        ("100 subjects × 3, predictor constant in each", [3] * 100, 1, 0.3),
        ("12 subjects × 5, predictor constant in each", [5] * 12, 1, 1.0),
        ("60 pairs, treated and not", [2] * 60, None, 0.48),
    ]:
        subjects, found = of_sizes(sizes), []
        for _ in range(POWER_RUNS):
            x = (
                np.arange(len(subjects))[:, None] % 2.0
                if share is None
                else draw(rng, subjects, 1, share)
            )
            y = (effect * x + draw(rng, subjects, 1, 0.5))[:, 0]
            with warnings.catch_warnings(action="ignore"):
                peer = MixedLM(y, np.c_[x, np.ones(len(x))], subjects).fit()
            roles = xs.ResponseSelector(fdr=0.999999).fit(x, y, subjects=subjects)
            by_t = 2 * stats.t.sf(abs(peer.tvalues), len(sizes) - 2) if share == 1 else peer.pvalues
            pvalues = xs.screen(x, y, subjects=subjects).pvalues, roles.pvalues_, peer.pvalues, by_t
            limits = roles.conf_int()[0, 0], peer.conf_int()[0]
            found.append([p[0] < LEVEL for p in pvalues] + [a < effect < b for a, b in limits])
        row(name, *(f"{x:.2f}" for x in np.mean(found, axis=0)))


def main():
    if (folder := Path(*sys.argv[1:2], "gut_repeated")).is_dir():
        gut(folder)
    simulated_nulls()
    power()


if __name__ == "__main__":
    main()
