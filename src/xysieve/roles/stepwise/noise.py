"""Taking out of each response the noise that it shares with others.

A response is replaced by its residual on common factors and then on a few neighbours. Both are
found without regard to its own link with the predictors, so the same test applies to what is left.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import eigh
from scipy.special import chdtri

from xysieve.core.arrays import Floats, Indices, Mask
from xysieve.core.linalg import residualise
from xysieve.design.regression import Factor
from xysieve.roles.stepwise.search import Search, regress_each
from xysieve.roles.variances import EXACT, sample_variances, sum_of_squares

_MOST_FACTORS = 30
_RESPONSES_PER_FACTOR = 25
_MOST_NEIGHBOURS = 5
_LEVEL = 0.05  # of a false neighbour in one search
_OUTLYING = 5e-4  # the p-value of an effect that gets no weight: Tukey's biweight at 3.5
_REWEIGHTINGS = 10
_FOLDS = 5


def less_factors(values: Floats, shared: Factor) -> tuple[Floats, int]:
    """What the common factors leave of each column, and how many there are.

    The residuals show each factor but for its part along the predictors. That part is what the
    responses' effects have in common with their loadings, provided that most have no true effect.
    Each fifth of the responses takes both parts from the other four.
    """
    errors, predictors = shared.residuals(values), shared.basis[:, shared.nuisance :]
    norms = np.sqrt(np.maximum(sum_of_squares(errors), EXACT))
    errors /= norms
    # Samples are put on one scale for the search, or a noisy one would be a factor by itself.
    noisiness = np.sqrt(np.maximum(sample_variances(shared, errors).mean(axis=1), EXACT))[:, None]
    leading = np.linalg.qr(noisiness * _leading_components(errors / noisiness, shared.df))[0]
    if not leading.size:
        return values, 0
    loadings = errors.T @ leading
    left = 1 - sum_of_squares(loadings.T)
    sd = np.sqrt(np.maximum(left, np.median(left) / 4 + EXACT) / (shared.df - leading.shape[1]))
    loadings, errors, effects = (
        loadings / sd[:, None],
        errors / sd,
        predictors.T @ values / norms / sd,
    )
    folds, rest = np.argsort(np.argsort(left)) % _FOLDS, np.empty_like(values)
    for fold in range(_FOLDS):
        own = folds == fold
        factors = errors[:, ~own] @ np.linalg.pinv(loadings[~own]).T
        if predictors.size:
            factors += predictors @ _robust_fit(loadings[~own], effects[:, ~own].T).T
        rest[:, own] = residualise(values[:, own], np.linalg.qr(factors)[0])
    return rest, leading.shape[1]


def _leading_components(errors: Floats, df: int) -> Floats:
    """The left singular vectors that stand above the edge of independent noise."""
    n, q = errors.shape
    most = min(df // 4, q // _RESPONSES_PER_FACTOR, _MOST_FACTORS)
    if not most:
        return errors[:, :0]
    errors = errors / np.sqrt(np.maximum(sum_of_squares(errors), EXACT))
    gram = errors @ errors.T if n <= q else errors.T @ errors
    variances, vectors = eigh(gram, subset_by_index=(len(gram) - most, len(gram) - 1))
    above = variances > (1 + np.sqrt(q / df)) ** 2
    return vectors[:, above] if n <= q else errors @ vectors[:, above] / np.sqrt(variances[above])


def _robust_fit(A: Floats, B: Floats) -> Floats:
    """Regress B, whose errors have variance one, on A, giving no weight to rows that stand out."""
    outlying, typical = chdtri(B.shape[1], [_OUTLYING, 0.5])
    coef = np.zeros((A.shape[1], B.shape[1]))
    for _ in range(_REWEIGHTINGS):
        squares = sum_of_squares((B - A @ coef).T)
        limit = outlying * max(np.median(squares) / typical, 1.0)
        weighted = A.T * np.maximum(1 - squares / limit, 0.0) ** 2
        coef = np.linalg.lstsq(weighted @ A, weighted @ B)[0]
    return coef


@dataclass(frozen=True)
class Neighbours:
    """Searches among the responses for those that predict another best."""

    values: Floats  # (n, q)
    observed: Mask
    df: int
    usable: Mask  # (q,) as a neighbour

    def residuals(self, targets: Indices, barred: Mask | bool = False) -> Floats:
        """What their neighbours, but for any `barred` (targets, q), leave of the targets."""
        return self._fit(targets, barred)[0]

    def cost(self, targets: Indices) -> float:
        """Akaike's criterion of the mean target's fit, with a charge for picking each neighbour."""
        residuals, members = self._fit(targets, False)
        fit = len(residuals) * np.log(np.maximum(sum_of_squares(residuals), EXACT)).mean()
        picked = np.count_nonzero(members >= 0) / len(targets)
        return float(fit - 2 * self.df + 2 * picked * np.log(len(self.usable)))

    def _fit(self, targets: Indices, barred: Mask | bool) -> tuple[Floats, Indices]:
        own, seen = self.values[:, targets], self.observed[:, targets]
        barred = barred | ~self.usable | (targets[:, None] == np.arange(len(self.usable)))
        most = min(_MOST_NEIGHBOURS, self.df // 4)
        members = Search(self.values, self.df, most, _LEVEL / len(self.usable)).members(
            own, seen, barred
        )
        return regress_each(self.values, members, own, seen).residuals, members
