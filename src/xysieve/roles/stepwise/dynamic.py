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

_FDR = 0.05  # at which a response is taken to react here, so that p-values do not depend on `fdr`
_MOST_SEARCHES = 2000  # for neighbours, among the responses that have the smallest p-values
_TRIAL_SEARCHES = 100
_SUSPECT = 0.02  # the p-value of a neighbour that may itself react
_NULL_SHARES = 0.6, 0.8  # between which the trust in the second test rises from none to full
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
    before, factors = _given_factors(tests, responses)
    values, given = _given_neighbours(before, factors, responses)
    given = given ** (1 - _FACTOR_ERROR * factors / len(responses))
    # A response gets no credit for having moved less than the others.
    predictors = shared.basis[:, shared.nuisance :].T
    opposed = np.sum((predictors @ values) * (predictors @ tests.values), axis=0) < 0
    trust = _trust(responses, plain, given)
    given = np.where(opposed[ols.original], np.maximum(given, plain), given) ** trust
    # Each test's share of the level follows what it alone would find.
    first, second = (_reacting(x, responses) for x in (plain, given))
    own = _PRIOR_FINDINGS + np.array([np.sum(first & ~second), np.sum(second & ~first)])
    return simes(plain, given, trust * own[1] / own.sum())


def _reacting(pvalues: Floats, responses: Indices) -> Mask:
    reacting = np.zeros(len(pvalues), dtype=bool)
    reacting[responses] = qvalues(pvalues[responses]) <= _FDR
    return reacting


def _trust(responses: Indices, plain: Floats, given: Floats) -> float:
    """From the share of responses without an effect: twice that of the p-values above a half."""
    share = sum(min(2 * np.mean(x[responses] > 0.5), 1.0) for x in (plain, given)) / 2
    return float(np.interp(share + len(responses) ** -0.5, _NULL_SHARES, (0, 1)))


def _given_factors(plain: Tests, responses: Indices) -> tuple[Tests, int]:
    """The tests less the common factors, and how many those are.

    The factors stay in where neighbours alone do better, as they do along a chain.
    """
    shared, values = plain.scales.designs[0].shared, plain.values.copy()
    values[:, responses], count = less_factors(values[:, responses], shared)
    values *= plain.ols.observed
    if count:
        alone = _neighbours(plain, 0, responses)
        both = replace(alone, values=values, df=alone.df - count)
        strongest_first = responses[np.argsort(plain.pvalues[responses])]
        trial = strongest_first[:: 1 + len(responses) // _TRIAL_SEARCHES]
        if both.cost(trial) < alone.cost(trial):
            return plain.on(values), count
    return plain, 0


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
    return Neighbours(tests.values, tests.ols.observed, shared.df + shared.tested - factors, usable)
