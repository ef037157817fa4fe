"""The real studies on which prediction is judged, and the tuned peers that it is judged against."""

import warnings
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.cross_decomposition import PLSRegression
from sklearn.linear_model import MultiTaskElasticNetCV
from sklearn.model_selection import GroupKFold

import xysieve as xs


class Study(NamedTuple):
    X: np.ndarray
    Y: np.ndarray
    subjects: np.ndarray | None = None
    repeats: int = 2  # of five-fold cross-validation


def real_studies(data):
    """By name, a function that loads each."""

    def table(folder, name):
        return pd.read_csv(next((data / folder).glob(f"{name}.csv*")), index_col=0)

    def pair(folder, subjects=False):
        X, Y = (table(folder, name).to_numpy(float) for name in "XY")
        return Study(X, Y, table(folder, "design")["Subject"].to_numpy() if subjects else None)

    def breast():
        files = (data / "breast" / f"{name}.tsv.gz" for name in ("expression", "copy_number"))
        X, Y = (pd.read_csv(x, sep="\t").filter(regex=r"^s\d").to_numpy().T for x in files)
        return Study(X, Y, repeats=1)

    def knockout():
        counts, design = table("yeast_knockout", "counts").T, table("yeast_knockout", "design")
        return Study((design.loc[counts.index] == "Snf2").to_numpy(float), counts.to_numpy(float))

    def mice():
        X = xs.read_table(data / "related_mice" / "mice.bed").to_frame().to_numpy(float)
        traits = pd.read_csv(data / "related_mice" / "mice.fam", sep=r"\s+", header=None)
        Y = traits.iloc[:, 5:].replace(-9, np.nan).to_numpy(float)
        measured = ~np.isnan(Y).all(axis=1)
        return Study(X[measured], Y[measured], repeats=1)

    plain = ("breast_chr16", "gbm", "yeast", "nutrimouse", "gut_metabolites")
    return {name: lambda name=name: pair(name) for name in plain} | {
        "gut_repeated": lambda: pair("gut_repeated", subjects=True),
        "yeast_knockout": knockout,
        "breast": breast,
        "related_mice": mice,
    }


def folds(n, subjects, seed):
    groups = np.arange(n) if subjects is None else subjects
    return list(GroupKFold(5, shuffle=True, random_state=seed).split(groups, groups=groups))


def outer_error(learn, study):
    """The mean squared error on new samples, in units of each response's variance.

    `learn(X, Y, subjects, new X)` gives the predictions.
    """
    X, Y, subjects, repeats = study
    spread, errors = np.nanstd(Y, axis=0), []
    for seed in range(repeats):
        for fit, new in folds(len(Y), subjects, seed):
            predicted = learn(X[fit], Y[fit], None if subjects is None else subjects[fit], X[new])
            errors.append((predicted - Y[new])[:, spread > 0] / spread[spread > 0])
    return float(np.nanmean(np.vstack(errors) ** 2))


def standardised(peer):
    """The peer sees standardised X and Y, with means in X's gaps, and folds to tune on."""

    def learn(X, Y, subjects, new):
        centre, spread = np.nanmean(X, axis=0), np.nanstd(X, axis=0)
        X, new = (
            np.nan_to_num((x - centre) / np.where(spread > 0, spread, np.inf)) for x in (X, new)
        )
        level, unit = np.nanmean(Y, axis=0), np.nanstd(Y, axis=0)
        Y = (Y - level) / np.where(unit > 0, unit, np.inf)
        with warnings.catch_warnings(action="ignore"):
            return level + unit * peer(X, Y, folds(len(Y), subjects, 99), new)

    return learn


def tuned(path, Y, splits, new):
    """`path(training rows, other rows)` predicts by each setting. The best one predicts `new`."""
    errors = sum(np.nansum((path(fit, test) - Y[test]) ** 2, axis=(1, 2)) for fit, test in splits)
    return path(np.arange(len(Y)), new)[np.argmin(errors)]


@standardised
def ridge(X, Y, splits, new):
    """One of 29 penalties. Each response is fitted on the samples that have it."""
    both = np.vstack([X, new])
    kernel, penalties = both @ both.T, X.shape[1] * np.geomspace(1e-4, 1e3, 29)
    patterns, which = np.unique(~np.isnan(Y), axis=1, return_inverse=True)

    def path(fit, test):
        predicted = np.empty((len(penalties), len(test), Y.shape[1]))
        for k, observed in enumerate(patterns.T):
            rows = fit[observed[fit]]
            y, centred = (
                Y[rows][:, which == k],
                kernel[:, rows] - kernel[rows][:, rows].mean(axis=0),
            )
            centred -= centred.mean(axis=1, keepdims=True)
            values, vectors = np.linalg.eigh(centred[rows])
            weights = (centred[test] @ vectors) / (values + penalties[:, None, None])
            predicted[..., which == k] = y.mean(axis=0) + weights @ (
                vectors.T @ (y - y.mean(axis=0))
            )
        return predicted

    return tuned(path, Y, splits, len(X) + np.arange(len(new)))


def in_fewer_columns(A):
    """Coordinates of the rows, and the rotation back. Rotations change neither peer below."""
    if A.shape[1] <= len(A):
        return A, np.eye(A.shape[1])
    rotation, triangle = np.linalg.qr(A.T)
    return triangle.T, rotation.T


@standardised
def pls(X, Y, splits, new):
    """Up to 20 components. Gaps in Y hold the mean, as they do for the elastic net."""
    (both, _), (Y, back) = in_fewer_columns(np.vstack([X, new])), in_fewer_columns(np.nan_to_num(Y))
    most = min(20, X.shape[1], len(X) // 2)

    def path(fit, test):
        model = PLSRegression(most, scale=False, max_iter=100).fit(both[fit], Y[fit])
        terms = np.einsum("ik,jk->kij", model.transform(both[test]), model.y_loadings_)
        return Y[fit].mean(axis=0) + terms.cumsum(axis=0)

    return tuned(path, Y, splits, len(X) + np.arange(len(new))) @ back


@standardised
def elastic_net(X, Y, splits, new):
    """Half lasso and half ridge, at one of 15 penalties."""
    Y, back = in_fewer_columns(np.nan_to_num(Y))
    model = MultiTaskElasticNetCV(alphas=15, eps=0.03, cv=splits, tol=1e-2, max_iter=100)
    return model.fit(X, Y).predict(new) @ back


PEERS = {"ridge": ridge, "PLS": pls, "elastic net": elastic_net}
