"""Finding the predictors that others hide, by scoring again given the best."""

from dataclasses import replace

import numpy as np

from xysieve.core.errors import InputError
from xysieve.core.linalg import normal_scores
from xysieve.screening.engine.scorer import Scorer, score_all
from xysieve.screening.pvalues.papers import log_pvalues
from xysieve.screening.responses import FEWEST_SAMPLES
from xysieve.screening.scan import ranked
from xysieve.screening.selection import Selection, default_keep, family_wise_cut


def iterated(marginal: Selection) -> Selection:
    """Admit the best that pass the cut, treat them as covariates, and score again."""
    data, scorer, table, log_p = marginal.data, marginal.scorer, marginal.table, marginal.log_p
    options, (n, p) = replace(marginal.options, pvalues=False, fdr=None), data.X.shape
    room = (n - data.adjustment.covariates.shape[1] - FEWEST_SAMPLES) // 2
    most = min(max((options.keep or default_keep(n)) // 2, 1), room)
    usable, cut = table.scored, family_wise_cut(table.tested)
    conditional, admitted = marginal.ranking, marginal.ranking[:0]
    while len(admitted) < most:
        left = conditional[~np.isin(conditional, admitted) & usable[conditional]]
        best = left[: min(max(len(admitted), 1), most - len(admitted))]
        if log_p is None:
            wanted = np.isin(np.arange(p), best) & table.scored
            log_p = log_pvalues(scorer, table, data, options, wanted, rough=True)
        if not len(best := best[log_p[best] <= cut]):
            break
        admitted = np.concatenate([admitted, best])
        X = normal_scores(data.X.take(best)) if scorer.method.ranked else data.X.take(best)
        data = replace(data, adjustment=data.adjustment.given(scorer.adjustment.filled(X)))
        try:
            scorer = Scorer.of(data, options)
        except InputError:  # the admitted predictors explain every response
            break
        (table,), _ = score_all(data, [(scorer, None)], options)
        table.doubts[admitted] = 0  # as covariates they explain themselves, and need no test
        _, conditional, log_p, _ = ranked(scorer, table, data, options, rough=True)
    place = np.minimum(np.argsort(marginal.ranking), np.argsort(conditional))
    place[~usable], place[admitted] = p, np.arange(-len(admitted), 0)
    ranking = marginal.ranking[np.argsort(place[marginal.ranking], kind="stable")]
    return replace(marginal, ranking=ranking, admitted=admitted)
