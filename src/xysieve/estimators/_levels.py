"""The text columns of a data frame, as the 0/1 columns that an estimator regresses on."""

from typing import Any

import numpy as np
import pandas as pd

from xysieve.core.arrays import Array
from xysieve.core.errors import InputError
from xysieve.io.cells import MISSING, NUMBER_LIKE, as_text
from xysieve.io.names import tidy
from xysieve.study import Coding
from xysieve.study.covariates import NO_CODING
from xysieve.study.infer.levels import are_doses
from xysieve.study.infer.vocabulary import fitting
from xysieve.study.text_predictors import predictor_coding


def text_coding(X: Any) -> Coding:
    """Of categoricals, words and doses. A word among numbers is left to be refused."""
    if not isinstance(X, pd.DataFrame):
        return NO_CODING
    values, orders = {}, {}
    for name, column in X.select_dtypes(["object", "string", "category"]).items():
        cells = _cells(column)
        if len(set(cells := cells[cells != ""])) < 2:
            continue
        if isinstance(column.dtype, pd.CategoricalDtype):
            orders[str(name)] = [*_cells(column.cat.categories)]
        numbers = fitting(cells, NUMBER_LIKE) | np.isin(cells, ["True", "False"])
        if str(name) in orders or 2 * numbers.sum() < len(cells) or are_doses(cells):
            values[str(name)] = cells
    return predictor_coding(values, orders, None)


def _cells(column: pd.Series | pd.Index) -> Array:
    """As text, which is empty for a gap."""
    cells = tidy(map(as_text, column))
    return np.array(["" if cell.lower() in MISSING else cell for cell in cells], dtype=object)


def with_levels(X: Any, columns: list[Any], coding: Coding) -> pd.DataFrame:
    """X with each text column replaced by those of its levels. An array has these `columns`."""
    parts = []
    for name, column in pd.DataFrame(X, columns=columns).items():
        if str(name) in coding.levels:
            own = Coding({str(name): coding.levels[str(name)]}, ()).with_all_columns()
            if "" in (cells := _cells(column)):
                raise InputError(f"the predictor {name!r} has missing values: fill them first")
            column = pd.DataFrame(own.encode({str(name): cells}), column.index, own.names)
        parts.append(column)
    return pd.concat(parts, axis=1).rename(columns=str)
