"""The formats, an entry for each, and the choice among them."""

import glob
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from xysieve.core.errors import InputError, counted, import_extra
from xysieve.io.contents import Matrix, Request
from xysieve.io.formats import excel, h5ad, npy, objects, parquet
from xysieve.io.genotypes import bed, bgen, pgen, traw, vcf
from xysieve.io.genotypes.fileset import Fileset, as_matrix
from xysieve.io.names import natural_order
from xysieve.io.text.files import COMPRESSED, TextFile

Contents = Matrix | TextFile | excel.Sheet  # a Matrix, if the format's cells have types


@dataclass(frozen=True)
class Format:
    """One kind of input: a file with one of the `suffixes`, or an object that it `accepts`."""

    name: str
    read: Callable[[Any, Request], Any]  # gives `Contents` or, for `genotypes`, a `Fileset`
    suffixes: tuple[str, ...] = ()
    locate: Callable[[str], Path | None] | None = None  # for names that are more than a path
    companions: Callable[[Path], list[Path]] | None = None  # the files that are read with it
    accepts: Callable[[Any], bool] | None = None
    compressed: bool = False  # whether its reader takes a .gz file
    extra: tuple[str, str] | None = None  # the module that it needs, and the extra that brings it
    declares_ids: bool = False  # its rows are samples, its ids are apart, and all cells are data
    by_position: bool = False  # lacking ids, it pairs with any input of its length
    genotypes: bool = False  # several of its files can make one input


_genotypes = partial(Format, declares_ids=True, genotypes=True)


_TEXT = Format("text", TextFile, compressed=True)  # any file that no other format claims

# The first that fits is used.
FORMATS = (
    Format("Excel", excel.read, excel.WORKBOOKS, excel.find, extra=("python_calamine", "excel")),
    _genotypes("PLINK", bed.read, (), bed.find, bed.companions),
    _genotypes(
        "PLINK 2", pgen.read, (".pgen",), pgen.find, pgen.companions, extra=("pgenlib", "pgen")
    ),
    _genotypes("PLINK .traw", traw.read, (".traw",), compressed=True),
    _genotypes("VCF", vcf.read, (".vcf",), extra=("cyvcf2", "vcf"), compressed=True),
    _genotypes("BCF", vcf.read, (".bcf",), extra=("cyvcf2", "vcf"), compressed=True),
    _genotypes("BGEN", bgen.read, (".bgen",), None, bgen.companions, extra=("bgen", "bgen")),
    Format("Parquet", parquet.read, (".parquet", ".pq")),
    Format("NumPy file", npy.read, (".npy",), by_position=True),
    Format("AnnData", h5ad.read, (".h5ad",), extra=("anndata.io", "anndata"), declares_ids=True),
    Format("sparse matrix", h5ad.read_backed, accepts=h5ad.is_backed_matrix, by_position=True),
    Format("AnnData", h5ad.read_anndata, accepts=h5ad.is_anndata, declares_ids=True),
    Format("data frame", objects.read_frame, accepts=objects.has_index),
    Format("data frame", objects.read_frame, accepts=objects.has_named_columns, by_position=True),
    Format("sparse matrix", objects.read_array, accepts=objects.is_sparse, by_position=True),
)
_ARRAY = Format("array", objects.read_array, by_position=True)  # any other object
_ADVICE = (
    dict.fromkeys([".ped", ".tped", ".gen", ".haps"], "convert it with plink2 --make-pgen")
    | dict.fromkeys([".zip", ".tar", ".tgz", ".7z", ".zst"], "unpack it first")
    | dict.fromkeys([".h5", ".loom", ".mtx"], "save it as .h5ad")
    | dict.fromkeys(
        [".rds", ".rda", ".rdata", ".sav", ".dta", ".mat", ".npz", ".pkl", ".json", ".feather"],
        "save it as CSV or Parquet",
    )
)
_MOST_FILES = 10_000  # a longer list holds names or data
_GENOTYPE_FILE = re.compile(r"(?i)\.(bed|[pb]gen|traw|[vb]cf)(\.b?gz)?$")
_FILE_NAME = re.compile(
    r"(?i)^[~./]|\.([ct]sv|txt|gz|xls.?|parquet|npy|q?cov(ar)?|eigenvec|snplist)($|::)"
)


