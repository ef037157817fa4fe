"""Predictors, responses and covariates on the same samples: what the other stages work on."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from xysieve.core.arrays import Floats, Indices
from xysieve.core.errors import InputError, counted, listing
from xysieve.study.covariates import NO_CODING, Coding
from xysieve.study.frames import header_of
from xysieve.study.genome import allele_frequencies, groups_of
from xysieve.study.names import CHROMOSOME, default_names, look_up, make_unique
from xysieve.study.plink import Bed
from xysieve.study.reading import Reading
from xysieve.study.stores import Selection, View, indexer, narrowed
from xysieve.study.table import Table


@dataclass(frozen=True, eq=False)
class Variables:
    """The predictors or the responses. Their labels are made only when they are asked for."""

    prefix: str
    lines: Selection
    table: Table | None = None
    header: pd.Index | None = None  # without a table: the names, if there are any

    @cached_property
    def names(self) -> pd.Index:
        if self.header is not None:
            return make_unique(header_of(self.header))[indexer(self.lines)]
        if self.table is None:
            return default_names(self.prefix, len(self.lines))
        return self.table.names[indexer(self.lines)]

    @cached_property
    def annotations(self) -> pd.DataFrame:
        if self.table is None:
            return pd.DataFrame(index=pd.RangeIndex(len(self.lines)))
        return self.table.annotations_of(self.lines)

    def subset(self, chosen: Indices) -> "Variables":
        return replace(self, lines=narrowed(self.lines, chosen))

    def groups(self, column: str) -> dict[str, Indices]:
        """The variables with each value of an annotation. Those without one come under ""."""
        names = pd.Index(map(str, self.annotations), dtype=object)
        if column not in names and CHROMOSOME.fullmatch(column):
            column = next(filter(CHROMOSOME.fullmatch, names), column)
        owner = self.prefix.upper() if self.table is None else self.table.grid.name
        groups = groups_of(
            self.annotations.iloc[:, look_up([column], names, owner, "annotation")[0]]
        )
        members = pd.Series(groups.codes).groupby(groups.codes).indices
        return {
            "" if code < 0 else groups.categories[code]: members[code] for code in sorted(members)
        }


@dataclass(frozen=True, eq=False)
class Study:
    """The inputs of one analysis, with their samples matched.

    Attributes
    ----------
    X : Source, of shape (n, p)
    Y : ndarray of shape (n, q), with NaN for a gap
    covariates : ndarray of shape (n, c) without an intercept, or None
    coding : Coding
        How the covariates were coded. Without covariates, it has no names.
    readings : tuple of Reading
    dropped_samples : dict
        The ids of the samples that are not used, under each reason.
    """

    X: View
    Y: Floats
    predictors: Variables
    responses: Variables
    readings: tuple[Reading, ...]
    ids: pd.Index | None = None
    covariates: Floats | None = None
    coding: Coding = NO_CODING
    dropped_samples: dict[str, list[str]] = field(default_factory=dict)

    @property
    def samples(self) -> pd.Index:
        """The samples' ids or, if they have none, their row numbers from 0."""
        return pd.RangeIndex(len(self.Y)) if self.ids is None else self.ids

    @property
    def predictor_names(self) -> pd.Index:
        return self.predictors.names

    @property
    def response_names(self) -> pd.Index:
        return self.responses.names

    @cached_property
    def predictor_annotations(self) -> pd.DataFrame:
        """A row for each predictor. For PLINK, it takes a pass to count the alleles."""
        annotations = self.predictors.annotations
        if isinstance(self.X.store, Bed):
            return pd.DataFrame(
                {**annotations, "allele_frequency": allele_frequencies(self.X)}, copy=False
            )
        return annotations

    @property
    def response_annotations(self) -> pd.DataFrame:
        """A row for each response."""
        return self.responses.annotations

    def split(self, column: str) -> dict[str, "Study"]:
        """One study for each value of an annotation that X and Y share, in natural order.

        `left_out` lists the variables that are in no such group.
        """
        predictors, responses = self.predictors.groups(column), self.responses.groups(column)
        shared = [group for group in predictors if group and group in responses]
        if not shared:
            raise InputError(
                f"X and Y share no value of {column!r}: X has {listing(predictors)}, "
                f"and Y has {listing(responses)}"
            )
        return {group: self._part(predictors[group], responses[group]) for group in shared}

    def left_out(self, column: str) -> list[str]:
        """In words, the variables that `split` cannot place."""
        predictors, responses = self.predictors.groups(column), self.responses.groups(column)
        notes = []
        for noun, groups, others in [
            ("predictor", predictors, responses),
            ("response", responses, predictors),
        ]:
            if lone := [group for group in groups if group and group not in others]:
                count = counted(sum(len(groups[group]) for group in lone), noun)
                notes.append(f"{count} in {listing(lone, 30)}, which the other table lacks")
            if "" in groups:
                notes.append(f"{counted(len(groups['']), noun)} without a value")
        return notes

    def _part(self, predictors: Indices, responses: Indices) -> "Study":
        return replace(
            self,
            X=self.X.subset(columns=predictors),
            Y=np.ascontiguousarray(self.Y[:, responses]),
            predictors=self.predictors.subset(predictors),
            responses=self.responses.subset(responses),
        )
