"""The outcome of a screen on arrays: the ranking, the cuts, and what passes them."""

from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from math import ceil, log

import numpy as np

from xysieve.core.arrays import Floats, Indices, Mask
from xysieve.core.discoveries import pvalues_from, qvalues
from xysieve.core.threads import single_blas_thread
from xysieve.design.data import Data
from xysieve.design.dependence.mixed import Shares
from xysieve.design.filters import NO_FILTERS, Census
from xysieve.options import ScreeningOptions
from xysieve.screening.dependence.mixed import Mixed
from xysieve.screening.dependence.repeated import Repeated
from xysieve.screening.engine.scorer import Scorer
from xysieve.screening.engine.scores import Scores
from xysieve.screening.engine.sweep import Task, sweep
from xysieve.screening.engine.tile import Status

FAMILY_WISE_LEVEL = 0.05
_SET_ASIDE = {Status.CONSTANT: "constant", Status.MOSTLY_MISSING: "more than half missing"}


@dataclass(frozen=True)
class Selection:
    """Vectors are in X's column order."""

    data: Data
    options: ScreeningOptions
    scorer: Scorer
    census: Census
    table: Scores  # this and the next three are as in `Ranked`
    ranking: Indices
    log_p: Floats | None
    inflation: float | None
    admitted: Indices = field(default_factory=lambda: np.empty(0, np.intp))  # by `iterate`
    frequency: Floats | None = None

    @property
    def usable(self) -> Indices:
        """The ranking of those that could be scored."""
        return self.ranking[: np.count_nonzero(self.table.scored)]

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
        return None if self.log_p is None else pvalues_from(self.log_p)

    @cached_property
    def qvalues(self) -> Floats | None:
        """Among the predictors that were scored. The others have 1."""
        if self.pvalues is None:
            return None
        adjusted, scored = np.ones(len(self.pvalues)), self.table.scored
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

    @property
    def shares(self) -> Shares:
        """Of each usable response's variance, those that subjects and kinship explain."""
        if isinstance(statistic := self.scorer.statistic, Mixed | Repeated):
            return statistic.shares
        return Shares.of_scores(self.data.adjustment, self.data.Y[:, self.scorer.responses])

    def correlations(self) -> Floats:
        """The selected predictors' signed correlations with the responses, (selected, q)."""
        order = np.argsort(self.selected)
        options = replace(self.options, scheduler=None, progress=None)
        table = np.empty((len(order), self.data.Y.shape[1]))

        def keep(rows: Indices, places: Indices, correlations: Floats) -> None:
            table[rows[places]] = correlations

        for own, scorer in self.scorer.split(self.selected[order]) if len(order) else ():
            reduce = partial(keep, order[own])
            X = self.data.X.subset(columns=self.selected[order[own]])
            task = Task(scorer.correlations, reduce, scorer.tile_width, None, scorer.packed_width)
            with single_blas_thread():
                sweep(X, NO_FILTERS, [task], options)
        return table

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
