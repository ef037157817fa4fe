"""PLINK's lists of samples (.fam, .psam) and of variants (.bim, .pvar)."""

import io
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import IO

import pandas as pd
import pyarrow as pa

from xysieve.core.errors import InputError, listing
from xysieve.io.genotypes.fileset import VARIANTS, sexes

PEDIGREE = ["FID", "IID", "PAT", "MAT", "SEX"]
MISSING_NUMBER, MISSING_CATEGORY = -9, "NONE"

_VARIANT_COLUMNS = ["ID", "CHROM", "POS", "ALT", "REF"]  # in the order of `VARIANTS`
_BYTES_AT_ONCE = 1 << 23


def companion(path: Path, *suffixes: str) -> Path:
    """The file beside a .bed or .pgen with one of these suffixes, or the first if none exists."""
    choices = [path.with_suffix(suffix) for suffix in suffixes]
    return next(filter(Path.is_file, choices), choices[0])


def trait_names(count: int) -> list[str]:
    """For the columns after the ids, in a file without a header."""
    return [f"V{number + 1}" for number in range(count)]


def read_samples(path: Path) -> pd.DataFrame:
    """The ids, the sexes, and whatever else the file says of the samples but their parents."""
    table = _read(path, _fam_header, ["IID"]).to_pandas()
    others = table.columns.difference([*PEDIGREE, "SID"], sort=False)
    typed = {name: _typed(table[name]) for name in others}
    sex = {"SEX": sexes(table["SEX"])} if "SEX" in table else {}
    return pd.DataFrame({**table.filter(["FID", "IID"]), **sex, **typed})


def _fam_header(width: int) -> list[str]:
    return PEDIGREE[:width] + trait_names(width - len(PEDIGREE))


def _typed(cells: pd.Series) -> pd.Series:
    cells = cells.mask(cells.isin([MISSING_CATEGORY, "NA", "nan"]))
    numbers = pd.to_numeric(cells, errors="coerce")
    return numbers.mask(numbers == MISSING_NUMBER) if numbers.count() == cells.count() else cells


def read_variants(path: Path) -> pa.Table:
    """The table of `VARIANTS`. It counts ALT, which is the first allele of a .bim file."""
    table = _read(path, _bim_header, _VARIANT_COLUMNS, only=True)
    return table.rename_columns(VARIANTS.names).cast(VARIANTS, safe=False)


def _bim_header(width: int) -> list[str]:
    """The third column, of centimorgans, may be left out."""
    return ["CHROM", "ID", *["CM"] * (width != 5), "POS", "ALT", "REF"]


def _read(
    path: Path, default_header: Callable[[int], list[str]], needed: list[str], only: bool = False
) -> pa.Table:
    """A table whose cells are parted by any blanks, with the `needed` columns or `only` them."""
    if not path.is_file():
        raise InputError(f"cannot read {path}, which belongs to the genotypes: no such file")
    with io.BufferedReader(pa.input_stream(path)) as file:
        number, line, header = _first_row(file)
        header = header or default_header(len(line.split()))
        if not line:
            raise InputError(f"{path} is empty, so there are no genotypes")
        if absent := [name for name in needed if name not in header]:
            raise InputError(f"{path} lacks the column {listing(absent)}")
        try:
            chunks = _chunks(file, line, number, header, needed if only else header, path)
            return pa.concat_tables(chunks)
        except pa.ArrowInvalid as error:
            raise InputError(f"cannot read {path}: {' '.join(str(error).split())}") from None


def _first_row(file: IO[bytes]) -> tuple[int, bytes, list[str]]:
    """The first row of data with its line number, and the header if there is one above it."""
    header: list[str] = []
    for number, line in enumerate(file, 1):
        line = line.removeprefix(b"\xef\xbb\xbf")
        if line.startswith((b"#CHROM", b"#FID", b"#IID")):
            header = line[1:].decode(errors="replace").split()
        elif line.strip() and (header or not line.startswith(b"#")):
            return number, line, header
    return 0, b"", header


def _chunks(
    file: IO[bytes], text: bytes, number: int, header: list[str], wanted: Sequence[str], path: Path
) -> Iterator[pa.Table]:
    """Whole lines at a time, so that an allele may be of any length."""
    while text := text + file.read(_BYTES_AT_ONCE) + file.readline():
        try:
            table = _parsed(text.replace(b" ", b"\t"), header, wanted)
        except pa.ArrowInvalid:  # most files part their cells by one blank, and so skip this
            table = _parsed(_evenly_spaced(text, len(header), number, path), header, wanted)
        yield table
        number, text = number + len(table), b""


def _evenly_spaced(text: bytes, width: int, first_number: int, path: Path) -> bytes:
    rows = [line.split() for line in text.splitlines()]
    for number, cells in enumerate(rows, first_number):
        if 0 < len(cells) < width:
            raise InputError(
                f"{path} is cut short or damaged: line {number:,} has {len(cells)} of {width} cells"
            )
    return b"\n".join(b"\t".join(cells[:width]) for cells in rows) + b"\n"


def _parsed(text: bytes, header: list[str], wanted: Sequence[str]) -> pa.Table:
    from pyarrow import csv

    # R writes a round position as 1e+05.
    types = {name: pa.float64() if name == "POS" else pa.large_string() for name in wanted}
    return csv.read_csv(
        pa.BufferReader(text),
        csv.ReadOptions(column_names=header, use_threads=False, block_size=len(text) + 1),
        csv.ParseOptions(delimiter="\t", quote_char=False),
        csv.ConvertOptions(column_types=types, include_columns=wanted, null_values=[]),
    )
