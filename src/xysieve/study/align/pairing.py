"""The samples that two axes share, by their exact ids or by ids that nearly match."""

import re
import unicodedata
from dataclasses import dataclass

import numpy as np
import pandas as pd

from xysieve.core.arrays import Indices
from xysieve.study.infer.axes import Axis

_BARCODE = re.compile(r"TCGA[-._]\w\w[-._]\w{4}", re.IGNORECASE)
# R's prefix before a digit, and the fraction that a spreadsheet gives a whole number.
_ADDED = re.compile(r"^X(?=[\d._])|(?<=\d)\.0$")


@dataclass(frozen=True, eq=False)
class Pairing:
    """The shared samples, in the first input's order, as places among each axis's samples."""

    first: Axis
    second: Axis
    in_first: Indices
    in_second: Indices
    by_position: bool = False

    @classmethod
    def in_order(cls, first: Axis, second: Axis) -> "Pairing":
        places = np.arange(len(first.positions))
        return cls(first, second, places, places, by_position=True)

    @classmethod
    def by_id(cls, first: Axis, second: Axis, loose: bool = False) -> "Pairing":
        """Pair the first occurrence, on each axis, of every id that both have."""
        these, those = keys(first, second, loose)
        distinct = np.flatnonzero(~those.duplicated())
        found = those[distinct].get_indexer(these)
        shared = np.flatnonzero((found >= 0) & ~these.duplicated() & (these != ""))
        return cls(first, second, shared, distinct[found[shared]])

    @property
    def count(self) -> int:
        return len(self.in_first)

    @property
    def share(self) -> float:
        """The part of the smaller input that is matched."""
        return self.count / max(min(len(self.first.positions), len(self.second.positions)), 1)

    @property
    def orientation(self) -> tuple[str, str]:
        return self.first.along, self.second.along


def keys(first: Axis, second: Axis, loose: bool) -> list[pd.Index]:
    """What is compared of each axis's ids. TCGA barcodes are cut to the shortest among them."""
    sides = [first.ids, second.ids]
    if not loose:
        return sides
    length = min((len(id_) for ids in sides for id_ in ids if _BARCODE.match(id_)), default=0)
    return [pd.Index([_loose_key(id_, length) for id_ in ids], dtype=object) for ids in sides]


def _loose_key(id_: str, barcode_length: int) -> str:
    """An id's runs of letters and of digits, without what programs add to ids or take away."""
    id_ = id_[:barcode_length] if _BARCODE.match(id_) else id_
    id_ = _ADDED.sub("", unicodedata.normalize("NFKC", id_)).casefold()
    return " ".join(run.lstrip("0") or "0" for run in re.findall(r"\d+|[^\W\d_]+", id_))
