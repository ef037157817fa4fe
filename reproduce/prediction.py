"""The model's error on new samples: beside tuned peers, with a wild cell, and as reported.

The peers take several minutes. A second folder, after that of the data, keeps their errors.
"""

import sys
import warnings
from functools import partial
from pathlib import Path

import numpy as np
from common import header, processes, row
from prediction_peers import PEERS, outer_error, real_studies
from scipy.signal import lfilter
from scipy.stats import gmean

import xysieve as xs

SIMULATED_RUNS = 10
TRUTHS = {  # the samples, the predictors that act on a response, and the spread of their effects
    "5 shared predictors": (150, 5, 0.5),
    "5 shared, among correlated ones": (150, 5, 0.5),
    "20 shared and weak": (150, 20, 0.22),
    "20 shared and strong": (150, 20, 1),
    "2 of each response's own": (150, 2, 0.7),
    "4 shared and log-normal": (150, 4, 0.5),
    "3 shared, 40 samples": (40, 3, 0.7),
    "None": (150, 0, 0),
}
SMALL = ["breast_chr16", "gbm", "yeast", "nutrimouse", "gut_metabolites"]


class Ours:
    """`analyze` as a learner. It remembers the errors that it reported."""

    def __init__(self, spoilt=None):
        self.spoilt, self.reported = spoilt, []

    def __call__(self, X, Y, subjects, new):
        tables = {"X": X.copy(), "Y": Y.copy(), "new X": new.copy()}
        if self.spoilt:  # in the response or the predictor that matters most
            strength = np.nan_to_num(np.corrcoef(X.T, Y.T)[: X.shape[1], X.shape[1] :]) ** 2
            column = strength.sum(axis=int(self.spoilt != "Y")).argmax()
            tables[self.spoilt][0, column] = -999
        given = {"subjects": subjects, "x_transform": "none", "y_transform": "none"}
        with warnings.catch_warnings(action="ignore"):
            analysis = xs.analyze(tables["X"], tables["Y"], n_jobs=1, **given)
            validation = analysis.validation  # the outer folds part families
            self.reported.append(validation.relatives_error or validation.model_error)
            return analysis.predict(tables["new X"]).to_numpy()


def on_real_data(data, kept, name):
    """Our error, the one that we reported, and those of the mean and of the peers."""
    study, ours, file = real_studies(data)[name](), Ours(), kept and kept / f"{name}.txt"
    if file and file.exists():
        peers = np.loadtxt(file)
    else:
        peers = [outer_error(peer, study) for peer in PEERS.values()]
        if file:
            np.savetxt(file, peers)
    mean = outer_error(lambda X, Y, subjects, new: np.nanmean(Y, axis=0), study)
    return outer_error(ours, study), np.mean(ours.reported), mean, *peers


def with_a_wild_cell(data, name):
    study = real_studies(data)[name]()._replace(repeats=1)
    clean, *spoilt = (outer_error(Ours(where), study) for where in (None, "X", "Y", "new X"))
    return np.array(spoilt) / clean


def simulated(truth, rng):
    """X, its effects on Y, the noise, and how many samples to learn from. The others are new."""
    if truth == "The demo, 200 samples":
        study = xs.datasets.demo(rng)
        X, effects = study.X.to_numpy(), study.coefficients
        signal = study.X[effects.columns].to_numpy() @ effects.to_numpy().T
        return X, signal, study.Y.to_numpy() - signal, 200
    (n, actors, size), p, q = TRUTHS[truth], 2000, 12
    X, B = rng.normal(size=(n + 500, p)), np.zeros((p, q))
    if "correlated" in truth:
        X = lfilter([0.6], [1, -0.8], X)
    if "log-normal" in truth:
        X = np.exp(X)
    rows = rng.choice(p, (actors, q if "own" in truth else 1), replace=False)
    B[rows, np.arange(q)] = size * rng.normal(size=(actors, q))
    return X, X @ B, rng.normal(size=(n + 500, q)), n


def on_a_simulation(truth, seed):
    """Our error, the one that we reported, and that of the true coefficients."""
    X, signal, noise, n = simulated(truth, np.random.default_rng(seed))
    Y, ours = signal + noise, Ours()
    errors = ours(X[:n], Y[:n], None, X[n:]) - Y[n:], noise[n:]
    error, least = (np.mean((x / Y[:n].std(axis=0)) ** 2) for x in errors)
    return error, ours.reported[0], least


def main(data, kept=None):
    with processes() as pool:
        names, ratios = list(real_studies(data)), []
        columns = "xysieve", "Mean", *PEERS, "Over the best", "Reported over true"
        header("Error on new samples", "Study", *columns)
        results = pool.map(partial(on_real_data, data, kept), names)
        for name, (ours, reported, mean, *peers) in zip(names, results, strict=True):
            figures = ours, mean, *peers, ours / min(mean, *peers), reported / ours
            row(f"`{name}`", *(f"{x:.3f}" for x in figures))
            ratios.append([ours / peers[0], ours / min(peers[0], mean)])
        plain, capped = gmean(ratios)
        print(f"\nOver ridge, the geometric mean is {plain:.3f}.")
        print(f"With the mean in its place where that is better, it is {capped:.3f}.")

        header("With one cell of −999, over the clean error", "Study", "In X", "In Y", "In new X")
        for name, x in zip(SMALL, pool.map(partial(with_a_wild_cell, data), SMALL), strict=True):
            row(f"`{name}`", *(f"{ratio:.3f}" for ratio in x))

        header("Known truths", "Truth", "xysieve", "True coefficients", "Reported over true")
        for truth in ["The demo, 200 samples", *TRUTHS]:
            runs = pool.map(partial(on_a_simulation, truth), range(SIMULATED_RUNS))
            ours, reported, least = np.mean([*runs], axis=0)
            row(truth, f"{ours:.3f}", f"{least:.3f}", f"{reported / ours:.3f}")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
