"""Making a grid of the records of a text file or a sheet, in one pass."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np
import pandas as pd
import pyarrow as pa

from xysieve.core.arrays import Floats, Indices, Mask
from xysieve.io.cells import is_word
from xysieve.io.contents import Request
from xysieve.io.names import tidy
from xysieve.io.stores import Store
from xysieve.io.text.records import JOINT, Record
from xysieve.io.text.rows import Chunk, Layout, RowParser
from xysieve.study.infer.grid import Grid, NonNumbers, is_mostly_text
from xysieve.study.infer.header import find_labels, find_layout, find_notation, take_rows_above
from xysieve.study.infer.labels import Label
from xysieve.study.infer.levels import WIDEST_SHEET, are_doses
from xysieve.study.infer.tools import QIIME_DIRECTIVE, QIIME_TYPES, plain_names, tool_of
from xysieve.study.infer.vocabulary import SAMPLE_ID


@dataclass(frozen=True)
class Head:
    """What the first records say of a table."""

    layout: Layout
    records: list[Record]  # among which the layout finds it
    above: list[Record]  # rows about the samples that stand above the header
    types: dict[int, str]  # by column, those that the file declares

    @classmethod
    def of(cls, records: list[Record], name: str) -> "Head":
        directives = [x for x in records if x.text.startswith(QIIME_DIRECTIVE)]
        types = [x.cells for x in directives if x.cells[0] == QIIME_TYPES] or [[]]
        above, records = take_rows_above([x for x in records if x not in directives])
        layout = find_layout(records, name, starts_with_header=bool(above))
        declared = {column: kind.lower() for column, kind in enumerate(types[0]) if column and kind}
        return cls(layout, records, above, declared)

    @property
    def body(self) -> list[Record]:
        """The table's first rows."""
        return self.records[self.layout.start :]

    def cells_above(self) -> list[list[str]]:
        """The rows above the header, each as wide as the table."""
        width = self.layout.width
        return [(record.cells + [""] * width)[:width] for record in self.above]


class GridBuilder:
    """One pass over a table's rows, which keeps everything but the numbers themselves."""

    def __init__(
        self, head: Head, request: Request, semicolons: bool = False, gap_code: int | None = None
    ) -> None:
        self._head, layout = head, head.layout
        rows = [record.text.split(JOINT) for record in layout.body(head.body, request.name)]
        labels = set(find_labels(layout.header, rows, request.labels))
        if layout.width <= WIDEST_SHEET:
            labels |= {i for i in range(layout.width) if are_doses(row[i] for row in rows)}
        labels |= {
            i for i, kind in head.types.items() if kind == "categorical" and i < layout.width
        }
        labels -= {i for i, kind in head.types.items() if kind == "numeric"}
        notation = find_notation(rows, sorted(labels), request.decimal, semicolons)
        if tool := tool_of(layout.header or []):
            labels |= set(tool.labels(plain_names(layout.header or [])))
            notation = replace(notation, gaps=notation.gaps | set(tool.gaps))
        notation = replace(notation, gap_code=gap_code)
        self.parser = RowParser(request.name, layout, np.array(sorted(labels), np.intp), notation)
        self._count = 0
        self._places: list[Indices] = []
        self._labels: dict[int, list[str]] = {position: [] for position in sorted(labels)}
        self._word_places: list[Indices] = []
        self._word_texts: list[pa.Array] = []
        self._text_rows: list[Mask] = []
        self._column_numbers = np.zeros(layout.width, dtype=np.intp)

    def numbers(self, rest: Iterable[Record]) -> Iterator[Floats]:
        """Go through the rows, and yield their numbers. Those above the header come first."""
        head = self._head
        padding = JOINT * (head.layout.written_width - head.layout.width)
        above = [
            record._replace(text=JOINT.join(cells) + padding)
            for record, cells in zip(head.above, head.cells_above(), strict=True)
        ]
        for chunk in self.parser.chunks(chain(above, head.body, rest)):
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
        """The grid, once all rows are seen."""
        layout = self.parser.layout
        names = tidy(layout.header or [""] * layout.width)
        rows, columns = np.divmod(np.concatenate(self._word_places), layout.width)
        column_words = np.bincount(columns, minlength=layout.width)
        is_empty = (names == "") & (column_words + self._column_numbers == 0)
        labels = tuple(self._label(names[position], position) for position in self._labels)
        grid = Grid(
            name=self.parser.name,
            format=format,
            numbers=numbers,
            columns=names if layout.header else None,
            labels=labels,
            non_numbers=NonNumbers(rows, columns, pa.chunked_array(self._word_texts, pa.string())),
            text_rows=np.flatnonzero(np.concatenate(self._text_rows)),
            text_columns=np.flatnonzero(is_mostly_text(column_words, self._column_numbers)),
            empty_columns=np.flatnonzero(is_empty),
            line_numbers=self.places[:, 0],
            is_file=True,
            decimal=self.parser.notation.decimal,
        )
        categories = [i for i, x in zip(self._labels, labels, strict=True) if x.categorical]
        return _with_rows_above(grid.setting_apart(columns=categories), names, self._head)

    def _label(self, name: str, position: int) -> Label:
        cells = pd.Index(self._labels[position], dtype=object)
        if (code := self.parser.notation.gap_code) is not None and position:
            cells = cells.where(cells != str(code), "")
        is_category = self._head.types.get(position) == "categorical"
        return Label(name, cells, position, categorical=is_category)


def _with_rows_above(grid: Grid, header: pd.Index, head: Head) -> Grid:
    """Rows above the header describe the samples, and distinct ids or words may name them."""
    if not (rows := head.cells_above()):
        return grid
    corner = next(column for column, cell in enumerate(rows[0]) if cell)
    ids = [
        Label(row[corner], tidy([*header[: corner + 1], *row[corner + 1 :]]))
        for row in rows
        if 2 * len(set(row)) > len(row) - corner + 2
        and (SAMPLE_ID.fullmatch(row[corner]) or all(map(is_word, row[corner + 1 :])))
    ]
    ids.sort(key=lambda label: not SAMPLE_ID.fullmatch(label.name))
    return replace(
        grid.setting_apart(range(len(rows)), range(corner + 1)),
        samples_in="columns",
        above=tuple(row[corner] for row in rows),
        other_headers=tuple(ids),
    )
