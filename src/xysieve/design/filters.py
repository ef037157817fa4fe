"""Filters, which set predictors aside and leave every column of X where it is.

Those on labels are settled before X is read. Those on values are judged a few columns at a time,
in the pass that scores them, and always on all samples of the study.
"""

from dataclasses import dataclass, replace
from enum import IntEnum
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from xysieve.core.arrays import Array, Floats, Indices, Mask
from xysieve.core.errors import InputError, NothingToTest
from xysieve.core.source import Source

if TYPE_CHECKING:  # reading a study must not load the compiler
    from xysieve.core.packed.calls import Calls

_CELLS_AT_ONCE = 2**22
_ROUNDING = 1e-12  # a predictor that lies on a threshold passes


class Verdict(IntEnum):
    """Whether a predictor passes and, if not, the first filter that stops it."""

    PASSES = 0
    NEGATIVE_POSITION = 1
    UNLISTED = 2
    OTHER_CHROMOSOME = 3
    COVARIATE = 4
    OFTEN_MISSING = 5
    RARE = 6
    MOSTLY_ZERO = 7
    ALL_ZERO = 8
    SUBJECTS = 9


_REASONS = {
    Verdict.NEGATIVE_POSITION: "negative position",
    Verdict.UNLISTED: "not among the predictors asked for",
    Verdict.OTHER_CHROMOSOME: "not on the chromosomes asked for",
    Verdict.COVARIATE: "used as a covariate",
    Verdict.SUBJECTS: "used as the subjects",
    Verdict.OFTEN_MISSING: "missing more often than max_missing",
    Verdict.RARE: "rarer than maf",
    Verdict.MOSTLY_ZERO: "present less often than min_prevalence",
    Verdict.ALL_ZERO: "zero in every sample",
}


class Census(NamedTuple):
    """What the filters found, with one value for each predictor."""

    verdicts: Array
    observed: Array  # samples; 0 if the predictor was not counted
    frequency: Floats  # of the counted allele, if X counts alleles; NaN if it was not counted

    def enter(self, columns: Indices, found: "Census") -> Indices:
        """Note what was found of some predictors, and return those of them that pass."""
        for whole, part in zip(self, found, strict=True):
            whole[columns] = part
        return columns[found.verdicts == Verdict.PASSES]

    def set_aside(self) -> dict[str, Indices]:
        """The predictors that do not pass, by reason."""
        found = np.flatnonzero(np.bincount(self.verdicts)[1:]) + 1
        return {_REASONS[Verdict(x)]: np.flatnonzero(self.verdicts == x) for x in found.tolist()}

    def require_some(self) -> None:
        """Refuse filters that leave nothing."""
        if self.verdicts.all():
            counts = ", ".join(f"{len(x):,} {why}" for why, x in self.set_aside().items())
            raise NothingToTest(f"no predictor passes the filters ({counts}): loosen them")


@dataclass(frozen=True, eq=False)
class Ploidy:
    """How many copies of each variant the samples carry. A lone copy is coded 0 or 2."""

    males: Mask  # (n,)
    on_x: Mask  # (p,)
    on_y: Mask

    def weights(self, columns: Indices) -> list[tuple[Mask, Array]]:
        """Which of these variants lie on X and on Y, with each sample's copies of them."""
        return [(self.on_x[columns], 2.0 - self.males), (self.on_y[columns], 1.0 * self.males)]


