"""The formats, an entry for each, and the choice among them."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from xysieve.core.errors import InputError, import_extra
from xysieve.io.contents import Matrix, Request
from xysieve.io.formats import excel, h5ad, npy, objects, parquet, plink
from xysieve.io.text.files import COMPRESSED, TextFile

Contents = Matrix | TextFile | excel.Sheet  # a Matrix, if the format's cells have types


@dataclass(frozen=True)
class Format:
    """One kind of input: a file with one of the `suffixes`, or an object that it `accepts`."""

    name: str
    read: Callable[[Any, Request], Contents]
    suffixes: tuple[str, ...] = ()
    locate: Callable[[str], Path | None] | None = None  # for names that are more than a path
    companions: tuple[str, ...] = ()  # the suffixes of the files that are read with it
    accepts: Callable[[Any], bool] | None = None
    extra: tuple[str, str] | None = None  # the module that it needs, and the extra that brings it
    declares_ids: bool = False  # its rows are samples, its ids are apart, and all cells are data
    by_position: bool = False  # lacking ids, it pairs with any input of its length


_TEXT = Format("text", TextFile)  # any file that no other format claims

# The first that fits is used.
FORMATS = (
    Format("Excel", excel.read, excel.WORKBOOKS, excel.find, extra=("python_calamine", "excel")),
    Format(
        "PLINK", plink.read, locate=plink.find_bed, declares_ids=True, companions=(".bim", ".fam")
    ),
    Format("Parquet", parquet.read, (".parquet", ".pq")),
    Format("NumPy file", npy.read, (".npy",), by_position=True),
    Format("AnnData", h5ad.read, (".h5ad",), extra=("anndata.io", "anndata"), declares_ids=True),
    Format("AnnData", h5ad.read_anndata, accepts=h5ad.is_anndata, declares_ids=True),
    Format("data frame", objects.read_frame, accepts=objects.has_index),
    Format("data frame", objects.read_frame, accepts=objects.has_named_columns, by_position=True),
    Format("sparse matrix", objects.read_array, accepts=objects.is_sparse, by_position=True),
)
_ARRAY = Format("array", objects.read_array, by_position=True)  # any other object
_ADVICE = (
    dict.fromkeys([".vcf", ".bcf", ".pgen", ".bgen", ".ped"], "convert it with plink2 --make-bed")
    | dict.fromkeys([".zip", ".tar", ".tgz", ".7z", ".zst"], "unpack it first")
    | dict.fromkeys([".h5", ".loom", ".mtx"], "save it as .h5ad")
    | dict.fromkeys(
        [".rds", ".rda", ".rdata", ".sav", ".dta", ".mat", ".npz", ".pkl", ".json", ".feather"],
        "save it as CSV or Parquet",
    )
)
_FILE_NAME = re.compile(r"(?i)^[~./]|\.([ct]sv|txt|gz|xls.?|parquet|npy|cov(ar)?)($|::)")


def is_file_name(text: str) -> bool:
    """Whether some text names a file that exists, or looks meant to."""
    return Path(text).exists() or _FILE_NAME.search(text) is not None


def files_of(data: Any) -> list[Path]:
    """The files that are read for an input. There are none for an object, or a wrong name."""
    if not isinstance(data, str | os.PathLike):
        return []
    try:
        format, path = _format_of_file(os.fspath(data))
    except (InputError, OSError):
        return []
    return [path, *map(path.with_suffix, format.companions)]


@contextmanager
def opened(data: Any, request: Request) -> Iterator[tuple[Format, Contents]]:
    """An input's format and contents. Text is read within the block, so errors there name it."""
    if not isinstance(data, str | os.PathLike):
        format = next((x for x in FORMATS if x.accepts and x.accepts(data)), _ARRAY)
        yield format, format.read(data, request)
        return
    try:
        format, path = _format_of_file(os.fspath(data))
        if format.extra:
            import_extra(*format.extra, f"reading {request.name}")
        yield format, format.read(path, request)
    except OSError as error:
        raise InputError(f"cannot read {request.name}: {error.strerror or error}") from None


def _format_of_file(name: str) -> tuple[Format, Path]:
    for format in FORMATS:
        if format.locate and (path := format.locate(name)):
            return format, path
    path = Path(name).expanduser()
    if not path.exists():
        raise InputError(f"cannot read {name}: no such file")
    packed = path.suffix.lower() in COMPRESSED
    suffix = (Path(path.stem) if packed else path).suffix.lower()
    format = next((format for format in FORMATS if suffix in format.suffixes), _TEXT)
    if (format is _TEXT and suffix in _ADVICE) or (format is not _TEXT and packed):
        advice = _ADVICE.get(suffix, "unpack it first")
        raise InputError(f"cannot read {name}, which is a {suffix} file: {advice}")
    return format, path
