"""How often `analyze` calls a response dynamic: on noise, and with a weak signal."""

from functools import partial

import numpy as np
from common import header, mean_and_error, processes, row

import xysieve as xs

# The predictors, the signs of the effects, the statistic and the runs.
DESIGNS = [
    (3000, "none", "omnibus", 400),
    (100_000, "none", "omnibus", 40),
    (3000, "random signs", "omnibus", 100),
    (3000, "all positive", "omnibus", 100),
    (3000, "all positive", "mrcc2", 100),
]


def dynamic(p, effects, method, seed):
    """The dynamic responses found among the five that four predictors act on, and the rest."""
    rng = np.random.default_rng([seed, p])
    X, Y = rng.normal(size=(150, p)), rng.normal(size=(150, 30))
    signs = rng.choice([-1, 1], (4, 5)) if effects == "random signs" else np.ones((4, 5))
    Y[:, :5] += 0.4 * (effects != "none") * X[:, :4] @ signs
    roles = xs.analyze(X, Y, method=method, n_jobs=1, random_state=seed).responses["role"]
    return (roles[:5] == "dynamic").sum(), (roles[5:] == "dynamic").sum()


def main():
    measures = ["Runs with a dynamic response", "True found, of 5", "False a run"]
    header("The whole analysis", "p", "Effects", "`method`", "Runs", *measures)
    with processes() as pool:
        for p, effects, method, runs in DESIGNS:
            first, rest = np.transpose(
                [*pool.map(partial(dynamic, p, effects, method), range(runs))]
            )
            true, false = (
                ("", first + rest) if effects == "none" else (mean_and_error(first, 2), rest)
            )
            some = mean_and_error(first + rest > 0)
            row(f"{p:,}", effects, f"`{method}`", runs, some, true, mean_and_error(false, 2))


if __name__ == "__main__":
    main()
