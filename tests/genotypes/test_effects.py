"""The numbers of the summary statistics, against statsmodels, SciPy, exact tails and plink2."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import example, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import optimize, stats
from scipy.special import expit

import xysieve as xs
from xysieve.design.adjustment import Adjustment
from xysieve.results.summary_stats.rows import PADDING, write_rows
from xysieve.screening.effects.linear import Linear, log_t_test
from xysieve.screening.effects.logistic import Logistic
from xysieve.screening.effects.variants import Variants


def estimates(model, X):
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.array(model.estimates(Variants.of(X)))


def logistic(y, X, C=None):
    return estimates(Logistic.fit(y, Adjustment.of(C, len(y))), X)[..., 0]


@given(st.integers(0, 999), st.sampled_from([0, 0.3]), st.sampled_from([1e-200, 1, 1e200]))
def test_slopes_are_least_squares_on_the_observed_samples(seed, missing, unit):
    rng = np.random.default_rng(seed)
    C = np.column_stack([rng.normal(size=40), np.arange(40) < 2])
    X, Y = rng.binomial(2, 0.4, (40, 3)) * rng.uniform(0.9, 1, (40, 3)), rng.normal(size=(40, 2))
    Y += X[:, :2] + C + 1000
    X[rng.random(X.shape) < missing] = np.nan
    X[:2, 0] = np.nan if missing else 1  # a whole level of a covariate
    found = estimates(Linear.fit(Y * unit, Adjustment.of(C, 40)), X)
    for k, j in np.ndindex(3, 2):
        seen = ~np.isnan(X[:, k])
        design = np.column_stack([X[:, k], np.ones(40), C[:, : 1 + seen[:2].any()]])
        fit = sm.OLS(Y[seen, j], design[seen]).fit()
        wanted = fit.params[0] * unit, fit.bse[0] * unit, np.log(fit.pvalues[0])
        assert_allclose(found[:, k, j], wanted, rtol=1e-6)


@pytest.mark.parametrize("df", [1, 5, 29, 30, 100, 1000, 500_000])
def test_the_t_test_has_six_digits(df):
    t = np.geomspace(1e-2, 30, 300)[None]
    found = log_t_test(t**2 / (df + t**2), np.array([[float(df)]]))
    assert_allclose(found, np.log(2 * stats.t.sf(t, df)), atol=2e-7, rtol=0)


@pytest.mark.parametrize("missing", [0, 0.1])
def test_odds_ratios_are_those_of_a_full_fit(missing):
    rng = np.random.default_rng(0)
    C = rng.normal(size=(1500, 2))
    X = rng.binomial(2, expit(C[:, :1] / 2 + np.linspace(-3, 0, 30))).astype(float)
    y = rng.random(1500) < expit(-3 + C[:, 0] + 2 * X[:, 0] + 1.2 * X[:, 29])
    X[rng.random(X.shape) < missing] = np.nan
    X[~y & (rng.random(1500) < 5 * missing), 1:10] = np.nan  # as when two arrays are merged
    beta, error, log_p = logistic(y, X, C)
    assert (log_p[[0, 29]] < -20).all()
    for k in range(30):
        fit = sm.Logit(1.0 * y, np.column_stack([X[:, k], np.ones(1500), C]), missing="drop").fit(
            disp=0
        )
        tolerance = 1e-3 if log_p[k] < np.log(0.05) else 0.05
        assert abs(beta[k] - fit.params[0]) < tolerance * fit.bse[0]
        assert error[k] == pytest.approx(fit.bse[0], rel=tolerance)


def test_a_variant_of_cases_alone_has_firths_estimate():
    y, x = np.arange(300) < 30, 1.0 * (np.arange(300) < 4)
    design = np.column_stack([x, np.ones(300)])

    def loss(b):
        risks = expit(design @ b)
        penalty = np.linalg.slogdet(design.T * risks * (1 - risks) @ design)[1] / 2
        return -stats.bernoulli.logpmf(y, risks).sum() - penalty

    wanted = optimize.minimize(loss, [0, 0]).x[0]
    assert logistic(y, x[:, None])[0, 0] == pytest.approx(wanted, rel=1e-3)


@pytest.mark.parametrize(("carriers", "ill"), [(1, 1), (2, 2), (5, 2), (20, 3), (20, 6), (200, 12)])
def test_with_few_cases_p_is_near_fishers_exact_mid_p(carriers, ill):
    n, cases = 10_000, 100
    y, x = np.arange(n) < cases, np.zeros((n, 1))
    x[cases - ill :][:carriers] = 1
    null = stats.hypergeom(n, cases, carriers)
    exact = null.sf(ill) + null.pmf(ill) / 2
    assert 0.8 < np.exp(logistic(y, x)[2, 0]) / exact < 2
    assert 2 * stats.norm.sf((ill - null.mean()) / null.std()) < exact / 1000  # the plain test


def test_a_covariate_that_rules_out_cases_leaves_the_other_samples():
    rng = np.random.default_rng(0)
    women, X = np.arange(600) < 300, rng.binomial(2, 0.3, (600, 8)).astype(float)
    y = women & (rng.random(600) < expit(X[:, 0] - 2))
    X[women, 7] = 0
    found = logistic(y, X, women[:, None] * 1.0)
    assert_allclose(found[:, 0], logistic(y[women], X[women])[:, 0], rtol=1e-3)
    assert_allclose(found[:, :7], logistic(y[women], X[women])[:, :7], rtol=0.02)
    assert np.isnan(found[:, 7]).all()


def spelt(x, log_p=0.0, n=1000):
    out, text = np.zeros(200, np.uint8), np.frombuffer(b"<>" + PADDING, np.uint8)
    numbers, first = np.array([[x], [1], [0.5], [log_p]]), np.zeros(1, np.intp)
    size, _ = write_rows(out, text, np.arange(3), first, numbers, np.array([n]))
    return out[:size].tobytes().decode()


@settings(max_examples=300)
@given(st.floats(-1e308, 1e308, allow_subnormal=False), st.floats(-700, 0), st.integers(0, 2**31))
@example(9.999_996, -1e-9, 999_999)
@example(9.999_999e-5, np.log(0.01), 1_000_000)
def test_numbers_are_rounded_to_six_digits(x, log_p, n):
    beta, _, _, p, count = spelt(x, log_p, n).strip("<>").split("\t")
    for text, number in [(beta, x), (p, np.exp(log_p))]:
        assert float(text) in {float(f"{number * (1 + tie):.6g}") for tie in (-1e-12, 1e-12)}
    assert count == str(n)


def test_a_tiny_p_value_is_not_zero_and_no_estimate_is_no_row():
    assert (
        spelt(0, np.log(2.5) - 1234 * np.log(10)) == "<0\t1.00000\t0.500000\t2.50000e-1234\t1000>"
    )
    assert spelt(np.nan) == ""


def test_all_chromosomes_agree_with_plink2(write_bed, plink2):
    rng, n = np.random.default_rng(0), 300
    males, chromosomes = np.arange(n) % 2 == 0, np.repeat(["1", "X", "Y", "XY", "MT"], 4)
    G = rng.binomial(2, 0.3, (n, 20)).astype(float)
    haploid = np.outer(males, np.isin(chromosomes, ["X", "Y"])) | (chromosomes == "MT")
    G[haploid] = 2 * (G[haploid] > 0)
    G[rng.random(G.shape) < 0.03] = G[~males, 8:10] = np.nan  # on Y, women keep some calls
    ids = pd.Index([f"p{i}" for i in range(n)], name="IID")
    write_bed(pd.DataFrame(G, ids).add_prefix("rs"), "g", chromosomes, sexes=2 - males)
    table = pd.DataFrame(rng.normal(size=(n, 3)), ids, ["full", "gappy", "age"])
    table["full"] += np.nan_to_num(G[:, 0]) + table["age"]
    table.iloc[:70, 1] = np.nan
    table.insert(0, "FID", [f"f_{x[-1]}" for x in ids])
    table = table.reset_index().iloc[:, [1, 0, 2, 3, 4]]
    table.to_csv("y.txt", sep="\t", index=False, na_rep="NA")
    xs.screen("g.bed", "y.txt", covariates=["age", "SEX"], summary_stats="out")
    plink2(
        "--bfile g --pheno y.txt --pheno-name full gappy --covar y.txt --covar-name age "
        "--glm sex hide-covar omit-ref cols=+a1freq"
    )
    for trait in ("full", "gappy"):
        ours = pd.read_csv(f"out/{trait}.tsv", sep="\t")
        theirs = pd.read_csv(f"plink2.{trait}.glm.linear", sep="\t")
        # On X, --glm counts a male twice, unlike plink2's own --freq.
        copies = (2 - males) * table[trait].notna().to_numpy()
        on_x = copies @ np.nan_to_num(G[:, 4:8]) / (2 * copies @ ~np.isnan(G[:, 4:8]))
        theirs.loc[4:7, "A1_FREQ"] = on_x
        assert ours["chromosome"].tolist() == np.repeat([1, 23, 24, 23, 25], 4).tolist()
        assert ours["effect_allele"].tolist() == theirs["A1"].tolist()
        assert_allclose(
            ours[["beta", "standard_error", "effect_allele_frequency", "p_value", "n"]],
            theirs[["BETA", "SE", "A1_FREQ", "P", "OBS_CT"]],
            rtol=2e-5,
        )
