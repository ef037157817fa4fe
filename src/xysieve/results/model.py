"""The fitted linear model, which predicts from predictors that it finds by name."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from xysieve.options import LayoutOptions
from xysieve.prediction.linear import LinearMap
from xysieve.study import Coding, Study, load_covariates, load_predictors


@dataclass(frozen=True)
class Model:
    """A linear map with the names that they belong to."""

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
        samples, values = load_predictors(
            X, self.predictors, options=options, positions=positions, width=self.width
        )
        coded = load_covariates(covariates, self.coding, samples, options=options)
        predicted = self.coefficients.predict(values, coded)
        return pd.DataFrame(predicted, samples.rename("sample"), self.responses)

    def to_dict(self) -> dict[str, Any]:
        arrays = {name: values.tolist() for name, values in vars(self.coefficients).items()}
        for name in ("fill", "intercept"):  # NaN where nothing was observed, which JSON lacks
            arrays[name] = [None if np.isnan(value) else value for value in arrays[name]]
        names = {"predictors": self.predictors, "responses": self.responses, "width": self.width}
        return names | arrays | {"covariates": self.coding.to_dict()}

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> "Model":
        coding, q = Coding.from_dict(stored["covariates"]), len(stored["responses"])
        k, c = len(stored["predictors"]), len(coding.names)
        shapes = {"fill": (k,), "coef": (q, k), "covariate_coef": (q, c), "intercept": (q,)}
        arrays = {name: np.array(stored[name], float).reshape(shapes[name]) for name in shapes}
        coefficients = LinearMap(np.array(stored["columns"], np.intp), **arrays)
        return cls(coefficients, stored["predictors"], stored["responses"], stored["width"], coding)
