"""From a pass over X to p-values, and to a ranking that never puts chance above evidence."""

from dataclasses import replace

import numpy as np

from xysieve.core.arrays import Floats, Indices, Mask
from xysieve.design.data import Data
from xysieve.design.filters import NO_FILTERS
from xysieve.options import ScreeningOptions
from xysieve.screening.engine.scorer import Scorer, score_all
from xysieve.screening.engine.scores import Scores
from xysieve.screening.null.analytic import cauchy
from xysieve.screening.null.doubts import Doubt, misleading
from xysieve.screening.null.permutation import simulated_log_pvalues
from xysieve.screening.statistics.omnibus import Omnibus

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
    asked = options.pvalues or options.fdr is not None
    by_p = table.parts is not None or bool((table.doubts & Doubt.COINCIDENCE).any())
    by_p = by_p or misleading(table.doubts, data.X).size > 0
    if not (asked or by_p):
        return best_first(table.rank_key), None
    rough = rough or not (asked or table.parts)
    log_p = log_pvalues(scorer, table, data, options, table.scored, rough)
    if table.parts is not None:
        return best_first(np.where(table.scored, -log_p, -np.inf)), log_p
    order = best_first(table.rank_key)
    return order[best_first(-log_p[order])] if by_p else order, log_p


def log_pvalues(
    scorer: Scorer, table: Scores, data: Data, options: ScreeningOptions, wanted: Mask, rough: bool
) -> Floats:
    """The natural log of each `wanted` predictor's p-value, and 0 for the others."""
    log_p = np.zeros(len(wanted))
    if isinstance(scorer.statistic, Omnibus) and table.parts is not None:
        (joint, single), strained = scorer.statistic.log_p(table.parts.statistics), table.kind > 0
        simulation = scorer, table._replace(pivot=-joint), data, options
        joint[wanted & strained] = simulated_log_pvalues(*simulation, wanted & strained, rough)
        return cauchy(joint, single) * wanted
    if len(columns := misleading(table.doubts * wanted, data.X)):
        log_p[columns] = _by_omnibus(data, columns, options, rough)
        table = table._replace(kind=table.kind.copy())
        table.kind[columns], wanted = -1, wanted & ~np.isin(np.arange(len(wanted)), columns)
    analytic = scorer.method.null.analytic
    if analytic and not (scorer.adjustment.rank or scorer.gap_share.any()):
        plain = wanted & (table.kind == 0)
        if (by_formula := analytic(scorer.statistic, table.scores[plain])) is not None:
            log_p[plain], wanted = by_formula, wanted & ~plain
    log_p[wanted] = simulated_log_pvalues(scorer, table, data, options, wanted, rough)
    return log_p


def _by_omnibus(data: Data, columns: Indices, options: ScreeningOptions, rough: bool) -> Floats:
    """It counts alleles as they are and gives a gap no weight, so neither can mislead it."""
    data, options = (
        replace(data, X=data.X.subset(columns=columns), filters=NO_FILTERS),
        as_omnibus(options),
    )
    scorer = Scorer.of(data, options)
    (table,), _ = score_all(data, [(scorer, None)], options)
    return log_pvalues(scorer, table, data, options, table.scored, rough)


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
