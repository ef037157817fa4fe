"""One pass over all predictors: on a pool of threads, or on a Dask cluster."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import dataclass
from typing import Any

import numpy as np

from xysieve.core.arrays import Array
from xysieve.core.errors import InputError, import_extra
from xysieve.core.memory import require_memory
from xysieve.core.source import Loader, Source
from xysieve.core.threads import single_blas_thread
from xysieve.screening.engine.scorer import Scorer, Scores
from xysieve.screening.engine.tile import Status

BLOCK_CELLS = 2**21  # the memory budget of a block
CLUSTER_BLOCK_CELLS = 2**23  # a task must outweigh its scheduling
WORTH_THREADS = 2**16  # cells
_BYTES_PER_PREDICTOR = 160  # scores, p-values, ranking and the table made of them

Progress = Callable[[str, int, int], None]


@dataclass(frozen=True)
class Workers:
    """Where the work runs, and who hears how far it is."""

    threads: int = 1
    scheduler: Any = None  # a Dask address or client
    progress: Progress | None = None


class BadCell(InputError):
    """A cell of X that cannot be used. The caller, who knows the labels, words the message."""

    def __init__(self, row: int, column: int, infinite: bool) -> None:
        super().__init__(row, column, infinite)

    def named(self, table: str, samples: Any, predictors: Any) -> InputError:
        row, column, infinite = self.args
        what = "an infinite value" if infinite else "a missing value (NaN)"
        advice = "correct it or leave it empty" if infinite else "missing='error' refuses it"
        place = f"predictor {str(predictors[column])!r}, sample {str(samples[row])!r}"
        return InputError(f"{table} has {what} at {place}: {advice}")


def sweep(
    scorer: Scorer, source: Source, workers: Workers, kinds: bool = False, complete: bool = False
) -> Scores:
    """Score every predictor. Stops at an infinity, or at a gap if X must be `complete`."""
    n, p = source.shape
    require_memory(
        _BYTES_PER_PREDICTOR * p
        + (8 * n * scorer.tile_width + 4 * BLOCK_CELLS) * 8 * workers.threads,
        f"screening {p:,} predictors",
        "screen them in parts, such as one chromosome at a time",
    )
    remote = workers.scheduler is not None or hasattr(source, "delayed_blocks")
    parts, done = [], 0
    with closing(
        (_on_cluster if remote else _on_threads)(scorer, source, workers, kinds)
    ) as blocks:
        for part in blocks:
            bad = (part.observed < n) if complete else (part.status == Status.INFINITE)
            if bad.any():
                column = done + int(bad.argmax())
                x = source.take(np.array([column]))[:, 0]
                row = int((~np.isfinite(x) if complete else np.isinf(x)).argmax())
                raise BadCell(row, column, bool(np.isinf(x[row])))
            parts.append(part)
            done += len(part.scores)
            if workers.progress:
                workers.progress("Screening", done, p)
    return Scores.join(parts)


def _block_width(scorer: Scorer, cells: int) -> int:
    """Whole tiles, so that each predictor meets the same arithmetic however the work is shared."""
    return scorer.tile_width * max(cells // (len(scorer.basis) * scorer.tile_width), 1)


def _on_threads(scorer: Scorer, source: Source, workers: Workers, kinds: bool) -> Any:
    cells, threads = source.shape[0] * source.shape[1], workers.threads
    at_hand = source.in_memory() is not None
    budget = min(BLOCK_CELLS, cells // (8 * threads)) if at_hand and threads > 1 else BLOCK_CELLS
    loaders = source.blocks(_block_width(scorer, budget))

    def score(load: Loader) -> Scores:
        return scorer.score_block(load(), kinds)

    if cells <= WORTH_THREADS or (at_hand and threads == 1):
        yield from map(score, loaders)
    elif threads == 1:  # read the next block while this one is scored
        yield from (score(read.result) for read in _ahead(lambda load: load(), loaders, 1))
    else:
        yield from (scored.result() for scored in _ahead(score, loaders, threads))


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


def _score_remotely(scorer: Scorer, block: Array | Loader, kinds: bool) -> Scores:
    with single_blas_thread():
        return scorer.score_block(block() if callable(block) else np.asarray(block), kinds)


def _on_cluster(scorer: Scorer, source: Any, workers: Workers, kinds: bool) -> Any:
    """The scorer is one node of the graph: each worker fetches it once, and none is vital."""
    distributed = import_extra("distributed", "dask", "screening on a cluster")
    from dask import compute, delayed

    width = _block_width(scorer, CLUSTER_BLOCK_CELLS)
    if hasattr(source, "delayed_blocks"):
        blocks = source.delayed_blocks(width)
    else:
        blocks = (delayed(load, traverse=False) for load in source.blocks(width))
    shared = delayed(scorer, traverse=False)
    tasks = [delayed(_score_remotely)(shared, block, kinds) for block in blocks]
    with ExitStack() as stack:
        try:
            client = _connect(distributed, workers.scheduler, stack)
        except OSError as error:
            raise InputError(f"no Dask scheduler answers at {workers.scheduler}") from error
        if client is None:
            yield from compute(*tasks, num_workers=workers.threads)
        else:
            futures = client.compute(tasks)
            stack.callback(client.cancel, futures)
            yield from (future.result() for future in futures)


def _connect(distributed: Any, scheduler: Any, stack: ExitStack) -> Any:
    """The client that was given, one for the address, the default one, or None."""
    if isinstance(scheduler, str):
        return stack.enter_context(distributed.Client(scheduler, set_as_default=False, timeout=10))
    try:
        return scheduler or distributed.default_client()
    except ValueError:
        return None
