"""Coding covariates as numbers, in a way that can be saved and applied to new samples."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from xysieve.core.arrays import Floats, Indices
from xysieve.core.errors import InputError, counted, listing
from xysieve.core.linalg import independent_columns
from xysieve.study.cells import MISSING, NUMBER_LIKE, as_text, is_gap
from xysieve.study.frames import parse_values
from xysieve.study.names import named, natural_order
from xysieve.study.table import Table

# So few repeating values with a unit, such as "5 mg" and "10 mg", are levels.
_MOST_DOSES = 5


@dataclass(frozen=True)
class Coding:
    """How covariates become columns. A text one gets a 0/1 column for each level but its first.

    Attributes
    ----------
    levels : dict
        For each covariate, its levels in order, or None if it is numeric.
    names : tuple of str
        The columns in use, such as ``age`` and ``diet[fish]``.
    """

    levels: dict[str, tuple[str, ...] | None]
    names: tuple[str, ...]

    @classmethod
    def learn(cls, covariates: pd.DataFrame) -> "Coding":
        """Find the levels, and leave out the columns that a constant and the others explain."""
        levels = {name: _levels(column) for name, column in covariates.items()}
        every = cls(levels, ())._all_names
        kept, _ = independent_columns(cls(levels, every).encode(covariates))
        if len(kept) and len(kept) >= len(covariates) - 2:
            raise InputError(
                f"the covariates take {counted(len(kept), 'column')} and leave nothing of the "
                f"{counted(len(covariates), 'sample')} to analyse: use fewer, or merge rare levels"
            )
        return cls(levels, tuple(every[position] for position in kept))

    @property
    def covariates(self) -> list[str]:
        """The covariates as they were given."""
        return list(self.levels)

    @property
    def redundant(self) -> list[str]:
        """The columns that were left out."""
        return [name for name in self._all_names if name not in self.names]

    @property
    def _all_names(self) -> tuple[str, ...]:
        return tuple(
            column
            for name, levels in self.levels.items()
            for column in ([name] if levels is None else [f"{name}[{x}]" for x in levels[1:]])
        )

    def encode(self, covariates: pd.DataFrame) -> Floats:
        """The columns for these samples. A missing value gives NaN."""
        parts = [_encode(covariates[name], levels) for name, levels in self.levels.items()]
        columns = np.column_stack([np.empty((len(covariates), 0)), *parts])
        return np.ascontiguousarray(columns[:, [name in self.names for name in self._all_names]])

    def to_dict(self) -> dict[str, Any]:
        """The coding as plain JSON types."""
        levels = {name: None if x is None else list(x) for name, x in self.levels.items()}
        return {"levels": levels, "names": list(self.names)}

    @classmethod
    def from_dict(cls, record: dict[str, Any]) -> "Coding":
        """The reverse of `to_dict`."""
        levels = {name: None if x is None else tuple(x) for name, x in record["levels"].items()}
        return cls(levels, tuple(record["names"]))


NO_CODING = Coding({}, ())


def _levels(column: pd.Series) -> tuple[str, ...] | None:
    if column.dtype.kind == "f":
        return None
    levels = tuple(sorted(set(column), key=lambda level: (natural_order(level), level)))
    if len(levels) == len(column) > 1:
        raise InputError(
            f"the covariate {column.name!r} is text with another value for each sample "
            f"({listing(levels, 2)}): leave it out"
        )
    return levels


def _encode(column: pd.Series, levels: tuple[str, ...] | None) -> Floats:
    if levels is None:
        if column.dtype.kind == "f":
            return column.to_numpy()
        numbers, strays, texts = parse_values(column.to_numpy())
        if strays.any():
            raise InputError(
                f"the covariate {column.name!r} must be a number, not {texts[0].as_py()!r}"
            )
        return numbers
    text = column.map(as_text).to_numpy(dtype=object)
    if unseen := sorted(set(text) - {*levels, ""}):
        raise InputError(
            f"the covariate {column.name!r} has the new level {listing(unseen)}: "
            f"the model knows {listing(levels, 10)}"
        )
    dummies = text[:, None] == np.array(levels[1:], dtype=object)
    return np.where(text[:, None] == "", np.nan, dummies)


def covariate_lines(table: Table) -> Indices:
    """All that a table says of its samples but their ids. A batch's id is a covariate."""
    labels = [] if table.axis.flipped else table.grid.labels
    ids = [x.position for x in labels if x.names_samples and (x.is_distinct or x.name == "FID")]
    lines = np.union1d(table.data_lines, [i for i in table.unused_lines if i not in ids])
    if not len(lines):
        raise InputError(f"{table.grid.name} has no covariates, only sample ids")
    return lines.astype(np.intp)


def covariate_frame(
    table: Table, samples: Indices, lines: dict[str, int], coding: Coding = NO_CODING
) -> pd.DataFrame:
    """Some lines of a table as floats or as text, with their gaps. A coding says which is which."""
    columns = {}
    for name, line in lines.items():
        is_text = (
            coding.levels[name] is not None if name in coding.levels else _is_text(table, line)
        )
        if is_text:
            cells = table.text(line)[samples]
            gaps = MISSING | ({"-9"} if table.grid.is_plink else set())
            columns[name] = pd.Series(
                [None if c.lower() in gaps else c for c in cells], dtype=object
            )
        else:
            columns[name] = pd.Series(table.values(samples, np.array([line]))[:, 0])
    return pd.DataFrame(columns, index=range(len(samples)))


def _is_text(table: Table, line: int) -> bool:
    """Whether a covariate is made of categories. A few words among numbers are mistakes."""
    label = None if table.axis.flipped else table.grid.label_at(line)
    if label is not None and (label.categorical or label.names_samples):
        return True
    samples = table.axis.positions
    strays = table.strays(samples, np.array([line]))
    cells = {cell for cell in table.text(line)[samples] if not is_gap(cell)} if strays else set()
    faults = set(strays.faults().text())
    if not faults:
        return bool(strays) and not cells
    numbers = int(named(cells, NUMBER_LIKE).sum())
    doses = cells == faults and len(cells) <= _MOST_DOSES and len(samples) > 2 * len(cells)
    return doses or 2 * numbers <= len(cells)
