"""What a pass over X leaves of each predictor."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from xysieve.core.arrays import Array, Floats, Indices, Mask
from xysieve.design.filters import Census
from xysieve.screening.engine.tile import Status
from xysieve.screening.pairs import BestPairs
from xysieve.screening.statistics.base import Parts


class Scores(NamedTuple):
    """One value for each predictor. `rank_key` and `pivot` are −inf if it was not scored."""

    scores: Floats
    rank_key: Floats
    pivot: Floats
    observed: Array
    status: Array
    with_codes: Mask  # whether a code such as −999 was taken for missing
    kind: Array  # predictors of a kind share a null; zero unless asked for
    doubts: Array
    parts: Parts | None
    pairs: Array | None  # however many there are

    @classmethod
    def join(cls, tiles: Sequence["Scores"]) -> "Scores":
        return tiles[0] if len(tiles) == 1 else _joined(tiles)

    @classmethod
    def merge(cls, tables: Sequence["Scores"], columns: Sequence[Indices]) -> "Scores":
        """In X's order, from the scores of these sets of its columns."""
        best, order = BestPairs(), np.argsort(np.concatenate(columns))
        for table, own in zip(tables, columns, strict=True):
            if table.pairs is not None:
                best.add(table.pairs, own)
        *vectors, parts, _ = _joined([table._replace(pairs=None) for table in tables])
        return cls._make(
            [*(x[order] for x in vectors), Parts(*(x[order] for x in parts)), best.all()]
        )

    def among_all(self, census: Census) -> "Scores":
        """Make room for the predictors that the filters set aside."""
        if (passed := census.verdicts == 0).all():
            return self
        fillers = {
            "rank_key": -np.inf,
            "pivot": -np.inf,
            "observed": census.observed,
            "status": Status.FILTERED,
        }
        vectors = {
            name: getattr(self, name) for name in self._fields if name not in ("parts", "pairs")
        }
        spread: dict[str, Any] = {
            name: _spread(x, passed, fillers.get(name, 0)) for name, x in vectors.items()
        }
        parts = self.parts and Parts(*(_spread(own, passed, 0) for own in self.parts))
        return self._replace(parts=parts, **spread)

    @property
    def scored(self) -> Mask:
        return self.status == Status.SCORED

    @property
    def tested(self) -> int:
        """The number of tests that Bonferroni's correction and the FDR allow for."""
        return max(int(np.count_nonzero(self.scored)), 1)


def _joined(items: Sequence[Any]) -> Any:
    """Arrays end to end, within whatever records hold them."""
    if isinstance(items[0], tuple):
        return type(items[0])(*map(_joined, zip(*items, strict=True)))
    return None if items[0] is None else np.concatenate(items)


def _spread(values: Any, places: Mask, filler: Any) -> Array:
    whole = np.full((len(places), *values.shape[1:]), filler, values.dtype)
    whole[places] = values
    return whole
