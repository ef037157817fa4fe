"""A study as the stages see it: numbers, with no labels."""

from dataclasses import dataclass, replace

from xysieve.core.arrays import Floats, Indices
from xysieve.core.source import Source
from xysieve.design.adjustment import Adjustment
from xysieve.design.filters import NO_FILTERS, Census, Filters
from xysieve.design.resampling import Resampler


@dataclass(frozen=True, eq=False)
class Data:
    """Predictors and responses on the same samples, with what is known of those samples."""

    X: Source
    Y: Floats  # (n, q) with NaN for a gap
    adjustment: Adjustment
    resampler: Resampler
    filters: Filters = NO_FILTERS

    @property
    def n(self) -> int:
        return len(self.Y)

    def on(self, rows: Indices) -> "Data":
        """These samples alone. Filters are judged on all samples, so only verdicts carry over."""
        parts = self.adjustment.on(rows), self.resampler.on(rows)
        return Data(self.X.subset(rows), self.Y[rows], *parts, Filters(self.filters.verdicts))

    def after(self, census: Census) -> "Data":
        """The data once a pass has judged the filters. Later passes skip what they set aside."""
        return replace(self, filters=Filters(census.verdicts))
