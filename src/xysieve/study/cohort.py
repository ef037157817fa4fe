"""The samples that are still in a study, and why the others left."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from xysieve.core.arrays import Floats, Indices, Mask
from xysieve.core.errors import InputError, listing
from xysieve.design.codes import blank_codes, blank_codes_of_table
from xysieve.io.cells import as_text
from xysieve.io.names import make_unique
from xysieve.io.stores import NOWHERE, Selection, as_indices, compact, indexer, without
from xysieve.io.wanted import Wanted
from xysieve.study.align.lookalikes import refuse_lookalikes
from xysieve.study.align.pairing import Pairing
from xysieve.study.align.search import Axes, align_samples
from xysieve.study.covariates import Covariates, covariate_positions, read_covariates
from xysieve.study.gathering import find_column
from xysieve.study.infer import plink
from xysieve.study.infer.axes import Axis, Trust
from xysieve.study.study import Reading
from xysieve.study.table import Table

_PREFIXES = {"X": "x", "Y": "y", "covariates": "c"}
_UNASKED = "not among only_samples"


@dataclass
class Input:
    """One input, with its rows or columns for the study's samples and variables."""

    role: str
    table: Table
    samples: Indices
    variables: Selection
    by_position: bool
    zero_missing: list[str] = field(default_factory=list)  # the variables in which 0 is missing
    with_codes: list[str] = field(default_factory=list)  # those with a code such as −999 for a gap

    @classmethod
    def of(cls, role: str, pairing: Pairing) -> "Input":
        """X is the first of a pairing, and any other input is the second."""
        (axis, samples), (other, _) = pairing.sides if role == "X" else pairing.sides[::-1]
        table = Table(axis, _PREFIXES[role])
        variables = table.feature_positions
        if axis.trust is not Trust.NUMBERING and len(worded := axis.text_positions):
            # A sample of the other input is no annotation.
            table.refuse_non_numbers(worded[axis.text[worded].isin(other.ids)], variables)
        return cls(role, table, samples, variables, pairing.by_position)

    def among(self, others: "list[Input]") -> Indices:
        """The variables of its table that these others take."""
        parts = [as_indices(x.variables) for x in others if x.table is self.table]
        return np.concatenate([NOWHERE, *parts])

    def responses(self) -> Floats:
        """Its variables as responses, with NaN for a gap."""
        values = self.table.finite_values(self.samples, self.variables, "response")
        coded = self._zero_is_missing(traits=True)
        values[:, coded] = np.where(values[:, coded] == 0, np.nan, values[:, coded])
        if (blanked := blank_codes_of_table(values)).any():
            self.with_codes = [*self.table.names[as_indices(self.variables)[blanked]]]
        return values

    def covariates(self) -> Covariates:
        """Its variables as covariates, by name, with NaN or None for a gap."""
        self._zero_is_missing(traits=False)
        by_name = {self.table.names[position]: position for position in self.variables}
        columns = read_covariates(self.table, self.samples, by_name)
        rows = {name: x[None] for name, x in columns.items() if x.dtype.kind == "f"}
        self.with_codes = [name for name, x in rows.items() if blank_codes(x, lone=True).any()]
        return columns

    def _zero_is_missing(self, traits: bool) -> Mask:
        variables = as_indices(self.variables)
        if (coded := plink.zero_is_missing(self.table.grid, variables, traits)).any():
            self.zero_missing += [*self.table.names[variables[coded]]]
        return coded

    def refuse_gaps(self, gaps: Mask, noun: str) -> None:
        problem = 'is missing, which missing="error" refuses'
        self.table.refuse_cell(gaps, self.samples, self.variables, noun, problem)

    def reading(self, covariates: Indices) -> Reading:
        """How it was read, given those of its variables that are covariates."""
        table, axis, grid = self.table, self.table.axis, self.table.grid
        unused = [i for i in table.set_apart if i not in self.variables and i not in covariates]
        return Reading(
            role=self.role,
            file=grid.name if grid.is_file else None,
            format=grid.format,
            samples_in=axis.along,
            samples=len(axis.samples),
            used=len(self.samples),
            variables=len(self.variables),
            id_column=" ".join(label.name for label in axis.labels) or None,
            by_position=self.by_position,
            annotations=tuple(table.annotation_names),
            set_apart=tuple(table.names[i] for i in unused),
            passed_over=tuple(axis.text[i] or axis.place(i) for i in table.passed_over),
            decimal=grid.decimal,
            zero_missing=tuple(dict.fromkeys(self.zero_missing)),
        )


