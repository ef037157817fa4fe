"""Seeds and folds, without the cost of importing scikit-learn."""

from typing import Any

import numpy as np

from xysieve.core.arrays import Floats, Indices
from xysieve.core.linalg import canonical_order


def seed_from(random_state: Any) -> Any:
    """A seed as it is, or one drawn from a generator or, for None, from the system."""
    if random_state is None or isinstance(random_state, np.random.Generator):
        return int(np.random.default_rng(random_state).integers(2**31))
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**31 - 1))
    return random_state


def shuffled_folds(
    Y: Floats, count: int, random_state: int | np.random.Generator | None
) -> Indices:
    """Each sample's fold, from 0 to `count` − 1, whatever the order of Y's rows."""
    folds = np.empty(len(Y), dtype=np.intp)
    folds[canonical_order(Y)] = np.random.default_rng(random_state).permutation(len(Y)) % count
    return folds