@dataclass(frozen=True, eq=False)
class Filters:
    """The filters of one study. By default, every predictor passes."""

    verdicts: Array | None = None  # (p,) those that are settled
    maf: float | None = None
    max_missing: float | None = None
    genotypes: bool = False  # whether X's format says that it counts alleles
    ploidy: Ploidy | None = None  # if some samples are known to be male

    @property
    def reads_values(self) -> bool:
        """Whether there is anything to count."""
        return self.genotypes or self.maf is not None or self.max_missing is not None

    def settled(self, p: int) -> Census:
        """The census of `p` predictors before any is read."""
        verdicts = np.zeros(p, np.uint8) if self.verdicts is None else self.verdicts.copy()
        census = Census(verdicts, np.zeros(p, np.int32), np.full(p, np.nan))
        census.require_some()
        return census

    def stopping(self, stopped: Mask, verdict: Verdict) -> "Filters":
        """These filters, with one more that is settled."""
        if not stopped.any():
            return self
        verdicts = np.zeros(len(stopped), np.uint8) if self.verdicts is None else self.verdicts
        newly = stopped & (verdicts == Verdict.PASSES)
        return replace(self, verdicts=np.where(newly, np.uint8(verdict), verdicts))

    def among(self, columns: Indices) -> "Filters":
        """The same filters, for some of the predictors."""
        ploidy = self.ploidy and replace(
            self.ploidy, on_x=self.ploidy.on_x[columns], on_y=self.ploidy.on_y[columns]
        )
        verdicts = None if self.verdicts is None else self.verdicts[columns]
        return replace(self, verdicts=verdicts, ploidy=ploidy)

    def census_of(self, X: Source) -> Census:
        """Judge all predictors, for a job that makes no other pass over X."""
        census = self.settled(X.shape[1])
        if self.reads_values:
            unread = np.flatnonzero(census.verdicts == Verdict.PASSES)
            for part in np.array_split(unread, 1 + len(unread) * X.shape[0] // _CELLS_AT_ONCE):
                census.enter(part, self.census(X.take(part), part))
            census.require_some()
        return census

    def census(self, values: "Array | Calls", columns: Indices) -> Census:
        """Count and judge these columns of X, whose `values` have shape (n, columns)."""
        if isinstance(values, np.ndarray) and self.maf is not None and not self.genotypes:
            _require_allele_counts(values)
        observed, frequency = _count(values)
        missing = 1 - observed / values.shape[0]
        for chosen, copies in self.ploidy.weights(columns) if self.ploidy else ():
            if chosen.any():
                variants = values[:, chosen]
                frequency[chosen] = weighted_frequency(variants, copies)
                carriers = _on_samples(variants, copies > 0)  # a woman does not miss a call on Y
                missing[chosen] = 1 - _count(carriers)[0] / carriers.shape[0]
        return Census(self._verdicts(frequency, missing), observed, frequency)

    def _verdicts(self, frequency: Floats, missing: Floats) -> Array:
        verdicts = np.zeros(len(frequency), np.uint8)
        if self.maf is not None:
            verdicts[~(np.fmin(frequency, 1 - frequency) >= self.maf - _ROUNDING)] = Verdict.RARE
        if self.max_missing is not None:
            verdicts[missing > self.max_missing + _ROUNDING] = Verdict.OFTEN_MISSING
        return verdicts


NO_FILTERS = Filters()


def _count(values: "Array | Calls") -> tuple[Array, Floats]:
    """Each column's observed cells, and half their mean."""
    with np.errstate(all="ignore"):
        if not isinstance(values, np.ndarray):
            return values.observed, values.alleles / (2 * values.observed)
        observed = np.full(values.shape[1], len(values), np.int32)
        totals = values.sum(axis=0, dtype=np.float64)
        if (gappy := np.isnan(totals)).any():
            present = ~np.isnan(part := values[:, gappy])
            observed[gappy] = np.count_nonzero(present, axis=0)
            totals[gappy] = np.where(present, part, 0).sum(axis=0, dtype=np.float64)
        return observed, totals / (2 * observed)


def _on_samples(values: "Array | Calls", rows: Mask) -> "Array | Calls":
    return values[rows] if isinstance(values, np.ndarray) else values.on(rows)


def weighted_frequency(values: "Array | Calls", copies: Floats) -> Floats:
    """Of the counted allele, where each sample carries so many copies of the chromosome."""
    with np.errstate(invalid="ignore"):
        if not isinstance(values, np.ndarray):
            one, two = (values.on(copies == count) for count in (1, 2))
            return (one.alleles + 2 * two.alleles) / (2 * (one.observed + 2 * two.observed))
        return copies @ np.nan_to_num(values) / (2 * copies @ ~np.isnan(values))


def _require_allele_counts(values: Array) -> None:
    if (outside := values[(values < 0) | (values > 2)]).size:
        raise InputError(f"maf needs allele counts from 0 to 2, and X holds {outside[0]:g}")
