"""PLINK 1 file sets: .bed, .bim and .fam. A genotype counts the .bim file's first allele."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from xysieve.core.arrays import Array, Floats
from xysieve.core.errors import InputError, import_extra
from xysieve.core.source import Loader
from xysieve.study.grid import Grid
from xysieve.study.labels import Label
from xysieve.study.stores import Selection, Store, compact, indexer, pick

_MAGIC = b"\x6c\x1b\x01"
_BIM_COLUMNS = ["chromosome", "variant", "cm", "position", "counted_allele", "other_allele"]
_COUNTING_BYTES = 1 << 19

# The four genotypes in each possible byte.
_CODES = (np.arange(256)[:, None] >> [0, 2, 4, 6]) & 3
_GENOTYPES = np.array([2, np.nan, 1, 0], dtype=np.float32)[_CODES]


def find_bed(path: Path) -> Path | None:
    """The .bed file that a path means, if it names a PLINK file set or its prefix."""
    suffix = path.suffix.lower()
    if suffix == ".bim":
        return path.with_suffix(".bed")
    if suffix == ".bed" and path.is_file():
        with path.open("rb") as file:  # tables of genomic intervals share the suffix
            return path if file.read(2) == _MAGIC[:2] else None
    prefixed = Path(f"{path}.bed")
    return prefixed if not path.is_file() and prefixed.is_file() else None


def read_plink(path: Path, name: str) -> Grid:
    """Read the samples and the variants, and leave the genotypes in their file."""
    import_extra("bed_reader", "plink", f"reading {name}")
    samples = _read_columns(path.with_suffix(".fam"), ["FID", "IID", "PAT", "MAT", "SEX", "PHENO"])
    variants = _read_columns(path.with_suffix(".bim"), _BIM_COLUMNS)
    store = Bed(path.resolve(), len(samples), len(variants))
    store.check(name)
    ids = variants["variant"]
    if pc.any(unnamed := pc.equal(ids, ".")).as_py():
        places = pc.binary_join_element_wise(
            variants["chromosome"], variants["position"].cast(pa.string()), ":"
        )
        ids = pc.if_else(unnamed, places, ids)
    pa.default_memory_pool().release_unused()
    annotations = variants.drop_columns(["variant", "cm"])
    return Grid(
        name,
        "PLINK",
        store,
        pd.Index(pd.arrays.ArrowStringArray(ids)),
        tuple(Label(key, pd.Index(samples[key].to_pylist())) for key in ("FID", "IID")),
        annotations=annotations.to_pandas(
            types_mapper={pa.string(): pd.StringDtype("pyarrow")}.get
        ),
        samples_in="rows",
        is_file=True,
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
                raise InputError(
                    f"{name} is not in variant order: rewrite it with plink --make-bed"
                )
        size, expected = self.path.stat().st_size, len(_MAGIC) + self._stride * self.variants
        if size != expected:
            raise InputError(
                f"{name} is cut short, or does not belong to its .fam and .bim: {self.samples:,} "
                f"samples and {self.variants:,} variants take {expected:,} bytes, not {size:,}"
            )

    def loader(self, rows: Selection, columns: Selection) -> Loader:
        is_run = len(columns) and 0 <= columns[-1] - columns[0] < 16 * len(columns)
        return partial(self._decode if is_run else self._read_scattered, rows, columns)

    def _decode(self, rows: Selection, columns: Selection) -> Array:
        """Decode neighbouring variants by table, since bed-reader takes as long as scoring does."""
        genotypes = _GENOTYPES.take(self._packed(columns), axis=0, mode="wrap")
        return pick(genotypes.reshape(len(columns), -1).T, rows, range(len(columns)))

    def _read_scattered(self, rows: Selection, columns: Selection) -> Array:
        from bed_reader import open_bed

        with open_bed(self.path, self.samples, self.variants, num_threads=1) as bed:
            return bed.read((indexer(rows), indexer(columns)))

    def _packed(self, columns: Selection) -> Array:
        """The bytes of some variants, a row each."""
        shape = self.variants, self._stride
        return np.array(np.memmap(self.path, np.uint8, "r", len(_MAGIC), shape)[indexer(columns)])

    def frequencies(self, rows: Selection, columns: Selection) -> Floats:
        """Each counted allele's frequency among these samples, from the bits as they are stored."""
        chosen = np.zeros((-(-self.samples // 32) * 32, 2), dtype=bool)
        chosen[indexer(rows), 0] = True
        low_bits = np.packbits(chosen, bitorder="little").view("<u8")
        step = max(_COUNTING_BYTES // self._stride, 1)
        frequencies = np.empty(len(columns))
        for start in range(0, len(columns), step):
            packed = self._packed(compact(columns[start : start + step]))
            words = np.zeros((len(packed), len(low_bits)), dtype="<u8")
            words.view(np.uint8)[:, : self._stride] = packed
            low, high = words & low_bits, (words >> 1) & low_bits
            missing = _bits(low & ~high)
            others = _bits(low | high << 1) - missing
            with np.errstate(invalid="ignore"):
                frequencies[start : start + step] = 1 - others / (2 * (len(rows) - missing))
        return frequencies


def _bits(words: Array) -> Array:
    return np.bitwise_count(words).sum(axis=1, dtype=np.int32)
