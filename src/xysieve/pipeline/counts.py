"""Stopping where raw counts can be read in two ways.

If the samples with more reads also differ in the other table, nearly every feature will seem to
follow it. That is an artefact of depth, unless the totals themselves were measured. Only the user
knows which.
"""

import numpy as np
from scipy.special import stdtr

from xysieve.core.arrays import Floats
from xysieve.core.errors import InputError, spelled
from xysieve.core.linalg import midranks, unit_columns
from xysieve.core.source import Source
from xysieve.design.adjustment import Adjustment
from xysieve.design.filters import Verdict
from xysieve.io.stores import Dense
from xysieve.options import ReadOptions
from xysieve.study import Study

_WIDE = 50  # features
_FEWEST_COUNTED = 10  # the largest cell is above this, unlike genotypes and ratings
_WHOLE_SHARE = 0.4  # of the positive cells
_RISES_WITH_TOTAL = 0.15  # the median feature's rank correlation with the total of the others
# So many features, evenly spaced, stand for a table. A few adjacent ones show if it holds counts.
_MOST_FEATURES, _MOST_CELLS, _FIRST_FEW, _FIRST_MANY = 2000, 1 << 21, 8, 200


def refuse_ambiguous_counts(study: Study, options: ReadOptions) -> None:
    """Refuse a wide table of counts, without a stated transform, whose totals follow the other."""
    verdicts = study.filters.verdicts
    X = (
        study.X
        if verdicts is None
        else study.X.subset(None, np.flatnonzero(verdicts == Verdict.PASSES))
    )
    Y = Dense(study.Y).source()
    sides = [("x", X, Y, options.x_transform), ("y", Y, X, options.y_transform)]
    stopped = [
        side
        for side, own, other, transform in sides
        if transform is None and _may_hold_counts(own) and _follows(own, other, study.covariates)
    ]
    if stopped:
        names = {"x": study.predictors.table.grid.name, "y": study.responses.table.grid.name}
        other = "each other" if len(stopped) > 1 else names["y" if stopped == ["x"] else "x"]
        settings = " and ".join(spelled(f"{side}_transform", "cpm") for side in stopped)
        raise InputError(
            f"the counts in {' and '.join(names[side] for side in stopped)} have totals that "
            f"follow {other}, so nearly all features would seem to. If the totals are sequencing "
            f"depths, set {settings}, or clr; if they are real amounts, set none or log"
        )


def _may_hold_counts(table: Source) -> bool:
    """From the first features alone, so that other data cost next to nothing."""
    if table.shape[1] < _WIDE or table.holds_genotypes:
        return False
    if not _are_counts(table.take(np.arange(_FIRST_FEW))):
        return False
    values = table.take(np.arange(min(_FIRST_MANY, table.shape[1])))
    return bool((values > 2).any() or (values == 0).mean() > 0.95) and _are_counts(values)


def _are_counts(values: Floats) -> bool:
    """RSEM and salmon share out ambiguous reads, so only some of their counts are whole."""
    if ((values < 0) | np.isinf(values)).any():
        return False
    positive = values[values > 0]
    return bool(np.count_nonzero(positive == np.floor(positive)) >= _WHOLE_SHARE * len(positive))


def _glance(table: Source) -> Floats:
    n, p = table.shape
    count = min(p, _MOST_FEATURES, max(_MOST_CELLS // n, _WIDE))
    return table.take(np.linspace(0, p - 1, count).astype(np.intp))


def _follows(table: Source, other: Source, covariates: Floats | None) -> bool:
    counts = np.nan_to_num(_glance(table))
    if not _are_counts(counts) or counts.max() <= _FEWEST_COUNTED or not other.shape[1]:
        return False
    level = _level(len(counts))
    return _rises_with_total(counts) and _pvalue(counts, _glance(other), covariates) < level


def _level(n: int) -> float:
    """The chance of stopping where the totals follow nothing: 5% at n = 6, and 0.1% from 200.

    Among few samples, even totals that differ twofold between two groups are barely significant.
    """
    return max(0.2 / max(n - 2, 4), 0.001)


def _rises_with_total(counts: Floats) -> bool:
    """Whether the totals move most features, and are not just the sum of a few that react."""
    common = counts[:, (counts > 0).mean(axis=0) >= 0.1]
    own, others = midranks(common), midranks(counts.sum(axis=1, keepdims=True) - common)
    correlations = (unit_columns(own) * unit_columns(others)).sum(axis=0)
    return bool(len(correlations) and np.median(correlations) > _RISES_WITH_TOTAL)


def _pvalue(counts: Floats, other: Floats, covariates: Floats | None) -> float:
    """That the totals follow none of the other table's columns, nor their common level."""
    adjustment = Adjustment.of(covariates, len(counts))
    totals = np.log1p(counts.sum(axis=1, keepdims=True))
    totals = adjustment.residuals(totals)
    ranks = midranks(adjustment.filled(np.where(np.isinf(other), np.nan, other)))
    common, columns = (adjustment.residuals(x) for x in (ranks.mean(axis=1, keepdims=True), ranks))
    if (degrees := len(counts) - adjustment.rank - 2) < 1:
        return 1.0
    # One failed library must not decide, so the extremes are drawn in.
    totals = unit_columns(np.clip(totals, *np.quantile(totals, [0.05, 0.95])))

    def best(candidates: Floats) -> float:
        r = min(np.abs(totals.T @ unit_columns(candidates)).max(), 1 - 1e-12)
        return 2 * stdtr(degrees, -r * np.sqrt(degrees / (1 - r**2))) * candidates.shape[1]

    return min(best(common), best(columns)) * min(columns.shape[1], 2)
