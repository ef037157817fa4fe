"""One pass over X that serves several tasks, on a pool of threads or on a Dask cluster."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from typing import Any

from xysieve.core.arrays import Array, Indices
from xysieve.core.source import Loader, Source
from xysieve.core.threads import thread_count
from xysieve.options import ScreeningOptions
from xysieve.screening.engine.cluster import on_cluster

BLOCK_CELLS = 2**21  # the memory budget of a block
CLUSTER_BLOCK_CELLS = 2**23  # a block must outweigh its scheduling
WORTH_THREADS = 2**16  # cells

Work = Callable[[Array], Any]


@dataclass(frozen=True)
class Task:
    """Something to learn of every predictor."""

    work: Work  # is given a tile's columns, on any thread or worker, so it must pickle
    reduce: Callable[[int, Any], None]  # is given its first column and its result, in X's order
    tile_width: int  # the most columns that suit `work`
    rows: Indices | None = None  # by default, all


def sweep(source: Source, tasks: Sequence[Task], options: ScreeningOptions) -> None:
    """Read each block of X once, and give each of its tiles to every task."""
    (n, p), threads = source.shape, thread_count(options.n_jobs)
    tile = min(task.tile_width for task in tasks)
    work = partial(_work_on, [(task.work, task.rows) for task in tasks], tile)

    def width(cells: int) -> int:
        """Whole tiles, so that a predictor meets the same arithmetic however work is shared."""
        return tile * max(cells // (n * tile), 1)

    if options.scheduler is not None or hasattr(source, "delayed_blocks"):
        blocks = on_cluster(work, source, width(CLUSTER_BLOCK_CELLS), options.scheduler, threads)
    else:
        blocks = _on_threads(work, source, width, threads)
    done = 0
    with closing(blocks):
        for tiles in blocks:
            for count, results in tiles:
                for task, result in zip(tasks, results, strict=True):
                    task.reduce(done, result)
                done += count
            if options.progress:
                options.progress("Screening", done, p)


def _work_on(
    works: list[tuple[Work, Indices | None]], width: int, block: Array
) -> list[tuple[int, list[Any]]]:
    """For each tile, its width and the result of each task."""
    tiles = (block[:, at : at + width] for at in range(0, block.shape[1], width))
    return [
        (tile.shape[1], [work(tile if rows is None else tile[rows]) for work, rows in works])
        for tile in tiles
    ]


def _on_threads(
    work: Work, source: Source, width: Callable[[int], int], threads: int
) -> Generator[Any]:
    cells, at_hand = source.shape[0] * source.shape[1], source.in_memory() is not None
    budget = min(BLOCK_CELLS, cells // (8 * threads)) if at_hand and threads > 1 else BLOCK_CELLS
    loaders = source.blocks(width(budget))

    def load_and_work(load: Loader) -> Any:
        return work(load())

    if cells <= WORTH_THREADS or (at_hand and threads == 1):
        yield from map(load_and_work, loaders)
    elif threads == 1:  # read the next block while this one is worked on
        yield from (work(read.result()) for read in _ahead(lambda load: load(), loaders, 1))
    else:
        yield from (done.result() for done in _ahead(load_and_work, loaders, threads))


def _ahead(work: Callable[[Any], Any], items: Iterable[Any], threads: int) -> Iterator[Future[Any]]:
    """Futures in order, with only a few under way, which bounds the memory in use."""
    pool = ThreadPoolExecutor(threads, "xysieve")
    pending: deque[Future[Any]] = deque()
    try:
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > 2 * threads:
                yield pending.popleft()
        yield from pending
        pool.shutdown()
    finally:
        pool.shutdown(cancel_futures=True)
