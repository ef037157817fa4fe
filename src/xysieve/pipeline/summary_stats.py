"""`summary_stats`: each variant's effect on each response, written during the screen's pass."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from xysieve.core.errors import InputError, listing, spelled
from xysieve.design.data import Data
from xysieve.io.watch import input_files
from xysieve.options import ScreeningOptions, ScreenOptions, is_word
from xysieve.results.summary_stats.folder import SummaryFolder, summary_folder
from xysieve.screening.effects.scan import cases_of, effect_tasks, scan_relatives
from xysieve.screening.select import select_predictors
from xysieve.screening.selection import Selection
from xysieve.study import Study


@contextmanager
def summaries_of(options: ScreenOptions, *inputs: Any) -> Iterator[SummaryFolder | None]:
    """The folder that the options ask for, if any, for the length of a job."""
    if options.summary_stats is None:
        yield None
        return
    path = Path(options.summary_stats).expanduser()
    with summary_folder(path, input_files(options, *inputs)) as folder:
        yield folder


def select_and_summarise(
    study: Study, data: Data, options: ScreeningOptions, folder: SummaryFolder
) -> Selection:
    """The screen. If it turns out to need a mixed model, the effects are found again in that."""
    related = data.adjustment.kinship is not None or is_word(options.kinship, "estimate")
    _require_a_model(study, data, related)
    tables = folder.tables_of(study)
    options = replace(options, pvalues=True)  # only they show whether the samples are related
    selection = select_predictors(data, options, () if related else effect_tasks(data, tables.add))
    if selection.data.adjustment.kinship:
        _require_a_model(study, data, related=True)
        tables.start_again("Generalised least squares in a linear mixed model")
        filters = replace(data.filters, verdicts=selection.census.verdicts)
        scan_relatives(replace(selection.data, filters=filters), options, tables.add)
    return selection


def _require_a_model(study: Study, data: Data, related: bool) -> None:
    """Refuse what has no effects for each allele, or would get wrong p-values."""
    if not study.X.holds_genotypes:
        raise InputError(
            f"summary_stats needs variants with alleles and positions, and "
            f"{study.readings[0].file or 'X'} is not that: give genotypes as PLINK, VCF, BCF, "
            "BGEN or .traw files, with no x_transform and no text predictor"
        )
    if data.adjustment.subjects:
        raise InputError(
            "summary_stats cannot allow for repeated samples of one subject: keep one of each "
            "with only_samples, or average them"
        )
    if related and any(binary := [cases_of(y) is not None for y in data.Y.T]):
        raise InputError(
            "the samples are related, which summary_stats cannot allow for in a binary trait "
            f"({listing(study.response_names[binary])}): choose other responses, or unrelated "
            f"samples with only_samples or, to ignore that, set {spelled('kinship', 'none')}"
        )
