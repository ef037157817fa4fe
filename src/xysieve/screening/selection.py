"""The outcome of a screen on arrays: the ranking, the cuts, and what passes them."""

from dataclasses import dataclass, field
from functools import cached_property
from math import ceil, log

import numpy as np

from xysieve.core.arrays import Floats, Indices, Mask
from xysieve.core.discoveries import qvalues
from xysieve.core.source import Source
from xysieve.core.threads import single_blas_thread
from xysieve.design.filters import Census
from xysieve.options import ScreeningOptions
from xysieve.screening.engine.scorer import Scorer, Scores
from xysieve.screening.engine.tile import Status

FAMILY_WISE_LEVEL = 0.05
_SET_ASIDE = {Status.CONSTANT: "constant", Status.MOSTLY_MISSING: "more than half missing"}
_NOISE_BITS = 18  # of a float's 52: what is left holds ten digits


@dataclass(frozen=True)
class Selection:
    """Vectors are in X's column order."""

    options: ScreeningOptions
    scorer: Scorer
    table: Scores
    census: Census
    log_p: Floats | None
    admitted: Indices = field(default_factory=lambda: np.empty(0, np.intp))  # by `iterate`
    iterated: Indices | None = None  # the ranking that `iterate` gave
    frequency: Floats | None = None

    @cached_property
    def ranking(self) -> Indices:
        return best_first(self.table.rank_key) if self.iterated is None else self.iterated

    @property
    def usable(self) -> Indices:
        """The ranking of those that could be scored."""
        return self.ranking[: np.count_nonzero(self.table.status == Status.SCORED)]

    @property
    def top(self) -> Indices:
        """The best `keep`, whichever rule selects."""
        return self.usable[: self.options.keep or default_keep(self.scorer.tuning.n)]

    @cached_property
    def selected(self) -> Indices:
        if self.options.fdr is not None and self.qvalues is not None:
            passed = self.qvalues <= self.options.fdr
        elif self.options.threshold is not None:
            passed = self.table.scores >= self.options.threshold
        else:
            return self.top
        passed[self.admitted] = True
        return self.usable[passed[self.usable]]

    @cached_property
    def pvalues(self) -> Floats | None:
        """Never 0: `log_p` tells the strongest hits apart."""
        return None if self.log_p is None else np.maximum(np.exp(self.log_p), 1e-300)

    @cached_property
    def qvalues(self) -> Floats | None:
        """Among the predictors that were scored. The others have 1."""
        if self.pvalues is None:
            return None
        adjusted, scored = np.ones(len(self.pvalues)), self.table.status == Status.SCORED
        adjusted[scored] = qvalues(self.pvalues[scored])
        return adjusted

    @property
    def significant(self) -> Mask | None:
        """Which predictors pass the family-wise cut, alone or given those admitted before."""
        if self.log_p is None:
            return None
        passed = self.log_p <= family_wise_cut(self.table.tested)
        passed[self.admitted] = True
        return passed

    def correlations(self, source: Source) -> Floats:
        """The selected predictors' signed correlations with the responses, (selected, q)."""
        parts = np.array_split(self.selected, 1 + len(self.selected) * source.shape[0] // 2**24)
        with single_blas_thread():
            return np.vstack([self.scorer.correlations(source.take(part)) for part in parts])

    def set_aside(self) -> dict[str, Indices]:
        """The predictors that were filtered out or could not be scored, by reason."""
        reasons = dict(_SET_ASIDE)
        if self.scorer.adjustment.rank:
            reasons[Status.CONSTANT] = "constant, or explained by the covariates"
        found = {why: np.flatnonzero(self.table.status == code) for code, why in reasons.items()}
        return self.census.set_aside() | {why: x for why, x in found.items() if len(x)}


def default_keep(n: int) -> int:
    """The paper's d = 2⌈n/log n⌉."""
    return 2 * ceil(n / log(n))


def family_wise_cut(p: int) -> float:
    """The log p-value that Bonferroni's correction asks of one of p predictors."""
    return log(FAMILY_WISE_LEVEL / p)


def best_first(keys: Floats) -> Indices:
    """Descending order. Values that agree to ten digits are equal, and keep their column order."""
    # Read as an integer, a float is rounded by adding half a step and clearing the bits below it.
    step = 1 << _NOISE_BITS
    rounded = (((-keys).view(np.int64) + step // 2) & -step).view(np.float64)
    order = np.argsort(rounded)
    changes = rounded[order][1:] != rounded[order][:-1]
    if changes.all():
        return order
    # Sorting (run of equal values, column) as one integer is much faster than a stable sort.
    runs = np.append(0, np.cumsum(changes))
    return np.sort(runs * len(order) + order) % len(order)
