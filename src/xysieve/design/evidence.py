"""What the screen knows of the regressors that it hands on."""

from dataclasses import dataclass

from xysieve.core.arrays import Floats, Mask


@dataclass(frozen=True, eq=False)
class Evidence:
    """How K leads were chosen for q responses, which their tests and intervals allow for."""

    support: Mask  # (q, K) the leads that each response is paired with
    margins: Floats  # (K,) by how much each lead passed the screen's cut, in chi-square
    best_pair: Floats  # (q,) the least natural log p-value of a pair with any hit, lead or not
    hits: int  # the significant predictors, over which `best_pair` was taken
    screened: int  # all the predictors that were tested
