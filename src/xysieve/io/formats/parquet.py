"""Parquet files. The labels are read at once, and the numbers when they are needed."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np
import pyarrow as pa

from xysieve.core.arrays import Array, Floats, Indices
from xysieve.core.errors import InputError
from xysieve.core.source import Loader
from xysieve.io.cells import parse_values
from xysieve.io.contents import Matrix, Request
from xysieve.io.names import tidy
from xysieve.io.stores import Selection, Store, collected, indexer, pick

_BATCH_CELLS = 1 << 22


def read(path: Path, request: Request) -> Matrix:
    """Open a table, with the index that pandas may have stored in it."""
    path, name = path.resolve(), request.name
    with _opened(path, name) as file:
        schema, length = file.schema_arrow, file.metadata.num_rows
        if any(pa.types.is_nested(kind) for kind in schema.types):
            raise InputError(f"{name} has columns of lists or records: give each number a column")
        stored = file.read([], use_pandas_metadata=True)  # no columns but those of the index
    fields = np.flatnonzero([column not in stored.column_names for column in schema.names])
    types = np.array(schema.types, dtype=object)[fields]
    not_floats = [i for i, kind in enumerate(types) if not pa.types.is_floating(kind)]
    store = Parquet(path, fields, length, request)
    return Matrix(
        store,
        tidy(schema.names)[fields],
        stored.to_pandas().index,
        not_floats=not_floats,
        words=[i for i in not_floats if not _is_numeric(types[i])],
        read_columns=lambda positions: [c.to_pandas() for c in store.table(fields[positions])],
    )


@contextmanager
def _opened(path: Path, name: str) -> Iterator[Any]:
    """A file's reader, for one thread at a time."""
    try:
        file, lock = _shared_file(path, path.stat().st_mtime_ns)
        with lock:
            yield file
    except pa.ArrowException as error:
        reason = str(error).partition("\n")[0]
        raise InputError(f"{name} is cut short, or is no Parquet file: {reason}") from None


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
    request: Request

    @property
    def shape(self) -> tuple[int, int]:
        return self.length, len(self.fields)

    def loader(self, rows: Selection, columns: Selection) -> Loader:
        return partial(replace(self, fields=self.fields[indexer(columns)])._read, rows)

    def sliced_along(self, axis: int) -> Store:
        """A row group must be decoded whole, so rows are decoded once, and kept."""
        return self if axis else collected(self._batches(), len(self.fields))

    def table(self, fields: Indices) -> pa.Table:
        """These fields, in their own types."""
        with _opened(self.path, self.request.name) as file:
            return file.reader.read_all(fields.tolist(), use_threads=False)

    def _read(self, rows: Selection) -> Array:
        return pick(self._numbers(self.table(self.fields)), rows, range(len(self.fields)))

    def _batches(self) -> Iterator[Floats]:
        file = _open(self.path)
        size, groups = max(_BATCH_CELLS // len(self.fields), 1), range(file.num_row_groups)
        batches = file.reader.iter_batches(size, groups, self.fields.tolist(), use_threads=False)
        return map(self._numbers, batches)

    def _numbers(self, table: pa.Table | pa.RecordBatch) -> Floats:
        numbers = np.empty(table.shape, order="F")
        for position, column in enumerate(table.columns):
            if _is_numeric(column.type):
                numbers[:, position] = column.to_numpy(zero_copy_only=False)
            else:
                values = np.array(column.to_pylist(), dtype=object)
                numbers[:, position] = parse_values(values, self.request.decimal)[0]
        return numbers
