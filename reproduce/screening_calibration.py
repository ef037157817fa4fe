"""How often the screen's p-values reject under the null, and which predictors noise favours."""

from contextlib import chdir
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from common import METHODS, header, mean_and_error, processes, row

import xysieve as xs
from xysieve.io.genotypes.kernels import pack

N, Q = 120, 10
POOL = 2**16


def with_gaps(A, chance, rng):
    return np.where(rng.random(A.shape) < chance, np.nan, A)


def genotypes(n, p, rng, shift=0.0):
    frequency = rng.uniform(0.05, 0.5, p)
    return rng.binomial(2, frequency * (1 + shift), (n, p)).astype(float)


def counts(n, p, rng):
    return (
        rng.poisson(rng.lognormal(1, 1, (n, p)))
        * (rng.random((n, p)) < rng.uniform(0.1, 0.6, p))
        * 1.0
    )


def rare_on_both_sides(p, rng, n=500):
    X = rng.binomial(2, np.exp(rng.uniform(np.log(0.003), np.log(0.03), p)), (n, p))
    return X.astype(np.int8), rng.random((n, Q)) < rng.uniform(0.01, 0.05, Q), None


def all_but_explained(p, rng):
    Z = rng.normal(size=(N, 1))
    return *(Z + 0.0316 * rng.normal(size=(N, k)) for k in (p, Q)), Z


