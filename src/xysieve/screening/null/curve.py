"""A smooth function that is looked up millions of times."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from xysieve.core.arrays import Floats

_POINTS = 1000


@dataclass(frozen=True)
class Curve:
    """Its table is even in arcsinh((x − centre)/width), so a place in it needs no search."""

    centre: float
    width: float
    places: tuple[float, float]  # the first and the last arcsinh
    xs: Floats
    ys: Floats
    slopes: Floats

    @classmethod
    def of(
        cls, function: Callable[[Floats], Floats], centre: float, width: float, end: float
    ) -> "Curve":
        """From 0 to `end`, and finest within a `width` of the `centre`."""
        first, last = np.arcsinh((np.array([0, end]) - centre) / width)
        xs = np.maximum(centre + width * np.sinh(np.linspace(first, last, _POINTS)), 0)
        ys = function(xs)
        return cls(centre, width, (first, last), xs, ys, np.append(np.diff(ys) / np.diff(xs), 0))

    def __call__(self, x: Floats) -> Floats:
        first, last = self.places
        place = (np.arcsinh((x - self.centre) / self.width) - first) * (
            (_POINTS - 1) / (last - first)
        )
        below = np.fmin(np.fmax(place, 0), _POINTS - 1).astype(np.intp)
        return self.ys[below] + self.slopes[below] * (x - self.xs[below])
