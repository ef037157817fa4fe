"""The fitted linear model, which predicts from predictors that it finds by name."""

from dataclasses import dataclass
from io import BytesIO
from typing import Any

import numpy as np
import pandas as pd

from xysieve.io.watch import unchanged
from xysieve.options import LayoutOptions
from xysieve.prediction.linear import LinearMap
from xysieve.study import Coding, Study, load_covariates, load_predictors

MODEL_FILE = "model.npz"


@dataclass(frozen=True)
class Model:
    """A linear map with its names. The map is saved in model.npz, and the rest in run.json."""

    coefficients: LinearMap
    predictors: list[str]
    responses: list[str]
    width: int  # of the training X
    coding: Coding

    @classmethod
    def of(cls, study: Study, coefficients: LinearMap) -> "Model":
        predictors = [*map(str, study.predictor_names[coefficients.columns])]
        responses = [*map(str, study.response_names)]
        return cls(coefficients, predictors, responses, study.X.shape[1], study.coding)

    def predict(self, X: Any, covariates: Any, options: LayoutOptions) -> pd.DataFrame:
        positions = self.coefficients.columns.tolist()
        with unchanged(options, X, covariates):
            samples, values = load_predictors(
                X, self.predictors, options=options, positions=positions, width=self.width
            )
            coded = load_covariates(covariates, self.coding, samples, options=options)
        predicted = self.coefficients.predict(values, coded)
        return pd.DataFrame(predicted, samples.rename("sample"), self.responses)


def packed(coefficients: LinearMap) -> bytes:
    """The arrays as NumPy's .npz, which holds numbers and no code."""
    np.savez(file := BytesIO(), **vars(coefficients))
    return file.getvalue()


def unpacked(data: bytes) -> LinearMap:
    return LinearMap(**np.load(BytesIO(data), allow_pickle=False))
