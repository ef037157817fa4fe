"""A library's readers of one file, which stay open for just as long as blocks are being read."""

import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from threading import Semaphore
from typing import Any

from xysieve.core.errors import InputError
from xysieve.io.cells import as_text


@dataclass(eq=False)
class Readers:
    """How to open a file, which can take far longer than reading a block of it."""

    open: Callable[[], Any]
    name: str
    errors: tuple[type[Exception], ...]  # by which the library says that the file is damaged
    most: int = 1  # that may be open at once
    _pool: "weakref.ref[ReaderPool] | None" = field(default=None, init=False)

    def pool(self) -> "ReaderPool":
        """The pool that all living loaders share. It closes its readers with the last of them."""
        if self._pool is None or (pool := self._pool()) is None:
            self._pool = weakref.ref(pool := ReaderPool(self))
        return pool

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        return Readers, (self.open, self.name, self.errors, self.most)


class ReaderPool:
    """Open readers. Sent to another process, it opens its own."""

    def __init__(self, readers: Readers) -> None:
        self._readers, self._permits = readers, Semaphore(readers.most)
        self._idle: list[Any] = []

    @contextmanager
    def borrowed(self) -> Iterator[Any]:
        """A reader that no other thread is using."""
        with self._permits:
            try:
                reader = self._reader()
                yield reader
            except InputError:
                raise
            except self._readers.errors as error:
                name = self._readers.name
                raise InputError(f"{name} is cut short or damaged: {_reason(error)}") from None
            self._idle.append(reader)

    def _reader(self) -> Any:
        try:
            return self._idle.pop()
        except IndexError:
            return self._readers.open()

    def __reduce__(self) -> tuple[type, tuple[Readers]]:
        return ReaderPool, (self._readers,)


def _reason(error: Exception) -> str:
    """The first line of its message, which pgenlib gives as bytes."""
    return as_text(error.args[0] if error.args else error).strip().partition("\n")[0]
