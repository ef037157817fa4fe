"""Finding which samples belong to one subject."""

from dataclasses import replace

import numpy as np
import pandas as pd

from xysieve.core.arrays import Array, Indices
from xysieve.core.errors import InputError, listing
from xysieve.io.cells import MISSING, NUMBER, WHOLE
from xysieve.io.names import fold
from xysieve.io.stores import NOWHERE, as_indices
from xysieve.study.cohort import Cohort, Input
from xysieve.study.dependence.grouping import Grouping
from xysieve.study.gathering import columns_beside, find_column
from xysieve.study.infer.labels import positions_of
from xysieve.study.infer.vocabulary import SUBJECT, fitting
from xysieve.study.table import Table

_FEWEST_FOUND = 3  # a column "patient" with two values tells patients from controls
_AT_THE_EDGES = 30  # numeric variables at each end of a table, among which a column is looked for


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


def pick_subjects(cohort: Cohort, name: str) -> Input:
    """The column of this name, in whichever input has it."""
    place, table, variable = find_column(name, [x.table for x in cohort.tables], "subject column")
    return replace(cohort.tables[place], table=table, variables=np.array([variable]))


def find_subjects(cohort: Cohort, in_use: list[str]) -> Input | None:
    """A column that plainly names subjects, some of which repeat, unless it has another use."""
    taken, found = {*map(fold, in_use)}, dict[bytes, tuple[str, Input]]()
    for side in cohort.tables:
        for name in _names(side.table):
            if SUBJECT.fullmatch(name) and fold(name) not in taken:
                _, table, variable = find_column(name, [side.table], "subject column")
                column = replace(side, table=table, variables=np.array([variable]))
                if _name_subjects(labels := labels_of(column)):
                    found.setdefault(pd.factorize(labels)[0].tobytes(), (name, column))
    if len(found) > 1:
        names = listing([f"{name} of {x.table.grid.name}" for name, x in found.values()])
        raise InputError(f"{names} name different subjects: set subjects to one of them, or none")
    return next((column for _, column in found.values()), None)


def _names(table: Table) -> list[str]:
    features = table.feature_positions
    edges = [*features[:_AT_THE_EDGES], *features[-_AT_THE_EDGES:]]
    ids = NOWHERE if table.axis.flipped else positions_of(table.axis.labels)
    numbered = isinstance(table.grid.columns, pd.RangeIndex) and not table.axis.flipped
    if numbered or (names := table.given_names) is None or table.grid.declares_ids:
        return [*columns_beside(table)]
    return [
        *columns_beside(table),
        *(str(names[x]) for x in sorted({*table.set_apart, *ids, *edges})),
    ]


def labels_of(column: Input) -> Array:
    return np.asarray(column.table.text(int(column.variables[0])))[column.samples]


def _name_subjects(labels: Array) -> bool:
    known = [label for label in labels if label.lower() not in MISSING]
    distinct = set(known)
    measured = (fitting(distinct, NUMBER) & ~fitting(distinct, WHOLE)).mean() if known else 1
    return _FEWEST_FOUND <= len(distinct) < len(known) and measured < 0.5


def grouping_of(column: Input, found: bool) -> Grouping:
    table, variable = column.table, int(column.variables[0])
    source = "as given" if table.given_names is None else f"column {table.names[variable]!r}"
    return Grouping.of(labels_of(column), source, found)
