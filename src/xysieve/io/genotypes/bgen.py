"""BGEN files, with their .sample. A genotype is the expected count of the first allele."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from xysieve.core.arrays import Array, Indices
from xysieve.core.errors import InputError
from xysieve.core.source import Loader
from xysieve.io.contents import Request
from xysieve.io.genotypes.calls import Genotypes, of_samples
from xysieve.io.genotypes.fileset import Fileset, VariantList, sexes
from xysieve.io.readers import ReaderPool, Readers
from xysieve.io.stores import Selection, indexer
from xysieve.io.text.files import TextFile


def companions(path: Path) -> list[Path]:
    """The file of the samples, which need not exist."""
    return [path.with_suffix(".sample")]


def read(path: Path, request: Request) -> Fileset:
    """Note where each variant lies, and leave the probabilities in the file."""
    name, variants, offsets = request.name, VariantList(request.name), []
    readers = Readers(partial(_open, path.resolve()), name, (ValueError, IndexError, RuntimeError))
    with readers.pool().borrowed() as file:
        header, end = file.reader.header, 0
        embedded = pd.Series(file.reader.samples, dtype=object) if header.has_sample_ids else None
        for variant in file.reader:
            counted, *others = variant.alleles
            id_ = variant.rsid if variant.rsid not in ("", ".") else variant.varid or "."
            variants.add((id_, variant.chrom, variant.pos, counted, ",".join(others)))
            offsets.append(variant.fileoffset)
            end = variant.next_variant_offset
    if end > path.stat().st_size:
        raise InputError(f"{name} is cut short: its last variant is not whole")
    samples = _samples(companions(path)[0], embedded, header.nsamples, name)
    store = Bgen(len(samples), len(offsets), readers, np.array(offsets, np.intp))
    return Fileset(name, store, samples, variants.table(), joint_ids="FID" not in samples)


def _samples(path: Path, embedded: pd.Series | None, n: int, name: str) -> pd.DataFrame:
    """Those of the .sample file or, without one, the `embedded` ids."""
    if not path.is_file():
        if embedded is None:
            raise InputError(f"{name} does not name its samples: put {path.name} beside it")
        return pd.DataFrame({"IID": embedded})
    rows = [*filter(None, map(str.split, TextFile(path, Request(str(path))).lines()))]
    if len(rows) != n + 2 or len(set(map(len, rows))) > 1:  # the second row gives the types
        raise InputError(
            f"{path} must have two lines of header, and a whole line for each of the {n:,} "
            f"samples of {name}"
        )
    table = pd.DataFrame(rows[2:], columns=[x.upper() for x in rows[0]], dtype=object)
    samples = pd.DataFrame({"IID": table.iloc[:, 0]})
    if "ID_2" in table:
        samples = pd.DataFrame({"FID": table.iloc[:, 0], "IID": table["ID_2"]})
    for ids in samples["IID"], table.iloc[:, 0] + "_" + samples["IID"]:
        if embedded is not None and set(ids) == set(embedded) and not ids.equals(embedded):
            raise InputError(f"{path} lists the samples in another order than {name} does")
    return samples.assign(SEX=sexes(table["SEX"])) if "SEX" in table else samples


class _File(NamedTuple):
    reader: Any
    variant_at: Callable[[int], Any]


def _open(path: Path) -> _File:
    """The library finds a variant by its number only after a pass over the file, which each
    worker would repeat. So one is made from its offset, in the way in which it is unpickled.
    """
    from bgen import BgenReader

    def variant_at(offset: int) -> Any:
        if not recipe:
            with warnings.catch_warnings(action="ignore"):
                recipe.extend(next(reader).__reduce__())
        make, (stream, _, *rest) = recipe
        return make(stream, offset, *rest)

    reader, recipe = BgenReader(path, delay_parsing=True), list[Any]()
    return _File(reader, variant_at)


@dataclass(frozen=True, eq=False)
class Bgen(Genotypes):
    """The genotypes of a BGEN file."""

    readers: Readers
    offsets: Indices

    def loader(self, rows: Selection, columns: Selection) -> Loader:
        offsets = self.offsets[indexer(columns)]
        return partial(_read, self.readers.pool(), offsets, self.samples, rows)


def _read(pool: ReaderPool, offsets: Indices, n: int, rows: Selection) -> Array:
    from xysieve.io.genotypes.kernels import count_first_allele

    dosages = np.empty((len(offsets), n), np.float32)
    with pool.borrowed() as file:
        for row, offset in zip(dosages, offsets.tolist(), strict=True):
            variant = file.variant_at(offset)
            if (alleles := len(variant.alleles)) == 2:
                others = variant.alt_dosage
            else:
                others = (variant.ploidy - _first_of_several(variant, alleles)).astype(np.float32)
            count_first_allele(others, variant.ploidy, row)
    return of_samples(dosages, rows)


def _first_of_several(variant: Any, alleles: int) -> Array:
    probabilities, diploid = variant.probabilities, variant.ploidy == 2
    if variant.is_phased:  # each haplotype has a column for each allele
        second = probabilities[:, alleles] if diploid.any() else 0
    else:  # the genotypes run 1/1, 1/2, 2/2, 1/3, 2/3, 3/3 and so on
        with_first = np.arange(alleles).cumsum()
        second = probabilities[:, with_first].sum(axis=1) if diploid.any() else 0
    return probabilities[:, 0] + np.where(diploid, second, 0)
