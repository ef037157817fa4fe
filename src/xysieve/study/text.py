"""Delimited text, plain or compressed, with the dialects of GEO, GCT and PLINK."""

import bz2
import gzip
import io
import lzma
import zlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import IO

import numpy as np

from xysieve.core.arrays import Array, Floats, Indices
from xysieve.core.errors import InputError
from xysieve.core.source import Loader
from xysieve.study.grid import Grid
from xysieve.study.layout import Layout, find_layout
from xysieve.study.records import (
    HEAD_RECORDS,
    Record,
    find_delimiter,
    is_blank,
    is_comment,
    split_records,
)
from xysieve.study.rows import GridBuilder, Hints, RowParser, take_head
from xysieve.study.stores import (
    Selection,
    Store,
    collected,
    comfortable_bytes,
    indexer,
    pick,
)

COMPRESSED: dict[str, Callable[..., IO[str]]] = {
    ".gz": gzip.open,
    ".bgz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
}
FAMILY_COLUMNS = ["FID", "IID", "PAT", "MAT", "SEX"]

_PLINK_SUFFIXES = (".fam", ".phe", ".phen", ".pheno", ".cov", ".covar", ".qcovar", ".eigenvec")
_DELIMITER_NAMES = {"\t": "tab", ";": "semicolon", ",": "comma", "|": "bar", " ": "space"}


def read_text(path: Path, name: str, hints: Hints) -> Grid:
    """Read a text table in one pass. The numbers of a large, long one stay in the file."""
    opener = COMPRESSED.get(path.suffix.lower(), open)
    try:
        with opener(path, "rt", encoding="utf-8-sig", newline="\n") as file:
            return _read(_lines_of(file), path, name, hints)
    except UnicodeDecodeError:
        raise InputError(f"{name} is not UTF-8 text: save it as UTF-8") from None
    except (EOFError, zlib.error, lzma.LZMAError, gzip.BadGzipFile) as error:
        raise InputError(f"{name} is cut short or damaged: {error}") from None


def _lines_of(file: IO[str]) -> Iterator[str]:
    """Lines with any of the three endings. Python finds a line feed alone several times faster."""
    for line in file:
        if line.find("\r", 0, -2) < 0:
            yield line
        else:
            yield from io.StringIO(line, newline="")


def _read(file: Iterator[str], path: Path, name: str, hints: Hints) -> Grid:
    lines = _first_lines(file)
    delimiter = find_delimiter(lines)
    records = split_records(chain(lines, file), delimiter, name)
    head = take_head(records)
    size = _gct_size(head)
    if is_geo := any(line.startswith("!series_matrix_table_begin") for line in lines):
        records = _to_end_marker(head, records, name)
    head = head[2:] if size else head
    layout = _with_plink_names(find_layout(head, name), path, hints.plink and delimiter in "\t ")
    parser = RowParser.of(name, head, layout, hints._replace(semicolons=delimiter == ";"))
    builder = GridBuilder(parser)
    numbers: Store
    if _stays_in_file(path, head[-1], layout.width):
        deque(builder.numbers(head, records), maxlen=0)
        numbers = TextRows.of(path, delimiter, parser, builder.places[:, 1:])
    else:
        numbers = builder.collect(head, records)
    grid = builder.grid(f"{_DELIMITER_NAMES[delimiter]}-separated text", numbers)
    if is_geo:
        return replace(grid, format="GEO series matrix", samples_in="columns")
    return _as_gct(grid, *size) if size else grid


def _first_lines(file: Iterator[str]) -> list[str]:
    lines, count = [], 0
    for line in file:
        lines.append(line)
        count += not (is_blank(line) or is_comment(line)) and 1 + len(line) // 100_000
        if count >= HEAD_RECORDS and len(lines) > 5:
            break
    return lines


def _with_plink_names(layout: Layout, path: Path, beside_plink: bool) -> Layout:
    """PLINK's sample files need no header: they start with FID and IID."""
    suffix = path.suffix.lower()
    ids = FAMILY_COLUMNS if suffix == ".fam" else FAMILY_COLUMNS[:2]
    if layout.header or layout.width <= len(ids) or not (beside_plink or suffix in _PLINK_SUFFIXES):
        return layout
    return replace(layout, header=ids + [f"V{i + 1}" for i in range(layout.width - len(ids))])


def _to_end_marker(head: list[Record], rest: Iterable[Record], name: str) -> Iterator[Record]:
    marker = "!series_matrix_table_end"
    if any(record.text.startswith(marker) for record in head):
        return
    record = head[-1]
    for record in rest:
        if record.text.startswith(marker):
            return
        yield record
    raise InputError(f"{name} is cut short: it ends at line {record.line}, before {marker}")


def _gct_size(head: list[Record]) -> list[int]:
    """The counts in a GCT file's second line, or nothing for another file."""
    if len(head) < 2 or head[0].text.strip() not in ("#1.2", "#1.3"):
        return []
    counts = head[1].text.split()
    return list(map(int, counts)) if len(counts) in (2, 4) and "".join(counts).isdecimal() else []


def _as_gct(grid: Grid, features: int, samples: int, columns: int = 1, rows: int = 0) -> Grid:
    found = grid.shape[0] - rows, grid.shape[1] - columns - 1
    if found != (features, samples):
        raise InputError(
            f"{grid.name} is cut short or was edited: line 2 promises {features:,} features and "
            f"{samples:,} samples, and it holds {found[0]:,} and {found[1]:,}"
        )
    if grid.row_names is not grid.label_at(0):
        raise InputError(f"{grid.name} is no GCT file: its first column must name the features")
    return replace(grid, format="GCT", samples_in="columns", declared=(rows, columns + 1))


def _stays_in_file(path: Path, row: Record, width: int) -> bool:
    """Whether a file can be read at any place, is large, and has more rows than columns."""
    if path.suffix.lower() in COMPRESSED or not path.is_file():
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
