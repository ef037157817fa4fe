"""What is particular to genomic features: their chromosomes and positions."""

import re
from typing import Any

import numpy as np
import pandas as pd

from xysieve.core.arrays import Floats, Indices
from xysieve.io.cells import MISSING, as_text
from xysieve.io.genotypes.chromosomes import SEX_AND_MITOCHONDRIAL, bare, plink_codes
from xysieve.io.names import natural_order
from xysieve.study.infer.vocabulary import CHROMOSOME, POSITION

_AFTER_AUTOSOMES = list(SEX_AND_MITOCHONDRIAL.values())


def genomic_positions(annotations: pd.DataFrame) -> tuple[pd.Categorical, Floats] | None:
    """Each feature's chromosome and position, or None if the annotations lack either.

    The chromosomes are in natural order, without a ``chr`` prefix. Unknown values are missing.
    """
    position = _column(annotations, POSITION)
    if position is None or (chromosomes := chromosomes_of(annotations)) is None:
        return None
    places = pd.to_numeric(position, errors="coerce").to_numpy(dtype=np.float64, na_value=np.nan)
    return None if np.isnan(places).all() else (chromosomes, places)


def chromosomes_of(annotations: pd.DataFrame) -> pd.Categorical | None:
    """Each feature's chromosome, or None if the annotations give none."""
    column = _column(annotations, CHROMOSOME)
    return None if column is None else groups_of(column)


def autosome_codes(annotations: pd.DataFrame) -> Indices | None:
    """A number for each variant's chromosome, or −1 if it has none or that is no autosome."""
    if (column := _column(annotations, CHROMOSOME)) is None:
        return None
    groups = groups_of(column, lettered=True)
    return np.where(groups.isin(_AFTER_AUTOSOMES), -1, groups.codes).astype(np.intp)


def _column(annotations: pd.DataFrame, kind: re.Pattern[str]) -> pd.Series | None:
    return next((x for name, x in annotations.items() if kind.fullmatch(str(name))), None)


def groups_of(annotation: pd.Series, lettered: bool = False) -> pd.Categorical:
    """An annotation's values as categories in natural order. ``chr1`` and ``1`` are the same.

    With `lettered`, the chromosomes 23 to 26 are X, Y, XY and MT, as they are in genotypes.
    """
    codes, values = pd.factorize(annotation)
    names, order = [as_text(value).strip() for value in values], natural_order
    if CHROMOSOME.fullmatch(str(annotation.name)):
        names, order = [*map(bare, names)], _genome_order
        letters = plink_codes(names) if lettered else {}
        names = [letters.get(name, name) for name in names]
    ordered = sorted({name for name in names if name.lower() not in MISSING}, key=order)
    # A missing value has the code −1, which picks the −1 that is appended here.
    places = np.append(pd.Index(ordered, dtype=object).get_indexer(names), -1)
    return pd.Categorical.from_codes(places[codes], ordered, ordered=True)


def _genome_order(name: str) -> Any:
    """The numbered chromosomes, then X, Y, XY and MT, and then all others."""
    lettered = name in _AFTER_AUTOSOMES
    return [(0, np.inf), (0, _AFTER_AUTOSOMES.index(name))] if lettered else natural_order(name)
