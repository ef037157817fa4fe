"""The stepwise method's first stage: which responses depend on the predictors."""

import numpy as np

from xysieve.core.arrays import Floats, Indices, Mask
from xysieve.core.discoveries import qvalues
from xysieve.roles.ols import LeastSquares
from xysieve.roles.stepwise.neighbours import pvalues_given_neighbours


def discoveries(pvalues: Floats, fdr: float) -> Mask:
    """Benjamini and Yekutieli's step-up procedure, which holds under any dependence."""
    return qvalues(pvalues) * np.sum(1 / np.arange(1, len(pvalues) + 1)) <= fdr


def find_dynamic(ols: LeastSquares, fdr: float) -> tuple[Indices, Floats]:
    """The dynamic responses, and for every response the smaller of its two p-values.

    A response is tested alone and given its neighbours. These must look less dynamic than it
    does, or their own effects would be passed on to it.
    """
    ranked = ols.candidates[np.argsort(ols.pvalues[ols.candidates], kind="stable")]
    plain = np.count_nonzero(discoveries(ols.pvalues[ranked], fdr))
    below = np.maximum(np.arange(len(ranked)) + 1 - plain, 0)
    pvalues = ols.pvalues.copy()
    given = pvalues_given_neighbours(ols, ranked, ranked[plain:], below)
    pvalues[ranked] = np.minimum(pvalues[ranked], given)
    return np.sort(ranked[discoveries(pvalues[ranked], fdr)]), pvalues
