"""Which responses pass their tests, at a false discovery rate."""

from dataclasses import dataclass

import numpy as np

from xysieve.core.arrays import Floats, Indices
from xysieve.core.discoveries import qvalues
from xysieve.roles.ols import LeastSquares
from xysieve.roles.testing.ftest import chi_square

# A response with a p-value this small is no ancillary. Unless dynamic, it is inconclusive.
DOUBT = 0.01
# In Benjamini and Hochberg's procedure, each finding raises the cut for the next. Up to ten that
# are beyond doubt do not, or a handful of sure findings would often buy one that is chance.
_BEYOND_DOUBT = 1e-6
_MOST_UNCOUNTED = 10


@dataclass(frozen=True)
class Discoveries:
    """The tests of all responses. A repeated response is counted once."""

    pvalues: Floats  # (q,) NaN where there is no test
    qvalues: Floats  # (q,)
    fdr: float
    found: Indices  # the candidates whose q-value is within that

    @classmethod
    def among(cls, ols: LeastSquares, pvalues: Floats, fdr: float) -> "Discoveries":
        tested, adjusted = ols.candidates, np.full(len(pvalues), np.nan)
        sure = int(np.count_nonzero(pvalues[tested] * len(tested) < _BEYOND_DOUBT))
        adjusted[tested] = qvalues(pvalues[tested], uncounted=min(sure, _MOST_UNCOUNTED))
        return cls(pvalues, adjusted[ols.original], fdr, tested[adjusted[tested] <= fdr])

    @property
    def margins(self) -> Floats:
        """By how much, in chi-square, each response passed; infinity if it did not."""
        margins, passed = np.full(len(self.pvalues), np.inf), self.qvalues <= self.fdr
        if passed.any():
            last = np.flatnonzero(passed)[self.pvalues[passed].argmax()]
            cut = self.fdr * self.pvalues[last] / self.qvalues[last]
            margins[passed] = chi_square(np.log(self.pvalues[passed])) - chi_square(np.log(cut))
        return np.maximum(margins, 0.0)
