"""The places where a grid may hold its samples: in rows under some ids, or along its header."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property

import numpy as np
import pandas as pd

from xysieve.core.arrays import Indices, Mask
from xysieve.io.names import fold, tidy
from xysieve.io.stores import NOWHERE
from xysieve.io.wanted import Wanted
from xysieve.study.infer.grid import Grid
from xysieve.study.infer.labels import Label, counts_from, positions_of
from xysieve.study.infer.vocabulary import (
    ANNOTATION,
    CHROMOSOME,
    FEATURE_ID,
    SAMPLE_ID,
    WITH_DIGIT,
    fitting,
)

_EDGE = 20  # annotations stand among so many first or last rows


class Trust(IntEnum):
    """How sure it is that some labels are ids."""

    IDS = 0
    NUMBERING = 1  # row numbers, which count if one of the tables has nothing better
    MAYBE = 2  # distinct values, which count if most of them match
    REPEATING = 3  # named or placed as ids: if they match, their repeats are refused


@dataclass(frozen=True, eq=False)
class Axis:
    """One place where a grid's samples may be."""

    grid: Grid
    along: str  # "rows" or "columns"
    trust: Trust
    labels: tuple[Label, ...] = ()  # its ids; without any, the header or the numbers from 0
    literal: bool = False  # whether only known names are annotations
    block: Indices | None = None  # its samples, where the grid has several blocks of them
    chosen: Mask | None = None  # along it, what only_samples asks for

    @property
    def flipped(self) -> bool:
        return self.along == "columns"

    @property
    def length(self) -> int:
        return self.grid.shape[self.flipped]

    @cached_property
    def values(self) -> pd.Index:
        """The label of each row or column, as the user knows it."""
        if self.flipped and self.grid.header is not None and not self.labels:
            return self.grid.header
        if not self.labels:
            return pd.RangeIndex(self.length)
        if len(self.labels) == 2:
            return self.labels[0].text + " " + self.labels[1].text
        label = self.labels[0]
        return label.text if self.grid.is_file and not label.is_index else label.values

    @cached_property
    def text(self) -> pd.Index:
        """The labels as they are compared."""
        return self.labels[0].text if len(self.labels) == 1 else tidy(map(str, self.values))

    @cached_property
    def positions(self) -> Indices:
        """The rows or columns that are samples, and are asked for."""
        return self.samples if self.chosen is None else self.samples[self.chosen[self.samples]]

    @cached_property
    def samples(self) -> Indices:
        """The rows or columns that are samples. Most others describe the features."""
        grid = self.grid
        if self.block is not None:
            return self.block
        if grid.declares_ids or grid.is_bare or grid.is_plink:
            return np.arange(self.length)
        apart = np.zeros(self.length, dtype=bool)
        apart[grid.apart[self.flipped]] = apart[grid.passed_over[self.flipped]] = True
        if self.trust is Trust.NUMBERING and not (self.flipped and grid.is_file and not grid.typed):
            return np.flatnonzero(~apart)
        apart[self.text_positions] = True
        if self.flipped:
            apart[grid.naming_columns] = apart[_numbering_columns(grid)] = True
        if self.values.inferred_type == "string" and self._may_have_annotations:
            apart = _with_annotations(self.text, apart, grid.by, self.flipped and not self.literal)
        return np.flatnonzero(~apart)

    @property
    def _may_have_annotations(self) -> bool:
        """The rows of a frame are its samples, unless they show that it was turned with its own."""
        if self.flipped or not self.grid.typed or self.grid.by:
            return True
        return bool(fitting([*self.text[:_EDGE], *self.text[-_EDGE:]], CHROMOSOME).any())

    @cached_property
    def text_positions(self) -> Indices:
        """The rows or columns of words. A row whose id has a digit is a faulty sample instead."""
        if self.flipped:
            worded = [] if self.grid.above else [x for x in self.grid.labels if x.has_words]
            columns = np.union1d(self.grid.text_columns, positions_of(worded))
            # Words in most columns are no annotations: the variables are text, as in a design.
            if 2 * len(columns) < self.length:
                return columns
            return self.grid.text_columns if len(self.grid.text_columns) < self.length else NOWHERE
        rows = self.grid.text_rows
        return rows[~fitting(self.text[rows], WITH_DIGIT)] if len(rows) else rows

    @cached_property
    def ids(self) -> pd.Index:
        """The samples' ids, as they are compared."""
        return self.text[self.positions]

    @property
    def is_index(self) -> bool:
        """Whether the labels are the index of an object in memory."""
        return not self.grid.is_file and len(self.labels) == 1 and self.labels[0].is_index

    @cached_property
    def is_unlikely(self) -> bool:
        """Whether the table's own labels, or the custom for frames, speak against this axis."""
        if self.grid.samples_in:
            return False
        if self.flipped:
            return not (self.grid.is_file or lists_features(self.grid))
        return lists_features(self.grid) and not any(map(_is_surely_of_samples, self.labels))

    def place(self, position: int) -> str:
        """Where a user finds a sample."""
        return f"column {position + 1}" if self.flipped else self.grid.row_place(position)


def _numbering_columns(grid: Grid) -> Indices:
    """The columns of running numbers and of databases' keys. A sample may be called "Sample"."""
    return positions_of(x for x in grid.labels if x.is_key and not SAMPLE_ID.fullmatch(x.name))


