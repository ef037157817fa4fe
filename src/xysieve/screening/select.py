"""A whole screen on arrays: score, rank, test and select."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice

import numpy as np

from xysieve.core.arrays import Floats, Indices
from xysieve.core.errors import InputError, NothingToTest, counted
from xysieve.core.linalg import normal_scores
from xysieve.core.threads import single_blas_thread
from xysieve.design.data import Data
from xysieve.design.filters import Census
from xysieve.options import ScreeningOptions
from xysieve.screening.engine.scorer import Scorer, Scores, score_all
from xysieve.screening.engine.tile import Status
from xysieve.screening.null.permutation import log_pvalues
from xysieve.screening.selection import Selection, best_first, default_keep, family_wise_cut

FEWEST_SAMPLES = 4
_SUBSET_BYTES = 2**28  # what the subsets that share a pass may hold together


def select_predictors(data: Data, options: ScreeningOptions) -> Selection:
    """Screen on all samples."""
    with single_blas_thread():
        scorer = _scorer(data, options)
        (table,), census = score_all(data, [(scorer, None)], options)
        data = data.after(census)
        selection = _select(data, options, scorer, table, census)
    if options.subsamples:
        return replace(selection, frequency=_frequency(data, options))
    return selection


def selected_on(
    data: Data, subsets: Iterable[Indices], options: ScreeningOptions
) -> Iterator[Indices]:
    """What the same rule selects from each subset of the samples. Several share a pass over X.

    A subset in which no response can be used, as when it lacks a rare outcome, selects nothing.
    """
    options, subsets = replace(options, pvalues=False, progress=None), map(np.sort, subsets)
    (n, p), q = data.X.shape, data.Y.shape[1]
    at_once = max(_SUBSET_BYTES // (40 * p + 8 * (n + q) ** 2), 1)
    while batch := list(islice(subsets, at_once)):
        with single_blas_thread():
            found = _selected_in_one_pass(data, batch, options)
        yield from (found.get(place, np.empty(0, np.intp)) for place in range(len(batch)))


def _selected_in_one_pass(
    data: Data, subsets: list[Indices], options: ScreeningOptions
) -> dict[int, Indices]:
    parts, scorers = [data.on(rows) for rows in subsets], {}
    for place, part in enumerate(parts):
        with suppress(NothingToTest):
            scorers[place] = _scorer(part, options)
    if not scorers:
        return {}
    tables, census = score_all(data, [(scorers[k], subsets[k]) for k in scorers], options)
    return {
        k: _select(parts[k].after(census), options, scorers[k], table, census).selected
        for k, table in zip(scorers, tables, strict=True)
    }


def _scorer(data: Data, options: ScreeningOptions) -> Scorer:
    if data.n < (needed := FEWEST_SAMPLES + data.adjustment.covariates.shape[1]):
        raise InputError(
            f"too few samples: {counted(data.n, 'sample')}, and a screen needs {needed}"
        )
    return Scorer.of(data, options)


def _select(
    data: Data, options: ScreeningOptions, scorer: Scorer, table: Scores, census: Census
) -> Selection:
    tested = options.pvalues or options.fdr is not None
    log_p = log_pvalues(scorer, table, data, options) if tested else None
    iterated = _iterate(data, options, scorer, table) if options.iterate else ()
    return Selection(options, scorer, table, census, log_p, *iterated)


def _iterate(
    data: Data, options: ScreeningOptions, scorer: Scorer, table: Scores
) -> tuple[Indices, Indices]:
    """Admit the best that pass the cut, treat them as covariates, and score again.

    Returns the admitted predictors and the whole ranking.
    """
    n, p = data.X.shape
    room = (n - data.adjustment.covariates.shape[1] - FEWEST_SAMPLES) // 2
    most = min(max((options.keep or default_keep(n)) // 2, 1), room)
    unusable, marginal = table.status != Status.SCORED, best_first(table.rank_key)
    conditional, admitted, cut = marginal, marginal[:0], family_wise_cut(table.tested)
    while len(admitted) < most:
        left = conditional[~np.isin(conditional, admitted)]
        best = left[: min(max(len(admitted), 1), most - len(admitted))]
        best = best[log_pvalues(scorer, table, data, options, best)[best] <= cut]
        if not len(best):
            break
        admitted = np.concatenate([admitted, best])
        X = normal_scores(data.X.take(best)) if scorer.method.ranked else data.X.take(best)
        data = replace(data, adjustment=data.adjustment.given(scorer.adjustment.filled(X)))
        try:
            scorer = Scorer.of(data, options)
        except InputError:  # the admitted predictors explain every response
            break
        (table,), _ = score_all(data, [(scorer, None)], options)
        conditional = best_first(np.where(unusable, -np.inf, table.rank_key))
    place = np.minimum(np.argsort(marginal), np.argsort(conditional))
    place[unusable], place[admitted] = p, np.arange(-len(admitted), 0)
    return admitted, marginal[np.argsort(place[marginal], kind="stable")]


def _frequency(data: Data, options: ScreeningOptions) -> Floats:
    subsamples = data.resampler.subsamples(options.subsamples, options.subsample_fraction)
    counts = np.zeros(data.X.shape[1])
    for done, selected in enumerate(selected_on(data, subsamples, options), 1):
        counts[selected] += 1
        if options.progress:
            options.progress("Subsamples", done, options.subsamples)
    return counts / options.subsamples
