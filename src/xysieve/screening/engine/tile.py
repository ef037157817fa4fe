"""A cache-sized run of predictors, with the views of it that the statistics share."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from enum import IntEnum
from typing import Any, Generic, TypeVar

import numpy as np
from scipy.sparse import csr_array

from xysieve.core.arrays import Array, Floats
from xysieve.design.adjustment import Adjustment
from xysieve.screening.engine.scaled import Scaled
from xysieve.screening.kernels.concordance import Concordance
from xysieve.screening.kernels.scratch import Scratch


class Status(IntEnum):
    """Whether a predictor could be scored."""

    SCORED = 0
    CONSTANT = 1
    MOSTLY_MISSING = 2
    INFINITE = 3
    FILTERED = 4  # it never reaches a tile, and the `Census` says why


View = TypeVar("View")


class once(Generic[View]):
    """A cached property. Python 3.11's has one lock for all instances, so threads would queue."""

    def __init__(self, make: Callable[[Any], View]) -> None:
        self.make = make

    def __get__(self, tile: Any, _: type) -> View:
        view = vars(tile)[self.make.__name__] = self.make(tile)
        return view


class Tile(ABC):
    """w predictors on n samples, with the views of them that the statistics share.

    But for `scaled`, a view has its gaps filled, and is of ranks if the statistic is `ranked`.
    """

    def __init__(
        self, shape: tuple[int, ...], adjustment: Adjustment, ranked: bool, scratch: Scratch
    ) -> None:
        self.n, self.adjustment, self.ranked, self.scratch = shape[0], adjustment, ranked, scratch
        self.observed = np.full(shape[1], self.n, np.int32)
        self.status = np.zeros(shape[1], np.uint8)
        self.with_codes = np.zeros(shape[1], bool)  # which `scaled` takes for gaps

    @property
    @abstractmethod
    def scaled(self) -> Scaled:
        """For the omnibus test, which uses no other view."""

    @abstractmethod
    def products(self, table: Floats) -> tuple[Floats, Floats]:
        """With a table of centred columns, (w, k), and each predictor's centred sum of squares."""

    @abstractmethod
    def concordance(self, responses: Concordance) -> tuple[Floats, Floats]:
        """Kendall's counts, (w, q), and the sum of squares of each predictor's centred ranks."""

    @property
    @abstractmethod
    def untied(self) -> Floats:
        """The pairs of samples whose values differ."""

    @abstractmethod
    def kurtosis(self) -> Floats: ...

    @abstractmethod
    def gaps(self) -> csr_array | None:
        """(w, n) with a one at each gap. It may be asked once another view has been made."""

    @abstractmethod
    def call_counts(self) -> Array | None:
        """(w, 3) how many cells are 0, 1 and 2, unless no predictor looks like a genotype."""
