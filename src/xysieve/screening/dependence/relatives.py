"""Noticing that genotyped samples are related, and estimating how."""

from dataclasses import replace

import numpy as np

from xysieve.core.arrays import Floats, Indices
from xysieve.core.errors import InputError, counted, spelled
from xysieve.core.linalg import unit_columns
from xysieve.core.source import Source, evenly_spaced
from xysieve.design.data import Data
from xysieve.design.dependence.kinship import NO_CHROMOSOME, Kinship
from xysieve.design.dependence.variants import (
    OFF_A_CALL,
    RAREST,
    Variants,
    as_allele_counts,
    without_gap_code,
)
from xysieve.design.filters import Census, Verdict
from xysieve.design.gaps import medians
from xysieve.screening.engine.scores import Scores
from xysieve.screening.statistics.omnibus import Omnibus

_FEWEST_VARIANTS = 1000
HARMLESS_INFLATION = 1.05
_MOST_VARIANTS = 50_000
_MOST_CHROMOSOMES = 30  # more, as in a draft genome, are left out several at a time
_UNASKED = Verdict.UNLISTED, Verdict.OTHER_CHROMOSOME
_STRETCHES = 20  # of the genome, whose spread shows what linkage and chance can do
_BEYOND_CHANCE = 3.0  # standard errors
_COMPARED, _MOST_COMPARED = 1000, 5000  # variants of each half of the genome, and samples


def may_be_inflated(omnibus: Omnibus, table: Scores) -> bool:
    """Whether the statistics are too large all along X: of all responses, or of the best one.

    A few predictors cannot show that they are not.
    """
    assert table.parts is not None
    if len(statistics := table.parts.statistics[table.scored]) < _FEWEST_VARIANTS:
        return True
    stretches = statistics[len(statistics) % _STRETCHES :].reshape(_STRETCHES, -1, 4)
    rare = omnibus.responses.critical(1 - 0.95 ** (1 / len(omnibus.lengths)))
    medians, tails = omnibus.inflation(stretches), (stretches[..., 2] > rare).mean(axis=1) / 0.05
    return _exceeds(medians, 1, HARMLESS_INFLATION) or _exceeds(tails, 1, 1.2)


def _exceeds(values: Floats | list[float], null: float, least: float) -> bool:
    error = np.std(values, ddof=1) / np.sqrt(len(values))
    return bool(np.mean(values) > max(null + _BEYOND_CHANCE * error, least))


def _genome(data: Data, table: Scores) -> Indices:
    """The columns that can show a kinship. A filter on names keeps none from that."""
    unasked = np.isin(data.filters.settled(len(table.status)).verdicts, _UNASKED)
    return np.flatnonzero(table.scored | unasked)


def _are_genotypes(X: Source, columns: Indices) -> bool:
    """By their format, by three evenly spaced values in any coding, or by looking like dosages."""
    if X.holds_genotypes:
        return True
    values = without_gap_code(X.take(columns[evenly_spaced(len(columns), 200)]))
    counts = as_allele_counts(values)
    doubt = np.nan_to_num(np.abs(counts - counts.round()))
    are_dosages = np.nanmin(values) >= 0 and 1.5 < np.nanmax(values) <= 2 and doubt.mean() < 0.17
    are_calls = np.mean(doubt.max(axis=0) <= OFF_A_CALL) > 0.8
    # A few far-off samples squeeze any measurements near one call, and are then the only carriers.
    carries = (np.abs(counts - medians(counts)) > 0.5).any(axis=1)
    are_squeezed = carries.mean() <= 0.25 and doubt.any(axis=0).mean() > 0.5
    return bool(are_dosages or (are_calls and not are_squeezed))


def are_related(data: Data, table: Scores, responses: Floats) -> bool:
    """Whether X is a genome, and samples that are alike in one half of it are so in the other.

    Many true effects inflate a scan too, but they do not do that. Subtle populations show only
    in the halves' predictions of the responses, so those are compared as well.
    """
    columns = _genome(data, table)
    if len(columns) < _FEWEST_VARIANTS or not _are_genotypes(data.X, columns):
        return False
    rows, subjects = data.resampler.order, data.adjustment.subjects
    if subjects:
        rows = rows[np.sort(np.unique(subjects.codes[rows], return_index=True)[1])]
    rows = np.sort(rows[evenly_spaced(len(rows), _MOST_COMPARED)])
    samples, X, gap = data.adjustment.on(rows), data.X.subset(rows), len(columns) // 20
    halves = []
    for half in columns[: len(columns) // 2 - gap], columns[len(columns) // 2 + gap :]:
        values = without_gap_code(X.take(half[evenly_spaced(len(half), _COMPARED)]))
        halves.append(unit_columns(samples.residuals(values, np.isnan(values))))
    first, second = halves
    df = len(rows) - 1 - samples.rank
    squares = (first.astype(np.float32).T @ second.astype(np.float32)) ** 2 * df
    if all(
        _exceeds([x.mean() for x in np.array_split(A, _STRETCHES)], 1, 1.01)
        for A in (squares, squares.T)
    ):
        return True
    Y = unit_columns(samples.residuals(responses[rows]))
    one, other = (A @ (A.T @ Y) for A in halves)
    one, other = (unit_columns(A - Y * (A * Y).sum(axis=0)) for A in (one, other))
    return bool(((one * other).sum(axis=0) * df**0.5).max() > np.sqrt(2 * np.log(Y.shape[1]) + 12))


def with_kinship(data: Data, table: Scores, census: Census) -> Data:
    """The data with the kinship that X's variants give, or the genome that X is a part of."""
    kinship = (data.genome_kinship or estimated_kinship(data, table, census)).testing(table.scored)
    return replace(data, adjustment=replace(data.adjustment, kinship=kinship))


def estimated_kinship(data: Data, table: Scores, census: Census) -> Kinship:
    """From the common variants. Sex chromosomes do not enter it."""
    if not _are_genotypes(data.X, columns := _genome(data, table)):
        raise InputError(f"{spelled('kinship', 'estimate')} needs genotypes: give a matrix instead")
    chromosomes = _grouped(data.chromosomes(), data.X.shape[1], columns)
    common = columns[~(np.minimum(census.frequency, 1 - census.frequency)[columns] < RAREST)]
    common = common[chromosomes[common] != NO_CHROMOSOME]
    used = common[evenly_spaced(len(common), _MOST_VARIANTS)] if len(common) else columns[:1]
    variants = Variants.read(data.X, used, chromosomes[used])
    if variants.count < 2:
        raise InputError(
            f"X has {counted(variants.count, 'variant')} with a minor allele frequency of "
            f"{RAREST:.0%} or more, too few for a kinship: set {spelled('kinship', 'none')}"
        )
    largest = max(variants.of(x).count for x in np.unique(chromosomes[used]).tolist())
    left_out = chromosomes if largest < 0.9 * variants.count else None
    return Kinship.estimated(variants, left_out, np.flatnonzero(table.scored), data.resampler.order)


def _grouped(chromosomes: Indices | None, p: int, columns: Indices) -> Indices:
    if chromosomes is None or (chromosomes[columns] == NO_CHROMOSOME).all():
        return np.zeros(p, np.intp)
    return np.where(chromosomes == NO_CHROMOSOME, NO_CHROMOSOME, chromosomes % _MOST_CHROMOSOMES)
