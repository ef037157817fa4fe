"""What a model remembers of the X that it was trained on, so as to know it in a new table."""

from dataclasses import dataclass, field, replace
from itertools import compress
from typing import Self

import numpy as np
import pandas as pd

from xysieve.core.arrays import Floats, Indices, Mask
from xysieve.design.filters import Verdict
from xysieve.io.cells import as_text
from xysieve.io.stores import indexer
from xysieve.study.covariates import NO_CODING, Coding
from xysieve.study.genome import groups_of
from xysieve.study.infer.vocabulary import CHROMOSOME
from xysieve.study.new_samples.alleles import ALLELE_COLUMNS, Alleles, alleles_of
from xysieve.study.study import Study, Variables
from xysieve.study.transforms import NO_TRANSFORM, Transform

_LANDMARKS = 32
_SCALE_COLUMNS = 256

Marks = dict[str, str]  # what a predictor's annotations say


@dataclass(frozen=True)
class Scale:
    """Of numbers that are never negative: enough to tell counts from shares."""

    largest: float
    whole: bool

    @classmethod
    def of(cls, values: Floats) -> Self | None:
        values = values[~np.isnan(values)]
        if not values.size or values.min() < 0:
            return None
        return cls(float(values.max()), bool((values == values.round()).all()))


def scale_sample(count: int) -> slice:
    """Which of a model's predictors show its scale. Reading all might be another pass over X."""
    return slice(None, None, count // _SCALE_COLUMNS + 1)


@dataclass(frozen=True)
class Trained:
    """The predictors that a model uses, among those of its training X."""

    names: list[str]  # made unique, as A and A.1
    positions: list[int]
    width: int
    landmarks: dict[str, int | None] = field(default_factory=dict)  # other names, and their places
    # For each name that X repeats and the model uses, its bearers under their unique names.
    namesakes: dict[str, dict[str, Marks]] = field(default_factory=dict)
    alleles: list[Alleles] | None = field(default_factory=list)  # None if they have been lost
    scale: Scale | None = None
    shadowed: list[str] = field(default_factory=list)  # covariates that a predictor is named like
    coding: Coding = NO_CODING  # of the text predictors, whose columns lie beyond the `width`
    transform: Transform = NO_TRANSFORM
    sizing: "Trained | None" = None  # the features that the transform takes a sample's size from

    @classmethod
    def of(cls, study: Study, columns: Indices) -> Self:
        numeric = columns[columns < len(study.predictors.positions)]
        trained = cls._among(replace(study.predictors, coding=NO_CODING), numeric)
        sizing = (
            cls._among(*study.sizing) if study.sizing and study.x_transform.is_relative else None
        )
        return replace(
            trained,
            names=[*map(str, study.predictor_names[columns])],
            positions=columns.tolist(),
            scale=Scale.of(
                study.x_transform.undone(study.X.take(numeric[scale_sample(len(numeric))]))
            ),
            shadowed=_shadowed(study),
            coding=study.predictors.coding,
            transform=study.x_transform,
            sizing=sizing if len(numeric) else None,
        )

    @classmethod
    def _among(cls, predictors: Variables, columns: Indices) -> Self:
        names, table = predictors.names, predictors.table
        spread = np.unique(np.linspace(0, len(names) - 1, min(_LANDMARKS, len(names)), dtype=int))
        landmarks = dict(zip(map(str, names[spread]), spread.tolist(), strict=True))
        trained = cls([*map(str, names[columns])], columns.tolist(), len(names), landmarks)
        if table.given_names is None:
            return trained
        written = table.given_names[indexer(predictors.positions)]
        return trained.knowing(names, written, predictors.annotations, columns)

    @property
    def is_numeric(self) -> Mask:
        """Which of its predictors are columns of X itself, and no levels of a text variable."""
        return np.array([name not in self.coding.names for name in self.names], dtype=bool)

    def numeric(self) -> Self:
        """Those alone."""
        return replace(self.only(self.is_numeric), alleles=self.alleles)  # the others have none

    def only(self, chosen: Mask) -> Self:
        """Some of its predictors."""
        return replace(
            self,
            names=[*compress(self.names, chosen)],
            positions=[*compress(self.positions, chosen)],
            alleles=self.alleles and [*compress(self.alleles, chosen)],
        )

    def knowing(
        self, names: pd.Index, written: pd.Index, annotations: pd.DataFrame, used: Indices
    ) -> Self:
        """With what the labels of all predictors say of those that are `used`."""
        bearers = np.flatnonzero(written.isin(written[used]))
        renamed = written[bearers][names[bearers] != written[bearers]]
        bearers = bearers[written[bearers].isin(renamed)]
        namesakes: dict[str, dict[str, Marks]] = {}
        for at, marks in zip(bearers, marks_of(annotations.iloc[bearers]), strict=True):
            namesakes.setdefault(written[at], {})[names[at]] = marks
        return replace(self, namesakes=namesakes, alleles=alleles_of(annotations.iloc[used]))


def _shadowed(study: Study) -> list[str]:
    """A gene called AR must not stand in for a covariate AR that came from elsewhere."""
    names, verdicts = study.predictor_names, study.filters.verdicts
    alike = names.isin(study.coding.covariates)
    return [*names[alike if verdicts is None else alike & (verdicts != Verdict.COVARIATE)]]


def marks_of(annotations: pd.DataFrame) -> list[Marks]:
    """The annotations as text, in a form that does not depend on which allele is counted."""
    columns = {
        str(name).lower(): groups_of(x) if CHROMOSOME.fullmatch(str(name)) else x
        for name, x in annotations.items()
        if str(name).upper() not in ALLELE_COLUMNS
    }
    if alleles := alleles_of(annotations):
        columns["alleles"] = ["/".join(sorted(pair)) for pair in alleles]
    texts = {name: [*map(as_text, column)] for name, column in columns.items()}
    return [{name: text[row] for name, text in texts.items()} for row in range(len(annotations))]
