"""A tile of hard calls, which gives what a dense one does without expanding them."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from xysieve.core.arrays import Array, Floats, Indices
from xysieve.core.packed.calls import Calls
from xysieve.design.adjustment import Adjustment
from xysieve.design.gaps import fit_observed
from xysieve.screening.engine.scaled import Scaled, ScaledRows
from xysieve.screening.engine.tile import Status, Tile, once
from xysieve.screening.kernels.concordance import Concordance, empty_lanes
from xysieve.screening.kernels.saddlepoint import Histograms
from xysieve.screening.kernels.scratch import Scratch

_HALVES = 5  # a gap may be filled midway between two calls, so values are 0, ½, … 2
_HALF_OF_CALL = [0, 2, 4, 0]  # for 0, 1 and 2 alleles; a gap's entry is replaced later
_LANES_AT_ONCE = 256


@dataclass(frozen=True)
class ScaledCalls:
    """`Scaled` predictors that take one of four `values` each."""

    calls: Calls
    values: Floats  # (w, 4)
    powers: Floats
    gaps: csr_array | None

    def products(self, table: Floats, squared: bool = False) -> Floats:
        return self.calls.products(self.values**2 if squared else self.values, table)

    def histograms(self, which: Indices) -> Histograms:
        return Histograms.of(self.values[which], self.calls.counts[which] * 1.0)

    def written_out(self, which: Indices) -> ScaledRows:
        rows = self.calls[:, which].expanded(self.values[which])
        gaps = None if self.gaps is None else self.gaps[which]
        return ScaledRows(rows, self.powers[:, which], gaps)


class _Filled(NamedTuple):
    """Centred predictors, or their ranks, once the gaps are filled."""

    values: Floats  # (w, 4) of each call, with zero for a gap
    fills: Floats  # of each gap
    powers: Floats  # (3, w) the sums of the second, third and fourth powers of both


class _Levels(NamedTuple):
    """The same predictors in halves of an allele."""

    counts: Array  # (w, 5) the samples at each
    of_gaps: Indices  # which of them fills each gap


class PackedTile(Tile):
    """A filled predictor is a value for each call, and a sparse correction at its gaps."""

    def __init__(
        self, calls: Calls, adjustment: Adjustment, ranked: bool, scratch: Scratch
    ) -> None:
        super().__init__(calls.shape, adjustment, ranked, scratch)
        self.calls, self.observed = calls, calls.observed
        self._gaps = calls.gaps()
        self.status[2 * self.observed < self.n] = Status.MOSTLY_MISSING
        self._usable = (self.status == Status.SCORED)[:, None]
        self._variant_of_gap = np.repeat(np.arange(len(self.status)), calls.counts[:, 3])

    def gaps(self) -> csr_array | None:
        return self._gaps

    def call_counts(self) -> Array:
        return self.calls.counts[:, :3]

    @once
    def scaled(self) -> Scaled:
        values = self.calls.centred() * self._usable
        return ScaledCalls(self.calls, values, self.calls.powers(values), self._gaps)

    def products(self, table: Floats) -> tuple[Floats, Floats]:
        values, fills, powers = self._filled
        products = self.calls.products(values, table)
        if self._gaps is not None:
            at_gaps = csr_array((fills, self._gaps.indices, self._gaps.indptr), self._gaps.shape)
            products += at_gaps @ table
        return products, powers[0]

    def kurtosis(self) -> Floats:
        second, _, fourth = self._filled.powers
        return np.nan_to_num(self.n * fourth / second**2)

    @once
    def untied(self) -> Floats:
        return (self.n**2 - (self._levels.counts**2).sum(axis=1)) / 2 * self._usable[:, 0]

    def concordance(self, responses: Concordance) -> tuple[Floats, Floats]:
        counts, halves = self._levels
        codes = np.maximum(np.cumsum(counts > 0, axis=1) - 1, 0)  # numbers the halves that occur
        parts = []
        for at in range(0, len(codes), _LANES_AT_ONCE):
            some = slice(at, at + _LANES_AT_ONCE)
            lanes = empty_lanes(self.n, len(codes[some]), self.scratch)
            self.calls[:, some].write_levels(codes[some][:, _HALF_OF_CALL], lanes)
            if self._gaps is not None:
                cells = slice(*self._gaps.indptr[[at, at + len(codes[some])]])
                variants = self._variant_of_gap[cells]
                lanes[self._gaps.indices[cells], variants - at] = codes[variants, halves[cells]]
            levels = int(codes[some].max()) + 1
            parts.append(responses.count_levels(lanes, levels, self.untied[some]))
        return np.vstack(parts), self._filled.powers[0]

    @once
    def _filled(self) -> _Filled:
        variants = self._variant_of_gap
        if self.ranked:
            counts, halves = self._levels
            ranks = 2.0 * np.cumsum(counts, axis=1) - counts - self.n  # 2·midrank − n − 1
            values, fills = ranks[:, _HALF_OF_CALL], ranks[variants, halves]
        else:
            values = np.tile(np.arange(4.0), (len(self.status), 1))
            fills = self._fitted(values) if self.adjustment.rank else self._medians()
            means = (self.calls.alleles + np.bincount(variants, fills, len(values))) / self.n
            values, fills = values - means[:, None], fills - means[variants]
        values = values * [1, 1, 1, 0] * self._usable
        fills = fills * self._usable[variants, 0]
        at_gaps = [np.bincount(variants, fills**power, len(values)) for power in (2, 3, 4)]
        return _Filled(values, fills, self.calls.powers(values) + at_gaps)

    @once
    def _levels(self) -> _Levels:
        calls, variants = self.calls.counts, self._variant_of_gap
        if self.adjustment.rank:  # the observed value at the fitted rank
            places = self._fitted(np.cumsum(calls, axis=1) - (calls + 1) / 2).round(6)
            fills = self._value_at(variants, np.clip(places, 0, self.observed[variants] - 1))
        else:
            fills = self._medians()
        halves = (2 * fills).astype(np.intp)
        cells = variants * _HALVES + halves
        counts = np.bincount(cells, minlength=len(calls) * _HALVES).reshape(-1, _HALVES)
        counts[:, ::2] += calls[:, :3]
        return _Levels(counts, halves)

    def _fitted(self, values: Floats) -> Floats:
        """At each gap, the fit of the variant's observed values."""
        if self._gaps is None:
            return np.empty(0)
        design = self.adjustment.design
        products = self.calls.products(values * [1, 1, 1, 0], design)
        fits, _ = fit_observed(design, self._gaps, products)
        return fits.data

    def _medians(self) -> Floats:
        medians = self._value_at(np.arange(len(self.status)), (self.observed - 1) / 2)
        return medians[self._variant_of_gap]

    def _value_at(self, variants: Indices, places: Floats) -> Floats:
        """Among a variant's sorted calls, the value at a place, or midway between two."""
        ends = np.cumsum(self.calls.counts[:, :2], axis=1)[variants].T
        return ((np.floor(places) >= ends).sum(axis=0) + (np.ceil(places) >= ends).sum(axis=0)) / 2
