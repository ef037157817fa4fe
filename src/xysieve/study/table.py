"""A table whose orientation is known: its samples, its features and what describes them.

A "line" is a row or a column of the grid: whichever runs across the samples.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from xysieve.core.arrays import Floats, Indices
from xysieve.core.errors import InputError
from xysieve.study.axes import Axis
from xysieve.study.cells import NUMBER_LIKE, WHOLE, is_gap
from xysieve.study.grid import NOWHERE, Grid, Strays
from xysieve.study.labels import positions_of
from xysieve.study.names import POSITION, TOTAL, default_names, look_up, make_unique, named
from xysieve.study.stores import Selection, View, indexer


@dataclass(frozen=True, eq=False, repr=False)
class Table:
    """A table as `read_table` returns it. Pass it wherever a path is taken, or use `to_frame`."""

    axis: Axis
    prefix: str = "x"  # of default names

    @property
    def samples(self) -> pd.Index:
        """The sample ids."""
        return self.axis.values[self.axis.positions]

    @property
    def features(self) -> pd.Index:
        """The names of the numeric variables, made unique."""
        return self.names[self.data_lines]

    @property
    def shape(self) -> tuple[int, int]:
        """The number of samples and of features."""
        return len(self.axis.positions), len(self.data_lines)

    @property
    def annotations(self) -> pd.DataFrame:
        """What describes the features, such as their chromosome, with a row for each."""
        return self.annotations_of(self.data_lines).set_axis(self.features)

    @property
    def sample_annotations(self) -> pd.DataFrame:
        """What describes the samples, such as their batch, with a row for each."""
        samples = self.axis.positions
        columns = {self.names[line]: self.text(line)[samples] for line in self.unused_lines}
        return pd.DataFrame(columns, index=self.samples)

    def to_frame(self) -> pd.DataFrame:
        """The numbers, as samples × features."""
        values = self.values(self.axis.positions, self.data_lines)
        return pd.DataFrame(values, index=self.samples, columns=self.features, copy=False)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Floats:
        return np.asarray(self.values(self.axis.positions, self.data_lines), dtype=dtype)

    def __repr__(self) -> str:
        n, p = self.shape
        return f"<Table {self.grid.name}: {n:,} samples (in {self.axis.along}) × {p:,} features>"

    @property
    def grid(self) -> Grid:
        return self.axis.grid

    @property
    def _line_count(self) -> int:
        return self.grid.shape[not self.axis.flipped]

    @cached_property
    def _whole(self) -> View:
        return self.grid.numbers.source(self.axis.flipped)

    @property
    def given_names(self) -> pd.Index | None:
        """The name of each line as it is written, if the table names them."""
        if not self.axis.flipped:
            return self.grid.header
        return None if self.grid.row_names is None else self.grid.row_names.text

    @cached_property
    def names(self) -> pd.Index:
        """A unique name for each line. The ids come last, so that they change no other name."""
        given = self.given_names
        if given is not None and not len(self._id_lines):
            return make_unique(given)
        order = np.append(np.delete(np.arange(self._line_count), self._id_lines), self._id_lines)
        if given is None:
            return default_names(self.prefix, len(order))[np.argsort(order)]
        return make_unique(given[order])[np.argsort(order)]

    def find(self, names: Sequence[str], noun: str) -> Indices:
        """The lines that a user asks for by name."""
        return np.array(look_up(names, self.names, self.grid.name, noun), dtype=np.intp)

    @cached_property
    def data_lines(self) -> Indices:
        """The lines that are features."""
        return np.delete(np.arange(self._line_count), np.append(self._id_lines, self.unused_lines))

    @cached_property
    def _id_lines(self) -> Indices:
        """The lines that hold the ids in use, row numbers or nothing at all."""
        if self.axis.flipped:
            return NOWHERE
        return np.union1d(positions_of(self.axis.labels), self.grid.void_columns)

    @cached_property
    def unused_lines(self) -> Indices:
        """The lines that say something of the samples, but are no features."""
        flipped = self.axis.flipped
        lines = [
            self.text_lines,
            np.arange(self.grid.declared[not flipped]),
            self._totals() if flipped else self._other_ids(),
        ]
        return np.setdiff1d(np.concatenate(lines), self._id_lines)

    @cached_property
    def text_lines(self) -> Indices:
        """The lines with words for the samples, and nothing that was meant as a number."""
        samples = self.axis.positions
        lines = self.grid.text_rows if self.axis.flipped else self.grid.text_columns
        lines = np.setdiff1d(lines, self._id_lines)
        if not len(lines):
            return lines
        lines = lines[np.isnan(self._whole.subset(samples).take(lines)).all(axis=0)]
        strays = self.strays(samples, lines)
        owners = strays.rows if self.axis.flipped else strays.columns
        meant = pd.Series(named(strays.text(), NUMBER_LIKE)).groupby(owners).mean() > 0.5
        return np.setdiff1d(lines, meant.index[meant]).astype(np.intp)

    def _other_ids(self) -> Indices:
        """Columns such as a patient's number, and the pedigree that PLINK puts before its data."""
        lines = positions_of([label for label in self.grid.labels if label.names_samples])
        leading = (
            [] if self.grid.header is None else [name.upper() for name in self.grid.header[:7]]
        )
        if self.grid.is_plink and {"PAT", "MAT"} <= set(leading):
            pedigree = {"PAT", "MAT", "SEX"} | ({"PHENOTYPE"} if self.prefix == "x" else set())
            return np.append(lines, np.flatnonzero([name in pedigree for name in leading]))
        return lines

    def _totals(self) -> Indices:
        """The last row, if it is called a total and holds the sums or means of those above it."""
        if not any(TOTAL.fullmatch(label.text[-1]) for label in self.grid.labels):
            return NOWHERE
        lines = np.arange(self._line_count)
        values = np.nan_to_num(self._whole.subset(self.axis.positions[:3]).take(lines))
        sums, last = values[:, :-1].sum(axis=1), values[:, -1]
        fits = any(np.allclose(last, sums / k, 0.02, 0.01) for k in (1, max(len(lines) - 1, 1)))
        return lines[-1:] if fits else NOWHERE

    def strays(self, samples: Indices, lines: Indices) -> Strays:
        """The cells of these samples and lines that are neither numbers nor gaps."""
        return self.grid.strays.within(
            *((lines, samples) if self.axis.flipped else (samples, lines))
        )

    def refuse_strays(self, samples: Indices, lines: Indices) -> None:
        """Refuse text and infinities among what should be numbers."""
        if strays := self.strays(samples, lines).faults():
            sample_ids = self.axis.text if self.axis.labels else None
            row_names = self.given_names if self.axis.flipped else sample_ids
            raise InputError(self.grid.complaint(strays, row_names))

    def source(self, samples: Indices, lines: Indices) -> View:
        """The numbers of these samples and ascending lines."""
        if not len(lines):
            example = "".join(
                f": {self.names[line]!r} holds text such as {self.text(line)[samples[0]]!r}"
                for line in self.text_lines[:1]
            )
            raise InputError(f"{self.grid.name} has no numeric variables{example}")
        self.refuse_strays(samples, lines)
        return self._whole.subset(samples, lines)

    def values(self, samples: Indices, lines: Indices) -> Floats:
        """Like `source`, as an array. In PLINK's files of phenotypes, −9 is missing."""
        ascending, order = np.unique(lines, return_inverse=True)
        values = self.source(samples, ascending).take(order)
        if self.grid.is_plink and self.grid.is_file:
            values[values == -9] = np.nan
        return values

    def text(self, line: int) -> pd.Index:
        """The cells of a line, as text."""
        return self.grid.row_text(line) if self.axis.flipped else self.grid.column_text(line)

    @cached_property
    def _annotation_places(self) -> dict[str, int]:
        """By name, the rows or columns along the samples that describe the features."""
        places = np.delete(np.arange(self.axis.length), self.axis.positions)
        if self.axis.flipped:
            places = np.setdiff1d(places, self.grid.naming_columns)
        if not len(places):
            return {}
        return dict(zip(make_unique(self.axis.text[places]), places.tolist(), strict=True))

    @property
    def annotation_names(self) -> list[str]:
        own = [] if self.grid.annotations is None else list(map(str, self.grid.annotations))
        return [*own, *self._annotation_places]

    def annotations_of(self, lines: Selection) -> pd.DataFrame:
        """What describes the features in these lines, in their order."""
        index = pd.RangeIndex(len(lines))
        if self.grid.annotations is not None:
            return self.grid.annotations.iloc[indexer(lines)].set_axis(index)
        read = self.grid.column_text if self.axis.flipped else self.grid.row_text
        places = self._annotation_places.items()
        return pd.DataFrame(
            {name: _typed(name, read(at)[indexer(lines)]) for name, at in places}, index
        )


def _typed(name: str, cells: pd.Index) -> Any:
    """Positions become integers. Every other annotation stays as it was written."""
    if POSITION.fullmatch(name) and all(WHOLE.fullmatch(cell) or is_gap(cell) for cell in cells):
        return pd.to_numeric(pd.Series(cells), errors="coerce").astype("Int64").array
    return cells.to_numpy()
