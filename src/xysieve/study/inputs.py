"""Opening whatever a user passes as a table: an object in memory, or a file of any format."""

import os
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from xysieve.core.errors import InputError
from xysieve.options import ReadOptions
from xysieve.study.annotated import anndata_grid, read_h5ad
from xysieve.study.axes import Axis, find_axes
from xysieve.study.excel import read_excel
from xysieve.study.frames import array_grid, comes_from, frame_grid
from xysieve.study.grid import Grid
from xysieve.study.npy import read_npy
from xysieve.study.parquet import read_parquet
from xysieve.study.plink import find_bed, read_plink
from xysieve.study.rows import Hints
from xysieve.study.table import Table
from xysieve.study.text import COMPRESSED, read_text

_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_FILE_NAME = re.compile(r"(?i)^[~./]|\.([ct]sv|txt|gz|xls.?|parquet|npy|cov(ar)?)($|::)")
_READERS = {
    ".parquet": read_parquet,
    ".pq": read_parquet,
    ".npy": read_npy,
    ".h5ad": read_h5ad,
} | dict.fromkeys(_WORKBOOKS, read_excel)
_ADVICE = (
    dict.fromkeys([".vcf", ".bcf", ".pgen", ".bgen", ".ped"], "convert it with plink2 --make-bed")
    | dict.fromkeys([".zip", ".tar", ".tgz", ".7z", ".zst"], "unpack it first")
    | dict.fromkeys([".h5", ".loom", ".mtx"], "save it as .h5ad")
    | dict.fromkeys(
        [".rds", ".rda", ".rdata", ".sav", ".dta", ".mat", ".npz", ".pkl", ".json", ".feather"],
        "save it as CSV or Parquet",
    )
)


def open_axes(
    data: Any,
    name: str,
    samples_in: str | None,
    options: ReadOptions,
    by: str | None = None,
    plink: bool = False,
) -> list[Axis]:
    """Open any supported input. Messages call it by its path, or else by `name`."""
    hints = Hints(
        [label for label in (by, options.id_column) if label], options.decimal, plink=plink
    )
    grid = _open(data, name, hints)
    if 0 in grid.shape:
        raise InputError(f"{grid.name} is empty: its shape is {grid.shape}")
    if samples_in and grid.annotations is not None and samples_in != grid.samples_in:
        raise InputError(f"{grid.name} has its samples in rows, as all {grid.format} data does")
    grid = replace(
        grid,
        samples_in=samples_in or grid.samples_in,
        id_column=options.id_column or grid.id_column,
        by=by,
    )
    return find_axes(grid)


def is_file_name(text: str) -> bool:
    """Whether some text names a file that exists, or looks meant to."""
    return Path(text).exists() or _FILE_NAME.search(text) is not None


def _open(data: Any, name: str, hints: Hints) -> Grid:
    if isinstance(data, Table):
        return data.grid
    if isinstance(data, str | os.PathLike):
        return _read_file(os.fspath(data), hints)
    if isinstance(data, pd.Series):
        grid = frame_grid(data.to_frame(), name, hints)
        return replace(grid, header=None) if data.name is None else grid
    if isinstance(data, pd.DataFrame):
        return frame_grid(data, name, hints)
    if isinstance(data, dict):
        indexed = any(isinstance(column, pd.Series) for column in data.values())
        return replace(frame_grid(pd.DataFrame(data), name, hints), by_position=not indexed)
    if comes_from(data, "polars", "pyarrow"):
        return replace(frame_grid(_to_pandas(data), name, hints), by_position=True)
    if comes_from(data, "anndata"):
        return anndata_grid(data, name)
    return array_grid(data, name, hints)


def _to_pandas(frame: Any) -> pd.DataFrame:
    return pd.DataFrame((frame.collect() if hasattr(frame, "collect") else frame).to_pandas())


def _read_file(name: str, hints: Hints) -> Grid:
    file, _, sheet = name.partition("::")
    try:
        if sheet and file.lower().endswith(_WORKBOOKS):
            return read_excel(Path(file).expanduser(), name, hints, sheet)
        path = Path(name).expanduser()
        if bed := find_bed(path):
            return read_plink(bed, name)
        _check_format(path, name)
        return _READERS.get(path.suffix.lower(), read_text)(path, name, hints)
    except OSError as error:
        raise InputError(f"cannot read {name}: {error.strerror or error}") from None


def _check_format(path: Path, name: str) -> None:
    if not path.exists():
        raise InputError(f"cannot read {name}: no such file")
    packed = path.suffix.lower() in COMPRESSED
    suffix = (Path(path.stem) if packed else path).suffix.lower()
    if suffix in _ADVICE or (packed and suffix in _READERS):
        advice = _ADVICE.get(suffix, "unpack it first")
        raise InputError(f"cannot read {name}, which is a {suffix} file: {advice}")
