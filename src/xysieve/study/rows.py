"""Building a grid from records, a chunk at a time. Text files and spreadsheets share this."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from xysieve.core.arrays import Floats, Indices, Mask
from xysieve.study.cells import Notation, parse_numbers
from xysieve.study.grid import Grid, Strays, wordy
from xysieve.study.labels import Label
from xysieve.study.layout import Layout, data_cells, find_labels
from xysieve.study.names import tidy
from xysieve.study.records import HEAD_RECORDS, JOINT, Record, is_blank, is_comment
from xysieve.study.stores import Store, collected

_CHUNK_CHARACTERS = 1 << 20
_HEAD_CHARACTERS = 1 << 22
_FEWEST_HEAD_RECORDS = 12


class Hints(NamedTuple):
    """What the options and the other inputs say about a table."""

    labels: Sequence[str] = ()  # columns to keep as written
    decimal: str | None = None
    semicolons: bool = False  # which suggest decimal commas
    plink: bool = False  # whether a table without a header starts with FID and IID


def take_head(records: Iterator[Record]) -> list[Record]:
    """Enough records to see past any preamble into the table."""
    head, count, size = [], 0, 0
    for record in records:
        head.append(record)
        if JOINT in record.text and not (is_blank(record.text) or is_comment(record.text)):
            count, size = count + 1, size + len(record.text)
        if count >= (_FEWEST_HEAD_RECORDS if size > _HEAD_CHARACTERS else HEAD_RECORDS):
            break
        if len(head) >= 100 * HEAD_RECORDS:
            break
    return head


class Chunk(NamedTuple):
    """Some rows of a table, parsed."""

    records: list[Record]
    cells: pa.Array  # row after row
    numbers: Floats
    strays: Mask


@dataclass(frozen=True, eq=False)
class RowParser:
    """Parses the rows of one table. It is small, so that it can travel with a loader."""

    name: str
    layout: Layout
    labels: Indices
    notation: Notation

    @classmethod
    def of(cls, name: str, head: Sequence[Record], layout: Layout, hints: Hints) -> "RowParser":
        rows = [record.text.split(JOINT) for record in layout.body(head[layout.start :], name)]
        labels = find_labels(layout.header, rows, hints.labels)
        notation = Notation.of(data_cells(rows, labels), hints.decimal, hints.semicolons)
        return cls(name, layout, np.array(labels, dtype=np.intp), notation)

    def chunks(self, records: Iterable[Record]) -> Iterator[Chunk]:
        """Parse the rows among some records. Only an irregular group is checked row by row."""
        layout = self.layout
        for group in _in_groups(records):
            regular = layout.width == layout.written_width and not any(
                is_blank(record.text) or is_comment(record.text) for record in group
            )
            rows = _split(group) if regular else None
            if rows is None or (np.diff(rows.offsets) != layout.width).any():
                group = list(layout.body(group, self.name))
                rows = _split(group)
            if group:
                yield self._parse(group, rows.values)

    def _parse(self, records: list[Record], cells: pa.Array) -> Chunk:
        """Parse the labels apart from the rest, so that their words do not slow the numbers."""
        shape = len(records), self.layout.width
        in_labels = np.zeros(shape, dtype=bool)
        in_labels[:, self.labels] = True
        numbers, strays = parse_numbers(cells, self.notation, skip=in_labels.ravel())
        if len(self.labels):
            places = np.flatnonzero(in_labels)
            numbers[places], strays[places] = parse_numbers(cells.take(places), self.notation)
        return Chunk(records, cells, numbers.reshape(shape), strays.reshape(shape))


def _split(records: Sequence[Record]) -> pa.ListArray:
    return pc.split_pattern(pa.array([record.text for record in records], pa.string()), JOINT)


def _in_groups(records: Iterable[Record]) -> Iterator[list[Record]]:
    """Group records so that a group's cells stay in the processor's cache."""
    group, size = [], 0
    for record in records:
        group.append(record)
        size += len(record.text)
        if size > _CHUNK_CHARACTERS:
            yield group
            group, size = [], 0
    if group:
        yield group


class GridBuilder:
    """One pass over a table's rows, which keeps everything but the numbers themselves."""

    def __init__(self, parser: RowParser) -> None:
        self._parser = parser
        self._count = 0
        self._places: list[Indices] = []
        self._labels: dict[int, list[str]] = {int(position): [] for position in parser.labels}
        self._stray_places: list[Indices] = []
        self._stray_texts: list[pa.Array] = []
        self._text_rows: list[Mask] = []
        self._column_numbers = np.zeros(parser.layout.width, dtype=np.intp)

    def numbers(self, head: Sequence[Record], rest: Iterable[Record]) -> Iterator[Floats]:
        """Go through the rows, and yield their numbers."""
        for chunk in self._parser.chunks(chain(head[self._parser.layout.start :], rest)):
            self._note(chunk)
            self._places.append(np.array([record[1:] for record in chunk.records]))
            self._count += len(chunk.records)
            yield chunk.numbers

    def collect(self, head: Sequence[Record], rest: Iterable[Record]) -> Store:
        """Go through the rows, and keep their numbers."""
        return collected(self.numbers(head, rest), self._parser.layout.width)

    def _note(self, chunk: Chunk) -> None:
        count, width = chunk.numbers.shape
        for position, texts in self._labels.items():
            texts += chunk.cells.take(np.arange(count) * width + position).to_pylist()
        places = np.flatnonzero(chunk.strays)
        self._stray_places.append(places + self._count * width)
        self._stray_texts.append(chunk.cells.take(places))
        strays, numbers = chunk.strays.copy(), ~np.isnan(chunk.numbers)
        self._column_numbers += numbers.sum(axis=0)
        strays[:, self._parser.labels] = numbers[:, self._parser.labels] = False
        counts = [np.count_nonzero(cells, axis=1) for cells in (strays, numbers)]
        self._text_rows.append(wordy(*counts))

    @property
    def places(self) -> Indices:
        """Each row's line number, first byte and end."""
        return np.concatenate(self._places)

    def grid(self, format: str, numbers: Store) -> Grid:
        layout = self._parser.layout
        header = None if layout.header is None else tidy(layout.header)
        names = np.full(layout.width, "", dtype=object) if header is None else header.to_numpy()
        rows, columns = np.divmod(np.concatenate(self._stray_places), layout.width)
        column_strays = np.bincount(columns, minlength=layout.width)
        return Grid(
            name=self._parser.name,
            format=format,
            numbers=numbers,
            header=header,
            labels=tuple(
                Label(names[position], pd.Index(texts, dtype=object), position)
                for position, texts in self._labels.items()
            ),
            strays=Strays(rows, columns, pa.chunked_array(self._stray_texts, pa.string())),
            text_rows=np.flatnonzero(np.concatenate(self._text_rows)),
            text_columns=np.flatnonzero(wordy(column_strays, self._column_numbers)),
            empty_columns=np.flatnonzero(
                (names == "") & (column_strays + self._column_numbers == 0)
            ),
            line_numbers=self.places[:, 0],
            is_file=True,
            decimal=self._parser.notation.decimal,
        )