def _exists(name: str) -> bool:
    return os.path.exists(name)  # noqa: PTH110 (a Path fails on a very long name)


def is_file_name(text: str) -> bool:
    """Whether some text names a file that exists, or looks meant to."""
    return _exists(text) or _FILE_NAME.search(text) is not None


def name_of_files(data: Any) -> str | None:
    """What messages call a file, a pattern or a list of files. None for any other input."""
    if isinstance(data, list | tuple) and data and all(map(_is_text, data)):
        first = os.fspath(data[0])
        is_file = (
            isinstance(data[0], os.PathLike) or _GENOTYPE_FILE.search(first) or files_of(first)
        )
        if not is_file:
            return None
        return first + (f" and {counted(len(data) - 1, 'other file')}" if data[1:] else "")
    return os.fspath(data) if _is_text(data) else None


def _is_text(data: Any) -> bool:
    return isinstance(data, str | os.PathLike)


def files_of(data: Any) -> list[Path]:
    """The files that are read for an input. There are none for an object, or a wrong name."""
    if isinstance(data, list | tuple):
        items = filter(_is_text, data) if len(data) <= _MOST_FILES else ()
        return [path for item in items for path in files_of(item)]
    try:
        located = _located(data) if _is_text(data) else {}
    except (InputError, OSError, ValueError):
        return []
    files = list(located)
    for path, (format, _) in located.items():
        files += format.companions(path) if format.companions else []
    return [*filter(Path.exists, files)]


@contextmanager
def opened(data: Any, request: Request) -> Iterator[tuple[Format, Contents]]:
    """An input's format and contents. Text is read within the block, so errors there name it."""
    if name_of_files(data) is None:
        format = next((x for x in FORMATS if x.accepts and x.accepts(data)), _ARRAY)
        yield format, format.read(data, request)
        return
    name, contents = request.name, []
    try:
        for path, (format, name) in (located := _located(data)).items():
            if len(located) > 1 and not format.genotypes:
                raise InputError(
                    f"only files of genotypes can be joined, and {name} is {format.name}"
                )
            if format.extra:
                import_extra(*format.extra, f"reading {name}")
            contents.append(format.read(path, request._replace(name=name)))
        yield format, as_matrix(contents) if isinstance(contents[0], Fileset) else contents[0]
    except OSError as error:
        raise InputError(f"cannot read {name}: {error.strerror or error}") from None


def _located(data: Any) -> dict[Path, tuple[Format, str]]:
    """Each file of a name, a pattern or a list of them, once, with its format and its name."""
    located: dict[Path, tuple[Format, str]] = {}
    for given in map(os.fspath, [data] if _is_text(data) else data):
        for name in _matches(given):
            format, path = _format_of_file(name)
            located.setdefault(path, (format, name))
    sets: dict[str, Path] = {}
    for path in located:
        twin = sets.setdefault(_GENOTYPE_FILE.sub("", str(path.resolve())), path)
        if twin != path:
            raise InputError(f"{twin} and {path} seem to hold the same genotypes: give one of them")
    return located


def _matches(name: str) -> list[str]:
    """The files that fit a pattern, with chr2 before chr10. A name that exists is no pattern."""
    pattern = str(Path(name).expanduser())
    file = pattern.partition("::")[0]  # without a workbook's sheet
    if glob.escape(name) == name or any(map(_exists, [file, f"{file}.bed", f"{file}.pgen"])):
        return [name]
    found = sorted(glob.glob(pattern), key=natural_order)  # noqa: PTH207 (it may be absolute)
    return [*filter(_GENOTYPE_FILE.search, found)] or found or [name]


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
    if (format is _TEXT and suffix in _ADVICE) or (packed and not format.compressed):
        advice = _ADVICE.get(suffix, "unpack it first")
        raise InputError(f"cannot read {name}, which is a {suffix} file: {advice}")
    return format, path
