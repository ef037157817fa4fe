"""Least squares' intervals, which allow for unequal variances, skew and the winner's curse."""

from dataclasses import dataclass

import numpy as np
from scipy.special import log_ndtr, ndtri, stdtr, stdtrit

from xysieve.core.arrays import Floats, Mask
from xysieve.core.discoveries import SMALLEST_P
from xysieve.core.errors import InputError
from xysieve.roles.changed_noise import ChangedNoise
from xysieve.roles.ols import LeastSquares
from xysieve.roles.testing.ftest import Tests, chi_square
from xysieve.roles.testing.scales import skewed_as_a_rule
from xysieve.roles.variances import Variance, prior_variances

_HALVINGS = 40


@dataclass(frozen=True)
class Estimates:
    """Coefficients whose errors follow t distributions. All fields have one shape."""

    value: Floats
    stderr: Floats  # NaN where nothing was estimated
    df: Floats
    margin: Floats  # in chi-square, by which it passed the cuts that selected it; or infinity
    changed: ChangedNoise | None = None  # tests ignore it: under their null, noise is unchanged

    @property
    def pvalues(self) -> Floats:
        """Two-sided t tests, which take no account of the selection."""
        with np.errstate(divide="ignore", invalid="ignore"):
            return 2 * stdtr(self.df, -np.abs(self.value / self.stderr))

    def conf_int(self, level: float = 0.95) -> Floats:
        """Lower and upper limits, along a new last axis."""
        if not 0 < level < 1:
            raise InputError(f"level must lie between 0 and 1, such as 0.95, not {level!r}")
        least = self.value.copy()
        down = up = _half_widths(self.stderr, self.df, level)
        if self.changed is not None:
            stderr, df, skew = self.changed
            welch, growth = _half_widths(stderr, df, level), ndtri((1 + level) / 2) * skew / 2
            down, up = (np.maximum(up * np.exp(np.fmax(x, 0)), welch) for x in (-growth, growth))
        if (selected := ~np.isnan(self.stderr) & (self.margin < np.inf)).any():
            statistics = chi_square(np.log(np.fmax(self.pvalues[selected], SMALLEST_P)))
            least[selected] *= 1 - _curse(statistics, self.margin[selected], level)
        low, high = np.minimum(least, self.value), np.maximum(least, self.value)
        return np.stack([low - down, high + up], axis=-1)


def _half_widths(stderr: Floats, df: Floats, level: float) -> Floats:
    half, known = stderr.copy(), stderr > 0
    distinct, place = np.unique(df[known], return_inverse=True)
    half[known] *= stdtrit(distinct, (1 + level) / 2)[place]
    return half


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


def _vary_severalfold(Y: Floats) -> Mask:
    """Which responses are never negative, and span over a factor of three, as raw amounts do."""
    lowest, highest = np.fmin.reduce(Y), np.fmax.reduce(Y)
    return np.asarray((lowest >= 0) & (highest / 3 > lowest))


def robust_estimates(
    ols: LeastSquares, Y: Floats, tests: Tests, dynamic: Mask, margin: Floats
) -> Estimates:
    """Least squares (width, q), with HC2's standard errors where they exceed the classical ones.

    An effect on raw amounts also raises their variance, so moderation may not lower it.
    """
    own = Variance(ols.variance, ols.df.astype(float))
    distinct = np.isin(np.arange(len(ols.df)), ols.candidates)
    prior = prior_variances(own, ols.scales, ols.means, distinct)
    variance, df = (x[ols.original] for x in own.moderated(prior, own.doubt(prior)))
    amounts = _vary_severalfold(Y) | tests.logged
    stderr, df = ols.robust(np.maximum(variance, own.value * amounts), df)
    skewed = amounts | tests.scales.ranked[ols.original] | skewed_as_a_rule(ols)
    changed = ChangedNoise.of(ols, Y, Variance(*(x[ols.original] for x in prior)), dynamic, skewed)
    return Estimates(ols.coef, stderr, df, margin, changed)
