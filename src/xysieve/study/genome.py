"""What is particular to genomic features: positions, chromosomes and allele frequencies."""

import re

import numpy as np
import pandas as pd

from xysieve.core.arrays import Floats, Indices
from xysieve.core.errors import InputError
from xysieve.io.cells import MISSING, as_text
from xysieve.io.names import natural_order
from xysieve.io.stores import View
from xysieve.study.infer.vocabulary import CHROMOSOME, POSITION

_PLAIN_CHROMOSOME = re.compile(r"(?i)(chr(om(osome)?)?[ _]?)?(\d+(\.0)?|\d+[a-z]|[xywz]|xy|mt?)")
_DECORATION = re.compile(r"^CHR(OM(OSOME)?)?[ _]?|\.0$")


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
            _DECORATION.sub("", x.upper()) if _PLAIN_CHROMOSOME.fullmatch(x) else x for x in names
        ]
    ordered = sorted({name for name in names if name.lower() not in MISSING}, key=natural_order)
    # A missing value has the code −1, which picks the −1 that is appended here.
    places = np.append(pd.Index(ordered, dtype=object).get_indexer(names), -1)
    return pd.Categorical.from_codes(places[codes], ordered, ordered=True)


def common_variants(genotypes: View, maf: float) -> Indices:
    """The columns whose minor allele has at least this frequency."""
    minor = 0.5 - np.abs(genotypes.store.allele_frequencies(genotypes) - 0.5)
    common = np.flatnonzero(minor >= maf - 1e-12)
    if not len(common):
        raise InputError(f"no predictor has a minor allele frequency of {maf} or more: lower maf")
    return common
