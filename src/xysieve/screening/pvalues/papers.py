"""P-values and ranking under the papers' statistics."""

import numpy as np
from scipy.special import ndtri, ndtri_exp

from xysieve.core.arrays import Floats, Mask
from xysieve.design.data import Data
from xysieve.options import ScreeningOptions
from xysieve.screening.engine.scorer import Scorer
from xysieve.screening.engine.scores import Scores
from xysieve.screening.null.analytic import log_chi2_tail
from xysieve.screening.null.doubts import Doubt, misleading
from xysieve.screening.null.kinds import is_regular
from xysieve.screening.null.permutation import simulated_log_pvalues
from xysieve.screening.pvalues import omnibus
from xysieve.screening.pvalues.ranking import Ranked, best_first

_LARGE_STUDY = 1000  # samples


def ranked(
    scorer: Scorer, table: Scores, data: Data, options: ScreeningOptions, rough: bool
) -> Ranked:
    """By score, unless a score may be high without evidence."""
    order = best_first(table.rank_key)
    asked = options.pvalues or options.fdr is not None
    coincidences = (table.doubts & Doubt.COINCIDENCE).any()
    misled = misleading(table.doubts, data.X)
    if not (asked or coincidences or len(misled)):
        return Ranked(table, order)
    log_p = log_pvalues(scorer, table, data, options, table.scored, rough or not asked)
    evidence = -log_p[order]
    if not coincidences:  # only the misled move, so the others share out their p-values in order
        stay = ~np.isin(order, misled)
        evidence[stay] = -np.sort(-evidence[stay])
    order = order[best_first(evidence)]
    if not asked:
        return Ranked(table, order)
    return Ranked(table, order, log_p, _inflation(log_p[table.scored]))


def _inflation(log_p: Floats) -> float | None:
    """The median p-value as a chi-square on one degree of freedom, over its null median."""
    return (
        float((ndtri_exp(np.median(log_p) - np.log(2)) / ndtri(0.25)) ** 2) if len(log_p) else None
    )


def log_pvalues(
    scorer: Scorer, table: Scores, data: Data, options: ScreeningOptions, wanted: Mask, rough: bool
) -> Floats:
    """The natural log of each `wanted` predictor's p-value, and 0 for the others."""
    log_p = np.zeros(len(wanted))
    if len(misled := misleading(table.doubts * wanted, data.X)):
        # That test counts alleles as they are and gives a gap no weight, so neither misleads it.
        log_p[misled] = omnibus.log_pvalues_of(data, misled, options, rough)
        wanted, table = wanted.copy(), table._replace(kind=table.kind.copy())
        wanted[misled], table.kind[misled] = False, -1  # they stand for no kind either
    by_formula = _by_formula(scorer, table)
    log_p[wanted] = by_formula[wanted]
    wanted = wanted & np.isnan(by_formula)
    log_p[wanted] = simulated_log_pvalues(scorer, table, data, options, wanted, rough)
    return log_p


def _by_formula(scorer: Scorer, table: Scores) -> Floats:
    """The log p-values under one of the papers' statistics, or NaN where no formula holds."""
    log_p = np.full(len(table.kind), np.nan)
    null = scorer.method.null
    n = scorer.adjustment.n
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
