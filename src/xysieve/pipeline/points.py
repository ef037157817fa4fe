"""The few points that show the best pairs, for a report that is made without the data.

A report gets passed around. So the points carry no ids, their order tells nothing of the samples',
and genotypes are kept only as the means of groups.
"""

import numpy as np
import pandas as pd

from xysieve.core.arrays import Floats, Indices, Mask
from xysieve.core.linalg import magnitudes, unit_columns
from xysieve.core.source import evenly_spaced
from xysieve.design.adjustment import Adjustment
from xysieve.results.columns import Points, point_table
from xysieve.results.screening import Screening
from xysieve.screening.links import Links
from xysieve.study import Study

MOST_PAIRS, MOST_POINTS = 6, 400
SMALLEST_GROUP = 5  # whose mean is kept
_FEW_LEVELS = 3
_GLANCE = 50  # responses
_PANEL = 10  # of those with two values, which are then taken for rare variants
_NO_CALL = -1, -9
_FEW_SAMPLES = 30  # up to which a narrow X of 0, 1 and 2 is taken for an experiment's codes
_SATURATED = 0.8  # about the most that normal scores can correlate with two levels


def best_points(screening: Screening) -> pd.DataFrame:
    """The table of ``points.tsv``. It has no pair whose response is a genotype."""
    study, adjustment = screening.study, screening.selection.data.adjustment
    best, pairs = _best_pairs(screening.links), screening.links.pairs
    if "counted_allele" in study.response_annotations:
        best = best.head(0)
    columns, responses = best["predictor"].to_numpy(), best["response"].to_numpy(copy=True)
    X, names = screening.selection.data.X.take(columns), study.predictor_names[columns]
    for column, first in zip(*np.unique(columns, return_index=True), strict=True):
        paired, slots = pairs.responses[pairs.predictors == column], columns == column
        clearest = _beyond_ranks(X[:, first], study.Y, paired, adjustment)
        responses[slots] = pd.unique(np.append(clearest, responses[slots]))[: slots.sum()]
    shown = np.flatnonzero(~_may_be_variants(study.Y, responses))
    X, names, responses = X[:, shown], names[shown], responses[shown]
    found = [
        (_by_genotype if _is_genotype(study, name, x) else _by_sample)(x, y, adjustment)
        for name, x, y in zip(names, X.T, study.Y[:, responses].T, strict=True)
    ]
    return point_table(found, names, study.response_names[responses])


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


def _beyond_ranks(x: Floats, Y: Floats, paired: Indices, adjustment: Adjustment) -> Indices:
    """Of the responses that x is paired with, those that part its few levels, the widest first.

    Ranks give one correlation to all whose groups do not overlap, however far apart they lie.
    """
    if len(paired) < 2 or not _has_few_levels(x):
        return paired[:0]
    values = np.column_stack([x, Y[:, paired]])
    unit = unit_columns(adjustment.residuals(values, np.isnan(values)))
    strength = np.abs(unit[:, 0] @ unit[:, 1:])
    return paired[np.argsort(-strength, kind="stable")[: np.sum(strength > _SATURATED)]]


def _has_few_levels(values: Floats) -> bool:
    return len(np.unique(values[~np.isnan(values)])) <= _FEW_LEVELS


def _is_genotype(study: Study, name: object, x: Floats) -> bool:
    """By its file or, in a plain table, by looking like calls in any coding or like dosages."""
    if study.X.holds_genotypes:
        return True
    n, p = study.X.shape
    if name in study.predictors.coding.names or p < n <= _FEW_SAMPLES:
        return False
    return _looks_like_genotype(x)


def _may_be_variants(Y: Floats, responses: Indices) -> Mask:
    """A response with two values is taken for a binary trait, unless it stands among genotypes."""
    some = [y for y in Y[:, evenly_spaced(Y.shape[1], _GLANCE)].T if _looks_like_genotype(y)]
    is_panel = len(some) >= _PANEL or sum(map(_is_plainly_genotype, some)) > 1
    may_be = _near_counts if is_panel else _is_plainly_genotype
    return np.array([may_be(y) for y in Y.T[responses]], dtype=bool)


def _is_plainly_genotype(y: Floats) -> bool:
    return len(np.unique(_called(y))) > 2 and _looks_like_genotype(y)


def _looks_like_genotype(x: Floats) -> bool:
    if not _near_counts(x := _called(x)):
        return False
    are_dosages = x.min() >= 0 and 1 < x.max() <= 2  # shares stay below 1
    return bool(are_dosages or (x == x.round()).all())


def _near_counts(x: Floats) -> bool:
    """Whether most values are about whole, and they span two or three counts."""
    x = _called(x)
    return bool(len(x) and 0.9 < np.ptp(x) <= 2 and np.mean(np.abs(x - x.round()) < 0.1) > 0.5)


def _called(x: Floats) -> Floats:
    return x[~np.isnan(x) & ~np.isin(x, _NO_CALL)]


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
    if _has_few_levels(values):
        return values, False
    seen = values[~np.isnan(values)]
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
