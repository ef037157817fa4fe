"""Coding covariates as numbers, in a way that can be saved and applied to new samples."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from xysieve.core.arrays import Array, Floats, Indices
from xysieve.core.errors import InputError, XysieveWarning, counted, listing
from xysieve.core.linalg import independent_columns
from xysieve.io.cells import MISSING, NUMBER_LIKE, as_text, is_gap
from xysieve.io.contents import Request
from xysieve.io.names import default_names, natural_order
from xysieve.study.infer import plink
from xysieve.study.infer.axes import Axis, Trust
from xysieve.study.infer.inputs import open_grid
from xysieve.study.infer.levels import are_doses, level_keys, usual_spellings
from xysieve.study.infer.vocabulary import fitting
from xysieve.study.table import Table

# By name, each covariate's values: floats, or else strings with None for a gap.
Covariates = Mapping[str, Array]


@dataclass(frozen=True)
class Coding:
    """How covariates become columns. Text gets a 0/1 column for each level but its first."""

    levels: dict[str, tuple[str, ...] | None]  # of each covariate, or None if it is numeric
    names: tuple[str, ...]  # the columns in use, such as age and diet[fish]
    respelt: tuple[str, ...] = ()  # a sentence for each variable whose spellings were merged

    @classmethod
    def of(cls, variables: Covariates, noun: str = "covariate") -> "Coding":
        """Find the levels, in natural order, and use all columns."""
        levels: dict[str, tuple[str, ...] | None] = dict.fromkeys(variables)
        respelt = []
        for name, column in variables.items():
            if column.dtype.kind != "f":
                usual = usual_spellings(column)
                levels[name] = _levels(f"the {noun} {name!r}", set(usual.values()), len(column))
                if merged := [f"{x!r} as {usual[x]!r}" for x in sorted(usual) if x != usual[x]]:
                    respelt.append(f"In {name!r}, read {', '.join(merged[:5])}.")
        for sentence in respelt:
            warnings.warn(sentence, XysieveWarning, stacklevel=2)
        return cls(levels, (), tuple(respelt)).with_all_columns()

    @classmethod
    def learn(cls, covariates: Covariates) -> "Coding":
        """Find the levels, and leave out the columns that a constant and the others explain."""
        if not (whole := cls.of(covariates)).names:
            return whole
        columns = whole.encode(covariates)
        kept, n = independent_columns(columns)[0], len(columns)
        if len(kept) and len(kept) >= n - 2:
            raise InputError(
                f"the covariates take {counted(len(kept), 'column')} and leave nothing of the "
                f"{counted(n, 'sample')} to analyse: use fewer, or merge rare levels"
            )
        return replace(whole, names=tuple(whole.names[position] for position in kept))

    def with_all_columns(self) -> "Coding":
        return replace(self, names=tuple(self.sources))

    @property
    def covariates(self) -> list[str]:
        """The covariates as they were given."""
        return list(self.levels)

    @property
    def redundant(self) -> list[str]:
        """The columns that were left out."""
        return [name for name in self.sources if name not in self.names]

    @property
    def sources(self) -> dict[str, str]:
        """Every column, in use or not, with the variable that it comes from."""
        return {
            column: name
            for name, levels in self.levels.items()
            for column in ([name] if levels is None else [f"{name}[{x}]" for x in levels[1:]])
        }

    def terms(self, columns: Sequence[Any]) -> Indices | None:
        """For any columns, numbers that are equal for the levels of one of these variables."""
        sources = self.sources
        return pd.Index([sources.get(x, x) for x in columns]).factorize()[0] if sources else None

    def encode(self, covariates: Covariates) -> Floats:
        """The columns for these samples. A missing value gives NaN."""
        columns = np.column_stack(
            [_encode(name, np.asarray(covariates[name]), x) for name, x in self.levels.items()]
        )
        return np.ascontiguousarray(columns[:, [name in self.names for name in self.sources]])


NO_CODING = Coding({}, ())


def code_covariates(covariates: Any, n: int, coding: Coding | None = None) -> tuple[Coding, Floats]:
    """The coding, learnt unless it is given, and the columns of complete covariates in order."""
    columns: Covariates = {}
    if covariates is not None:
        grid = open_grid(covariates, Request("covariates"))
        if (length := grid.shape[0]) != n:
            raise InputError(f"X has {counted(n, 'sample')}, and the covariates have {length:,}")
        names = default_names("c", grid.shape[1]) if grid.header is None else grid.header
        if names.has_duplicates:
            raise InputError(f"two covariates are named {names[names.duplicated()][0]!r}")
        table = Table(Axis(grid, "rows", Trust.NUMBERING), "c")
        variables = {name: position for position, name in enumerate(names)}
        columns = read_covariates(table, np.arange(n), variables, coding or NO_CODING)
    for name, column in columns.items():
        if pd.isna(column).any():
            raise InputError(f"the covariate {name!r} has missing or infinite values")
    coding = coding or Coding.learn(columns)
    if lacking := [name for name in coding.covariates if name not in columns]:
        raise InputError(f"the model needs the covariates {listing(lacking)}")
    return coding, coding.encode(columns) if coding.names else np.empty((n, 0))


def _levels(variable: str, found: set[str], n: int) -> tuple[str, ...]:
    levels = tuple(sorted(found, key=lambda level: (natural_order(level), level)))
    if len(levels) == n > 1:
        raise InputError(
            f"{variable} holds labels, with another value for each sample ({listing(levels, 2)}): "
            "leave it out"
        )
    return levels


def _encode(name: str, column: Array, levels: tuple[str, ...] | None) -> Floats:
    if levels is None:
        return column
    cells = [*map(as_text, column)]
    keys = level_keys({*levels, *cells})
    by_key = {keys[level]: level for level in levels}
    meant = {x: x if x in levels else by_key.get(keys[x], x) for x in set(cells)}
    text = np.array([meant[cell] for cell in cells], dtype=object)
    if unseen := sorted(set(text) - {*levels, ""}):
        raise InputError(
            f"{name!r} has the new level {listing(unseen)}: the model knows {listing(levels, 10)}"
        )
    dummies = text[:, None] == np.array(levels[1:], dtype=object)
    return np.where(text[:, None] == "", np.nan, dummies)


def covariate_positions(table: Table) -> Indices:
    """All that a table says of its samples but their ids. A batch's id is a covariate."""
    labels = [] if table.axis.flipped else table.grid.labels
    ids = [x.position for x in labels if x.is_key or x.name == "FID"]
    ids += plink.relatives(table.grid).tolist()
    variables = sorted([*table.feature_positions, *(i for i in table.set_apart if i not in ids)])
    if not variables:
        raise InputError(f"{table.grid.name} has no covariates, only sample ids")
    return np.array(variables)


