"""Simulated families, and their heritable traits."""

import numpy as np
from scipy import stats

N, P = 300, 2400
CHROMOSOMES = 1 + np.arange(P) // 600
NULL = CHROMOSOMES > 2
CAUSAL = 1500


def genotypes(rng, family):
    first, parts = 4 * (np.arange(N) // family), []
    for _ in range(P // 20):
        parents = (rng.random((first[-1] + 4, 20)) < rng.uniform(0.1, 0.5, 20)) * 1
        parts.append(sum(parents[first + k + rng.integers(2, size=N)] for k in (0, 2)))
    return np.hstack(parts)


def kinship_of(G):
    return (Z := stats.zscore(G)) @ Z.T / G.shape[1]


def traits(rng, G, heritabilities):
    genetic = stats.zscore(G[:, ~NULL] @ rng.normal(size=(P // 2, len(heritabilities))))
    noise = rng.normal(size=genetic.shape)
    return genetic * np.sqrt(heritabilities) + noise * np.sqrt(1 - np.array(heritabilities))
