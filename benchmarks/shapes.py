"""Far from the tuned shapes: a plain screen against NumPy, and what each feature costs."""

import contextlib
import sys
import tempfile
from functools import partial
from itertools import product
from pathlib import Path

import baselines
import numpy as np
import pandas as pd
from harness import duration, race
from scipy import sparse

import xysieve as xs
from xysieve import cli

SIZES = product([20, 90, 1500, 12_000, 100_000], [10, 700, 30_000, 1_000_000], [1, 7, 150, 2000])
FORMS = {
    "C order": np.asarray,
    "Fortran order": np.asfortranarray,
    "float32": np.float32,
    "ties": np.round,
    "DataFrame": pd.DataFrame,
}
FEATURE_SHAPES = [
    (20, 10, 1),
    (40, 1_000_000, 3),
    (300, 5000, 30),
    (90, 3000, 2000),
    (100_000, 100, 4),
]


def in_reach(method, n, p, q):
    """Whether the yardstick is defined here, and takes seconds rather than minutes."""
    if method in ("mrcc2", "dcs"):
        work = n * n * ((p + 50) * (1 + q / 20) + q * q / 20)
        return work < 2e9 and n * p < 3e7 and (method == "dcs" or q < n * (n - 1) / 4)
    return n * p * (1 + q / 20) + n * q * (1 + min(q, n) / 20) < 3e7


def sweep():
    print("\n### Every shape against plain NumPy\n")
    print(
        "| Statistic | Cases | Median ratio | Over 1 ms slower | Most time lost |",
        "|---" * 5 + "|",
        sep="\n",
    )
    sizes = list(SIZES)
    for method in ("mrcc2", "mrcc1", "mcc", "mnis", "dcs"):
        ratios, losses = [], {}
        shapes = (shape for shape in sizes if in_reach(method, *shape))
        for (n, p, q), (form, convert) in product(shapes, FORMS.items()):
            if method == "mnis" and form == "ties":
                continue
            rng = np.random.default_rng(0)
            X, Y = convert(rng.normal(size=(n, p))), rng.normal(size=(n, q))
            # The yardstick never shrinks, so the same formula is asked of both.
            ours, theirs = race(
                partial(xs.screen, X, Y, method=method, shrinkage=0, n_jobs=1),
                partial(getattr(baselines, method), np.asarray(X), Y),
                seconds=0.05,
                memory=False,
            )
            ratios.append(theirs.seconds / ours.seconds)
            case = f"({n:,}, {p:,}, {q:,}), {form}"
            times = f"{duration(ours.seconds)} against {duration(theirs.seconds)}"
            losses[f"{case}: {times}"] = ours.seconds - theirs.seconds
        slower, worst = sum(x > 0.001 for x in losses.values()), max(losses, key=losses.get)
        print(
            f"| `{method}` | {len(ratios)} | {np.median(ratios):.1f}× | {slower} | {worst} |",
            flush=True,
        )


def features(n, p, q, folder):
    """Each feature's job at one shape."""
    rng = np.random.default_rng(0)
    X, Y, Z = rng.normal(size=(n, p)), rng.normal(size=(n, q)), rng.normal(size=(n, 3))
    Y[:, : 1 + q // 5] += X[:, :3].sum(axis=1, keepdims=True)
    gappy_x, gappy_y = (np.where(rng.random(A.shape) < 0.05, np.nan, A) for A in (X, Y))
    thin, counts = sparse.csc_array(X * (X > 1.3)), rng.poisson(np.exp(X))
    subjects = np.arange(n) // 2
    inputs = folder / "X.npy", folder / "Y.npy"
    for path, values in zip(inputs, (X, Y), strict=True):
        np.save(path, values)
    screen, analyze = partial(xs.screen, n_jobs=1), partial(xs.analyze, n_jobs=1)
    analysis = analyze(X, Y)
    analysis.save(folder / "saved")

    def command(*words):
        with (folder / "printed").open("w") as printed, contextlib.redirect_stdout(printed):
            try:
                cli.main([*map(str, words), "--quiet"])
            except SystemExit as stop:
                assert not stop.code

    return {
        "`screen`": partial(screen, X, Y),
        "DataFrames": partial(screen, pd.DataFrame(X), pd.DataFrame(Y)),
        "Sparse": partial(screen, thin, Y),
        "Counts, with `clr`": partial(screen, counts, Y, x_transform="clr"),
        "5% of X missing": partial(screen, gappy_x, Y),
        "Covariates": partial(screen, X, Y, covariates=Z),
        "Both": partial(screen, gappy_x, Y, covariates=Z),
        "5% of Y missing": partial(screen, X, gappy_y),
        "Subjects": partial(screen, X, Y, subjects=subjects),
        "`iterate`": partial(screen, X, Y, iterate=True),
        "Ten subsamples": partial(screen, X, Y, subsamples=10),
        "`Screener`": partial(xs.Screener(n_jobs=1).fit, X, Y),
        "`ResponseSelector` on 3": partial(xs.ResponseSelector().fit, X[:, :3], Y),
        "`analyze`": partial(analyze, X, Y),
        "with 5% of Y missing": partial(analyze, X, gappy_y),
        "with subjects": partial(analyze, X, Y, subjects=subjects),
        "`predict`": partial(analysis.predict, X),
        "The report": partial(xs.render_report, analysis),
        "`xysieve screen`": partial(command, "screen", *inputs, "--threads", 1),
        "`xysieve run`": partial(command, "run", *inputs, "--threads", 1, "--out", folder / "out"),
        "`xysieve predict`": partial(command, "predict", folder / "saved", inputs[0]),
    }


def costs():
    print("\n### What each feature costs\n")
    columns = {}
    for shape in FEATURE_SHAPES:
        with tempfile.TemporaryDirectory() as folder:
            jobs = features(*shape, Path(folder))
            columns[shape] = {
                name: race(job, seconds=0.1, memory=False)[0].seconds for name, job in jobs.items()
            }
    print(
        "| (n, p, q) |", " | ".join("({:,}, {:,}, {:,})".format(*shape) for shape in columns), "|"
    )
    print("|---" * (len(columns) + 1) + "|")
    for name in jobs:
        print(f"| {name} |", " | ".join(duration(column[name]) for column in columns.values()), "|")


if __name__ == "__main__":
    for part in (sweep, costs):
        if part.__name__ in sys.argv or len(sys.argv) == 1:
            part()
