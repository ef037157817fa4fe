"""Error variances: unequal between samples, and moderated across responses."""

from typing import NamedTuple

import numpy as np
from numpy.polynomial.legendre import legvander
from scipy.special import digamma, fdtrc, zeta

from xysieve.core.arrays import Array, Floats, Mask
from xysieve.core.discoveries import qvalues
from xysieve.core.linalg import midranks
from xysieve.design.regression import Factor

FEW_DF = 20  # a variance on fewer degrees of freedom needs the help of other responses
# A share of a sum of squares below this is rounding error.
EXACT = 1e-24
FEWEST_TO_MODERATE = 20
_ORDINARY = 0.5  # the q-value from which a large variance raises no doubt
_TREND_DEGREE = 6
_RESPONSES_PER_DEGREE = 25


class Variance(NamedTuple):
    """Estimates that are each a true value times χ²(df)/df."""

    value: Floats
    df: Floats

    def moderated(self, prior: "Variance", doubt: Floats | float = 0.0) -> "Variance":
        """Pooled with the `prior_variances`, whose share of the weight falls with the `doubt`."""
        share = (1 - doubt) * prior.df / np.maximum(self.df + prior.df, 1)
        return Variance(self.value + (prior.value - self.value) * share, self.df / (1 - share))

    def doubt(self, prior: "Variance") -> Floats:
        """From 0 to 1, as a variance grows too large to have come from its prior."""
        doubt, at = np.zeros(len(self.df)), np.flatnonzero(prior.df)
        pvalues = fdtrc(self.df[at], prior.df[at], self.value[at] / prior.value[at])
        doubt[at] = np.maximum(1 - qvalues(pvalues) / _ORDINARY, 0)
        return doubt


def sum_of_squares(A: Floats) -> Floats:
    """The squared norm of each column."""
    return np.einsum("ij,ij->j", A, A)


def of_norm_one(A: Floats) -> Floats:
    """Each column over its norm, unless it is zero."""
    return A / np.sqrt(np.maximum(sum_of_squares(A), EXACT))


def sample_variances(factor: Factor, errors: Floats) -> Floats:
    """HC2's estimate of each sample's error variance, over the mean square of its column.

    A sample that is fitted exactly says nothing of its own variance, and gets one.
    """
    squares, free = errors * errors, freedom(factor)
    squares *= factor.df / np.maximum(squares.sum(axis=0), EXACT)
    squares /= free[:, None]
    squares[free == np.inf] = 1.0
    return squares


def ratio_noise(factor: Factor, weights: Floats) -> Floats:
    """How much less sure a weighted mean of `sample_variances` is than the mean square.

    Each column of `weights` adds up to one. The noise is 1/ν − 1/df, where ν bounds Bell and
    McCaffrey's degrees of freedom from below, and equals them for groups. Two groups of equal size
    have no noise, and a ratio of one.
    """
    free = freedom(factor)
    pooled = weights[free == np.inf].sum(axis=0)
    return (
        np.clip((1 / free) @ weights**2 + pooled**2 / factor.df, 1 / factor.df, 1) - 1 / factor.df
    )


def freedom(factor: Factor) -> Floats:
    """Each sample's part of the residual degrees of freedom; infinity if it is fitted exactly."""
    return np.where(factor.leverage < 1 - 1e-9, 1 - factor.leverage, np.inf)


def are_moderated(df: Array) -> bool:
    """Whether responses with these degrees of freedom share what they know of their variances."""
    return len(df) >= FEWEST_TO_MODERATE and bool(np.median(df) < FEW_DF)


def prior_variances(own: Variance, units: Floats, means: Floats, among: Mask) -> Variance:
    """With few samples, the variances' trend on the mean and its degrees of freedom, as in limma.

    `own` is in the squares of `units`. Only the responses `among` take part; the others get zeros.
    """
    among, prior = among & (own.df > 0), Variance(*np.zeros((2, len(among))))
    if not are_moderated(own.df[among]):
        return prior
    value, df, log_units = own.value[among], own.df[among], 2 * np.log(units[among])
    places = 2 * midranks(means[among, None])[:, 0] / len(value) - 1
    trend = legvander(places, min(len(value) // _RESPONSES_PER_DEGREE, _TREND_DEGREE))
    logs = np.where(value > EXACT, np.log(np.maximum(value, EXACT)) + log_units, np.nan)
    log_prior, prior.df[among] = _prior(logs, df, trend)
    prior.value[among] = np.exp(np.clip(log_prior - log_units, -300, 300))
    return prior


def _prior(logs: Floats, df: Floats, trend: Array) -> tuple[Floats, float]:
    """The log scale and the degrees of freedom of the true variances (Smyth 2004, §6.2).

    The spread of `logs`, in which NaN is passed over, is taken half a standard error too large.
    """
    known = ~np.isnan(logs)
    free = np.count_nonzero(known) - trend.shape[1]
    if free < 2:
        return np.zeros(len(logs)), 0.0
    unbiased = (logs - digamma(df / 2) + np.log(df / 2))[known]
    fitted = trend @ np.linalg.lstsq(trend[known], unbiased)[0]
    squares, chance = (unbiased - fitted[known]) ** 2, zeta(2, df[known] / 2).mean()
    spread = squares.sum() / free
    error = max(squares.std(), np.sqrt(2) * chance) / np.sqrt(free)
    excess = max(spread - chance, 0.0) + error / 2
    halves = np.geomspace(1e6, 1e-3, 400)  # the trigamma function is inverted on these
    half = float(np.exp(np.interp(np.log(excess), np.log(zeta(2, halves)), np.log(halves))))
    return fitted + digamma(half) - np.log(half), 2 * half
