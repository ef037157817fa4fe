"""The grid of any input. Where the format has types, only its labels are left to find."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from xysieve.core.arrays import Indices
from xysieve.io.cells import as_text, parse_values
from xysieve.io.contents import Matrix, Request
from xysieve.io.names import fold, header_of
from xysieve.io.registry import name_of_files, opened
from xysieve.io.text.files import TextFile
from xysieve.study.infer import plink
from xysieve.study.infer.grid import Grid, NonNumbers, is_mostly_text
from xysieve.study.infer.labels import Label, at_edge
from xysieve.study.infer.recognition import as_tools_write
from xysieve.study.infer.text import sheet_grid, text_grid
from xysieve.study.infer.vocabulary import is_known_label


def open_grid(data: Any, request: Request) -> Grid:
    """Open a file or an object. Messages call a file by its path."""
    name = name_of_files(data)
    request = request._replace(name=name or request.name)
    return plink.with_gaps(as_tools_write(_open(data, request, is_file=name is not None)))


def _open(data: Any, request: Request, is_file: bool) -> Grid:
    with opened(data, request) as (format, contents):
        if isinstance(contents, TextFile):
            return text_grid(contents)
        if not isinstance(contents, Matrix):
            return sheet_grid(contents, request)
    index = contents.index
    grid = Grid(
        request.name,
        format.name,
        contents.numbers,
        contents.columns,
        (*_labels_beside(contents), *_labels_within(contents, request)),
        annotations=contents.column_annotations,
        is_file=is_file,
        typed=True,
        has_index=index is not None and not (index.name is None and index.dtype.kind in "iu"),
        by_position=format.by_position,
        declares_ids=format.declares_ids,
        samples_in="rows" if format.declares_ids else None,
    )
    parsed = _with_words(grid, np.array(contents.words, dtype=np.intp), request)
    # An array has no rows or columns of text to set apart: all its cells are data.
    return replace(grid, non_numbers=parsed.non_numbers) if index is None else parsed


def _labels_beside(matrix: Matrix) -> Iterator[Label]:
    """The index, as a whole and level by level, and the annotations of the rows."""
    index = matrix.index
    if isinstance(index, pd.MultiIndex):
        yield Label("", index.to_flat_index(), is_index=True)
        for level in map(index.get_level_values, range(index.nlevels)):
            yield Label(as_text(level.name), level)
    elif index is not None:
        yield Label(as_text(index.name), index, is_index=True)
    if matrix.row_annotations is not None:
        for name, column in matrix.row_annotations.items():
            yield Label(str(name), _as_labels(column))
    yield from (Label("IID", ids) for ids in matrix.other_ids)


def _labels_within(matrix: Matrix, request: Request) -> Iterator[Label]:
    """The columns that may name or describe the rows. Floats do only if they are asked for."""
    if matrix.read_columns is None or not (matrix.not_floats or request.labels):
        return
    width = matrix.numbers.shape[1]
    names = header_of(pd.RangeIndex(width) if matrix.columns is None else matrix.columns).to_numpy()
    labels = set(matrix.words)
    labels |= {i for i in matrix.not_floats if at_edge(i, width) or is_known_label(names[i])}
    if asked := set(map(fold, request.labels)):
        labels |= {i for i, name in enumerate(names) if fold(name) in asked}
    for position, column in zip(sorted(labels), matrix.read_columns(sorted(labels)), strict=True):
        values = _as_labels(column)
        # Categories, and strings that repeat, stay categories even where they look like numbers.
        repeats = values.inferred_type == "string" and 2 * values.nunique() <= len(values)
        categorical = repeats or isinstance(column.dtype, pd.CategoricalDtype)
        yield Label(names[position], values, position, categorical=categorical, typed=True)


def _as_labels(column: Any) -> pd.Index:
    """Cells that cannot be compared, such as lists, become their text."""
    values = pd.Index(column, dtype=object if column.dtype.kind == "S" else None)
    if values.dtype != object or values.inferred_type == "string":
        return values
    is_plain = np.fromiter(map(pd.api.types.is_hashable, values), bool)
    return values if is_plain.all() else values.where(is_plain, [*map(str, values)])


def _with_words(grid: Grid, columns: Indices, request: Request) -> Grid:
    """Parse the columns that are not of a numeric type, all of which are among the labels."""
    if not len(columns):
        return grid
    labels = {label.position: label.values for label in grid.labels}
    values = np.column_stack([labels[column].to_numpy(dtype=object) for column in columns])
    numbers, non_numbers, texts = parse_values(values, request.decimal)
    if (matrix := grid.numbers.at_hand()) is not None:  # a store on disk parses them as it reads
        matrix[:, columns] = numbers
    filled = ~np.isnan(numbers)
    is_text = is_mostly_text(non_numbers.sum(axis=0), filled.sum(axis=0))
    # Rows are judged by the columns that are mostly numbers, as are all that were not parsed.
    numeric = non_numbers.sum(axis=0) <= filled.sum(axis=0)
    row_numbers = filled[:, numeric].sum(axis=1) + grid.shape[1] - len(columns)
    rows, places = np.nonzero(non_numbers)
    return replace(
        grid,
        non_numbers=NonNumbers(rows, columns[places], pa.chunked_array([texts])),
        text_rows=np.flatnonzero(is_mostly_text(non_numbers[:, numeric].sum(axis=1), row_numbers)),
        text_columns=columns[is_text],
    )
