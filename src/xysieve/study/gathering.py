"""Gathering covariates from several tables, and finding a column in whichever input has it."""

from collections.abc import Sequence
from dataclasses import replace
from difflib import get_close_matches
from typing import Any

import numpy as np
import pandas as pd

from xysieve.core.errors import InputError, listing
from xysieve.io.contents import Request
from xysieve.io.names import fold, make_unique
from xysieve.io.registry import is_file_name
from xysieve.study.covariates import Covariates
from xysieve.study.infer.axes import Axis, Trust
from xysieve.study.infer.inputs import open_grid
from xysieve.study.infer.labels import Label
from xysieve.study.table import Table

_MOST_SUGGESTED = 10_000  # names of one table that are compared with a mistyped one


def tables_and_names(covariates: Any) -> tuple[list[Any], list[str]]:
    """Part what was given as covariates into tables, and names of columns in other inputs."""
    if covariates is None:
        return [], []
    listed = isinstance(covariates, list | tuple | pd.Index) and not _are_values(covariates)
    items = list(covariates) if listed else [covariates]
    named = [isinstance(item, str) and not is_file_name(item) for item in items]
    tables = [item for item, is_name in zip(items, named, strict=True) if not is_name]
    return tables, [item for item, is_name in zip(items, named, strict=True) if is_name]


def _are_values(items: Sequence[Any]) -> bool:
    """Whether a list holds a value or a row for each sample, rather than tables and names."""
    if all(isinstance(item, str) for item in items):
        return len(set(items)) < len(items)
    cells = [x is None or (np.isscalar(x) and not isinstance(x, str)) or x is pd.NA for x in items]
    rows = [
        isinstance(x, list | tuple) or (isinstance(x, np.ndarray) and x.ndim == 1) for x in items
    ]
    return any(cells) or all(rows)


def added_up(tables: Sequence[Covariates]) -> Covariates:
    """The covariates of all tables. One that is given again with other values gets a number."""
    given = [(name, column) for table in tables for name, column in table.items()]
    unique = make_unique(pd.Index([name for name, _ in given], dtype=object))
    columns: dict[str, Any] = {}
    for own_name, (name, column) in zip(unique, given, strict=True):
        if name not in columns or not pd.Series(column).equals(pd.Series(columns[name])):
            columns[own_name] = column
    return columns


def find_column(name: str, tables: Sequence[Table], noun: str) -> tuple[int, Table, int]:
    """Which of the tables has a column, the table to read it from, and its variable there.

    It may stand beside the numbers, as in AnnData's obs or a .fam file. It is then read from a
    table of its own, which has the same rows.
    """
    for place, table in enumerate(tables):
        if beside := column_beside(name, table):
            return place, beside, 0
        if (found := _position(name, table.names)) is not None:
            return place, table, found
    known = [
        x for table in tables for x in [*columns_beside(table), *table.names[:_MOST_SUGGESTED]]
    ]
    close = get_close_matches(name, dict.fromkeys(known))
    hint = f"did you mean {listing(close)}?" if close else f"they have {listing(known)}"
    raise InputError(f"the inputs have no {noun} {name!r}: {hint}")


def column_beside(name: str, table: Table) -> Table | None:
    """A column that stands beside a table's numbers, as a table of its own."""
    beside = columns_beside(table)
    found = _position(name, pd.Index(list(beside), dtype=object))
    return None if found is None else _alone(table, list(beside.values())[found])


def columns_beside(table: Table) -> dict[str, pd.Series]:
    """An index is one of them if it sorts the samples into groups, rather than names them."""
    labels = () if table.axis.flipped else table.grid.labels
    outside = (x for x in labels if x.position is None and (not x.is_index or _groups(x, table)))
    return {label.name: pd.Series(label.values, name=label.name) for label in outside}


def _groups(index: Label, table: Table) -> bool:
    return bool(index.name) and index.values.has_duplicates and index.name not in table.names


def _alone(table: Table, column: pd.Series) -> Table:
    ids = tuple(replace(label, position=None) for label in table.axis.labels)
    return Table(
        Axis(open_grid(column, Request(table.grid.name)), "rows", Trust.NUMBERING, ids), "c"
    )


def _position(name: str, names: pd.Index) -> int | None:
    """In whatever letter case, if that is unambiguous."""
    found = np.flatnonzero(names == name)
    if not len(found):
        found = np.flatnonzero(names.map(fold) == fold(name))
    return int(found[0]) if len(found) == 1 else None


def genotyped_ids(x_axes: Sequence[Axis]) -> list[pd.Index]:
    """If X is PLINK's, the ids by which a table without a header shows what its columns are."""
    return (
        [axis.text for axis in x_axes if axis.trust is Trust.IDS] if x_axes[0].grid.is_plink else []
    )
