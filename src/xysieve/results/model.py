"""The fitted linear model, which predicts from predictors that it finds by name."""

import warnings
from dataclasses import dataclass, replace
from io import BytesIO
from typing import Any

import numpy as np
import pandas as pd

from xysieve.core.errors import XysieveWarning, listing
from xysieve.io.watch import unchanged
from xysieve.options import LayoutOptions
from xysieve.prediction.linear import LinearMap
from xysieve.study import Coding, Study, Trained, load_new_samples
from xysieve.study.transforms import NO_TRANSFORM, Transform

MODEL_FILE = "model.npz"


@dataclass(frozen=True)
class Model:
    """A linear map with its names. The map is saved in model.npz, and the rest in run.json."""

    coefficients: LinearMap
    trained: Trained
    responses: list[str]
    coding: Coding
    y_transform: Transform = NO_TRANSFORM  # predictions are on its scale

    @classmethod
    def of(cls, study: Study, coefficients: LinearMap) -> "Model":
        responses = [*map(str, study.response_names)]
        trained = Trained.of(study, coefficients.columns)
        return cls(
            coefficients, trained, responses, study.coding, replace(study.y_transform, reference=[])
        )

    @property
    def predictors(self) -> list[str]:
        """The names of those that it uses."""
        return self.trained.names

    def predict(self, X: Any, covariates: Any, options: LayoutOptions) -> pd.DataFrame:
        with unchanged(options, X, covariates):
            samples, values, coded = load_new_samples(
                X, covariates, self.trained, self.coding, options, self.coefficients.influence
            )
        cells = np.hstack(
            [self.coefficients.wild(values), self.coefficients.wild_covariates(coded)]
        )
        names = [*self.predictors, *self.coding.names]
        if wild := [names[k] for k in np.flatnonzero(cells.any(axis=0))]:
            message = "Took cells for missing that lie very far outside those of training"
            warnings.warn(f"{message}: {listing(wild)}.", XysieveWarning, stacklevel=3)
        predicted = self.coefficients.predict(values, coded)
        return pd.DataFrame(predicted, samples.rename("sample"), self.responses)


def packed(coefficients: LinearMap) -> bytes:
    """The arrays as NumPy's .npz, which holds numbers and no code."""
    np.savez(file := BytesIO(), **{k: x for k, x in vars(coefficients).items() if x is not None})
    return file.getvalue()


def unpacked(data: bytes) -> LinearMap:
    return LinearMap(**np.load(BytesIO(data), allow_pickle=False))
