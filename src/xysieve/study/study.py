"""Predictors, responses and covariates on the same samples, and the record of how each was read."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from xysieve.core.arrays import Floats, Indices
from xysieve.core.errors import InputError, counted, listing
from xysieve.design.filters import NO_FILTERS, Filters
from xysieve.io.names import look_up
from xysieve.io.stores import Selection, View, indexer, narrowed
from xysieve.study.covariates import NO_CODING, Coding
from xysieve.study.dependence.grouping import Grouping
from xysieve.study.genome import autosome_codes, groups_of
from xysieve.study.infer.vocabulary import CHROMOSOME
from xysieve.study.table import Table
from xysieve.study.transforms import NO_TRANSFORM, Transform

_NOUNS = {"X": "predictor", "Y": "response", "covariates": "covariate"}


@dataclass(frozen=True)
class Reading:
    """How an input was read."""

    role: str  # "X", "Y" or "covariates"
    file: str | None  # the path as it was given, or None for an object in memory
    format: str
    samples_in: str  # "rows" or "columns"
    samples: int  # that it holds
    used: int  # of those, by the study
    variables: int
    id_column: str | None = None
    by_position: bool = False  # whether its samples were paired by their order, not by id
    annotations: tuple[str, ...] = ()  # the rows or columns that describe the variables
    set_apart: tuple[str, ...] = ()  # those that describe the samples, and are not used
    passed_over: tuple[str, ...] = ()  # controls, and other measures of the samples
    rare: int = 0  # the predictors that `maf` removed, in a folder of format version 1
    decimal: str = "."
    zero_missing: tuple[str, ...] = ()  # the variables coded 1 and 2, in which 0 is missing
    mostly_zero: tuple[str, ...] = ()  # the responses that `min_prevalence` left out

    def describe(self) -> str:
        """The reading in a sentence."""
        form = self.format + (" with decimal commas" if self.decimal == "," else "")
        clauses = [
            f"{self.role}: {form if self.file is None else f'{self.file} ({form})'} with "
            f"{counted(self.samples, 'sample')} in {self.samples_in} and "
            f"{counted(self.variables, _NOUNS[self.role])}",
            f"{self.used:,} matched by {'position' if self.by_position else 'id'}",
        ]
        if self.used < self.samples:
            clauses[-1] += f" and {self.samples - self.used:,} dropped"
        if self.by_position and self.id_column:
            clauses.append(f"ids taken from {self.id_column!r}")
        if self.passed_over:
            clauses.append(f"{listing(self.passed_over, 3)} passed over as no samples")
        if self.annotations:
            clauses.append(f"annotated with {listing(self.annotations)}")
        if self.set_apart:
            clauses.append(f"{listing(self.set_apart)} set apart as no data")
        if self.zero_missing:
            clauses.append(f"0 is missing in {listing(self.zero_missing)}, as in PLINK")
        if self.mostly_zero:
            clauses.append(f"{listing(self.mostly_zero, 3)} left out, below min_prevalence")
        if self.rare:
            clauses.append(f"{counted(self.rare, 'rare variant')} left out")
        return "; ".join(clauses) + "."


@dataclass(frozen=True, eq=False)
class Variables:
    """The predictors or the responses. Their labels are made only when they are asked for."""

    table: Table
    positions: Selection
    coding: Coding = NO_CODING  # of those that are text, whose columns come after the others

    @cached_property
    def names(self) -> pd.Index:
        names = self.table.names[indexer(self.positions)]
        return (
            names.append(pd.Index(self.coding.names, dtype=object)) if self.coding.names else names
        )

    @cached_property
    def annotations(self) -> pd.DataFrame:
        about = self.table.annotations_of(self.positions)
        return about.reindex(range(len(self.names))) if self.coding.names else about

    def autosomes(self) -> Indices | None:
        """A number for each one's chromosome, if any is known; −1 for X, Y, MT and none."""
        return autosome_codes(self.annotations)

    def groups(self, column: str, lettered: bool = False) -> dict[str, Indices]:
        """The variables with each value of an annotation. Those without one come under ""."""
        names = pd.Index(map(str, self.annotations), dtype=object)
        if column not in names and CHROMOSOME.fullmatch(column):
            column = next(filter(CHROMOSOME.fullmatch, names), column)
        [position] = look_up([column], names, self.table.grid.name, "annotation")
        groups = groups_of(self.annotations.iloc[:, position], lettered)
        members = pd.Series(groups.codes).groupby(groups.codes).indices
        values = [*groups.categories, ""]  # a missing value has the code −1
        return {values[code]: members[code] for code in sorted(members)}


