"""The one way in which a kernel is compiled.

A kernel and its helpers must share a file, because numba's cache misses edits in other files.
So after editing `lanes` or `bits`, which many share, delete the ``__pycache__`` folders.
Callers fix dtype, layout and writability first, or each kind of array compiles again.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.extending import intrinsic as _intrinsic

Function = TypeVar("Function", bound=Callable[..., Any])

WORTH_COMPILING = 3 * 2**15  # cells, for a kernel that only does faster what NumPy can do

# An intrinsic is called without its first parameter, which type checkers cannot follow.
intrinsic: Any = _intrinsic


def jit(function: Function, **options: Any) -> Function:
    """Compile on first call, release the GIL, and cache on disk if any folder is writable."""
    options = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, **options}
    try:
        return cast(Function, numba.njit(cache=True, **options)(function))
    except RuntimeError:
        return cast(Function, numba.njit(**options)(function))


def jit_sums(function: Function) -> Function:
    """Like `jit`, but sums may be reordered, which lets them run in vector lanes."""
    return jit(function, fastmath={"reassoc", "contract"})


def jit_inline(function: Function) -> Function:
    """Like `jit`, for a helper that only kernels call. It compiles faster, and costs no call."""
    return jit(function, forceinline=True, no_cpython_wrapper=True)


def jit_part(function: Function) -> Function:
    """For a helper that is called in one place. It is compiled only there, with those options."""
    return cast(Function, numba.njit(inline="always")(function))


@contextmanager
def on_first_compile(callback: Callable[[], object]) -> Iterator[None]:
    """Call back once if a kernel has to be compiled, rather than loaded from the cache."""
    pending = [callback]

    class Listener(event.Listener):
        def on_start(self, _: object) -> None:
            if pending:
                pending.pop()()

        def on_end(self, _: object) -> None:
            pass

    with event.install_listener("numba:compile", Listener()):
        yield