@dataclass
class Cohort:
    """The inputs, kept in step as samples are dropped."""

    x: Input
    y: Input
    ids: pd.Index
    covariates: list[Input] = field(default_factory=list)  # tables, and parts of other inputs
    subjects: list[Input] = field(default_factory=list)  # the columns that name them, all alike
    dropped: dict[str, list[str]] = field(default_factory=dict)

    @classmethod
    def of(cls, pairing: Pairing) -> "Cohort":
        x, y = Input.of("X", pairing), Input.of("Y", pairing)
        y_has_labels = pairing.second.labels or pairing.second.flipped
        labelled = y if pairing.first.trust is Trust.NUMBERING and y_has_labels else x
        ids = labelled.table.axis.values[indexer(compact(labelled.samples))]
        cohort = cls(x, y, ids if ids.is_unique else make_unique(pd.Index(map(as_text, ids))))
        cohort._note_unmatched(x, y.table.axis)
        cohort._note_unmatched(y, x.table.axis)
        if unasked := cohort.dropped.get(_UNASKED):  # both tables may have them
            cohort.dropped[_UNASKED] = list(dict.fromkeys(unasked))
        return cohort

    def _note_unmatched(self, side: Input, other: Axis) -> None:
        axis = side.table.axis
        if len(side.samples) == len(axis.samples) or (side.by_position and axis.chosen is None):
            return
        for position in np.setdiff1d(axis.samples, side.samples, assume_unique=True):
            if not (id_ := axis.text[position]):
                reason = f"no id in {axis.grid.name}"
            elif other.chosen is not None if axis.chosen is None else not axis.chosen[position]:
                reason = _UNASKED
            else:
                reason = f"not in {other.grid.name}"
            self.dropped.setdefault(reason, []).append(id_ or axis.place(position))

    def check_samples(self, wanted: Wanted | None) -> None:
        """Refuse wanted samples that are not there or, if none are named, those that seem none."""
        x, y = self.x, self.y
        if wanted is None:
            refuse_lookalikes((x.table, x.samples), (y.table, y.samples))
        else:
            labels = [label for side in (x, y) for label in side.table.grid.labels]
            ids = x.table.axis.text.append([y.table.axis.text, *(label.text for label in labels)])
            unused = x.table.axis.chosen is None and y.table.axis.chosen is None
            if lacking := wanted.names if unused else wanted.lacking(ids):
                raise InputError(
                    f"only_samples asks for {listing(lacking)}, and the samples are "
                    f"{listing(x.table.axis.ids)}"
                )

    def keep(self, kept: Mask, reason: str) -> None:
        """Drop the other samples, for this reason."""
        if kept.all():
            return
        if not kept.any():
            raise InputError(f"no sample is left: {listing(self.ids, 2)} are dropped ({reason})")
        self.dropped.setdefault(reason, []).extend(map(as_text, self.ids[~kept]))
        self.ids = self.ids[kept]
        for side in self.x, self.y, *self.covariates, *self.subjects:
            side.samples = side.samples[kept]

    def join(self, axes: Axes, x_axes: Axes, y_axes: Axes, mode: str | None) -> Input:
        """Add a table of covariates."""
        self.covariates.append(self.matched(axes, x_axes, y_axes, mode, covariate_positions))
        return self.covariates[-1]

    def matched(
        self,
        axes: Axes,
        x_axes: Axes,
        y_axes: Axes,
        mode: str | None,
        variables: Callable[[Table], Indices],
    ) -> Input:
        """A further table, which shares its ids with Y or with X. Samples that it lacks leave."""
        sides = [(self.y, y_axes), (self.x, x_axes)]
        sides.sort(key=lambda side: side[0].table.axis.trust is Trust.NUMBERING)
        errors = []
        for side, own in sides:
            alike = [axis for axis in own if axis.along == side.table.axis.along]
            try:
                pairing = align_samples(alike, axes, mode)
            except InputError as error:
                errors.append(error)
            else:
                return self._matched(side, pairing, variables)
        raise errors[0]

    def _matched(
        self, side: Input, pairing: Pairing, variables: Callable[[Table], Indices]
    ) -> Input:
        in_x, in_y = (np.searchsorted(s.table.axis.samples, s.samples) for s in (self.x, self.y))
        if pairing.by_position and not pairing.second.is_index and not np.array_equal(in_x, in_y):
            noun = "covariates" if variables is covariate_positions else "subjects"
            raise InputError(
                f"the {noun} have no sample ids, and X and Y list their samples differently, "
                f"so how they pair is ambiguous: give the {noun} ids"
            )
        given = Input.of("covariates", pairing)
        given.variables = variables(given.table)
        places = np.full(pairing.first.length, -1)
        places[pairing.sides[0][1]] = np.arange(pairing.count)
        places = places[side.samples]
        self.keep(places >= 0, f"not in {given.table.grid.name}")
        given.samples = given.samples[places[places >= 0]]
        return given

    @property
    def tables(self) -> list[Input]:
        """The inputs in which a column is looked for."""
        return [self.y, *(x for x in self.covariates if x.role == "covariates"), self.x]

    def group_by(self, columns: list[Input]) -> None:
        """Take the subjects from these columns, which are then no covariates."""
        self.subjects = columns
        for given in self.covariates:
            given.variables = without(given.variables, given.among(columns))

    def pick(self, name: str) -> None:
        """Add a covariate that some input has, among its variables or beside them."""
        sides = self.tables
        place, table, variable = find_column(name, [side.table for side in sides], "covariate")
        if not any(x.table is table and variable in x.variables for x in self.covariates):
            self.covariates.append(
                replace(sides[place], table=table, variables=np.array([variable]))
            )

    def covariates_in(self, side: Input) -> Indices:
        """Those of an input's variables that are covariates, or name the subjects."""
        return side.among([*self.covariates, *self.subjects])

    def drop_incomplete(self, responses: Floats, covariates: Covariates, missing: str) -> Mask:
        """Drop the samples with no response or a missing covariate, and say which are kept."""
        blanks = np.isnan(responses)
        gaps = np.array([*map(pd.isna, covariates.values())], dtype=bool).reshape(-1, len(blanks)).T
        if missing == "error":
            self.y.refuse_gaps(blanks, "response")
            for given in (x for x in self.covariates if len(x.variables)):
                own = np.column_stack([*map(pd.isna, given.covariates().values())])
                given.refuse_gaps(own, "covariate")
        if empty := [name for name, column in zip(covariates, gaps.T, strict=True) if column.all()]:
            raise InputError(f"the covariate {listing(empty)} is missing for every sample")
        answered, complete = ~np.array([blanks.all(axis=1), gaps.any(axis=1)])
        self.keep(answered, "no response")
        self.keep(complete[answered], "missing covariate")
        return answered & complete
