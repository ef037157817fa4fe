"""An F test that holds when the samples on which it leans are noisier than the others.

Six carriers leave five degrees of freedom for their own variance, and so little power. But the
responses together show how often those samples are noisier, and by how much. Each p-value is
averaged over the ratios that this prior and the response's own errors leave likely.
"""

from typing import NamedTuple, Self

import numpy as np
from scipy.special import fdtrc

from xysieve.core.arrays import Floats
from xysieve.core.linalg import cells_where, column_dots
from xysieve.design.regression import Factor
from xysieve.roles.variances import EXACT, Variance, freedom

_EVEN = 1e-6  # a test that leans less on a group leans on none
_LONE = 0.1  # degrees of freedom: such a group is one sample, and shows nothing of its variance
_LARGEST_RATIO = 1e4  # of the two groups' variances
_COARSEST_STEP = 0.7  # between the logs of the ratios that are tried
_IMAGINED = 4  # responses, whose number at each ratio falls with a power of it
_POWERS = 0.05, 0.4  # the least gives about the level of Welch's test
_POWER_PER_LOG = 0.2  # of the number of responses, which lowers the level at which one is rejected
_SCANT = 2  # degrees of freedom
_FAR = 10  # the ratio beyond which a response is far noisier
_UNSEEN = 0.2, 1.0  # the mean likelihood ratios at which their room to hide is 0 and 1
_MANY = 50, 300  # the numbers of responses at which the floor of that room is 1 and 0
_EM_STEPS = 40
_NEGLIGIBLE = 1e-4  # a share of a p-value


class Lean(NamedTuple):
    """How far each response's test leans on some samples, as if those were one of two groups."""

    share: Floats  # that group's share of the residual degrees of freedom
    weight: Floats  # and of the test's weights: the same, if it leans on none
    steepness: Floats  # how much faster than in a small group large ratios are guessed to thin out

    @classmethod
    def of(cls, factor: Factor, weights: Floats) -> Self:
        """The two groups that match the variance and the skewness of each column of weights."""
        free = freedom(factor)
        shares = np.where(free < np.inf, free, 0.0) / factor.df
        excess = weights * (factor.df / free[:, None])
        excess -= shares @ excess
        squares = excess * excess
        variance, third = shares @ squares + EXACT, shares @ (squares * excess)
        spread = np.sqrt(third**2 + 4 * variance**3)
        share = (1 - third / spread) / 2
        gap = variance**2 / spread
        # Variances change by less along a continuous predictor, whose other samples do not all
        # have the least weight. And they matter less as two groups near the same size.
        others, least = -gap / (1 - share), excess[free < np.inf].min(axis=0)
        smooth, balanced = (others - least) / (gap / share - least), np.minimum(share / gap, 1.5)
        lone = weights[free == np.inf].sum(axis=0)  # a group of one has no degree of freedom
        share, gap = np.where(lone > gap, 0.0, share), np.maximum(lone, gap)
        return cls(share, share + gap, 3 * smooth + balanced**3)


class Squares(NamedTuple):
    """The errors' sum of squares, and its parts."""

    whole: Floats
    whole_df: Floats
    borrowed: Floats  # from the other responses, by moderation
    part: Floats  # of the group on which the test leans
    part_df: Floats
    share: Floats  # these three as in `Lean`, but the weight is zero if there is no such group
    weight: Floats
    steepness: Floats

    @classmethod
    def of(cls, own: Variance, moderated: Variance, ratio: Floats, lean: Lean) -> Self:
        """From HC2's variance over the classical one."""
        gap = lean.weight - lean.share
        df, weight = np.where(gap > _EVEN, [lean.share * own.df, lean.weight], 0.0)
        df *= df > _LONE
        relative = np.maximum(1 + (ratio - 1) * (1 - lean.share) / np.maximum(gap, _EVEN), 0.0)
        whole = np.maximum(moderated.value * moderated.df, EXACT)
        borrowed, part = whole - own.value * own.df, relative * own.value * df
        return cls(whole, moderated.df, borrowed, part, df, lean.share, weight, lean.steepness)


def unequal_f_test(explained: Floats, size: Floats, squares: Squares, noise: Floats) -> Floats:
    """The p-values of mean squares on `size` degrees of freedom.

    `noise` is what else makes the errors' variance unsure, as 1/ν − 1/df.
    """
    df, leans = 1 / (1 / squares.whole_df + noise), (squares.weight > 0) & squares.part_df.any()
    pvalues = np.empty(len(df))
    f = explained * squares.whole_df / squares.whole
    pvalues[~leans] = fdtrc(size[~leans], df[~leans], f[~leans])
    if leans.any():
        variances, chances = _likely_variances(Squares(*(field[leans] for field in squares)))
        pvalues[leans] = _mean_tail(size[leans], df[leans], explained[leans] / variances, chances)
    return pvalues


