"""A study as the stages see it: numbers, with no labels."""

from dataclasses import dataclass

from xysieve.core.arrays import Floats, Indices
from xysieve.core.source import Source
from xysieve.design.adjustment import Adjustment
from xysieve.design.resampling import Resampler


@dataclass(frozen=True, eq=False)
class Data:
    """Predictors and responses on the same samples, with what is known of those samples."""

    X: Source
    Y: Floats  # (n, q) with NaN for a gap
    adjustment: Adjustment
    resampler: Resampler

    @property
    def n(self) -> int:
        return len(self.Y)

    def on(self, rows: Indices) -> "Data":
        """These samples alone."""
        parts = self.adjustment.on(rows), self.resampler.on(rows)
        return Data(self.X.subset(rows), self.Y[rows], *parts)
