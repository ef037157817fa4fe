"""Khare and Su's Table 1, by their method and by ours, beside the published values.

Each of our cells is a value ± its Monte Carlo standard error, from resampling the replications.
"""

import argparse

import numpy as np

import xysieve as xs

SIZES = (200, 300, 500, 1000)
ROLES = ("dynamic", "ancillary", "static")
MEASURES = (
    *(f"{rate}_{role[0].upper()}" for rate in ("TPR", "PPV") for role in ROLES),
    *("R_median", "R_MSE all", "R_MSE D", "Coverage"),
)
PREDICTORS = {
    "independent": "X ~ N(0, 0.5²I)",
    "weak": "X ~ N(0, 0.25²I)",
    "correlated": "X ~ N(0, (11ᵀ + I)/8)",
}
# The columns of the paper's table, in the order of MEASURES. It gives no coverage.
PUBLISHED = {
    ("independent", 200): (0.998, 0.985, 1, 0.997, 0.998, 1, 4.054, 99.12, 4.440),
    ("independent", 300): (1.000, 0.978, 1, 0.997, 1.000, 1, 3.945, 140.20, 3.934),
    ("independent", 500): (1.000, 0.953, 1, 0.999, 1.000, 1, 3.350, 206.09, 3.029),
    ("independent", 1000): (1.000, 0.898, 1, 0.999, 0.991, 1, 2.687, 370.40, 2.391),
    ("weak", 200): (0.949, 0.970, 1, 0.997, 0.907, 1, 2.587, 87.63, 3.188),
    ("weak", 300): (0.994, 0.975, 1, 0.999, 0.990, 1, 3.347, 138.18, 3.891),
    ("weak", 500): (0.998, 0.950, 1, 0.999, 0.996, 1, 3.171, 205.06, 2.993),
    ("weak", 1000): (1.000, 0.898, 1, 0.999, 0.991, 1, 2.687, 370.40, 2.391),
    ("correlated", 200): (0.992, 0.980, 1, 0.997, 0.979, 1, 3.308, 98.80, 4.356),
    ("correlated", 300): (0.996, 0.978, 1, 1.000, 0.993, 1, 3.115, 140.73, 3.834),
    ("correlated", 500): (1.000, 0.953, 1, 0.997, 1.000, 1, 3.380, 201.52, 3.030),
    ("correlated", 1000): (1.000, 0.898, 1, 0.996, 0.991, 1, 2.651, 363.26, 2.410),
}


def replicate(study, method):
    """One replication's rates, error ratios, coverage, and errors in the nonzero coefficients."""
    options = {"roles": study.roles} if method == "known roles" else {"method": method}
    fit = xs.ResponseSelector(**options).fit(study.X, study.Y)
    dynamic = study.roles == "dynamic"
    found = dynamic & (fit.roles_ == "dynamic")
    limits, truth = fit.conf_int()[found], study.coef[found]
    return (
        np.transpose([xs.datasets.role_rates(study.roles, fit.roles_, r) for r in ROLES]).ravel(),
        [
            xs.datasets.error_ratio(study.coef[rows], fit.ols_coef_[rows], fit.adjusted_coef_[rows])
            for rows in (slice(None), dynamic)
        ],
        np.mean((limits[..., 0] <= truth) & (truth <= limits[..., 1])),
        (fit.ols_coef_ - study.coef)[dynamic],
        (fit.adjusted_coef_ - study.coef)[dynamic],
    )


def measures(rates, ratios, coverage, ols_errors, errors):
    efficiency = np.median(xs.datasets.efficiency_ratios(ols_errors, errors))
    return [*np.nanmean(rates, axis=0), efficiency, *np.median(ratios, axis=0), coverage.mean()]


def cells(studies, method):
    records = [np.array(x) for x in zip(*(replicate(s, method) for s in studies), strict=True)]
    draws = np.random.default_rng(0).integers(len(studies), size=(200, len(studies)))
    errors = np.std([measures(*(record[rows] for record in records)) for rows in draws], axis=0)
    pairs = zip(measures(*records), errors, strict=True)
    return [f"{value:.{digits(value)}f} ± {error:.{digits(value)}f}" for value, error in pairs]


def digits(value):
    return 3 if value <= 1 else 2 if value < 20 else 0


def main(replications=200):
    for kind, (predictors, title) in enumerate(PREDICTORS.items()):
        print(f"\n### {title}\n")
        print("| q | Method |", " | ".join(MEASURES), "|")
        print("|---" * (len(MEASURES) + 2) + "|")
        for q in SIZES:
            rng = np.random.default_rng([kind, q])
            studies = [
                xs.datasets.simulate_roles("table1", q=q, predictors=predictors, random_state=rng)
                for _ in range(replications)
            ]
            published = [f"{value:.{digits(value)}f}" for value in PUBLISHED[predictors, q]]
            print(f"| {q} | published |", " | ".join(published), "| |")
            for method in ("lasso", "stepwise", "known roles"):
                print(f"| | {method} |", " | ".join(cells(studies, method)), "|", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replications", type=int, default=200)
    main(parser.parse_args().replications)
