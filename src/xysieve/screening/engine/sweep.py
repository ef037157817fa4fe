"""One pass over X that serves several tasks, on a pool of threads or on a Dask cluster."""

from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from itertools import count, starmap
from typing import Any

import numpy as np

from xysieve.core.arrays import Array, Indices
from xysieve.core.packed.calls import Calls, Samples
from xysieve.core.source import Loader, Packed, Source
from xysieve.core.threads import in_order, thread_count
from xysieve.design.filters import Census, Filters
from xysieve.options import ScreeningOptions
from xysieve.screening.engine.cluster import on_cluster

BLOCK_CELLS = 2**21  # the memory budget of a block
CLUSTER_BLOCK_CELLS = 2**23  # a block must outweigh its scheduling
WORTH_THREADS = 2**16  # cells

Work = Callable[[Any], Any]


@dataclass(frozen=True)
class Task:
    """Something to learn of every predictor that passes the filters."""

    work: Work  # is given a tile's columns, on any thread or worker, so it must pickle
    reduce: Callable[[Indices, Any], None]  # is given their positions and its result, in X's order
    tile_width: int  # the most columns that suit `work`
    rows: Indices | None = None  # by default, all
    packed_width: int | None = None  # if `work` also takes `Calls`, the most that suit it
    result_cells: int = 0  # numbers that `work` returns for each column, if they may be many


def sweep(
    source: Source, filters: Filters, tasks: Sequence[Task], options: ScreeningOptions
) -> Census:
    """Read each block of X once, and give every task what passes the filters in each tile.

    Predictors that the filters have already set aside are not read.
    """
    census, threads = filters.settled(source.shape[1]), thread_count(options.n_jobs)
    if len(unread := np.flatnonzero(census.verdicts == 0)) < source.shape[1]:
        source, filters = source.subset(columns=unread), filters.among(unread)
    (n, p), (tile, columns, work) = source.shape, _plan(source, filters, tasks)

    def width(cells: int) -> int:
        """Whole tiles, so that a predictor meets the same arithmetic however work is shared."""
        return tile * max(cells // (max(n, sum(task.result_cells for task in tasks)) * tile), 1)

    if options.scheduler is not None or hasattr(source, "delayed_blocks"):
        cells = CLUSTER_BLOCK_CELLS * (1 if columns is source else 16)
        blocks = on_cluster(work, columns, width(cells), options.scheduler, threads)
    else:
        blocks = _on_threads(work, source, columns, width, threads)
    with closing(blocks):
        for tiles in blocks:
            for found, results in tiles:
                places, unread = unread[:tile], unread[tile:]
                passed = census.enter(places, found) if found else places
                for task, result in zip(tasks, results, strict=False):
                    task.reduce(passed, result)
            if options.progress:
                options.progress("Screening", p - len(unread), p)
    census.require_some()
    return census


def _plan(
    source: Source, filters: Filters, tasks: Sequence[Task]
) -> tuple[int, Source | Packed, Callable[[int, Array], Any]]:
    """The width of a tile, what to read, and what to do with each block of it."""
    widths = [task.packed_width for task in tasks if task.packed_width]
    if len(widths) < len(tasks) or (packed := source.packed()) is None:
        width = min(task.tile_width for task in tasks)
        works = [(x.work, x.rows) for x in tasks]
        return width, source, partial(_work_on, works, filters, width, None)
    samples = Samples(packed.samples, packed.rows)
    own = [(x.work, None if x.rows is None else samples.on(x.rows)) for x in tasks]
    return min(widths), packed, partial(_work_on, own, filters, min(widths), samples)


def _work_on(
    works: Sequence[tuple[Work, Any]],
    filters: Filters,
    width: int,
    samples: Samples | None,
    first: int,
    block: Array,
) -> list[tuple[Census | None, list[Any]]]:
    """For each tile, what the filters found and, if anything passes, the result of each task."""
    tiles, columns = [], block if samples is None else Calls.of(block, samples)
    for at in range(0, columns.shape[1], width):
        tile, census = columns[:, at : at + width], None
        if filters.reads_values:
            census = filters.census(tile, first + at + np.arange(tile.shape[1]))
            if census.verdicts.any():
                tile = tile[:, census.verdicts == 0]
        wanted = works if tile.shape[1] else ()
        tiles.append(
            (census, [work(tile if rows is None else tile[rows, :]) for work, rows in wanted])
        )
    return tiles


def _on_threads(
    work: Callable[[int, Array], Any],
    source: Source,
    columns: Source | Packed,
    width: Callable[[int], int],
    threads: int,
) -> Generator[Any]:
    cells, at_hand = source.shape[0] * source.shape[1], source.in_memory() is not None
    budget = min(BLOCK_CELLS, cells // (8 * threads)) if at_hand and threads > 1 else BLOCK_CELLS
    blocks = zip(count(0, width(budget)), columns.blocks(width(budget)))

    def load(block: tuple[int, Loader]) -> tuple[int, Array]:
        return block[0], block[1]()

    def load_and_work(block: tuple[int, Loader]) -> Any:
        return work(*load(block))

    if cells <= WORTH_THREADS or (at_hand and threads == 1):
        yield from map(load_and_work, blocks)
    elif threads == 1:  # read the next block while this one is worked on
        yield from starmap(work, in_order(load, blocks, 1))
    else:
        yield from in_order(load_and_work, blocks, threads)
