"""The stepwise method's first stage: testing each response again, less the noise that it shares.

If a response differs from what the others predict, then it reacts, or they do. So the second test
counts only as far as the others seem not to react.
"""

from dataclasses import replace

import numpy as np

from xysieve.core.arrays import Floats, Indices, Mask
from xysieve.core.discoveries import qvalues
from xysieve.roles.stepwise.noise import Neighbours, less_factors
from xysieve.roles.testing.ftest import Tests, chi_square, simes
from xysieve.roles.variances import EXACT

_FDR = 0.05  # at which a response is taken to react here, so that p-values do not depend on `fdr`
_MOST_SEARCHES = 2000  # for neighbours, among the responses that have the smallest p-values
_TRIAL_SEARCHES = 100
_SUSPECT = 0.02  # the p-value of a neighbour that may itself react
_NULL_SHARES = 0.6, 0.8  # between which the trust in the second test rises from none to full
_LIKE_NULL_SHARES = 0.7, 0.85  # the same among the responses that load alike
_QUIET = 0.1  # those are few, so their null share is counted above this p-value, not a half
_OWN_SHARE = 0.8  # of its effect given the factors, that a response must show by itself
_PRIOR_FINDINGS = 5
_FACTOR_ERROR = 2  # k factors from q responses inflate a chi-square by about this times k/q


def borrowed_pvalues(tests: Tests) -> Floats:
    """Join each response's plain p-value with that of its test given the other responses."""
    ols, shared, plain = tests.ols, tests.scales.designs[0].shared, tests.pvalues
    responses = ols.candidates[ols.noisy[ols.candidates]]
    if ols.design.errors:  # what responses share differs between subjects and within them
        return plain
    if len(responses) < 2 or shared.df < 4 or not _trust(responses, plain, np.ones(len(plain))):
        return plain
    factored, loadings = _given_factors(tests, responses)
    factors = loadings.shape[1]
    residuals, nominal = _given_neighbours(factored, factors, responses)
    given = nominal ** (1 - _FACTOR_ERROR * factors / len(responses))
    moved = _moved_itself(tests, factored.values, _OWN_SHARE) & _moved_itself(tests, residuals, 0)
    credited = np.where(moved, given, np.maximum(given, plain))
    among_like = _trust_among_like(responses, loadings, factored.pvalues)[ols.original]
    trust = np.minimum(_trust(responses, plain, given), among_like)
    second = credited**trust
    return simes(plain, second, trust * _share_of_level(responses, plain, second))


def _moved_itself(plain: Tests, given: Floats, share: float) -> Mask:
    """Whether each response's own effect makes up this share of its effect given the others.

    If not, it may stand out only because they moved and it did not.
    """
    shared = plain.scales.designs[0].shared
    predictors = shared.basis[:, shared.nuisance :].T
    own, relative = predictors @ plain.values, predictors @ given
    return (np.sum((own - share * relative) * relative, axis=0) >= 0)[plain.ols.original]


def _share_of_level(responses: Indices, plain: Floats, second: Floats) -> float:
    """The second test's, which follows what each test alone would find."""
    by_plain, by_second = (_reacting(x, responses) for x in (plain, second))
    only_plain = _PRIOR_FINDINGS + np.sum(by_plain & ~by_second)
    only_second = _PRIOR_FINDINGS + np.sum(by_second & ~by_plain)
    return float(only_second / (only_plain + only_second))


def _reacting(pvalues: Floats, responses: Indices) -> Mask:
    reacting = np.zeros(len(pvalues), dtype=bool)
    reacting[responses] = qvalues(pvalues[responses]) <= _FDR
    return reacting


def _trust(responses: Indices, plain: Floats, given: Floats) -> float:
    """From the share of responses without an effect: twice that of the p-values above a half."""
    share = sum(min(2 * np.mean(x[responses] > 0.5), 1.0) for x in (plain, given)) / 2
    return float(np.interp(share + len(responses) ** -0.5, _NULL_SHARES, (0, 1)))


def _trust_among_like(responses: Indices, loadings: Floats, pvalues: Floats) -> Floats:
    """The same for each response, among those that load on the factors as it does.

    A module in which many react is a small part of all responses, yet it sets its own factor.
    Another response counts by the square of the correlation that the factors give the two.
    """
    trust = np.ones(len(pvalues))
    if not loadings.size:
        return trust

    def summed(values: Floats) -> Floats:
        return np.sum(loadings @ (loadings.T * values @ loadings) * loadings, axis=1)

    quiet = (pvalues[responses] > _QUIET) / (1 - _QUIET)
    share = summed(quiet) / np.maximum(summed(np.ones(len(responses))), EXACT)
    trust[responses] = np.interp(share, _LIKE_NULL_SHARES, (0, 1))
    return trust


def _given_factors(plain: Tests, responses: Indices) -> tuple[Tests, Floats]:
    """The tests less the common factors, and the responses' loadings on those.

    The factors stay in where neighbours alone do better, as they do along a chain.
    """
    shared, values = plain.scales.designs[0].shared, plain.values.copy()
    values[:, responses], loadings = less_factors(values[:, responses], shared)
    values *= plain.ols.observed
    if count := loadings.shape[1]:
        alone = _neighbours(plain, 0, responses)
        both = replace(alone, values=values, df=alone.df - count)
        strongest_first = responses[np.argsort(plain.pvalues[responses])]
        trial = strongest_first[:: 1 + len(responses) // _TRIAL_SEARCHES]
        if both.cost(trial) < alone.cost(trial):
            return plain.on(values), loadings
    return plain, loadings[:, :0]


def _given_neighbours(before: Tests, factors: int, responses: Indices) -> tuple[Floats, Floats]:
    """The responses less their neighbours, and their p-values.

    A response that reacts passes its effect on to those whose neighbour it is. So each that looks
    significant must look so again without the neighbours that have half of its chi-square or more.
    """
    neighbours = _neighbours(before, factors, responses)
    targets = responses[np.argsort(before.pvalues[responses], kind="stable")[:_MOST_SEARCHES]]
    first = before.on(neighbours.removed(targets, before.values))
    strength = chi_square(np.log(np.minimum(first.pvalues, before.pvalues)))
    targets = targets[first.pvalues[targets] < _FDR]
    suspect = strength > np.maximum(strength[targets, None] / 2, chi_square(np.log(_SUSPECT)))
    second = first.on(neighbours.removed(targets, first.values, suspect))
    return second.values, np.maximum(first.pvalues, second.pvalues)


def _neighbours(tests: Tests, factors: int, responses: Indices) -> Neighbours:
    usable = np.isin(np.arange(len(tests.pvalues)), responses)
    usable &= ~_reacting(tests.pvalues, responses)
    shared = tests.scales.designs[0].shared
    df = shared.df + shared.tested - factors
    return Neighbours(tests.values, tests.ols.observed, df, usable, len(responses))
