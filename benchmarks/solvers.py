"""The lasso, CONCORD and the stepwise fit against their peers.

adelie needs an older NumPy, so it lives in an environment of its own: name that environment's
Python in XYSIEVE_ADELIE_PYTHON. The peaks of peers that run as processes are resident memory, and
include their interpreter.
"""

import os
import sys
import tempfile
from pathlib import Path

import numpy as np
from harness import SHAPES, Timing, has_r_package, heading, optional, race, report, run_process
from scipy import sparse, stats
from scipy.signal import lfilter
from sklearn.linear_model import MultiTaskLassoCV
from sklearn.model_selection import PredefinedSplit

import xysieve as xs

PEERS = Path(__file__).parent / "solver_peers"


def lasso_data(n, p, q):
    rng = np.random.default_rng(0)
    X = stats.zscore(lfilter([1], [1, -0.5], rng.normal(size=(n, p))))
    Y = X[:, :10] @ rng.normal(0, 0.3, (10, q)) + rng.normal(size=(n, q))
    return X, Y - Y.mean(axis=0)


def lasso_objective(X, Y, coef, alpha):
    return np.sum((Y - X @ coef.T) ** 2) / (2 * len(X)) + alpha * np.linalg.norm(coef, axis=0).sum()


def lasso_agrees(X, Y, ours, alpha, coef):
    """The peer chose nearly our penalty, and there our objective is as low as its own.

    Peers differ in whether they standardise each fold, which can move the choice by a step or two.
    """
    same = xs.MultiResponseLasso(alpha).fit(X, Y)
    excess = lasso_objective(X, Y, same.coef_, alpha) / lasso_objective(X, Y, coef, alpha) - 1
    return abs(np.log(alpha / ours.alpha_)) < 0.2 and -1e-3 < excess < 1e-4


def lasso_in_process(command, X, Y, alphas, folds):
    """A peer reads raw doubles, prints its time and its penalty, and writes its coefficients."""
    with tempfile.TemporaryDirectory() as folder:
        for name, values in {"X": X, "Y": Y, "alphas": alphas, "folds": folds}.items():
            values.T.astype(float).tofile(Path(folder, name))
        process = run_process(*command, folder)
        seconds, alpha = map(float, process.answer.split()[-2:])
        coef = np.fromfile(Path(folder, "coef")).reshape(Y.shape[1], -1)
    return Timing(seconds, process.peak, (alpha, coef))


def race_lasso(name, X, Y):
    job, folds = f"lasso, 10-fold, {name}", np.arange(len(X)) % 10
    model = xs.MultiResponseLasso(cv=PredefinedSplit(folds))
    peer = MultiTaskLassoCV(alphas=model.fit(X, Y).alphas_, cv=model.cv, max_iter=10_000)
    ours, theirs = race(lambda: model.fit(X, Y), lambda: peer.fit(X, Y))
    agree = lasso_agrees(X, Y, model, peer.alpha_, peer.coef_)
    report(job, "`MultiTaskLassoCV`", ours, theirs, agree)
    python = os.environ.get("XYSIEVE_ADELIE_PYTHON")
    for against, command in {
        "adelie": python and (python, PEERS / "adelie_lasso.py"),
        "R glmnet": has_r_package("glmnet") and ("Rscript", PEERS / "glmnet_lasso.R"),
    }.items():
        theirs = lasso_in_process(command, X, Y, model.alphas_, folds) if command else None
        agree = theirs is None or lasso_agrees(X, Y, model, *theirs.answer)
        report(job, against, ours, theirs, agree)


def race_concord(n=200, q=2000, alpha=0.25):
    R = stats.zscore(lfilter([1], [1, -0.5], np.random.default_rng(0).normal(size=(n, q))))
    job, gconcord = f"CONCORD, n = {n}, q = {q:,}", optional("gconcord")
    (ours,) = race(lambda: xs.Concord(alpha).fit(R))
    theirs, agree = None, True
    if gconcord:
        (theirs,) = race(lambda: gconcord.concord(data=R, lambda_param=alpha), memory=False)
        omega = sparse.csr_array(theirs.answer["omega"]).toarray()
        agree = np.abs(omega - ours.answer.omega_).max() < 2e-3
    report(job, "gconcord", ours, theirs, agree)


def race_stepwise():
    study = xs.datasets.simulate_roles("table1")
    stepwise, lasso = (xs.ResponseSelector(method) for method in ("stepwise", "lasso"))
    ours, theirs = race(lambda: stepwise.fit(study.X, study.Y), lambda: lasso.fit(study.X, study.Y))
    agree = list(stepwise.roles_[:8]) == list(lasso.roles_[:8])
    report("stepwise, n = 50, q = 1,000", '`method="lasso"`', ours, theirs, agree)
    wide = run_process(
        sys.executable,
        "-c",
        "import xysieve as xs; s = xs.datasets.simulate_roles(n=100, q=20_000);"
        "xs.ResponseSelector().fit(s.X, s.Y)",
    )
    print(
        f"\nThe stepwise fit at n = 100, q = 20,000 takes {wide.seconds:.1f} s and "
        f"{wide.peak / 1e6:,.0f} MB as a whole process."
    )


def main():
    heading("Solvers and response selection")
    race_lasso("S", *lasso_data(*SHAPES["S"]))
    race_lasso("(300, 106, 36)", *lasso_data(300, 106, 36))
    race_concord()
    race_stepwise()


if __name__ == "__main__":
    main()
