"""`summary_stats`: each variant's effect on each response, written during the screen's pass."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from xysieve.core.errors import InputError, spelled
from xysieve.design.data import Data
from xysieve.io.watch import input_files
from xysieve.options import ScreenOptions
from xysieve.results.summary_stats.folder import SummaryFolder, summary_folder
from xysieve.screening.effects.scan import effect_tasks
from xysieve.screening.engine.sweep import Task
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


def summary_tasks(study: Study, data: Data, folder: SummaryFolder | None) -> list[Task]:
    if folder is None:
        return []
    if not study.X.holds_genotypes:
        raise InputError(
            f"summary_stats needs variants with alleles and positions, and "
            f"{study.readings[0].file or 'X'} is not that: give genotypes as PLINK, VCF, BCF, "
            "BGEN or .traw files, with no x_transform and no text predictor"
        )
    require_independent(data)
    return effect_tasks(data, folder.tables_of(study).add)


def require_independent(data: Data) -> None:
    if data.adjustment.kinship:
        raise InputError(
            "the samples are related, which summary_stats cannot allow for: to ignore that, set "
            + spelled("kinship", "none")
        )
    if data.adjustment.subjects:
        raise InputError(
            "summary_stats takes the samples as independent, and some are of one subject: keep "
            "one of each with only_samples, or average them"
        )
