"""Any input as rows and columns of cells, before it is known where its samples are."""

import re
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from xysieve.core.arrays import Array, Indices, Mask
from xysieve.core.errors import spelled
from xysieve.study.cells import GAP_WORDS, NUMBER, WHOLE, as_text
from xysieve.study.labels import Label, choose_row_names, positions_of
from xysieve.study.names import fold, named, tidy
from xysieve.study.stores import Store

NOWHERE: Indices = np.empty(0, dtype=np.intp)


@dataclass(frozen=True, eq=False)
class Strays:
    """The cells that hold neither a finite number nor a gap. They matter only inside the data."""

    rows: Indices = field(default_factory=NOWHERE.copy)
    columns: Indices = field(default_factory=NOWHERE.copy)
    texts: pa.ChunkedArray = field(default_factory=lambda: pa.chunked_array([], pa.string()))

    def __len__(self) -> int:
        return len(self.rows)

    def within(self, rows: Indices, columns: Indices) -> "Strays":
        """Those that lie in these rows and columns."""
        if not self:
            return self
        return self._where(np.isin(self.columns, columns) & np.isin(self.rows, rows))

    def faults(self) -> "Strays":
        """Those that cannot stand among numbers."""
        if not self:
            return self
        words = pc.utf8_lower(pc.utf8_trim_whitespace(self.texts))
        return self._where(~pc.is_in(words, pa.array(GAP_WORDS)).to_numpy(zero_copy_only=False))

    def _where(self, kept: Mask) -> "Strays":
        return Strays(self.rows[kept], self.columns[kept], self.texts.filter(kept))

    def text(self, most: int | None = None) -> pd.Index:
        """What they say."""
        return tidy(self.texts[:most].to_pylist())


def wordy(strays: Array, numbers: Array) -> Mask:
    """From their counts of each kind of cell, which rows or columns are text."""
    return strays > 9 * numbers


@dataclass(frozen=True, eq=False)
class Grid:
    """The cells of one input. Text is NaN in `numbers`, and is kept in `labels` and `strays`."""

    name: str  # the file as its user gave it, or the argument's name
    format: str
    numbers: Store
    header: pd.Index | None = None
    labels: tuple[Label, ...] = ()
    strays: Strays = field(default_factory=Strays)
    text_rows: Indices = field(default_factory=NOWHERE.copy)
    text_columns: Indices = field(default_factory=NOWHERE.copy)
    empty_columns: Indices = field(default_factory=NOWHERE.copy)  # without name or values
    declared: tuple[int, int] = (0, 0)  # leading rows and columns that the format calls no data
    annotations: pd.DataFrame | None = None  # of the columns, where the format keeps them apart
    line_numbers: Indices | None = None
    decimal: str = "."
    is_file: bool = False
    by_position: bool = False  # whether, lacking ids, it pairs with any input of its length
    samples_in: str | None = None  # these three, if the format or the user says so
    id_column: str | None = None
    by: str | None = None

    @property
    def shape(self) -> tuple[int, int]:
        return self.numbers.shape

    @property
    def first_column(self) -> int:
        return next(column for column in count() if column not in self.empty_columns)

    @cached_property
    def row_names(self) -> Label | None:
        """The label that names the rows, if these are features."""
        grouping = self.label(self.by) if self.by else None
        return choose_row_names([x for x in self.labels if x is not grouping], self.header)

    @cached_property
    def void_columns(self) -> Indices:
        """The empty columns, and the row numbers that R or pandas wrote, perhaps of a subset."""
        first = self.label_at(0)
        if first is None or self.header is None:
            return self.empty_columns
        numbering = first.is_counter or (not first.name and named(first.text, WHOLE).all())
        return np.union1d(self.empty_columns, [0]) if numbering else self.empty_columns

    @property
    def naming_columns(self) -> Indices:
        """If the rows are features, the columns that are neither samples nor annotations."""
        return np.union1d(self.void_columns, positions_of([self.row_names]))

    @cached_property
    def is_plink(self) -> bool:
        """Whether it names its samples as PLINK does."""
        return self.label("IID") is not None

    def label(self, name: str) -> Label | None:
        """The label of this name, in any letter case."""
        return next((label for label in self.labels if fold(label.name) == fold(name)), None)

    def label_at(self, column: int) -> Label | None:
        return next((label for label in self.labels if label.position == column), None)

    def column_text(self, column: int) -> pd.Index:
        """The cells of a column, as text."""
        if label := self.label_at(column):
            return label.text
        return self._text(np.arange(self.shape[0]), np.array([column]))

    def row_text(self, row: int) -> pd.Index:
        """The cells of a row, as text."""
        return self._text(np.array([row]), np.arange(self.shape[1]))

    def _text(self, rows: Indices, columns: Indices) -> pd.Index:
        numbers = self.numbers.loader(rows, columns)()
        cells = np.array([[as_text(number) for number in row] for row in numbers], dtype=object)
        strays = self.strays.within(rows, columns)
        cells[strays.rows - rows[0], strays.columns - columns[0]] = strays.text()
        return pd.Index(cells.ravel(), dtype=object)

    def row_place(self, row: int) -> str:
        """Where a user finds a row."""
        if self.line_numbers is None:
            return f"row {row + self.is_file}"
        return f"{'row' if self.format == 'Excel' else 'line'} {self.line_numbers[row]}"

    def column_place(self, column: int) -> str:
        """Where a user finds a column."""
        if self.header is not None and self.header[column]:
            return f"column {self.header[column]!r}"
        return f"column {column + self.is_file}"

    def complaint(self, strays: Strays, row_names: pd.Index | None) -> str:
        """Name the first of some strays, and say what is wrong with it."""
        row, column, text = strays.rows[0], strays.columns[0], strays.text(1)[0]
        foreign_mark = r",|\..*\." if self.decimal == "." else r"\."
        if NUMBER.fullmatch(text) and re.search(foreign_mark, text):
            problem = (
                "has an unclear decimal mark: write all numbers alike, or set "
                f"{spelled('decimal', ',')} or {spelled('decimal', '.')}"
            )
        else:
            infinite = re.fullmatch(r"(?i)[+−-]?(inf|infinity|[0-9.]+e\+?[0-9]{3,})", text)
            problem = (
                f"is {'infinite' if infinite else 'not a number'}: correct it, or leave it empty"
            )
        whose = "" if row_names is None else f" ({row_names[row]!r})"
        others = f" ({len(strays):,} such cells)" if len(strays) > 1 else ""
        place = f"{self.name}, {self.row_place(row)}{whose}, {self.column_place(column)}"
        return f"{place}: {text[:60]!r} {problem}{others}"
