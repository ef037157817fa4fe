"""Work arrays that are reused from tile to tile."""

from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from math import prod

import numpy as np
from numpy.typing import DTypeLike

from xysieve.core.arrays import Array


class Scratch:
    """Named buffers for one thread. Fresh memory costs page faults that rival the kernels."""

    def __init__(self) -> None:
        self._buffers: dict[str, Array] = {}

    def __call__(self, name: str, shape: tuple[int, ...], dtype: DTypeLike = np.float64) -> Array:
        """An uninitialised array, valid until the name is asked for again."""
        size = prod(shape) * np.dtype(dtype).itemsize
        if name not in self._buffers or len(self._buffers[name]) < size:
            padded = np.empty(size + 64, np.uint8)
            self._buffers[name] = padded[-padded.ctypes.data % 64 :]  # starts on a cache line
        return self._buffers[name][:size].view(dtype).reshape(shape)

    @property
    def size(self) -> int:
        return sum(map(len, self._buffers.values()))


_LARGEST_KEPT = 2**25  # bytes
_idle: deque[Scratch] = deque(maxlen=16)


@contextmanager
def borrowed_scratch() -> Iterator[Scratch]:
    """Buffers that no other thread is using, and that an earlier block may have warmed."""
    try:
        scratch = _idle.pop()
    except IndexError:
        scratch = Scratch()
    yield scratch
    if scratch.size <= _LARGEST_KEPT:
        _idle.append(scratch)
