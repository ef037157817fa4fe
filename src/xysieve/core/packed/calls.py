"""A block of hard calls as a matrix, whose products cost in proportion to its carriers."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from xysieve.core.arrays import Array, Floats, Indices, Mask
from xysieve.core.packed import kernels
from xysieve.core.packed.kernels import LANES

_CODES = [3, 2, 0, 1]  # of no counted allele, of one, of two, and of a missing call
_MEANINGS = np.argsort(_CODES)
_TABLES_KEPT = 8


class _Arranged(NamedTuple):
    """A table with a row for each sample, as the kernels read it."""

    table: Floats
    by_slot: Floats  # as `_in_lanes` gives it
    sums: Floats  # of its columns


class Samples:
    """Which of a file's samples are in use, and where the kernels find each."""

    def __init__(self, in_file: int, rows: Indices) -> None:
        self.in_file, self.rows = in_file, rows
        self.slots = rows // 64 * 64 + rows % 32 * 2 + rows // 32 % 2
        self.sample_of = np.full(in_file + -in_file % 64, -1)
        self.sample_of[self.slots] = np.arange(len(rows))
        marks = np.packbits(self.sample_of >= 0, bitorder="little")
        self.used = marks.view("<u8").astype(np.uint64)
        self._latest: list[_Arranged] = []

    def on(self, rows: Indices | Mask) -> "Samples":
        return Samples(self.in_file, self.rows[rows])

    def arranged(self, table: Floats) -> _Arranged:
        """Tile after tile asks for the same few tables, so the latest ones are kept."""
        for known in self._latest:
            if known.table is table:
                return known
        new = _Arranged(table, _in_lanes(table, self.slots, len(self.sample_of)), table.sum(axis=0))
        self._latest = [new, *self._latest][:_TABLES_KEPT]
        return new


