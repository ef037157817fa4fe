"""Least squares' intervals, which allow for unequal variances, skew and the winner's curse."""

from dataclasses import dataclass

import numpy as np
from scipy.special import log_ndtr, ndtri, stdtr, stdtrit

from xysieve.core.arrays import Floats, Mask
from xysieve.core.discoveries import SMALLEST_P
from xysieve.core.errors import InputError
from xysieve.roles.ols import LeastSquares
from xysieve.roles.sides import Sides
from xysieve.roles.testing.ftest import Tests, chi_square
from xysieve.roles.testing.scales import skewed_as_a_rule
from xysieve.roles.variances import Variance, prior_variances

_HALVINGS = 40
_MOST_SKEW = 2.0
_UNEQUAL = 0.35, 0.45  # a mean of p-values, plus its standard error


@dataclass(frozen=True)
class Estimates:
    """Coefficients whose errors follow t distributions. All fields have one shape."""

    value: Floats
    stderr: Floats  # NaN where nothing was estimated
    df: Floats
    margin: Floats  # in chi-square, by which it passed the cuts that selected it; or infinity
    skew: Floats  # of the estimate, whose standard error is larger at the values on that side

    @property
    def pvalues(self) -> Floats:
        """Two-sided t tests, which take no account of the selection."""
        with np.errstate(divide="ignore", invalid="ignore"):
            return 2 * stdtr(self.df, -np.abs(self.value / self.stderr))

    def conf_int(self, level: float = 0.95) -> Floats:
        """Lower and upper limits, along a new last axis."""
        if not 0 < level < 1:
            raise InputError(f"level must lie between 0 and 1, such as 0.95, not {level!r}")
        half, least = np.full_like(self.value, np.nan), self.value.copy()
        known = ~np.isnan(self.stderr)
        distinct, place = np.unique(self.df[known], return_inverse=True)
        half[known] = stdtrit(distinct, (1 + level) / 2)[place] * self.stderr[known]
        if (selected := known & (self.margin < np.inf)).any():
            statistics = chi_square(np.log(np.fmax(self.pvalues[selected], SMALLEST_P)))
            least[selected] *= 1 - _curse(statistics, self.margin[selected], level)
        low, high = np.minimum(least, self.value), np.maximum(least, self.value)
        growth = np.exp(ndtri((1 + level) / 2) * self.skew / 2)
        down, up = half / np.minimum(growth, 1), half * np.maximum(growth, 1)
        return np.stack([low - down, high + up], axis=-1)


def _curse(statistics: Floats, margin: Floats, level: float) -> Floats:
    """The share of an estimate by which its interval must reach further toward zero.

    Had its z been within ±c, where c² = z² − margin, it would not have been selected. The limit is
    the mean μ at which a normal variable, truncated so, passes z with probability (1 − level)/2.
    """
    share, near = np.zeros_like(statistics), statistics > margin
    z, c = np.sqrt(statistics[near]), np.sqrt((statistics - margin)[near])
    plain = z - ndtri((1 + level) / 2)
    low, high = plain - z, plain
    for _ in range(_HALVINGS):
        mean = (low + high) / 2
        log_tail = log_ndtr(mean - z) - np.logaddexp(log_ndtr(mean - c), log_ndtr(-mean - c))
        too_low = log_tail < np.log((1 - level) / 2)
        low, high = np.where(too_low, mean, low), np.where(too_low, high, mean)
    share[near] = (plain - high) / z
    return share


def robust_estimates(tests: Tests, ols: LeastSquares, Y: Floats, margin: Floats) -> Estimates:
    """Least squares (width, q), with HC2's standard errors where they exceed the classical ones.

    An effect on raw amounts also raises their variance, so moderation may not lower it.
    """
    amounts, sides = _vary_severalfold(Y) | tests.logged, Sides.of(ols, Y)
    skewed = amounts | tests.scales.ranked[ols.original] | skewed_as_a_rule(ols)
    found = margin.min(axis=0) < np.inf
    (variance, df), alone = _moderated(ols, sides, found)
    stderr = ols.unit_stderr * np.sqrt(np.maximum(variance, ols.variance * amounts))
    noise = 1 / np.maximum(df, 1) + ols.ratio_noise
    skew = np.clip(sides.skew * stderr * np.sqrt(ols.ratio), -_MOST_SKEW, _MOST_SKEW)
    return Estimates(
        value=ols.coef,
        stderr=stderr * np.sqrt(np.maximum(ols.ratio, 1.0)),
        df=1 / (noise * sides.imbalance ** (alone * found)),
        margin=margin,
        skew=np.where(skewed, skew, 0.0),
    )


def _vary_severalfold(Y: Floats) -> Mask:
    """Which responses are never negative, and span over a factor of three, as raw amounts do."""
    lowest, highest = np.fmin.reduce(Y), np.fmax.reduce(Y)
    return np.asarray((lowest >= 0) & (highest / 3 > lowest))


def _moderated(ols: LeastSquares, sides: Sides, found: Mask) -> tuple[Variance, Floats]:
    """The errors' variance for each coefficient and, from 0 to 1, how far it must stand alone.

    The prior is of one variance for both sides. It fails the responses that were `found` if they
    show, together, that their sides differ.
    """
    own = Variance(ols.variance, ols.df.astype(float))
    distinct = np.isin(np.arange(len(ols.df)), ols.candidates)
    prior = prior_variances(own, ols.scales, ols.means, distinct)
    count = max(int(found.sum()), 1)
    mean_p = sides.pvalues[:, found].sum(axis=1, keepdims=True) / count + (12 * count) ** -0.5
    unequal = np.interp(mean_p, _UNEQUAL, (1, 0)) * found
    alone = np.maximum(np.where(prior.df > 0, own.doubt(prior), 1.0), unequal)
    variance, df = (x[:, ols.original] for x in own.moderated(prior, alone))
    return Variance(variance, df), alone[:, ols.original]
