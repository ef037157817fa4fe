"""A table whose orientation is known: its samples, its features and what describes them.

A variable is a row or a column of the grid, whichever runs across the samples, and is given by its
position. It holds ids, or is a feature, or describes the samples and is set apart.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from xysieve.core.arrays import Floats, Indices, Mask
from xysieve.core.errors import InputError
from xysieve.io.cells import WHOLE, as_text, is_gap
from xysieve.io.names import default_names, look_up, make_unique
from xysieve.io.stores import NOWHERE, Selection, View, as_indices, indexer, without
from xysieve.study.infer import apart
from xysieve.study.infer.axes import Axis
from xysieve.study.infer.grid import Grid, NonNumbers
from xysieve.study.infer.labels import positions_of
from xysieve.study.infer.levels import WIDEST_SHEET
from xysieve.study.infer.recognition import class_label
from xysieve.study.infer.vocabulary import POSITION


@dataclass(frozen=True, eq=False, repr=False)
class Table:
    """A table as `read_table` returns it. Pass it wherever a path is taken, or use `to_frame`.

    Its `samples` and `features` label the numbers. `annotations` describe the features, and
    `sample_annotations` the samples.
    """

    axis: Axis
    prefix: str = "x"  # of default names

    @property
    def samples(self) -> pd.Index:
        """The sample ids."""
        return self.axis.values[self.axis.positions]

    @property
    def features(self) -> pd.Index:
        """The names of the numeric variables, made unique."""
        return self.names[indexer(self.feature_positions)]

    @property
    def shape(self) -> tuple[int, int]:
        """The number of samples and of features."""
        return len(self.axis.positions), len(self.feature_positions)

    @property
    def annotations(self) -> pd.DataFrame:
        """What describes the features, such as their chromosome, with a row for each."""
        return self.annotations_of(self.feature_positions).set_axis(self.features)

    @property
    def sample_annotations(self) -> pd.DataFrame:
        """What describes the samples, such as their batch, with a row for each."""
        columns = {self.names[i]: self.text(i)[self.axis.positions] for i in self.set_apart}
        return pd.DataFrame(columns, index=self.samples)

    def to_frame(self) -> pd.DataFrame:
        """The numbers, as samples × features."""
        return pd.DataFrame(np.asarray(self), index=self.samples, columns=self.features, copy=False)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Floats:
        return np.asarray(self.values(self.axis.positions, self.feature_positions), dtype=dtype)

    def __repr__(self) -> str:
        n, p = self.shape
        return f"<Table {self.grid.name}: {n:,} samples (in {self.axis.along}) × {p:,} features>"

    @property
    def grid(self) -> Grid:
        return self.axis.grid

    @property
    def _variable_count(self) -> int:
        return self.grid.shape[not self.axis.flipped]

    @cached_property
    def _whole(self) -> View:
        return self.grid.numbers.source(self.axis.flipped)

    @property
    def given_names(self) -> pd.Index | None:
        """The name of each variable as it is written, if the table names them."""
        return self.grid.row_name_text if self.axis.flipped else self.grid.header

    @cached_property
    def names(self) -> pd.Index:
        """A unique name for each variable. The ids come last, so that they change no other name."""
        given = self.given_names
        if not len(self._id_variables):
            count = self._variable_count
            return default_names(self.prefix, count) if given is None else make_unique(given)
        order = np.argsort(np.isin(range(self._variable_count), self._id_variables), kind="stable")
        if given is None:
            return default_names(self.prefix, len(order))[np.argsort(order)]
        return make_unique(given[order])[np.argsort(order)]

    def find(self, names: Sequence[str], noun: str) -> Indices:
        """The variables that a user asks for by name."""
        return np.array(look_up(names, self.names, self.grid.name, noun), dtype=np.intp)

    @cached_property
    def feature_positions(self) -> Selection:
        """The variables that are features."""
        return without(range(self._variable_count), np.append(self._id_variables, self.set_apart))

    @cached_property
    def _id_variables(self) -> Indices:
        """The variables that hold the ids in use, row numbers or nothing at all."""
        if self.axis.flipped or self.grid.is_bare:
            return NOWHERE
        return np.union1d(positions_of(self.axis.labels), self.grid.void_columns)

    @cached_property
    def set_apart(self) -> Indices:
        """The variables that say something of the samples, but are no features."""
        if self.grid.is_bare:
            return NOWHERE
        if self.axis.flipped:
            others = apart.totals(self.axis, self._whole)
        else:
            others = apart.ids_and_counters(self.axis, predictors=self.prefix == "x")
        declared = self.grid.apart[not self.axis.flipped], class_label(self.grid, self.axis.along)
        found = np.concatenate([self.text_variables, *declared, others])
        return np.setdiff1d(found, self._id_variables) if len(found) else NOWHERE

    @cached_property
    def text_variables(self) -> Indices:
        """The variables whose cells are words, but for a stray number or code."""
        samples, flipped = self.axis.positions, self.axis.flipped
        if not self.grid.non_numbers or self.grid.is_bare:
            return NOWHERE
        variables = as_indices(without(range(self._variable_count), self._id_variables))
        non_numbers = self.non_numbers(samples, variables)
        owners = non_numbers.rows if flipped else non_numbers.columns
        # Only those are worth reading in which many cells are text, that are text throughout,
        # or that were kept as written.
        worded = np.flatnonzero(4 * np.bincount(owners) >= len(samples))
        throughout = self.grid.text_rows if flipped else self.grid.text_columns
        written = NOWHERE if flipped else positions_of(self.grid.labels)
        variables = np.union1d(worded, np.intersect1d(np.append(throughout, written), owners))
        if not len(variables):
            return NOWHERE
        numbers = self._whole.subset(samples).take(variables).T
        texts, places = non_numbers.text(), pd.Series(owners).groupby(owners).indices
        are_words = partial(apart.are_words, doses=len(variables) <= WIDEST_SHEET)
        return variables[[*map(are_words, (texts[places[x]] for x in variables), numbers)]]

    def non_numbers(self, samples: Indices, variables: Selection) -> NonNumbers:
        """The cells of these samples and variables that are neither numbers nor gaps."""
        rows, columns = (variables, samples) if self.axis.flipped else (samples, variables)
        return self.grid.non_numbers.within(rows, columns)

    def refuse_non_numbers(self, samples: Indices, variables: Selection) -> None:
        """Refuse text and infinities among what should be numbers."""
        if self.grid.non_numbers and (non_numbers := self.non_numbers(samples, variables).faults()):
            sample_ids = self.axis.text if self.axis.labels else None
            row_names = self.given_names if self.axis.flipped else sample_ids
            raise InputError(self.grid.complaint(non_numbers, row_names))

    def source(self, samples: Indices, variables: Selection) -> View:
        """The numbers of these samples and ascending variables."""
        if not len(variables):
            example = "".join(
                f": {self.names[variable]!r} holds text such as {self.text(variable)[samples[0]]!r}"
                for variable in self.text_variables[:1]
            )
            raise InputError(f"{self.grid.name} has no numeric variables{example}")
        self.refuse_non_numbers(samples, variables)
        return self._whole.subset(samples, variables)

    def values(self, samples: Indices, variables: Selection) -> Floats:
        """Like `source`, as an array."""
        ascending = variables if isinstance(variables, range) else np.unique(variables)
        source = self.source(samples, ascending)
        if isinstance(variables, range) and (matrix := source.in_memory()) is not None:
            return np.array(matrix, dtype=np.float64)
        return source.take(np.searchsorted(as_indices(ascending), as_indices(variables)))

    def finite_values(self, samples: Indices, variables: Selection, noun: str) -> Floats:
        """Like `values`, for variables that are used whole, and may hold no infinity."""
        values = self.values(samples, variables)
        self.refuse_cell(np.isinf(values), samples, variables, noun, "is infinite")
        return values

    def refuse_cell(
        self, faulty: Mask, samples: Indices, variables: Selection, noun: str, problem: str
    ) -> None:
        """Name the first faulty cell, if there is one."""
        if faulty.any():
            row, column = np.argwhere(faulty)[0]
            name = self.names[variables[column]]
            sample = as_text(self.axis.values[samples[row]])
            raise InputError(
                f"{self.grid.name}: the {noun} {name!r} of sample {sample!r} {problem}"
            )

    def text(self, variable: int) -> pd.Index:
        """The cells of a variable, as text."""
        return (self.grid.row_text if self.axis.flipped else self.grid.column_text)(variable)

    @cached_property
    def _annotation_places(self) -> dict[str, int]:
        """By name, the rows or columns along the samples that describe the features."""
        if self.grid.is_bare:
            return {}
        like_samples = np.append(self.axis.samples, self.passed_over)
        places = np.delete(np.arange(self.axis.length), like_samples)
        if self.axis.flipped:
            places = np.setdiff1d(places, self.grid.naming_columns)
        if not len(places):
            return {}
        return dict(zip(make_unique(self.axis.text[places]), places.tolist(), strict=True))

    @property
    def passed_over(self) -> Indices:
        """What stands among the samples, but is a control or another measure of them."""
        like_samples = self.grid.passed_over[self.axis.flipped]
        return np.setdiff1d(like_samples, self.axis.samples) if len(like_samples) else NOWHERE

    @property
    def annotation_names(self) -> list[str]:
        own = [] if self.grid.annotations is None else list(map(str, self.grid.annotations))
        return [*own, *self._annotation_places]

    def annotations_of(self, variables: Selection) -> pd.DataFrame:
        """What describes the features in these variables, in their order."""
        index = pd.RangeIndex(len(variables))
        if self.grid.annotations is not None:
            return self.grid.annotations.iloc[indexer(variables)].set_axis(index)
        read = self.grid.column_text if self.axis.flipped else self.grid.row_text
        cells = {name: read(at)[indexer(variables)] for name, at in self._annotation_places.items()}
        return pd.DataFrame({name: _typed(name, cells[name]) for name in cells}, index)


def _typed(name: str, cells: pd.Index) -> Any:
    """Positions become integers. Every other annotation stays as it was written."""
    if POSITION.fullmatch(name) and all(WHOLE.fullmatch(cell) or is_gap(cell) for cell in cells):
        return pd.to_numeric(pd.Series(cells), errors="coerce").astype("Int64").array
    return cells.to_numpy()