def _mean_tail(size: Floats, df: Floats, f: Floats, chances: Floats) -> Floats:
    """The mean of each column's F tails. One whose chance is too small to matter counts as 1."""
    tails, likeliest = np.ones_like(f), (chances.argmax(axis=0), np.arange(len(df)))
    tails[likeliest] = fdtrc(size, df, f[likeliest])
    matters = chances > _NEGLIGIBLE * chances[likeliest] * tails[likeliest]
    matters[likeliest] = False
    rows, columns = cells_where(matters)
    tails[rows, columns] = fdtrc(size[columns], df[columns], f[rows, columns])
    return np.asarray(np.minimum(column_dots(chances, tails), 1.0))


def _likely_variances(squares: Squares) -> tuple[Floats, Floats]:
    """The variance along each test at each ratio of a grid, and that ratio's posterior chance.

    At the true ratio, the variance is a chi-square that is independent of the observed ratio.
    """
    part, part_df, df = squares.part, squares.part_df, squares.whole_df
    step = min(_COARSEST_STEP, np.sqrt(2 / np.minimum(part_df, df - part_df).max()))
    ratios = np.exp(np.arange(0, np.log(_LARGEST_RATIO), step))[:, None]
    least = part / np.maximum(part_df, EXACT) / (_LARGEST_RATIO / 10) * (df - part_df)
    shrunk, log_shrinkage = part / ratios, np.log(ratios) * (part_df / 2)

    def given(whole: Floats) -> tuple[Floats, Floats]:
        """The sum of squares in the other samples' units at each ratio, and its likelihood."""
        others = shrunk + np.maximum(whole - part, least)  # so that the grid reaches it
        logs = np.log(others) * (-df / 2) - log_shrinkage
        return others, np.exp(logs - logs.max(axis=0))

    steepness = squares.steepness[part_df > 0].mean()
    power = steepness + np.clip(steepness + _POWER_PER_LOG * np.log(len(part)), *_POWERS)
    guess = ratios[:, 0] ** -power
    imagined, far = _IMAGINED * guess / guess.sum(), ratios[:, 0] > _FAR
    _, likelihood = given(squares.whole)
    counts = _counts(likelihood, imagined, imagined, _EM_STEPS)
    room = _room_to_hide(likelihood, imagined * far, counts * ~far)
    imagined[far] *= room
    # What was borrowed is a typical variance of both groups, and so overstates the others'.
    mean_log = counts @ np.log1p(squares.share * (ratios - 1)) / counts.sum()
    others, likelihood = given(squares.whole + squares.borrowed * np.expm1(-mean_log))
    chances = _posterior(_counts(likelihood, imagined, counts, _EM_STEPS // 4)[:, None], likelihood)
    # Two or three samples' errors must not count twice, unless they alone can show a far ratio.
    own = chances * room / np.maximum(part_df / _SCANT, 1) ** 2
    prior = (imagined + chances.sum(axis=1))[:, None] - own
    return others / df * (1 + squares.weight * (ratios - 1)), _posterior(prior, likelihood)


def _posterior(prior: Floats, likelihood: Floats) -> Floats:
    joint = prior * likelihood
    return joint / joint.sum(axis=0)


def _room_to_hide(likelihood: Floats, far: Floats, near: Floats) -> float:
    """From 0 to 1: how well responses with `far` ratios could pass for those with `near` ones.

    Only many responses can show that there is no room.
    """
    if_far, if_near = (np.maximum(x @ likelihood / x.sum(), 1e-100) for x in (far, near))
    unseen = np.interp(np.mean(if_far / if_near), _UNSEEN, (0, 1))
    return float(max(unseen, np.interp(len(if_far), _MANY, (1, 0))))


def _counts(likelihood: Floats, imagined: Floats, counts: Floats, steps: int) -> Floats:
    """How many responses have each ratio, after some steps of EM from these `counts`.

    A few `imagined` ones join them, so that no ratio is ruled out on thin evidence.
    """
    for _ in range(steps):
        counts = imagined + counts * (likelihood @ (1 / (counts @ likelihood)))
    return counts
