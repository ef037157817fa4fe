"""The samples that are still in a study, and why the others left."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from xysieve.core.arrays import Floats, Indices, Mask
from xysieve.core.errors import InputError, listing
from xysieve.study.axes import Trust
from xysieve.study.cells import as_text
from xysieve.study.matching import Axes, match_samples
from xysieve.study.names import make_unique
from xysieve.study.overlap import Match
from xysieve.study.reading import Reading
from xysieve.study.table import Table

_PREFIXES = {"X": "x", "Y": "y", "covariates": "c"}


@dataclass
class Input:
    """One input, with its rows or columns for the study's samples and variables."""

    role: str
    table: Table
    samples: Indices
    lines: Indices
    by_position: bool

    @classmethod
    def of(cls, role: str, match: Match) -> "Input":
        """X is the first of a match, and any other input is the second."""
        sides = [(match.first, match.in_first), (match.second, match.in_second)]
        (axis, places), (other, _) = sides if role == "X" else sides[::-1]
        table = Table(axis, _PREFIXES[role])
        if len(worded := axis.text_positions):  # a sample of the other input is no annotation
            table.refuse_strays(worded[axis.text[worded].isin(other.ids)], table.data_lines)
        return cls(role, table, axis.positions[places], table.data_lines, match.by_position)

    def reading(self, in_use: Indices, rare: int = 0) -> Reading:
        table, axis, grid = self.table, self.table.axis, self.table.grid
        unused = table.unused_lines[~np.isin(table.unused_lines, in_use)]
        return Reading(
            role=self.role,
            file=grid.name if grid.is_file else None,
            format=grid.format,
            samples_in=axis.along,
            samples=len(axis.positions),
            used=len(self.samples),
            variables=len(self.lines),
            id_column=" ".join(label.name for label in axis.labels) or None,
            by_position=self.by_position,
            annotations=tuple(table.annotation_names),
            set_apart=tuple(table.names[unused]) if len(unused) else (),
            rare=rare,
            decimal=grid.decimal,
        )


@dataclass
class Cohort:
    """The inputs, kept in step as samples are dropped."""

    x: Input
    y: Input
    ids: pd.Index
    covariates: Input | None = None
    dropped: dict[str, list[str]] = field(default_factory=dict)

    @classmethod
    def of(cls, match: Match) -> "Cohort":
        x, y = Input.of("X", match), Input.of("Y", match)
        y_has_labels = match.second.labels or match.second.flipped
        named = y if match.first.trust is Trust.NUMBERING and y_has_labels else x
        ids = named.table.axis.values[named.samples]
        cohort = cls(x, y, ids if ids.is_unique else make_unique(pd.Index(map(as_text, ids))))
        cohort._note_unmatched(x, y.table.grid.name)
        cohort._note_unmatched(y, x.table.grid.name)
        return cohort

    def _note_unmatched(self, side: Input, other: str) -> None:
        axis = side.table.axis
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
                match = match_samples(alike, axes, mode)
            except InputError as error:
                errors.append(error)
            else:
                return self._add(side, match)
        raise errors[0]

    def _add(self, side: Input, match: Match) -> Input:
        in_x, in_y = (np.searchsorted(s.table.axis.positions, s.samples) for s in (self.x, self.y))
        if match.by_position and not match.second.is_index and not np.array_equal(in_x, in_y):
            raise InputError(
                "the covariates have no sample ids, and X and Y list their samples differently, "
                "so how they pair is ambiguous: give the covariates ids"
            )
        given = Input.of("covariates", match)
        places = pd.Index(match.first.positions[match.in_first]).get_indexer(side.samples)
        self._keep(places >= 0, f"not in {given.table.grid.name}")
        given.samples = given.samples[places[places >= 0]]
        self.covariates = given
        return given

    def drop_incomplete(self, responses: Floats, covariates: pd.DataFrame, missing: str) -> Mask:
        """Drop the samples with no response or a missing covariate, and say which are kept."""
        gaps = covariates.isna().to_numpy(dtype=bool)
        infinities = covariates.isin([np.inf, -np.inf]).to_numpy(dtype=bool)
        faults = [("is infinite", np.isinf(responses), infinities)]
        if missing == "error":
            faults.append(('is missing, which missing="error" refuses', np.isnan(responses), gaps))
        for problem, in_responses, in_covariates in faults:
            if in_responses.any():
                names = self.y.table.names[self.y.lines]
                refuse_cell(self.y.table, "response", names, self.ids, in_responses, problem)
            table = (self.covariates or self.y).table
            refuse_cell(table, "covariate", covariates.columns, self.ids, in_covariates, problem)
        if len(empty := covariates.columns[gaps.all(axis=0)]):
            raise InputError(f"the covariate {listing(empty)} is missing for every sample")
        answered, complete = (~np.isnan(responses)).sum(axis=1) > 0, gaps.sum(axis=1) == 0
        self._keep(answered, "no response")
        self._keep(complete[answered], "missing covariate")
        return answered & complete


def refuse_cell(
    table: Table, noun: str, names: pd.Index, samples: pd.Index, faulty: Mask, problem: str
) -> None:
    """Name the first faulty cell, if there is one."""
    if faulty.any():
        row, column = np.argwhere(faulty)[0]
        raise InputError(
            f"{table.grid.name}: the {noun} {names[column]!r} of sample "
            f"{as_text(samples[row])!r} {problem}"
        )
