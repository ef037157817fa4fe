"""Parquet files. The labels are read at once, and the numbers when they are needed."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from xysieve.core.arrays import Array, Floats, Indices
from xysieve.core.errors import InputError
from xysieve.core.source import Loader
from xysieve.study.frames import (
    index_labels,
    label_of,
    label_positions,
    parse_values,
    with_words,
)
from xysieve.study.grid import Grid
from xysieve.study.names import tidy
from xysieve.study.rows import Hints
from xysieve.study.stores import Selection, Store, collected, indexer, pick

_BATCH_CELLS = 1 << 22


def read_parquet(path: Path, name: str, hints: Hints) -> Grid:
    """Open a table, with the index that pandas may have stored in it."""
    try:
        with _opened(path.resolve()) as file:
            return _read(file, path.resolve(), name, hints)
    except pa.ArrowException as error:
        reason = str(error).partition("\n")[0]
        raise InputError(f"{name} is cut short, or is no Parquet file: {reason}") from None


def _read(file: Any, path: Path, name: str, hints: Hints) -> Grid:
    schema = file.schema_arrow
    if any(pa.types.is_nested(kind) for kind in schema.types):
        raise InputError(f"{name} has columns of lists or records: give each number a column")
    index, stored = _index(file, schema)
    fields = np.array([i for i, field in enumerate(schema.names) if field not in stored], np.intp)
    header, types = tidy(schema.names)[fields], np.array(schema.types, dtype=object)[fields]
    not_floats = [i for i, kind in enumerate(types) if not pa.types.is_floating(kind)]
    words = np.array([i for i in not_floats if not _is_numeric(types[i])], dtype=np.intp)
    positions = label_positions(header, not_floats, words, hints)
    table = file.reader.read_all(fields[positions].tolist(), use_threads=False)
    labels = {
        i: label_of(c.to_pandas(), header[i], i) for i, c in zip(positions, table, strict=True)
    }
    store = Parquet(path, fields, file.metadata.num_rows, hints.decimal)
    grid = Grid(
        name, "Parquet", store, header, (*index_labels(index), *labels.values()), is_file=True
    )
    return with_words(grid, words, hints)


def _index(file: Any, schema: pa.Schema) -> tuple[pd.Index, list[str]]:
    """The index that pandas stored, and the fields that hold it."""
    levels = (schema.pandas_metadata or {}).get("index_columns", [])
    if stored := [level for level in levels if isinstance(level, str)]:
        frame = file.read(stored).replace_schema_metadata().to_pandas()
        index = frame.set_index(stored).index
        return index.set_names(
            [None if n.startswith("__index_level_") else n for n in stored]
        ), stored
    if levels:
        index = pd.RangeIndex(
            *(levels[0][key] for key in ("start", "stop", "step")), name=levels[0]["name"]
        )
        if len(index) == file.metadata.num_rows:
            return index, []
    return pd.RangeIndex(file.metadata.num_rows), []


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    """A file's reader, for one thread at a time."""
    file, lock = _shared_file(path, path.stat().st_mtime_ns)
    with lock:
        yield file


@lru_cache(maxsize=4)
def _shared_file(path: Path, version: int) -> tuple[Any, Lock]:
    """Opening a wide file takes far longer than reading a block of it, so it is done once."""
    return _open(path), Lock()


def _open(path: Path) -> Any:
    from pyarrow.parquet import ParquetFile

    most = 2**31 - 1
    limits = {"thrift_string_size_limit": most, "thrift_container_size_limit": most}
    return ParquetFile(path, buffer_size=1 << 16, pre_buffer=False, **limits)


def _is_numeric(kind: pa.DataType) -> bool:
    return pa.types.is_floating(kind) or pa.types.is_integer(kind) or pa.types.is_boolean(kind)


@dataclass(frozen=True, eq=False)
class Parquet(Store):
    """Some fields of a Parquet file."""

    path: Path
    fields: Indices
    length: int
    decimal: str | None

    @property
    def shape(self) -> tuple[int, int]:
        return self.length, len(self.fields)

    def loader(self, rows: Selection, columns: Selection) -> Loader:
        return partial(replace(self, fields=self.fields[indexer(columns)])._read, rows)

    def sliced_along(self, axis: int) -> Store:
        """A row group must be decoded whole, so rows are decoded once, and kept."""
        return self if axis else collected(self._batches(), len(self.fields))

    def _read(self, rows: Selection) -> Array:
        with _opened(self.path) as file:
            table = file.reader.read_all(self.fields.tolist(), use_threads=False)
        return pick(self._numbers(table), rows, range(len(self.fields)))

    def _batches(self) -> Iterator[Floats]:
        file = _open(self.path)
        size, groups = max(_BATCH_CELLS // len(self.fields), 1), range(file.num_row_groups)
        return map(
            self._numbers, file.reader.iter_batches(size, groups, self.fields.tolist(), False)
        )

    def _numbers(self, table: pa.Table | pa.RecordBatch) -> Floats:
        numbers = np.empty(table.shape, order="F")
        for position, column in enumerate(table.columns):
            if _is_numeric(column.type):
                numbers[:, position] = column.to_numpy(zero_copy_only=False)
            else:
                values = np.array(column.to_pylist(), dtype=object)
                numbers[:, position] = parse_values(values, self.decimal)[0]
        return numbers
