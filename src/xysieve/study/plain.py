"""A short way to a study, for arrays and frames of floats that need nothing done to them.

It gives what the full way gives, without the milliseconds that labels cost.
"""

from typing import Any

import numpy as np
import pandas as pd

from xysieve.core.arrays import Array
from xysieve.core.linalg import independent_columns
from xysieve.study.covariates import NO_CODING, Coding
from xysieve.study.frames import REAL_KINDS
from xysieve.study.names import ANNOTATION, named
from xysieve.study.reading import Reading
from xysieve.study.stores import Dense
from xysieve.study.study import Study, Variables


def plain_study(X: Any, Y: Any, covariates: Any, missing: str) -> Study | None:
    """None if a sample must be matched or dropped, a label read, or an error worded."""
    given = {"X": X, "Y": Y} | ({} if covariates is None else {"covariates": covariates})
    frames = [data for data in given.values() if type(data) is pd.DataFrame]
    if type(covariates) is pd.DataFrame or (frames and not _have_plain_index(frames)):
        return None
    arrays = [array for data in given.values() if (array := _matrix(data)) is not None]
    if len(arrays) < len(given) or X.ndim != 2 or len(set(map(len, arrays))) > 1:
        return None
    (n, p), responses = arrays[0].shape, np.ascontiguousarray(arrays[1], dtype=np.float64)
    if not (finite := np.isfinite(responses)).all() and (
        missing == "error" or not finite.any(axis=1).all() or np.isinf(responses).any()
    ):
        return None
    coded, coding = None, NO_CODING
    if covariates is not None:
        coded = np.array(arrays[2], dtype=np.float64, order="C")
        c = coded.shape[1]
        if not np.isfinite(coded).all() or c >= n - 2 or len(independent_columns(coded)[0]) < c:
            return None
        names = tuple(f"c{position}" for position in range(c))
        coding = Coding(dict.fromkeys(names), names)
    readings = tuple(
        Reading(role, None, _format(data), "rows", n, n, array.shape[1], by_position=True)
        for (role, data), array in zip(given.items(), arrays, strict=True)
    )
    return Study(
        X=Dense(arrays[0]).source(),
        Y=responses,
        predictors=Variables("x", range(p), header=getattr(X, "columns", None)),
        responses=Variables("y", range(responses.shape[1]), header=getattr(Y, "columns", None)),
        readings=readings,
        ids=frames[0].index if frames else None,
        covariates=coded,
        coding=coding,
    )


def _format(data: Any) -> str:
    return "array" if type(data) is np.ndarray else "data frame"


def _have_plain_index(frames: list[pd.DataFrame]) -> bool:
    """One index for all, which names neither features nor a row of annotations."""
    index = frames[0].index
    if any(frame.index.name is not None or not frame.index.equals(index) for frame in frames):
        return False
    if not index.is_unique:
        return False
    if index.inferred_type == "string" and not index.hasnans:
        return not named(index.to_numpy(), ANNOTATION).any()
    return index.inferred_type == "integer"


def _matrix(data: Any) -> Array | None:
    if type(data) is pd.DataFrame and not data.empty and data.columns.nlevels == 1:
        dtypes = data.dtypes.to_numpy().tolist()
        uniform = dtypes[0] in (np.float64, np.float32) and dtypes.count(dtypes[0]) == len(dtypes)
        return data.to_numpy() if uniform else None
    if type(data) is np.ndarray and data.ndim in (1, 2) and data.size:
        return data.reshape(len(data), -1) if data.dtype.kind in REAL_KINDS else None
    return None
