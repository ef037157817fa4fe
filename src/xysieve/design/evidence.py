"""What the screen knows of the regressors that it hands on."""

from dataclasses import dataclass

import numpy as np

from xysieve.core.arrays import Floats, Indices, Mask
from xysieve.core.linalg import unit_columns
from xysieve.design.adjustment import Adjustment


def most_leads(samples: int, covariates: int) -> int:
    """So many fit in one regression: a quarter of its degrees of freedom."""
    return max((samples - covariates - 1) // 4, 1)


@dataclass(frozen=True, eq=False)
class Evidence:
    """How K leads were chosen for q responses, which their tests and intervals allow for."""

    support: Mask  # (q, K) the leads that each response is paired with
    margins: Floats  # (K,) by how much each lead passed the screen's cut, in chi-square
    best_pair: Floats  # (q,) the least natural log p-value of a pair with any hit, lead or not
    hits: int  # the significant predictors, over which `best_pair` was taken

    def own_leads(self, X: Floats, Y: Floats, adjustment: Adjustment) -> Indices | None:
        """Each response's leads, best first and padded with −1; or None if all can share them all.

        They are those that it is paired with, and in any case the one that it correlates with most.
        """
        most = most_leads(len(X), adjustment.rank)
        if X.shape[1] <= most:
            return None
        responses = unit_columns(adjustment.residuals(Y, np.isnan(Y)))
        strength = np.abs(responses.T @ unit_columns(adjustment.residuals(X)))
        wanted = self.support.copy()
        wanted[np.arange(len(wanted)), strength.argmax(axis=1)] = True
        order = np.argsort(np.where(wanted, -strength, 1.0), axis=1, kind="stable")
        own = order[:, : min(wanted.sum(axis=1).max(), most)]
        return np.where(np.take_along_axis(wanted, own, axis=1), own, -1)
