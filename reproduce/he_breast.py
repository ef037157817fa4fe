"""He, Zhou and Zou's Tables 9–11: chromosome 16 of the breast cancer data, over 200 splits."""

import sys
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from common import METHODS, header, mean_and_error, papers_order, processes, row
from scipy import stats

import xysieve as xs

SPLITS = 200
SCREENS = {method: {"method": method} for method in METHODS} | {
    "mcc, unshrunk": {"method": "mcc", "shrinkage": 0},
    "mrcc1, unshrunk": {"method": "mrcc1", "shrinkage": 0},
    "iterate=True": {"method": "mrcc2", "iterate": True},
}
PUBLISHED_ERRORS = {
    0.5: dict(
        zip(
            [*METHODS, "mean"],
            (0.769, 0.758, 0.791, 0.765, 0.781, 0.786, 0.774, 0.738, 1.021),
            strict=True,
        )
    ),
    0.8: dict(
        zip(
            [*METHODS, "mean"],
            (0.737, 0.737, 0.784, 0.735, 0.753, 0.756, 0.756, 0.685, 1.047),
            strict=True,
        )
    ),
}
PUBLISHED_GENES = {
    0.5: "COX4I1 0.82, KIAA0174 0.76, FLJ13868 0.72, KIAA1007 0.58, "
    "USP10 0.57, PARN 0.56, KATNB1 0.55",
    0.8: "COX4I1 1.00, FLJ13868 1.00, KIAA0174 0.99, SF3B3 0.97, "
    "KATNB1 0.97, KIAA1007 0.96, USP10 0.95",
}


def one_split(X, Y, share, seed):
    train, test = np.split(np.random.default_rng(seed).permutation(len(X)), [int(share * len(X))])
    errors = {}
    for name, options in SCREENS.items():
        found = xs.screen(X[train], Y[train], n_jobs=1, **options)
        kept = papers_order(found)[: len(found.selected)]
        lasso = xs.MultiResponseLasso().fit(X[train][:, kept], Y[train])
        errors[name] = np.mean((Y[test] - lasso.predict(X[test][:, kept])) ** 2)
    return errors | {"mean": np.mean((Y[test] - Y[train].mean(axis=0)) ** 2)}


def main(data):
    genes, spots = (
        xs.read_table(data / "breast_chr16" / name).to_frame() for name in ("X.csv", "Y.csv")
    )
    X, Y = (stats.zscore(frame.to_numpy(), ddof=1) for frame in (genes, spots))
    with processes() as pool:
        errors = {
            share: pd.DataFrame(pool.map(partial(one_split, X, Y, share), range(SPLITS)))
            for share in PUBLISHED_ERRORS
        }
    header(
        "Table 9: prediction error, ours ± its error (published)",
        "Screen",
        "Half to train",
        "80% to train",
    )
    for name in errors[0.5]:
        published = (
            PUBLISHED_ERRORS[share].get(name.removesuffix(", unshrunk"), "–") for share in errors
        )
        row(
            name,
            *(
                f"{mean_and_error(e[name])} ({value})"
                for e, value in zip(errors.values(), published, strict=True)
            ),
        )

    rivals = [*METHODS, "mean"]
    header("Table 10: p-values of paired t tests", "Share", "Screen", *rivals)
    for share, table in errors.items():
        for name in ("mcc", "mrcc1", "mrcc2"):
            tests = (
                "–" if x == name else f"{stats.ttest_rel(table[name], table[x]).pvalue:.3f}"
                for x in rivals
            )
            row(share, name, *tests)

    header("Table 11: the genes that mrcc2 selects most often", "Share", "Ours", "Published")
    for share, published in PUBLISHED_GENES.items():
        found = xs.screen(genes, spots, method="mrcc2", subsamples=SPLITS, subsample_fraction=share)
        top = pd.Series(found.frequency, genes.columns).nlargest(7)
        row(
            share,
            ", ".join(f"{gene} {frequency:.2f}" for gene, frequency in top.items()),
            published,
        )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
