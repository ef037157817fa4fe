"""False discoveries, power and coverage of the roles where the usual assumptions fail.

Effects are in standard errors of least squares. A figure after ± is a Monte Carlo standard error.
"""

import argparse
import warnings

import numpy as np
from common import mean_and_error, table
from scipy.signal import lfilter
from scipy.stats import norm

import xysieve as xs


def groups(rng, n, treated=None):
    return (rng.permutation(n) < (treated or n // 2)).astype(float)[:, None]


def planted(rng, X, noise, count, size, same_sign=False):
    """X, Y and the coefficients of X's first column, which acts on `count` random responses."""
    q, x = noise.shape[1], X[:, 0] - X[:, 0].mean()
    signs = (rng.permutation(q) < count) * (1 if same_sign else rng.choice([-1, 1], q))
    coef = size * signs * noise.std(axis=0) / np.linalg.norm(x)
    return X, noise + np.outer(x, coef), coef


def rates(found, true):
    """The share of the findings that are false, and of the true effects that were found."""
    return np.sum(found & ~true) / max(found.sum(), 1), np.sum(found & true) / max(true.sum(), 1)


def dynamic(X, Y):
    return xs.ResponseSelector().fit(X, Y).roles_ == "dynamic"


def unequal(n, treated, sd, share=1.0, others=0, size=6):
    def draw(rng):
        x = groups(rng, n, treated)
        noise = rng.normal(size=(n, 200)) * np.where(x * (rng.random(200) < share), sd, 1)
        return planted(rng, np.hstack([x, rng.normal(size=(n, others))]), noise, 10, size)

    return draw


def lone_effect(carriers, size):
    return lambda rng: planted(
        rng, groups(rng, 200, carriers), rng.normal(size=(200, 200)), 1, size
    )


def noisy_response(carriers, sd, q):
    def draw(rng):
        x, noise = groups(rng, 100, carriers), rng.normal(size=(100, q))
        noise[x[:, 0] > 0, 0] *= sd
        return x, noise, np.zeros(q)

    return draw


def heavy_tailed(carriers, sd):
    def draw(rng):
        x, noise = groups(rng, 200, carriers), rng.standard_t(4, (200, 200))
        return planted(rng, x, noise * np.where(x * (np.arange(200) < 20), sd, 1), 10, 8)

    return draw


def rare(rng):
    return groups(rng, 100, 5), 1.0 * (rng.random((100, 300)) < 0.03), np.zeros(300)


def dropouts(rng):
    amounts = rng.lognormal(0, 0.3, (6, 500)) * rng.lognormal(5, 1, 500)
    return groups(rng, 6), amounts * (rng.random((6, 500)) > 0.3), np.zeros(500)


def chain(n, count):
    def draw(rng):
        noise = lfilter([0.19**0.5], [1, -0.9], rng.normal(size=(n, 250)))[:, 50:]
        return planted(rng, groups(rng, n), noise, count, 2)

    return draw


def modules(count):
    def draw(rng):
        noise = np.repeat(rng.normal(size=(50, 10)), 20, axis=1) * 1.5 + rng.normal(size=(50, 200))
        return planted(rng, groups(rng, 50), noise, count, 3)

    return draw


def reacting_modules(share, size):
    def draw(rng):
        common, x = np.repeat(rng.normal(size=(60, 10)), 40, axis=1), groups(rng, 60)
        noise = 0.7**0.5 * common + 0.3**0.5 * rng.normal(size=(60, 400))
        reacts = (np.arange(400) < 80) & (np.arange(400) % 40 < 40 * share)
        coef = size * reacts / np.linalg.norm(x - x.mean())
        return x, noise + x * coef, coef

    return draw


def factor(count):
    def draw(rng):
        noise = rng.normal(size=(50, 1)) * rng.normal(1.5, 0.45, 200) + rng.normal(size=(50, 200))
        return planted(rng, groups(rng, 50), noise, count, 2, same_sign=True)

    return draw


def altered(x=lambda X: X, y=lambda Y: Y, size=4.5):
    def draw(rng):
        X, Y, coef = planted(rng, rng.normal(size=(100, 1)), rng.normal(size=(100, 200)), 10, size)
        return x(X), y(Y), coef

    return draw


def with_outlier(value):
    return lambda A: np.vstack([np.full(A.shape[1], value), A[1:]])


def zeros(share, size):
    return altered(*[lambda A: np.exp(A) * (norm.cdf(A) > share)] * 2, size)


def few(n, treated, sd=1, share=0.0, size=7):
    """The treated are `sd` times as noisy in a share of the responses."""

    def draw(rng):
        x, spread = groups(rng, n, treated), np.sqrt(4 / rng.chisquare(4, 1000))
        noisy = x * (rng.random(1000) < share)
        noise = rng.normal(size=(n, 1000)) * spread * np.where(noisy, sd, 1)
        coef = size * spread * (np.arange(1000) < 100) / np.linalg.norm(x - x.mean())
        return x, noise + x * coef, coef

    return draw


def amounts(draw):
    def exponentiated(rng):
        X, Y, coef = draw(rng)
        return X, np.exp(Y / 1.5), coef

    return exponentiated


DESIGNS = {
    "10 against 50, with twice the sd": unequal(60, 10, 2),
    "10 against 50, with thrice the sd in 30% of responses": unequal(60, 10, 3, 0.3),
    "6 carriers in 200, with equal sd": unequal(200, 6, 1, size=4.5),
    "6 carriers in 200, with thrice the sd": unequal(200, 6, 3, size=12),
    "The same beside 7 other predictors": unequal(200, 6, 3, others=7, size=12),
    "6 carriers in 200, with thrice the sd in 5% of responses": unequal(200, 6, 3, 0.05),
    "6 carriers in 200, t₄ errors, ten times the sd in 10%": heavy_tailed(6, 10),
    "3 carriers in 200, with equal sd and one effect of 7": lone_effect(3, 7),
    "2 carriers in 200, with equal sd and one effect of 8.5": lone_effect(2, 8.5),
    "3 carriers in 100, with thrice the sd in 2% and no effect": unequal(100, 3, 3, 0.02, size=0),
    "2 carriers in 100, the same with five times the sd": unequal(100, 2, 5, 0.02, size=0),
    "2 carriers in 100, seven times the sd in one response of 20": noisy_response(2, 7, 20),
    "The same in a lone response": noisy_response(2, 7, 1),
    "The same in one of 300": noisy_response(2, 7, 300),
    "The same in one of 1,000": noisy_response(2, 7, 1000),
    "AR(0.9), n = 50, 6 effects of 2": chain(50, 6),
    "AR(0.9), n = 100, 20 effects of 2": chain(100, 20),
    "Ten modules of 20, 10 effects of 3": modules(10),
    "Ten modules of 20, no effect": modules(0),
    "Ten modules of 40, effects of 3 in 70% of two": reacting_modules(0.7, 3),
    "Ten modules of 40, effects of 2 in 50% of two": reacting_modules(0.5, 2),
    "One factor, and effects of 2 along it in 10% of responses": factor(20),
    "The same in 30%": factor(60),
    "The same in 50%": factor(100),
    "The same in 90%": factor(180),
    "Normal X and Y, effects of 4.5": altered(),
    "The same with exp(Y)": altered(y=np.exp),
    "The same with exp(2Y) and exp(2X)": altered(lambda X: np.exp(2 * X), lambda Y: np.exp(2 * Y)),
    "The same with 70% zeros on both sides": zeros(0.7, 4.5),
    "The same with one cell of −999 in X": altered(x=with_outlier(-999)),
    "The same with one cell of 50 sd in each response": altered(y=with_outlier(50)),
    "70% zeros on both sides, effects of 7": zeros(0.7, 7),
    "90% zeros on both sides, effects of 10": zeros(0.9, 10),
    "5 carriers in 100, 300 outcomes in 3% of samples, no effect": rare,
    "3 against 3, 500 amounts with 30% zeros, no effect": dropouts,
    "2 against 2, q = 1000, 100 effects of 7": few(4, 2),
    "3 against 3, the same": few(6, 3),
    "The same with exp(Y/1.5)": amounts(few(6, 3)),
    "3 against 9, with thrice the sd in 20% of responses": few(12, 3, 3, 0.2),
    "The same with the nine noisier": few(12, 9, 3, 0.2),
    "3 against 4, with twice the sd in 30%": few(7, 3, 2, 0.3),
    "2 against 10, with five times the sd in 5%": few(12, 2, 5, 0.05),
    "6 against 60, with five times the sd in 30%": few(66, 6, 5, 0.3),
    "2 against 40, the same with effects of 15": few(42, 2, 5, 0.3, 15),
    "3 against 30, with five times the sd in 30%, effects of 15": few(33, 3, 5, 0.3, 15),
    "3 against 9, with thrice the sd in all, effects of 15": few(12, 3, 3, 1, 15),
}


def discoveries(draw, runs):
    studies = (draw(np.random.default_rng(seed)) for seed in range(runs))
    false, power = np.transpose([rates(dynamic(X, Y), coef != 0) for X, Y, coef in studies])
    return mean_and_error(false), f"{power.mean():.2f}" if power.any() else ""


def covers(limits, truth):
    return (limits[..., 0] <= truth) & (truth <= limits[..., 1])


def reacting_ancillary(p, size, seed):
    """Whether each interval of the effect covers, and the squared errors of all p coefficients."""
    rng = np.random.default_rng(seed)
    X, Y = rng.normal(size=(100, p)), rng.normal(size=(100, 20))
    Y[:, 0] = 0.9 * Y[:, 1] + 0.19**0.5 * Y[:, 0]
    Y[:, :2] += np.outer(X[:, 0], [1, size / 10])
    fit = xs.ResponseSelector().fit(X, Y)
    errors = np.array([fit.ols_coef_[0], fit.coef_[0], fit.adjusted_coef_[0]]) - np.eye(p)[0]
    adjusted_covers = abs(errors[2, 0]) <= 1.99 * fit.adjusted_stderr_[0, 0]
    return covers(fit.conf_int()[0, 0], 1), adjusted_covers, *np.sum(errors**2, axis=1)


def ancillary_cells(p, size, runs):
    results = [reacting_ancillary(p, size, seed) for seed in range(runs)]
    ours, adjusted, ols, *errors = np.mean(results, axis=0)
    return f"{ours:.3f}", f"{ols / errors[0]:.2f}", f"{adjusted:.3f}", f"{ols / errors[1]:.2f}"


def near_the_tests_cut(size, seed):
    rng = np.random.default_rng(seed)
    X, Y, coef = planted(rng, rng.normal(size=(100, 1)), rng.normal(size=(100, 200)), 20, size)
    fit = xs.ResponseSelector().fit(X, Y)
    found = fit.roles_ == "dynamic"
    return rates(found, coef != 0), covers(fit.conf_int()[:, 0], coef)[found & (coef != 0)]


def near_the_screens_cut(predictors, each, size, seed):
    """Each of so many predictors, among 2,000, acts on `each` of the first 10 of 30 responses."""
    rng = np.random.default_rng(seed)
    X, coef = rng.normal(size=(150, 2000)), np.zeros((2000, 30))
    for row in coef[:predictors]:
        row[rng.permutation(10)[:each]] = size / 150**0.5 * rng.choice([-1, 1], each)
    analysis = xs.analyze(X, X @ coef + rng.normal(size=(150, 30)), n_jobs=1)
    found, rows = analysis.responses["role"].to_numpy() == "dynamic", analysis.coefficients
    truth = coef[tuple(rows[x].str[1:].to_numpy(int) for x in ("predictor", "response"))]
    covered = covers(rows[["ci_low", "ci_high"]].to_numpy(), truth)
    return rates(found, coef.any(axis=0)), covered[truth != 0]


def cut_cells(results):
    both, covered = zip(*results, strict=True)
    false, power = np.transpose(both)
    return mean_and_error(false), f"{power.mean():.2f}", f"{np.concatenate(covered).mean():.3f}"


def log_normal(sigma):
    return lambda rng, mean: mean * rng.lognormal(-(sigma**2) / 2, sigma, mean.shape)


def noisier(sd):
    return lambda rng, mean: mean + rng.normal(size=mean.shape) * np.where(mean == 1, 1, sd)


CHANGING_NOISE = {  # what draws responses with given means, and the mean of the changed ones
    "Log-normal, σ = 0.5, fourfold": (log_normal(0.5), 4),
    "Log-normal, σ = 1, tenfold": (log_normal(1), 10),
    "Log-normal, σ = 1, a tenth": (log_normal(1), 0.1),
    "Log-normal, σ = 1.5, tenfold": (log_normal(1.5), 10),
    "Negative binomial, fourfold": (lambda rng, mean: rng.poisson(rng.gamma(10, 5 * mean)) / 50, 4),
    "Normal, with five times the sd": (noisier(5), 16),
    "Normal, with the same sd": (noisier(1), 6),
}


def changed_noise(draw, changed, sizes, runs):
    """Coverage, and median width over the effect, where a tenth of 500 responses change."""
    x, reacts, limits = np.repeat([0.0, 1.0], sizes)[:, None], np.arange(500) < 50, []
    for rng in map(np.random.default_rng, range(runs)):
        fit = xs.ResponseSelector().fit(x, draw(rng, np.where(x * reacts, changed, 1.0)))
        limits.append(fit.conf_int()[reacts & (fit.roles_ == "dynamic"), 0])
    limits = np.concatenate(limits)
    width = np.median(np.diff(limits)) / abs(changed - 1)
    return f"{covers(limits, changed - 1).mean():.3f} ({width:.1f})"


def tests(runs):
    rows = ((name, *discoveries(draw, runs)) for name, draw in DESIGNS.items())
    table("False discoveries and power", ("Design", "FDR", "Power"), rows)


def ancillaries(runs):
    names = "Its effect", "Coverage", "Error ratio", "Adjusted coverage", "Adjusted ratio"
    designs = ((p, size) for p in (1, 4) for size in (0, 1, 2, 3, 5))
    rows = ((*x, *ancillary_cells(*x, 2 * runs)) for x in designs)
    table("One predictor also moves the ancillary", ("p", *names), rows)


def cuts(runs):
    seeds, names = range(runs), ("FDR", "Power", "Coverage")
    rows = ((x, *cut_cells(near_the_tests_cut(x, s) for s in seeds)) for x in (2, 3, 4))
    table("Effects near the cut of the responses' test", ("Effect", *names), rows)
    designs = (1, 1, 5.5), (4, 5, 3)
    rows = ((*x, *cut_cells(near_the_screens_cut(*x, s) for s in seeds)) for x in designs)
    table("Effects near the screen's cut", ("Predictors", "Responses each", "Effect", *names), rows)


def noise(runs):
    sizes = (3, 3), (10, 10), (30, 30), (100, 100), (40, 8)
    rows = (
        (name, *(changed_noise(*design, x, runs // 5) for x in sizes))
        for name, design in CHANGING_NOISE.items()
    )
    names = ("{} and {}".format(*x) for x in sizes)
    table("Effects that also change the noise", ("Responses", *names), rows)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (tests, ancillaries, cuts, noise)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--only", choices=parts)
    options = parser.parse_args()
    warnings.simplefilter("ignore", xs.XysieveWarning)
    for name in [options.only] if options.only else parts:
        parts[name](options.runs)
