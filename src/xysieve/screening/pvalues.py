"""From a pass over X to p-values, and to a ranking that never puts chance above evidence."""

from dataclasses import replace

import numpy as np

from xysieve.core.arrays import Floats, Indices, Mask
from xysieve.design.data import Data
from xysieve.design.filters import NO_FILTERS
from xysieve.options import ScreeningOptions
from xysieve.screening.engine.scorer import Scorer, score_all
from xysieve.screening.engine.scores import Scores
from xysieve.screening.null.analytic import cauchy, log_arrangements, log_chi2_tail
from xysieve.screening.null.doubts import Doubt, misleading
from xysieve.screening.null.kinds import is_regular
from xysieve.screening.null.permutation import simulated_log_pvalues
from xysieve.screening.statistics.omnibus import Omnibus

_SMALL_STUDY, _LARGE_STUDY = 64, 1000  # samples
_NOISE_BITS = 18  # of a float's 52: what is left holds ten digits


def as_omnibus(options: ScreeningOptions) -> ScreeningOptions:
    """The options for an omnibus test beside another statistic."""
    return replace(options, method="omnibus", shrinkage="auto", progress=None)


def ranked(
    scorer: Scorer, table: Scores, data: Data, options: ScreeningOptions, rough: bool = False
) -> tuple[Indices, Floats | None]:
    """All predictors, best first, and their log p-values if those were asked for or needed.

    The papers' statistics rank by their scores, unless a score may be high without evidence.
    """
    if isinstance(scorer.statistic, Omnibus):
        log_p = log_pvalues(scorer, table, data, options, table.scored, rough)
        return best_first(np.where(table.scored, -log_p, -np.inf)), log_p
    order, asked = best_first(table.rank_key), options.pvalues or options.fdr is not None
    coincidences = (table.doubts & Doubt.COINCIDENCE).any()
    misled = misleading(table.doubts, data.X)
    if not (asked or coincidences or len(misled)):
        return order, None
    log_p = log_pvalues(scorer, table, data, options, table.scored, rough or not asked)
    evidence = -log_p[order]
    if not coincidences:  # only the misled move, so the others share out their p-values in order
        stay = ~np.isin(order, misled)
        evidence[stay] = -np.sort(-evidence[stay])
    return order[best_first(evidence)], log_p


def log_pvalues(
    scorer: Scorer, table: Scores, data: Data, options: ScreeningOptions, wanted: Mask, rough: bool
) -> Floats:
    """The natural log of each `wanted` predictor's p-value, and 0 for the others."""
    if isinstance(scorer.statistic, Omnibus):
        return _of_omnibus(scorer, table, data, options, wanted, rough)
    log_p = np.zeros(len(wanted))
    if len(misled := misleading(table.doubts * wanted, data.X)):
        log_p[misled] = _by_omnibus(data, misled, options, rough)
        wanted, table = wanted.copy(), table._replace(kind=table.kind.copy())
        wanted[misled], table.kind[misled] = False, -1  # they stand for no kind either
    by_formula = _by_formula(scorer, table)
    log_p[wanted] = by_formula[wanted]
    wanted = wanted & np.isnan(by_formula)
    log_p[wanted] = simulated_log_pvalues(scorer, table, data, options, wanted, rough)
    return log_p


def _by_formula(scorer: Scorer, table: Scores) -> Floats:
    """The log p-values under one of the papers' statistics, or NaN where no formula holds."""
    log_p, null, n = np.full(len(table.kind), np.nan), scorer.method.null, scorer.adjustment.n
    assert scorer.watch is not None
    if null.directions and n >= _LARGE_STUDY and scorer.watch.near_normal:
        regular, df = is_regular(table.kind, n), n - 1 - scorer.adjustment.rank
        directions = null.directions(scorer.statistic)
        log_p[regular] = log_chi2_tail(table.pivot[regular], directions, df)
    if null.analytic and not (scorer.adjustment.rank or scorer.gap_share.any()):
        plain = table.kind == 0
        if (exact := null.analytic(scorer.statistic, table.scores[plain])) is not None:
            log_p[plain] = exact
    return log_p


def _of_omnibus(
    scorer: Scorer, table: Scores, data: Data, options: ScreeningOptions, wanted: Mask, rough: bool
) -> Floats:
    assert isinstance(scorer.statistic, Omnibus) and table.parts is not None
    joint, single = scorer.statistic.log_p(table.parts.statistics)
    strained, table = wanted & (table.kind > 0), table._replace(pivot=-joint)
    joint[strained] = simulated_log_pvalues(scorer, table, data, options, strained, rough)
    log_p = cauchy(joint, single) * wanted
    if data.n <= _SMALL_STUDY:  # the formulas do not know how few orders a tied predictor has
        small = np.flatnonzero(log_p < -np.log(data.n))
        for part in np.split(small, range(2**14, len(small), 2**14)):
            log_p[part] = np.maximum(log_p[part], -log_arrangements(data.X.take(part)))
    return log_p


def _by_omnibus(data: Data, columns: Indices, options: ScreeningOptions, rough: bool) -> Floats:
    """It counts alleles as they are and gives a gap no weight, so neither can mislead it."""
    data = replace(data, X=data.X.subset(columns=columns), filters=NO_FILTERS)
    scorer = Scorer.of(data, options := as_omnibus(options))
    (table,), _ = score_all(data, [(scorer, None)], options)
    return _of_omnibus(scorer, table, data, options, table.scored, rough)


def best_first(keys: Floats) -> Indices:
    """Descending order. Values that agree to ten digits are equal, and keep their column order."""
    # Read as an integer, a float is rounded by adding half a step and clearing the bits below it.
    step = 1 << _NOISE_BITS
    rounded = (((-keys).view(np.int64) + step // 2) & -step).view(np.float64)
    order = np.argsort(rounded)
    changes = rounded[order][1:] != rounded[order][:-1]
    if changes.all():
        return order
    # Sorting (run of equal values, column) as one integer is much faster than a stable sort.
    runs = np.append(0, np.cumsum(changes))
    return np.sort(runs * len(order) + order) % len(order)
