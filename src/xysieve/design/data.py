"""A study as the stages see it: numbers, with no labels."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from xysieve.core.arrays import Floats, Indices
from xysieve.core.source import Source
from xysieve.design.adjustment import Adjustment
from xysieve.design.codes import WithGapsForCodes
from xysieve.design.dependence.kinship import Kinship
from xysieve.design.filters import NO_FILTERS, Census, Filters
from xysieve.design.resampling import Resampler


def _unknown() -> None:
    return None


@dataclass(frozen=True, eq=False)
class Data:
    """Predictors and responses on the same samples, with what is known of those samples."""

    X: Source
    Y: Floats  # (n, q) with NaN for a gap
    adjustment: Adjustment
    resampler: Resampler
    filters: Filters = NO_FILTERS
    # Gives a number for each predictor's chromosome, or −1 if it is no autosome. Seldom needed.
    chromosomes: Callable[[], Indices | None] = _unknown
    genome_kinship: Kinship | None = None  # if X is a part of a genome that shows relatives

    @property
    def n(self) -> int:
        return len(self.Y)

    def on(self, rows: Indices) -> "Data":
        """These samples alone. Filters are judged on all samples, so only verdicts carry over."""
        parts = self.adjustment.on(rows), self.resampler.on(rows)
        return Data(
            self.X.subset(rows),
            self.Y[rows],
            *parts,
            Filters(self.filters.verdicts),
            self.chromosomes,
        )

    def with_gaps_for_codes(self) -> "Data":
        """With NaN in X for codes such as −999."""
        return replace(self, X=WithGapsForCodes(self.X))

    def in_families(self) -> "Data":
        """With draws that keep close relatives together, if a kinship is known."""
        return replace(self, resampler=replace(self.resampler, groups=self.adjustment.groups))

    def after(self, census: Census) -> "Data":
        """The data once a pass has judged the filters. Later passes skip what they set aside."""
        return replace(self, filters=Filters(census.verdicts))
