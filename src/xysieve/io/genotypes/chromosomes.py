"""The names of chromosomes, which each program writes in its own way."""

import re
from collections.abc import Collection

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from xysieve.core.arrays import Floats
from xysieve.core.source import Source, evenly_spaced

SEX_AND_MITOCHONDRIAL = {"23": "X", "24": "Y", "25": "XY", "26": "MT"}  # as PLINK numbers them
_HAPLOID = "24", "26"
_VARIANTS_TO_JUDGE = 32

_PLAIN = re.compile(r"(?i)(?:chr(?:om(?:osome)?)?[ _]?)?(\d+[a-z]?|[xywz]|xy|mt?)(?:\.0)?")


def is_plain(name: str) -> bool:
    """Whether a name is a chromosome's number or letter, unlike ``scaffold_12``."""
    return _PLAIN.fullmatch(name) is not None


def bare(name: str) -> str:
    """``1`` for ``chr1``, ``X`` for ``chrx`` and ``MT`` for ``chrM``."""
    name = plain[1].upper() if (plain := _PLAIN.fullmatch(name)) else name
    return "MT" if name == "M" else name


def plink_codes(names: Collection[str]) -> dict[str, str]:
    """What 23 to 26 mean among these bare names: nothing, if the species has more autosomes."""
    beyond = any(name.isdecimal() and int(name) > 26 for name in names)
    twice = any(code in names and x in names for code, x in SEX_AND_MITOCHONDRIAL.items())
    return {} if beyond or twice else SEX_AND_MITOCHONDRIAL


def spelled_out(chromosomes: pa.ChunkedArray, genotypes: Source) -> pa.ChunkedArray:
    """Write M as MT and, unless they are autosomes, 23 to 26 as X, Y, XY and MT."""
    written = pc.unique(chromosomes)
    names = {name: bare(name) for name in written.to_pylist()}
    codes = plink_codes(set(names.values()))
    if codes and (haploid := [name for name, x in names.items() if x in _HAPLOID]):
        variants = np.flatnonzero(pc.is_in(chromosomes, pa.array(haploid, written.type)))
        if _are_diploid(genotypes.take(variants[evenly_spaced(len(variants), _VARIANTS_TO_JUDGE)])):
            codes = {}
    meanings = codes | {"MT": "MT"}
    spelled = [meanings.get(x, name) for name, x in names.items()]
    if spelled == list(names):
        return chromosomes
    return pa.array(spelled, written.type).take(pc.index_in(chromosomes, written))


def _are_diploid(counts: Floats) -> bool:
    """Whether heterozygotes are over half as common as under Hardy and Weinberg's law.

    On Y and MT they are errors, so this tells a sheep's or a fish's last autosomes from those.
    """
    observed = np.count_nonzero(~np.isnan(counts), axis=0)
    alleles = np.nansum(counts, axis=0)
    expected = alleles * (1 - alleles / np.maximum(2 * observed, 1))
    return bool(np.count_nonzero(counts.round() == 1) > expected.sum() / 2)
