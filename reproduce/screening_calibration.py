"""How often the screen's p-values reject under the null, and which predictors noise favours."""

import numpy as np
from common import METHODS, header, mean_and_error, processes, row

import xysieve as xs

N, Q = 120, 10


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


def failed_in_cases(p, rng, n=20_000):
    case, frequency = rng.random(n) < 0.3, rng.uniform(0.05, 0.5, p).astype(np.float32)
    X = (rng.random((2, n, p), np.float32) < frequency).sum(axis=0, dtype=np.float32)
    X[case[:, None] & (rng.random((n, p), np.float32) < 0.09)] = np.nan
    return X, case, None


TRAPS = {
    "rare on both sides": rare_on_both_sides,
    "a covariate explains 99.9%": all_but_explained,
    "both spread most in one batch": spread_by_batch,
    "chromosome X, trait differs by sex": chromosome_x,
    "calls fail in 9% of cases": failed_in_cases,
}
# The studies and the predictors in each: for the default, and for the papers' statistics.
EFFORT = {
    "large n": [(20, 10_000), (8, 8000)],
    "rare on both sides": [(30, 50_000), (3, 20_000)],
    "chromosome X, trait differs by sex": [(30, 50_000), (3, 20_000)],
    "calls fail in 9% of cases": [(40, 2000), (1, 300)],
}


def null_study(name, p, rng):
    """X, Y and covariates, with X independent of Y given the covariates."""
    if name in TRAPS:
        return TRAPS[name](p, rng)
    n = {"q > n": 40, "large n": 3000}.get(name, N)
    X, Y, Z = rng.normal(size=(n, p)), rng.normal(size=(n, Q)), None
    batch = (np.arange(n) < n // 3)[:, None] * 1.0
    if "collinear" in name:
        Y = rng.normal(size=(n, 1)) + 0.1 * Y
    if "heavy-tailed" in name:
        Y = rng.standard_t(2, size=(n, Q))
    if name == "q > n":
        Y = rng.normal(size=(n, 100)) + rng.normal(size=(n, 1))
    if "genotypes" in name or name == "large n":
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
    "large n",
    *TRAPS,
]


def rejections(design, methods, studies, p):
    """Each method's rejection rates at 0.05, 1e-3 and 1e-5, over nominal."""
    levels, rejected = np.array([0.05, 1e-3, 1e-5]), np.zeros((len(methods), 3))
    for seed in range(studies):
        X, Y, Z = null_study(design, p, np.random.default_rng([seed, DESIGNS.index(design)]))
        for method, rates in zip(methods, rejected, strict=True):
            options = {"covariates": Z, "pvalues": True, "random_state": seed, "n_jobs": 1}
            pvalues = xs.screen(X, Y, method=method, **options).pvalues
            rates += (pvalues[:, None] <= levels).mean(axis=0) / levels
    return rejected / studies


def of_the_default(design):
    studies, p = EFFORT.get(design, [(20, 100_000)])[0]
    *near, far = rejections(design, ["omnibus"], studies, p)[0]
    return f"{studies * p:,}", *(f"{x:.1f}" for x in near), f"{far:.1f}" * (studies * p >= 10**6)


def of_the_papers(design):
    """At 1e-3 or, where too few predictors can be afforded for that, at 0.05."""
    studies, p = EFFORT.get(design, [None, (3, 30_000)])[1]
    level = int(studies * p > 10_000)
    rates = rejections(design, METHODS, studies, p)[:, level]
    return design + ", at 0.05" * (1 - level), *(f"{rate:.1f}" for rate in rates)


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
        for cells in pool.map(of_the_papers, DESIGNS):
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