@dataclass(frozen=True, eq=False)
class Study:
    """The inputs of one analysis, with their samples matched."""

    X: View  # (n, p)
    Y: Floats  # (n, q), with NaN for a gap
    predictors: Variables
    responses: Variables
    readings: tuple[Reading, ...]
    samples: pd.Index  # their ids or, if they have none, their row numbers from 0
    covariates: Floats | None = None  # (n, c), without an intercept
    coding: Coding = NO_CODING
    dropped_samples: dict[str, list[str]] = field(default_factory=dict)  # their ids, by reason
    with_codes: tuple[str, ...] = ()  # variables known to have a code such as −999 for a gap
    filters: Filters = NO_FILTERS
    grouping: Grouping | None = None  # the samples' subjects
    kinship: Floats | None = None  # (n, n) if it was given
    x_transform: Transform = NO_TRANSFORM
    y_transform: Transform = NO_TRANSFORM
    # The predictors that X's transform takes the samples' sizes from, among those of the whole X.
    sizing: tuple[Variables, Indices] | None = None

    @property
    def notes(self) -> list[str]:
        """What was done to the values, in sentences."""
        notes = [*self.predictors.coding.respelt, *self.coding.respelt]
        for name, levels in self.predictors.coding.levels.items():
            notes += [f"The levels of {name!r} are compared with {levels[0]!r}."] if levels else []
        for side, transform in [("X", self.x_transform), ("Y", self.y_transform)]:
            notes += [f"{side} is on the {transform.kind} scale."] * (transform.kind != "none")
        if self.coding.redundant:
            notes.append(f"Left out as redundant covariates: {listing(self.coding.redundant)}.")
        return notes

    @property
    def predictor_names(self) -> pd.Index:
        return self.predictors.names

    @property
    def response_names(self) -> pd.Index:
        return self.responses.names

    @property
    def predictor_annotations(self) -> pd.DataFrame:
        """A row for each predictor."""
        return self.predictors.annotations

    @property
    def response_annotations(self) -> pd.DataFrame:
        """A row for each response."""
        return self.responses.annotations

    def split(self, column: str) -> dict[str, "Study"]:
        """One study for each value of an annotation that X and Y share, in natural order.

        `left_out` lists the variables that are in no such group.
        """
        predictors, responses = self._groups(column)
        shared = [group for group in predictors if group and group in responses]
        if not shared:
            raise InputError(
                f"X and Y share no value of {column!r}: X has {listing(predictors)}, "
                f"and Y has {listing(responses)}"
            )
        return {group: self._part(predictors[group], responses[group]) for group in shared}

    def predictors_by(self, column: str) -> dict[str, Indices]:
        """Which of X's columns each study of `split` has."""
        return self._groups(column)[0]

    def left_out(self, column: str) -> list[str]:
        """In words, the variables that `split` cannot place."""
        predictors, responses = self._groups(column)
        notes = []
        shared = predictors.keys() & responses.keys()
        for noun, groups in [("predictor", predictors), ("response", responses)]:
            if lone := [group for group in groups if group and group not in shared]:
                count = counted(sum(len(groups[group]) for group in lone), noun)
                notes.append(f"{count} in {listing(lone, 30)}, which the other table lacks")
            if "" in groups:
                notes.append(f"{counted(len(groups['']), noun)} without a value")
        return notes

    def _groups(self, column: str) -> tuple[dict[str, Indices], dict[str, Indices]]:
        lettered = self.X.holds_genotypes
        return self.predictors.groups(column, lettered), self.responses.groups(column, lettered)

    def _part(self, predictors: Indices, responses: Indices) -> "Study":
        own = self.response_names[responses]
        return replace(
            self,
            with_codes=tuple(x for x in self.with_codes if x in own or x in self.coding.levels),
            X=self.X.subset(columns=predictors),
            filters=self.filters.among(predictors),
            Y=np.ascontiguousarray(self.Y[:, responses]),
            predictors=Variables(
                self.predictors.table, narrowed(self.predictors.positions, predictors)
            ),
            responses=Variables(
                self.responses.table, narrowed(self.responses.positions, responses)
            ),
        )
