"""The pass over X, repeated with a mixed model if the samples turn out to be related."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from xysieve.core.errors import InputError, NothingToTest, counted, spelled
from xysieve.core.source import evenly_spaced
from xysieve.design.data import Data
from xysieve.design.dependence.kinship import Kinship
from xysieve.design.filters import Census
from xysieve.options import ScreeningOptions, is_word
from xysieve.screening.dependence.relatives import (
    HARMLESS_INFLATION,
    are_related,
    estimated_kinship,
    may_be_inflated,
    with_kinship,
)
from xysieve.screening.engine.scorer import BadCell, Scorer, score_all
from xysieve.screening.engine.scores import Scores
from xysieve.screening.engine.sweep import Task
from xysieve.screening.pvalues import omnibus, papers
from xysieve.screening.pvalues.ranking import Ranked
from xysieve.screening.responses import FEWEST_SAMPLES
from xysieve.screening.selection import Selection

_TRIAL_RESPONSES = 16


def scan(
    data: Data, options: ScreeningOptions, riders: Sequence[Task] = ()
) -> tuple[Data, Scorer, Scores, Census]:
    """Score every predictor and, if X turns out to hold codes or relatives, do so again."""
    scorer = scorer_for(data, options, pairs=True)
    (table,), census = score_all(data, [(scorer, None)], options, riders)
    if (with_codes := table.with_codes).any():  # the filters and all later steps must see gaps too
        data = data.with_gaps_for_codes()
        scorer = scorer_for(data, options, pairs=True)
        (table,), census = score_all(data, [(scorer, None)], options)
    data = data.after(census)
    if _needs_kinship(data, options, scorer, table):
        data = with_kinship(data, table, census)
        scorer = scorer_for(data, options, pairs=True)
        (again,), _ = score_all(data, [(scorer, None)], options)
        table = again._replace(observed=table.observed)
    return data, scorer, table._replace(with_codes=with_codes), census


def kinship_of_genome(data: Data, options: ScreeningOptions) -> Kinship | None:
    """The kinship that a scan of all X against a few responses calls for, if any.

    It serves the parts of X, each of which may be too small to show relatives by itself.
    """
    if data.adjustment.kinship or is_word(options.kinship, "none"):
        return None
    data = replace(data, Y=data.Y[:, evenly_spaced(data.Y.shape[1], _TRIAL_RESPONSES)])
    options = omnibus.as_omnibus(options)
    with suppress(NothingToTest, BadCell):  # a part that has the same fault will name it
        scorer = Scorer.of(data, options)
        (table,), census = score_all(data, [(scorer, None)], options)
        if table.with_codes.any():
            data = data.with_gaps_for_codes()
        if _needs_kinship(data := data.after(census), options, scorer, table):
            return estimated_kinship(data, table, census)
    return None


def scorer_for(data: Data, options: ScreeningOptions, pairs: bool = False) -> Scorer:
    """Refuses too few samples, and p-values that dependence would make wrong."""
    if data.n < (needed := FEWEST_SAMPLES + data.adjustment.covariates.shape[1]):
        raise InputError(
            f"too few samples: {counted(data.n, 'sample')}, and a screen needs {needed}"
        )
    scorer = Scorer.of(data, options, pairs)
    if not scorer.omnibus and (options.pvalues or options.fdr is not None or options.iterate):
        if data.adjustment.kinship or is_word(options.kinship, "estimate"):
            raise _cannot_allow(options, "kinship")
        if data.adjustment.subjects:
            raise _cannot_allow(options, "subjects")
    return scorer


def ranked(
    scorer: Scorer, table: Scores, data: Data, options: ScreeningOptions, rough: bool
) -> Ranked:
    return (omnibus if scorer.omnibus else papers).ranked(scorer, table, data, options, rough)


def _needs_kinship(data: Data, options: ScreeningOptions, scorer: Scorer, table: Scores) -> bool:
    if data.adjustment.kinship or not scorer.omnibus or not table.scored.any():
        return False
    if data.genome_kinship:
        return True
    if is_word(options.kinship, "auto"):
        inflated = may_be_inflated(scorer.omnibus, table)
        return inflated and are_related(data, table, scorer.omnibus.unit)
    return is_word(options.kinship, "estimate")


def refuse_if_related(selection: Selection) -> None:
    """For one of the papers' statistics, whose p-values may turn out to be inflated."""
    data, options, unit = selection.data, selection.options, selection.scorer.statistic.unit
    inflated = is_word(options.kinship, "auto") and (selection.inflation or 0) > HARMLESS_INFLATION
    if inflated and (data.genome_kinship or are_related(data, selection.table, unit)):
        # Simulated p-values are a rough sign of inflation, so the default test has the last word.
        default = omnibus.as_omnibus(options)
        scorer = Scorer.of(data, default)
        (table,), _ = score_all(data, [(scorer, None)], default)
        if _needs_kinship(data, default, scorer, table):
            raise _cannot_allow(options, "kinship")


def _cannot_allow(options: ScreeningOptions, option: str) -> InputError:
    what = "are related" if option == "kinship" else "repeat subjects"
    return InputError(
        f"the samples {what}, which {options.method} cannot allow for, so its p-values would be "
        f"wrong: use the default method or, to ignore that, {spelled(option, 'none')}"
    )
