"""The dynamic responses' coefficients given their ancillaries: Khare and Su's Proposition 4."""

from dataclasses import dataclass

import numpy as np

from xysieve.core.arrays import Floats, Indices
from xysieve.design.regression import Factor, Regression
from xysieve.roles.ols import LeastSquares
from xysieve.roles.stepwise.ancillary import Borrowing
from xysieve.roles.stepwise.search import regress_each
from xysieve.roles.variances import sum_of_squares

_FADING = 4
_MOST_HARM = 0.2  # the squared move of one coefficient, as a share of all their variances


@dataclass(frozen=True)
class Adjusted:
    """Coefficients on the design's columns, in the units of `LeastSquares`."""

    coef: Floats  # (width, q) Khare and Su's, which assume that the ancillaries do not react
    stderr: Floats  # (width, q)
    df: Indices  # (q,)
    reported: Floats  # (width, q) those, or least squares' moved toward them
    ancillaries: list[Indices]  # for each response

    @classmethod
    def not_at_all(cls, ols: LeastSquares) -> "Adjusted":
        nobody = [np.empty(0, np.intp)] * len(ols.df)
        return cls(ols.coef.copy(), ols.stderr, ols.df.copy(), ols.coef.copy(), nobody)


def with_ancillaries(ols: LeastSquares, regression: Regression, ancillaries: Indices) -> Factor:
    """The factors of a regression that has the ancillaries as its last columns."""
    columns = np.hstack([regression.columns, regression.take(ols.centred[:, ancillaries])])
    return Factor.of(columns, ols.design.nuisance)


def adjust_for_all(ols: LeastSquares, dynamic: Indices, ancillary: Indices) -> Adjusted:
    """Give every dynamic response all the ancillaries, unless they would leave it no residual."""
    adjusted = Adjusted.not_at_all(ols)
    for regression in ols.design.regressions(ols.observed, dynamic):
        if not 0 < len(ancillary) < regression.factor.df:
            continue
        factor = with_ancillaries(ols, regression, ancillary)
        responses = regression.responses
        width = regression.factor.width
        values = regression.take(ols.centred[:, responses])
        sd = np.sqrt(sum_of_squares(factor.residuals(values)) / factor.df)
        cells = np.s_[:width, responses]
        adjusted.coef[cells] = adjusted.reported[cells] = factor.solve(values)[:width]
        adjusted.stderr[cells] = np.outer(factor.unit_stderr()[:width], sd)
        adjusted.df[responses] = factor.df
        for response in responses:
            adjusted.ancillaries[response] = ancillary[factor.kept[factor.kept >= width] - width]
    return adjusted


def adjust_each(ols: LeastSquares, borrowing: Borrowing, excess: float) -> Adjusted:
    """Give each dynamic response its own ancillaries, and trust them only so far.

    No test can show that an ancillary does not react. So the reported estimate moves from least
    squares' by at most one standard deviation of a sound adjustment, and by less when the
    responses that were not found dynamic show an `excess` of effects.
    """
    adjusted, nuisance = Adjusted.not_at_all(ols), ols.design.nuisance
    borrowers = np.flatnonzero((borrowing.members >= 0).any(axis=1))
    for regression in ols.design.regressions(ols.observed, borrowers):
        factor, responses = regression.factor, regression.responses
        members, cells = borrowing.members[responses], np.s_[: factor.width, responses]
        used = np.unique(members[members >= 0])
        places = np.where(members >= 0, np.searchsorted(used, members), -1)
        pool = regression.take(ols.centred[:, used])
        errors = factor.residuals(regression.take(ols.centred[:, responses]))
        fits = regress_each(factor.residuals(pool), places, errors, np.ones(errors.shape, bool))
        change = np.einsum("wbk,bk->wb", factor.solve(pool)[:, places], fits.weights)
        explained = np.maximum(1 - sum_of_squares(fits.residuals) / sum_of_squares(errors), 0.0)
        limit = np.nan_to_num(adjusted.stderr[cells]) * np.sqrt(
            np.minimum(explained, _MOST_HARM * factor.tested)
        )
        cautious = np.clip(change, -limit, limit) / excess**_FADING
        cautious[:nuisance] = 0.0
        cautious -= factor.null_solve(regression.columns @ cautious)  # refits the covariates
        adjusted.coef[cells] -= change
        adjusted.reported[cells] -= cautious
        adjusted.stderr[cells] *= np.sqrt(borrowing.error_share[responses])
    for response in borrowers:
        members = borrowing.members[response]
        adjusted.ancillaries[response] = np.sort(members[members >= 0])
        adjusted.df[response] -= len(adjusted.ancillaries[response])
    return adjusted
