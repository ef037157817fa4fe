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

_CALLS_AT_ONCE = 512  # variants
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
    tasks = []
    with single_blas_thread():
        for rows, traits, cases in groups:
            Y, samples = data.Y[np.ix_(rows, traits)], data.adjustment.on(rows)
            model = Linear.fit(Y, samples) if cases is None else Logistic.fit(cases, samples)
            tasks.append(_task(data, model, rows, traits, receive))
    return tasks


def scan_relatives(data: Data, options: ScreeningOptions, receive: Receiver) -> None:
    """Hand over the effects under the data's kinship, a chromosome at a time.

    Its filters must be settled. Traits with other gaps take another pass, so that one mixed
    model is in memory at a time.
    """
    groups = [*_groups(data.Y)]
    quiet = replace(options, progress=None)
    for done, (rows, traits, _) in enumerate(groups, 1):
        X, Y = data.X.subset(np.flatnonzero(rows)), data.Y[np.ix_(rows, traits)]
        with single_blas_thread():
            for variants, usable, model in by_chromosome(X, Y, data.adjustment.on(rows)):
                others = ~np.isin(np.arange(X.shape[1]), variants)
                own = Filters(data.filters.verdicts).stopping(others, Verdict.OTHER_CHROMOSOME)
                packed = _CALLS_AT_ONCE if model.traits.table.shape[1] <= _MOST_PACKED else None
                task = _task(data, model, rows, traits[usable], receive)
                task = replace(task, tile_width=max(BLOCK_CELLS // data.n, 1), packed_width=packed)
                sweep(data.X, own, [task], quiet)
        if options.progress:
            options.progress("Summary statistics", done, len(groups))


def _task(data: Data, model: Model, rows: Mask, traits: Indices, receive: Receiver) -> Task:
    """It takes tiles of any width, and so leaves the screen's as they are."""
    ploidy = data.filters.ploidy

    def deliver(variants: Indices, found: tuple[Effects, Floats | None]) -> None:
        effects, frequency_on_x = found
        if ploidy and frequency_on_x is not None:
            frequency = np.where(ploidy.on_x[variants], frequency_on_x, effects.frequency)
            effects = effects._replace(frequency=frequency)
        if ploidy and (on_y := ploidy.on_y[variants]).any():  # only males' calls count there
            calls = np.where(ploidy.males[:, None], data.X.take(variants[on_y]), np.nan)[rows]
            for whole, part in zip(effects, _effects(model, None, calls)[0], strict=True):
                whole[on_y] = part
        receive(traits, variants, effects)

    copies_of_x = np.where(ploidy.males[rows], 1.0, 2.0) if ploidy and ploidy.on_x.any() else None
    # Each of many logistic models needs samples of its own, which keep its tables arranged.
    own = None if rows.all() and not isinstance(model, Logistic) else np.flatnonzero(rows)
    work = partial(_effects, model, copies_of_x)
    return Task(work, deliver, maxsize, own, maxsize, result_cells=3 * len(traits))


def _effects(
    model: Model, copies_of_x: Floats | None, block: Array | Calls
) -> tuple[Effects, Floats | None]:
    """The effects, and the frequencies that the variants would have on chromosome X."""
    variants = Variants.of(block)
    with np.errstate(divide="ignore", invalid="ignore"):  # constant variants give 0/0
        effects = Effects(*model.estimates(variants), variants.observed, variants.means / 2)
    return effects, None if copies_of_x is None else weighted_frequency(block, copies_of_x)


def _groups(Y: Floats) -> Iterator[tuple[Mask, Indices, Mask | None]]:
    """The samples and the traits of each model, with the cases if it is of a binary trait."""
    observed, cases = ~np.isnan(Y), [*map(cases_of, Y.T)]
    quantitative = np.array([x is None for x in cases]) & observed.any(axis=0)
    for rows, traits in gap_patterns(observed, np.flatnonzero(quantitative)):
        yield rows, traits, None
    for trait, own in enumerate(cases):
        if own is not None:
            yield observed[:, trait], np.array([trait]), own[observed[:, trait]]
