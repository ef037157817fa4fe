"""PLINK 2 file sets: .pgen, .pvar and .psam. A genotype counts the alleles other than REF."""

import os
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow.compute as pc

from xysieve.core.arrays import Array, Indices
from xysieve.core.source import Loader
from xysieve.io.contents import Request
from xysieve.io.genotypes.calls import Genotypes, of_samples
from xysieve.io.genotypes.fileset import Fileset
from xysieve.io.genotypes.plink_text import companion, read_samples, read_variants
from xysieve.io.readers import ReaderPool, Readers
from xysieve.io.stores import Selection, as_indices

_MOST_READERS = 16
_VARIANTS_IN_A_BLOCK = 1 << 16  # of the header
_DOSAGE_BITS = 0x60  # of a variant's record type


def find(name: str) -> Path | None:
    """The .pgen file that a path means, if it names the file set's variants or its prefix."""
    path = Path(name).expanduser()
    if (stem := str(path).removesuffix(".zst")).endswith(".pvar"):
        return Path(stem).with_suffix(".pgen")
    prefixed = Path(f"{path}.pgen")
    return prefixed if not path.is_file() and prefixed.is_file() else None


def companions(path: Path) -> list[Path]:
    """The files of the samples and of the variants."""
    return [companion(path, ".psam", ".fam"), companion(path, ".pvar", ".pvar.zst", ".bim")]


def read(path: Path, request: Request) -> Fileset:
    """Read the samples and the variants, and leave the genotypes in their file."""
    psam, pvar = companions(path)
    samples, variants = read_samples(psam), read_variants(pvar)
    n, p = len(samples), len(variants)
    commas = pc.count_substring(variants["counted_allele"], ",").to_numpy()
    multiallelic = np.flatnonzero(commas)
    opener = partial(_open, path.resolve(), n, p, multiallelic, commas[multiallelic])
    readers = Readers(opener, request.name, (RuntimeError,), _MOST_READERS)
    with readers.pool().borrowed() as reader:  # a file that is cut short lacks its last variant
        reader.read_dosages(p - 1, np.empty(n, np.float32))
    store = Pgen(n, p, readers, multiallelic, _has_dosages(path, p))
    return Fileset(request.name, store, samples, variants)


def _open(path: Path, n: int, p: int, multiallelic: Indices, further_alleles: Array) -> Any:
    from pgenlib import PgenReader

    offsets = None
    if len(multiallelic):
        alleles = np.full(p, 2)
        alleles[multiallelic] += further_alleles
        offsets = np.append(0, alleles.cumsum()).astype(np.uintp)
    return PgenReader(os.fsencode(path), n, p, allele_idx_offsets=offsets)


def _has_dosages(path: Path, p: int) -> bool:
    """Whether the header may announce a dosage, which pgenlib does not tell."""
    with path.open("rb") as file:
        start = file.read(12).ljust(12)
        mode, layout = start[2], start[11]
        if mode != 0x10:  # modes 1 and 2 have nothing but hard calls
            return mode > 2
        if not 4 <= layout & 15 < 8:  # record types of under a byte have no bits for dosages
            return False
        file.seek(8 * len(blocks := range(0, p, _VARIANTS_IN_A_BLOCK)), os.SEEK_CUR)
        for first in blocks:
            count = min(p - first, _VARIANTS_IN_A_BLOCK)
            if (np.frombuffer(file.read(count), np.uint8) & _DOSAGE_BITS).any():
                return True
            # Then come the records' lengths, and perhaps their allele counts and a flag each.
            lengths, alleles, flags = 1 + (layout & 3), layout >> 4 & 3, layout >> 6 == 3
            file.seek(count * (lengths + alleles) + flags * ((count + 7) // 8), os.SEEK_CUR)
    return False


@dataclass(frozen=True, eq=False)
class Pgen(Genotypes):
    """The genotypes of a .pgen file."""

    readers: Readers
    multiallelic: Indices
    has_dosages: bool

    @property
    def packs(self) -> bool:
        return not self.has_dosages

    def loader(self, rows: Selection, columns: Selection) -> Loader:
        return partial(_dosages, self._counts(columns, np.float32), rows)

    def packed_loader(self, columns: Selection) -> Loader:
        return partial(_packed, self._counts(columns, np.int8))

    def _counts(self, columns: Selection, dtype: type) -> Loader:
        columns = as_indices(columns)
        first, last = np.searchsorted(self.multiallelic, [columns[0], columns[-1] + 1])
        several = np.flatnonzero(np.isin(columns, self.multiallelic[first:last]))
        return partial(_read, self.readers.pool(), columns, several, self.samples, dtype)


def _read(pool: ReaderPool, columns: Indices, several: Indices, n: int, dtype: type) -> Array:
    """Variants × samples. A missing call is −9. Rows with `several` ALT alleles are read anew."""
    counts: Array = np.empty((len(columns), n), dtype)
    with pool.borrowed() as reader:
        read = reader.read_list if dtype is np.int8 else reader.read_dosages_list
        read(columns.astype(np.uint32), counts)
        if len(several):
            references = np.empty_like(counts[several])
            read(columns[several].astype(np.uint32), references, allele_idx=0)
            counts[several] = np.where(references < 0, references, 2 - references)
    return counts


def _dosages(load: Loader, rows: Selection) -> Array:
    dosages = of_samples(load(), rows)
    np.copyto(dosages, np.nan, where=dosages < 0)
    return dosages


def _packed(load: Loader) -> Array:
    from xysieve.io.genotypes.kernels import pack

    return pack(load())
