"""Each statistic against plain NumPy, against itself on harder input, and against packages."""

import sys
import tempfile
from functools import partial
from pathlib import Path

import baselines
import numpy as np
from harness import SHAPES, Timing, has_r_package, heading, optional, race, report, run_process
from scipy import stats

import xysieve as xs

METHODS = ["mrcc2", "mrrcs", "mrcc1", "dcs", "mnis", "mcc", "msis", "mccd"]
YARDSTICKS = {"mrrcs": "mrcc2", "msis": "mcc", "mccd": "dcs"}  # where NumPy has only a like job
PEERS = Path(__file__).parent / "screening_peers.R"


def study(n, p, q):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, p))
    return X, rng.normal(size=(n, q)) + rng.normal(size=(n, 1)) + 0.3 * X[:, :1]


def ours(method, X, Y, n_jobs=1, **options):
    return lambda: xs.screen(X, Y, method=method, n_jobs=n_jobs, **options).scores


def against_numpy(name, shape):
    X, Y = study(*shape)
    for yardstick in (method for method in METHODS if method not in YARDSTICKS):
        methods = [method for method in METHODS if YARDSTICKS.get(method, method) == yardstick]
        racers = (ours(method, X, Y) for method in methods)
        theirs, *timings = race(partial(getattr(baselines, yardstick), X, Y), *racers)
        agree = np.allclose(timings[0].answer, theirs.answer, rtol=0, atol=1e-8)
        for method, timing in zip(methods, timings, strict=True):
            report(f"`{method}`, {name}", f"NumPy `{yardstick}`", timing, theirs, agree)


def against_ourselves(name, n, p, q):
    """One row for each statistic's slowest kind of tied predictor, and one for covariates."""
    (X, Y), rng = study(n, p, q), np.random.default_rng(1)
    kinds = {
        "rounded": X.round(1),
        "zero-heavy": np.exp(X) * (X > 0.5),
        "0/1/2": (X > 0) + (X > 1.0) * 1.0,
    }
    Z = np.column_stack([rng.normal(size=(n, 3)), np.arange(n) % 2])
    for method in METHODS:
        jobs = [ours(method, A, Y) for A in (X, *kinds.values())]
        plain, *tied, adjusted = race(
            *jobs, ours(method, X, Y, covariates=Z), seconds=1, memory=False
        )
        kind, slowest = max(zip(kinds, tied, strict=True), key=lambda pair: pair[1].seconds)
        report(f"`{method}`, {name}, {kind}", "continuous", slowest, plain)
        report(f"`{method}`, {name}, 4 covariates", "none", adjusted, plain)


def two_threads(name, shape):
    X, Y = study(*shape)
    for method in METHODS:
        two, one = race(ours(method, X, Y, 2), ours(method, X, Y), memory=False)
        report(
            f"`{method}`, {name}, two threads",
            "one",
            two,
            one,
            (one.answer == two.answer).all(),
        )


def whitened(between, among):
    return (between * np.linalg.solve(among, between.T).T).sum(axis=1)


def by_pairs(correlate):
    def table(A, B):
        return np.array([[correlate(a, b).statistic for b in B.T] for a in A.T])

    return lambda X, Y: table(np.asfortranarray(X), np.asfortranarray(Y))


def in_r(package, X, Y):
    with tempfile.TemporaryDirectory() as folder:
        X.T.tofile(Path(folder, "X"))
        Y.T.tofile(Path(folder, "Y"))
        process = run_process("Rscript", PEERS, package, len(X), folder)
        return Timing(float(process.answer), process.peak, np.fromfile(Path(folder, "scores")))


def against_packages(name, shape, part):
    """A peer that scores one predictor at a time gets `part` of them, and its time is scaled up."""
    X, Y = study(*shape)
    few, hyper, dcor = X[:, :part].copy(), optional("hyper_corr"), optional("dcor")
    among, standard = by_pairs(stats.kendalltau)(Y, Y), Y / Y.std(axis=0)

    def with_rankdata():
        x, y = (stats.zscore(stats.rankdata(A, axis=0)) / len(Y) ** 0.5 for A in (X, Y))
        return whitened(x.T @ y, y.T @ y)

    def with_kendall(module):
        return module and (lambda: whitened(by_pairs(module.kendalltau)(few, Y), among))

    def with_dcor():
        return np.array([dcor.distance_correlation(x, standard) for x in few.T])

    timings = dict(
        zip(METHODS[:4], race(*(ours(method, X, Y) for method in METHODS[:4])), strict=True)
    )
    peers = [
        ("mrcc1", "SciPy `rankdata`", with_rankdata),
        ("mrcc2", "SciPy `kendalltau`", with_kendall(stats)),
        ("mrcc2", "hyper-corr", with_kendall(hyper)),
        ("dcs", "dcor", dcor and with_dcor),
    ]
    results = [(method, peer, job and race(job, seconds=1)[0]) for method, peer, job in peers]
    for method, package in [("mrrcs", "pcaPP"), ("dcs", "energy")]:
        results.append(
            (
                method,
                f"R {package}",
                in_r(package, few, standard) if has_r_package(package) else None,
            )
        )
    for method, peer, theirs in results:
        agree = theirs is None or np.allclose(
            timings[method].answer[:part], theirs.answer[:part], atol=1e-8
        )
        report(
            f"`{method}`, {name}",
            peer,
            timings[method],
            theirs and theirs.scaled(shape[1] / len(theirs.answer)),
            agree=agree,
        )


def main(parts=("numpy", "ties", "threads", "packages")):
    fifths = {f"{name}/5": (n, p // 5, q) for name, (n, p, q) in SHAPES.items() if name != "S"}
    if "numpy" in parts:
        heading("The statistics against plain NumPy")
        for name, shape in SHAPES.items():
            against_numpy(name, shape)
    if "ties" in parts:
        heading("Ties and covariates")
        for name, shape in ({"S": SHAPES["S"]} | fifths).items():
            against_ourselves(name, *shape)
    if "threads" in parts:
        heading("Two threads")
        for name in "MT":
            two_threads(name, SHAPES[name])
    if "packages" in parts:
        heading("The statistics against packages")
        for name, part in [("S", 200), ("M", 200), ("T", 4)]:
            against_packages(name, SHAPES[name], part)


if __name__ == "__main__":
    main(*[sys.argv[1:]] if sys.argv[1:] else [])
