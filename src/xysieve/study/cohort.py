"""The samples that are still in a study, and why the others left."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from xysieve.core.arrays import Floats, Indices, Mask
from xysieve.core.errors import InputError, listing
from xysieve.io.cells import as_text
from xysieve.io.names import make_unique
from xysieve.io.stores import Selection, compact, indexer
from xysieve.study.align.pairing import Pairing
from xysieve.study.align.search import Axes, align_samples
from xysieve.study.covariates import Covariates, covariate_positions
from xysieve.study.infer.axes import Trust
from xysieve.study.study import Reading
from xysieve.study.table import Table

_PREFIXES = {"X": "x", "Y": "y", "covariates": "c"}


@dataclass
class Input:
    """One input, with its rows or columns for the study's samples and variables."""

    role: str
    table: Table
    samples: Indices
    variables: Selection
    by_position: bool

    @classmethod
    def of(cls, role: str, pairing: Pairing) -> "Input":
        """X is the first of a pairing, and any other input is the second."""
        sides = [(pairing.first, pairing.in_first), (pairing.second, pairing.in_second)]
        (axis, places), (other, _) = sides if role == "X" else sides[::-1]
        table = Table(axis, _PREFIXES[role])
        variables = table.feature_positions
        if len(worded := axis.text_positions):  # a sample of the other input is no annotation
            table.refuse_non_numbers(worded[axis.text[worded].isin(other.ids)], variables)
        return cls(role, table, axis.positions[places], variables, pairing.by_position)

    def refuse_gaps(self, gaps: Mask, noun: str) -> None:
        problem = 'is missing, which missing="error" refuses'
        self.table.refuse_cell(gaps, self.samples, self.variables, noun, problem)

    def reading(self, in_use: Selection, rare: int = 0) -> Reading:
        table, axis, grid = self.table, self.table.axis, self.table.grid
        unused = [i for i in table.set_apart if i not in in_use]
        return Reading(
            role=self.role,
            file=grid.name if grid.is_file else None,
            format=grid.format,
            samples_in=axis.along,
            samples=len(axis.positions),
            used=len(self.samples),
            variables=len(self.variables),
            id_column=" ".join(label.name for label in axis.labels) or None,
            by_position=self.by_position,
            annotations=tuple(table.annotation_names),
            set_apart=tuple(table.names[i] for i in unused),
            rare=rare,
            decimal=grid.decimal,
        )


@dataclass
class Cohort:
    """The inputs, kept in step as samples are dropped."""

    x: Input
    y: Input
    ids: pd.Index
    covariates: Input | None = None  # with Y's table, if they are among its variables
    dropped: dict[str, list[str]] = field(default_factory=dict)

    @classmethod
    def of(cls, pairing: Pairing) -> "Cohort":
        x, y = Input.of("X", pairing), Input.of("Y", pairing)
        y_has_labels = pairing.second.labels or pairing.second.flipped
        labelled = y if pairing.first.trust is Trust.NUMBERING and y_has_labels else x
        ids = labelled.table.axis.values[indexer(compact(labelled.samples))]
        cohort = cls(x, y, ids if ids.is_unique else make_unique(pd.Index(map(as_text, ids))))
        cohort._note_unmatched(x, y.table.grid.name)
        cohort._note_unmatched(y, x.table.grid.name)
        return cohort

    def _note_unmatched(self, side: Input, other: str) -> None:
        axis = side.table.axis
        if len(side.samples) == len(axis.positions):
            return
        for position in np.setdiff1d(axis.positions, side.samples, assume_unique=True):
            id_ = axis.text[position]
            reason = f"not in {other}" if id_ else f"no id in {axis.grid.name}"
            self.dropped.setdefault(reason, []).append(id_ or axis.place(position))

    def _keep(self, kept: Mask, reason: str) -> None:
        if kept.all():
            return
        if not kept.any():
            raise InputError(f"no sample is left: {listing(self.ids, 2)} are dropped ({reason})")
        self.dropped.setdefault(reason, []).extend(map(as_text, self.ids[~kept]))
        self.ids = self.ids[kept]
        for side in filter(None, (self.x, self.y, self.covariates)):
            side.samples = side.samples[kept]

    def join(self, axes: Axes, x_axes: Axes, y_axes: Axes, mode: str | None) -> Input:
        """Add a table of covariates, which may share its ids with Y or with X."""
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
                return self._add(side, pairing)
        raise errors[0]

    def _add(self, side: Input, pairing: Pairing) -> Input:
        in_x, in_y = (np.searchsorted(s.table.axis.positions, s.samples) for s in (self.x, self.y))
        if pairing.by_position and not pairing.second.is_index and not np.array_equal(in_x, in_y):
            raise InputError(
                "the covariates have no sample ids, and X and Y list their samples differently, "
                "so how they pair is ambiguous: give the covariates ids"
            )
        given = Input.of("covariates", pairing)
        given.variables = covariate_positions(given.table)
        places = pd.Index(pairing.first.positions[pairing.in_first]).get_indexer(side.samples)
        self._keep(places >= 0, f"not in {given.table.grid.name}")
        given.samples = given.samples[places[places >= 0]]
        self.covariates = given
        return given

    def drop_incomplete(self, responses: Floats, covariates: Covariates, missing: str) -> Mask:
        """Drop the samples with no response or a missing covariate, and say which are kept."""
        blanks = np.isnan(responses)
        gaps = np.array([*map(pd.isna, covariates.values())], dtype=bool).reshape(-1, len(blanks)).T
        if missing == "error":
            self.y.refuse_gaps(blanks, "response")
            if self.covariates:
                self.covariates.refuse_gaps(gaps, "covariate")
        if empty := [name for name, column in zip(covariates, gaps.T, strict=True) if column.all()]:
            raise InputError(f"the covariate {listing(empty)} is missing for every sample")
        answered, complete = ~np.array([blanks.all(axis=1), gaps.any(axis=1)])
        self._keep(answered, "no response")
        self._keep(complete[answered], "missing covariate")
        return answered & complete
