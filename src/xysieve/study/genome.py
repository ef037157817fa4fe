"""What is particular to genomic features: positions, chromosomes and allele frequencies."""

import re

import numpy as np
import pandas as pd

from xysieve.core.arrays import Array, Floats, Indices
from xysieve.core.errors import InputError
from xysieve.study.cells import MISSING, as_text
from xysieve.study.names import CHROMOSOME, POSITION, natural_order
from xysieve.study.plink import Bed
from xysieve.study.stores import View

_BLOCK_CELLS = 1 << 20


def genomic_positions(annotations: pd.DataFrame) -> tuple[pd.Categorical, Floats] | None:
    """Each feature's chromosome and position, or None if the annotations lack either.

    The chromosomes are in natural order, without a ``chr`` prefix. Unknown values are missing.
    """
    chromosome, position = (
        next((name for name in annotations if kind.fullmatch(str(name))), None)
        for kind in (CHROMOSOME, POSITION)
    )
    if chromosome is None or position is None:
        return None
    numbers = pd.to_numeric(annotations[position], errors="coerce")
    places = numbers.to_numpy(dtype=np.float64, na_value=np.nan)
    return None if np.isnan(places).all() else (groups_of(annotations[chromosome]), places)


def groups_of(annotation: pd.Series) -> pd.Categorical:
    """An annotation's values as categories in natural order. ``chr1`` and ``1`` are the same."""
    codes, values = pd.factorize(annotation)
    names = [as_text(value).strip() for value in values]
    if CHROMOSOME.fullmatch(str(annotation.name)):
        names = [
            re.sub(r"^CHR(OM(OSOME)?)?[ _]?|\.0$", "", name.upper()) if _is_plain(name) else name
            for name in names
        ]
    ordered = sorted({name for name in names if name.lower() not in MISSING}, key=natural_order)
    places = np.append(pd.Index(ordered, dtype=object).get_indexer(names), -1)
    return pd.Categorical.from_codes(places[codes], ordered, ordered=True)


def _is_plain(chromosome: str) -> bool:
    return (
        re.fullmatch(
            r"(chr(om(osome)?)?[ _]?)?(\d+(\.0)?|\d+[a-z]|[xywz]|xy|mt?)", chromosome, re.IGNORECASE
        )
        is not None
    )


def allele_frequencies(genotypes: View) -> Floats:
    """Half of each column's mean: the frequency of the allele that it counts."""
    if isinstance(genotypes.store, Bed):
        return genotypes.store.frequencies(genotypes.rows, genotypes.columns)
    width = max(_BLOCK_CELLS // genotypes.shape[0], 1)
    return np.concatenate([_half_means(load()) for load in genotypes.blocks(width)])


def _half_means(block: Array) -> Floats:
    if (outside := block[(block < 0) | (block > 2)]).size:
        raise InputError(f"maf needs allele counts from 0 to 2, and X holds {outside[0]:g}")
    with np.errstate(invalid="ignore"):
        return np.nansum(block, axis=0, dtype=np.float64) / (2 * (~np.isnan(block)).sum(axis=0))


def common_variants(genotypes: View, maf: float) -> Indices:
    """The columns whose minor allele has at least this frequency."""
    minor = 0.5 - np.abs(allele_frequencies(genotypes) - 0.5)
    common = np.flatnonzero(minor >= maf - 1e-12)
    if not len(common):
        raise InputError(f"no predictor has a minor allele frequency of {maf} or more: lower maf")
    return common
