"""What a reader is asked for, and what it gives if its format has types."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd

from xysieve.io.stores import Store


class Request(NamedTuple):
    """What a reader is told beside its file or object."""

    name: str  # the file as its user gave it, or the argument's name
    decimal: str | None = None
    encoding: str | None = None
    labels: Sequence[str] = ()  # columns to keep as they are written
    plink: Sequence[pd.Index] = ()  # the ids of genotypes beside it, in each of their spellings


@dataclass(frozen=True, eq=False)
class Matrix:
    """Numbers, with whatever labels their format keeps. A column of words is NaN among them."""

    numbers: Store
    columns: pd.Index | None = None
    index: pd.Index | None = None
    row_annotations: pd.DataFrame | None = None  # kept apart from the numbers, as in a .fam file
    column_annotations: pd.DataFrame | None = None  # likewise, as in a .bim file
    other_ids: Sequence[pd.Index] = ()  # what other tables may call the same rows
    not_floats: Sequence[int] = ()  # the columns that could be labels
    words: Sequence[int] = ()  # those of them that are of no numeric type
    read_columns: Callable[[list[int]], list[pd.Series]] | None = None  # in their own types
