"""The grid of a text file or a sheet, with the dialects of GEO, GCT and PLINK."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from xysieve.core.arrays import Floats, Indices, Mask
from xysieve.core.errors import InputError
from xysieve.io.contents import Request
from xysieve.io.formats.excel import Sheet
from xysieve.io.names import tidy
from xysieve.io.stores import Store, collected
from xysieve.io.text.files import TextRows, stays_in_file
from xysieve.io.text.records import JOINT, Record, is_blank, is_comment, split_records
from xysieve.io.text.rows import Chunk, Layout, RowParser
from xysieve.study.infer import header, plink
from xysieve.study.infer.grid import Grid, NonNumbers, is_mostly_text
from xysieve.study.infer.labels import Label

_DELIMITER_NAMES = {"\t": "tab", ";": "semicolon", ",": "comma", "|": "bar", " ": "space"}


def sheet_grid(records: Sheet, request: Request) -> Grid:
    """Lay out a sheet as text is."""
    head = header.take_head(records)
    builder = GridBuilder(head, header.find_layout(head, request.name), request)
    return builder.grid("Excel", collected(builder.numbers(records), builder.parser.layout.width))


def text_grid(file: Iterator[str], path: Path, request: Request) -> Grid:
    """Read a text table in one pass. The numbers of a large, long one stay in the file."""
    name, lines = request.name, _first_lines(file)
    delimiter = header.find_delimiter(lines)
    records = split_records(chain(lines, file), delimiter, name)
    head = header.take_head(records)
    size = _gct_size(head)
    if is_geo := any(line.startswith("!series_matrix_table_begin") for line in lines):
        records = _to_end_marker(head, records, name)
    head = head[2:] if size else head
    plink.refuse_probabilities(head, name)
    known_ids = request.plink if delimiter in "\t " else ()
    layout = plink.with_header(header.find_layout(head, name), head, path, known_ids)
    builder = GridBuilder(head, layout, request, semicolons=delimiter == ";")
    chunks = builder.numbers(records)
    if stays_in_file(path, head[-1], layout.width):
        for _ in chunks:
            pass  # the builder notes the labels, and where each row lies
        numbers: Store = TextRows.of(path, delimiter, builder.parser, builder.places[:, 1:])
    else:
        numbers = collected(chunks, layout.width)
    grid = builder.grid(f"{_DELIMITER_NAMES[delimiter]}-separated text", numbers)
    if is_geo:
        return replace(grid, format="GEO series matrix", samples_in="columns")
    return _as_gct(grid, *size) if size else grid


def _first_lines(file: Iterator[str]) -> list[str]:
    lines, count = [], 0
    for line in file:
        lines.append(line)
        if not (is_blank(line) or is_comment(line)):
            count += 1 + len(line) // 100_000  # a very long line counts as several
        if count >= header.HEAD_RECORDS and len(lines) > 5:
            break
    return lines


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
    return replace(grid, format="GCT", samples_in="columns", leading=(rows, columns + 1))


class GridBuilder:
    """One pass over a table's rows, which keeps everything but the numbers themselves."""

    def __init__(
        self, head: list[Record], layout: Layout, request: Request, semicolons: bool = False
    ) -> None:
        self._head = head[layout.start :]
        rows = [record.text.split(JOINT) for record in layout.body(self._head, request.name)]
        labels = header.find_labels(layout.header, rows, request.labels)
        notation = header.find_notation(rows, labels, request.decimal, semicolons)
        self.parser = RowParser(request.name, layout, np.array(labels, dtype=np.intp), notation)
        self._count = 0
        self._places: list[Indices] = []
        self._labels: dict[int, list[str]] = {position: [] for position in labels}
        self._word_places: list[Indices] = []
        self._word_texts: list[pa.Array] = []
        self._text_rows: list[Mask] = []
        self._column_numbers = np.zeros(layout.width, dtype=np.intp)

    def numbers(self, rest: Iterable[Record]) -> Iterator[Floats]:
        """Go through the rows, and yield their numbers."""
        for chunk in self.parser.chunks(chain(self._head, rest)):
            self._note(chunk)
            self._places.append(np.array([record[1:] for record in chunk.records]))
            self._count += len(chunk.records)
            yield chunk.numbers

    def _note(self, chunk: Chunk) -> None:
        count, width = chunk.numbers.shape
        for position, texts in self._labels.items():
            texts += chunk.cells.take(np.arange(count) * width + position).to_pylist()
        places = np.flatnonzero(chunk.non_numbers)
        self._word_places.append(places + self._count * width)
        self._word_texts.append(chunk.cells.take(places))
        non_numbers, numbers = chunk.non_numbers.copy(), ~np.isnan(chunk.numbers)
        self._column_numbers += numbers.sum(axis=0)
        non_numbers[:, self.parser.labels] = numbers[:, self.parser.labels] = False
        counts = [np.count_nonzero(cells, axis=1) for cells in (non_numbers, numbers)]
        self._text_rows.append(is_mostly_text(*counts))

    @property
    def places(self) -> Indices:
        """Each row's line number, first byte and end."""
        return np.concatenate(self._places)

    def grid(self, format: str, numbers: Store) -> Grid:
        layout = self.parser.layout
        names = tidy(layout.header or [""] * layout.width)
        rows, columns = np.divmod(np.concatenate(self._word_places), layout.width)
        column_words = np.bincount(columns, minlength=layout.width)
        is_empty = (names == "") & (column_words + self._column_numbers == 0)
        return Grid(
            name=self.parser.name,
            format=format,
            numbers=numbers,
            columns=names if layout.header else None,
            labels=tuple(
                Label(names[position], pd.Index(texts, dtype=object), position)
                for position, texts in self._labels.items()
            ),
            non_numbers=NonNumbers(rows, columns, pa.chunked_array(self._word_texts, pa.string())),
            text_rows=np.flatnonzero(np.concatenate(self._text_rows)),
            text_columns=np.flatnonzero(is_mostly_text(column_words, self._column_numbers)),
            empty_columns=np.flatnonzero(is_empty),
            line_numbers=self.places[:, 0],
            is_file=True,
            decimal=self.parser.notation.decimal,
        )
