"""Shrunk least squares on the observed cells of each response, for all responses at once."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from xysieve.core.arrays import Array, Mask
from xysieve.core.linalg import column_dots
from xysieve.solvers.krylov import solve

_TOLERANCE = 3e-3
_MOST_STEPS = 10


def shrunk_fits(directions: Array, shares: Array, Y: Array, gaps: Mask) -> Iterator[Array]:
    """For each row of `shares`, the fit (r, q) that keeps so much along orthonormal directions.

    Y is zero in its gaps. Filled with the values that a fit reproduces, they have no say in it.
    """
    coordinates = directions.T @ Y
    samples, responses = np.flatnonzero(gaps.any(axis=1)), np.flatnonzero(gaps.any(axis=0))
    there, holes = directions[samples], gaps[np.ix_(samples, responses)].astype(Y.dtype)
    own, filling = coordinates[:, responses], np.zeros_like(holes)
    rounding = 1e-12 * column_dots(Y, Y)[responses]
    for kept in shares[:, :, None]:
        if len(responses):  # each setting starts from the last one's filling
            fitting = there * kept.T
            misfit = fitting @ own * holes - filling
            unfitted = partial(_unfitted, fitting, there, holes)
            change = solve(
                unfitted, misfit, _TOLERANCE, most_steps=_MOST_STEPS, negligible=rounding
            )
            filling += change
            own += there.T @ change
            coordinates[:, responses] = own
        yield kept * coordinates


def _unfitted(fitting: Array, there: Array, holes: Array, filling: Array) -> Array:
    """What its own fit leaves of a filling. `there` holds the directions at samples with a gap."""
    return filling - fitting @ (there.T @ filling) * holes
