"""Shrunk least squares on the observed cells of each response, for all responses at once."""

from collections.abc import Iterator

import numpy as np

from xysieve.core.arrays import Array, Mask
from xysieve.core.linalg import column_dots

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
            _refill(filling, own, there, kept, holes, rounding)
            coordinates[:, responses] = own
        yield kept * coordinates


def _refill(
    filling: Array, coordinates: Array, there: Array, kept: Array, holes: Array, rounding: Array
) -> None:
    """Update the `filling`, and the filled responses' `coordinates`, by conjugate gradients.

    `there` are the directions at the samples with a gap, and `holes` is one at the gaps.
    """
    fitting = there * kept.T
    misfit = fitting @ coordinates * holes - filling
    step, size = misfit.copy(), column_dots(misfit, misfit)
    enough = 1e-5 * size + rounding
    for _ in range(_MOST_STEPS):
        if not (unsettled := size > enough).any():
            break
        along = there.T @ step
        image = step - fitting @ along * holes
        length = _ratio(size * unsettled, column_dots(step, image))
        filling += length * step
        coordinates += length * along
        misfit -= length * image
        size, before = column_dots(misfit, misfit), size
        step = misfit + _ratio(size, before) * step


def _ratio(above: Array, below: Array) -> Array:
    return np.divide(above, below, out=np.zeros_like(above), where=below > 1e-30)
