"""PLINK 1 file sets: .bed, .bim and .fam. A genotype counts the .bim file's first allele."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from xysieve.core.arrays import Array
from xysieve.core.errors import InputError
from xysieve.core.source import Loader
from xysieve.io.contents import Request
from xysieve.io.genotypes.calls import HardCalls, packed_width
from xysieve.io.genotypes.fileset import Fileset
from xysieve.io.genotypes.plink_text import companion, read_samples, read_variants
from xysieve.io.stores import Selection

_MAGIC = b"\x6c\x1b\x01"


def find(name: str) -> Path | None:
    """The .bed file that a path means, if it names a PLINK file set or its prefix."""
    path = Path(name).expanduser()
    suffix = path.suffix.lower()
    if suffix == ".bim":
        return path.with_suffix(".bed")
    if suffix == ".bed" and path.is_file():
        with path.open("rb") as file:  # tables of genomic intervals share the suffix
            return path if _MAGIC.startswith(file.read(2)) else None
    prefixed = Path(f"{path}.bed")
    return prefixed if not path.is_file() and prefixed.is_file() else None


def companions(path: Path) -> list[Path]:
    """The files of the samples and of the variants."""
    return [companion(path, ".fam", ".psam"), companion(path, ".bim", ".pvar")]


def read(path: Path, request: Request) -> Fileset:
    """Read the samples and the variants, and leave the genotypes in their file."""
    name, (fam, bim) = request.name, companions(path)
    samples, variants = read_samples(fam), read_variants(bim)
    n, p = len(samples), len(variants)
    with path.open("rb") as file:
        if not _MAGIC.startswith(file.read(3)):
            raise InputError(f"{name} is not in variant order: rerun plink --make-bed")
    if (size := path.stat().st_size) != (expected := len(_MAGIC) + packed_width(n) * p):
        raise InputError(
            f"{name} is cut short, or does not belong to its .fam and .bim: {n:,} samples and "
            f"{p:,} variants take {expected:,} bytes, not {size:,}"
        )
    return Fileset(name, Bed(n, p, path.resolve()), samples, variants)


@dataclass(frozen=True, eq=False)
class Bed(HardCalls):
    """The genotypes of a .bed file, which are packed as they lie."""

    path: Path

    def packed_loader(self, columns: Selection) -> Loader:
        return partial(self._read, columns)

    def _read(self, columns: Selection) -> Array:
        """Not through a memory map, whose pages around scattered variants would stay resident."""
        width = packed_width(self.samples)
        block = np.empty((len(columns), width), np.uint8)
        runs: Any = (
            [(columns[0], block)]
            if isinstance(columns, range) and columns
            else zip(columns, block, strict=True)
        )
        with self.path.open("rb") as file:
            for first, part in runs:
                file.seek(len(_MAGIC) + int(first) * width)
                if file.readinto(part) < part.size:
                    raise InputError(f"{self.path} was cut short while it was being read")
        return block
