import numpy as np
import pandas as pd
import pytest

import xysieve as xs

ODD = ["<b>x</b>", "$\\frac$", "µg", "=1+1", "<script>alert(1)</script>", "基因"]


@pytest.fixture(scope="session")
def analyses():
    rng = np.random.default_rng(0)
    X, Y = rng.normal(size=(200, 80)), rng.normal(size=(6, 80))
    samples = [f"s{i}" for i in range(80)]
    x = pd.DataFrame(X, [*ODD, *(f"g{k}" for k in range(194))], samples)
    x = x.assign(
        chromosome=np.arange(200) % 2 + 1, position=np.arange(200) * 1000, span_start="<b>"
    )
    y = pd.DataFrame(Y + 2 * X[:6], ODD, samples).assign(chromosome=[1, 2] * 3, heritability="high")
    diets = pd.DataFrame({"diet": ["chow", "<b>fish</b>"] * 3})
    means = rng.lognormal(5, 1, 60) * np.where(np.outer([0, 1] * 3, np.arange(60) < 5), 9, 1)
    counts = pd.DataFrame(rng.poisson(means)).add_prefix("gene")
    return {
        "signal": xs.analyze(x, y),
        "noise": xs.analyze(X.T, Y.T),
        "constant": xs.analyze(0 * X.T, Y.T),
        "counts": xs.analyze(diets, counts, y_transform="cpm"),
        "grouped": xs.analyze(x, y, by="chromosome"),
    }


@pytest.fixture
def odd_names():
    return ODD
