"""The mixed model against GEMMA and BOLT-LMM, and what `subjects` costs."""

from pathlib import Path

import numpy as np
import pandas as pd
from genotypes import write_labels

from xysieve.io.genotypes.kernels import pack

SAMPLES, VARIANTS, TRAITS = 20_000, 50_000, 10
SIBLINGS = 4
LINKED = 500  # variants that a child inherits together


def write_families(stem, n, p):
    """Sets of siblings, and traits with heritabilities from 0.2 to 0.65.

    Allele frequencies are log-uniform from 0.01 to 0.5, and one variant in ten has an effect.
    """
    rng, genetic = np.random.default_rng(0), np.zeros((n, TRAITS))
    write_labels(stem, n, p)
    first = 4 * (np.arange(n) // SIBLINGS)  # of the four haplotypes of a child's parents
    with Path(f"{stem}.bed").open("wb") as file:
        file.write(b"\x6c\x1b\x01")
        for frequency in rng.permutation(np.geomspace(0.01, 0.5, p)).reshape(-1, LINKED, 1):
            parents = (rng.random((LINKED, first[-1] + 4), np.float32) < frequency).view(np.int8)
            calls = sum(parents.take(first + k + rng.integers(2, size=n), axis=1) for k in (0, 2))
            file.write(pack(calls))
            causal = calls[::10] / calls[::10].std(axis=1, keepdims=True)
            genetic += causal.T @ rng.normal(size=(len(causal), TRAITS))
    shares = np.linspace(0.2, 0.65, TRAITS)
    Y = (genetic - genetic.mean(axis=0)) / genetic.std(axis=0) * shares**0.5
    Y += rng.normal(size=Y.shape) * (1 - shares) ** 0.5
    ids = pd.MultiIndex.from_product([[0], [f"s{i}" for i in range(n)]], names=["FID", "IID"])
    pd.DataFrame(Y, ids).add_prefix("y").to_csv(f"{stem}.pheno", sep=" ")
