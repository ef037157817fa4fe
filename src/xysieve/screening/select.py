"""A whole screen on arrays: score, rank, test and select."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice

import numpy as np

from xysieve.core.arrays import Floats, Indices
from xysieve.core.errors import NothingToTest
from xysieve.core.threads import single_blas_thread
from xysieve.design.data import Data
from xysieve.design.filters import Census
from xysieve.options import ScreeningOptions
from xysieve.screening.engine.scorer import Scorer, score_all
from xysieve.screening.engine.scores import Scores
from xysieve.screening.engine.sweep import Task
from xysieve.screening.iteration import iterated
from xysieve.screening.scan import ranked, refuse_if_related, scan, scorer_for
from xysieve.screening.selection import Selection

_SUBSET_BYTES = 2**28  # what the subsets that share a pass may hold together


def select_predictors(
    data: Data, options: ScreeningOptions, riders: Sequence[Task] = ()
) -> Selection:
    """Screen on all samples. The `riders` are further tasks for the first pass over X."""
    with single_blas_thread():
        data, scorer, table, census = scan(data, options, riders)
        selection = _select(data, options, scorer, table, census)
        if not scorer.omnibus:
            refuse_if_related(selection)
    if options.subsamples:
        return replace(selection, frequency=_frequency(data.in_families(), options))
    return selection


def selected_on(
    data: Data, subsets: Iterable[Indices], options: ScreeningOptions
) -> Iterator[Indices]:
    """What the same rule selects from each subset of the samples. Several share a pass over X.

    A subset in which no response can be used, as when it lacks a rare outcome, selects nothing.
    """
    options = replace(options, pvalues=False, progress=None)
    subsets = map(np.sort, subsets)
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
            scorers[place] = scorer_for(part, options)
    if not scorers:
        return {}
    tables, census = score_all(data, [(scorers[k], subsets[k]) for k in scorers], options)
    return {
        k: _select(parts[k].after(census), options, scorers[k], table, census, rough=True).selected
        for k, table in zip(scorers, tables, strict=True)
    }


def _select(
    data: Data,
    options: ScreeningOptions,
    scorer: Scorer,
    table: Scores,
    census: Census,
    rough: bool = False,
) -> Selection:
    selection = Selection(
        data, options, scorer, census, *ranked(scorer, table, data, options, rough)
    )
    return iterated(selection) if options.iterate else selection


def _frequency(data: Data, options: ScreeningOptions) -> Floats:
    subsamples = data.resampler.subsamples(options.subsamples, options.subsample_fraction)
    counts = np.zeros(data.X.shape[1])
    for done, selected in enumerate(selected_on(data, subsamples, options), 1):
        counts[selected] += 1
        if options.progress:
            options.progress("Subsamples", done, options.subsamples)
    return counts / options.subsamples
