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
from xysieve.roles.variances import EXACT, of_norm_one, sample_variances, sum_of_squares

_MOST_FACTORS = 30
_RESPONSES_PER_FACTOR = 25
_MOST_NEIGHBOURS = 5
_LEVEL = 0.05  # of a false neighbour in one search
_OUTLYING = 0.005  # the p-value of an effect that stands out
_WEIGHTLESS = 5e-4  # the p-value of an effect that gets no weight: Tukey's biweight at 3.5
_REWEIGHTINGS = 10
_FOLDS = 5


def less_factors(values: Floats, shared: Factor) -> tuple[Floats, Floats]:
    """What the common factors leave of each column, and the columns' loadings on them.

    They are principal components of the columns, once the effects that stand out are gone. Each
    fifth of the responses has the factors' values estimated from the other four.
    """
    errors, q = shared.residuals(values), values.shape[1]
    most = min(shared.df // 4, q // _RESPONSES_PER_FACTOR, _MOST_FACTORS)
    if not most:
        return values, np.empty((q, 0))
    # Samples are put on one scale for the search, or a noisy one would be a factor by itself.
    noisiness = np.sqrt(np.maximum(sample_variances(shared, errors).mean(axis=1), EXACT))
    variances, components = _components(errors, noisiness, most)
    count = int(np.count_nonzero(variances > (1 + np.sqrt(q / shared.df)) ** 2))  # noise's edge
    if not count:
        return values, np.empty((q, 0))
    noise = of_norm_one(errors + _ordinary_effects(values, shared, components[:, :count]))
    loadings = noise.T @ _components(noise, noisiness, count)[1]
    folds = np.argsort(np.argsort(sum_of_squares(loadings.T))) % _FOLDS
    rest = values.copy()
    for fold in range(_FOLDS):
        own = folds == fold
        factors = np.linalg.qr(noise[:, ~own] @ loadings[~own])[0]
        rest[:, own] = residualise(values[:, own], factors)
    return rest, loadings


def _components(A: Floats, noisiness: Floats, count: int) -> tuple[Floats, Floats]:
    """The variances of the leading principal components, and an orthonormal basis of them."""
    A = of_norm_one(A / noisiness[:, None])
    wide = len(A) <= A.shape[1]
    gram = A @ A.T if wide else A.T @ A
    variances, vectors = eigh(gram, subset_by_index=(len(gram) - count, len(gram) - 1))
    components = (vectors if wide else A @ vectors)[:, ::-1] * noisiness[:, None]
    return variances[::-1], np.linalg.qr(components)[0]


def _ordinary_effects(values: Floats, shared: Factor, components: Floats) -> Floats:
    """Each column's fit to the predictors or, if that stands out, what the factors make of it.

    The factors' own fit to the predictors is what the responses' fits have in common with their
    loadings, provided that most responses have no true effect.
    """
    errors, predictors = shared.residuals(values), shared.basis[:, shared.nuisance :]
    effects, loadings = values.T @ predictors, values.T @ components
    if not shared.tested:
        return np.zeros_like(values)
    total = sum_of_squares(errors) + EXACT
    left = 1 - sum_of_squares(loadings.T) / total
    left = np.maximum(left, np.median(left) / 4 + EXACT)  # so that no response outweighs the rest
    sd = np.sqrt(total * left / (shared.df - components.shape[1]))[:, None]
    coef, outlying = _robust_fit(loadings / sd, effects / sd)
    return predictors @ np.where(outlying[:, None], loadings @ coef, effects).T


def _robust_fit(A: Floats, B: Floats) -> tuple[Floats, Mask]:
    """Regress B, whose errors have variance one, on A by Tukey's biweight, and find outliers."""
    weightless, outlying, typical = chdtri(B.shape[1], [_WEIGHTLESS, _OUTLYING, 0.5])
    squares = sum_of_squares(B.T)
    for _ in range(_REWEIGHTINGS):
        weighted = A.T * np.maximum(1 - squares / weightless / _spread(squares, typical), 0.0) ** 2
        coef = np.linalg.lstsq(weighted @ A, weighted @ B)[0]
        squares = sum_of_squares((B - A @ coef).T)
    return coef, squares > outlying * _spread(squares, typical)


def _spread(squares: Floats, typical: float) -> float:
    return max(float(np.median(squares)) / typical, 1.0)


@dataclass(frozen=True)
class Neighbours:
    """Searches among the responses for those that predict another best."""

    values: Floats  # (n, q)
    observed: Mask
    df: int
    usable: Mask  # (q,) as a neighbour
    distinct: int  # responses, which set the price of a search

    def removed(self, targets: Indices, others: Floats, barred: Mask | bool = False) -> Floats:
        """A copy of `others`, with what their neighbours leave of the targets in their place.

        Neighbours that are `barred` (targets, q) are passed over.
        """
        others = others.copy()
        others[:, targets] = self._fit(targets, barred)[0]
        return others

    def cost(self, targets: Indices) -> float:
        """Akaike's criterion of the mean target's fit, with a charge for picking each neighbour."""
        residuals, members = self._fit(targets, False)
        fit = len(residuals) * np.log(np.maximum(sum_of_squares(residuals), EXACT)).mean()
        picked = np.count_nonzero(members >= 0) / len(targets)
        return float(fit - 2 * self.df + 2 * picked * np.log(self.distinct))

    def _fit(self, targets: Indices, barred: Mask | bool) -> tuple[Floats, Indices]:
        own, seen = self.values[:, targets], self.observed[:, targets]
        barred = barred | ~self.usable | (targets[:, None] == np.arange(len(self.usable)))
        most = min(_MOST_NEIGHBOURS, self.df // 4)
        members = Search(self.values, self.df, most, _LEVEL / self.distinct).members(
            own, seen, barred
        )
        return regress_each(self.values, members, own, seen).residuals, members
