"""The files that a job reads, which must be neither overwritten by it nor changed under it."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import fields
from pathlib import Path
from typing import Any

from xysieve.core.declaring import Options
from xysieve.core.errors import InputError
from xysieve.io.registry import files_of
from xysieve.io.wanted import is_list_file


def input_files(options: Options, *inputs: Any) -> list[Path]:
    """Every file behind these inputs, and behind the options that can name one."""
    named = []
    for option in fields(options):
        shown, value = option.metadata["values"].shown, getattr(options, option.name)
        if value is option.default or "FILE" not in shown:
            continue
        if "PATTERN" not in shown or is_list_file(value):
            named.append(value)
    return [path for data in (*inputs, *named) for path in files_of(data) if path.is_file()]


@contextmanager
def unchanged(options: Options, *inputs: Any) -> Iterator[None]:
    """Stop the job if one of its files has changed by its end. That also explains any error."""
    before = {path: _stamp(path) for path in input_files(options, *inputs)}

    def check() -> None:
        for path, stamp in before.items():
            if _stamp(path) != stamp:
                raise InputError(f"{path} changed while it was being read: run again")

    try:
        yield
    except Exception:
        check()
        raise
    check()


def _stamp(path: Path) -> tuple[int, int] | None:
    with suppress(OSError):
        status = path.stat()
        return status.st_size, status.st_mtime_ns
    return None
