"""The roles branch: response selection on the reduced predictors, with labels."""

from typing import Any

import numpy as np
import pandas as pd

from xysieve.core.errors import NothingToTest, counted
from xysieve.design.data import Data
from xysieve.options import RoleOptions
from xysieve.pipeline.reduction import Reduction
from xysieve.results.columns import (
    coefficient_table,
    effect_table,
    response_table,
    with_annotations,
)
from xysieve.roles.bootstrap import bootstrap_roles
from xysieve.roles.given import roles_in_order
from xysieve.roles.result import ROLES, ResponseFit
from xysieve.roles.select import select_responses
from xysieve.study import Study


def roles_by_name(roles: Any, responses: pd.Index) -> dict[str, str] | None:
    ordered = roles_in_order(roles, responses)
    return None if ordered is None else dict(zip(map(str, responses), ordered, strict=True))


def assign_roles(
    study: Study, data: Data, reduction: Reduction, options: RoleOptions, shares: pd.DataFrame
) -> tuple[ResponseFit, pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """The fit, and the tables of responses, coefficients and effects."""
    rows, names, known = reduction.rows, [*map(str, study.response_names)], options.roles
    X, Y = reduction.values[rows], study.Y[rows]
    keywords: dict[str, Any] = {
        "covariates": data.adjustment.on(rows),
        "terms": study.predictors.coding.terms(reduction.names),
        "evidence": reduction.evidence,
        "method": options.response_method,
        "fdr": options.response_fdr,
        "roles": [known[name] for name in names] if known and X.shape[1] else None,
        "penalties": options.penalties,
        "resampler": data.resampler.on(rows),
    }
    fit = select_responses(X, Y, **keywords)
    if not fit.testable:
        c = data.adjustment.rank
        raise NothingToTest(
            f"{counted(X.shape[1] + c, 'regressor')} leave nothing of {counted(len(Y), 'sample')} "
            "to test the responses with: use 'xysieve run', whose --reduce (reduce= in analyze) "
            "takes screen, pca or lasso"
        )
    responses = response_table(fit, names).assign(**{x: shares[x].to_numpy() for x in shares})
    coefficients = coefficient_table(fit, names, reduction.names)
    if options.bootstrap:
        resampled = bootstrap_roles(X, Y, n_resamples=options.bootstrap, **keywords)
        responses[[f"frequency_{role}" for role in ROLES]] = resampled.frequencies
        coefficients["bootstrap_std_error"] = resampled.stderr[~np.isnan(fit.stderr)]
    responses = with_annotations(responses, study.response_annotations)
    return fit, responses, coefficients, effect_table(fit, names, reduction.names)
