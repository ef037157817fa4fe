"""The effects as tasks of the screen's pass: one for each model and set of samples."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from sys import maxsize
from typing import NamedTuple

import numpy as np

from xysieve.core.arrays import Array, Floats, Indices, Mask
from xysieve.core.errors import counted
from xysieve.core.memory import require_memory
from xysieve.core.packed.calls import Calls
from xysieve.core.threads import single_blas_thread
from xysieve.design.data import Data
from xysieve.design.filters import Filters, Verdict, weighted_frequency
from xysieve.design.gaps import gap_patterns
from xysieve.options import ScreeningOptions
from xysieve.screening.effects.linear import Linear
from xysieve.screening.effects.logistic import Logistic
from xysieve.screening.effects.related import Related, by_chromosome
from xysieve.screening.effects.variants import Variants
from xysieve.screening.engine.sweep import BLOCK_CELLS, Task, sweep

_MOST_PACKED = 200  # columns of a table: a matrix product serves more of them faster


class Effects(NamedTuple):
    """Of w variants on q traits that share their samples. What cannot be estimated has NaN."""

    beta: Floats  # (w, q) for each counted allele
    standard_error: Floats
    log_p: Floats
    observed: Array  # (w,) samples
    frequency: Floats  # (w,) among those


Model = Linear | Logistic | Related
Receiver = Callable[[Indices, Indices, Effects], None]  # is given their traits and variants first


def cases_of(y: Floats) -> Mask | None:
    """If a trait has two values, which samples have the greater."""
    cases, controls = y == np.fmax.reduce(y), y == np.fmin.reduce(y)
    return cases if ((cases != controls) | np.isnan(y)).all() and cases.any() else None


def effect_tasks(data: Data, receive: Receiver) -> list[Task]:
    """Tasks that hand over the effects of all variants, in X's order, on every trait."""
    groups = [*_groups(data.Y)]
    columns = len(groups) * (3 * data.adjustment.rank + 32) + 3 * data.Y.shape[1]
    require_memory(
        8 * data.n * columns,
        f"summary_stats for {counted(data.Y.shape[1], 'response')}",
        "take fewer responses at a time",
    )
    by_sex, tasks = _sex_chromosomes(data), []
    with single_blas_thread():
        for rows, traits, cases in groups:
            Y, samples = data.Y[np.ix_(rows, traits)], data.adjustment.on(rows)
            model = Linear.fit(Y, samples) if cases is None else Logistic.fit(cases, samples)
            tasks.append(_task(model, rows, traits, by_sex, receive))
    return tasks


def scan_relatives(data: Data, options: ScreeningOptions, receive: Receiver) -> None:
    """Hand over the effects under the data's kinship, a chromosome at a time.

    Its filters must be settled. Traits with other gaps take another pass, so that one mixed
    model is in memory at a time.
    """
    by_sex, groups, quiet = (
        _sex_chromosomes(data),
        [*_groups(data.Y)],
        replace(options, progress=None),
    )
    for done, (rows, traits, _) in enumerate(groups, 1):
        X, Y = data.X.subset(np.flatnonzero(rows)), data.Y[np.ix_(rows, traits)]
        with single_blas_thread():
            for variants, usable, model in by_chromosome(X, Y, data.adjustment.on(rows)):
                others = ~np.isin(np.arange(X.shape[1]), variants)
                own = Filters(data.filters.verdicts).stopping(others, Verdict.OTHER_CHROMOSOME)
                packed = 512 if model.traits.table.shape[1] <= _MOST_PACKED else None
                task = _task(model, rows, traits[usable], by_sex, receive)
                task = replace(task, tile_width=max(BLOCK_CELLS // data.n, 1), packed_width=packed)
                sweep(data.X, own, [task], quiet)
        if options.progress:
            options.progress("Summary statistics", done, len(groups))


def _sex_chromosomes(data: Data) -> list[tuple[Mask, Floats]]:
    """The variants on X and those on Y, if there are any, with each sample's copies of them."""
    ploidy = data.filters.ploidy
    return [x for x in ploidy.weights(np.arange(data.X.shape[1])) if x[0].any()] if ploidy else []


def _task(
    model: Model, rows: Mask, traits: Indices, by_sex: list[tuple[Mask, Floats]], receive: Receiver
) -> Task:
    """It takes tiles of any width, and so leaves the screen's as they are."""

    def deliver(variants: Indices, found: tuple[Effects, list[Floats]]) -> None:
        effects, frequencies = found
        for (chosen, _), frequency in zip(by_sex, frequencies, strict=True):
            effects.frequency[chosen[variants]] = frequency[chosen[variants]]
        receive(traits, variants, effects)

    work = partial(_effects, model, [copies[rows] for _, copies in by_sex])
    # Each of many logistic models needs samples of its own, which keep its tables arranged.
    own = None if rows.all() and not isinstance(model, Logistic) else np.flatnonzero(rows)
    return Task(work, deliver, maxsize, own, maxsize, result_cells=3 * len(traits))


def _effects(
    model: Model, ploidies: list[Floats], block: Array | Calls
) -> tuple[Effects, list[Floats]]:
    """The effects, and the frequencies that the variants would have under these ploidies."""
    variants = Variants.of(block)
    with np.errstate(divide="ignore", invalid="ignore"):  # constant variants give 0/0
        effects = Effects(*model.estimates(variants), variants.observed, variants.means / 2)
    return effects, [weighted_frequency(block, copies) for copies in ploidies]


def _groups(Y: Floats) -> Iterator[tuple[Mask, Indices, Mask | None]]:
    """The samples and the traits of each model, with the cases if it is of a binary trait."""
    observed, cases = ~np.isnan(Y), [*map(cases_of, Y.T)]
    quantitative = np.array([x is None for x in cases]) & observed.any(axis=0)
    for rows, traits in gap_patterns(observed, np.flatnonzero(quantitative)):
        yield rows, traits, None
    for trait, own in enumerate(cases):
        if own is not None:
            yield observed[:, trait], np.array([trait]), own[observed[:, trait]]
