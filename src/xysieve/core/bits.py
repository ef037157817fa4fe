"""Counting the bits of a 64-bit word, in kernels."""

from typing import Any

from numba import types
from numba.cpython.unsafe import numbers

from xysieve.core.jit import intrinsic

trailing_zeros: Any = numbers.trailing_zeros


@intrinsic
def popcount(_: Any, word: Any) -> Any:
    return types.int64(types.uint64), lambda _, builder, __, args: builder.ctpop(args[0])
