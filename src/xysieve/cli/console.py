"""Messages and progress bars, all on standard error."""

import sys
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from xysieve.core.errors import printable


class Console:
    """Says each thing once, and nothing if it is quiet."""

    def __init__(self, quiet: bool) -> None:
        self.quiet = quiet
        self.bars: Any = None
        self._tasks: dict[str, Any] = {}
        self._said: set[str] = set()

    def say(self, *messages: str) -> None:
        for message in () if self.quiet else messages:
            if message not in self._said:
                self._said.add(message)
                print(printable(message), file=sys.stderr, flush=True)

    def progress(self, stage: str, done: int, total: int) -> None:
        if self.bars is not None:
            if stage not in self._tasks:
                self._tasks[stage] = self.bars.add_task(stage)
            self.bars.update(self._tasks[stage], completed=done, total=total)


@contextmanager
def console(quiet: bool) -> Iterator[Console]:
    """Turn warnings into plain lines, announce compilation, and on a terminal show progress."""
    from xysieve.core.jit import on_first_compile

    out = Console(quiet)
    with ExitStack() as stack:
        stack.enter_context(warnings.catch_warnings())
        warnings.showwarning = lambda message, *_, **__: out.say(f"Note: {message}")
        notice = "Compiling the kernels for this machine. Later runs will skip this."
        stack.enter_context(on_first_compile(lambda: out.say(notice)))
        if sys.stderr.isatty() and not quiet:
            import rich.console
            import rich.progress

            terminal = rich.console.Console(stderr=True, highlight=False, markup=False, emoji=False)
            bars = rich.progress.Progress(console=terminal, transient=True, redirect_stdout=False)
            out.bars = stack.enter_context(bars)
        yield out
