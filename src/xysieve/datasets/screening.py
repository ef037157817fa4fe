"""Simulated studies with known predictors: He, Zhou and Zou's five examples, and the demo."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from xysieve.core.arrays import Floats, Indices
from xysieve.core.errors import InputError

Seed = int | np.random.Generator | None


class ScreeningStudy(NamedTuple):
    """X (n, p), Y (n, q), and the columns of X that Y depends on."""

    X: Floats
    Y: Floats
    truth: Indices


def simulate_screening(
    example: int,
    *,
    rho: float = 0.5,
    power: float = 1.0,
    random_state: Seed = 0,
    model_seed: int = 0,
) -> ScreeningStudy:
    """One replication of an example in He, Zhou and Zou's §5.1.

    Parameters
    ----------
    example : {1, 2, 3, 4, 5}
        Linear (n = 50, p = 1,000), Box–Cox, sine, additive or Poisson (n = 200, p = 2,000).
    rho : float
        The correlation of any two predictors, in Examples 1 to 3.
    power : float
        The Box–Cox λ of Example 2.
    random_state : int or Generator
        Draws the data.
    model_seed : int
        Draws what the paper holds fixed over replications: Example 3's α and Example 4's indices.

    Examples
    --------
    >>> X, Y, truth = xs.datasets.simulate_screening(1)
    >>> X.shape, Y.shape, len(truth)
    ((50, 1000), (50, 10), 3)
    """
    if example not in range(1, 6):
        raise InputError(f"example must be 1, 2, 3, 4 or 5, not {example!r}")
    if not 0 <= rho < 1:
        raise InputError(f"rho must be from 0 to below 1, not {rho!r}")
    rng = np.random.default_rng(random_state)
    model = np.random.default_rng([model_seed, example])
    n, p = (50, 1000) if example == 1 else (200, 2000)
    if example == 5:
        X = rng.standard_t(4, (n, p))
        mean = np.exp(np.minimum(0.8 * (X[:, :1] - X[:, 1:2]), 40))  # NumPy's limit is e⁴³
        return ScreeningStudy(X, rng.poisson(mean, (n, 10)).astype(float), np.arange(2))
    noise = rng.standard_normal((n, 10 if example < 3 else 20))
    if example == 4:
        X, indices = rng.random((n, p)), _additive_indices(model)
        linear, steep, square = (X[:, column] for column in indices)
        Y = 4 * linear + 2 * np.tan(np.pi * steep / 2) + 5 * square**2 + noise
        return ScreeningStudy(X, Y, np.arange(10))
    X = np.sqrt(1 - rho) * rng.standard_normal((n, p)) + np.sqrt(rho) * rng.standard_normal((n, 1))
    if example == 1:
        return ScreeningStudy(X, 5 * X[:, :3].sum(axis=1, keepdims=True) + noise, np.arange(3))
    if example == 2:
        truth = np.flatnonzero(np.arange(100) % 10 < 2)
        Y = _inverse_box_cox(X[:, truth[::2]] + X[:, truth[1::2]] + noise, power)
        return ScreeningStudy(X, Y, truth)
    return ScreeningStudy(X, 2 * np.sin(X[:, :5] @ model.random((5, 20))) + noise, np.arange(5))


def _additive_indices(rng: np.random.Generator) -> Indices:
    """Three of the first ten predictors for each response, with all ten in use."""
    while True:
        indices = np.column_stack([rng.choice(10, 3, replace=False) for _ in range(20)])
        if len(np.unique(indices)) == 10:
            return indices


def _inverse_box_cox(H: Floats, power: float) -> Floats:
    if power == 0:
        return np.exp(H)
    return np.sign(power * H + 1) * np.abs(power * H + 1) ** (1 / power)


def minimum_model_size(ranking: ArrayLike, truth: ArrayLike) -> int:
    """S: how far down the ranking one must go to have every true predictor.

    Examples
    --------
    >>> xs.datasets.minimum_model_size([7, 2, 9, 0], truth=[9, 7])
    3
    """
    return int(np.flatnonzero(np.isin(ranking, truth)).max()) + 1


def selection_rates(selections: list[Indices], truth: ArrayLike) -> tuple[Floats, float]:
    """P_s for each true predictor and P_a for all of them, over replications.

    Examples
    --------
    >>> xs.datasets.selection_rates([[0, 1], [0, 5]], truth=[0, 1])
    (array([1. , 0.5]), 0.5)
    """
    found = np.array([np.isin(truth, selected) for selected in selections])
    return found.mean(axis=0), float(found.all(axis=1).mean())


@dataclass(frozen=True)
class DemoStudy:
    """Labelled tables, with the truth behind them."""

    X: pd.DataFrame
    Y: pd.DataFrame
    coefficients: pd.DataFrame  # responses × the predictors that matter
    roles: pd.Series


def demo(random_state: Seed = 0) -> DemoStudy:
    """300 samples, 20,000 genes, and 36 correlated, heavy-tailed metabolites.

    Six genes act on eight metabolites. Four others measure noise that those eight share, which
    makes them ancillary. The rest are correlated among themselves, and static.

    Examples
    --------
    >>> xs.datasets.demo().coefficients.shape
    (36, 6)
    """
    rng, (n, p, q) = np.random.default_rng(random_state), (300, 20_000, 36)

    def heavy(columns: int) -> Floats:
        return rng.standard_t(4, (n, columns)) / np.sqrt(2)

    X, shared, Y = rng.standard_normal((n, p)), heavy(4), heavy(q)
    dynamic, ancillary, static = np.split(rng.permutation(q), [8, 12])
    Y[:, dynamic] = 0.6 * Y[:, dynamic] + 0.8 * np.repeat(shared, 2, axis=1)
    Y[:, ancillary] = 0.4 * Y[:, ancillary] + shared
    Y[:, static] = 0.8 * Y[:, static] + 0.6 * np.repeat(heavy(4), 6, axis=1)

    genes, effects = np.sort(rng.choice(p, 6, replace=False)), np.zeros((q, 6))
    for gene in range(6):
        targets = dynamic[(3 * gene + np.arange(3)) % 8]
        effects[targets, gene] = rng.choice([-1, 1], 3) * rng.uniform(0.4, 0.8, 3).round(2)
    Y += X[:, genes] @ effects.T

    roles = np.full(q, "static", dtype=object)
    roles[dynamic], roles[ancillary] = "dynamic", "ancillary"
    samples = pd.Index([f"sample{i:03}" for i in range(1, n + 1)])
    predictors = pd.Index([f"gene{k:05}" for k in range(1, p + 1)])
    responses = pd.Index([f"metabolite{j:02}" for j in range(1, q + 1)])
    return DemoStudy(
        pd.DataFrame(X, samples, predictors),
        pd.DataFrame(Y, samples, responses),
        pd.DataFrame(effects, responses, predictors[genes]),
        pd.Series(roles, responses),
    )
