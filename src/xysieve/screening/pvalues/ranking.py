"""The order of the predictors."""

from typing import NamedTuple

import numpy as np

from xysieve.core.arrays import Floats, Indices
from xysieve.screening.engine.scores import Scores

_NOISE_BITS = 18  # of a float's 52: what is left holds ten digits


class Ranked(NamedTuple):
    """The last two are None where a statistic was asked for no p-values."""

    table: Scores
    ranking: Indices  # all predictors, best first
    log_p: Floats | None = None  # natural logs, and 0 for a predictor that was not scored
    inflation: float | None = None  # the median test statistic over its null median


def best_first(keys: Floats) -> Indices:
    """Descending order. Values that agree to ten digits are equal, and keep their column order."""
    # Read as an integer, a float is rounded by adding half a step and clearing the bits below it.
    step = 1 << _NOISE_BITS
    rounded = (((-keys).view(np.int64) + step // 2) & -step).view(np.float64)
    order = np.argsort(rounded)
    ordered = rounded[order]
    changes = ordered[1:] != ordered[:-1]
    if changes.all():
        return order
    # Sorting (run of equal values, column) as one integer is much faster than a stable sort.
    runs = np.append(0, np.cumsum(changes))
    return np.sort(runs * len(order) + order) % len(order)
