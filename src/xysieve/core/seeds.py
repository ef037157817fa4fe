"""One kind of seed, from all that users pass as a `random_state`."""

from typing import Any

import numpy as np


def seed_from(random_state: Any) -> Any:
    """A seed as it is, or one drawn from a generator or, for None, from the system."""
    if random_state is None or isinstance(random_state, np.random.Generator):
        return int(np.random.default_rng(random_state).integers(2**31))
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**31 - 1))
    return random_state
