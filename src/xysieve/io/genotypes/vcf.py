"""VCF and BCF files. A genotype counts the alleles other than REF: by DS, or GP, or else GT.

A variant cannot be found by its number, so the file is read once and its genotypes are kept.
"""

import re
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from xysieve.core.arrays import Array, Mask
from xysieve.core.errors import InputError
from xysieve.io.contents import Request
from xysieve.io.genotypes.calls import KeptCalls, KeptDosages
from xysieve.io.genotypes.chromosomes import SEX_AND_MITOCHONDRIAL, bare
from xysieve.io.genotypes.fileset import Fileset, VariantList
from xysieve.io.text.files import require_bgzf_end

_CELLS_AT_ONCE = 1 << 18
_NO_CALL = 3  # among cyvcf2's counts
_UNKNOWN, _ABSENT = -1, -2  # among its alleles; the second one of a haploid call is absent
_COUNTS = np.array([0, 1, 2, np.nan], np.float32)


def read(path: Path, request: Request) -> Fileset:
    """Read the whole file."""
    from cyvcf2.cyvcf2 import VCF, set_htslib_log_level

    name = request.name
    require_bgzf_end(path, name)
    _require_last_call(path, name)
    set_htslib_log_level(0)  # or it would print beside our own message
    try:
        file = VCF(str(path.resolve()), gts012=True, strict_gt=True)
    except Exception:  # cyvcf2 raises no narrower class
        raise InputError(f"{name} is no VCF or BCF file, or its header is cut short") from None
    with closing(file):
        if not (n := len(file.samples)):
            raise InputError(f"{name} has no genotypes: it lists no samples")
        scan = _Scan(file, name, n)
        formats = {x["ID"] for x in file.header_iter() if x.type == "FORMAT"}
        if formats & {"DS", "GP"}:
            store: Any = KeptDosages.of(
                scan.batches(scan.dosages, np.float32), n, scan.variants.place
            )
        else:
            store = KeptCalls.of(scan.batches(scan.calls, np.int8), n)
        samples = pd.DataFrame({"IID": pd.Series(file.samples, dtype=object)})
    if store.variants and not scan.has_genotypes:
        raise InputError(f"{name} has no genotypes: it gives none of GT, DS and GP")
    if scan.males.any():
        samples["SEX"] = np.where(scan.males, 1.0, 2.0)
    return Fileset(name, store, samples, scan.variants.table(), joint_ids=True)


def _require_last_call(path: Path, name: str) -> None:
    """Cut within its last call, plain text still parses: 0/1 becomes the haploid call 0."""
    if path.suffix.lower() != ".vcf" or not path.is_file():
        return
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - 1000, 0))
        *_, before, last = b"", *file.read().rpartition(b"\n")[2].split(b"\t")
    if len(re.findall(b"[/|:]", last)) < len(re.findall(b"[/|:]", before)):
        raise InputError(f"{name} is cut short: its last line has no end, and half a call")


