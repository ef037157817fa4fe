"""Parquet files. The labels are read at once, and the numbers when they are needed."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from xysieve.core.arrays import Array, Floats, Indices
from xysieve.core.errors import InputError
from xysieve.core.source import Loader
from xysieve.io.cells import parse_values
from xysieve.io.contents import Matrix, Request
from xysieve.io.names import tidy
from xysieve.io.readers import ReaderPool, Readers
from xysieve.io.stores import Selection, Store, collected, indexer, pick

_BATCH_CELLS = 1 << 22


def read(path: Path, request: Request) -> Matrix:
    """Open a table, with the index that pandas may have stored in it."""
    name = request.name
    readers = Readers(_Opener(path.resolve()), name, (pa.ArrowException,))
    pool = readers.pool()
    with pool.borrowed() as file:
        schema, length = file.schema_arrow, file.metadata.num_rows
        if any(pa.types.is_nested(kind) for kind in schema.types):
            raise InputError(f"{name} has columns of lists or records: give each number a column")
        index, in_index = _index(file, schema)
    fields = np.flatnonzero([column not in in_index for column in schema.names])
    types = np.array(schema.types, dtype=object)[fields]
    not_floats = [i for i, kind in enumerate(types) if not pa.types.is_floating(kind)]
    store = Parquet(readers, fields, length, request.decimal)
    return Matrix(
        store,
        tidy(schema.names)[fields],
        index,
        not_floats=not_floats,
        words=[i for i in not_floats if not _is_numeric(types[i])],
        read_columns=lambda positions: [c.to_pandas() for c in _table(pool, fields[positions])],
    )


def _index(file: Any, schema: pa.Schema) -> tuple[pd.Index, list[str]]:
    """The index that pandas stored, and its fields. Another program may since have dropped some."""
    levels = (schema.pandas_metadata or {}).get("index_columns", [])
    fields = [level for level in levels if level in schema.names]
    index = file.read(fields).to_pandas().index
    return index if len(index) == (rows := file.metadata.num_rows) else pd.RangeIndex(rows), fields


@dataclass
class _Opener:
    """It keeps the footer, which takes most of the time of opening a wide file."""

    path: Path
    footer: Any = None

    def __call__(self) -> Any:
        from pyarrow.parquet import ParquetFile

        most = 2**31 - 1
        limits = {"thrift_string_size_limit": most, "thrift_container_size_limit": most}
        file = ParquetFile(
            self.path, metadata=self.footer, buffer_size=1 << 16, pre_buffer=False, **limits
        )
        self.footer = file.metadata
        return file

    def __reduce__(self) -> tuple[type, tuple[Path]]:
        return _Opener, (self.path,)


def _table(pool: ReaderPool, fields: Indices) -> pa.Table:
    """These fields, in their own types."""
    with pool.borrowed() as file:
        return file.reader.read_all(fields.tolist(), use_threads=False)


def _is_numeric(kind: pa.DataType) -> bool:
    return pa.types.is_floating(kind) or pa.types.is_integer(kind) or pa.types.is_boolean(kind)


@dataclass(frozen=True, eq=False)
class Parquet(Store):
    """Some fields of a Parquet file."""

    readers: Readers
    fields: Indices
    length: int
    decimal: str | None

    @property
    def shape(self) -> tuple[int, int]:
        return self.length, len(self.fields)

    def loader(self, rows: Selection, columns: Selection) -> Loader:
        return partial(
            replace(self, fields=self.fields[indexer(columns)])._read, self.readers.pool(), rows
        )

    def sliced_along(self, axis: int) -> Store:
        """A row group must be decoded whole, so rows are decoded once, and kept."""
        return self if axis else collected(self._batches(), len(self.fields))

    def _read(self, pool: ReaderPool, rows: Selection) -> Array:
        return pick(self._numbers(_table(pool, self.fields)), rows, range(len(self.fields)))

    def _batches(self) -> Iterator[Floats]:
        size, fields = max(_BATCH_CELLS // len(self.fields), 1), self.fields.tolist()
        with self.readers.pool().borrowed() as file:
            groups = range(file.num_row_groups)
            batches = file.reader.iter_batches(size, groups, fields, use_threads=False)
            yield from map(self._numbers, batches)

    def _numbers(self, table: pa.Table | pa.RecordBatch) -> Floats:
        numbers = np.empty(table.shape, order="F")
        for position, column in enumerate(table.columns):
            if _is_numeric(column.type):
                numbers[:, position] = column.to_numpy(zero_copy_only=False)
            else:
                values = np.array(column.to_pylist(), dtype=object)
                numbers[:, position] = parse_values(values, self.decimal)[0]
        return numbers
