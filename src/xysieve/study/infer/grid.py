"""Any input as rows and columns of cells, before it is known where its samples are."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import count
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from xysieve.core.arrays import Array, Indices, Mask
from xysieve.core.errors import spelled
from xysieve.io.cells import GAP_WORDS, NUMBER, WHOLE, as_text
from xysieve.io.names import fold, header_of, tidy
from xysieve.io.stores import NOWHERE, Selection, Store, as_indices
from xysieve.study.infer.labels import Label, choose_row_names, positions_of
from xysieve.study.infer.names import Names
from xysieve.study.infer.vocabulary import fitting

_INFINITE = re.compile(r"(?i)[+−-]?(inf|infinity|[0-9.]+e\+?[0-9]{3,})")


@dataclass(frozen=True, eq=False)
class NonNumbers:
    """The cells that hold neither a finite number nor a gap. They matter only inside the data."""

    rows: Indices = field(default_factory=NOWHERE.copy)
    columns: Indices = field(default_factory=NOWHERE.copy)
    texts: pa.ChunkedArray = field(default_factory=lambda: pa.chunked_array([], pa.string()))

    def __len__(self) -> int:
        return len(self.rows)

    def within(self, rows: Selection, columns: Selection) -> "NonNumbers":
        """Those that lie in these rows and columns."""
        if not self:
            return self
        in_rows = np.isin(self.rows, as_indices(rows))
        return self._where(in_rows & np.isin(self.columns, as_indices(columns)))

    def faults(self) -> "NonNumbers":
        """Those that cannot stand among numbers."""
        words = pc.utf8_lower(pc.utf8_trim_whitespace(self.texts))
        return self._where(
            ~pc.match_substring_regex(words, f"^(?:{GAP_WORDS})$").to_numpy(zero_copy_only=False)
        )

    def _where(self, kept: Mask) -> "NonNumbers":
        return NonNumbers(self.rows[kept], self.columns[kept], self.texts.filter(kept))

    def text(self, most: int | None = None) -> pd.Index:
        """What they say."""
        return tidy(self.texts[:most].to_pylist())


class Lines(NamedTuple):
    """Some rows and some columns of a grid."""

    rows: Indices = NOWHERE
    columns: Indices = NOWHERE


def is_mostly_text(non_numbers: Array, numbers: Array) -> Mask:
    """From their counts of each kind of cell, which rows or columns are text."""
    return non_numbers > 9 * numbers


@dataclass(frozen=True, eq=False)
class Grid:
    """The cells of one input. Text is NaN in `numbers`, and kept in `labels` and `non_numbers`."""

    name: str  # the file as its user gave it, or the argument's name
    format: str
    numbers: Store
    columns: pd.Index | None = None  # their names, of any type; `header` has them as text
    labels: tuple[Label, ...] = ()
    searchable: Names | None = None  # the header, if it has been prepared for searches
    non_numbers: NonNumbers = field(default_factory=NonNumbers)
    text_rows: Indices = field(default_factory=NOWHERE.copy)
    text_columns: Indices = field(default_factory=NOWHERE.copy)
    empty_columns: Indices = field(default_factory=NOWHERE.copy)  # without name or values
    # What the format, or the tool that wrote it, says of its rows and columns:
    apart: Lines = field(default_factory=Lines)  # these describe the others, and are no data
    passed_over: Lines = field(default_factory=Lines)  # like samples, but not of the study
    blocks: tuple[Indices, ...] = ()  # if several quantities were measured, the columns of each
    naming_column: int | None = None  # the one that names the features
    above: tuple[str, ...] = ()  # the names of the first rows, if those stood above the header
    other_headers: tuple[Label, ...] = ()  # those of them that hold ids of the samples
    annotations: pd.DataFrame | None = None  # of the columns, where the format keeps them apart
    line_numbers: Indices | None = None
    decimal: str = "."
    is_sheet: bool = False
    has_index: bool = False  # whether its ids are declared, as those of a frame's index are
    is_file: bool = False
    typed: bool = False  # whether its cells have types, unlike those of text and workbooks
    by_position: bool = False  # these two as its `Format` has them
    declares_ids: bool = False
    samples_in: str | None = None  # these three, if the format or the user says so
    id_column: str | None = None
    by: str | None = None

    @property
    def shape(self) -> tuple[int, int]:
        return self.numbers.shape

    @property
    def is_bare(self) -> bool:
        """Whether it is an array, which has no labels, so that all its cells are data."""
        return self.format == "array"

    def setting_apart(self, rows: Iterable[int] = (), columns: Iterable[int] = ()) -> "Grid":
        """The grid in which these, too, are no data."""
        more = [np.fromiter(positions, np.intp) for positions in (rows, columns)]
        if not any(map(len, more)):
            return self
        return replace(self, apart=Lines(*map(np.union1d, self.apart, more)))

    @cached_property
    def header(self) -> pd.Index | None:
        return None if self.columns is None else header_of(self.columns)

    @property
    def first_column(self) -> int:
        return next(column for column in count() if column not in self.empty_columns)

    @cached_property
    def row_names(self) -> Label | None:
        """The label that names the rows, if these are features."""
        if self.naming_column is not None:
            column = self.naming_column
            return self.label_at(column) or Label("", self.column_text(column), column)
        grouping = self.label(self.by) if self.by else None
        header = self.header if self.label_at(0) else None  # it is needed only to judge that one
        return choose_row_names([x for x in self.labels if x is not grouping], header)

    @property
    def row_name_text(self) -> pd.Index | None:
        """The name of each row, if these are features."""
        if self.row_names is None:
            return None
        names = self.row_names.text
        return tidy([*self.above, *names[len(self.above) :]]) if self.above else names

    @cached_property
    def void_columns(self) -> Indices:
        """The empty columns, and the row numbers that R or pandas wrote, perhaps of a subset."""
        first = self.label_at(0)
        if first is None or self.columns is None:
            return self.empty_columns
        numbering = first.is_counter or (not first.name and fitting(first.text, WHOLE).all())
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
        labels = (*self.labels, *self.other_headers)
        return next((label for label in labels if fold(label.name) == fold(name)), None)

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
        non_numbers = self.non_numbers.within(rows, columns)
        cells[non_numbers.rows - rows[0], non_numbers.columns - columns[0]] = non_numbers.text()
        return pd.Index(cells.ravel(), dtype=object)

    def row_place(self, row: int) -> str:
        """Where a user finds a row."""
        if self.line_numbers is None:
            return f"row {row + self.is_file}"
        return f"{'row' if self.is_sheet else 'line'} {self.line_numbers[row]}"

    def complaint(self, non_numbers: NonNumbers, row_names: pd.Index | None) -> str:
        """Name the first of these cells, and say what is wrong with it."""
        row = non_numbers.rows[0]
        column = non_numbers.columns[0]
        text = non_numbers.text(1)[0]
        foreign_mark = r",|\..*\." if self.decimal == "." else r"\."
        if NUMBER.fullmatch(text) and re.search(foreign_mark, text):
            options = f"{spelled('decimal', ',')} or {spelled('decimal', '.')}"
            problem = f"has an unclear decimal mark: write all numbers alike, or set {options}"
        else:
            fault = "infinite" if _INFINITE.fullmatch(text) else "not a number"
            problem = f"is {fault}: correct it, or leave it empty"
        whose = "" if row_names is None else f" ({row_names[row]!r})"
        others = f" ({len(non_numbers):,} such cells)" if len(non_numbers) > 1 else ""
        name = "" if self.header is None else self.header[column]
        place = f"{self.row_place(row)}{whose}, column {name or int(column + self.is_file)!r}"
        return f"{self.name}, {place}: {text[:60]!r} {problem}{others}"
