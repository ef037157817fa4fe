"""Logarithms of abundances, learnt from one table and applied in the same way to new samples.

A cell x becomes log(x/s + offset) − c, where s and c belong to its sample. So X is transformed a
block at a time, as it is read, once a pass or two have found those.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from xysieve.core.arrays import Array, Floats, Indices
from xysieve.core.errors import InputError
from xysieve.core.source import Loader, Source
from xysieve.design.codes import negative_codes
from xysieve.io.cells import as_text
from xysieve.io.stores import Selection, Store, View, indexer

_CELLS_AT_ONCE = 1 << 21
_FEWEST_REFERENCES = 20  # features without a zero, for size factors by the median of ratios
_MOST_REFERENCE_CELLS = 1 << 24


class Labelled(NamedTuple):
    """Some features of a table, with what a message needs to name a cell."""

    source: Source
    table: str
    samples: pd.Index
    features: pd.Index

    def blocks(self) -> Iterator[Floats]:
        return map(_abundances, self._blocks_as_given())

    def with_codes(self) -> pd.Index:
        """The features in which a code such as −999 stands for a gap."""
        coded = [negative_codes(block).any(axis=0) for block in self._blocks_as_given()]
        return self.features[np.concatenate(coded)]

    def _blocks_as_given(self) -> Iterator[Array]:
        width = max(_CELLS_AT_ONCE // len(self.samples), 1)
        return (load() for load in self.source.blocks(width))

    def only(self, columns: Indices) -> "Labelled":
        source = self.source.subset(columns=columns)
        return self._replace(source=source, features=self.features[columns])


def _abundances(block: Array) -> Floats:
    block = np.asarray(block, dtype=np.float64)
    return np.where(codes, np.nan, block) if (codes := negative_codes(block)).any() else block


class Sizes(NamedTuple):
    """What a transform needs to know of each sample."""

    factors: Floats
    centres: Floats


@dataclass(frozen=True)
class Transform:
    """One of the scales that `x_transform` and `y_transform` name."""

    kind: str = "none"
    offset: float = 0.0  # keeps zeros finite; 0 if there were none
    floor: float = 0.0  # stands for a zero where there is no offset
    total: float = 1.0  # of a sample whose size factor is 1
    # The mean logarithm of each reference feature. Without any, size factors come from totals.
    reference: list[float] = field(default_factory=list)

    @property
    def is_relative(self) -> bool:
        """Whether a sample's cells depend on its other features."""
        return self.kind in ("cpm", "clr")

    @classmethod
    def learn(cls, kind: str, data: Labelled) -> tuple["Transform", Indices, Indices]:
        """The transform, the features that give it the samples' sizes, and those with gaps."""
        (n, p), smallest, whole, zeros, logs = data.source.shape, np.inf, True, False, []
        for block in _checked(data, kind):
            smallest = min(smallest, block.min(initial=np.inf, where=block > 0))
            whole = whole and not (block % 1 > 0).any()
            zeros = zeros or bool((block == 0).any())
            with np.errstate(divide="ignore"):
                logs.append(np.log(block).mean(axis=0))
        least = 1.0 if whole else float(smallest)  # that could have been measured
        transform = cls(kind, (least if whole else least / 2) * zeros, least / 2)
        means = np.concatenate(logs)
        with_gaps = np.flatnonzero(np.isnan(means))
        if not transform.is_relative:
            return transform, np.arange(0), with_gaps
        totals = _totals(data, kind)
        transform = replace(transform, total=float(np.exp(np.log(totals).mean())))
        complete = np.flatnonzero(np.isfinite(means))
        if kind == "clr" or len(complete) < _FEWEST_REFERENCES:
            return transform, np.arange(p), with_gaps
        most = max(_MOST_REFERENCE_CELLS // n, _FEWEST_REFERENCES)
        chosen = np.sort(complete[np.argsort(-means[complete])[:most]])
        return replace(transform, reference=means[chosen].tolist()), chosen, with_gaps

    def sizes(self, data: Labelled) -> Sizes:
        """Those of any samples, from the features that `learn` chose."""
        n = len(data.samples)
        if not self.is_relative:
            return Sizes(np.ones(n), np.zeros(n))
        factors = _totals(data, self.kind) / self.total
        if self.reference:  # Anders and Huber's median of ratios, which a few large counts spare
            values = _abundances(data.source.take(np.arange(len(self.reference))))
            medians = np.nanmedian(values / np.exp(self.reference), axis=1)
            factors = _above_zero(medians, data, self.kind)
        sizes = Sizes(factors, np.zeros(n))
        if self.kind == "cpm":
            return sizes._replace(centres=np.full(n, np.log2(self.total / 1e6)))
        logs = map(partial(self.applied, sizes), data.blocks())
        sums, counts = np.sum([(np.nansum(x, 1), (~np.isnan(x)).sum(1)) for x in logs], axis=0)
        return sizes._replace(centres=sums / counts)

    def applied(self, sizes: Sizes, block: Array) -> Floats:
        """The offset is added after scaling, so that a zero does not tell a sample's depth."""
        scaled = _abundances(block) / sizes.factors[:, None] + self.offset
        scaled[scaled == 0] = self.floor
        with np.errstate(invalid="ignore"):  # of columns that are set aside
            logs = np.log(scaled) if self.kind == "clr" else np.log2(scaled)
        return logs - sizes.centres[:, None]

    def undone(self, values: Floats) -> Floats:
        """The table's own numbers, if they can be had without the samples' sizes."""
        return np.round(2**values - self.offset, 6) if self.kind == "log" else values

    def of(self, source: View, sizes: Sizes) -> View:
        """The transformed table, which is computed as it is read."""
        return _Transformed(source, replace(self, reference=[]), sizes).source()


NO_TRANSFORM = Transform()


def _checked(data: Labelled, kind: str) -> Iterator[Floats]:
    """The table's blocks, none of which may hold a negative number."""
    start = 0
    for block in data.blocks():
        if (faulty := (block < 0) | np.isinf(block)).any():
            row, column = np.argwhere(faulty)[0]
            raise InputError(
                f"the transform {kind!r} takes abundances, and {data.table} has "
                f"{block[row, column]:g} in {data.features[start + column]!r} of sample "
                f"{as_text(data.samples[row])!r}: is it transformed already?"
            )
        start += block.shape[1]
        yield block


def refuse_negatives(data: Labelled, kind: str) -> None:
    for _ in _checked(data, kind):
        pass


def _totals(data: Labelled, kind: str) -> Floats:
    totals = sum((np.nansum(block, axis=1) for block in _checked(data, kind)), np.zeros(1))
    return _above_zero(totals, data, kind)


def _above_zero(sizes: Floats, data: Labelled, kind: str) -> Floats:
    if len(empty := data.samples[~(sizes > 0)]):
        raise InputError(
            f"the sample {as_text(empty[0])!r} of {data.table} has too few counts for the "
            f"transform {kind!r}: leave it out"
        )
    return sizes


def prevalences(data: Labelled) -> Floats:
    """For each feature, the share of the samples in which it is neither zero nor missing."""
    return np.concatenate([(np.abs(block) > 0).mean(axis=0) for block in data.blocks()])


@dataclass(frozen=True, eq=False)
class _Transformed(Store):
    raw: View
    transform: Transform
    sizes: Sizes

    @property
    def shape(self) -> tuple[int, int]:
        return self.raw.shape

    def loader(self, rows: Selection, columns: Selection) -> Loader:
        sizes = Sizes(*(numbers[indexer(rows)] for numbers in self.sizes))
        return partial(_load, self.raw.loader(rows, columns), self.transform, sizes)


def _load(load: Loader, transform: Transform, sizes: Sizes) -> Floats:
    return transform.applied(sizes, load())
