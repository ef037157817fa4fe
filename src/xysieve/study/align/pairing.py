"""The samples that two axes share: by their order, their exact ids, or ids that nearly match."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from xysieve.core.arrays import Indices
from xysieve.study.align.near import Way
from xysieve.study.infer.axes import Axis


@dataclass(frozen=True, eq=False)
class Pairing:
    """The shared samples, in the first input's order, as places among each axis's positions."""

    first: Axis
    second: Axis
    in_first: Indices
    in_second: Indices
    keys: tuple[pd.Index, ...] = ()  # what was compared of each axis's ids, if anything

    @classmethod
    def in_order(cls, first: Axis, second: Axis) -> "Pairing":
        """Pair two axes that have equally many samples, and keep those that both ask for."""
        places = np.arange(len(first.samples))
        if first.chosen is None and second.chosen is None:
            return cls(first, second, places, places)
        asked = [np.isin(axis.samples, axis.positions) for axis in (first, second)]
        in_first, in_second = (np.flatnonzero((asked[0] & asked[1])[own]) for own in asked)
        return cls(first, second, in_first, in_second)

    @classmethod
    def by_id(cls, first: Axis, second: Axis) -> "Pairing":
        """Pair the first occurrence, on each axis, of every id that both have."""
        return cls._by_keys(first, second, first.ids, second.ids)

    @classmethod
    def by_near_id(cls, first: Axis, second: Axis, ways: Sequence[Way]) -> "Pairing":
        """Likewise, in the first of these ways that pairs the most."""
        ids = first.ids.tolist(), second.ids.tolist()
        pairings = []
        for way in ways:
            these, those = (pd.Index(keys, dtype=object) for keys in way(*ids))
            pairings.append(cls._by_keys(first, second, these, those))
            if pairings[-1].share == 1:
                break
        return max(pairings, key=lambda pairing: pairing.count)

    @classmethod
    def _by_keys(cls, first: Axis, second: Axis, these: pd.Index, those: pd.Index) -> "Pairing":
        distinct = np.flatnonzero(~those.duplicated())
        found = those[distinct].get_indexer(these)
        shared = np.flatnonzero((found >= 0) & ~these.duplicated() & (these != ""))
        return cls(first, second, shared, distinct[found[shared]], (these, those))

    @property
    def by_position(self) -> bool:
        return not self.keys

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

    @property
    def sides(self) -> list[tuple[Axis, Indices]]:
        """Each axis, with the rows or columns of the shared samples."""
        places = (self.first, self.in_first), (self.second, self.in_second)
        return [(axis, axis.positions[shared]) for axis, shared in places]
