"""Labels: the two tables that users see, and roles that they give by name."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from xysieve.core.errors import InputError, counted, listing
from xysieve.roles.result import ROLES, ResponseFit


def roles_in_order(roles: Any, response_names: Sequence[object]) -> list[str] | None:
    """From a sequence in Y's order, or a mapping whose unnamed responses are static."""
    if roles is None:
        return None
    names = [*map(str, response_names)]
    labelled = isinstance(roles, pd.Series) and not isinstance(roles.index, pd.RangeIndex)
    if labelled or isinstance(roles, Mapping):
        given = {str(name): role for name, role in roles.items()}
        if unknown := sorted(given.keys() - names):
            raise InputError(f"roles names responses that Y lacks: {listing(unknown)}")
        roles = [given.get(name, "static") for name in names]
    if np.shape(roles) != (len(names),):
        raise InputError(f"roles needs one entry for each of the {counted(len(names), 'response')}")
    roles = [str(role).strip().lower() for role in roles]
    if unknown := sorted({*roles} - {*ROLES}):
        raise InputError(f"unknown role {listing(unknown)}: choose from {', '.join(ROLES)}")
    return roles


def response_table(fit: ResponseFit, response_names: Sequence[object]) -> pd.DataFrame:
    """One row for each response, in Y's column order."""
    names = _labels(response_names)
    plain = names.to_numpy()
    return pd.DataFrame(
        {
            "response": names,
            "role": fit.roles.astype(object),
            "p_value": fit.pvalues,
            "inconclusive": fit.inconclusive,
            "ancillaries": ["; ".join(map(str, plain[used])) for used in fit.ancillaries],
            "n_observed": fit.sampling.observed.sum(axis=0),
            "note": [fit.set_aside_responses.get(position, "") for position in range(len(names))],
        }
    )


def coefficient_table(
    fit: ResponseFit,
    response_names: Sequence[object],
    predictor_names: Sequence[object],
    level: float = 0.95,
) -> pd.DataFrame:
    """One row for each estimated coefficient of a dynamic response."""
    cells = np.nonzero(~np.isnan(fit.stderr))
    limits = fit.conf_int(level)[cells]
    return pd.DataFrame(
        {
            "response": _labels(response_names)[cells[0]],
            "predictor": _labels(predictor_names)[cells[1]],
            "estimate": fit.coef[cells],
            "std_error": fit.stderr[cells],
            "ci_low": limits[:, 0],
            "ci_high": limits[:, 1],
            "ols_estimate": fit.ols_coef[cells],
            "p_value": fit.coef_pvalues[cells],
            "ols_std_error": fit.ols_stderr[cells],
            "efficiency_gain": fit.efficiency[cells],
        }
    )


def _labels(names: Sequence[object]) -> pd.Index:
    return pd.Index(list(names), tupleize_cols=False) if len(names) else pd.Index([""])[:0]