def spread_by_batch(p, rng):
    Z = (np.arange(N) < N // 3)[:, None] * 1.0
    return *((1 + 2 * Z) * rng.normal(size=(N, k)) for k in (p, Q)), Z


def chromosome_x(p, rng, n=500):
    """Males have 0 or 2 copies, sex is not a covariate, and one trait differs by 2 sd."""
    male = rng.random((n, 1)) < 0.5
    first, second = rng.random((2, n, p), np.float32) < rng.uniform(0.05, 0.5, p)
    Y = rng.normal(size=(n, 3)) + male * [2, 0, 0]
    return first.astype(np.int8) + np.where(male, first, second), Y, None


def write_cohort(cases, controls, p, failing, rng):
    """A .bed file, cases first, in which this share of their calls has failed.

    To afford millions of variants, calls are drawn four at a time from a pool for each frequency.
    """
    with Path("cohort.bed").open("wb") as file:
        file.write(b"\x6c\x1b\x01")
        for count in map(len, np.array_split(range(p), 20)):
            calls = rng.binomial(2, rng.uniform(0.05, 0.5), 4 * POOL).astype(np.int8)
            failed = np.where(rng.random(4 * POOL) < failing, -9, calls)
            of_cases, of_controls = pack(np.array([failed, calls]))
            drawn = rng.integers(POOL, size=(count, (cases + controls) // 4), dtype=np.uint16)
            for_cases, for_controls = np.hsplit(drawn, [cases // 4])
            file.write(np.hstack([of_cases[for_cases], of_controls[for_controls]]))
    Path("cohort.bim").write_text("".join(f"1 rs{k} 0 {k + 1} A G\n" for k in range(p)))
    Path("cohort.fam").write_text("".join(f"0 s{i} 0 0 1 -9\n" for i in range(cases + controls)))
    return "cohort.bed"


def large_n(p, rng, n=3000):
    return write_cohort(0, n, p, 0, rng), rng.normal(size=(n, Q)), None


def failed_in_cases(p, rng, cases=6000, controls=14_000):
    return write_cohort(cases, controls, p, 0.09, rng), np.arange(cases + controls) < cases, None


CHROMOSOME_X, FAILING = "chromosome X, trait differs by sex", "calls fail in 9% of cases"
SPECIAL = {
    "large n": large_n,
    "rare on both sides": rare_on_both_sides,
    "a covariate explains 99.9%": all_but_explained,
    "both spread most in one batch": spread_by_batch,
    CHROMOSOME_X: chromosome_x,
    FAILING: failed_in_cases,
}
# The studies and the predictors in each: for the default, and for the papers' statistics.
EFFORT = {
    "large n": [(20, 100_000), (8, 8000)],
    "rare on both sides": [(30, 50_000), (3, 20_000)],
    CHROMOSOME_X: [(30, 50_000), (50, 50_000)],
    FAILING: [(30, 50_000), (1, 200)],
}


def null_study(name, p, rng):
    """X, Y and covariates, with X independent of Y given the covariates."""
    if name in SPECIAL:
        return SPECIAL[name](p, rng)
    n = 40 if name == "q > n" else N
    X, Y, Z = rng.normal(size=(n, p)), rng.normal(size=(n, Q)), None
    batch = (np.arange(n) < n // 3)[:, None] * 1.0
    if "collinear" in name:
        Y = rng.normal(size=(n, 1)) + 0.1 * Y
    if "heavy-tailed" in name:
        Y = rng.standard_t(2, size=(n, Q))
    if name == "q > n":
        Y = rng.normal(size=(n, 100)) + rng.normal(size=(n, 1))
    if "genotypes" in name:
        X = genotypes(n, p, rng, shift=0.6 * batch * ("batch" in name))
    elif "zero-heavy" in name:
        X = counts(n, p, rng)
        Y = counts(n, Q, rng) if "both sides" in name else Y
    elif "batch" in name:
        X += batch * rng.normal(1, 1, p)
    if "batch" in name:
        Y, Z = Y + batch * rng.normal(1, 1, Q), batch
    if name == "skewed covariate":
        Z = rng.lognormal(size=(n, 1))
        X, Y = X + Z, Y + Z
    if "10% missing" in name:
        X, Y = with_gaps(X, 0.1, rng), with_gaps(Y, 0.1, rng)
    if "shared gaps" in name:
        chance = 0.7 * (rng.random((n, 1)) < 0.15)
        X, Y = with_gaps(X, chance, rng), with_gaps(Y, chance, rng)
    return X, Y, Z


DESIGNS = [
    "normal",
    "collinear responses",
    "heavy-tailed responses",
    "q > n",
    "genotypes",
    "genotypes, collinear responses",
    "heavy-tailed responses, genotypes",
    "zero-heavy counts",
    "zero-heavy counts on both sides",
    "10% missing",
    "batch",
    "batch, genotypes",
    "batch, shared gaps",
    "batch, genotypes, shared gaps",
    "zero-heavy counts on both sides, shared gaps",
    "skewed covariate",
    *SPECIAL,
]


def null_pvalues(design, methods, studies, p):
    """(methods, studies × p)."""
    found = []
    with TemporaryDirectory() as folder, chdir(folder):
        for seed in range(studies):
            X, Y, Z = null_study(design, p, np.random.default_rng([seed, DESIGNS.index(design)]))
            options = {"covariates": Z, "pvalues": True, "random_state": seed, "n_jobs": 1}
            found.append([xs.screen(X, Y, method=x, **options).pvalues for x in methods])
    return np.hstack(found)


def over_nominal(pvalues, level):
    return f"{np.mean(pvalues <= level) / level:.1f}"


def of_the_default(design):
    (pvalues,) = null_pvalues(design, ["omnibus"], *EFFORT.get(design, [(20, 100_000)])[0])
    return f"{len(pvalues):,}", *(over_nominal(pvalues, level) for level in (0.05, 1e-3, 1e-5))


def of_the_papers(design):
    """A design's rows of the table. Where calls fail, the p-values should be the default's."""
    effort = EFFORT.get(design, [None, (3, 30_000)])[1]
    if design == FAILING:
        default, *pvalues = null_pvalues(design, ["omnibus", *METHODS], *effort)
        same = np.isclose(pvalues, default, rtol=1e-9, atol=0).mean(axis=1)
        return [(f"{design}: p-values that equal the default's", *(f"{x:.0%}" for x in same))]
    pvalues = null_pvalues(design, METHODS, *effort)
    levels = {design: 1e-3}
    if design == CHROMOSOME_X:
        levels["The same at 1e-5"] = 1e-5
    return [(name, *(over_nominal(x, level) for x in pvalues)) for name, level in levels.items()]


def false_discoveries(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(200, 2000))
    Y = 0.4 * X[:, :20] + rng.standard_t(3, size=(200, 20)) / 2 + rng.normal(size=(200, 1))
    selected = xs.screen(X, Y, fdr=0.1, random_state=seed, n_jobs=1).selected
    return (selected >= 20).sum() / max(len(selected), 1)


def share_of_places(method, kind, tails, studies=40):
    """The share of the selected places that go to the tenth of the predictors that are odd."""
    shares = []
    for seed in range(studies):
        rng = np.random.default_rng(seed)
        X, Y = rng.normal(size=(200, 2000)), rng.standard_t(tails, size=(200, Q))
        binary = rng.random((200, 200)) < rng.uniform(0.1, 0.5, 200)
        X[:, :200] = binary if kind == "binary" else counts(200, 200, rng)
        shares.append((xs.screen(X, Y, method=method).selected < 200).mean())
    return np.mean(shares)


def main():
    columns = [f"`{method}`" for method in METHODS]
    with processes() as pool:
        levels = ["At 0.05", "At 1e-3", "At 1e-5"]
        header("The default's rejections, over nominal", "Null design", "Predictors", *levels)
        for design, cells in zip(DESIGNS, pool.map(of_the_default, DESIGNS), strict=True):
            row(design, *cells)
        header("The paper's statistics at 1e-3, over nominal", "Null design", *columns)
        for cells in chain.from_iterable(pool.map(of_the_papers, DESIGNS)):
            row(*cells)
        rate = mean_and_error([*pool.map(false_discoveries, range(400))])
    print(f"\nThe false discovery rate at `fdr=0.1` is {rate}.")
    header(
        "Places that the odd tenth takes on noise", "Odd tenth", "Responses", "`omnibus`", *columns
    )
    for kind in ("binary", "zero-heavy"):
        for name, tails in (("normal", 1e9), ("t₃", 3)):
            shares = (share_of_places(method, kind, tails) for method in ["omnibus", *METHODS])
            row(kind, name, *(f"{share:.0%}" for share in shares))


if __name__ == "__main__":
    main()
