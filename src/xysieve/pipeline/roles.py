"""The roles branch: response selection on the reduced predictors, with labels."""

import os
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd

from xysieve.core.errors import InputError, check_choice, counted
from xysieve.pipeline.reduction import ROUTES, Reduction
from xysieve.results.screening import with_annotations
from xysieve.results.tsv import read_roles
from xysieve.roles import (
    METHODS,
    ROLES,
    Penalties,
    ResponseFit,
    bootstrap_roles,
    coefficient_table,
    response_table,
    roles_in_order,
    select_responses,
)
from xysieve.study import Study


@dataclass(frozen=True)
class RoleSettings:
    """See `xysieve.analyze`. They are checked at once, not after a long screen."""

    reduce: str = "auto"
    components: float | None = None
    response_method: str = "stepwise"
    response_fdr: float = 0.05
    roles: dict[str, str] | None = None
    penalties: Penalties | None = None
    bootstrap: int = 0

    def __post_init__(self) -> None:
        check_choice("reduce", self.reduce, ROUTES)
        check_choice("response method", self.response_method, METHODS)
        if not (isinstance(self.response_fdr, Real) and 0 < self.response_fdr < 1):
            raise InputError(f"the responses' fdr must lie between 0 and 1: {self.response_fdr!r}")
        if not isinstance(self.bootstrap, Integral) or self.bootstrap < 0 or self.bootstrap == 1:
            raise InputError(f"bootstrap must be 0, or a whole number from 2: {self.bootstrap!r}")
        if self.penalties not in (None, Penalties()) and self.response_method != "lasso":
            raise InputError("penalties belong to the response method 'lasso'")
        wanted = self.components
        if wanted is not None and self.reduce not in ("auto", "pca"):
            raise InputError(f"components goes with reduce='pca', not {self.reduce!r}")
        whole = isinstance(wanted, Integral) and wanted >= 1
        if not (wanted is None or whole or (isinstance(wanted, Real) and 0 < wanted < 1)):
            raise InputError(f"components must be a count, or a share below 1: {wanted!r}")


def roles_by_name(roles: Any, responses: pd.Index) -> dict[str, str] | None:
    """From a file, a mapping, or a sequence in Y's order."""
    given = read_roles(roles) if isinstance(roles, str | os.PathLike) else roles
    ordered = roles_in_order(given, responses)
    return None if ordered is None else dict(zip(map(str, responses), ordered, strict=True))


def assign_roles(
    study: Study, reduction: Reduction, settings: RoleSettings, seed: int
) -> tuple[ResponseFit, pd.DataFrame, pd.DataFrame]:
    """The fit, and the tables of responses and of coefficients."""
    rows, names, known = reduction.rows, [*map(str, study.response_names)], settings.roles
    X, Y = reduction.values[rows], study.Y[rows]
    options: dict[str, Any] = {
        "covariates": None if study.covariates is None else study.covariates[rows],
        "method": settings.response_method,
        "fdr": settings.response_fdr,
        "roles": [known[name] for name in names] if known and X.shape[1] else None,
        "penalties": settings.penalties,
        "random_state": seed,
    }
    fit = select_responses(X, Y, **options)
    if not fit.testable:
        c = 0 if study.covariates is None else study.covariates.shape[1]
        raise InputError(
            f"{counted(X.shape[1] + c, 'regressor')} leave nothing of {counted(len(Y), 'sample')} "
            "to test the responses with: use 'xysieve run', whose --reduce (reduce= in analyze) "
            "takes screen, pca or lasso"
        )
    responses = response_table(fit, names)
    coefficients = coefficient_table(fit, names, reduction.names)
    if settings.bootstrap:
        resampled = bootstrap_roles(X, Y, n_resamples=settings.bootstrap, **options)
        responses[[f"frequency_{role}" for role in ROLES]] = resampled.frequencies
        coefficients["bootstrap_std_error"] = resampled.stderr[~np.isnan(fit.stderr)]
    return fit, with_annotations(responses, study.response_annotations), coefficients
