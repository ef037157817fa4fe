"""Text files, plain or compressed: their lines, and the rows that stay in a large one."""

import bz2
import gzip
import io
import lzma
import zlib
from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np

from xysieve.core.arrays import Array, Floats, Indices
from xysieve.core.errors import InputError, spelled
from xysieve.core.source import Loader
from xysieve.io.contents import Request
from xysieve.io.stores import Selection, Store, collected, comfortable_bytes, indexer, pick
from xysieve.io.text.records import Record, split_records
from xysieve.io.text.rows import RowParser

COMPRESSED: dict[str, Callable[..., IO[str]]] = {
    ".gz": gzip.open,
    ".bgz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
}


# bgzip marks its blocks in the gzip header's extra field, and ends a file with an empty block.
_BGZF_MARK = b"BC\x02\x00"
_BGZF_END = bytes.fromhex("1f8b08040000000000ff0600424302001b0003000000000000000000")


def require_bgzf_end(path: Path, name: str) -> None:
    """Refuse a bgzip file that was cut between two blocks, since it unpacks without an error."""
    if not path.is_file():  # a pipe can be read but once
        return
    with path.open("rb") as file:
        if (start := file.read(16))[:4] != _BGZF_END[:4] or start[12:] != _BGZF_MARK:
            return
        file.seek(max(path.stat().st_size - len(_BGZF_END), 0))
        if file.read() != _BGZF_END:
            raise InputError(
                f"{name} is cut short: it lacks the block with which bgzip ends a file"
            )


class TextFile(NamedTuple):
    """A file of which nothing is known but that it should be text."""

    path: Path
    request: Request

    def lines(self) -> Generator[str, None, None]:
        """Lines with any of the three endings."""
        require_bgzf_end(self.path, self.request.name)
        opener = COMPRESSED.get(self.path.suffix.lower(), open)
        name, encoding = self.request.name, self.request.encoding
        try:  # Python finds a line feed alone several times faster than any line end
            with opener(self.path, "rt", encoding=encoding or "utf-8-sig", newline="\n") as file:
                for line in file:
                    has_returns = line.find("\r", 0, -2) >= 0
                    yield from io.StringIO(line, newline="") if has_returns else (line,)
        except UnicodeError:
            raise InputError(
                f"{name} is not {encoding or 'UTF-8'} text: save it as UTF-8, or name its "
                f"encoding, as in {spelled('encoding', 'cp1252')}"
            ) from None
        except (EOFError, zlib.error, lzma.LZMAError, gzip.BadGzipFile) as error:
            raise InputError(f"{name} is cut short or damaged: {error}") from None


def stays_in_file(file: TextFile, row: Record, width: int) -> bool:
    """Whether a file can be read at any place, is large, and has more rows than columns."""
    path = file.path
    if file.request.encoding or path.suffix.lower() in COMPRESSED or not path.is_file():
        return False
    rows = path.stat().st_size / (row.stop - row.start)
    return rows > width and 8 * rows * width > comfortable_bytes()


@dataclass(frozen=True, eq=False)
class TextRows(Store):
    """The rows of a text file, parsed anew from their bytes whenever they are needed."""

    path: Path
    delimiter: str
    parser: RowParser
    spans: Indices  # each row's first byte and end

    @classmethod
    def of(cls, path: Path, delimiter: str, parser: RowParser, spans: Indices) -> "TextRows":
        with path.open(encoding="utf-8") as file:
            mark = 3 * (file.read(1) == "\ufeff")  # the records' offsets leave out this mark
        parser = replace(parser, layout=replace(parser.layout, header=None))
        return cls(path.resolve(), delimiter, parser, spans + mark)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.spans), self.parser.layout.width

    def loader(self, rows: Selection, columns: Selection) -> Loader:
        return partial(replace(self, spans=self.spans[indexer(rows)])._read, columns)

    def sliced_along(self, axis: int) -> Store:
        return collected(self._numbers(), self.shape[1]) if axis else self

    def _read(self, columns: Selection) -> Array:
        return np.concatenate([pick(part, range(len(part)), columns) for part in self._numbers()])

    def _numbers(self) -> Iterator[Floats]:
        records = split_records(self._lines(), self.delimiter, self.parser.name)
        return (chunk.numbers for chunk in self.parser.chunks(records))

    def _lines(self) -> Iterator[str]:
        with self.path.open("rb") as file:
            for start, stop in self.spans.tolist():
                file.seek(start)
                yield from io.StringIO(file.read(stop - start).decode(), newline="")
