"""Columns that may name or describe the rows, and what can be told from their names and values."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from xysieve.core.arrays import Indices
from xysieve.io.cells import NUMBER, NUMBER_LIKE, WHOLE, as_text, is_gap, is_word
from xysieve.io.names import tidy
from xysieve.study.infer.vocabulary import (
    ANNOTATION,
    COUNTER,
    DATABASE_ID,
    FEATURE_ID,
    SAMPLE_ID,
    UNNAMED,
    WITH_DIGIT,
    WRITTEN_INDEX,
    fitting,
)

_GLANCE = 200
_FEWEST_RISING = 8  # fewer measurements may rise from row to row by chance


@dataclass(frozen=True, eq=False)
class Label:
    """A column that is kept as it was written.

    It has a `position` among the grid's columns unless, like a frame's index, it stands outside.
    """

    name: str
    values: pd.Index
    position: int | None = None
    is_index: bool = False
    categorical: bool = False
    typed: bool = False  # whether its format declares its type, so that numbers are meant as data

    @cached_property
    def text(self) -> pd.Index:
        return tidy(map(as_text, self.values.tolist()))

    @property
    def is_numeric(self) -> bool:
        """Whether it is stored as numbers."""
        return self.values.dtype.kind in "biuf"

    @property
    def is_unnamed(self) -> bool:
        return (WRITTEN_INDEX if self.typed else UNNAMED).fullmatch(self.name) is not None

    @cached_property
    def names_samples(self) -> bool:
        """Whether it is called an id, and does not hold measurements as a "vessel ID" would."""
        if not SAMPLE_ID.fullmatch(self.name):
            return not self.typed and bool(DATABASE_ID.fullmatch(self.name)) and self._numbers_rows
        fractions = [c for c in self._glance if NUMBER.fullmatch(c) and not WHOLE.fullmatch(c)]
        return not self.position or 2 * len(fractions) <= len(self._glance)

    @cached_property
    def _glance(self) -> list[str]:
        return [cell for cell in tidy(map(as_text, self.values[:_GLANCE])) if not is_gap(cell)]

    @property
    def names_features(self) -> bool:
        return FEATURE_ID.fullmatch(self.name) is not None or self.name.lower() in ("id", "name")

    @cached_property
    def is_distinct(self) -> bool:
        """Whether nearly all values differ. A few repeats are for the matching to report."""
        return self.values.nunique() > 0.8 * len(self.values)

    @cached_property
    def has_words(self) -> bool:
        """Whether it mostly holds what nobody meant as a number."""
        if self.is_numeric:
            return False
        cells = self._glance
        words = [cell for cell in cells if is_word(cell) and not NUMBER_LIKE.fullmatch(cell)]
        return 2 * sum(word.lower() not in ("true", "false") for word in words) > len(cells)

    @cached_property
    def _numbers_rows(self) -> bool:
        """Whether it gives each row a whole number of its own."""
        filled = [cell for cell in self.text if not is_gap(cell)]
        return len(set(filled)) > 0.8 * len(filled) and bool(fitting(filled, WHOLE).all())

    @cached_property
    def is_coded(self) -> bool:
        """Whether whole numbers are codes rather than counts: they are padded, or have no gaps."""
        if not self.is_distinct or not fitting(self.text, WHOLE).all():
            return False
        steps = np.diff(np.unique(self.text.astype(float)))
        return bool(self.text.str.match(r"0\d").any() or (len(steps) > 3 and (steps == 1).all()))

    @cached_property
    def is_counter(self) -> bool:
        """Whether it has no real name, and merely counts the rows."""
        return self.is_unnamed and not self.position and counts_from(self.values) is not None

    @cached_property
    def is_key(self) -> bool:
        """Whether it merely tells the rows apart, as an id or a running number does."""
        if self.names_samples:
            return self.is_distinct
        if self.typed or not COUNTER.fullmatch(self.name) or not self._numbers_rows:
            return False
        return self.position == 0 or self._runs_on

    @property
    def _runs_on(self) -> bool:
        """Whether its numbers count the rows, perhaps before some were removed or all sorted."""
        numbers = pd.to_numeric(self.text, errors="coerce")
        is_complete = counts_from(numbers.sort_values()) is not None
        return is_complete or (
            len(numbers) >= _FEWEST_RISING and bool((np.diff(numbers) > 0).all())
        )


def at_edge(position: int, width: int) -> bool:
    """Whether a column stands where people put ids of any name."""
    return position < 3 or position == width - 1


def positions_of(labels: Iterable[Label | None]) -> Indices:
    """The columns that these labels take up."""
    return np.array([x.position for x in labels if x and x.position is not None], dtype=np.intp)


def counts_from(values: pd.Index) -> int | None:
    """0 or 1 if the values count the rows from there."""
    start = str(values[0])
    if start not in ("0", "1"):
        return None
    count = pd.RangeIndex(int(start), int(start) + len(values))
    return int(start) if values.equals(count) or values.equals(count.astype(str)) else None


def choose_row_names(labels: Sequence[Label], header: pd.Index | None) -> Label | None:
    """The label that best names the rows, if these are features."""
    useful = [label for label in labels if not label.is_counter]
    words = [label for label in useful if label.has_words]
    plain = [x for x in useful if x.names_features or not ANNOTATION.fullmatch(x.name)]
    first = [x for x in useful if x.position == 0 and _is_no_sample(x, header)]
    choices = [
        *(label for label in words if label.is_index),
        *(x for x in first if x in plain and (x in words or x.names_features)),
        *(label for label in words if label.names_features),
        *(label for label in words if label in plain and label.is_distinct),
        *(label for label in useful if label.names_features or label.is_index),
        *(label for label in first if label.is_distinct),
    ]
    return choices[0] if choices else None


def _is_no_sample(first: Label, header: pd.Index | None) -> bool:
    """Whether a first column of numbers is something other than the first sample's values."""
    if header is None:
        return first.has_words
    odd_one_out = not WITH_DIGIT.match(first.name) and fitting(header[1:9], WITH_DIGIT).all()
    known = first.is_unnamed or first.names_features or first.names_samples
    return bool(known or odd_one_out or first.has_words or first.is_coded)
