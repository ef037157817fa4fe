"""Working on the blocks of X with Dask."""

from collections.abc import Callable, Generator
from contextlib import ExitStack, suppress
from typing import Any

import numpy as np

from xysieve.core.arrays import Array
from xysieve.core.errors import InputError, import_extra
from xysieve.core.source import Loader
from xysieve.core.threads import single_blas_thread


def on_cluster(
    work: Callable[[int, Array], Any], source: Any, width: int, scheduler: Any, threads: int
) -> Generator[Any]:
    """The work is one node of the graph: each worker fetches it once, and none is vital."""
    distributed = import_extra("distributed", "dask", "screening on a cluster")
    from dask import compute, delayed

    if hasattr(source, "delayed_blocks"):
        blocks = source.delayed_blocks(width)
    else:
        blocks = (delayed(load, traverse=False) for load in source.blocks(width))
    shared = delayed([work], traverse=False)
    tasks = [delayed(_remotely)(shared, k * width, block) for k, block in enumerate(blocks)]
    with ExitStack() as stack:
        client = _connect(distributed, scheduler, stack)
        if client is None:
            yield from compute(*tasks, num_workers=threads)
        else:
            futures = client.compute(tasks)
            stack.callback(client.cancel, futures)
            futures.reverse()
            while futures:  # a worker keeps a result for as long as its future lives
                yield futures.pop().result()


def _remotely(shared: list[Callable[[int, Array], Any]], first: int, block: Array | Loader) -> Any:
    with single_blas_thread():
        return shared[0](first, block() if callable(block) else np.asarray(block))


def _connect(distributed: Any, scheduler: Any, stack: ExitStack) -> Any:
    """The client that was given, one for the address or the cluster, the default one, or None."""
    if scheduler is None:
        with suppress(ValueError):
            return distributed.default_client()
        return None
    if isinstance(scheduler, distributed.Client):
        return scheduler
    if not isinstance(address := getattr(scheduler, "scheduler_address", scheduler), str):
        raise InputError(
            f"scheduler must be an address, or a running Dask client or cluster, not {scheduler!r}"
        )
    try:
        return stack.enter_context(distributed.Client(address, set_as_default=False, timeout=10))
    except (OSError, ValueError) as error:
        raise InputError(f"no Dask scheduler answers at {address}") from error
