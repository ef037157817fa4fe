"""He, Zhou and Zou's Tables 1–8, with `iterate=True` beside the paper's eight statistics."""

from functools import partial

import numpy as np
from common import METHODS, header, median_error, papers_order, processes, row

import xysieve as xs
from xysieve.datasets import minimum_model_size, selection_rates, simulate_screening

REPLICATIONS = 200
# (example, ρ, λ): the published median of S, then P_a, each in the order of METHODS.
PUBLISHED = {
    (1, 0, 1): ((3, 8, 4, 4, 4, 25, 39.5, 4), (0.9, 0.89, 0.74, 0.85, 0.57, 0.84, 0.6, 0.72)),
    (1, 0.1, 1): ((3, 6, 4, 4, 4, 16, 24.5, 4), (0.9, 0.87, 0.71, 0.81, 0.57, 0.82, 0.6, 0.71)),
    (1, 0.5, 1): ((6.5, 9, 13, 11, 14.5, 14, 38, 14), (0.89, 0.89, 0.77, 0.88, 0.6, 0.88, 0.65, 0.76)),
    (1, 0.9, 1): ((8, 11, 36, 16, 75, 14.5, 65, 36), (0.76, 0.72, 0.4, 0.62, 0.2, 0.64, 0.25, 0.4)),
    (2, 0.1, 0): ((653, 1118.5, 28.5, 924.5, 63, 549, 20, 20), (0, 0, 0.95, 0, 0.58, 0.02, 1, 1)),
    (2, 0.1, 0.25): ((71.5, 346, 28, 168, 36, 24, 20, 20), (0.52, 0, 0.94, 0.14, 0.83, 0.94, 1, 1)),
    (2, 0.1, 0.5): ((41, 151, 29, 54, 36, 20, 20, 20), (0.8, 0.14, 0.9, 0.63, 0.84, 1, 1, 1)),
    (2, 0.1, 0.75): ((33, 66.5, 29, 32.5, 36, 20, 20, 20), (0.9, 0.57, 0.91, 0.87, 0.84, 1, 1, 1)),
    (2, 0.1, 1): ((29.5, 59, 28, 30.5, 34, 20, 20, 20), (0.92, 0.59, 0.89, 0.91, 0.85, 1, 1, 1)),
    (2, 0.5, 0): ((1723.5, 1729, 1336.5, 1685, 1440.5, 1563, 155.5, 288.5), (0, 0, 0, 0, 0, 0, 0.18, 0.03)),
    (2, 0.5, 0.25): ((1598, 1606, 1277, 1490.5, 1400, 827, 151, 304.5), (0, 0, 0, 0, 0, 0, 0.17, 0.03)),
    (2, 0.5, 0.5): ((1453.5, 1498, 1332.5, 1409, 1415, 317, 175, 330), (0, 0, 0, 0, 0, 0.03, 0.18, 0.03)),
    (2, 0.5, 0.75): ((1390, 1420, 1273, 1325, 1380.5, 109.5, 163, 317), (0, 0, 0, 0, 0, 0.36, 0.15, 0.02)),
    (2, 0.5, 1): ((1358, 1391, 1322, 1351.5, 1427.5, 84.5, 157.5, 319), (0, 0, 0, 0, 0, 0.41, 0.18, 0.04)),
    (3, 0.5, 1): ((9.5, 6, 6, 6, 7, 5, 5, 5), (0.86, 0.93, 0.96, 0.96, 0.92, 1, 1, 1)),
    (3, 0.8, 1): ((303.5, 32, 59.5, 62.5, 125.5, 5, 5, 5), (0.17, 0.66, 0.54, 0.54, 0.42, 1, 1, 1)),
    (4, 0, 1): ((1573, 1665.5, 13, 942, 179.5, 17, 10, 10), (0, 0, 0.95, 0, 0.3, 0.65, 1, 1)),
    (5, 0, 1): ((15.5, 58.5, 1971, 2, 2, 16, 2, 1980), (0.7, 0.59, 0.01, 0.87, 1, 0.8, 1, 0.01)),
}  # fmt: skip
PLAIN = {method: {"method": method} for method in METHODS}
ITERATED = {"iterated": {"method": "mrcc2", "iterate": True}}


def simulate(design, seed):
    example, rho, power = design
    rng = np.random.default_rng([seed, list(PUBLISHED).index(design)])
    return simulate_screening(example, rho=rho, power=power, random_state=rng)


def gentler_example_3(design, seed):
    """Example 3 with each response's α scaled to sum to one, so that the sine turns less."""
    X, _, truth = simulate(design, seed)
    weights = np.random.default_rng(0).random((5, 20))
    noise = np.random.default_rng([seed, 3, 3]).normal(size=(200, 20))
    return X, 2 * np.sin(X[:, :5] @ (weights / weights.sum(axis=0))) + noise, truth


def replicate(draw, design, screens, seed):
    X, Y, truth = draw(design, seed)
    found = {name: xs.screen(X, Y, n_jobs=1, **options) for name, options in screens.items()}
    orders = {name: (papers_order(s), len(s.selected)) for name, s in found.items()}
    return {name: (minimum_model_size(x, truth), x[:d]) for name, (x, d) in orders.items()}


def study(pool, design, screens, draw=simulate):
    """For each screen: the minimum model sizes, P_s and P_a."""
    runs = list(
        pool.map(partial(replicate, draw, design, screens), range(REPLICATIONS), chunksize=10)
    )
    truth, results = draw(design, 0)[2], {}
    for name in screens:
        sizes, selections = zip(*(run[name] for run in runs), strict=True)
        results[name] = (sizes, *selection_rates(selections, truth))
    return results


def label(design):
    example, rho, power = design
    return f"{example}" + f", ρ = {rho}" * (example < 4) + f", λ = {power}" * (example == 2)


def medians(name, results, published):
    cells = [f"{np.median(s):g} ± {median_error(s):.0f}" for s, _, _ in results.values()]
    cells += [""] * (len(METHODS) + 1 - len(cells))
    row(
        name,
        *(f"{cell} ({value:g})" for cell, value in zip(cells, published, strict=False)),
        cells[-1],
    )


def main():
    with processes() as pool:
        results = {design: study(pool, design, PLAIN) for design in PUBLISHED}
        for design in (design for design in PUBLISHED if design[2] == 1):  # ranks ignore λ
            results[design] |= study(pool, design, ITERATED)
        gentler = {d: study(pool, d, PLAIN, gentler_example_3) for d in PUBLISHED if d[0] == 3}
    columns = [f"`{method}`" for method in METHODS]
    header("Median of S: ours ± its error (published)", "Example", *columns, "`iterate=True`")
    for design, (published, _) in PUBLISHED.items():
        medians(label(design), results[design], published)
        if design in gentler:
            medians(f"{label(design)}, Σα = 1", gentler[design], published)
    header("P_a: ours (published)", "Example", *columns, "`iterate=True`")
    for design, (_, published) in PUBLISHED.items():
        ours = [f"{every:.2f}" for _, _, every in results[design].values()] + [""]
        row(
            label(design),
            *(f"{a} ({b:.2f})" for a, b in zip(ours, published, strict=False)),
            ours[8],
        )
    header("Quantiles of S, and P_s", "Example", "Method", "5%", "25%", "50%", "75%", "95%", "P_s")
    for design, by_method in results.items():
        for name, (sizes, each, _) in by_method.items():
            quantiles = (f"{value:.1f}" for value in np.percentile(sizes, [5, 25, 50, 75, 95]))
            row(label(design), name, *quantiles, " ".join(f"{share:.2f}" for share in each))


if __name__ == "__main__":
    main()
