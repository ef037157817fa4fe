"""Functions of symmetric matrices that are known only by their products.

Each column of the right-hand side may have a matrix of its own, and all share every product.
"""

from collections.abc import Callable, Iterator

import numpy as np
from numpy.polynomial import Chebyshev

from xysieve.core.arrays import Floats
from xysieve.core.linalg import column_dots

Product = Callable[[Floats], Floats]

_MOST_STEPS = 300


def solve(
    times: Product,
    B: Floats,
    tolerance: float,
    rough: Product = np.copy,
    most_steps: int = _MOST_STEPS,
    negligible: Floats | float = 0.0,
) -> Floats:
    """By conjugate gradients, which a `rough` inverse speeds up.

    A column is solved when its residual has shrunk by `tolerance`, or its square is `negligible`.
    """
    solution, residual = np.zeros_like(B), B.copy()
    direction = rough(B)
    error = column_dots(residual, direction)
    enough = error * tolerance**2 + negligible
    for _ in range(most_steps):
        if not (unsolved := error > enough).any():
            break
        image = times(direction)
        step = _ratio(unsolved * error, column_dots(direction, image))
        solution += step * direction
        residual -= step * image
        guess = rough(residual)
        before, error = error, column_dots(residual, guess)
        direction = guess + _ratio(error, before) * direction
    return solution


def _ratio(above: Floats, below: Floats) -> Floats:
    return np.divide(above, below, out=np.zeros_like(above), where=below > 0)


def spectra(times: Product, B: Floats, every: int) -> Iterator[tuple[Floats, Floats]]:
    """Ever finer nodes and weights, (columns, steps), with bᵀf(A)b ≈ bᵀb·Σ weight·f(node).

    This is Gauss's quadrature, from Lanczos's recurrence. It yields after `every` few steps.
    """
    before, vector = np.zeros_like(B), B / np.maximum(np.linalg.norm(B, axis=0), 1e-300)
    diagonal, beside = [], [np.zeros(B.shape[1])]
    for steps in range(1, _MOST_STEPS):
        image = times(vector) - beside[-1] * before
        diagonal.append(column_dots(vector, image))
        image -= diagonal[-1] * vector
        norms = np.linalg.norm(image, axis=0)
        beside.append(norms * (norms > 1e-4))  # or the vectors span all that they can reach
        before, vector = vector, image / np.where(beside[-1] > 0, norms, np.inf)
        if steps % every == 0:
            small, at = np.zeros((B.shape[1], steps, steps)), np.arange(steps)
            small[:, at, at] = np.transpose(diagonal)
            small[:, at[1:], at[:-1]] = np.transpose(beside[1:-1])
            nodes, vectors = np.linalg.eigh(small)
            yield nodes, vectors[:, 0] ** 2


def inverse_root(times: Product, B: Floats, lowest: float, highest: float) -> Floats:
    """A^(−½)·B to about 1%, for eigenvalues in this range. It is exactly linear in B."""
    degree = int(2.2 * np.sqrt(highest / lowest)) + 1
    series = Chebyshev.interpolate(lambda x: x**-0.5, degree, [lowest, highest]).coef

    def shifted(A: Floats) -> Floats:
        return (2 * times(A) - (highest + lowest) * A) / (highest - lowest)

    before, term = B, shifted(B)
    total = series[0] * before + series[1] * term
    for coefficient in series[2:]:
        before, term = term, 2 * shifted(term) - before
        total += coefficient * term
    return total
