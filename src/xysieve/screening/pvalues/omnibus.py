"""The omnibus test's p-values, which are also its scores."""

from dataclasses import replace

import numpy as np

from xysieve.core.arrays import Floats, Indices
from xysieve.design.data import Data
from xysieve.design.filters import NO_FILTERS
from xysieve.options import ScreeningOptions
from xysieve.screening.engine.scorer import Scorer, score_all
from xysieve.screening.engine.scores import Scores
from xysieve.screening.null.analytic import cauchy
from xysieve.screening.null.orders import SMALL_STUDY, log_orders_in
from xysieve.screening.null.permutation import simulated_log_pvalues
from xysieve.screening.pvalues.ranking import Ranked, best_first

_COLUMNS_AT_ONCE = 2**12


def as_omnibus(options: ScreeningOptions) -> ScreeningOptions:
    """The options for an omnibus test beside another statistic."""
    return replace(options, method="omnibus", shrinkage="auto", missing="allow", progress=None)


def ranked(
    scorer: Scorer, table: Scores, data: Data, options: ScreeningOptions, rough: bool
) -> Ranked:
    """A `rough` simulation, where one is needed at all, serves only to rank."""
    omnibus, scored = scorer.omnibus, table.scored
    assert omnibus is not None and table.parts is not None
    statistics = table.parts.statistics
    log_p = np.zeros(len(scored))
    for at in range(0, len(scored), _COLUMNS_AT_ONCE):  # so many stay in cache
        some = slice(at, at + _COLUMNS_AT_ONCE)
        log_p[some] = np.where(scored[some], cauchy(*omnibus.log_p(statistics[some])), 0.0)
    if (strained := scored & (table.kind > 0)).any():
        parts = omnibus.log_p(statistics[strained])
        table.pivot[strained] = -cauchy(*parts[:2])
        joint = simulated_log_pvalues(scorer, table, data, options, strained, rough)
        log_p[strained] = cauchy(joint, cauchy(*parts[2:]))
    if data.n <= SMALL_STUDY:
        small = np.flatnonzero(log_p < -np.log(data.n))
        log_p[small] = np.maximum(log_p[small], -log_orders_in(data.X, small))
    scores = np.abs(log_p) / np.log(10)
    ranking = best_first(np.where(scored, scores, -np.inf))
    inflation = float(omnibus.inflation(statistics[scored])) if scored.any() else None
    return Ranked(table._replace(scores=scores), ranking, log_p, inflation)


def log_pvalues_of(data: Data, columns: Indices, options: ScreeningOptions, rough: bool) -> Floats:
    """Of some predictors, by a pass of their own."""
    data = replace(data, X=data.X.subset(columns=columns), filters=NO_FILTERS)
    options = as_omnibus(options)
    scorer = Scorer.of(data, options)
    (table,), _ = score_all(data, [(scorer, None)], options)
    return ranked(scorer, table, data, options, rough).table.scores * -np.log(10)
