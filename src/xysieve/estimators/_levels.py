"""The text columns of a data frame, as the 0/1 columns that an estimator regresses on."""

from typing import Any

import pandas as pd

from xysieve.io.cells import as_text
from xysieve.study import Coding, code_covariates
from xysieve.study.covariates import NO_CODING
from xysieve.study.text_predictors import predictor_coding


def text_coding(X: Any) -> Coding:
    """Of the columns that hold several words. A word among numbers is left to be refused."""
    if not isinstance(X, pd.DataFrame):
        return NO_CODING
    values, orders = {}, {}
    for name, column in X.select_dtypes(["object", "string", "category"]).items():
        numbers = pd.to_numeric(column.astype(object), errors="coerce")
        if 2 * numbers.count() < column.count() and column.nunique() > 1:
            values[str(name)] = column.dropna().astype(object).map(as_text).to_numpy()
            if isinstance(column.dtype, pd.CategoricalDtype):
                orders[str(name)] = [*map(as_text, column.cat.categories)]
    return predictor_coding(values, orders, None)


def with_levels(X: Any, columns: list[Any], coding: Coding) -> pd.DataFrame:
    """X with each text column replaced by those of its levels. An array has these `columns`."""
    parts = []
    for name, column in pd.DataFrame(X, columns=columns).items():
        if str(name) in coding.levels:
            own = Coding({str(name): coding.levels[str(name)]}, ()).with_all_columns()
            _, dummies = code_covariates(column, len(column), own)
            column = pd.DataFrame(dummies, column.index, own.names)
        parts.append(column)
    return pd.concat(parts, axis=1).rename(columns=str)
