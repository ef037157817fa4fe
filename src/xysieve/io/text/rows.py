"""Parsing records into numbers, a chunk at a time, once the table's layout is known."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from xysieve.core.arrays import Floats, Indices, Mask
from xysieve.core.errors import InputError, counted
from xysieve.io.cells import Notation, parse_numbers
from xysieve.io.text.records import JOINT, Record, filled_width, is_blank, is_comment

_CHUNK_BYTES = 1 << 20  # so that a chunk's cells stay in the processor's cache


@dataclass(frozen=True)
class Layout:
    """Where a table starts among a file's records, and what its rows look like."""

    header: list[str] | None
    start: int  # the first record of the body
    width: int
    written_width: int  # with any trailing delimiters

    def body(self, records: Iterable[Record], name: str) -> Iterator[Record]:
        """The rows among these records, each with the table's number of cells."""
        for record in records:
            if (text := self._fitted(record, name)) is not None:
                yield record._replace(text=text)

    def _fitted(self, record: Record, name: str) -> str | None:
        """A record's text at the table's width, or None if it is blank or a comment."""
        text = record.text
        if is_blank(text):
            return None
        count = text.count(JOINT) + 1
        if is_comment(text) and (count < self.width or filled_width(record.cells) == 1 < count):
            return None
        if count == self.width == self.written_width:
            return text
        kept, *extra = text.rsplit(JOINT, max(count - self.width, 0))
        # With another number of trailing delimiters, an empty last cell may be a lost one.
        whole = count == self.written_width or kept.rpartition(JOINT)[2].strip()
        if count >= self.width and whole and is_blank("".join(extra)):
            return kept
        expected = self.width if count == self.written_width else self.written_width
        cause = "the file is cut short" if count < expected else "a cell holds the delimiter"
        raise InputError(
            f"{name}, line {record.line}: this row has {counted(count, 'cell')} where the table "
            f"has {expected:,}: the row is ragged, or {cause}"
        )


class Chunk(NamedTuple):
    """Some rows of a table, parsed."""

    records: list[Record]
    cells: pa.Array  # row after row
    numbers: Floats
    non_numbers: Mask


@dataclass(frozen=True, eq=False)
class RowParser:
    """Parses the rows of one table. It is small, so that it can travel with a loader."""

    name: str
    layout: Layout
    labels: Indices
    notation: Notation

    def chunks(self, records: Iterable[Record]) -> Iterator[Chunk]:
        """Parse the rows among some records. Only an irregular group is checked row by row."""
        layout = self.layout
        for _, adjacent in groupby(records, lambda record: record.start // _CHUNK_BYTES):
            group = list(adjacent)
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
        numbers, non_numbers = parse_numbers(cells, self.notation, skip=in_labels.ravel())
        if len(self.labels):
            places = np.flatnonzero(in_labels)
            numbers[places], non_numbers[places] = parse_numbers(cells.take(places), self.notation)
        return Chunk(records, cells, numbers.reshape(shape), non_numbers.reshape(shape))


def _split(records: Sequence[Record]) -> pa.ListArray:
    return pc.split_pattern(pa.array([record.text for record in records], pa.string()), JOINT)
