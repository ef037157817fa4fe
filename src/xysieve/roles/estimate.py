"""The dynamic responses' coefficients given their ancillaries: Khare and Su's Proposition 4."""

from dataclasses import dataclass

import numpy as np

from xysieve.core.arrays import Floats, Indices, Mask
from xysieve.core.memory import require_memory
from xysieve.design.gaps import gap_patterns
from xysieve.design.regression import Design
from xysieve.roles.ols import LeastSquares


@dataclass(frozen=True)
class Borrowing:
    """How one dynamic response borrows from its ancillaries."""

    ancillaries: Indices
    weights: Floats  # the regression of its residuals on theirs
    # On its observed rows, errors that were predicted without those rows. With None, the
    # standard errors are the ordinary ones of the regression on X and the ancillaries.
    held_out: Floats | None = None

    def times(self, factor: float) -> "Borrowing":
        """The borrowing of a multiple of the response."""
        held_out = None if self.held_out is None else factor * self.held_out
        return Borrowing(self.ancillaries, factor * self.weights, held_out)


@dataclass(frozen=True)
class SamplingErrors:
    """What the coefficients' joint covariance is built from, at O(nq) memory."""

    design: Design
    observed: Mask  # (n, q)
    errors: Floats  # (n, q) each column's norm is its error sd, in the response's units
    regressors: dict[int, Floats]  # the ancillaries that a response's standard errors hold fixed

    def covariance(self, responses: Indices) -> Floats:
        """The covariance of the kept predictors' coefficients, (d, p, d, p)."""
        d, p, n = len(responses), len(self.design.predictors), len(self.errors)
        require_memory(
            8.0 * d * p * (2 * d * p + n),
            f"the joint covariance of {d * p:,} coefficients",
            "ask for fewer responses",
        )
        operators = np.zeros((d, p, n))
        for operator, response in zip(operators, responses, strict=True):
            rows = self.observed[:, response]
            factor = self.design.on(rows, self.regressors.get(response))
            inverse = factor.inverse[self.design.nuisance : self.design.width]
            operator[:, rows] = inverse @ factor.basis.T
        operators /= self.design.scales[self.design.nuisance :, None]
        flat = operators.reshape(d * p, n)
        return (flat @ flat.T).reshape(d, p, d, p) * self._between(responses)[:, None, :, None]

    def _between(self, responses: Indices) -> Floats:
        """The errors' covariance, with each correlation taken on the rows that a pair shares."""
        errors = self.errors[:, responses]
        shared = (errors**2).T @ self.observed[:, responses]
        spread = np.sqrt(shared) * np.sqrt(shared.T)
        correlation = (errors.T @ errors) / np.where(spread > 0, spread, 1.0)
        sd = np.linalg.norm(errors, axis=0)
        return correlation * np.outer(sd, sd)


@dataclass(frozen=True)
class Estimates:
    """Coefficients on the design's columns, in the units of `LeastSquares`."""

    coef: Floats  # (width, q)
    stderr: Floats  # (width, q)
    df: Indices  # (q,)
    sampling: SamplingErrors


def adjust_for_all(ols: LeastSquares, dynamic: Indices, ancillary: Indices) -> dict[int, Borrowing]:
    """Give every dynamic response all the ancillaries, unless they would leave it no residual."""
    borrowings = {}
    for rows, columns in gap_patterns(ols.observed, dynamic):
        if 0 < len(ancillary) < ols.df[columns[0]]:
            factor = ols.design.on(rows, ols.centred[:, ancillary])
            kept = factor.kept[factor.kept >= ols.design.width]
            weights = factor.solve(ols.centred[:, columns][rows])[kept]
            used = ancillary[kept - ols.design.width]
            for response, column in zip(columns.tolist(), weights.T, strict=True):
                borrowings[response] = Borrowing(used, column)
    return borrowings


def estimate(ols: LeastSquares, dynamic: Indices, borrowings: dict[int, Borrowing]) -> Estimates:
    """Estimate the dynamic responses' coefficients. The other responses' are zero."""
    design = ols.design
    coef, stderr = np.zeros_like(ols.coef), np.full_like(ols.stderr, np.nan)
    coef[:, dynamic], stderr[:, dynamic] = ols.coef[:, dynamic], ols.stderr[:, dynamic]
    df, errors = ols.df.copy(), ols.residuals / np.sqrt(np.maximum(ols.df, 1))
    regressors = {}
    for rows, columns in gap_patterns(ols.observed, np.array(list(borrowings), dtype=np.intp)):
        factor = design.on(rows)
        unit_stderr, fixed = factor.unit_stderr(), None
        for response in columns.tolist():
            borrowing = borrowings[response]
            ancillaries = ols.centred[:, borrowing.ancillaries]
            adjusted = (ols.centred[:, response] - ancillaries @ borrowing.weights)[rows]
            coef[:, response] = factor.solve(adjusted)
            df[response] -= len(borrowing.ancillaries)
            if borrowing.held_out is not None:
                errors[rows, response] = borrowing.held_out / np.sqrt(factor.df)
            else:
                errors[rows, response] = factor.residuals(adjusted) / np.sqrt(df[response])
                if fixed is None:  # responses with the same gaps have the same ancillaries
                    fixed = ancillaries
                    unit_stderr = design.on(rows, fixed).unit_stderr()[: design.width]
                regressors[response] = fixed
            stderr[:, response] = unit_stderr * np.linalg.norm(errors[:, response])
    sampling = SamplingErrors(design, ols.observed, errors * ols.scales, regressors)
    return Estimates(coef, stderr, df, sampling)