def _with_annotations(labels: pd.Index, apart: Mask, by: str | None, in_block: bool) -> Mask:
    """Add the labels that name annotations to those that are known to be no samples."""
    known = fitting(labels, ANNOTATION)
    if by is None and not known.any():
        return apart
    numbered, others = fitting(labels, WITH_DIGIT), ~(known | apart)
    if 2 * np.count_nonzero(numbered & others) < np.count_nonzero(others):
        # Among ids without digits, "ID" may be Idaho and "Len" a person: trust only the edges.
        first, last = np.flatnonzero(others)[[0, -1]]
        known[first:last] = False
    elif in_block:
        # A block of annotations before numbered samples may have members of any name.
        first = int(np.argmax(numbered & others))
        known[:first] |= known[1:first].any() and (numbered | ~others)[first:].all()
    if by is not None:
        known |= [fold(label) == fold(by) for label in labels]
    return apart | known


def lists_features(grid: Grid) -> bool:
    """Whether a grid's labels say that its rows are genes, probes or the like."""
    first = [x for x in grid.labels if not x.position and FEATURE_ID.fullmatch(x.name)]
    are_named = any(label.has_words or label.is_distinct for label in first)
    return are_named or any(CHROMOSOME.fullmatch(label.name) for label in grid.labels)


def _is_surely_of_samples(label: Label) -> bool:
    return label.names_samples and not (label.names_features or ANNOTATION.fullmatch(label.name))


def find_axes(grid: Grid) -> list[Axis]:
    """Every plausible place for the samples, the likeliest of each orientation first."""
    chosen = grid.label(grid.id_column) if grid.id_column else None
    if grid.samples_in == "columns":
        return _declared_column_axes(grid, chosen)
    if chosen:
        return [Axis(grid, "rows", Trust.IDS, (chosen,))]
    axes = _family_axes(grid) or _row_axes(grid)
    if not (grid.samples_in or grid.is_plink or grid.columns is None):
        axes += _column_axes(grid)
    return axes


def _declared_column_axes(grid: Grid, chosen: Label | None) -> list[Axis]:
    """An axis for each block of samples, or else for each row that may name them."""
    if grid.blocks:
        return [Axis(grid, "columns", Trust.IDS, block=block) for block in grid.blocks]
    header = Axis(grid, "columns", Trust.NUMBERING if grid.columns is None else Trust.IDS)
    others = [Axis(grid, "columns", Trust.IDS, (label,)) for label in grid.other_headers]
    if named := [axis for axis in others if axis.labels[0] is chosen]:
        return named
    return others if others and header.ids.has_duplicates else [header, *others]


def _column_axes(grid: Grid) -> list[Axis]:
    """In "gene, chr, control, s1, s2", it takes the other table to say that control is a sample."""
    axis = Axis(grid, "columns", Trust.IDS)
    if not grid.is_file or not fitting(axis.values[1:20], ANNOTATION).any():
        return [axis]
    return [axis, Axis(grid, "columns", Trust.IDS, literal=True)]


def likeliest_first(axes: Sequence[Axis]) -> list[Axis]:
    """Order a grid's axes by what it says itself, for when there are no ids to compare."""
    return sorted(axes, key=lambda axis: (axis.is_unlikely, axis.flipped))


def _family_axes(grid: Grid) -> list[Axis]:
    """In PLINK a sample is FID plus IID, though other tables often give one of them alone."""
    family, individual = grid.label("FID"), grid.label("IID")
    if family is None or individual is None:
        return []
    alone = [(label,) if label.text.is_unique else () for label in (individual, family)]
    choices = [alone[0], (family, individual), alone[1]]
    return [Axis(grid, "rows", Trust.IDS, labels) for labels in choices if labels]


def _row_axes(grid: Grid) -> list[Axis]:
    found = [] if grid.is_bare else [(_trust(x, grid), x) for x in grid.labels]
    axes = [Axis(grid, "rows", trust, (label,)) for trust, label in found if trust is not None]
    if all(axis.trust > Trust.NUMBERING for axis in axes):
        axes.append(Axis(grid, "rows", Trust.NUMBERING))
    return sorted(axes, key=lambda axis: axis.trust)


def _trust(label: Label, grid: Grid) -> Trust | None:
    """Whether a label could hold the samples' ids."""
    counts_rows = label.is_key and not label.names_samples and counts_from(label.values) is not None
    if label.is_counter or counts_rows or (label.is_index and not label.name and label.is_numeric):
        return Trust.NUMBERING
    if label.is_index:
        return Trust.IDS
    ids = Trust.IDS if label.is_distinct else Trust.REPEATING
    if label.names_samples and (label.position is not None or label.is_distinct):
        return ids
    is_first = label.position == grid.first_column
    if is_first and grid.is_file and not (grid.typed and label.is_numeric):
        is_key = label.is_coded or (label.is_unnamed and grid.header is not None)
        if label.has_words or is_key:
            return ids
    if not label.is_distinct or (ANNOTATION.fullmatch(label.name) and not label.names_features):
        return None
    return Trust.IDS if is_first and label.has_words else Trust.MAYBE


def only_those(axes: list[Axis], wanted: Wanted) -> list[Axis]:
    """Keep to the wanted samples, on each side of the grid where any of its ids names some."""
    chosen = {axis.along: np.zeros(axis.length, dtype=bool) for axis in axes}
    for axis in axes:
        chosen[axis.along][axis.samples] |= wanted.among(axis.text[axis.samples])
    axes = [replace(x, chosen=chosen[x.along]) if chosen[x.along].any() else x for x in axes]
    return [axis for axis in axes if axis.chosen is None or len(axis.positions)]