def read_covariates(
    table: Table, samples: Indices, variables: dict[str, int], coding: Coding = NO_CODING
) -> Covariates:
    """Some variables of a table as floats or as text. A coding says which is which."""
    columns = {}
    for name, variable in variables.items():
        if coding.levels[name] is not None if name in coding.levels else is_text(table, variable):
            cells = table.text(variable)[samples]
            codes = plink.missing_categories(table.grid, variable)
            columns[name] = np.array(
                [None if x.lower() in MISSING or x in codes else x for x in cells], object
            )
        else:
            run = range(variable, variable + 1)
            columns[name] = table.finite_values(samples, run, "covariate")[:, 0]
            if plink.zero_is_missing(table.grid, np.array(run), traits=False).all():
                columns[name][columns[name] == 0] = np.nan
    return columns


def is_text(table: Table, variable: int) -> bool:
    """Whether a covariate is made of categories. A few words among numbers are mistakes."""
    label = None if table.axis.flipped else table.grid.label_at(variable)
    if label is not None and (label.categorical or label.names_samples):
        return True
    samples = table.axis.positions
    if not (non_numbers := table.non_numbers(samples, np.array([variable]))):
        return False
    cells = [cell for cell in table.text(variable)[samples] if not is_gap(cell)]
    if not non_numbers.faults():
        return not cells  # all say "none" or "missing", which are then levels
    levels = set(cells)
    numbers = int(fitting(levels, NUMBER_LIKE).sum())
    return len(levels) == 1 or 2 * numbers <= len(levels) or are_doses(cells)
