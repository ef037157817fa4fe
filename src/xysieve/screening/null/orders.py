"""How few distinct orders a tied variable has. The formulas for a p-value do not know that."""

import numpy as np
from scipy.special import gammaln

from xysieve.core.arrays import Floats, Indices
from xysieve.core.source import Source

SMALL_STUDY = 64  # samples, beyond which the tails allow for ties well enough
_COLUMNS_AT_ONCE = 2**12


def log_orders(A: Floats) -> Floats:
    """The log of the number of distinct orders of each column's observed values.

    No shuffle of a column can give a p-value below one over that number.
    """
    ordered, places = np.sort(A.T, axis=1), np.arange(len(A))
    starts = np.maximum.accumulate(np.where(np.diff(ordered, prepend=np.nan) != 0, places, 0), 1)
    return gammaln((A == A).sum(axis=0) + 1) - np.log(places - starts + 1).sum(axis=1)


def log_orders_in(X: Source, columns: Indices) -> Floats:
    """The same for some predictors, which may be named more than once."""
    distinct, places = np.unique(columns, return_inverse=True)
    orders = np.empty(len(distinct))
    for at in range(0, len(distinct), _COLUMNS_AT_ONCE):
        some = slice(at, at + _COLUMNS_AT_ONCE)
        orders[some] = log_orders(X.take(distinct[some]))
    return orders[places]
