"""How often response selection is right, and its intervals cover, on designs with a known truth.

Coverage is that of the 95% intervals of the dynamic responses that were found. A figure after ± is
a Monte Carlo standard error.
"""

import argparse
import warnings

import numpy as np
from common import table

import xysieve as xs

DESIGNS = [design for design in xs.datasets.ROLE_DESIGNS if design not in ("table1", "null")]
FAINT = [design for design in DESIGNS if design.startswith("faint")]
SOUND = [design for design in DESIGNS if design not in FAINT]
HEADER = ("TPR_D", "PPV_D", "TPR_A", "PPV_A", "Error ratio", "Adjusted ratio", "Coverage")


def fits(design, method, replications, skewed=False, **settings):
    rng = np.random.default_rng(xs.datasets.ROLE_DESIGNS.index(design))
    for _ in range(replications):
        study = xs.datasets.simulate_roles(design, random_state=rng, **settings)
        options = {"roles": study.roles} if method == "known roles" else {"method": method}
        Y = np.exp(study.Y / study.Y.std()) if skewed else study.Y
        yield study, xs.ResponseSelector(**options).fit(study.X, Y)


def covering(limits, truth):
    """How many intervals hold the truth."""
    return np.sum((limits[..., 0] <= truth) & (truth <= limits[..., 1]))


def record(study, fit):
    dynamic = study.roles == "dynamic"
    found = dynamic & (fit.roles_ == "dynamic")
    truth, ols = study.coef[dynamic], fit.ols_coef_[dynamic]
    estimates = (
        np.where(found[dynamic, None], x[dynamic], ols) for x in (fit.coef_, fit.adjusted_coef_)
    )
    return (
        *xs.datasets.role_rates(study.roles, fit.roles_, "dynamic"),
        *xs.datasets.role_rates(study.roles, fit.roles_, "ancillary"),
        *(xs.datasets.error_ratio(truth, ols, estimate) for estimate in estimates),
        covering(fit.conf_int()[found], study.coef[found]),
        study.coef[found].size,
    )


def cells(design, method, replications, **settings):
    records = np.array([record(*pair) for pair in fits(design, method, replications, **settings)])
    hits, intervals = records[:, 6:].T
    coverage = hits.sum() / intervals.sum()
    error = np.linalg.norm(hits - coverage * intervals) / intervals.sum()
    return (
        *(f"{rate:.3f}" for rate in np.nanmean(records[:, :4], axis=0)),
        *(f"{ratio:.2f}" for ratio in np.median(records[:, 4:6], axis=0)),
        f"{coverage:.3f} ± {error:.3f}",
    )


def false_alarms(method, replications, **settings):
    rate = np.mean(
        ["dynamic" in fit.roles_ for _, fit in fits("null", method, replications, **settings)]
    )
    return f"{rate:.3f} ± {np.sqrt(rate * (1 - rate) / replications):.3f}"


def main(replications=100):
    warnings.simplefilter("ignore", xs.XysieveWarning)
    methods = ("known roles", "stepwise", "lasso")
    rows = ((method, *cells("table1", method, replications)) for method in methods)
    table("Table 1's design at q = 1000", ("Method", *HEADER), rows)
    for title, designs, settings in (
        ("Other designs", SOUND, {}),
        ("With 10% of response cells missing", SOUND[:3], {"missing": 0.1}),
        ("A would-be ancillary is weakly dynamic", FAINT, {}),
        ("Four times the noise", ["autoregressive", "factors", "block", "binary"], {"noise": 0.6}),
    ):
        rows = ((f"`{x}`", *cells(x, "stepwise", replications, **settings)) for x in designs)
        table(title, ("Design", *HEADER), rows)
    nulls = (
        ("n = 50, q = 200", {}),
        ("n = 100, q = 20", {"n": 100, "q": 20}),
        ("n = 50, q = 200, one binary predictor", {"predictors": "binary"}),
        ("n = 50, q = 200, log-normal X and Y", {"predictors": "skewed", "skewed": True}),
        ("n = 50, q = 50, 10% missing", {"q": 50, "missing": 0.1}),
    )
    rows = (
        (
            name,
            false_alarms("stepwise", 4 * replications, **x),
            false_alarms("lasso", 2 * replications, **x),
        )
        for name, x in nulls
    )
    table("Share of runs with a dynamic response when β = 0", ("Design", "stepwise", "lasso"), rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replications", type=int, default=100)
    main(parser.parse_args().replications)
