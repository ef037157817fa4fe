"""A whole screen on arrays: score, rank, test and select."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice

import numpy as np

from xysieve.core.arrays import Floats, Indices
from xysieve.core.errors import InputError, NothingToTest, counted, spelled
from xysieve.core.linalg import normal_scores
from xysieve.core.threads import single_blas_thread
from xysieve.design.data import Data
from xysieve.design.filters import Census
from xysieve.options import ScreeningOptions, is_word
from xysieve.screening.dependence.relatives import (
    HARMLESS_INFLATION,
    are_related,
    may_be_inflated,
    with_kinship,
)
from xysieve.screening.engine.scorer import Scorer, score_all
from xysieve.screening.engine.scores import Scores
from xysieve.screening.engine.sweep import Task
from xysieve.screening.pvalues import log_pvalues, ranked
from xysieve.screening.responses import FEWEST_SAMPLES
from xysieve.screening.selection import Selection, default_keep, family_wise_cut
from xysieve.screening.statistics.omnibus import Omnibus

_SUBSET_BYTES = 2**28  # what the subsets that share a pass may hold together


def select_predictors(
    data: Data, options: ScreeningOptions, riders: Sequence[Task] = ()
) -> Selection:
    """Screen on all samples. The `riders` are further tasks for the first pass over X."""
    with single_blas_thread():
        data, scorer, table, census = scan(data, options, riders)
        selection = _select(data, options, scorer, table, census)
        if table.parts is None:
            _refuse_if_related(selection)
    if options.subsamples:
        return replace(selection, frequency=_frequency(data.in_families(), options))
    return selection


def scan(
    data: Data, options: ScreeningOptions, riders: Sequence[Task] = ()
) -> tuple[Data, Scorer, Scores, Census]:
    """Score every predictor and, if the samples turn out to be related, do so again."""
    scorer = _scorer(data, options, pairs=True)
    (table,), census = score_all(data, [(scorer, None)], options, riders)
    data = data.after(census)
    if _needs_kinship(data, options, scorer, table):
        data = with_kinship(data, table, census)
        scorer = _scorer(data, options, pairs=True)
        (again,), _ = score_all(data, [(scorer, None)], options)
        table = again._replace(observed=table.observed)
    return data, scorer, table, census


def _needs_kinship(data: Data, options: ScreeningOptions, scorer: Scorer, table: Scores) -> bool:
    omnibus = scorer.statistic
    if data.adjustment.kinship or not isinstance(omnibus, Omnibus) or not table.scored.any():
        return False
    if is_word(options.kinship, "auto"):
        return may_be_inflated(omnibus, table) and are_related(data, table, omnibus.unit)
    return is_word(options.kinship, "estimate")


def _refuse_if_related(selection: Selection) -> None:
    """For one of the papers' statistics, whose p-values may turn out to be inflated."""
    data, options, unit = selection.data, selection.options, selection.scorer.statistic.unit
    inflated = is_word(options.kinship, "auto") and (selection.inflation or 0) > HARMLESS_INFLATION
    if inflated and are_related(data, selection.table, unit):
        raise _cannot_allow(options, "kinship")


def _asks_for_pvalues(options: ScreeningOptions) -> bool:
    return options.pvalues or options.fdr is not None or options.iterate


def _cannot_allow(options: ScreeningOptions, option: str) -> InputError:
    what = "are related" if option == "kinship" else "repeat subjects"
    return InputError(
        f"the samples {what}, which {options.method} cannot allow for, so its p-values would be "
        f"wrong: use the default method or, to ignore that, {spelled(option, 'none')}"
    )


def selected_on(
    data: Data, subsets: Iterable[Indices], options: ScreeningOptions
) -> Iterator[Indices]:
    """What the same rule selects from each subset of the samples. Several share a pass over X.

    A subset in which no response can be used, as when it lacks a rare outcome, selects nothing.
    """
    options, subsets = replace(options, pvalues=False, progress=None), map(np.sort, subsets)
    (n, p), q = data.X.shape, data.Y.shape[1]
    at_once = max(_SUBSET_BYTES // (40 * p + 8 * (n + q) ** 2), 1)
    at_once = 1 if data.adjustment.kinship else at_once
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
        k: _select(parts[k].after(census), options, scorers[k], table, census, rough=True).selected
        for k, table in zip(scorers, tables, strict=True)
    }


def _scorer(data: Data, options: ScreeningOptions, pairs: bool = False) -> Scorer:
    if data.n < (needed := FEWEST_SAMPLES + data.adjustment.covariates.shape[1]):
        raise InputError(
            f"too few samples: {counted(data.n, 'sample')}, and a screen needs {needed}"
        )
    if options.statistic != "omnibus" and _asks_for_pvalues(options):
        if data.adjustment.kinship or is_word(options.kinship, "estimate"):
            raise _cannot_allow(options, "kinship")
        if data.adjustment.subjects:
            raise _cannot_allow(options, "subjects")
    return Scorer.of(data, options, pairs)


def _select(
    data: Data,
    options: ScreeningOptions,
    scorer: Scorer,
    table: Scores,
    census: Census,
    rough: bool = False,
) -> Selection:
    ranking, log_p = ranked(scorer, table, data, options, rough)
    if table.parts is not None and log_p is not None:
        table = table._replace(scores=0 - log_p / np.log(10))
    elif not options.pvalues and options.fdr is None:
        log_p = None
    selection = Selection(data, options, scorer, table, census, ranking, log_p)
    return _iterated(selection) if options.iterate else selection


def _iterated(marginal: Selection) -> Selection:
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
        conditional, log_p = ranked(scorer, table, data, options, rough=True)
    place = np.minimum(np.argsort(marginal.ranking), np.argsort(conditional))
    place[~usable], place[admitted] = p, np.arange(-len(admitted), 0)
    ranking = marginal.ranking[np.argsort(place[marginal.ranking], kind="stable")]
    return replace(marginal, ranking=ranking, admitted=admitted)


def _frequency(data: Data, options: ScreeningOptions) -> Floats:
    subsamples = data.resampler.subsamples(options.subsamples, options.subsample_fraction)
    counts = np.zeros(data.X.shape[1])
    for done, selected in enumerate(selected_on(data, subsamples, options), 1):
        counts[selected] += 1
        if options.progress:
            options.progress("Subsamples", done, options.subsamples)
    return counts / options.subsamples
