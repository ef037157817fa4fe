"""PLINK 1 file sets: .bed, .bim and .fam. A genotype counts the .bim file's first allele."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from xysieve.core.arrays import Array, Floats
from xysieve.core.errors import InputError
from xysieve.core.source import Loader
from xysieve.io.contents import Matrix, Request
from xysieve.io.stores import Selection, Store, View, compact, indexer, pick

_MAGIC = b"\x6c\x1b\x01"
_BIM_COLUMNS = ["chromosome", "variant", "cm", "position", "counted_allele", "other_allele"]
_COUNTING_BYTES = 1 << 19

# A call takes two bits: 00 is two counted alleles, 01 is missing, 10 is one and 11 is none.
# These are the four calls in each possible byte.
_CODES = (np.arange(256)[:, None] >> [0, 2, 4, 6]) & 3
_GENOTYPES = np.array([2, np.nan, 1, 0], dtype=np.float32)[_CODES]


def find_bed(name: str) -> Path | None:
    """The .bed file that a path means, if it names a PLINK file set or its prefix."""
    path = Path(name).expanduser()
    suffix = path.suffix.lower()
    if suffix == ".bim":
        return path.with_suffix(".bed")
    if suffix == ".bed" and path.is_file():
        with path.open("rb") as file:  # tables of genomic intervals share the suffix
            return path if file.read(2) == _MAGIC[:2] else None
    prefixed = Path(f"{path}.bed")
    return prefixed if not path.is_file() and prefixed.is_file() else None


def read(path: Path, request: Request) -> Matrix:
    """Read the samples and the variants, and leave the genotypes in their file."""
    samples = _read_columns(path.with_suffix(".fam"), ["FID", "IID", "PAT", "MAT", "SEX", "PHENO"])
    variants = _read_columns(path.with_suffix(".bim"), _BIM_COLUMNS)
    store = Bed(path.resolve(), len(samples), len(variants))
    store.check(request.name)
    ids = variants["variant"]
    if pc.any(unnamed := pc.equal(ids, ".")).as_py():
        place = variants["chromosome"], variants["position"].cast(pa.string())
        ids = pc.if_else(unnamed, pc.binary_join_element_wise(*place, ":"), ids)
    pa.default_memory_pool().release_unused()
    in_arrow = {pa.string(): pd.StringDtype("pyarrow")}.get
    about = variants.drop_columns(["variant", "cm"]).to_pandas(types_mapper=in_arrow)
    return Matrix(
        store,
        pd.Index(pd.arrays.ArrowStringArray(ids)),
        row_annotations=samples.select(["FID", "IID"]).to_pandas(),
        column_annotations=about,
    )


def _read_columns(path: Path, names: list[str]) -> pa.Table:
    """Read a .fam or .bim file into Arrow, which keeps a million names in a few megabytes."""
    from pyarrow import csv

    if not path.is_file():
        raise InputError(f"cannot read {path}, which belongs to the .bed file: no such file")
    text = path.read_bytes().replace(b" ", b"\t")
    if b"\t\t" in text or b"\t\n" in text or b"\t\r" in text or text.startswith(b"\t"):
        text = b"\n".join(b"\t".join(line.split()) for line in text.splitlines())
    types = {name: pa.int64() if name == "position" else pa.string() for name in names}
    try:
        return csv.read_csv(
            pa.BufferReader(text),
            csv.ReadOptions(column_names=names, use_threads=False),
            csv.ParseOptions(delimiter="\t", quote_char=False),
            csv.ConvertOptions(column_types=types),
        )
    except pa.ArrowInvalid as error:
        raise InputError(f"cannot read {path}: {' '.join(str(error).split())}") from None


@dataclass(frozen=True, eq=False)
class Bed(Store):
    """The genotypes of a .bed file: one variant after another, four samples to a byte."""

    path: Path
    samples: int
    variants: int
    holds_genotypes = True

    @property
    def shape(self) -> tuple[int, int]:
        return self.samples, self.variants

    @property
    def _stride(self) -> int:
        return (self.samples + 3) // 4

    def check(self, name: str) -> None:
        """Refuse a file that does not fit its .fam and .bim."""
        with self.path.open("rb") as file:
            if file.read(3) != _MAGIC:
                raise InputError(f"{name} is not in variant order: rerun plink --make-bed")
        size, expected = self.path.stat().st_size, len(_MAGIC) + self._stride * self.variants
        if size != expected:
            raise InputError(
                f"{name} is cut short, or does not belong to its .fam and .bim: {self.samples:,} "
                f"samples and {self.variants:,} variants take {expected:,} bytes, not {size:,}"
            )

    def loader(self, rows: Selection, columns: Selection) -> Loader:
        return partial(self._decode, rows, columns)

    def _decode(self, rows: Selection, columns: Selection) -> Array:
        genotypes = _GENOTYPES.take(self._packed(columns), axis=0, mode="wrap")
        return pick(genotypes.reshape(len(columns), 4 * self._stride).T, rows, range(len(columns)))

    def _packed(self, columns: Selection) -> Array:
        """The bytes of some variants, a row each."""
        shape = self.variants, self._stride
        return np.array(np.memmap(self.path, np.uint8, "r", len(_MAGIC), shape)[indexer(columns)])

    def allele_frequencies(self, view: View) -> Floats:
        """Count the bits as they are stored, in words of 32 calls."""
        rows, columns = view.rows, view.columns
        chosen = np.zeros((32 * ((self.samples + 31) // 32), 2), dtype=bool)
        chosen[indexer(rows), 0] = True
        low_bits = np.packbits(chosen, bitorder="little").view("<u8")  # of the chosen calls
        step = max(_COUNTING_BYTES // self._stride, 1)
        frequencies = np.empty(len(columns))
        for start in range(0, len(columns), step):
            packed = self._packed(compact(columns[start : start + step]))
            words = np.zeros((len(packed), len(low_bits)), dtype="<u8")
            words.view(np.uint8)[:, : self._stride] = packed
            low, high = words & low_bits, (words >> 1) & low_bits
            missing = _bits(low & ~high)
            # A call's set bits count its other alleles, but for the one bit of a missing call.
            others = _bits(low | high << 1) - missing
            with np.errstate(invalid="ignore"):
                frequencies[start : start + step] = 1 - others / (2 * (len(rows) - missing))
        return frequencies


def _bits(words: Array) -> Array:
    return np.bitwise_count(words).sum(axis=1, dtype=np.int32)