@dataclass(frozen=True, eq=False)
class Calls:
    """Samples × variants. A variant's `values` (w, 4) are for 0, 1 and 2 alleles, and a gap."""

    words: Array  # (w, an even number) of 32 calls each
    samples: Samples
    counts: Array = field(repr=False)  # (w, 4) the samples with each of those

    @classmethod
    def of(cls, block: Array, samples: Samples) -> "Calls":
        """From the bytes of `Packed`."""
        padded = np.empty((len(block), 16 * len(samples.used)), np.uint8)
        padded[:, : block.shape[1]] = block
        return cls._counted(padded.view("<u8").astype(np.uint64, copy=False), samples)

    @classmethod
    def rounded(cls, dosages: Array, samples: Samples) -> "Calls":
        """From (n, w) values from 0 to 2, with NaN for a gap."""
        counts = np.nan_to_num(np.clip(np.rint(dosages.T * 1.0), 0, 2), nan=3).astype(np.uint8)
        codes = np.pad(np.array(_CODES, np.uint8)[counts], [(0, 0), (0, -len(dosages) % 4)])
        return cls.of(np.bitwise_or.reduce([codes[:, k::4] << 2 * k for k in range(4)]), samples)

    @classmethod
    def _counted(cls, words: Array, samples: Samples) -> "Calls":
        return cls(words, samples, kernels.count_codes(words, samples.used)[:, _CODES])

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.samples.rows), len(self.words)

    @property
    def alleles(self) -> Array:
        """Each variant's counted alleles, in all."""
        return self.counts[:, 1] + 2 * self.counts[:, 2]

    @property
    def observed(self) -> Array:
        return (self.shape[0] - self.counts[:, 3]).astype(np.int32)

    def __getitem__(self, key: tuple[Samples | slice, Array | slice]) -> "Calls":
        """As in an array: all samples or other `Samples` of the file, and some variants."""
        samples, variants = key
        if isinstance(samples, Samples):
            return self._counted(self.words[variants], samples)
        return Calls(self.words[variants], self.samples, self.counts[variants])

    def on(self, rows: Indices | Mask) -> "Calls":
        """The calls of some of its samples."""
        return self[self.samples.on(rows), :]

    def centred(self) -> Floats:
        """The values of the allele counts less their mean, with zero for a gap."""
        means = self.alleles / np.maximum(self.observed, 1)
        return (np.arange(4.0) - means[:, None]) * [1, 1, 1, 0]

    def powers(self, values: Floats) -> Floats:
        """The sums of the second, third and fourth powers over the samples, (3, w)."""
        squares = self.counts * values**2
        return np.array([squares, squares * values, squares * values**2]) @ np.ones(4)

    def gaps(self) -> csr_array | None:
        """(w, n) with a one at each missing call, if there is any."""
        starts = np.append(0, np.cumsum(self.counts[:, 3]))
        if not starts[-1]:
            return None
        samples = np.empty(starts[-1], np.intp)
        kernels.list_missing(self.words, self.samples.used, self.samples.sample_of, samples)
        return csr_array((np.ones(len(samples)), samples, starts), shape=self.shape[::-1])

    def products(self, values: Floats, table: Floats) -> Floats:
        """Xᵀ·table, (w, k), for a table (n, k) that is not changed between calls."""
        _, arranged, sums = self.samples.arranged(table)
        common, base, weights = self._from_common(values)
        out = np.zeros((len(arranged), len(values), LANES))
        for lanes, part in zip(arranged, out, strict=True):
            kernels.add_up_samples(self.words, self.samples.used, common, weights, lanes, part)
        return _side_by_side(out, len(sums)) + np.outer(base, sums)

    def combination(self, values: Floats, table: Floats) -> Floats:
        """X·table, (n, k), for a table (w, k)."""
        common, base, weights = self._from_common(values)
        arranged = _in_lanes(table, np.arange(len(table)), len(table))
        out = np.zeros((len(arranged), len(self.samples.sample_of), LANES))
        for lanes, part in zip(arranged, out, strict=True):
            kernels.add_up_variants(self.words, self.samples.used, common, weights, lanes, part)
        return _side_by_side(out[:, self.samples.slots], table.shape[1]) + base @ table

    def _from_common(self, values: Floats) -> tuple[Indices, Floats, Floats]:
        """Each variant's commonest code, its value, and by how much each code's differs."""
        common = self.counts.argmax(axis=1)
        base = values[np.arange(len(values)), common]
        differences = np.ascontiguousarray(values[:, _MEANINGS] - base[:, None])
        return np.take(_CODES, common), base, differences

    def expanded(self, values: Floats) -> Floats:
        """The value of each call, (w, n)."""
        n, w = self.shape
        calls = np.empty((n, w), np.uint8)
        self.write_levels(np.tile(np.arange(4), (w, 1)), calls)
        return np.take_along_axis(values, calls.T, axis=1)

    def write_levels(self, levels: Array, out: Array) -> None:
        """Fill the start of each of the first n rows of `out` with small whole values."""
        by_byte = kernels.transposed_bytes(self.words)
        by_code = np.ascontiguousarray(levels.T[_MEANINGS], np.uint8)
        kernels.by_sample(by_byte, self.samples.rows, by_code, out)


def _in_lanes(table: Floats, rows: Indices, length: int) -> Floats:
    """(groups, length, lanes), with the table's rows at `rows`. Each group starts a cache line."""
    groups = -(-table.shape[1] // LANES)
    memory = np.zeros(groups * length * LANES + 8)
    arranged = memory[-memory.ctypes.data % 64 // 8 :][: groups * length * LANES]
    arranged = arranged.reshape(groups, length, LANES)
    for group, at in zip(arranged, range(0, table.shape[1], LANES), strict=True):
        group[rows, : min(LANES, table.shape[1] - at)] = table[:, at : at + LANES]
    return arranged


def _side_by_side(groups: Floats, columns: int) -> Floats:
    return groups.transpose(1, 0, 2).reshape(groups.shape[1], -1)[:, :columns]