class _Scan:
    """One pass over the records, which notes all but their genotypes."""

    def __init__(self, file: Any, name: str, n: int) -> None:
        self._file, self._name, self._n = file, name, n
        self._chromosome, self._place = "", "its header"
        self._on_x = False
        self._diploid: bool | None = None  # whether this chromosome is known to be
        self.variants = VariantList(name)
        self.males: Mask = np.zeros(n, bool)  # those with a haploid call on chromosome X
        self.has_genotypes = False

    def batches(self, genotypes: Callable[[Any], Array], dtype: type) -> Iterator[Array]:
        """Variants × samples, a few variants at a time."""
        records, height = self._records(), max(_CELLS_AT_ONCE // self._n, 1)
        while True:
            batch: Array = np.empty((height, self._n), dtype)
            count = 0
            for count, record in zip(range(1, height + 1), records, strict=False):
                batch[count - 1] = genotypes(record)
            if not count:
                return
            yield batch[:count]

    def _records(self) -> Iterator[Any]:
        try:
            for record in self._file:
                if (chromosome := record.CHROM) != self._chromosome:
                    self._enter(chromosome)
                alleles = ",".join(record.ALT) or ".", record.REF
                self.variants.add((record.ID or ".", chromosome, record.POS, *alleles))
                self._place = f"{chromosome}:{record.POS}"
                yield record
        except Exception:
            raise InputError(f"{self._name} is cut short or damaged after {self._place}") from None

    def _enter(self, chromosome: str) -> None:
        name = SEX_AND_MITOCHONDRIAL.get(bare(chromosome), bare(chromosome))
        self._chromosome, self._on_x = chromosome, name == "X"
        self._diploid = None if name.isdecimal() else False

    def calls(self, record: Any) -> Array:
        """Each sample's count, or `_NO_CALL`. Half a call, such as 0/., is none."""
        if "GT" not in record.FORMAT:
            return np.full(self._n, _NO_CALL)
        self.has_genotypes = True
        if record.ploidy <= 2 and len(record.ALT) <= 1 and not self._on_x:
            return record.gt_types
        first, second = self._alleles(record)
        second = np.where(second == _ABSENT, first, second)
        counts = np.add(first > 0, second > 0, dtype=np.int8)
        return np.where((first < 0) | (second < 0), _NO_CALL, counts)

    def dosages(self, record: Any) -> Array:
        """Each sample's dosage or, where it has none, its call."""
        fields = record.FORMAT
        if "DS" not in fields and "GP" not in fields:
            return _COUNTS.take(self.calls(record))
        self.has_genotypes = True
        if "DS" in fields:
            by_allele = self._numbers(record, "DS")
            dosages = by_allele[:, 0] if by_allele.shape[1] == 1 else by_allele.sum(axis=1)
            if "GT" in fields and not self._diploid:
                dosages[self._haploid(record)] *= 2
        else:
            dosages = _expected(self._numbers(record, "GP"), len(record.ALT) + 1)
        if (gaps := np.isnan(dosages)).any():
            dosages[gaps] = _COUNTS.take(self.calls(record)[gaps])
        return dosages

    def _haploid(self, record: Any) -> Mask:
        """GT takes longer to read than DS, so an autosome is judged by its first record."""
        haploid = self._alleles(record)[1] == _ABSENT
        if self._diploid is None:
            self._diploid = not haploid.any()
        return haploid

    def _alleles(self, record: Any) -> tuple[Array, Array]:
        alleles = record.genotype.array()[:, :-1]  # the last column tells the phase
        if alleles.shape[1] > 2:
            raise InputError(f"{self._name} has a call with more than two alleles at {self._place}")
        first = alleles[:, 0]
        second = alleles[:, 1] if alleles.shape[1] == 2 else np.full(self._n, _ABSENT)
        if self._on_x:
            self.males |= (second == _ABSENT) & (first > _UNKNOWN)
        return first, second

    def _numbers(self, record: Any, field: str) -> Array:
        numbers = record.format(field)
        if numbers is None or numbers.dtype.kind != "f":
            raise InputError(f"the header of {self._name} must declare {field} with Type=Float")
        return numbers


def _expected(probabilities: Array, alleles: int) -> Array:
    """The dosages of GP. They are NaN if it holds no probabilities, but Phred scores."""
    genotypes = [(a, b) for b in range(alleles) for a in range(b + 1)]  # in VCF's order
    counts = np.count_nonzero(genotypes, axis=1)
    known = np.zeros((len(probabilities), len(counts)), np.float32)
    known[:, : probabilities.shape[1]] = np.nan_to_num(probabilities[:, : len(counts)])
    # A haploid sample has one probability for each allele.
    haploid = np.isnan(probabilities[:, alleles:]).all(axis=1)
    dosages = np.where(haploid, 2 * known[:, 1:].sum(axis=1), known @ counts)
    return np.where(abs(known.sum(axis=1) - 1) < 0.02, np.minimum(dosages, 2), np.nan)
