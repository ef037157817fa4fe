"""Pairs of a predictor and a response: Benjamini and Hochberg's discoveries among all of them."""

from typing import NamedTuple

import numpy as np

from xysieve.core.arrays import Array, Floats, Indices
from xysieve.core.discoveries import pvalues_from, qvalues
from xysieve.design.data import Data
from xysieve.screening.null.analytic import log_r2_tail
from xysieve.screening.null.orders import SMALL_STUDY, log_orders, log_orders_in
from xysieve.screening.statistics.base import PAIR
from xysieve.screening.statistics.single import Columns

PAIR_FDR = 0.05
MOST_PAIRS = 1_000_000


def pair_cut(data: Data) -> float:
    """Over q, the largest p-value that can be a discovery while there are at most `MOST_PAIRS`."""
    verdicts = data.filters.verdicts
    p = data.X.shape[1] if verdicts is None else np.count_nonzero(verdicts == 0)
    return PAIR_FDR * MOST_PAIRS / max(p, 1)


class BestPairs:
    """The strongest pairs of a pass, in bounded memory."""

    def __init__(self) -> None:
        self._batches, self._size = [np.empty(0, PAIR)], 0

    def add(self, pairs: Array, columns: Indices) -> None:
        """Those of a tile that holds these columns of X."""
        pairs["predictor"] = columns[pairs["predictor"]]
        self._batches.append(pairs)
        self._size += len(pairs)
        if self._size > 2 * MOST_PAIRS:
            self._batches, self._size = [self.all()], MOST_PAIRS

    def all(self) -> Array:
        pairs = np.concatenate(self._batches)
        if len(pairs) <= MOST_PAIRS:
            return pairs
        return pairs[np.sort(np.argpartition(-pairs["strength"], MOST_PAIRS)[:MOST_PAIRS])]


class Pairs(NamedTuple):
    """Discoveries, best first."""

    predictors: Indices
    responses: Indices
    correlations: Floats
    log_p: Floats
    qvalues: Floats
    complete: bool  # False if there may be weaker ones, for which there was no room

    @classmethod
    def among(
        cls, kept: Array, data: Data, columns: Columns, responses: Indices, tested: int, cut: float
    ) -> "Pairs":
        """From the pairs that a pass `kept` up to a `cut`, of `tested` predictors."""
        tests, room = tested * len(responses), len(kept) < MOST_PAIRS
        # No discovery has a p-value above the FDR times the kept pairs' share of all.
        kept = kept[kept["strength"] >= columns.critical(PAIR_FDR * max(len(kept), 1) / tests)]
        log_p = log_r2_tail(kept["strength"] ** 2, 1, columns.df)
        if data.n <= SMALL_STUDY:
            log_p = _allowing_for_ties(log_p, data, kept["predictor"], responses[kept["response"]])
        order = np.argsort(log_p.round(9), kind="stable")
        adjusted = qvalues(pvalues_from(log_p[order])) * tests / max(len(kept), 1)
        found = order[adjusted <= PAIR_FDR]
        complete = room and PAIR_FDR * len(found) / tested <= cut
        pairs = kept[found]
        which = pairs["predictor"], responses[pairs["response"]]
        return cls(*which, pairs["correlation"], log_p[found], adjusted[: len(found)], complete)


def _allowing_for_ties(
    log_p: Floats, data: Data, predictors: Indices, responses: Indices
) -> Floats:
    """Where both sides have few orders they often agree by chance, though residuals hide that."""
    floors = -log_orders(data.Y)[responses]
    below = log_p < floors
    floors[below] = np.minimum(floors[below], -log_orders_in(data.X, predictors[below]))
    return np.maximum(log_p, floors)
