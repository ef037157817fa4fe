"""Finding which samples belong to one subject."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from xysieve.core.arrays import Array, Indices
from xysieve.core.errors import InputError, listing
from xysieve.io.cells import MISSING, NUMBER, WHOLE
from xysieve.io.names import fold
from xysieve.io.stores import as_indices
from xysieve.study.cohort import Input
from xysieve.study.dependence.grouping import Grouping
from xysieve.study.gathering import column_beside, columns_beside, find_column
from xysieve.study.infer.labels import positions_of
from xysieve.study.infer.names import Names
from xysieve.study.infer.vocabulary import PLURAL, SUBJECT, SURELY_SUBJECT, fitting
from xysieve.study.table import Table

_FEWEST_FOUND = 3  # a column "patient" with two values tells patients from controls
_MOST = 0.75


def as_table(subjects: Any) -> Any:
    """A dict from sample to subject becomes a series. Any other dict holds columns."""
    is_mapping = isinstance(subjects, dict) and all(map(pd.api.types.is_scalar, subjects.values()))
    return pd.Series(subjects) if is_mapping else subjects


def subject_column(table: Table) -> Indices:
    """The one variable of a table that was given as the subjects."""
    variables = np.union1d(as_indices(table.feature_positions), table.set_apart)
    if len(named := variables[fitting(map(str, table.names[variables]), SUBJECT)]) == 1:
        return named
    if not len(variables) and table.grid.shape[1] == 1:  # labels that seldom repeat look like ids
        return positions_of(table.axis.labels)
    if len(variables) != 1:
        raise InputError(
            f"{table.grid.name} must hold the samples' ids and one column of subjects, and has "
            f"{listing(table.names[variables]) if len(variables) else 'only ids'}"
        )
    return variables


def pick_subjects(sides: Sequence[Input], name: str) -> Input:
    """The column of this name, in whichever input has it."""
    place, table, variable = find_column(name, [x.table for x in sides], "subject column")
    return replace(sides[place], table=table, variables=np.array([variable]))


def find_subjects(sides: Sequence[Input], in_use: Sequence[str] = ()) -> list[Input]:
    """The columns that plainly name subjects and have no other use. They must all agree."""
    taken = {*map(fold, in_use)}
    called = [
        (name, x) for side in sides for name, x in _called_subjects(side) if fold(name) not in taken
    ]
    places = naming_subjects([(name, x.table.grid.name, labels_of(x)) for name, x in called])
    return [called[place][1] for place in places]


def naming_subjects(columns: Sequence[tuple[str, str, Array]]) -> list[int]:
    """Of columns that are called so, each a name, an input and labels, those that hold subjects."""
    places = [i for i, (name, _, labels) in enumerate(columns) if _repeat(name, labels)]
    distinct = {pd.factorize(columns[i][2])[0].tobytes(): columns[i] for i in places}
    if len(distinct) > 1:
        names = listing([f"{name} of {owner}" for name, owner, _ in distinct.values()])
        raise InputError(f"{names} name different subjects: set subjects to one of them, or none")
    return places


def _called_subjects(side: Input) -> Iterator[tuple[str, Input]]:
    """An input's columns that have such a name, beside its numbers or anywhere among them."""
    table = side.table
    for name in filter(SUBJECT.fullmatch, columns_beside(table)):
        if beside := column_beside(name, table):
            yield name, replace(side, table=beside, variables=np.array([0]))
    numbered = isinstance(table.grid.columns, pd.RangeIndex) and not table.axis.flipped
    if not (numbered or table.grid.declares_ids or (names := table.given_names) is None):
        prepared = None if table.axis.flipped else table.grid.searchable
        for variable in (prepared or Names(names)).fitting(SUBJECT.pattern):
            yield names[variable], replace(side, variables=np.array([variable]))


def labels_of(column: Input) -> Array:
    return np.asarray(column.table.text(int(column.variables[0])))[column.samples]


def _repeat(name: str, labels: Array) -> bool:
    """Whether some labels repeat. Numbers that could be measured or counted must do so by design.

    Most of their repeats then stand together, or most values are equally frequent.
    """
    labels = labels[[x.lower() not in MISSING for x in labels]]
    sizes = pd.Series(labels).value_counts()
    if len(sizes) < _FEWEST_FOUND or sizes.max() == 1:
        return False
    numbers = fitting(sizes.index, NUMBER)
    if not PLURAL.fullmatch(name):
        numbers &= ~fitting(sizes.index, WHOLE)
    if numbers.mean() < 0.5 or SURELY_SUBJECT.fullmatch(name):
        return True
    together = (labels[1:] == labels[:-1]).sum() / (sizes - 1).sum()
    alike = sizes[sizes > 1].value_counts().max() / len(sizes)
    return bool((sizes > 1).mean() >= 0.5 and max(together, alike) >= _MOST)


def grouping_of(column: Input, found: bool) -> Grouping:
    table, variable = column.table, int(column.variables[0])
    source = "as given" if table.given_names is None else f"column {table.names[variable]!r}"
    return Grouping.of(labels_of(column), source, found)
