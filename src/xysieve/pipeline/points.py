"""The few points that show the best pairs, for a report that is made without the data.

A report gets passed around. So the points carry no ids, their order tells nothing of the samples',
and genotypes are kept only as the means of groups.
"""

import numpy as np
import pandas as pd

from xysieve.core.arrays import Floats
from xysieve.core.linalg import magnitudes
from xysieve.design.adjustment import Adjustment
from xysieve.results.columns import Points, point_table
from xysieve.results.screening import Screening
from xysieve.screening.links import Links

MOST_PAIRS, MOST_POINTS = 6, 400
SMALLEST_GROUP = 5  # whose mean is kept
_FEW_SAMPLES = 30  # up to which 0, 1 and 2 are taken for an experiment's codes, not for genotypes


def best_points(screening: Screening) -> pd.DataFrame:
    """The table of ``points.tsv``."""
    study, adjustment = screening.study, screening.selection.data.adjustment
    best, levels = _best_pairs(screening.links), study.predictors.coding.names
    predictors = study.predictor_names[best["predictor"].to_numpy()]
    responses = study.response_names[best["response"].to_numpy()]
    X, Y = study.X.take(best["predictor"].to_numpy()), study.Y[:, best["response"]]
    found = []
    for name, x, y in zip(predictors, X.T, Y.T, strict=True):
        private = study.X.holds_genotypes or (name not in levels and _may_count_alleles(x))
        found.append((_by_genotype if private else _by_sample)(x, y, adjustment))
    return point_table(found, predictors, responses)


def _best_pairs(links: Links) -> pd.DataFrame:
    """Each signal's best pair, then each one's best with another response, and so on."""
    signal = np.full(len(links.selection.ranking), np.inf)
    signal[links.hits] = links.signals.lead_of
    pairs = pd.DataFrame({"predictor": links.pairs.predictors, "response": links.pairs.responses})
    pairs["signal"] = signal[links.pairs.predictors]
    if (of_hits := pairs["signal"] < np.inf).any():
        pairs = pairs[of_hits]
    pairs = pairs.drop_duplicates(["signal", "response"])
    turns = pairs.assign(turn=pairs.groupby("signal").cumcount())
    return turns.nsmallest(MOST_PAIRS, ["turn", "signal"]).sort_values(["signal", "turn"])


def _may_count_alleles(x: Floats) -> bool:
    """Whether a column of a plain table looks like calls or dosages. Shares stay below 1."""
    x = x[~np.isnan(x)]
    if len(x) <= _FEW_SAMPLES or x.min() < 0 or x.max() > 2:
        return False
    off = np.abs(x - x.round())
    return not off.any() or bool(x.max() > 1 and np.mean(off < 0.1) > 0.5)


def _by_genotype(x: Floats, y: Floats, adjustment: Adjustment) -> Points:
    """The response's mean for each count of alleles. Dosages are rounded."""
    y = _adjusted(y, adjustment)
    [unit] = magnitudes(y[~np.isnan(y), None])
    groups = pd.Series(y / unit).groupby(x.round()).agg(["count", "mean", "sem"])
    groups = groups[groups["count"] > 0]
    means, errors = groups[["mean", "sem"]].where(groups["count"] >= SMALLEST_GROUP).to_numpy().T
    return Points(groups.index.to_numpy(), means * unit, groups["count"].to_numpy(), errors * unit)


def _by_sample(x: Floats, y: Floats, adjustment: Adjustment) -> Points:
    """Samples in the order of their values, and evenly thinned if they are many."""
    (x, log_x), (y, log_y) = _as_shown(x, adjustment), _as_shown(y, adjustment)
    order = np.lexsort((y, x))
    order = order[~np.isnan(x + y)[order]]
    kept = order[np.linspace(0, len(order) - 1, min(len(order), MOST_POINTS)).round().astype(int)]
    return Points(x[kept], y[kept], log_x=log_x, log_y=log_y)


def _as_shown(values: Floats, adjustment: Adjustment) -> tuple[Floats, bool]:
    """Less the covariates, unless they are a few levels. Also whether they need a log scale."""
    seen = values[~np.isnan(values)]
    if len(np.unique(seen)) <= 3:
        return values, False
    least, median, most = np.quantile(seen, [0, 0.5, 1])
    floor = least if least > 0 else seen.min(where=seen > 0, initial=np.inf) / 2
    if least < 0 or most < 30 * floor or most - median < 5 * (median - least):
        return _adjusted(values, adjustment), False
    return np.exp(_adjusted(np.log(np.maximum(values, floor)), adjustment)), True


def _adjusted(values: Floats, adjustment: Adjustment) -> Floats:
    """As they would be at the covariates' means."""
    if not adjustment.rank:
        return values
    gaps = np.isnan(values)
    residuals = adjustment.residuals(values[:, None], gaps[:, None])[:, 0]
    return np.where(gaps, np.nan, residuals + values[~gaps].mean())
